"""When two values are one level: exactly, or but for their spelling."""

import re
import struct
import unicodedata

from .._validation.cells import EXACT_FLOATS, Level, plain_number
from .._validation.text import parse_number, parse_seconds

_TRUTHS = {"True": True, "False": False, "true": True, "false": False}
_NUMBER_STARTS = frozenset("0123456789+-.")
# pandas prints whole bounds as floats as soon as a column of intervals has a missing value.
_INTERVAL = re.compile(r"[(\[][^,]+, [^,]+[)\]]")
_POINT_ZERO = re.compile(r"\.0(?=[,)\]])")
_WHOLE_BOUND = re.compile(r"(?<=[(\[ ])-?\d+(?=[,)\]])")
_FLOAT32 = struct.Struct("f")


def canonical(value: Level) -> Level:
    """Return the one form of a value that a file or another dtype may have printed as text.

    So 1, 1.0, "1" and "1.0" are all 1. "01" is not how any number prints, and stays text.
    """
    if not isinstance(value, str):
        return value
    if value[:1] in _NUMBER_STARTS:
        number = parse_number(value)
        return number if number is not None and value in (str(number), f"{number}.0") else value
    if value in ("True", "False"):
        return _TRUTHS[value]
    return _POINT_ZERO.sub("", value) if _INTERVAL.fullmatch(value) else value


def printed(level: Level) -> list[str]:
    """Return the texts whose canonical form is this level."""
    if type(level) is int:
        return [str(level), f"{level}.0"]
    if isinstance(level, str) and _INTERVAL.fullmatch(level):
        return [level, _WHOLE_BOUND.sub(r"\g<0>.0", level)]
    return [str(level)]


def folded(value: Level) -> Level:
    """Return what the spellings of a value share.

    They may differ in case, outer spaces and Unicode form, in how a number, a date or a time is
    written, or by having passed through float32.
    """
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", value).strip()
        if text[:1] not in _NUMBER_STARTS:
            text = text.casefold()
            return _TRUTHS.get(text, text)
        if (seconds := parse_seconds(text)) is not None:
            return plain_number(seconds)
        if (number := parse_number(text)) is None:
            return text.casefold()
        value = number
    if isinstance(value, float) and abs(value) < 2**16:
        return float(_FLOAT32.unpack(_FLOAT32.pack(value))[0])
    return value


def is_large(value: Level | None) -> bool:
    """Tell whether a value is a number that float64 cannot tell from its neighbours."""
    return isinstance(value, int | float) and abs(value) >= EXACT_FLOATS
