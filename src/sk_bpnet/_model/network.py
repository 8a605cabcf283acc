"""A network's layout and its flat weights."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import is_
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._kernels import PAD, records
from .._kernels.records import Layout
from .._kernels.tiles import MOST_TILE_ROWS, aligned_zeros, padded, whole_lines
from .._typing import Array

MAX_WEIGHTS = 200_000_000
FUNCTIONS = {
    "sigmoid": records.SIGMOID,
    "tanh": records.TANH,
    "relu": records.RELU,
    "identity": records.IDENTITY,
    "exp": records.EXP,
    "softmax": records.SOFTMAX,
}
_LOSSES = {
    "log_loss": records.LOG_LOSS,
    "squared_error": records.SQUARED_ERROR,
    "absolute_error": records.PINBALL,
    "quantile": records.PINBALL,
    "poisson": records.POISSON,
}


@lru_cache(16)  # a stream asks at every call
def make_layout(
    sizes: tuple[int, ...], n_looked_up: int, activation: str, link: str, loss: str, exclusive: bool
) -> Layout:
    """Lay out a network with ``sizes`` units per layer, inputs first."""
    count = sum((below + 1) * above for below, above in pairwise(sizes))
    if count > MAX_WEIGHTS:
        raise ValueError(
            f"hidden_layer_sizes={sizes[1:-1]} on {sizes[0]:,} inputs gives "
            f"{count:,} weights, above the limit of {MAX_WEIGHTS:,}."
        )
    strides = [size if size <= records.NARROW else padded(size, spread=True) for size in sizes[1:]]
    if n_looked_up:
        strides[0] = whole_lines(strides[0])
    lengths = (padded((below + 1) * stride) for below, stride in zip(sizes, strides, strict=False))
    # The inputs come last in a tile, since sparse ones take no room there.
    heights = *sizes[1:], sizes[0] - n_looked_up
    *upper, inputs, features = 0, *accumulate(padded(size + 1) for size in heights)
    return Layout(
        np.array(sizes, np.intp),
        np.array(strides, np.intp),
        np.array([0, *accumulate(lengths)], np.intp),
        np.array([inputs, *upper, features], np.intp),
        np.arange(max(MOST_TILE_ROWS, *sizes[1:]) + PAD),
        n_looked_up,
        np.empty(0, np.intp),
        FUNCTIONS[activation],
        FUNCTIONS[link],
        _LOSSES[loss],
        exclusive,
    )


def n_weights(layout: Layout) -> int:
    """Count the weights and biases, without their padding."""
    return sum((below + 1) * above for below, above in pairwise(layout.sizes.tolist()))


def row_work(layout: Layout, n_features: int) -> int:
    """Estimate what a row's pass costs, in multiplications. A lookup takes about four."""
    spared = max(layout.n_looked_up - 4 * n_features, 0)
    return int(layout.weight_starts[-1] - spared * layout.strides[0])


def layers_of(layout: Layout, weights: Array) -> list[Array]:
    """View each layer's weights, with its biases as the last row."""
    shapes = pairwise(layout.sizes.tolist())
    places = zip(shapes, layout.weight_starts.tolist(), layout.strides.tolist(), strict=False)
    return [
        weights[start : start + (below + 1) * stride].reshape(-1, stride)[:, :above]
        for (below, above), start, stride in places
    ]


def flatten(layout: Layout, layers: Sequence[ArrayLike], dtype: DTypeLike) -> Array:
    """Copy layers, each with its biases as the last row, into flat weights."""
    weights = aligned_zeros((int(layout.weight_starts[-1]),), dtype)
    for place, layer in zip(layers_of(layout, weights), layers, strict=True):
        place[:] = layer
    return weights


class Network(NamedTuple):
    """Flat weights, and views of them by layer, so that an edit of a view counts."""

    layout: Layout
    weights: Array
    coefs: list[Array]
    intercepts: list[Array]

    @classmethod
    def of(cls, layout: Layout, weights: Array, dtype: DTypeLike | None = None) -> Network:
        """Take a copy of flat weights."""
        own = aligned_zeros(weights.shape, dtype or weights.dtype)
        own[:] = weights
        layers = layers_of(layout, own)
        return cls(layout, own, [layer[:-1] for layer in layers], [layer[-1] for layer in layers])

    def blocked(self, block_sizes: Sequence[int]) -> Layout:
        """Return a layout that skips all but such diagonal blocks, if the rest is still zero."""
        for W, (height, width) in zip(self.coefs[1:], pairwise(block_sizes), strict=False):
            corners = zip(range(0, len(W), height), range(0, W.shape[1], width), strict=False)
            inside = sum(np.count_nonzero(W[i : i + height, j : j + width]) for i, j in corners)
            if inside < np.count_nonzero(W):
                return self.layout
        return self.layout._replace(block_sizes=np.array(block_sizes, np.intp))

    def showing(self, coefs: Sequence[Array], intercepts: Sequence[Array]) -> Network:
        """Return this network if those are its own views, else one with their values."""
        given, own = [*coefs, *intercepts], self.coefs + self.intercepts
        if len(given) == len(own) and all(map(is_, given, own, strict=True)):
            return self
        weights = pack(self.layout, coefs, intercepts, self.weights.dtype, "The model")
        return self.of(self.layout, weights)


def pack(
    layout: Layout, coefs: Sequence[Array], intercepts: Sequence[Array], dtype: DTypeLike, name: str
) -> Array:
    """Copy weights that a user gave into flat ones, naming them if a shape is wrong."""
    shapes = list(pairwise(layout.sizes.tolist()))
    needed = shapes, [shape[1:] for shape in shapes]
    given = list(map(np.shape, coefs)), list(map(np.shape, intercepts))
    if given != needed:
        raise ValueError(
            f"{name} must have coefs of shapes {needed[0]} and intercepts of shapes "
            f"{needed[1]}; got {given[0]} and {given[1]}."
        )
    return flatten(layout, list(map(np.vstack, zip(coefs, intercepts, strict=True))), dtype)
