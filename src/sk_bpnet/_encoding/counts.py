"""Count the distinct values of a column."""

from itertools import compress
from typing import NamedTuple, cast

import numpy as np

from .._typing import Array
from .._validation.cells import Level
from .._validation.columns import Coded

# Sums of fractional counts differ in their last bits with the order of the rows.
_COUNT_BITS = 36


class ValueCounts(NamedTuple):
    """The values that occur in a column, but for missing ones, and the rows of each."""

    values: list[Level]
    counts: Array
    n_rows: float  # missing values included
    has_blank: bool


def count_values(column: Coded, counts: Array) -> ValueCounts:
    """Count the values of a column in which each row stands for as many as ``counts`` says."""
    totals = np.zeros(len(column.values))
    np.add.at(totals, column.codes, counts)
    fraction, exponent = np.frexp(np.append(totals, totals.sum()))
    rounded = np.ldexp(np.rint(np.ldexp(fraction, _COUNT_BITS)), exponent - _COUNT_BITS)
    occurs = totals > 0
    kept = occurs & np.fromiter(map(bool, column.kinds), bool)
    values = cast("list[Level]", list(compress(column.values, kept.tolist())))
    missing = np.flatnonzero(occurs & ~kept).tolist()
    has_blank = any(isinstance(column.values[i], str) for i in missing)
    return ValueCounts(values, rounded[:-1][kept], rounded[-1], has_blank)


def without_idle_values(column: Coded, counts: Array) -> Coded:
    """Return a column in which the values that only rows of count 0 have are missing."""
    if counts.all():
        return column
    occurs = np.zeros(len(column.values), bool)
    occurs[column.codes[counts > 0]] = True
    kinds = [kind if own else None for kind, own in zip(column.kinds, occurs.tolist(), strict=True)]
    return column._replace(kinds=kinds)
