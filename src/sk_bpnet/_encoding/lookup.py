"""Describe the looked-up inputs to the kernel, which says how their table is laid out."""

import numpy as np

from .._kernels.records import HIGH, IS_LEVEL, LOW, SHIFT, SLOPE, Lookup
from .._typing import Array, FloatType

_EXTRA_ROWS_OF_A_NUMBER, _EXTRA_ROWS_OF_A_CATEGORY = 3, 1


def lookup_of(sources: Array, shapes: Array, dtype: FloatType) -> Lookup:
    """Take each number as its score and then its bins, and each category as its flags in order."""
    bounds = np.flatnonzero(np.diff(sources, prepend=-1, append=-1) if len(sources) else [1])
    firsts, ends, counts = bounds[:-1], bounds[1:], np.diff(bounds)
    is_binned = shapes[firsts, IS_LEVEL] == 0
    heights = counts + np.where(is_binned, _EXTRA_ROWS_OF_A_NUMBER, _EXTRA_ROWS_OF_A_CATEGORY)
    first_rows = np.append(0, heights.cumsum())
    # Codes beyond the flags read the row of no flag, unless the last flag is for all the rest.
    last_places = counts - (~is_binned & np.isinf(shapes[ends - 1, HIGH]))
    features = np.column_stack(
        [np.append(sources[firsts], 0), bounds, first_rows, np.append(last_places, 0)]
    )
    knots, gains = np.zeros((2, first_rows[-1]), dtype)
    rises, bases = shapes[:, SLOPE].copy(), shapes[:, SHIFT].copy()
    for first, end, row in zip(firsts[is_binned], ends, first_rows, strict=False):
        bins = slice(first + 1, end)
        lows, highs = shapes[bins, LOW], shapes[bins, HIGH]
        cuts = np.concatenate([lows[:1] - 1, lows, highs[-1:], highs[-1:] + 1])
        knots[row : row + len(cuts)] = cuts
        gains[row : row + len(cuts) - 1] = 1 / (cuts[1:] - cuts[:-1])
        bases[bins] += rises[bins] * lows
        rises[bins] *= highs - lows
    n_binned = int(np.count_nonzero(is_binned))
    return Lookup(
        features.astype(np.intp), n_binned, knots, gains, rises.astype(dtype), bases.astype(dtype)
    )
