"""Tell what a single cell holds, and give it a plain value."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from numbers import Real

import numpy as np

from .._typing import Array

EXACT_FLOATS = 2**53  # from here on, a float stands for several whole numbers
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)

type Level = str | int | float | bool


class Kind(StrEnum):
    """What a column holds. Among raw cells, text is ``CATEGORY``."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    DURATION = "duration"
    CATEGORY = "category"
    LEFT_OUT = "left out"

    @property
    def plural(self) -> str:
        """The word for such cells in a message."""
        return "text" if self is Kind.CATEGORY else f"{self}s"


def read_cell(cell: object, name: str, declared: bool) -> tuple[Level | None, Kind | None]:
    """Return a cell's value, in seconds for any kind of time, and its kind or None if missing."""
    if isinstance(cell, str | bytes):
        text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
        return text, Kind.CATEGORY if text.strip() else None
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None, None
    if isinstance(cell, bool | np.bool_):
        return bool(cell), Kind.BOOLEAN
    if isinstance(cell, np.datetime64 | np.timedelta64):  # the latter passes for a number too
        kind = Kind.DATE if isinstance(cell, np.datetime64) else Kind.DURATION
        return float(array_seconds(np.array([cell]))[0]), kind
    if isinstance(cell, int | float | Real | Decimal):
        return plain_number(cell), Kind.NUMBER
    moment = getattr(cell, "start_time", cell)  # of a pandas Period
    if isinstance(moment, date | time | timedelta):
        return _read_moment(moment)
    # The text of a dict, which is how Arrow gives a struct, would match no other library's.
    if (declared and not isinstance(cell, dict)) or type(cell).__name__ == "Interval":
        return str(cell), Kind.CATEGORY
    raise unsupported(cell, name)


def plain_number(number: float | Real | Decimal) -> float:
    """Return a whole number as an int, unless it is a float that may have been rounded."""
    if isinstance(number, int | np.integer):
        return int(number)
    value = float(number)
    if isinstance(number, Decimal) and value.is_integer():
        return round(number)
    return int(value) if value.is_integer() and abs(value) < EXACT_FLOATS else value


def _read_moment(cell: date | time | timedelta) -> tuple[float, Kind]:
    if isinstance(cell, timedelta):
        return _seconds(cell), Kind.DURATION
    if isinstance(cell, time):
        return _seconds(_since_epoch(datetime.combine(_EPOCH, cell)) % _DAY), Kind.TIME
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    return epoch_seconds(moment), Kind.DATE


def epoch_seconds(moment: datetime) -> float:
    """Return the seconds since 1970. A moment without a zone counts as UTC."""
    return _seconds(_since_epoch(moment))


def _since_epoch(moment: datetime) -> timedelta:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH


def _seconds(span: timedelta) -> float:
    nanoseconds: int = 1000 * span.microseconds + getattr(span, "nanoseconds", 0)
    return 86400 * span.days + span.seconds + nanoseconds / 1e9


def array_seconds(values: Array) -> Array:
    """Convert whole seconds and their fraction apart, so that every unit rounds alike."""
    whole = values.astype(f"{values.dtype.kind}8[s]")
    seconds: Array = whole.view(np.int64) + (values - whole) / np.timedelta64(1, "s")
    return seconds


def unsupported(cell: object, name: str) -> Exception:
    """Return the error for a cell of no known kind."""
    if isinstance(cell, complex | np.complexfloating):
        return ValueError(f"Complex data not supported, as in column {name!r}.")
    return TypeError(
        f"Column {name!r} holds a cell of type {type(cell).__name__}, but the X argument must be "
        "a table of strings, numbers, booleans, dates, times or durations. Convert or drop it."
    )
