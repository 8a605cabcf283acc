"""What a pickle holds: plain values and an array for each layer, never the kernels' layout."""

from dataclasses import fields
from typing import Any

import numpy as np

from ._data import Header
from ._encoding.encoder import NumberEncoder, TableEncoder
from ._encoding.scales import SparseSizes
from ._encoding.schema import Column, Kind, Schema
from ._encoding.sketch import Sketch
from ._encoding.units import Units
from ._format import marked, unmarked
from ._heads import Binary, Multiclass, Multilabel, Real
from ._jobs import layout_for
from ._migration import from_format_1
from ._model import Curves, Model, Report, Tally
from ._network import Network, flatten, layers_of
from ._penalty import Tuning
from ._settings import Structure
from ._training import State

Stored = dict[str, Any]

# The values that are stored as a dict of their fields, under the name of their type.
_RECORDS = {
    kind.__name__: kind
    for kind in (
        *(Structure, Tally, Curves, Report, Tuning),
        *(NumberEncoder, TableEncoder, Header, SparseSizes, Sketch, Units, Column),
        *(Binary, Multiclass, Multilabel, Real),
    )
}


def dump_estimator(attributes: Stored) -> Stored:
    """Return the state to pickle."""
    model = attributes.get("_model")
    return marked(attributes if model is None else attributes | {"_model": _dump_model(model)})


def load_estimator(stored: Stored) -> Stored:
    """Return an estimator's attributes, from a state of this format or an earlier one."""
    attributes, number = unmarked(stored)
    if number == 1:
        attributes = from_format_1(attributes)
    if "_model" not in attributes:
        return attributes
    model = _load_model(attributes["_model"])
    public = model.attributes() | {"_model": model}
    for name, own in ("coefs_", model.network.coefs), ("intercepts_", model.network.intercepts):
        shown = attributes[name]
        if len(shown) != len(own) or not all(map(np.array_equal, shown, own)):
            public[name] = list(shown)  # the user has set them
    return attributes | public


def _dump_model(model: Model) -> Stored:
    layout, state = model.network.layout, model.state
    layers = [list(map(np.array, layers_of(layout, row))) for row in state.parameters]
    own = {
        name: _dump(value)
        for name, value in model._asdict().items()
        if name not in ("network", "state")
    }
    return own | {"state": state._asdict() | {"parameters": layers, "tuning": _dump(state.tuning)}}


def _load_model(stored: Stored) -> Model:
    parts = {name: _load(value) for name, value in stored.items() if name != "state"}
    layout, state = layout_for(parts["structure"], parts["encoder"], parts["head"]), stored["state"]
    rows = [flatten(layout, layers, parts["structure"].dtype) for layers in state["parameters"]]
    state = State(**state | {"parameters": np.array(rows), "tuning": _load(state["tuning"])})
    return Model(
        **parts | {"curves": parts["curves"].copy()},
        network=Network.of(layout, state.model),
        state=state,
    )


def _dump(value: Any) -> Any:
    name = type(value).__name__
    if isinstance(value, Kind):
        return value.value
    if isinstance(value, Schema):
        return {"type": name, "columns": list(map(_dump, value.columns))}
    if name not in _RECORDS:
        return value
    names = getattr(value, "_fields", None) or [field.name for field in fields(value)]
    return {"type": name} | {field: _dump(getattr(value, field)) for field in names}


def _load(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.array(value)  # joblib may hand over read-only maps, which would compile anew
    if not isinstance(value, dict):
        return value
    if value["type"] == "Schema":
        return Schema(list(map(_load, value["columns"])))
    return _RECORDS[value["type"]](**{key: _load(v) for key, v in value.items() if key != "type"})
