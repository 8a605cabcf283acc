"""From trained members to the one plain network that users see."""

from typing import NamedTuple

import numpy as np

from .._encoding import Encoder, Source, TableEncoder
from .._kernels.records import AVERAGE, WEIGHTS, Layout
from .._model.heads import Head
from .._model.model import Model
from .._model.network import Network, layers_of, make_layout
from .._model.prediction import predictions
from .._model.real_head import Real
from .._parameters.settings import Settings
from .._typing import Array
from .committee import joined
from .job import Committee, Result, Shape
from .preparation import Sampled, Setup, Table


class Totals(NamedTuple):
    """The rows on which the predictions are to add up to the targets."""

    source: Source
    samples: Array  # in content order, so that no sum depends on the order of the rows
    weights: Array  # the samples'
    wanted: Array

    def of(self, values: Array) -> Array:
        """Return the weighted total of each column."""
        own = values.reshape(len(values), -1)[self.samples]
        return np.asarray(np.einsum("i,ij->j", self.weights, own))


def totals_to_meet(settings: Settings, table: Table, rows: Sampled) -> Totals | None:
    """Return them if the loss predicts the mean, unless the weights are to be the rule's own."""
    predicts_mean = table.targets.dtype.kind == "f" and settings.loss in (
        "squared_error",
        "poisson",
    )
    if not (predicts_mean and settings.average_steps and isinstance(settings.init, str)):
        return None
    totals = Totals(table.source, rows.samples, rows.weights[rows.samples], np.empty(0))
    return totals._replace(wanted=totals.of(table.y))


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


def publish(setup: Setup, layout: Layout, whole: Layout, result: Result, activation: str) -> Model:
    """Join the members, in the units of the published head and beside any trend."""
    committee, encoder = result.committee, published_encoder(setup)
    head = setup.published_head or setup.head.published
    network = Network.of(whole, joined(layout, result.weights, whole))
    if isinstance(head, Real) and head is not setup.head:
        assert isinstance(setup.head, Real)
        factors, shifts = setup.head.conversion_to(head)
        network.coefs[-1] *= factors
        network.intercepts[-1][:] = network.intercepts[-1] * factors + shifts
        if setup.trend:
            _carry(network, setup.trend.slopes, head)
    return Model(encoder, head, network, activation, committee.block_sizes)


def _carry(network: Network, slopes: Array, head: Real) -> None:
    """Pass each target's trend through a pair of last units, as ``relu(a) - relu(-a)``."""
    (n_ramps, n_targets), (first, *middle, last) = slopes.shape, network.coefs
    units, signs = head.link_units[:n_targets], np.array([1, -1])
    first[-n_ramps:, -2 * n_targets :] = np.kron(slopes / np.where(units > 0, units, 1), signs)
    for W in middle:
        W[-2 * n_targets :, -2 * n_targets :] = np.eye(2 * n_targets)
    last[-2 * n_targets :] = np.kron(np.eye(n_targets), signs).T  # quantiles share one pair


def meet_totals(model: Model, totals: Totals) -> Array:
    """Move the output biases until the predictions add up; return by how much, after the link.

    A penalty, clipping and the noise of the last steps all leave a small bias. Beside a target
    that is mostly zero it is a large share of the total.
    """
    head = model.head
    assert isinstance(head, Real)
    predicted = totals.of(predictions(model, totals.source))
    with np.errstate(all="ignore"):
        if head.link == "exp":
            shifts = np.log(totals.wanted / predicted)
        else:
            shifts = (totals.wanted - predicted) / totals.weights.sum()
        steps = shifts / head.link_units
    model.network.intercepts[-1] += np.where(np.isfinite(steps), steps, 0)
    return np.where(np.isfinite(steps), shifts, 0)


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
