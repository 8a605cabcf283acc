"""Make a regressor's predictions of the mean add up: in all, and in each large segment.

The penalty draws segments together, and the last steps leave some noise. Both are slight beside
the target's spread, but a large share of the total if the target is mostly zero.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from .._encoding import Encoder, Source, TableEncoder
from .._encoding.ramps import Ramps
from .._encoding.schema import gather
from .._model.model import Model
from .._model.prediction import predictions
from .._model.real_head import Real
from .._parameters.settings import Settings
from .._typing import Array
from .._validation.cells import Kind
from .preparation import Sampled, Table
from .trend import Trend, combined

# Segments are looked at only if the errors' root mean square is this many times the targets'
# mean size. Normal noise about zero has 1.25.
_NOISY = 1.3
_MOST_VALUES, _LARGE = 12, 0.05  # of a number that makes segments; and a segment's least share
_DIFFERENT = 10  # the chi-square, beyond its degrees of freedom, at which segments surely differ
_SWEEPS = 10
_LEAST_FACTOR = 0.01  # for a segment without any event


class Totals(NamedTuple):
    """The rows on which the predictions are to add up to the targets."""

    source: Source
    samples: Array  # in content order, so that no sum depends on the order of the rows
    weights: Array  # the samples'
    y: Array  # a column for each target

    def predicted(self, model: Model) -> Array:
        """Return the samples' predictions, with a column for each target."""
        return np.asarray(predictions(model, self.source).reshape(self.y.shape)[self.samples])

    def of(self, values: Array) -> Array:
        """Return the weighted total of each column of the samples' values."""
        return np.asarray(np.einsum("i,ij->j", self.weights, values))


class _Segments(NamedTuple):
    """The rows that have one value of a feature are a segment."""

    feature: int
    values: Array
    numbers: Array  # each sample's place among those; one more for a missing value
    is_large: Array


def totals_to_meet(settings: Settings, table: Table, rows: Sampled) -> Totals | None:
    """Return them if the loss predicts the mean, unless the weights are to be the rule's own."""
    is_mean = table.targets.dtype.kind == "f" and settings.loss in ("squared_error", "poisson")
    if not (is_mean and settings.average_steps and isinstance(settings.init, str)):
        return None
    y = table.y.reshape(len(table.y), -1)
    return Totals(table.source, rows.samples, rows.weights[rows.samples], y)


def meet_totals(model: Model, totals: Totals, predicted: Array) -> Array:
    """Move the output biases; return by how much that moves the predictions or their logarithms."""
    head = model.head
    assert isinstance(head, Real)
    wanted, found = totals.of(totals.y[totals.samples]), totals.of(predicted)
    with np.errstate(all="ignore"):
        is_log = head.link == "exp"
        shifts = np.log(wanted / found) if is_log else (wanted - found) / totals.weights.sum()
        steps = shifts / head.link_units
    model.network.intercepts[-1] += np.where(np.isfinite(steps), steps, 0)
    return np.where(np.isfinite(steps), shifts, 0)


def segment_steps(model: Model, totals: Totals, predicted: Array) -> Trend | None:
    """Return what to add in each large segment, for the features whose segments surely differ."""
    y, weights = totals.y[totals.samples], totals.weights / totals.weights.sum()
    errors = np.sqrt(np.einsum("i,ij->j", weights, (y - predicted) ** 2))
    noisy = np.flatnonzero(errors > _NOISY * np.einsum("i,ij->j", weights, abs(y)))
    candidates = _segments(model.encoder, totals, weights) if len(noisy) else []
    found = []
    for k in noisy:
        chosen = [own for own in candidates if _differ(own, y[:, k], weights)]
        steps = _balance(chosen, y[:, k], predicted[:, k], weights, model.head.link == "exp")
        unit = np.arange(y.shape[1]) == k
        found += [_as_trend(own, step, unit) for own, step in zip(chosen, steps, strict=True)]
    return reduce(combined, found, None)


def _segments(encoder: Encoder, totals: Totals, shares: Array) -> list[_Segments]:
    """Divide the samples by each category, flag and number of few values."""
    assert isinstance(encoder, TableEncoder)
    assert isinstance(totals.source.parts, list)
    n_values, found = 1 + np.count_nonzero(np.diff(encoder.sketch.knots), axis=1), []
    for j, feature in enumerate(encoder.schema.features):
        if feature.kind is not Kind.CATEGORY and not 1 < n_values[j] <= _MOST_VALUES:
            continue
        x = gather(totals.source.parts, np.array([j]), slice(None))[totals.samples, 0]
        if feature.kind is Kind.CATEGORY:  # whose rare levels are one segment
            values = np.arange(feature.n_common + 1.0)
            x = np.minimum(x, values[-1])
        else:
            values = np.unique(x[~np.isnan(x)])
        numbers = values.searchsorted(x).astype(np.int16)
        is_large = np.append(np.bincount(numbers, shares, len(values) + 1)[:-1] >= _LARGE, False)
        found.append(_Segments(j, values, numbers, is_large))
    return found


def _differ(segments: _Segments, y: Array, shares: Array) -> bool:
    """Test the large segments' means, with no one target counting for more than a few others."""
    y = y - np.sum(shares * y)
    bound = 3 * np.sqrt(np.sum(shares * y**2))
    y = y.clip(-bound, bound)
    y -= np.sum(shares * y)
    sums, squares = (_by_segment(segments, v) for v in (shares * y, shares**2))
    chi_square = np.sum(sums**2 / squares) / (np.sum(shares * y**2) or np.inf)
    return bool(chi_square > _DIFFERENT + 1.5 * len(sums))


def _by_segment(segments: _Segments, values: Array) -> Array:
    """Add up the values in each large segment."""
    return np.bincount(segments.numbers, values, len(segments.is_large))[segments.is_large]


def _balance(
    features: list[_Segments], y: Array, predicted: Array, shares: Array, logarithmic: bool
) -> list[Array]:
    """Meet one feature's totals after another's, as iterative proportional fitting does."""
    steps = [np.zeros(len(own.is_large)) for own in features]
    for _ in range(_SWEEPS if len(features) > 1 else 1):
        for own, total in zip(features, steps, strict=True):
            wanted, found = (_by_segment(own, shares * v) for v in (y, predicted))
            step = np.zeros(len(total))
            if logarithmic:
                factors = np.maximum(wanted / found, _LEAST_FACTOR * np.exp(-total[own.is_large]))
                step[own.is_large] = np.log(factors)
                predicted = predicted * np.exp(step)[own.numbers]
            else:
                step[own.is_large] = (wanted - found) / _by_segment(own, shares)
                predicted = predicted + step[own.numbers]
            total += step
    return steps


def _as_trend(segments: _Segments, steps: Array, unit: Array) -> Trend:
    """Return ramps from each value to the next, after one that rises to the first."""
    values, rises = segments.values, np.diff(steps[:-1], prepend=0)
    lows, used = np.append(2 * values[0] - values[-1], values[:-1]), rises != 0
    parts = np.full(len(values), segments.feature), lows, values, lows, values - lows
    return Trend(Ramps(*(part[used] for part in parts)), np.outer(rises[used], unit))
