"""The estimators' parameters, checked, as one frozen and typed value."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatType

type Auto = Literal["auto"]
type ClassWeight = Mapping[Hashable, float] | Literal["balanced"] | None
type Quantile = float | tuple[float, ...] | None
type Init = str | tuple[Sequence[ArrayLike], Sequence[ArrayLike]]
_INTS, _FLOATS, _BOOLS = (int, np.integer), (float, np.floating), (bool, np.bool_)


class _Allowed(NamedTuple):
    accepts: Callable[[object], bool]
    text: str

    def __or__(self, other: _Allowed) -> _Allowed:
        return _Allowed(
            lambda v: self.accepts(v) or other.accepts(v), f"{self.text}, or {other.text}"
        )


def is_int(value: object) -> TypeGuard[int]:
    """Tell whether ``value`` is a whole number that a kernel can take."""
    return isinstance(value, _INTS) and type(value) is not bool and int(value) < 2**63


def _is_number(value: object) -> TypeGuard[float]:
    return (isinstance(value, _FLOATS) and math.isfinite(value)) or is_int(value)


def _number(text: str, within: Callable[[float], bool]) -> _Allowed:
    return _Allowed(lambda v: _is_number(v) and within(v), f"a number {text}")


def _int_from(low: int) -> _Allowed:
    return _Allowed(lambda v: is_int(v) and v >= low, f"an int >= {low}")


def _word(*words: str, hint: str = "") -> _Allowed:
    text = ("one of " if len(words) > 1 else "") + ", ".join(map(repr, words)) + hint
    return _Allowed(lambda v: isinstance(v, str) and v in words, text)


def _are_sizes(value: object) -> bool:
    sizes = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(sizes, Sequence) or isinstance(sizes, str | bytes):
        return False
    return all(is_int(size) and size >= 1 for size in sizes)


def _are_quantiles(value: object) -> bool:
    levels = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(levels, Sequence) or not all(map(_FRACTION.accepts, levels)):
        return False
    return 0 < len(levels) == len(set(levels))


def _are_class_weights(value: object) -> bool:
    return isinstance(value, Mapping) and all(map(_NOT_NEGATIVE.accepts, value.values()))


def _is_float_type(value: object) -> bool:
    return isinstance(value, type | np.dtype) and value in (np.float32, np.float64, float)


_NONE = _Allowed(lambda v: v is None, "None")
_AUTO = _word("auto")
_FLAG = _Allowed(lambda v: isinstance(v, _BOOLS), "True or False")
_POSITIVE = _number("> 0", lambda v: v > 0)
_NOT_NEGATIVE = _number(">= 0", lambda v: v >= 0)
_SHARE = _number("in [0, 1)", lambda v: 0 <= v < 1)
_FRACTION = _number("in (0, 1)", lambda v: 0 < v < 1)
_QUANTILE = _FRACTION | _Allowed(_are_quantiles, "a list of distinct such numbers") | _NONE
_INFINITY = _Allowed(lambda v: isinstance(v, float) and v == math.inf, "numpy.inf")
_SIZES = _int_from(1) | _Allowed(_are_sizes, "a sequence of such ints")
_CLASS_WEIGHT = _NONE | _word("balanced") | _Allowed(_are_class_weights, "a dict of numbers >= 0")
_LAYERS = _Allowed(lambda v: isinstance(v, tuple | list) and len(v) == 2, "(coefs, intercepts)")
_DTYPE = _word("float32", "float64") | _Allowed(_is_float_type, "those NumPy types")
_GENERATOR = _Allowed(lambda v: isinstance(v, np.random.RandomState), "a numpy.random.RandomState")
_MOMENTUM = _word("damped", "classic", "nesterov", hint=" (the momentum factor is mc)")
_COLUMNS = _Allowed(
    # An iterator would be used up by this check, and a clone could not have it too.
    lambda v: np.iterable(v) and not isinstance(v, str | Iterator) and all(map(np.isscalar, v)),
    "a list of column names, positions or booleans",
)


class Structure(NamedTuple):
    """The parameters that cannot change once training has begun."""

    hidden_layer_sizes: tuple[int, ...] | Auto
    activation: str
    loss: str
    encoding: str
    categorical_features: tuple[object, ...]
    standardize: bool
    squash: float | None
    dtype: str
    quantile: Quantile
    n_networks: int | Auto


class Settings(NamedTuple):
    """Each parameter in one spelling, beside what it allows."""

    hidden_layer_sizes: Annotated[tuple[int, ...] | Auto, _SIZES | _AUTO]
    n_networks: Annotated[int | Auto, _int_from(1) | _AUTO]
    activation: Annotated[str, _word("relu", "sigmoid", "logistic", "tanh")]
    alpha: Annotated[float, _POSITIVE]
    mc: Annotated[float, _SHARE]
    momentum: Annotated[str, _MOMENTUM]
    loss: Annotated[str, _NONE]  # each estimator brings its own list
    quantile: Annotated[Quantile, _QUANTILE]
    batch_size: Annotated[int | Auto | None, _int_from(1) | _AUTO | _NONE]
    schedule: Annotated[str, _word("constant", "adaptive")]
    max_iter: Annotated[int | Auto, _int_from(1) | _AUTO]
    sse_goal: Annotated[float | None, _NOT_NEGATIVE | _NONE]
    l2: Annotated[float | Auto, _NOT_NEGATIVE | _AUTO]
    dropout: Annotated[float, _SHARE]
    class_weight: Annotated[ClassWeight, _CLASS_WEIGHT]
    early_stopping: Annotated[bool, _FLAG]
    validation_fraction: Annotated[float, _FRACTION]
    n_iter_no_change: Annotated[float | None, _int_from(1) | _INFINITY | _NONE]
    tol: Annotated[float | None, _NOT_NEGATIVE | _INFINITY | _NONE]
    encoding: Annotated[str, _word("auto", "plain")]
    categorical_features: Annotated[tuple[object, ...], _word("from_dtype") | _NONE | _COLUMNS]
    standardize: Annotated[bool, _FLAG]
    squash: Annotated[float | None, _POSITIVE | _NONE]
    max_grad_norm: Annotated[float | None, _POSITIVE | _NONE]
    full_step_rows: Annotated[int, _int_from(1)]
    warmup_steps: Annotated[int, _int_from(0)]
    average_steps: Annotated[int, _int_from(0)]
    init: Annotated[Init, _word("fan_in", "uniform") | _LAYERS]
    n_init: Annotated[int, _int_from(1)]
    warm_start: Annotated[bool, _FLAG]
    dtype: Annotated[FloatType, _DTYPE]
    shuffle: Annotated[bool, _FLAG]
    verbose: Annotated[bool, _FLAG | _int_from(0)]
    random_state: Annotated[int | np.random.RandomState | None, _NONE | _int_from(0) | _GENERATOR]

    @property
    def structure(self) -> Structure:
        """The part that a fitted model remembers."""
        return Structure(
            self.hidden_layer_sizes,
            self.activation,
            self.loss,
            self.encoding,
            self.categorical_features,
            self.standardize,
            self.squash,
            self.dtype.__name__,
            self.quantile,
            self.n_networks,
        )


@cache
def _allowed(losses: tuple[str, ...]) -> dict[str, _Allowed]:
    annotated = {name: hint.__metadata__[0] for name, hint in Settings.__annotations__.items()}
    return annotated | {"loss": _word(*losses)}


def check_settings(params: Mapping[str, Any], losses: tuple[str, ...]) -> Settings:
    """Refuse a bad value, naming the parameter and what it allows."""
    values: dict[str, Any] = {}
    for name, allowed in _allowed(losses).items():
        value = values[name] = params.get(name)
        if not allowed.accepts(value):
            raise ValueError(f"{name} must be {allowed.text}; got {value!r}.")
        if isinstance(value, np.generic):
            values[name] = value.item()
    settings = Settings._make((values | _one_spelling(params)).values())
    _check_combinations(settings)
    return settings


def _one_spelling(params: Mapping[str, Any]) -> dict[str, Any]:
    sizes, activation = params["hidden_layer_sizes"], str(params["activation"])
    named = params["categorical_features"]
    return {
        "hidden_layer_sizes": _sizes(sizes, params["init"]),
        "activation": "sigmoid" if activation == "logistic" else activation,
        "categorical_features": () if isinstance(named, str | None) else tuple(named),
        "quantile": _quantile(params["quantile"]) if params["loss"] == "quantile" else None,
        "dtype": np.dtype(params["dtype"]).type,
        # Given weights have a row for each column.
        "encoding": str(params["encoding"]) if isinstance(params["init"], str) else "plain",
    }


def _sizes(given: int | Sequence[int] | Auto, init: Init) -> tuple[int, ...] | Auto:
    if not isinstance(given, str):
        return (int(given),) if is_int(given) else tuple(np.asarray(given, int).tolist())
    if isinstance(init, str):
        return "auto"
    try:
        return tuple(np.size(biases) for biases in init[1])[:-1]
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"init must be (coefs, intercepts), two lists of arrays: {error}"
        ) from error


def _quantile(given: float | Sequence[float] | None) -> Quantile:
    if given is None:
        raise ValueError("loss='quantile' needs quantile, such as 0.9 or [0.05, 0.5, 0.95].")
    return float(given) if _is_number(given) else tuple(np.asarray(given, float).tolist())


def _check_combinations(settings: Settings) -> None:
    if settings.n_init > 1 and not isinstance(settings.init, str):
        raise ValueError(
            f"n_init={settings.n_init} needs random start weights, but init gives them."
        )
    if settings.n_networks not in (1, "auto") and not isinstance(settings.init, str):
        raise ValueError(
            f"n_networks={settings.n_networks} needs random start weights, but init gives them."
        )
    if settings.dropout and not settings.hidden_layer_sizes:
        raise ValueError("dropout acts on hidden units, but hidden_layer_sizes=() has none.")
    if settings.categorical_features and settings.encoding == "plain":
        raise ValueError("categorical_features needs encoding='auto', and random start weights.")


def check_can_begin_stream(settings: Settings) -> None:
    """Refuse to begin a stream with options that need all the data at once."""
    if settings.early_stopping:
        raise ValueError("partial_fit runs one epoch, so it cannot use early_stopping=True.")
    if settings.n_init > 1:
        raise ValueError(
            f"partial_fit trains from one start, so it cannot use n_init={settings.n_init}."
        )


def check_same_structure(settings: Settings, fitted: Structure) -> None:
    """Refuse to resume a model of another structure."""
    for name, before, now in zip(Structure._fields, fitted, settings.structure, strict=True):
        if now != before:
            raise ValueError(
                f"{name} changed from {before!r} to {now!r}, so the fitted model cannot "
                "be trained further. Call fit with warm_start=False to start afresh."
            )
