"""Decide which columns have a line, and how far it goes on each side."""

from typing import NamedTuple

import numpy as np

from ..._encoding.ramps import Ramps
from ..._typing import Array
from .additive import Additive, fit_additive, make_design, variance
from .tails import far_cells, follow_the_line, level_ends

_FEWEST_ROWS = 5
_REACH, _LOGARITHMIC_REACH = 5, 1  # how many of a column's ranges a line goes on past the data
# A line ends where it has lost this share of its slope. In a logarithm, errors grow much faster.
_LOSS, _LOGARITHMIC_LOSS = 0.5, 0.2
_LEAST_EVIDENCE = 8  # twice the logarithm of the held-out rows' likelihood ratio
# A line that is only a rough guide leaves the network a harder task. So lines must explain some
# multiple of the variance of the noise, plus one of the curves'. All columns get theirs if
# together they are as good as straight, or leave little noise.
_TOGETHER = (2, 300), (20, 1)
# Otherwise a column must earn its own. One that is evenly spread, as time is, needs less, since
# new rows will go past its end; and one with a long tail gets none.
_ALONE, _ALONE_IF_EVEN = (0.1, 30), (0.03, 2)
_EVEN, _LONG_TAIL = 2, 5  # the largest z-score of such columns
_MOSTLY = 0.7  # a target of which this share is one value, such as 0, has no line to trust


class Sample(NamedTuple):
    """Distinct rows, in an order that follows from their content."""

    numbers: Array  # NaN where missing
    may_rise: Array  # for each of them, whether it can go on, unlike the hour of the day
    codes: Array  # of the categories' levels, from 0
    targets: Array
    weights: Array


class Trend(NamedTuple):
    """The linear part of the targets, or of their logarithms."""

    ramps: Ramps
    slopes: Array  # a row for each ramp, and a column for each target


class _Ramp(NamedTuple):
    column: int
    low: float
    high: float
    centre: float
    scale: float


def combined(first: Trend | None, second: Trend | None) -> Trend | None:
    """Return the sum of two trends."""
    if first is None or second is None:
        return first or second
    ramps = Ramps(*map(np.concatenate, zip(first.ramps, second.ramps, strict=True)))
    return Trend(ramps, np.vstack([first.slopes, second.slopes]))


def find_trend(sample: Sample, logarithmic: bool) -> Trend | None:
    """Return the trend, if held-out rows favour any."""
    if len(sample.weights) < _FEWEST_ROWS or not sample.may_rise.any():
        return None
    slopes: dict[_Ramp, Array] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        far = far_cells(sample.numbers)
        for k, target in enumerate(sample.targets.T):
            for ramp, value in _slopes_of(target, sample, far, logarithmic).items():
                slopes.setdefault(ramp, np.zeros(sample.targets.shape[1]))[k] = value
    if not slopes:
        return None
    return Trend(Ramps(*map(np.array, zip(*slopes, strict=True))), np.array([*slopes.values()]))


def _slopes_of(target: Array, sample: Sample, far: Array, logarithmic: bool) -> dict[_Ramp, float]:
    """Fit the ordinary cells, judge each column's ends by that fit, and fit what is then left."""
    if np.mean(target == np.median(target)) >= (1 if logarithmic else _MOSTLY):
        return {}
    numbers, shares = sample.numbers, sample.weights / sample.weights.sum()
    if logarithmic:
        target = target / np.average(target, weights=shares)
    z, centres, scales = _standardised(np.where(far, np.nan, numbers), shares)
    design = make_design(z, sample.codes, target, shares)
    fit = fit_additive(z, design, target, logarithmic)
    largest = abs(z).max(axis=0)
    wild = far & ~follow_the_line(fit, np.where(far, (numbers - centres) / scales, 0))
    ends = level_ends(fit, z, shares, _LOGARITHMIC_LOSS if logarithmic else _LOSS)
    lows, highs = np.where(np.isinf(ends), ends, centres + scales * ends)
    tame = np.where(wild, np.nan, numbers)
    if (far & ~wild).any() or np.isfinite(ends).any():
        z, centres, scales = _standardised(tame.clip(lows, highs), shares)
        fit = fit_additive(z, design, target, logarithmic)
    slopes = _favoured_slopes(fit, z, shares, sample.may_rise & np.isfinite(scales), largest)
    found, reach = {}, _LOGARITHMIC_REACH if logarithmic else _REACH
    for j in np.flatnonzero(slopes).tolist():
        line = _Ramp(j, lows[j], highs[j], centres[j], scales[j])
        for ramp, factor in _bounded(line, tame[:, j], numbers[wild[:, j], j], reach):
            found[ramp] = factor * slopes[j]
    return found


def _standardised(numbers: Array, shares: Array) -> tuple[Array, Array, Array]:
    """Return z-scores, 0 where missing, with their centres and scales; infinite if constant."""
    known, lowest = ~np.isnan(numbers), np.fmin.reduce(numbers)
    above, weights = np.where(known, numbers - lowest, 0), np.einsum("i,ij->j", shares, known)
    means = np.einsum("i,ij->j", shares, above) / weights
    deviations = (above - means) * known
    scales = np.sqrt(np.einsum("i,ij,ij->j", shares, deviations, deviations) / weights)
    scales = np.where(scales > 1e-13 * abs(lowest), scales, np.inf)
    return np.where(scales < np.inf, deviations / scales, 0), lowest + means, scales


def _favoured_slopes(
    fit: Additive, z: Array, shares: Array, allowed: Array, largest: Array
) -> Array:
    """Keep all the slopes if they are most of the signal, and else those that stand alone."""
    weights, residuals = shares * fit.usual, fit.residuals * fit.usual
    slopes, bends = fit.slopes * allowed, np.zeros(z.shape[1])
    for j, curve in fit.curves.items():
        bends[j] = variance(curve, shares)
    noise, n_rows = variance(residuals, weights), weights.sum() ** 2 / np.sum(weights**2)
    gain = variance(residuals + np.einsum("ij,j->i", z, slopes), weights) - noise
    chance = noise * np.expm1(_LEAST_EVIDENCE / max(n_rows - 2, 1))
    curves = bends[allowed].sum()
    if gain > max(min(a * noise + b * curves for a, b in _TOGETHER), chance):
        return np.asarray(slopes)
    a, b = np.where(largest[:, None] < _EVEN, _ALONE_IF_EVEN, _ALONE).T
    least = a * noise + b * bends
    return np.asarray(slopes * ((fit.gains > np.maximum(least, chance)) & (largest < _LONG_TAIL)))


def _bounded(line: _Ramp, tame: Array, wild: Array, reach: float) -> list[tuple[_Ramp, float]]:
    """End a line on both sides; before any wild cells, a second ramp takes it back to zero."""
    edges = np.fmin.reduce(tame), np.fmax.reduce(tame)
    span, ends, returns = edges[1] - edges[0], [], []
    for sign, edge, end in zip((-1, 1), edges, (line.low, line.high), strict=True):
        distances = sign * (wild - edge)
        gap = distances[distances > 0].min(initial=np.inf)
        if np.isinf(end):
            end = edge + sign * min(reach * span, gap / 2) * (gap > span)
            if span < gap < np.inf:
                back = edge + sign * min(2 * reach * span, gap)
                ramp = line._replace(low=min(end, back), high=max(end, back), centre=end)
                returns.append((ramp, (line.centre - end) / (back - end)))
        ends.append(end)
    return [(line._replace(low=ends[0], high=ends[1]), 1.0), *returns]
