"""Time zones: their names, and how far their clocks are ahead of UTC."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from .._typing import Array

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WEEK = 7 * 86400
# From 1900 to 2100, in seconds. No clock was changed and changed back within a week.
_WEEKS = range(-70 * 53 * _WEEK, 130 * 53 * _WEEK, _WEEK)


def zone_name(zone: tzinfo | None) -> str | None:
    """Return the name that zoneinfo or pytz has for a zone, such as "Europe/Paris"."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def offsets_in(zone: str, seconds: Array) -> Array:
    """Return by how many seconds a zone's clock is ahead of UTC at each moment."""
    changes, offsets = clock_changes(zone)
    return offsets[changes.searchsorted(seconds, "right")]


@cache
def clock_changes(zone: str) -> tuple[Array, Array]:
    """Return the moments at which a zone's offset changes, and the offsets around them."""
    rules = ZoneInfo(zone)

    def offset(second: int) -> float:
        local = (_EPOCH + timedelta(seconds=second)).astimezone(rules)
        return (local.utcoffset() or timedelta()).total_seconds()

    def first_change(start: int) -> int:
        before, week = offset(start), range(start, start + _WEEK)
        return start + bisect_left(week, True, key=lambda second: offset(second) != before)

    weeks = zip(_WEEKS, pairwise(map(offset, _WEEKS)), strict=False)
    changes = [first_change(start) for start, (before, after) in weeks if before != after]
    return np.array(changes, np.float64), np.array([*map(offset, [_WEEKS[0], *changes])])
