"""Pass new rows through a fitted model, always in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ._data import chunk_rows
from ._inputs import Conditioner
from ._kernels import Layout
from ._model import Model
from ._network import make_layout, n_weights, pack, unit_values
from ._threads import for_each_chunk, single_threaded_blas
from ._typing import Array, Matrix


def layer_values(model: Model, X: Matrix, layer: int) -> Array:
    """Return a hidden layer's outputs, counted from 1, or the output units' sums."""
    coefs, intercepts = model.network.coefs, model.network.intercepts
    out = np.empty((X.shape[0], len(intercepts[layer - 1])))
    return _propagate(model, coefs, intercepts, X, out, layer=layer)


def predictions(model: Model, X: Matrix) -> Array:
    """Return what ``predict`` does."""
    return model.head.decode(layer_values(model, X, len(model.network.coefs)))


def probabilities(model: Model, X: Matrix) -> Array:
    """Return each class's probability, which is never exactly zero."""
    coefs, intercepts = list(model.network.coefs), list(model.network.intercepts)
    if len(intercepts[-1]) == 1:
        # A mirrored unit gives the first class all its digits, which 1 - p would round away.
        coefs[-1], intercepts[-1] = coefs[-1] * [-1, 1], intercepts[-1] * [-1, 1]
    out = np.empty((X.shape[0], len(intercepts[-1])))
    finish = _normalize if model.head.exclusive and model.head.link == "sigmoid" else np.asarray
    return _propagate(model, coefs, intercepts, X, out, activate=True, finish=finish)


def _normalize(outputs: Array) -> Array:
    return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))


def _propagate(
    model: Model,
    coefs: list[Array],
    intercepts: list[Array],
    X: Matrix,
    out: Array,
    *,
    layer: int | None = None,
    activate: bool = False,
    finish: Callable[[Array], Array] = np.asarray,
) -> Array:
    """Fill ``out`` chunk by chunk from a layer's values, by default the last one's."""
    n_rows, n_features = X.shape
    sizes, is_sparse = [n_features, *map(len, intercepts)], sparse.issparse(X)
    softmax = model.head.link == "softmax"
    layout = make_layout(
        sizes, model.structure.activation, exclusive=softmax, squared_error=False, sparse=is_sparse
    )
    weights = pack(layout, coefs, intercepts, np.float64, "The model")
    conditioner = Conditioner.of(model.encoder.standardizer, model.encoder.squash, n_features)
    layers = range(layer or len(coefs), (layer or len(coefs)) + 1)

    def fill(chunk: slice) -> None:
        inputs, rows = conditioner.inputs(X[chunk], np.float64), np.arange(len(out[chunk]))
        out[chunk] = finish(unit_values(layout, weights, inputs, rows, layers, activate))

    step = 4096 if is_sparse else _dense_chunk_rows(layout, layers.start)
    with single_threaded_blas() as n_threads:
        for_each_chunk(fill, n_rows, step, n_threads)
    return out


def _dense_chunk_rows(layout: Layout, layer: int) -> int:
    """Keep a chunk in the cache, and short enough that Ctrl-C need not wait for it."""
    widest = int(max(layout.sizes[0], layout.sizes[layer]))
    return min(max(256, chunk_rows(widest)), 2**32 // n_weights(layout))
