"""Check ``BPClassifier``'s parameters, and settle those left at ``"auto"``."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

TEXTBOOK: dict[str, Any] = {
    "hidden_layer_sizes": (3,),
    "activation": "sigmoid",
    "alpha": 0.3,
    "mc": 0.8,
    "loss": "squared_error",
    "batch_size": None,
    "schedule": "constant",
    "max_iter": 2000,
    "sse_goal": 0.01,
    "init": "uniform",
    "dtype": "float64",
    "standardize": True,
    "l2": 0.0,
    "dropout": 0.0,
    "squash": None,
    "max_grad_norm": None,
    "full_step_rows": 1,
    "warmup_steps": 0,
    "average_steps": 0,
}
VALIDATION_FRACTION = 0.1


class _Allowed(NamedTuple):
    accepts: Callable[[Any], bool]
    text: str

    def __or__(self, other: "_Allowed") -> "_Allowed":
        return _Allowed(
            lambda v: self.accepts(v) or other.accepts(v), f"{self.text}, or {other.text}"
        )


def _is_int(value: Any) -> bool:
    return isinstance(value, int | np.integer) and type(value) is not bool and int(value) < 2**63


def _is_number(value: Any) -> bool:
    return (isinstance(value, float | np.floating) and math.isfinite(value)) or _is_int(value)


def _number(text: str, within: Callable[[float], bool]) -> _Allowed:
    return _Allowed(lambda v: _is_number(v) and within(v), f"a number {text}")


def _int_from(low: int) -> _Allowed:
    return _Allowed(lambda v: _is_int(v) and v >= low, f"an int >= {low}")


def _word(*words: str) -> _Allowed:
    text = ("one of " if len(words) > 1 else "") + ", ".join(map(repr, words))
    return _Allowed(lambda v: isinstance(v, str) and v in words, text)


def _are_sizes(value: Any) -> bool:
    is_vector = isinstance(value, np.ndarray) and value.ndim == 1
    is_sequence = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    return (is_vector or is_sequence) and all(_is_int(size) and size >= 1 for size in value)


def _are_class_weights(value: Any) -> bool:
    return isinstance(value, Mapping) and all(map(_NOT_NEGATIVE.accepts, value.values()))


def _is_float_type(value: Any) -> bool:
    return isinstance(value, type | np.dtype) and value in (np.float32, np.float64, float)


_NONE = _Allowed(lambda v: v is None, "None")
_FLAG = _Allowed(lambda v: isinstance(v, bool | np.bool_), "True or False")
_POSITIVE = _number("> 0", lambda v: v > 0)
_NOT_NEGATIVE = _number(">= 0", lambda v: v >= 0)
_SHARE = _number("in [0, 1)", lambda v: 0 <= v < 1)
_ALLOWED = {
    "hidden_layer_sizes": _int_from(1) | _Allowed(_are_sizes, "a sequence of such ints"),
    "activation": _word("relu", "sigmoid", "logistic", "tanh"),
    "alpha": _POSITIVE,
    "mc": _SHARE,
    "loss": _word("log_loss", "squared_error"),
    "batch_size": _int_from(1) | _word("auto") | _NONE,
    "schedule": _word("constant", "adaptive"),
    "max_iter": _int_from(1) | _word("auto"),
    "sse_goal": _NOT_NEGATIVE | _NONE,
    "l2": _NOT_NEGATIVE | _word("auto"),
    "dropout": _SHARE,
    "class_weight": _NONE
    | _word("balanced")
    | _Allowed(_are_class_weights, "a dict of numbers >= 0"),
    "early_stopping": _FLAG,
    "validation_fraction": _number("in (0, 1)", lambda v: 0 < v < 1),
    "n_iter_no_change": _int_from(1) | _NONE,
    "tol": _NOT_NEGATIVE | _NONE,
    "standardize": _FLAG,
    "squash": _POSITIVE | _NONE,
    "max_grad_norm": _POSITIVE | _NONE,
    "full_step_rows": _int_from(1),
    "warmup_steps": _int_from(0),
    "average_steps": _int_from(0),
    "init": _word("fan_in", "uniform")
    | _Allowed(lambda v: isinstance(v, tuple | list) and len(v) == 2, "(coefs, intercepts)"),
    "n_init": _int_from(1),
    "warm_start": _FLAG,
    "dtype": _word("float32", "float64") | _Allowed(_is_float_type, "those NumPy types"),
    "shuffle": _FLAG,
    "verbose": _FLAG | _int_from(0),
    "random_state": _NONE
    | _int_from(0)
    | _Allowed(lambda v: isinstance(v, np.random.RandomState), "a numpy.random.RandomState"),
}


def check_params(params: Any) -> None:
    """Refuse a bad value, naming the parameter and what it allows."""
    for name, allowed in _ALLOWED.items():
        value = getattr(params, name)
        if not allowed.accepts(value):
            raise ValueError(f"{name} must be {allowed.text}; got {value!r}.")
    if params.n_init > 1 and not isinstance(params.init, str):
        raise ValueError(f"n_init={params.n_init} needs random start weights, but init gives them.")
    if params.dropout and not hidden_sizes(params):
        raise ValueError("dropout acts on hidden units, but hidden_layer_sizes=() has none.")


def check_validation_params(params: Any, X_val: Any, y_val: Any, weights_val: Any) -> None:
    """Refuse validation data that is incomplete, or that ``fit`` would ignore."""
    if (X_val is None) != (y_val is None) or (X_val is None and weights_val is not None):
        raise ValueError(
            "X_val and y_val must be given together, and sample_weight_val needs both."
        )
    if not params.early_stopping and X_val is not None:
        raise ValueError("X_val and y_val are only used with early_stopping=True.")
    if not params.early_stopping and params.validation_fraction != VALIDATION_FRACTION:
        raise ValueError("validation_fraction is only used with early_stopping=True.")


def check_stream_params(params: Any) -> None:
    """Refuse to begin a stream with options that need all the data at once."""
    if params.early_stopping:
        raise ValueError("partial_fit runs one epoch, so it cannot use early_stopping=True.")
    if params.n_init > 1:
        raise ValueError(
            f"partial_fit trains one network, so it cannot use n_init={params.n_init}."
        )


def check_layer(layer: Any, n_hidden: int) -> int:
    """Return an index into the hidden layers as one that counts from 0."""
    if not (_is_int(layer) and -n_hidden <= layer < n_hidden):
        raise ValueError(
            f"layer must be an index into the model's {n_hidden} hidden layers; got {layer!r}."
        )
    return int(layer) % n_hidden


def hidden_sizes(params: Any) -> tuple[int, ...]:
    """Return ``hidden_layer_sizes`` as a tuple."""
    sizes = params.hidden_layer_sizes
    return (int(sizes),) if _is_int(sizes) else tuple(map(int, sizes))


def structure(params: Any) -> dict[str, Any]:
    """Return, in one spelling, the parameters that cannot change once training has begun."""
    return {
        "hidden_layer_sizes": hidden_sizes(params),
        "activation": "sigmoid" if params.activation == "logistic" else str(params.activation),
        "loss": str(params.loss),
        "standardize": bool(params.standardize),
        "squash": None if params.squash is None else float(params.squash),
        "dtype": np.dtype(params.dtype).type.__name__,
    }


def check_same_structure(params: Any, fitted: dict[str, Any]) -> None:
    """Refuse to resume a model of another structure."""
    for name, value in structure(params).items():
        if value != fitted[name]:
            raise ValueError(
                f"{name} changed from {fitted[name]!r} to {value!r}, so the fitted model cannot "
                "be trained further. Call fit with warm_start=False to start afresh."
            )


def batch_rows(params: Any, n_rows: int) -> int:
    """Return the batch size. A large table has steps to spare, and large batches run faster."""
    if params.batch_size is None:
        return n_rows
    if params.batch_size == "auto":
        return min(n_rows, next((size for size in (32, 64, 128) if n_rows <= 256 * size), 256))
    return min(n_rows, int(params.batch_size))


def epoch_budget(params: Any, n_rows: int, n_weights: int) -> int:
    """Return the most epochs that ``fit`` may run."""
    if params.max_iter != "auto":
        return int(params.max_iter)
    steps_per_epoch = max(1, n_rows / max(batch_rows(params, n_rows), params.full_step_rows))
    affordable = math.ceil(2e11 / (n_rows * n_weights))
    epochs = max(min(40, affordable), math.ceil(600 / steps_per_epoch))
    return 5 * epochs if params.early_stopping else epochs


def auto_decay(n_rows: float, n_features: int, n_classes: int, input_scale: float) -> float:
    """Return ``l2="auto"`` per row. More columns invite overfitting; more classes need room."""
    l2 = input_scale * 3.4 * math.pow(n_features, 0.4) / min(n_classes, 10)
    # With few rows or very many columns, the penalty would outweigh the data.
    return min(min(l2, 20) / max(n_rows, 100), 0.1)


def patience_and_tol(params: Any) -> tuple[int, float]:
    """Return how many epochs may pass without which gain; -1 if no one asked to stop."""
    if not params.early_stopping and params.n_iter_no_change is None and params.tol is None:
        return -1, 0.0
    return int(params.n_iter_no_change or 10), 1e-4 if params.tol is None else float(params.tol)
