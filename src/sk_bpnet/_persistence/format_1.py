"""From format 1, of release 0.1.0, to format 2."""

from itertools import accumulate, pairwise

import numpy as np

from .._typing import Array
from .records import Stored

# The values of the newer parameters that give its behaviour.
_NEW_PARAMETERS = {"encoding": "plain", "categorical_features": "from_dtype", "momentum": "damped"}
_PRIVATE = "_structure", "_state", "_seed", "_rows_seen", "_class_totals", "_troubled_rows"


def from_format_1(old: Stored) -> Stored:
    """Return the state that release 0.2.0 would have stored."""
    kept = {name: value for name, value in old.items() if name not in _PRIVATE}
    return _NEW_PARAMETERS | kept | ({"_model": _model(old)} if "_state" in old else {})


def _model(old: Stored) -> Stored:
    structure, classes, state = old["_structure"], old["classes_"], old["_state"]
    kind = "Multilabel" if old["multilabel_"] else "Binary" if len(classes) == 2 else "Multiclass"
    sizes = [
        old["n_features_in_"],
        *structure["hidden_layer_sizes"],
        1 if kind == "Binary" else len(classes),
    ]
    totals = old["_class_totals"]
    return {
        "structure": {
            "type": "Structure",
            "encoding": "plain",
            "categorical_features": (),
            **structure,
        },
        "seed": int(old["_seed"]),
        "encoder": _encoder(old),
        "head": {"type": kind, "loss": structure["loss"], "classes": classes},
        "state": state
        | {
            "parameters": [_layers(row, sizes) for row in state["parameters"]],
            "at_rest": state["steps"] == 0,
            "tuning": {"type": "Tuning"},
        },
        "tally": {
            "type": "Tally",
            "n_rows": old["_rows_seen"],
            "group_totals": totals.sum(keepdims=True) if old["multilabel_"] else totals,
            "troubled_rows": old["_troubled_rows"],
        },
        "curves": {
            "type": "Curves",
            **{
                name: old[f"{name}_curve_"] for name in ("loss", "learning_rate", "validation_loss")
            },
        },
        "report": {
            "type": "Report",
            **{name: old[f"{name}_"] for name in ("n_iter", "stop_reason", "best_iter", "l2")},
        },
    }


def _encoder(old: Stored) -> Stored:
    names = old["feature_names_in_"].tolist() if "feature_names_in_" in old else None
    return {
        "type": "NumberEncoder",
        "header": {"type": "Header", "n_features": old["n_features_in_"], "names": names},
        "squash": old["squash_"],
        "statistics": old["standardizer_"],
        "takes_gaps": False,
    }


def _layers(flat: Array, sizes: list[int]) -> list[Array]:
    """Cut up its flat weights: layer after layer without padding, the biases last in each."""
    ends = list(accumulate((below + 1) * above for below, above in pairwise(sizes)))
    parts = np.split(flat, ends[:-1])
    return [part.reshape(-1, units) for part, units in zip(parts, sizes[1:], strict=True)]
