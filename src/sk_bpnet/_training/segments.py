"""Give each large segment of a mostly zero target its own mean.

The penalty draws segments together. That is slight beside such a target's spread, but may double
the mean of a segment with few events.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from .._encoding import TableEncoder
from .._encoding.column import Column
from .._encoding.ramps import Ramps
from .._model.model import Model
from .._parallel import Threads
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
_ROWS_FOR_A_THREAD = 2**13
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

    def spreader(self) -> Callable[[Array], Array]:
        """Return what gives each sample its step, on a broken line through the middles."""
        count = len(self.middles)
        places = np.nan_to_num(np.interp(self.x, self.middles, np.arange(count)), nan=count)
        below = places.astype(np.intp)
        fractions = places - below

        def spread(steps: Array) -> Array:
            heights = np.append(steps, [0, 0])  # a missing value takes none
            return np.asarray(heights[below] + fractions * np.diff(heights)[below])

        return spread


def segment_steps(model: Model, totals: Totals, predicted: Array) -> Trend | None:
    """Return what to add to the predictions, or to their logarithms, if anything."""
    assert isinstance(model.encoder, TableEncoder)
    shares, found = totals.weights / totals.weights.sum(), []
    mean = partial(np.einsum, "i,i->", shares)
    for k, (y, own) in enumerate(zip(totals.y[totals.samples].T, predicted.T, strict=True)):
        if not np.sqrt(mean((y - own) ** 2)) > _NOISY * mean(abs(y)):
            continue
        chosen = _unbalanced(model.encoder, totals, y, own, shares)
        steps = _balance(chosen, y, own, shares, model.head.link == "exp")
        unit = np.arange(predicted.shape[1]) == k
        found += [_as_trend(*pair, unit) for pair in zip(chosen, steps, strict=True)]
    return reduce(combined, found, None)


def _unbalanced(
    encoder: TableEncoder, totals: Totals, y: Array, predicted: Array, shares: Array
) -> list[_Segments]:
    """Return the features whose segments surely differ, and miss their totals."""
    assert isinstance(totals.source.parts, list)
    ranks = rankdata(y)

    def examine(j: int, column: Array) -> _Segments | None:
        x = column[totals.samples].astype(np.float64)
        own = _divided(encoder.schema.features[j], j, x, shares)
        is_off = (
            len(own.middles) > 1
            and _differ(own, ranks, shares)
            and _are_off(own, y, predicted, shares)
        )
        return own if is_off else None

    tasks = [
        partial(examine, *pair)
        for places, values in totals.source.parts
        for pair in zip(places, values.T, strict=True)
    ]
    with Threads(len(y) // _ROWS_FOR_A_THREAD) as threads:
        return [segments for segments in threads.run(tasks) if segments]


def _divided(feature: Column, j: int, x: Array, shares: Array) -> _Segments:
    if feature.kind is Kind.CATEGORY:  # whose rare levels are one segment
        x = np.minimum(x, feature.n_common)
    ordered = np.sort(x[~np.isnan(x)])
    middles = ends = np.unique(ordered)
    if are_quarters := feature.kind is not Kind.CATEGORY and len(ends) > _MOST_VALUES:
        middles = np.unique(ordered[np.arange(1, 8, 2) * len(ordered) // 8])
        ends = np.append((middles[:-1] + middles[1:]) / 2, np.inf)
    numbers = ends.searchsorted(x)
    is_large = np.bincount(numbers, shares, len(ends))[: len(ends)] >= _LARGE
    return _Segments(j, x, middles, numbers, is_large, are_quarters)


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
    sizes = [own.sums(shares) for own in features]
    spreaders = [own.spreader() for own in features]
    for _ in range(_SWEEPS):
        before = predicted
        for own, spread, size, wanted, total in zip(
            features, spreaders, sizes, goals, steps, strict=True
        ):
            found, step = own.sums(shares * predicted), np.zeros(len(total))
            if logarithmic:
                least = _LEAST_FACTOR * np.exp(-total[own.is_large])
                step[own.is_large] = np.log(np.maximum(wanted / found, least))
                predicted = predicted * np.exp(spread(step))
            else:
                step[own.is_large] = (wanted - found) / size
                predicted = predicted + spread(step)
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
