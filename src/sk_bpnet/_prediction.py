"""Pass new rows through a fitted model, always in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ._data import chunk_rows
from ._inputs import Conditioner
from ._kernels import Layout
from ._labels import is_multiclass
from ._network import make_layout, n_weights, pack, unit_values
from ._threads import for_each_chunk, single_threaded_blas
from ._typing import Array, Matrix


def hidden_values(model: Any, X: Matrix, layer: int) -> Array:
    """Return the outputs of a hidden layer, counted from 0."""
    out = np.empty((X.shape[0], len(model.intercepts_[layer])))
    return _propagate(model, model.coefs_, model.intercepts_, X, out, layer=layer + 1)


def scores(model: Any, X: Matrix) -> Array:
    """Return the output units' summed inputs."""
    out = np.empty((X.shape[0], len(model.intercepts_[-1])))
    _propagate(model, model.coefs_, model.intercepts_, X, out)
    return out.ravel() if out.shape[1] == 1 else out


def labels(model: Any, X: Matrix) -> Array:
    """Return the likeliest class of each row, or its 0/1 labels."""
    classes = model.classes_

    def decide(sums: Array) -> Array:
        if model.multilabel_:
            return sums >= 0
        winners = sums.argmax(axis=1) if is_multiclass(model) else (sums[:, 0] >= 0).astype(np.intp)
        return np.asarray(classes[winners])

    out = np.empty((X.shape[0], len(classes)) if model.multilabel_ else X.shape[0], classes.dtype)
    return _propagate(model, model.coefs_, model.intercepts_, X, out, finish=decide)


def probabilities(model: Any, X: Matrix) -> Array:
    """Return each class's probability, which is never exactly zero."""
    coefs, intercepts = list(model.coefs_), list(model.intercepts_)
    if len(intercepts[-1]) == 1:
        # A mirrored unit gives the first class all its digits, which 1 - p would round away.
        coefs[-1], intercepts[-1] = coefs[-1] * [-1, 1], intercepts[-1] * [-1, 1]
    out = np.empty((X.shape[0], len(model.classes_)))
    finish = (
        _normalize if is_multiclass(model) and model.out_activation_ == "sigmoid" else np.asarray
    )
    return _propagate(model, coefs, intercepts, X, out, activate=True, finish=finish)


def _normalize(outputs: Array) -> Array:
    return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))


def _propagate(
    model: Any,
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
    softmax = model.out_activation_ == "softmax"
    layout = make_layout(
        sizes, model.activation_, exclusive=softmax, squared_error=False, sparse=is_sparse
    )
    weights = pack(layout, coefs, intercepts, np.float64, "The model")
    conditioner = Conditioner.of(model.standardizer_, model.squash_, n_features)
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
