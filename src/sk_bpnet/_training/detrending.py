"""Take a regressor's linear trend out of its targets, so that the members learn what is left."""

import numpy as np

from .._encoding import Source, TableEncoder
from .._encoding.schema import gather
from .._kernels.records import DenseInputs
from .._kernels.tiles import chunk_rows
from .._model.heads import Head
from .._model.real_head import Real
from .._parameters.settings import Settings
from .._typing import Array
from .._validation.cells import Kind
from .preparation import Sampled, Setup, Table
from .trend import MOST_ROWS, Sample, Trend, find_trend

# The search takes one row in so many, within limits, to cost a small part of the fit.
_ROW_STEP, _USUAL_ROWS, _FEWEST_ROWS, _MOST_CELLS = 16, 1000, 100, 2**19
_MOST_EXTREMES = 256  # rows that are added for holding a column's least or greatest value
_RISING = Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.DURATION


def can_carry_trend(settings: Settings, setup: Setup) -> bool:
    """Tell whether the network may get inputs and units that its members do not have."""
    return (
        isinstance(setup.head, Real)
        and isinstance(setup.encoder, TableEncoder)
        and setup.encoder.ramps is None  # else the user's edit has made the trend a member's
        and settings.hidden_layer_sizes == "auto"
        and settings.activation == "relu"  # no other pair of units is exactly linear
        and (setup.head.link == "identity" or settings.sse_goal is None)  # a factor changes the SSE
    )


def with_trend(
    settings: Settings, setup: Setup, table: Table, rows: Sampled
) -> tuple[Setup, Array]:
    """Give a new model any trend, and its members a head for what that leaves; return that too."""
    if not can_carry_trend(settings, setup):
        return setup, table.y
    encoder, head = setup.encoder, setup.head
    assert isinstance(encoder, TableEncoder)
    numbers = _features_of(encoder, set(Kind) - {Kind.CATEGORY, Kind.LEFT_OUT})
    trend = find_trend(_sample(encoder, numbers, table, rows), head.link == "exp")
    if trend is None:
        return setup, table.y
    trend = trend._replace(ramps=trend.ramps._replace(features=numbers[trend.ramps.features]))
    left = without_trend(head, trend, table.source, table.y, "y")
    own = head.begin(settings, left, table.weights, None)
    return setup._replace(head=own, trend=trend, published_head=head.published), left


def _features_of(encoder: TableEncoder, kinds: set[Kind]) -> Array:
    return np.flatnonzero([feature.kind in kinds for feature in encoder.schema.features])


def _sample(encoder: TableEncoder, numbers: Array, table: Table, rows: Sampled) -> Sample:
    assert isinstance(table.source.parts, list)
    assert isinstance(rows.features, DenseInputs)
    scaled, y = rows.features.values, table.y.reshape(len(table.y), -1)
    chosen, weights = _chosen_rows(scaled, numbers, y, rows)
    codes = scaled[np.ix_(chosen, _features_of(encoder, {Kind.CATEGORY}))]
    n_columns, features = len(encoder.schema.columns), encoder.schema.features
    may_rise = np.array([j < n_columns and features[j].kind in _RISING for j in numbers], bool)
    values = gather(table.source.parts, numbers, chosen)
    return Sample(values, may_rise, np.nan_to_num(codes + 1).astype(np.intp), y[chosen], weights)


def _chosen_rows(scaled: Array, numbers: Array, y: Array, rows: Sampled) -> tuple[Array, Array]:
    """Return evenly spaced samples and the columns' extremes, with equal ones merged."""
    samples = rows.samples
    affordable = max(_MOST_CELLS // (scaled.shape[1] * y.shape[1]), _FEWEST_ROWS)
    count = min(max(len(samples) // _ROW_STEP, _USUAL_ROWS), affordable, MOST_ROWS - _MOST_EXTREMES)
    places = np.linspace(0, len(samples) - 1, min(count, len(samples))).round().astype(np.intp)
    if count < len(samples) and 2 * len(numbers) <= _MOST_EXTREMES:
        places = np.union1d(places, _extremes(scaled, numbers, samples))
    chosen = samples[places]
    content = np.hstack([np.nan_to_num(scaled[chosen]), y[chosen]])
    firsts = np.flatnonzero(np.append(True, (content[1:] != content[:-1]).any(axis=1)))
    return chosen[firsts], np.add.reduceat(rows.weights[chosen], firsts)


def _extremes(scaled: Array, numbers: Array, samples: Array) -> Array:
    """Return the places among the samples of each number's least and greatest value."""
    places = []
    for j in numbers:
        column = scaled[samples, j]
        places += [(column == end.reduce(column)).argmax() for end in (np.fmin, np.fmax)]
    return np.array(places, np.intp)


def without_trend(head: Head, trend: Trend | None, source: Source, y: Array, name: str) -> Array:
    """Return what the members are to learn of ``y``."""
    if trend is None:
        return y
    assert isinstance(head, Real)
    assert isinstance(source.parts, list)
    sums, step = np.empty((len(y), trend.slopes.shape[1])), 16 * chunk_rows(len(trend.slopes))
    for start in range(0, len(y), step):
        rows = slice(start, start + step)
        inputs = trend.ramps.of(gather(source.parts, trend.ramps.features, rows))
        sums[rows] = np.einsum("ij,jk->ik", inputs, trend.slopes)
    return head.without(sums, y, name)


def targets_of(setup: Setup, table: Table, name: str) -> Array:
    """Return the members' targets."""
    y = without_trend(setup.head, setup.trend, table.source, table.y, name)
    return setup.head.encode(y, table.weights > 0, name)


def with_ramp_features(
    encoder: TableEncoder, source: Source, given: Array, rows: Sampled
) -> Sampled:
    """Append the ramps for a network that takes them itself. ``given`` are the samples' rows."""
    assert encoder.ramps
    assert isinstance(source.parts, list)
    assert isinstance(rows.features, DenseInputs)
    scaled = rows.features.values
    own = np.zeros((len(scaled), len(encoder.ramps.features)), scaled.dtype)
    own[rows.samples] = encoder.ramps.of(gather(source.parts, encoder.ramps.features, given))
    return rows._replace(features=rows.features._replace(values=np.hstack([scaled, own])))
