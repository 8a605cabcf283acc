"""A robust additive model: a line and a curve for each number, and a step for each level.

The steps and the curves are only there to keep what they explain out of the lines' slopes.
"""

from typing import NamedTuple

import numpy as np

from ..._typing import Array
from .ridge import MOST_COLUMNS, Ridge

MOST_LINES = 112  # more columns are averaged with their neighbours, as suits a spectrum
_MOST_FLAGS, _FLAG_SIZE = 40, 3.0  # a flag of this size varies about as much as a z-score
_MOST_BINS, _FEWEST_ROWS = 12, 5  # the latter for a bin or a flag
_BENT = 4  # the F statistic from which bins or levels differ by more than noise
_OWN_SHARE = 0.1  # of a line's variance; with less, it may only cancel a collinear one
_ROUNDS = 3
_USUAL_SHARE, _WILD = 0.8, 5  # a deviation is wild at this many times what most stay below
_LARGEST_EXCESS = 5  # a count pulls on a logarithm as if it were at most this many means too high


class Design(NamedTuple):
    """What is fitted beside the lines."""

    bins: Array  # each number's bin
    flags: Array  # of the most telling levels
    codes: Array  # of the categories that have more levels than got flags
    shares: Array  # of the weight, for each row


class Additive(NamedTuple):
    """The outcome of a fit."""

    slopes: Array
    gains: Array  # the variance that each line explains and no other could; 0 if collinear
    curves: dict[int, Array]  # by column, what its curve adds to its line in each row
    residuals: Array  # each row's when it is left out
    usual: Array  # whether that is not wild


def make_design(z: Array, codes: Array, target: Array, shares: Array) -> Design:
    """Bin the numbers and flag the levels."""
    n_bins = min(_MOST_BINS, len(z) // _FEWEST_ROWS) if z.shape[1] <= MOST_LINES else 0
    bins = np.array([_binned(x, n_bins) for x in z.T] if n_bins > 2 else [], np.intp)
    ranks, found = np.sort(target).searchsorted(target), []
    for j, column in enumerate(codes.T):
        counts, sums = np.bincount(column), np.bincount(column, ranks - ranks.mean())
        levels = np.flatnonzero((counts >= _FEWEST_ROWS) & (counts < len(column)))
        found += [(-(sums[level] ** 2) / counts[level], j, level) for level in levels]
    columns, levels = np.array([own[1:] for own in sorted(found)], np.intp).reshape(-1, 2).T
    flags = _FLAG_SIZE * (codes[:, columns[:_MOST_FLAGS]] == levels[:_MOST_FLAGS])
    return Design(bins, flags, codes.T[codes.max(axis=0) >= _MOST_FLAGS / 2], shares)


def _binned(x: Array, n_bins: int) -> Array:
    """Give each of a few values a bin of its own, and cut others into equal counts."""
    ordered = np.sort(x)
    edges = ordered[1:][ordered[1:] > ordered[:-1]]
    if len(edges) > 2 * n_bins:
        edges = ordered[np.arange(1, n_bins) * len(x) // n_bins]
    return np.asarray(edges.searchsorted(x, side="right"))


def fit_additive(z: Array, design: Design, target: Array, logarithmic: bool) -> Additive:
    """Fit the lines and the flags jointly, in turn with the curves and the search for wild rows."""
    pool = -(-z.shape[1] // MOST_LINES)
    lines = np.add.reduceat(z, np.arange(0, z.shape[1], pool), axis=1) / pool if pool > 1 else z
    columns = np.hstack([lines, design.flags])[:, :MOST_COLUMNS]
    working = np.log(target + 0.3 * (target.min() == 0)) if logarithmic else target
    usual, ridge = _are_usual(working), None
    curves: dict[int, Array] = {}
    steps: dict[int, Array] = {}
    for rounds_left in reversed(range(_ROUNDS)):
        if ridge is None:
            trusted, ridge = usual, Ridge(columns, _shares_of(usual, design))
        others = sum(curves.values()) + sum(steps.values())
        coefficients, residuals, gains = ridge.fit(working - others)
        if logarithmic:  # a step of the gamma model, which finds the mean even among zeros
            fitted = working - residuals
            residuals = np.minimum(target * np.exp(-fitted.clip(-50, 50)) - 1, _LARGEST_EXCESS)
            working = fitted + residuals
        else:
            usual = _are_usual(residuals)
        if not rounds_left:
            break
        if np.sum(residuals[trusted & ~usual] ** 2) > np.sum(residuals[trusted & usual] ** 2):
            ridge = None  # wild rows have bent the fit
            continue
        left = _revise_steps(steps, residuals * usual, design.codes, _shares_of(usual, design))
        _revise_curves(curves, left, z, design.bins, _shares_of(usual, design))
        if not (logarithmic or curves or steps):
            break
    slopes = (coefficients[: lines.shape[1]] / pool).repeat(pool)[: z.shape[1]]
    gains = gains[: len(slopes)] if pool == 1 else np.zeros(len(slopes))
    return Additive(slopes, gains * (gains > _OWN_SHARE * slopes**2), curves, residuals, usual)


def _shares_of(rows: Array, design: Design) -> Array:
    return np.asarray(design.shares * rows / design.shares[rows].sum())


def _are_usual(values: Array) -> Array:
    deviations, place = abs(values - np.median(values)), int(_USUAL_SHARE * len(values))
    return np.asarray(deviations <= (_WILD * np.partition(deviations, place)[place] or np.inf))


def _revise_steps(steps: dict[int, Array], residuals: Array, codes: Array, shares: Array) -> Array:
    """Let each category in turn take the mean of a level's other rows out of the residuals."""
    for j, levels in enumerate(codes):
        partial = residuals + steps.get(j, 0)
        sums, weights = np.bincount(levels, shares * partial), np.bincount(levels, shares)
        means = (sums[levels] - shares * partial) / (weights[levels] - shares + 0.1 / len(shares))
        factor = slope(means, partial, shares)
        if j in steps or factor**2 * variance(means, shares) > variance(partial, shares) / 20:
            steps[j] = factor * means
            residuals = partial - steps[j]
    return residuals


def _revise_curves(
    curves: dict[int, Array], residuals: Array, z: Array, bins: Array, shares: Array
) -> None:
    """Let each number in turn take its bins' means out of the residuals, if they are not noise."""
    n_rows = 1 / np.sum(shares**2)
    for j, own in enumerate(bins):
        partial = residuals + curves[j] if j in curves else residuals
        weighted, weights = shares * partial, np.bincount(own, shares)
        means = np.bincount(own, weighted) / np.maximum(weights, 1e-300) - weighted.sum()
        explained, n_bins = np.sum(weights * means**2), np.count_nonzero(weights)
        chance = (np.sum(weighted * partial) - explained) * n_bins / n_rows
        if j in curves or (n_bins > 2 and explained > _BENT * chance):
            curves[j] = means[own] - z[:, j] * slope(z[:, j], means[own], shares)
            residuals = partial - curves[j]


def slope(x: Array, y: Array, weights: Array) -> float:
    """Return that of the least-squares line, or 0 if ``x`` is constant."""
    x = x - x[0]
    x = x - (weights * x).sum() / weights.sum()
    return float((weights * x * y).sum() / ((weights * x * x).sum() or np.inf))


def variance(values: Array, weights: Array) -> float:
    """Return the weighted variance."""
    deviations = values - (weights * values).sum() / weights.sum()
    return float((weights * deviations * deviations).sum() / weights.sum())
