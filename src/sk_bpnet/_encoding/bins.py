"""Piecewise-linear bins, which let the first layer bend a number at places of its own."""

import math
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._kernels.records import NARROW
from .._parallel import for_each_chunk
from .._typing import Array

_MOST_BINS = 64
_MOST_MULTIPLIED_BINS = 16  # a layer too narrow for lookups pays for each bin in every row
_EVIDENCE_PER_BIN = 4  # which lets sixty points show a few waves
# Each step updates every bin's weights, so all columns share a budget of those.
_WEIGHTS = 32_000
_FEWEST_AFFORDED = 4  # with less for each column, the work would multiply for little
_SIZE = 4.0  # the length of the vector that a column's bins climb together
# For each column, and more with many classes. With less, such bins would be learned by heart.
_EVIDENCE_FOR_FULL_SIZE = 96
_NARROWEST = 1e-3  # a steeper bin would magnify the rounding of float32 values
_SAMPLES = 2**14  # enough to place the knots
_VALUES_FOR_A_THREAD = 2**16


class Bins(NamedTuple):
    """One column's bins. Each input is ``clip(x, low, high) * slope + shift``."""

    lows: Array
    highs: Array
    slopes: Array
    shifts: Array


def afforded_bins(n_columns: int, width: int) -> int:
    """Return the most bins that each of so many columns may get."""
    afforded = _WEIGHTS // width // n_columns if n_columns else 0
    most = _MOST_BINS if width > NARROW else _MOST_MULTIPLIED_BINS
    return min(afforded, most) if afforded >= _FEWEST_AFFORDED else 0


def plan_bins(
    scaled: Array, samples: Array, columns: Array, evidence: float, n_classes: int, width: int
) -> dict[int, Bins]:
    """Cut the ``columns`` for a first layer of this width."""
    n_bins = min(int(evidence // _EVIDENCE_PER_BIN), afforded_bins(len(columns), width))
    if n_bins < 2:
        return {}
    knots, masses = _knots(scaled, samples[:: -(-len(samples) // _SAMPLES)], columns, n_bins)
    wanted = _EVIDENCE_FOR_FULL_SIZE * n_classes ** (2 / 3) * len(columns)
    size = _SIZE * math.sqrt(min(1, evidence / wanted))
    found = {j: _bins(knots[k], masses[k], size) for k, j in enumerate(columns.tolist())}
    return {j: bins for j, bins in found.items() if bins}


def _knots(scaled: Array, samples: Array, columns: Array, n_bins: int) -> Array:
    """Return quantiles of each column, and the rows around each. A common value is one of them."""
    found = np.zeros((2, len(columns), n_bins + 1))

    def summarise(part: slice) -> None:
        values = np.sort([scaled[:, j][samples] for j in columns[part]]).astype(np.float64)
        _kernels.summarise(values, np.ones_like(values), 1 / n_bins, 0.0, *found[:, part])

    step = max(1, _VALUES_FOR_A_THREAD // len(samples))
    for_each_chunk(summarise, len(columns), step, len(columns) // step)
    return found


def _bins(knots: Array, masses: Array, size: float) -> Bins | None:
    grid = np.rint(knots / _NARROWEST)
    is_apart = np.concatenate([[True], grid[1:] > grid[:-1]])
    cuts = knots[is_apart]
    if len(cuts) < 3:
        return None
    below = np.bincount(is_apart.cumsum() - 1, masses).cumsum()
    lows, highs, rise = cuts[:-1], cuts[1:], size / math.sqrt(len(cuts) - 1)
    slopes, above = rise / (highs - lows), 1 - below[:-1] / below[-1]
    return Bins(lows, highs, slopes, -slopes * lows - rise * above)
