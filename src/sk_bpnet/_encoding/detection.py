"""Tell what a column of text holds: numbers, dates, a category, or nothing to learn from."""

import re
from typing import NamedTuple

from .._validation.cells import Kind, Level
from .._validation.text import DECIMAL, ISO_DATE
from .categories import MAX_FLAGS
from .counts import ValueCounts
from .notations import AMOUNT, DATE, DURATION, TIME

# In names and identifiers nearly all rows have a value of their own.
_DISTINCT_SHARE = 0.9
# In fewer rows an ordinary category may well show each level once.
_ROWS_TO_TELL = 20
# Ratings from 0 to 10 and months are still a few levels.
_FEW_VALUES = 12
# Grades from 1 to 5 may each occur once in a tiny table; more such numbers are measurements.
_FEW_UNREPEATED_VALUES = 5
# A measurement has a few marks for a missing value, or a small share of notes. Codes that are only
# often all digits, such as ticket numbers, have more.
_FEW_MARKS = 5
_ODD_SHARE = 0.1
# Amounts come in a few units. Letters of more sorts, as in "1012 AB", make codes.
_FEW_UNITS = 5

_PADDED = re.compile(r"0\d+")
_LONG_WHOLE = re.compile(r"\d{5,}")  # longer than a year
_CENTS = re.compile(r"\.0\d")  # which no version has


class _Unread(NamedTuple):
    """A sort of text that is not read, since it could mean several things."""

    what: str
    pattern: re.Pattern[str]
    few: int  # so many distinct values still make a category
    remedy: str


_DATES = _Unread("dates", DATE, _FEW_VALUES, "Parse it, as with pandas.to_datetime and a format")
# Amounts come last, since "4 May" would pass for one.
_UNREAD = (
    _DATES,
    _Unread("durations", DURATION, _FEW_VALUES, "Convert it, as with pandas.to_timedelta"),
    _Unread(
        "times",
        TIME,
        MAX_FLAGS,  # the hours of a day do well as levels
        "Convert it to times or durations, as with pandas.to_timedelta",
    ),
    _Unread(
        "numbers",
        AMOUNT,
        _FEW_VALUES,
        "Convert it to numbers, for example with the na_values, decimal or thousands option of "
        "pandas.read_csv, or by stripping its unit",
    ),
)


def kind_of_text(seen: ValueCounts, kinds: set[Kind], name: str) -> Kind:
    """Return the kind of a column that has text, and cells of the ``kinds``, or refuse it."""
    texts = [value for value in seen.values if isinstance(value, str)]
    if kinds <= {Kind.CATEGORY, Kind.DATE} and all(map(ISO_DATE.fullmatch, texts)):
        return Kind.DATE
    if kinds <= {Kind.CATEGORY, Kind.NUMBER} and all(map(DECIMAL.fullmatch, texts)):
        if any(map(_PADDED.fullmatch, texts)):  # such as postcodes
            _refuse_if_many(_DATES, seen, name)
            return Kind.LEFT_OUT if _is_nearly_all_distinct(seen) else Kind.CATEGORY
        # Whole numbers may have been made text to mark them as codes, unless blanks did that.
        has_fractions = len(seen.values) > _FEW_VALUES and any("." in text for text in texts)
        if (seen.has_blank or has_fractions) and not _may_be_codes(texts, seen):
            return Kind.NUMBER
    if len(seen.values) > _FEW_UNREPEATED_VALUES:
        for sort in _UNREAD[:-1] if Kind.DATE in kinds else _UNREAD:
            _refuse_if_many(sort, seen, name)
    return Kind.LEFT_OUT if _is_nearly_all_distinct(seen) else Kind.CATEGORY


def _may_be_codes(texts: list[str], seen: ValueCounts) -> bool:
    """Tell versions and postcodes, whose signal would be lost if they were read as numbers."""
    known = set(texts)
    if any(text[-2:-1] == "." and f"{text}0" in known for text in texts):  # 3.1 beside 3.10
        return not any(map(_CENTS.search, texts))
    # Amounts of one length that recur are mostly round.
    is_round = 2 * sum(text.endswith("0") for text in texts) > len(texts)
    have_one_length = len(set(map(len, texts))) == 1 and all(map(_LONG_WHOLE.fullmatch, texts))
    recur = len(texts) > _FEW_VALUES and 2 * len(texts) <= seen.counts.sum()
    return have_one_length and recur and not is_round


def _is_nearly_all_distinct(seen: ValueCounts) -> bool:
    """Tell whether a new row would hardly ever have a known value, by Good and Turing's rule."""
    n_rows = round(float(seen.counts.sum()), 6)
    n_alone = float(seen.counts[seen.counts < 2].sum())
    return n_rows >= _ROWS_TO_TELL and n_alone >= _DISTINCT_SHARE * n_rows


def _refuse_if_many(sort: _Unread, seen: ValueCounts, name: str) -> None:
    if (odd := _odd_values(sort.pattern, seen)) is None:
        return
    n_matches = len(seen.values) - len(odd)
    unrepeated = n_matches >= _DISTINCT_SHARE * (seen.counts.sum() - sum(odd.values()))
    if n_matches > (_FEW_UNREPEATED_VALUES if unrepeated else sort.few):
        raise ValueError(
            f"Column {name!r} holds {sort.what} as text, with cells such as "
            f"{_example(seen.values, odd)!r}. {sort.remedy}. If it is a category, name it in "
            "categorical_features."
        )


def _odd_values(pattern: re.Pattern[str], seen: ValueCounts) -> dict[str, float] | None:
    """Return the count of each text that does not match, or None as soon as they are too many."""
    most_values = max(_FEW_MARKS, _ODD_SHARE * len(seen.values))
    most_rows = _ODD_SHARE * float(seen.counts.sum())
    odd, units, n_rows = {}, set(), 0.0
    for value, count in zip(seen.values, seen.counts.tolist(), strict=True):
        if not isinstance(value, str):
            continue
        if not (match := pattern.fullmatch(value)):
            odd[value] = count
            n_rows += count
        elif unit := match.groupdict().get("unit"):
            units.add(re.sub(r"(?<=\w\w)s\b", "", unit.strip().casefold()))  # less any plural
        if len(units) > _FEW_UNITS or (len(odd) > most_values and n_rows > most_rows):
            return None
    return odd


def _example(values: list[Level], odd: dict[str, float]) -> str:
    """Return the cell that best shows why the column was not read."""
    if odd:
        return min(odd, key=lambda text: (-odd[text], text))[:40]
    texts = [value for value in values if isinstance(value, str)]
    unread = [text for text in texts if not (DECIMAL.fullmatch(text) or ISO_DATE.fullmatch(text))]
    return min(unread or texts)[:40]
