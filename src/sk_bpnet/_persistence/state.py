"""What a pickle holds: plain values and an array for each layer, never the kernels' layout."""

import numpy as np

from .._format import marked, unmarked
from .._model.model import Model
from .._model.network import Network, flatten, layers_of
from .._training.checkpoint import Checkpoint
from .._training.plan import layout_for
from .._training.trainer import State
from .format_1 import from_format_1
from .format_2 import from_format_2
from .records import Stored, dump, load

_MIGRATIONS = from_format_1, from_format_2  # each leads to the next format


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
    model, state = checkpoint.model, checkpoint.state
    layers = [list(map(np.array, layers_of(model.network.layout, row))) for row in state.parameters]
    return {
        "encoder": dump(model.encoder),
        "head": dump(model.head),
        "structure": dump(checkpoint.structure),
        "seed": checkpoint.seed,
        "state": state._asdict() | {"parameters": layers, "tuning": dump(state.tuning)},
        "seen": dump(checkpoint.seen),
        "curves": dump(checkpoint.curves),
        "report": dump(checkpoint.report),
    }


def _load_checkpoint(stored: Stored) -> Checkpoint:
    encoder, head, structure = (load(stored[key]) for key in ("encoder", "head", "structure"))
    layout, state = layout_for(structure, encoder, head), stored["state"]
    rows = [flatten(layout, layers, structure.dtype) for layers in state["parameters"]]
    state = State(**state | {"parameters": np.array(rows), "tuning": load(state["tuning"])})
    model = Model(encoder, head, Network.of(layout, state.model), structure.activation)
    seen, curves, report = (load(stored[key]) for key in ("seen", "curves", "report"))
    return Checkpoint(model, structure, stored["seed"], state, seen, curves.copy(), report)
