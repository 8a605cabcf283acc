"""Judge the ends of each column: its wild cells, its real tails, and where it levels off."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._typing import Array
from .additive import Additive, slope, variance

_FAR = 3  # spans beyond the middle 80% of a column's distinct values
_OUTER_SHARES = 0.1, 0.2, 0.35  # of the rows, on which a side is tested for levelling off
_PARTS = 7, 12, 20  # into which a column is cut to look for a cycle
_LEVEL, _UNSURE, _STEEP = range(3)
_ROWS_TO_AGREE = 6
_SURE = 3  # standard errors
_SLIGHT = 0.01  # a line that explains less of the noise than this is not worth testing


def far_cells(numbers: Array) -> Array:
    """Mark the cells that are either wild or in a long tail."""
    ordered = np.sort(numbers, axis=0)
    ranks = np.vstack([np.zeros_like(ordered[:1], bool), ordered[1:] > ordered[:-1]]).cumsum(axis=0)
    cut = np.ceil(0.1 * ranks[-1]) * (ranks[-1] > 3)
    low, high = (
        ordered[(ranks >= rank).argmax(axis=0), np.arange(numbers.shape[1])]
        for rank in (cut, ranks[-1] - cut)
    )
    margin = _FAR * (high - low)
    return np.asarray((numbers < low - margin) | (numbers > high + margin))


def follow_the_line(fit: Additive, far_z: Array) -> Array:
    """Tell for each far cell, which the fit has not seen, whether its row bears out the line."""
    effects, residuals = far_z * fit.slopes, fit.residuals[:, None]
    alone = abs(residuals - effects) < abs(effects) / 2
    together = abs(residuals - effects.sum(axis=1, keepdims=True)) < abs(residuals) / 2
    return np.asarray(alone | together)


def level_ends(fit: Additive, z: Array, shares: Array, loss: float) -> Array:
    """Return the z-scores below and above which each column has lost this share of its slope."""
    ends = np.outer([-np.inf, np.inf], np.ones(z.shape[1]))
    noise = variance(fit.residuals * fit.usual, shares * fit.usual)
    for j in np.flatnonzero(fit.gains > _SLIGHT * noise).tolist():
        # A short level part looks wild to the line, but is no farther off than the line rises.
        near = fit.usual | (abs(fit.residuals) < abs(fit.slopes[j]) * np.ptp(z[:, j]))
        order = np.flatnonzero(near)[z[near, j].argsort(kind="stable")]
        bend = fit.residuals + fit.curves.get(j, 0)
        pace = partial(_pace, z[:, j], bend, shares, fit.slopes[j], noise, loss)
        for side, rows in enumerate([order, order[::-1]]):
            for share in _OUTER_SHARES:
                if pace(outer := rows[: max(int(share * len(rows)), 3)]) == _LEVEL:
                    ends[side, j] = z[outer[-1], j]
        if np.isfinite(ends[:, j]).any() and _has_paused(order, pace):
            ends[:, j] = -np.inf, np.inf
    return ends


def _has_paused(order: Array, pace: Callable[[Array], int]) -> bool:
    """Tell whether the curve was level before and then went on, as under a cycle."""
    for n_parts in _PARTS:
        paces = [pace(rows) for rows in np.array_split(order, n_parts) if len(rows) > 2]
        steep = [k for k, own in enumerate(paces) if own == _STEEP]
        if steep and _LEVEL in paces[steep[0] : steep[-1]]:
            return True
    return False


def _pace(
    z: Array, bend: Array, weights: Array, line: float, noise: float, loss: float, rows: Array
) -> int:
    """Tell whether some rows' slope has surely lost that share of the line's, or has lost none."""
    z, bend, weights = z[rows], bend[rows], weights[rows]
    if not np.ptp(z):
        return _UNSURE
    change = slope(z, bend, weights)
    z, bend = z - np.average(z, weights=weights), bend - np.average(bend, weights=weights)
    # A few rows may agree by luck.
    squares = np.maximum((bend - change * z) ** 2, min(1, _ROWS_TO_AGREE / len(z)) * noise)
    doubt = _SURE * np.sqrt(np.sum((weights * z) ** 2 * squares)) / np.sum(weights * z * z)
    if change * line < -loss * line**2:
        return _LEVEL if abs(change) > doubt else _UNSURE
    return _STEEP if change * line >= 0 and abs(line + change) > doubt else _UNSURE
