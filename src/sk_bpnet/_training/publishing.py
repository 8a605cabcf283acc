"""From trained members to the one plain network that users see."""

import numpy as np

from .._encoding import Encoder, TableEncoder
from .._kernels.records import AVERAGE, WEIGHTS, Layout
from .._model.heads import Head
from .._model.model import Model
from .._model.network import Network, layers_of, make_layout
from .._model.real_head import Real
from .._parameters.settings import Settings
from .._typing import Array
from .checkpoint import Output
from .committee import joined
from .detrending import can_carry_trend
from .job import Committee, Result, Shape
from .preparation import Setup
from .segments import segment_steps
from .totals import Totals, meet_totals
from .trend import combined


def published_encoder(setup: Setup) -> Encoder:
    """Return the members' encoder, with the trend's inputs."""
    if setup.trend is None:
        return setup.encoder
    assert isinstance(setup.encoder, TableEncoder)
    return setup.encoder.with_ramps(setup.trend.ramps)


def published_layout(setup: Setup, shape: Shape, activation: str) -> Layout:
    """Lay out the members side by side, and after them a pair of units for each trend."""
    n_ramps, n_targets = setup.trend.slopes.shape if setup.trend else (0, 0)
    hidden = (shape.n_networks * size + 2 * n_targets for size in shape.hidden_sizes)
    encoder, head = setup.encoder, setup.head
    sizes = encoder.n_inputs + n_ramps, *hidden, head.n_outputs
    return make_layout(sizes, encoder.n_looked_up, activation, head.link, head.loss, head.exclusive)


def publish(
    settings: Settings, setup: Setup, layout: Layout, result: Result, totals: Totals | None
) -> tuple[Model, Output]:
    """Return the model, whose predictions meet any totals, and how it follows from the members."""
    model = _model(setup, layout, result, settings.activation)
    if totals is None:
        return model, Output(setup.head, setup.trend)
    predicted, steps = totals.predicted(model), None
    if can_carry_trend(settings, setup) and (steps := segment_steps(model, totals, predicted)):
        stepped = setup._replace(trend=combined(setup.trend, steps))
        model = _model(stepped, layout, result, settings.activation)
        predicted = totals.predicted(model)
    return model, Output(setup.head, setup.trend, steps, meet_totals(model, totals, predicted))


def _model(setup: Setup, layout: Layout, result: Result, activation: str) -> Model:
    """Join the members, in the units of the published head and beside any trend."""
    committee, encoder = result.committee, published_encoder(setup)
    head = setup.published_head or setup.head.published
    whole = published_layout(setup, Shape.of(committee), activation)
    network = Network.of(whole, joined(layout, result.weights, whole))
    if isinstance(head, Real) and head is not setup.head:
        assert isinstance(setup.head, Real)
        factors, shifts = setup.head.conversion_to(head)
        network.coefs[-1] *= factors
        network.intercepts[-1][:] = network.intercepts[-1] * factors + shifts
    if setup.trend:
        assert isinstance(head, Real)
        _carry(network, setup.trend.slopes, head)
    return Model(encoder, head, network, activation, committee.block_sizes)


def _carry(network: Network, slopes: Array, head: Real) -> None:
    """Pass each target's trend through a pair of last units, as ``relu(a) - relu(-a)``."""
    (n_ramps, n_targets), (first, *middle, last) = slopes.shape, network.coefs
    units, signs = head.link_units[:n_targets], np.eye(n_targets).repeat(2, axis=0)
    signs[1::2] *= -1
    scaled = slopes / np.where(units > 0, units, 1)
    first[-n_ramps:, -2 * n_targets :] = scaled.repeat(2, axis=1) * signs.sum(axis=1)
    for W in middle:
        W[-2 * n_targets :, -2 * n_targets :] = np.eye(2 * n_targets)
    last[-2 * n_targets :] = signs  # quantiles share one pair


def converted(
    committee: Committee, layout: Layout, before: Head, after: Head, negligible: float = 0
) -> Committee:
    """Rescale the members' output layers, so that under another head they predict as before."""
    if not (isinstance(before, Real) and isinstance(after, Real)) or before is after:
        return committee
    factors, shifts = before.conversion_to(after)
    if max(abs(factors - 1).max(), abs(shifts).max()) <= negligible:
        return committee
    # Of a target that was constant, there is nothing to keep.
    factors, shifts = np.where(factors > 0, factors, 1), shifts * (factors > 0)
    members = [member._replace(parameters=member.parameters.copy()) for member in committee.members]
    for member in members:
        for kind, parameters in enumerate(member.parameters):
            layer = layers_of(layout, parameters)[-1]
            layer *= factors
            layer[-1] += shifts * (kind in (WEIGHTS, AVERAGE))
    return committee._replace(members=tuple(members))
