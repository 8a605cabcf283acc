"""A network's structure, its flat weight array, its start weights and its outputs."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from . import _kernels
from ._kernels import Layout
from ._typing import Array

MAX_WEIGHTS = 200_000_000
_ACTIVATIONS = {"sigmoid": _kernels.SIGMOID, "tanh": _kernels.TANH, "relu": _kernels.RELU}


def make_layout(
    sizes: Sequence[int], activation: str, *, exclusive: bool, squared_error: bool, sparse: bool
) -> Layout:
    """Lay out a network with ``sizes`` units per layer, inputs first."""
    weight_starts = [0, *accumulate((below + 1) * above for below, above in pairwise(sizes))]
    if weight_starts[-1] > MAX_WEIGHTS:
        raise ValueError(
            f"hidden_layer_sizes={tuple(sizes[1:-1])} on {sizes[0]:,} columns gives "
            f"{weight_starts[-1]:,} weights, above the limit of {MAX_WEIGHTS:,}."
        )
    # Sparse inputs are not copied into the tile; their part is scratch for two rows of sums.
    heights = [2 * sizes[1] if sparse else sizes[0] + 1, *(size + 1 for size in sizes[1:])]
    return Layout(
        np.array(sizes, np.int64),
        np.array(weight_starts, np.int64),
        np.array([0, *accumulate(heights)], np.int64),
        _ACTIVATIONS[activation],
        exclusive,
        squared_error,
    )


def n_weights(layout: Layout) -> int:
    """Count the weights and biases."""
    return int(layout.weight_starts[-1])


def _layers(layout: Layout, weights: Array) -> list[Array]:
    """View each layer's weights, with its biases as the last row."""
    spans = zip(pairwise(layout.weight_starts.tolist()), layout.sizes[1:].tolist(), strict=True)
    return [weights[start:stop].reshape(-1, units) for (start, stop), units in spans]


def unpack(layout: Layout, weights: Array) -> tuple[list[Array], list[Array]]:
    """Copy flat weights out into ``(coefs, intercepts)``."""
    layers = _layers(layout, weights.copy())
    return [layer[:-1] for layer in layers], [layer[-1] for layer in layers]


def pack(layout: Layout, coefs: Any, intercepts: Any, dtype: Any, name: str) -> Array:
    """Copy ``(coefs, intercepts)`` into flat weights, checking their shapes."""
    weights = np.empty(n_weights(layout), dtype)
    layers = _layers(layout, weights)
    needed = [layer[:-1].shape for layer in layers], [layer[-1].shape for layer in layers]
    given = list(map(np.shape, coefs)), list(map(np.shape, intercepts))
    if given != needed:
        raise ValueError(
            f"{name} must have coefs of shapes {needed[0]} and intercepts of shapes "
            f"{needed[1]}; got {given[0]} and {given[1]}."
        )
    for layer, coef, intercept in zip(layers, coefs, intercepts, strict=True):
        layer[:-1], layer[-1] = coef, intercept
    return weights


class Network(NamedTuple):
    """Flat weights, and views of them by layer, so that an edit of a view counts."""

    layout: Layout
    weights: Array
    coefs: list[Array]
    intercepts: list[Array]

    @classmethod
    def of(cls, layout: Layout, weights: Array) -> "Network":
        """View flat weights."""
        layers = _layers(layout, weights)
        return cls(
            layout, weights, [layer[:-1] for layer in layers], [layer[-1] for layer in layers]
        )

    def showing(self, coefs: Sequence[Array], intercepts: Sequence[Array]) -> "Network":
        """Return this network if those are its own views, else one with their values."""
        if list(map(id, (*coefs, *intercepts))) == list(map(id, self.coefs + self.intercepts)):
            return self
        return self.of(
            self.layout, pack(self.layout, coefs, intercepts, self.weights.dtype, "The model")
        )


def start_weights(
    layout: Layout, init: Any, dtype: Any, rng: np.random.Generator, input_scale: float
) -> Array:
    """Return the flat weights that training starts from."""
    if not isinstance(init, str):
        return _given_weights(layout, init, dtype)
    weights: Array = rng.random(n_weights(layout), np.float32).astype(dtype, copy=False)
    weights *= 2
    weights -= 1
    if init == "uniform":
        return weights
    *hidden, output = _layers(layout, weights)
    for layer in hidden:
        fan_in, fan_out = layer[:-1].shape
        # Many units on very few inputs move as one, and with large weights they overshoot.
        layer[:-1] *= (3 / max(fan_in, fan_out / 16)) ** 0.5
        # The first layer's biases spread its kinks over the data, and the later ones keep
        # ReLU units alive. Neither may drown small inputs.
        layer[-1] = input_scale * (layer[-1] / 2 if layer is hidden[0] else 1 / 4)
    output[:-1] *= (6 / len(output[:-1])) ** 0.5
    output[-1] = 0
    return weights


def _given_weights(layout: Layout, init: Any, dtype: Any) -> Array:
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


def tile_rows(layout: Layout, n_rows: int) -> int:
    """Return how many of ``n_rows`` rows should pass through the network at a time."""
    sizes = layout.sizes.tolist()
    largest = max((below + 1) * above for below, above in pairwise(sizes))
    # OpenBLAS multiplies fastest below a million multiplications; large layers need
    # many rows to repay their packing; and memory and the wait for Ctrl-C set a cap.
    most = 10**6 // largest // 16 * 16
    most = min(most, 512) if most >= 64 else 256
    most = max(1, min(most, 2**23 // int(layout.unit_starts[-1]), 2**32 // n_weights(layout)))
    if n_rows <= most:
        return n_rows
    n_tiles = math.ceil(n_rows / most)
    return min(most, 16 * math.ceil(n_rows / n_tiles / 16))


def aligned_empty(size: int, dtype: Any) -> Array:
    """Allocate on a cache line: vector loads that straddle two take twice as long."""
    memory = np.empty(size + 16, dtype)
    skip = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return memory[skip : skip + size]


def unit_values(
    layout: Layout, weights: Array, inputs: Any, rows: Array, layers: range, activate: bool
) -> Array:
    """Return, for each row, the values of the units in ``layers``, where 1 is the first hidden.

    A column of ones separates one layer from the next. The output units give their
    summed inputs unless ``activate`` is set.
    """
    first, stop = layout.unit_starts[layers.start], layout.unit_starts[layers.stop] - 1
    width = tile_rows(layout, len(rows))
    tile = aligned_empty(width * layout.unit_starts[-1], weights.dtype)
    values, per_row = (
        np.empty((len(rows), stop - first), weights.dtype),
        np.empty(width, weights.dtype),
    )
    _kernels.propagate(layout, weights, inputs, rows, tile, per_row, first, activate, values)
    return values
