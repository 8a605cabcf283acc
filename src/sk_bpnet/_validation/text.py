"""Read text that can mean only one thing: a decimal number, an ISO date or a span of time."""

import math
import re
from datetime import datetime

from .cells import epoch_seconds, plain_number

DECIMAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?\s*", re.ASCII)
_WHOLE = re.compile(r"\s*([-+]?\d{1,40})(\.0*)?\s*", re.ASCII)
_MONTH, _DAY = "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC| ?[-+]\d\d(:?\d\d)?)?"
ISO_DATE = re.compile(rf"\s*(\d{{4}}-{_MONTH}-{_DAY}({_CLOCK})?|(19|20)\d\d-{_MONTH})\s*", re.ASCII)
_SPAN = re.compile(r"(?:(-?\d{1,9}) days?,? \+?)?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)", re.ASCII)
_QUARTER = re.compile(r"(\d{4})Q([1-4])", re.ASCII)


def parse_seconds(text: str) -> float | None:
    """Return the value of a date, a quarter, a time of day or a duration that was printed."""
    if span := _SPAN.fullmatch(text):
        days, hours, minutes, seconds = map(float, span.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}"
    return epoch_seconds(moment) if (moment := parse_date(text)) else None


def parse_number(text: str) -> float | None:
    """Return the number that a text spells, as an exact int if it is whole; or None."""
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if DECIMAL.fullmatch(text) and math.isfinite(number := float(text)):
        return plain_number(number)
    return None


def parse_date(text: str) -> datetime | None:
    """Return the moment that a text spells in ISO 8601, or None. A month is its first day."""
    if not ISO_DATE.fullmatch(text):
        return None
    text = text.strip().replace(" UTC", "Z").replace(" +", "+").replace(" -", "-")
    try:
        return datetime.fromisoformat(text + "-01" if len(text) == len("yyyy-mm") else text)
    except ValueError:  # such as the 30th of February
        return None
