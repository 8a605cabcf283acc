"""The names under which a pickle holds each record and its fields.

They are the format. The classes and their fields may be renamed freely, since a stored name goes
with the field at the same position.
"""

from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from .._encoding import NumberEncoder, TableEncoder
from .._encoding.column import Calendar, Column
from .._encoding.inputs import InputPlan
from .._encoding.level_means import LevelMeans
from .._encoding.moments import Moments
from .._encoding.ramps import Ramps
from .._encoding.scales import SparseSizes
from .._encoding.schema import Schema
from .._encoding.sketch import Sketch
from .._kernels.records import Scales
from .._model.heads import Binary, Multiclass, Multilabel
from .._model.real_head import Real
from .._parameters.settings import Structure
from .._training.checkpoint import Curves, Output, Report, Seen
from .._training.job import Tuning
from .._training.trend import Trend
from .._validation.header import Header

type Stored = dict[str, Any]

_RECORDS: dict[str, tuple[type, str]] = {
    # Columns.
    "header": (Header, "n_features names other_labels"),
    "schema": (Schema, "columns"),
    "column": (Column, "name kind sources levels n_common spellings calendar is_filled is_empty"),
    "calendar": (Calendar, "cycles zone offsets"),
    # Scales and inputs.
    "number encoder": (NumberEncoder, "header squash scales statistics takes_missing"),
    "table encoder": (
        TableEncoder,
        "header squash scales schema sketch level_means inputs waiting ramps",
    ),
    "scales": (Scales, "knots n_knots gains bases tails bends"),
    "moments": (Moments, "sums n_rows total_weight variance scale"),
    "sketch": (Sketch, "knots masses n_rows"),
    "sparse sizes": (SparseSizes, "weights log_sums filled sketch"),
    "inputs": (InputPlan, "names sources shapes n_looked_up"),
    "ramps": (Ramps, "features lows highs centres scales"),
    "level means": (LevelMeans, "features n_levels pairs has_means values"),
    # Outputs.
    "binary": (Binary, "loss classes"),
    "multiclass": (Multiclass, "loss classes"),
    "multilabel": (Multilabel, "loss classes"),
    "real": (Real, "loss row_shape quantile statistics centres spreads gains wild_shares"),
    # Training.
    "structure": (
        Structure,
        "hidden_layer_sizes activation loss encoding categorical_features standardize squash dtype "
        "quantile n_networks",
    ),
    "output": (Output, "head trend steps shifts"),
    "trend": (Trend, "ramps slopes"),
    "seen": (Seen, "n_rows group_totals troubled_rows order warned_of_order"),
    "curves": (Curves, "loss learning_rate validation_loss holdout_loss"),
    "report": (Report, "n_iter stop_reason best_iter l2"),
    "tuning": (Tuning, "strength shares upper holdout_stages losses"),
}
_NAMES = {kind: name for name, (kind, _) in _RECORDS.items()}


def dump(value: Any) -> Any:
    """Return a value with each record in it as a dict, and each enum as its plain value."""
    if isinstance(value, Enum):
        return value.value
    if _holds_records(value):
        return type(value)(map(dump, value))
    if type(value) not in _NAMES:
        return value
    name = _NAMES[type(value)]
    parts = zip(_RECORDS[name][1].split(), _fields(value), strict=True)
    return {"record": name} | {key: dump(part) for key, part in parts}


def load(value: Any) -> Any:
    """Undo ``dump``."""
    if isinstance(value, np.ndarray):
        return np.array(value)  # joblib may hand over read-only maps, which would compile anew
    if _holds_records(value):
        return type(value)(map(load, value))
    if not isinstance(value, dict) or "record" not in value:
        return value
    kind, keys = _RECORDS[value["record"]]
    return kind(*(load(value[key]) for key in keys.split()))


def _holds_records(value: Any) -> bool:
    """Look at the first item alone, since a list of levels may be long."""
    return type(value) in (list, tuple) and any(type(x) in (*_NAMES, dict) for x in value[:1])


def _fields(record: Any) -> list[Any]:
    if isinstance(record, Schema):
        return [record.columns]
    if is_dataclass(record):
        return [getattr(record, field.name) for field in fields(record)]
    return list(record)
