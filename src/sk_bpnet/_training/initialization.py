"""The weights that training starts from."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from .._kernels import records
from .._kernels.records import Layout
from .._model.network import flatten, layers_of, pack
from .._parameters.settings import Init, Settings
from .._typing import Array
from .defaults import start_strength
from .job import Committee, Job, State, Tuning

# Large random weights on bins are a rough curve, which a weak penalty never wipes out.
_BIN_SIZE = 0.4
# Of the first layer's, where it is tuned. A softmax is sooner overconfident.
_UPPER_PENALTY, _UPPER_PENALTY_OF_CLASSES = 0.25, 0.5
_SIGMOID_GAIN = 4  # with small start weights a sigmoid is linear, and finds no curve to follow


def new_committees(settings: Settings, job: Job, n_members: int, seed: int) -> Iterator[Committee]:
    """Yield one for each of ``n_init``."""
    rng, hidden_sizes = np.random.default_rng(seed), tuple(job.layout.sizes[1:-1].tolist())
    tuning = Tuning(start_strength(settings.activation)) if settings.l2 == "auto" else Tuning()
    if job.stages:
        upper = _UPPER_PENALTY_OF_CLASSES if job.layout.exclusive else _UPPER_PENALTY
        tuning = tuning._replace(upper=upper)

    def member() -> State:
        weights = _start_weights(
            job.layout, settings.init, settings.dtype, rng, min(job.input_size, 1)
        )
        if job.is_bin is not None and settings.init == "fan_in":
            W = layers_of(job.layout, weights)[0][:-1]
            sizes = np.where(job.is_bin, _BIN_SIZE, 1.0)
            W *= (sizes / np.sqrt(np.mean(sizes**2)))[:, None]
        return State.starting_at(weights, int(rng.integers(2**62)))

    for _ in range(settings.n_init):
        yield Committee(hidden_sizes, tuple(member() for _ in range(n_members)), tuning)


def _start_weights(
    layout: Layout, init: Init, dtype: DTypeLike, rng: np.random.Generator, input_scale: float
) -> Array:
    """Return the flat weights that training starts from."""
    if not isinstance(init, str):
        return _given_weights(layout, init, dtype)
    shapes = [(below + 1, above) for below, above in pairwise(layout.sizes.tolist())]
    layers = [rng.random(shape, np.float32).astype(dtype, copy=False) for shape in shapes]
    for layer in layers:
        layer *= 2
        layer -= 1
    if init == "fan_in":
        _scale_to_fan_in(
            layers, input_scale, _SIGMOID_GAIN if layout.activation == records.SIGMOID else 1
        )
    return flatten(layout, layers, dtype)


def _scale_to_fan_in(layers: list[Array], input_scale: float, gain: float) -> None:
    *hidden, output = layers
    for layer in hidden:
        fan_in, fan_out = layer[:-1].shape
        # Many units on very few inputs move as one, and with large weights they overshoot.
        layer[:-1] *= gain * (3 / max(fan_in, fan_out / 16)) ** 0.5
        # The first layer's biases spread its kinks over the data, and the later ones keep
        # ReLU units alive. Neither may drown small inputs.
        layer[-1] = input_scale * (layer[-1] / 2 if layer is hidden[0] else 1 / 4)
    output[:-1] *= (6 / len(output[:-1])) ** 0.5
    output[-1] = 0


def _given_weights(layout: Layout, init: Init, dtype: DTypeLike) -> Array:
    try:
        coefs, intercepts = ([np.asarray(layer, np.float64) for layer in part] for part in init)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"init must be (coefs, intercepts), two lists of arrays: {error}"
        ) from error
    weights = pack(layout, coefs, intercepts, dtype, "init")
    if not np.isfinite(weights).all():
        raise ValueError("init must be finite, but it contains NaN or infinity.")
    return weights
