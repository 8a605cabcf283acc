"""Columns: their statistics, and their way into the network."""

import numpy as np

from .._typing import Array
from .jit import helper, inlined, kernel
from .records import COUNT, INPUT_BOUND, MEAN, SQUARES, Room, Scales
from .simd.arithmetic import between, climb
from .simd.lanes import PAD, full, lane_count, load, load_wide, sqrt, store, total, where
from .simd.matmul import transpose
from .simd.views import subvector, view

# Values this close, relative to their size, differ only by rounding.
_ROUNDING = 8 * np.finfo(np.float64).eps
_MISSING_KEY = -np.pi  # what a missing value counts as when rows are sorted; no likely cell


@helper
def _observe(moments: Array, j: int, x: float, weight: float) -> None:
    """Add a value to column ``j`` by Welford's update, which loses no digits to a large mean."""
    is_seen = (weight != 0) & (x == x)  # without a branch, a row's cells go into vectors
    before, mean = moments[COUNT, j], moments[MEAN, j]
    count, step = before + weight, x - mean
    squares = step * (weight * (before / count)) * step
    moments[MEAN, j] = mean + step * (weight / count) if is_seen else mean
    moments[SQUARES, j] += squares if is_seen else 0
    moments[COUNT, j] = count if is_seen else before


@kernel
def observe_rows(moments: Array, X: Array, weights: Array) -> None:
    """Add dense rows to ``moments``."""
    for i in range(len(X)):
        weight = weights[i]
        for j in range(X.shape[1]):
            _observe(moments, j, X[i, j], weight)


@kernel
def observe_cells(moments: Array, columns: Array, values: Array, weights: Array) -> None:
    """Add single cells to ``moments``."""
    for i in range(len(values)):
        _observe(moments, columns[i], values[i], weights[i])


@kernel
def summarise(
    values: Array, weights: Array, tie_share: float, tails: float, knots: Array, masses: Array
) -> None:
    """Stand in for each row of sorted ``values``, NaN last, by a few of them with masses.

    The knots are all the distinct values if they fit. Otherwise they are quantiles, and each takes
    half of the mass that lies between it and the next. With ``tails`` at 1, not 0, they lie closer
    in the tails. In placing them no value counts for more than ``tie_share`` of the column, so a
    flood of zeros or of a sentinel leaves knots for the other values, and still gets one itself.
    """
    n_knots = knots.shape[1]
    for j in range(len(values)):
        n_distinct, whole = _merge_ties(values[j], weights[j])
        cap, capped = whole * tie_share, 0.0
        for i in range(n_distinct):
            capped += min(weights[j, i], cap)
        count, level, passed, between, goal = 0, 0, 0.0, 0.0, 0.0
        for i in range(n_distinct):
            passed += min(weights[j, i], cap)
            if n_distinct > n_knots and passed <= goal and i < n_distinct - 1:
                between += weights[j, i]
                continue
            masses[j, max(count - 1, 0)] += between / 2
            knots[j, count], masses[j, count] = values[j, i], weights[j, i] + between / 2
            count, between = count + 1, 0.0
            while goal < passed:
                level += 1
                share = level / (n_knots - 1)
                curved = capped * share * share * (3 - 2 * share)
                goal = tails * curved + (1 - tails) * capped * share if share < 1 else np.inf
        for k in range(max(count, 1), n_knots):
            knots[j, k] = knots[j, k - 1]


@inlined
def _merge_ties(values: Array, weights: Array) -> tuple[int, float]:
    """Move the distinct values and their weights to the front; return their number and sum."""
    count, whole = 0, 0.0
    for i in range(len(values)):
        x, weight = values[i], weights[i]
        if weight > 0 and not np.isnan(x):
            whole += weight
            if count and x - values[count - 1] <= _ROUNDING * abs(x):
                weights[count - 1] += weight
            else:
                values[count], weights[count] = x, weight
                count += 1
    return count, whole


@inlined
def scale(scales: Scales, first: int, raw: Array, scaled: Array) -> bool:
    """Scale and squash columns that lie in rows; tell whether all their values are finite."""
    knots, probe = scales.knots, full(scales.tails, 0)
    for j in range(len(raw)):
        own, last = first + j, scales.n_knots[first + j] - 1
        low, high = knots[own, 0], knots[own, last]
        own_knots = subvector(knots, own * knots.shape[1], last + 1)
        gains = subvector(scales.gains, own * scales.gains.shape[1], last)
        tail, base = scales.tails[own], scales.bases[own]
        for b in range(0, raw.shape[1], lane_count(probe)):
            x = load_wide(raw, (j, b))
            probe += x * 0
            z = (x - between(x, low, high)) * tail + base + climb(x, own_knots, gains)
            store(scaled, (j, b), between(z, -INPUT_BOUND, INPUT_BOUND))
    for j in range(len(raw)):
        bend = scales.bends[first + j]
        for b in range(0, raw.shape[1] if bend else 0, lane_count(scaled)):
            z = load(scaled, (j, b))
            store(scaled, (j, b), z / sqrt(z * z * bend + 1))
    return total(probe) == 0


@kernel
def encode(values: Array, scales: Scales, room: Room, out: Array) -> bool:
    """Scale ``values`` into ``out``; tell whether all are finite.

    A patch at a time is transposed, so that the lanes are rows, which share a column's knots.
    """
    (n_rows, n_columns), (most_columns, most_rows), finite = values.shape, room.raw.shape, True
    for i in range(0, n_rows, most_rows):
        for j in range(0, n_columns, most_columns):
            height, width = min(most_rows, n_rows - i), min(most_columns, n_columns - j)
            raw = view(room.raw, 0, width, height, most_rows)
            scaled = view(room.scaled, 0, width, height, most_rows)
            transpose(view(values, i * n_columns + j, height, width, n_columns), room.counting, raw)
            whole = (height + PAD - 1) & -PAD
            all_raw = view(room.raw, 0, width, whole, most_rows)
            finite &= scale(scales, j, all_raw, view(room.scaled, 0, width, whole, most_rows))
            place = view(out, i * n_columns + j, height, width, n_columns)
            transpose(scaled, room.counting, place)
    return finite


@kernel
def project(X: Array, direction: Array, out: Array) -> None:
    """Write ``X @ direction`` such that equal rows round alike, which BLAS does not promise."""
    lanes = lane_count(direction)
    whole = X.shape[1] & -lanes
    for i in range(len(X)):
        keys = full(direction, 0)
        for j in range(0, whole, lanes):
            x = load_wide(X, (i, j))
            keys += where(x == x, x, _MISSING_KEY) * load(direction, j)
        key = total(keys)
        for j in range(whole, X.shape[1]):
            key += (_MISSING_KEY if np.isnan(X[i, j]) else X[i, j]) * direction[j]
        out[i] = key
