"""Choose the levels of a category, and tell categories from other text."""

import heapq
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple, cast

import numpy as np

from .._typing import Array
from .._validation.frames import Coded, Level

# Each level is an input, so this bounds what one column can cost.
MAX_LEVELS = 64
# One or two rows teach nothing about a level, unless they are a fair part of a tiny table.
_RARE_COUNT = 3
_RARE_SHARE = 0.05
# Names and identifiers repeat now and then; ticket or manager codes, which can help, do so more.
_DISTINCT_SHARE = 0.9
# In fewer rows an ordinary category may well show each level once.
_ROWS_TO_TELL = 20
# Ratings from 0 to 10 and months are still a few levels.
_FEW_NUMBERS = 12
# Grades from 1 to 5 may each occur once in a tiny table; more such numbers are measurements.
_FEW_UNREPEATED_NUMBERS = 5
# A measurement has a few marks for a missing value, or a small share of notes. Codes that are only
# often all digits, such as ticket numbers, have more.
_FEW_MARKS = 5
_ODD_SHARE = 0.1
# Sums of fractional counts differ in their last bits with the order of the rows.
_COUNT_BITS = 36

_NUMBER = re.compile(
    r"[-+\u2212(<>\s$€£¥₹]*"
    r"(\d+([.,]\d*)?|[.,]\d+|\d{1,3}(,\d\d)*([.,'\s]\d{3})+([.,]\d+)?)(e[-+]?\d+)?"
    r"([)%\s$€£¥₹]*|\s[^\d\s]{1,4})",  # a sign or a short unit
    re.IGNORECASE,
)


class ValueCounts(NamedTuple):
    """The values that occur in a column, but for missing ones, and the rows of each."""

    values: list[Level]
    counts: Array
    n_rows: float  # missing values included
    has_blank: bool


def count_values(column: Coded, counts: Array) -> ValueCounts:
    """Count the values of a column."""
    totals = np.zeros(len(column.values))
    np.add.at(totals, column.codes, counts)
    fraction, exponent = np.frexp(np.append(totals, totals.sum()))
    rounded = np.ldexp(np.rint(np.ldexp(fraction, _COUNT_BITS)), exponent - _COUNT_BITS)
    occurs = totals > 0
    kept = occurs & np.fromiter(map(bool, column.kinds), bool)
    values = cast("list[Level]", list(compress(column.values, kept.tolist())))
    has_blank = any(column.values[i] == "" for i in np.flatnonzero(occurs & ~kept).tolist())
    return ValueCounts(values, rounded[:-1][kept], rounded[-1], has_blank)


def choose_levels(seen: ValueCounts) -> tuple[Level, ...]:
    """Return the commonest values that are not rare, sorted."""
    common = seen.counts >= min(_RARE_COUNT, _RARE_SHARE * seen.n_rows)
    values = compress(seen.values, common.tolist())
    ranked = zip((-seen.counts[common]).tolist(), map(_order, values), strict=True)
    best = {key for _, key in heapq.nsmallest(MAX_LEVELS, ranked)}
    return tuple(value for _, value in sorted(best))


def _order(value: Level) -> tuple[bool, Level]:
    return isinstance(value, str), value  # numbers and text do not compare


def is_nearly_all_distinct(seen: ValueCounts) -> bool:
    """Tell whether the values repeat too seldom to learn from."""
    n_rows = round(float(seen.counts.sum()), 6)
    return n_rows >= _ROWS_TO_TELL and len(seen.values) >= _DISTINCT_SHARE * n_rows


def refuse_measurement(seen: ValueCounts, name: str) -> None:
    """Raise if a text column has many distinct values and they are mostly numbers."""
    odd = _odd_values(seen) if len(seen.values) > _FEW_UNREPEATED_NUMBERS else None
    if odd is None:
        return
    n_numbers = len(seen.values) - len(odd)
    unrepeated = n_numbers >= _DISTINCT_SHARE * (seen.counts.sum() - sum(odd.values()))
    if n_numbers > (_FEW_UNREPEATED_NUMBERS if unrepeated else _FEW_NUMBERS):
        raise ValueError(
            f"Column {name!r} holds numbers as text, with cells such as {_example(seen, odd)!r}. "
            "Convert it to numbers, for example with the na_values, decimal or thousands option "
            "of pandas.read_csv. If it is a category, name it in categorical_features."
        )


def _odd_values(seen: ValueCounts) -> dict[str, float] | None:
    """Return the count of each value that is no number, or None as soon as they are too many."""
    most_values = max(_FEW_MARKS, _ODD_SHARE * len(seen.values))
    most_rows = _ODD_SHARE * float(seen.counts.sum())
    odd, n_rows = {}, 0.0
    for value, count in zip(seen.values, seen.counts, strict=True):
        if isinstance(value, str) and not _NUMBER.fullmatch(value):
            odd[value] = count
            n_rows += count
            if len(odd) > most_values and n_rows > most_rows:
                return None
    return odd


def _example(seen: ValueCounts, odd: dict[str, float]) -> str:
    """Return the cell that best shows why the column was not parsed as numbers."""
    if odd:
        return min(odd, key=lambda text: (-odd[text], text))[:40]
    texts = [value for value in seen.values if isinstance(value, str)]
    dressed = [text for text in texts if text.strip("0123456789.+-eE")]
    return min(dressed or ([""] if seen.has_blank else texts))


def _fold(text: str) -> str:
    return text.strip().casefold()


class Lookup:
    """The code of each level of one column."""

    def __init__(self, name: str, levels: Sequence[Level], spellings: Iterable[str] = ()) -> None:
        self._name = name
        self._pooled = len(levels)
        self._codes: dict[Level | None, float] = {
            None: np.nan,
            "": np.nan,
            **dict.fromkeys(spellings, self._pooled),
            **{level: code for code, level in enumerate(levels)},
        }
        self._folded = {_fold(level): level for level in levels if isinstance(level, str)}

    def encode(self, column: Coded) -> Array:
        """Return the code of each row."""
        codes = [self._codes.get(value, self._pooled) for value in column.values]
        encoded: Array = np.array(codes, np.float32)[column.codes]
        return encoded

    def other_spellings(self, values: Iterable[Level | None]) -> list[str]:
        """Return the unknown values that differ from a level only in case or outer spaces."""
        if not self._folded:
            return []
        unknown = (v for v in values if v not in self._codes and isinstance(v, str))
        return sorted(text for text in unknown if _fold(text) in self._folded)

    def warn_of_spelling(self, column: Coded) -> None:
        """Warn if an unseen value looks like a level."""
        if spellings := self.other_spellings(column.values):
            warnings.warn(
                f"Column {self._name!r} holds {spellings[0]!r}, which differs from the known level "
                f"{self._folded[_fold(spellings[0])]!r} only in case or outer spaces. It is "
                "treated as an unseen level; spell it as in training.",
                stacklevel=2,
            )
