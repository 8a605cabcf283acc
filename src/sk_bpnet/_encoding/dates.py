"""Columns of dates and timestamps, and the calendar that they give."""

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .._validation.cells import Kind, epoch_seconds
from .._validation.columns import Coded, Numeric, Raw
from .._validation.text import parse_date
from .._validation.zones import offsets_in, zone_name
from . import numbers
from .column import Calendar, Column, Reader, changed

HOUR, DAY = 3600.0, 86400.0
_YEAR = 365.2425 * DAY
_WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
# The sines of 1 and 11 o'clock differ in their last bits, which must not pass for two values.
WAVE_DIGITS = 6


class Part(NamedTuple):
    """A feature of the calendar, which follows ``(local seconds + start) % period / unit``."""

    name: str
    cycle: str
    period: float
    unit: float
    start: float = 0.0
    is_wave: bool = False  # whether it is the sine of that
    levels: tuple[str, ...] = ()  # which the whole part of that picks from


_PARTS = (
    Part("hour", "day", DAY, HOUR),
    Part("hour (sine)", "day", DAY, DAY / (2 * np.pi), is_wave=True),
    Part("hour (cosine)", "day", DAY, DAY / (2 * np.pi), DAY / 4, is_wave=True),
    Part("weekday", "week", 7 * DAY, DAY, 3 * DAY, levels=_WEEKDAYS),  # 1970 began on a Thursday
    Part("season (sine)", "year", _YEAR, _YEAR / (2 * np.pi), is_wave=True),
    Part("season (cosine)", "year", _YEAR, _YEAR / (2 * np.pi), _YEAR / 4, is_wave=True),
)


def parts_of(calendar: Calendar | None) -> list[Part]:
    """Return a calendar's features, in order."""
    return [part for part in _PARTS if calendar and part.cycle in calendar.cycles]


def learn_calendar(dates: Numeric, counts: Array, name: str) -> Calendar | None:
    """Return the calendar that the rows which count can support, if any."""
    rows = (counts > 0) & ~np.isnan(dates.values)
    offsets = _own_offsets(dates)[rows]
    cycles = _cycles(dates.values[rows] + np.nan_to_num(offsets))
    if not cycles:
        return None
    known = offsets[~np.isnan(offsets)]
    if known.any() and len(known) < len(offsets):
        raise ValueError(
            f"Column {name!r} mixes dates with and without a time zone. Convert it to one of them."
        )
    if dates.zone or len(known) < len(offsets):
        return Calendar(cycles, dates.zone)
    return Calendar(cycles, None, (float(known.min()), float(known.max())))


def _cycles(local: Array) -> tuple[str, ...]:
    """Return the cycles that the dates go round often enough to tell them from a trend.

    Only a step shorter than a cycle shows any of it. So monthly figures have no weekday, and a
    stray 1900-01-01 gives no season.
    """
    steps = np.diff(np.unique(np.floor(local / DAY)))
    shown = {
        "day": len(steps) >= 2 and np.ptp(local % DAY) >= HOUR,
        "week": steps[steps < 7].sum() >= 14,
        "year": steps[steps < 360].sum() > 365,
    }
    return tuple(cycle for cycle, is_shown in shown.items() if is_shown)


def as_dates(raw: Raw, name: str) -> Numeric:
    """Return dates, which may be ISO text, as seconds with their zone; refuse anything else."""
    if isinstance(raw, Numeric):
        return numbers.as_numeric(raw, name, Kind.DATE)
    raw = _with_text_parsed(raw, name)
    dates = numbers.as_numeric(raw, name, Kind.DATE)
    zones = {zone_name(getattr(cell, "tzinfo", None)) for cell in _present(raw)}
    if len(zones) == 1 and (zone := zones.pop()):
        return dates._replace(zone=zone)
    offsets = np.fromiter(map(_offset, raw.cells), np.float64)
    return dates if np.isnan(offsets).all() else dates._replace(offsets=offsets[raw.codes])


def _present(column: Coded) -> list[object]:
    return [cell for cell, kind in zip(column.cells, column.kinds, strict=True) if kind]


def _offset(cell: object) -> float:
    span = cell.utcoffset() if isinstance(cell, datetime) and cell.tzinfo else None
    return np.nan if span is None else span.total_seconds()


def _with_text_parsed(column: Coded, name: str) -> Coded:
    values, kinds, cells = list(column.values), list(column.kinds), list(column.cells)
    for i, kind in enumerate(column.kinds):
        if kind is Kind.CATEGORY:
            text = str(values[i])
            if (moment := parse_date(text)) is None:
                raise ValueError(
                    f"Column {name!r} is one of dates, but holds {text[:40]!r}, which is no ISO "
                    "date such as '2021-03-04'. Parse the column, as with pandas.to_datetime."
                )
            values[i], kinds[i], cells[i] = epoch_seconds(moment), Kind.DATE, moment
    return column._replace(values=values, kinds=kinds, cells=cells)


def _own_offsets(dates: Numeric) -> Array:
    """Return the seconds by which each row's own clock is ahead of UTC; NaN if it has none."""
    if dates.zone:
        return offsets_in(dates.zone, dates.values)
    return np.full(len(dates.values), np.nan) if dates.offsets is None else dates.offsets


def is_local(offsets: Array, low: float, high: float) -> Array:
    """Tell which UTC offsets are local time, if training's zone had no name but this range.

    Training that spanned more than summer time had each row on its own clock.
    """
    reach = np.inf if high - low > HOUR else HOUR  # the other half of the year may be unseen
    is_near = (high - reach <= offsets) & (offsets <= low + reach)
    # Timestamps from anywhere travel in UTC, so a change to or from it is not summer time.
    is_near &= (offsets != 0) & bool(low or high)
    return is_near | ((low <= offsets) & (offsets <= high))


class DateReader(Reader):
    """Gives the seconds since 1970, and the calendar on the clock that training had."""

    @cached_property
    def _parts(self) -> list[Part]:
        return parts_of(self.column.calendar)

    @property
    def derived(self) -> tuple[Column, ...]:
        name, sources = self.column.name, self.column.sources
        return tuple(
            Column(f"{name}, {part.name}", kind, sources, part.levels, len(part.levels))
            for part in self._parts
            for kind in [Kind.CATEGORY if part.levels else Kind.NUMBER]
        )

    def read(self, raw: Raw) -> list[Array]:
        dates = as_dates(raw, self.column.name)
        if (calendar := self.column.calendar) is None:
            return [dates.values]
        local = dates.values + self._offsets(dates, calendar)
        return [dates.values, *(_values(part, local) for part in self._parts)]

    def _offsets(self, dates: Numeric, calendar: Calendar) -> Array | float:
        """Return how far the training's clock is ahead of UTC at each row.

        A timestamp without a zone may be in local time or in UTC, and both are common. So naive
        and zoned ones meet only where the two readings agree.
        """
        is_naive = not calendar.zone and not calendar.offsets
        if is_naive and not dates.zone and dates.offsets is None:
            return 0.0
        own, present = _own_offsets(dates), ~np.isnan(dates.values)
        if is_naive:
            if np.nan_to_num(own[present]).any():
                raise changed(self.column.name, "dates without a time zone", "dates with one")
            return 0.0
        if calendar.zone:
            offsets = offsets_in(calendar.zone, dates.values)
        else:
            offsets = self._unnamed_offsets(own, present, *calendar.offsets)
        if offsets[present & np.isnan(own)].any():
            zone = f"in {calendar.zone}" if calendar.zone else "with a UTC offset"
            raise changed(self.column.name, f"dates {zone}", "dates without a time zone")
        return offsets

    def _unnamed_offsets(self, own: Array, present: Array, low: float, high: float) -> Array:
        """Keep each row's own clock, unless it is that of another place than training's."""
        kept = is_local(own, low, high)
        if low != high and (present & ~kept).any():
            raise changed(self.column.name, "local times with their UTC offsets", "other times")
        return np.where(kept, own, low)


def _values(part: Part, local: Array) -> Array:
    seconds = local + part.start
    place: Array = (
        seconds - np.floor(seconds / part.period) * part.period
    ) / part.unit  # % is slow
    if part.is_wave:
        return np.sin(place).round(WAVE_DIGITS)
    return np.floor(place).astype(np.float32) if part.levels else place
