"""What a pickle holds: plain values and an array for each layer, never the kernels' layout."""

import numpy as np

from .._format import marked, unmarked
from .._kernels.records import Layout
from .._model.model import Model, layout_for
from .._model.network import Network, flatten, layers_of
from .._training.checkpoint import Checkpoint
from .._training.job import Committee, State
from .._typing import Array
from .format_1 import from_format_1
from .format_2 import from_format_2
from .records import Stored, dump, load

_MIGRATIONS = from_format_1, from_format_2  # each leads to the next format
# The stored names of a member's state.
_PARAMETERS = "weights", "velocity", "average"
_COUNTERS = "seed", "epochs", "steps", "at_rest", "rate_factor"


def dump_estimator(attributes: Stored) -> Stored:
    """Return the state to pickle."""
    stored = dict(attributes)
    if checkpoint := stored.pop("_checkpoint", None):
        stored["_fitted"] = _dump_checkpoint(checkpoint)
    return marked(stored)


def load_estimator(stored: Stored) -> Stored:
    """Return an estimator's attributes, from a state of this format or an earlier one."""
    attributes, number = unmarked(stored)
    for migrate in _MIGRATIONS[number - 1 :]:
        attributes = migrate(attributes)
    if fitted := attributes.pop("_fitted", None):
        attributes["_checkpoint"] = _load_checkpoint(fitted)
    return attributes


def _dump_checkpoint(checkpoint: Checkpoint) -> Stored:
    model, committee = checkpoint.model, checkpoint.committee
    encoder = checkpoint.output.members_encoder(model.encoder)
    layout = layout_for(encoder, committee.hidden_sizes, model.activation, model.head)
    members = [_dump_member(layout, state) for state in committee.members]
    published = members[0]["average"]  # which the pickle then holds once
    if not np.array_equal(checkpoint.published, committee.members[0].model):
        published = _layers(model.network.layout, checkpoint.published)
    return {
        "encoder": dump(model.encoder),
        "head": dump(model.head),
        "layers": published,
        "structure": dump(checkpoint.structure),
        "seed": checkpoint.seed,
        "members": members,
        "tuning": dump(committee.tuning),
        "output": dump(checkpoint.output),
        "seen": dump(checkpoint.seen),
        "curves": dump(checkpoint.curves),
        "report": dump(checkpoint.report),
    }


def _dump_member(layout: Layout, state: State) -> Stored:
    layers = [_layers(layout, row) for row in state.parameters]
    return dict(zip(_PARAMETERS + _COUNTERS, [*layers, *state[1:]], strict=True))


def _layers(layout: Layout, weights: Array) -> list[Array]:
    return list(map(np.array, layers_of(layout, weights)))


def _load_checkpoint(stored: Stored) -> Checkpoint:
    encoder, head, structure = (load(stored[key]) for key in ("encoder", "head", "structure"))
    sizes = _hidden_sizes(stored["members"][0]["weights"])
    output = load(stored["output"])
    layout = layout_for(output.members_encoder(encoder), sizes, structure.activation, head)
    whole = layout_for(encoder, _hidden_sizes(stored["layers"]), structure.activation, head)
    members = tuple(_load_member(layout, member, structure.dtype) for member in stored["members"])
    committee = Committee(sizes, members, load(stored["tuning"]))
    published = flatten(whole, stored["layers"], structure.dtype)
    model = Model(
        encoder, head, Network.of(whole, published), structure.activation, committee.block_sizes
    )
    seen, curves, report = (load(stored[key]) for key in ("seen", "curves", "report"))
    return Checkpoint(
        model, published, structure, stored["seed"], committee, output, seen, curves.copy(), report
    )


def _load_member(layout: Layout, stored: Stored, dtype: str) -> State:
    parameters = np.array([flatten(layout, stored[key], dtype) for key in _PARAMETERS])
    return State(parameters, *(stored[key] for key in _COUNTERS))


def _hidden_sizes(layers: list[Array]) -> tuple[int, ...]:
    return tuple(layer.shape[1] for layer in layers[:-1])
