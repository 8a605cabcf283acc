"""Make room in a fitted model for the inputs that a stream has added."""

from collections.abc import Callable

import numpy as np

from .._encoding import Encoder, TableEncoder
from .._model.model import Model, layout_for
from .._model.network import Network, flatten, layers_of
from .._typing import Array
from .checkpoint import Checkpoint
from .preparation import Setup
from .publishing import published_encoder

_FEWEST_STEPS = 10  # that a member is set back to, if all its inputs were new


def with_inputs_of(checkpoint: Checkpoint, setup: Setup) -> Checkpoint:
    """Return a checkpoint whose weights, velocities and averages are zero for any new inputs."""
    model, (hidden, members, tuning) = checkpoint.model, checkpoint.committee
    n_ramps = len(setup.trend.slopes) if setup.trend else 0
    if setup.encoder.n_inputs + n_ramps == model.encoder.n_inputs:
        return checkpoint
    before, after = checkpoint.output.members_encoder(model.encoder), setup.encoder
    widen = _widening(model, hidden, before, after)
    share = 1 - before.n_inputs / after.n_inputs
    members = tuple(
        m._replace(parameters=np.array([*map(widen, m.parameters)]), steps=_rewound(m.steps, share))
        for m in members
    )
    if tuning.shares is not None:
        shares = np.ones(after.n_inputs)
        shares[_places(before, after)] = tuning.shares
        tuning = tuning._replace(shares=shares)
    encoder, whole = published_encoder(setup), tuple(model.network.layout.sizes[1:-1].tolist())
    widen = _widening(model, whole, model.encoder, encoder)
    layout = layout_for(encoder, whole, model.activation, model.head)
    network = Network.of(layout, widen(model.network.weights))
    return checkpoint._replace(
        model=model._replace(encoder=encoder, network=network),
        published=widen(checkpoint.published),
        committee=checkpoint.committee._replace(members=members, tuning=tuning),
    )


def _rewound(steps: int, new_share: float) -> int:
    """Count fewer steps, so that the running mean soon forgets the weights that were still zero.

    A step's share of that mean is about 4 / steps. It grows with the share of inputs that are new.
    """
    return min(steps, max(_FEWEST_STEPS, round(steps / (1 + steps * new_share / _FEWEST_STEPS))))


def _places(before: Encoder, after: Encoder) -> Array:
    assert isinstance(before, TableEncoder)
    assert isinstance(after, TableEncoder)
    return after.plan.places_of(before.plan)


def _widening(
    model: Model, hidden: tuple[int, ...], before: Encoder, after: Encoder
) -> Callable[[Array], Array]:
    """Return what takes the flat weights of such hidden layers from one encoder to the other."""
    old, new = (layout_for(own, hidden, model.activation, model.head) for own in (before, after))
    places = _places(before, after)

    def widen(weights: Array) -> Array:
        first, *others = layers_of(old, weights)
        wider = np.zeros((after.n_inputs + 1, first.shape[1]), weights.dtype)
        wider[places], wider[-1] = first[:-1], first[-1]
        return flatten(new, [wider, *others], weights.dtype)

    return widen
