"""One tile through the network and back."""

from typing import Any

import numpy as np

from .._typing import Array
from .arithmetic import _add_scaled, _block, _dot, _fill, _flat, _log, _random_key
from .inputs import _first_gradient, _first_sums, _layer_gradient
from .jit import _inlined
from .records import SIGMOID, Dropout, Layout, Rows, Workspace
from .units import _activate, _drop, _softmax, _times_slope


@_inlined
def _forward(
    layout: Layout, weights: Array, inputs: Any, rows: Array, tile: Array, dropout: Dropout
) -> None:
    """Fill ``tile`` with the hidden units' outputs and the output units' sums."""
    width, sizes, starts = len(rows), layout.sizes, layout.unit_starts
    for layer in range(len(sizes) - 1):
        W = _block(weights, layout.weight_starts[layer], sizes[layer] + 1, sizes[layer + 1])
        below = _block(tile, starts[layer] * width, starts[layer + 1] - starts[layer], width)
        sums = _block(tile, starts[layer + 1] * width, sizes[layer + 1], width)
        if layer == 0:
            _first_sums(inputs, rows, below, W, sums)
            continue
        values = _flat(below)[:-width]
        _activate(layout.activation, values)
        if dropout.share:
            _drop(values, dropout.share, _random_key(dropout.key, layer))
        _fill(below[-1], 1.0)
        _dot(W.T, below, sums)


@_inlined
def _activate_outputs(layout: Layout, Y: Array, per_row: Array) -> None:
    if layout.exclusive and not layout.squared_error:
        _softmax(Y, per_row)
    else:
        _activate(SIGMOID, _flat(Y))


@_inlined
def _surprise(weight: Array, likelihood: Array) -> float:
    total = 0.0
    for b in range(len(weight)):
        total -= weight[b] * _log(likelihood[b])
    return total


@_inlined
def _compare(layout: Layout, data: Rows, rows: Array, work: Workspace) -> tuple[float, float]:
    """Return a tile's loss and SSE, and set the deltas of its output units."""
    width, real = len(rows), work.units.dtype.type
    Y = _block(work.units, layout.unit_starts[-2] * width, layout.sizes[-1], width)
    D = _block(work.deltas, layout.unit_starts[-2] * width, layout.sizes[-1], width)
    _activate_outputs(layout, Y, work.per_row)
    weight, likelihood = work.per_row[:width], work.per_row[width:]
    for b in range(width):
        weight[b] = data.weights[np.uint64(rows[b])]
    log_loss, sse = 0.0, real(0)
    if layout.exclusive:  # D holds the targets at first
        _fill(_flat(D), 0.0)
        for b in range(width):
            label = np.uint64(data.targets[np.uint64(rows[b]), 0])
            D[label, b], likelihood[b] = 1, Y[label, b]
        log_loss = _surprise(weight, likelihood)
    else:
        for j in range(len(Y)):
            for b in range(width):
                D[j, b] = data.targets[np.uint64(rows[b]), j]
            for b in range(width):
                not_y = real(1) - Y[j, b] if Y[j, b] != 1 else np.finfo(real).epsneg  # never 0
                likelihood[b] = Y[j, b] if D[j, b] else not_y
            log_loss += _surprise(weight, likelihood)
    for j in range(len(Y)):
        for b in range(width):
            error = Y[j, b] - D[j, b]
            D[j, b] = weight[b] * error
            sse += D[j, b] * error
    if not layout.squared_error:  # under log-loss the outputs' slope cancels out
        return log_loss, np.float64(sse)
    _times_slope(SIGMOID, _flat(Y), 1.0, _flat(D))
    return sse / 2, np.float64(sse)


@_inlined
def _backward(
    layout: Layout,
    weights: Array,
    inputs: Any,
    rows: Array,
    work: Workspace,
    dropout: Dropout,
    gradient: Array,
) -> None:
    """Pass the output errors back, and write the gradient summed over the tile."""
    width, sizes, starts = len(rows), layout.sizes, layout.unit_starts
    for layer in range(len(sizes) - 2, -1, -1):
        W = _block(weights, layout.weight_starts[layer], sizes[layer], sizes[layer + 1])
        G = _block(gradient, layout.weight_starts[layer], sizes[layer] + 1, sizes[layer + 1])
        below = _block(work.units, starts[layer] * width, starts[layer + 1] - starts[layer], width)
        above = _block(work.deltas, starts[layer + 1] * width, sizes[layer + 1], width)
        spare = _block(work.units, starts[layer + 1] * width, width, sizes[layer + 1])
        if layer == 0:
            _first_gradient(inputs, rows, below, above, spare, G)
            break
        _layer_gradient(below, above, spare, G)
        deltas = _block(work.deltas, starts[layer] * width, sizes[layer], width)
        _dot(W, above, deltas)
        _times_slope(layout.activation, _flat(below), 1 - dropout.share, _flat(deltas))
        if dropout.share:
            _drop(_flat(deltas), dropout.share, _random_key(dropout.key, layer))


@_inlined
def _sweep(
    layout: Layout,
    weights: Array,
    data: Rows,
    rows: Array,
    work: Workspace,
    dropout: Dropout,
    gradient: Array,
    cancelled: Array,
) -> tuple[float, float]:
    """Sum the loss, the SSE and, unless that array is empty, the gradient over ``rows``."""
    loss = sse = 0.0
    if not len(rows):
        _fill(gradient, 0.0)
    for start in range(0, len(rows), work.tile_rows):
        if cancelled[0]:
            return np.nan, np.nan
        tile = rows[start : start + work.tile_rows]
        dropout = Dropout(dropout.share, _random_key(dropout.key, start))
        _forward(layout, weights, data.inputs, tile, work.units, dropout)
        tile_loss, tile_sse = _compare(layout, data, tile, work)
        loss, sse = loss + tile_loss, sse + tile_sse
        if len(gradient):
            part = work.tile_gradient if start else gradient
            _backward(layout, weights, data.inputs, tile, work, dropout, part)
            if start:
                _add_scaled(gradient, np.float32(1), part)
    return loss, sse
