"""Give each large segment of a mostly zero target its own mean.

The penalty draws segments together. That is slight beside such a target's spread, but may double
the mean of a segment with few events.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from .._encoding import TableEncoder
from .._encoding.ramps import Ramps
from .._model.model import Model
from .._typing import Array
from .._validation.cells import Kind
from .totals import Totals
from .trend import Trend, combined

# Segments are looked at only if the errors' root mean square is this many times the targets'
# mean size. Normal noise about zero has 1.25.
_NOISY = 1.3
_MOST_VALUES = 12  # a number with more is cut into quarters
_LARGE = 0.05  # a segment's least share of the weight
_DIFFERENT = 10  # the chi-square, beyond chance, at which segments surely differ
_NEAR = 0.02  # a total that is off by less is left alone
_SURE = 3  # so is a quarter's within this many standard errors, since nobody asked for that cut
_SWEEPS, _SETTLED = 20, 1e-3
_LEAST_FACTOR = 0.01  # for a segment without any event


class _Segments(NamedTuple):
    """One feature's division of the samples."""

    feature: int
    x: Array
    middles: Array  # the feature's value in each segment
    numbers: Array  # each sample's segment; one more for a missing value
    is_large: Array
    are_quarters: bool

    def sums(self, values: Array) -> Array:
        """Add up the values in each large segment."""
        return np.bincount(self.numbers, values, len(self.middles))[: len(self.middles)][
            self.is_large
        ]

    def spread(self, steps: Array) -> Array:
        """Return each sample's step, by a broken line through the middles; 0 where missing."""
        return np.asarray(np.nan_to_num(np.interp(self.x, self.middles, steps)))


def segment_steps(model: Model, totals: Totals, predicted: Array) -> Trend | None:
    """Return what to add to the predictions, or to their logarithms, if anything."""
    assert isinstance(model.encoder, TableEncoder)
    shares, found = totals.weights / totals.weights.sum(), []
    for k, (y, own) in enumerate(zip(totals.y[totals.samples].T, predicted.T, strict=True)):
        if not np.sqrt(np.sum(shares * (y - own) ** 2)) > _NOISY * np.sum(shares * abs(y)):
            continue
        ranks = rankdata(y)
        chosen = [
            segments
            for segments in _divisions(model.encoder, totals, shares)
            if _differ(segments, ranks, shares) and _are_off(segments, y, own, shares)
        ]
        steps = _balance(chosen, y, own, shares, model.head.link == "exp")
        unit = np.arange(predicted.shape[1]) == k
        found += [_as_trend(*pair, unit) for pair in zip(chosen, steps, strict=True)]
    return reduce(combined, found, None)


def _divisions(encoder: TableEncoder, totals: Totals, shares: Array) -> Iterator[_Segments]:
    assert isinstance(totals.source.parts, list)
    columns = (
        pair
        for places, values in totals.source.parts
        for pair in zip(places, values.T, strict=True)
    )
    for j, column in columns:
        feature, x = encoder.schema.features[j], column[totals.samples].astype(np.float64)
        if feature.kind is Kind.CATEGORY:  # whose rare levels are one segment
            x = np.minimum(x, feature.n_common)
        ordered = np.sort(x[~np.isnan(x)])
        middles = ends = np.unique(ordered)
        if are_quarters := feature.kind is not Kind.CATEGORY and len(ends) > _MOST_VALUES:
            middles = np.unique(ordered[np.arange(1, 8, 2) * len(ordered) // 8])
            ends = np.append((middles[:-1] + middles[1:]) / 2, np.inf)
        numbers = ends.searchsorted(x).astype(np.int16)
        is_large = np.bincount(numbers, shares, len(ends))[: len(ends)] >= _LARGE
        if len(middles) > 1:
            yield _Segments(j, x, middles, numbers, is_large, are_quarters)


def _differ(segments: _Segments, ranks: Array, shares: Array) -> bool:
    """Test the targets' ranks, which show how often events come however large a few are."""
    centred = ranks - np.sum(shares * ranks)
    squares = segments.sums(shares * centred) ** 2 / segments.sums(shares**2)
    return bool(squares.sum() > (_DIFFERENT + 1.5 * len(squares)) * np.sum(shares * centred**2))


def _are_off(segments: _Segments, y: Array, predicted: Array, shares: Array) -> bool:
    errors = shares * (y - predicted)
    allowed = _NEAR * segments.sums(shares * abs(y))
    if segments.are_quarters:
        allowed = np.maximum(allowed, _SURE * np.sqrt(segments.sums(errors**2)))
    return bool((abs(segments.sums(errors)) > allowed).any())


def _balance(
    features: list[_Segments], y: Array, predicted: Array, shares: Array, logarithmic: bool
) -> list[Array]:
    """Meet one feature's totals after another's, as iterative proportional fitting does."""
    steps = [np.zeros(len(own.middles)) for own in features]
    goals = [own.sums(shares * y) for own in features]
    for _ in range(_SWEEPS):
        before = predicted
        for own, wanted, total in zip(features, goals, steps, strict=True):
            found, step = own.sums(shares * predicted), np.zeros(len(total))
            if logarithmic:
                least = _LEAST_FACTOR * np.exp(-total[own.is_large])
                step[own.is_large] = np.log(np.maximum(wanted / found, least))
                predicted = predicted * np.exp(own.spread(step))
            else:
                step[own.is_large] = (wanted - found) / own.sums(shares)
                predicted = predicted + own.spread(step)
            total += step
        if np.sum(shares * abs(predicted - before)) < _SETTLED * np.sum(shares * abs(y)):
            break
    return steps


def _as_trend(segments: _Segments, steps: Array, unit: Array) -> Trend:
    """Return ramps from each middle to the next, after one that is 1 for any known value."""
    highs, rises = segments.middles, np.diff(steps, prepend=0)
    lows, centres = np.append(highs[0], highs[:-1]), np.append(2 * highs[0] - highs[1], highs[:-1])
    parts, used = (
        (np.full(len(highs), segments.feature), lows, highs, centres, highs - centres),
        rises != 0,
    )
    return Trend(Ramps(*(part[used] for part in parts)), np.outer(rises[used], unit))
