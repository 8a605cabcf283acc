"""Judge the ends of each column: its wild cells, its real tails, and where it levels off."""

import numpy as np

from ..._typing import Array
from .additive import Additive, slope, variance

_FAR = 3  # spans beyond the middle 80% of a column's distinct values
_OUTER_SHARES = 0.1, 0.2, 0.35  # of the rows, on which a side is tested for levelling off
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


def level_ends(fit: Additive, z: Array, shares: Array) -> Array:
    """Return the z-scores below and above which each column's curve has levelled off."""
    ends = np.outer([-np.inf, np.inf], np.ones(z.shape[1]))
    noise = variance(fit.residuals * fit.usual, shares * fit.usual)
    for j in np.flatnonzero(fit.gains > _SLIGHT * noise).tolist():
        # A short level part looks wild to the line, but is no farther off than the line rises.
        near = fit.usual | (abs(fit.residuals) < abs(fit.slopes[j]) * np.ptp(z[:, j]))
        order = np.flatnonzero(near)[z[near, j].argsort(kind="stable")]
        bend = fit.residuals + fit.curves.get(j, 0)
        for side, rows in enumerate([order, order[::-1]]):
            for share in _OUTER_SHARES:
                outer = rows[: max(int(share * len(rows)), 3)]
                if _is_level(z[outer, j], bend[outer], shares[outer], fit.slopes[j], noise):
                    ends[side, j] = z[outer[-1], j]
    return ends


def _is_level(z: Array, bend: Array, weights: Array, line: float, noise: float) -> bool:
    """Tell whether these rows have less than half of the line's slope, and surely less than all."""
    change = slope(z, bend, weights)
    if change * line >= -(line**2) / 2:
        return False
    z, bend = z - np.average(z, weights=weights), bend - np.average(bend, weights=weights)
    squares = np.maximum(
        (bend - change * z) ** 2, 3 * noise / len(z)
    )  # a few rows may agree by luck
    error = np.sqrt(np.sum((weights * z) ** 2 * squares)) / np.sum(weights * z * z)
    return bool(abs(change) > _SURE * error)
