"""Tiles of rows through the network and back."""

import numpy as np

from .._typing import Array
from .inputs import begin, enter, leave
from .jit import NO, helper, inlined, kernel
from .layers import layer_errors, layer_gradient, layer_sums
from .losses import compare, enter_targets
from .records import NO_FLOOR, RELU, SOFTMAX, AnyInputs, Dropout, Layout, Rows, Tile, Workspace
from .simd.arithmetic import random_key
from .simd.lanes import full, lane_count, load, store
from .simd.matmul import gather
from .simd.views import fill, flat_units, layer_units, subvector, view
from .units import activate, drop, softmax, times_slope


@inlined
def _forward(
    layout: Layout,
    weights: Array,
    inputs: AnyInputs,
    rows: Array,
    tile: Tile,
    dropout: Dropout,
    is_loaded: bool,
) -> int:
    """Fill the tile up to the output units' sums; return the lowest layer that it holds."""
    lowest, n_rows = enter(inputs, layout, weights, rows, tile, is_loaded), len(rows)
    top, is_relu = len(layout.sizes) - 1, layout.activation == RELU
    for layer in range(lowest, top):
        values = flat_units(layout, tile.units, max(layer, 1))  # the inputs need no function
        if layer and (layer == lowest or not is_relu):  # a ReLU is the floor of the sums below
            activate(layout.activation, values, values)
        if layer and dropout.share:
            drop(values, tile.units.shape[1], n_rows, dropout.share, random_key(dropout.key, layer))
        layer_sums(
            layout, weights, layer, tile, n_rows, 0.0 if is_relu and layer + 1 < top else NO_FLOOR
        )
    return lowest


@inlined
def _pass_back(
    layout: Layout, weights: Array, layer: int, n_rows: int, work: Workspace, dropout: Dropout
) -> None:
    """Find a hidden layer's deltas from those above: ``d = s'(a) * (W @ d_above)``."""
    layer_errors(layout, weights, layer, work, n_rows)
    outputs, deltas = (
        flat_units(layout, work.tile.units, layer),
        flat_units(layout, work.deltas, layer),
    )
    times_slope(layout.activation, outputs, 1 - dropout.share, deltas)
    if dropout.share:
        drop(deltas, work.deltas.shape[1], n_rows, dropout.share, random_key(dropout.key, layer))


@helper
def sweep(
    layout: Layout,
    weights: Array,
    data: Rows,
    rows: Array,
    work: Workspace,
    dropout: Dropout,
    gradient: Array,
) -> tuple[float, float]:
    """Sum the loss, the SSE and, unless that array is empty, the gradient over ``rows``."""
    loss, sse, top = 0.0, 0.0, len(layout.sizes) - 1
    if not len(rows):
        fill(gradient, 0.0)
    begin(data.inputs, layout, weights, work.tile)
    for start in range(0, len(rows), work.tile.n_rows):
        if work.cancelled[0]:
            return np.nan, np.nan
        part, add = rows[start : start + work.tile.n_rows], start > 0
        dropout = Dropout(dropout.share, random_key(dropout.key, start))
        is_loaded = work.is_loaded[0]
        work.is_loaded[0] = work.keeps_rows
        if not is_loaded:
            enter_targets(data, part, work)
        lowest = _forward(layout, weights, data.inputs, part, work.tile, dropout, is_loaded)
        tile_loss, tile_sse = compare(layout, data, part, work)
        loss, sse = loss + tile_loss, sse + tile_sse
        if not len(gradient):
            continue
        for layer in range(top - 1, lowest - 1, -1):
            layer_gradient(layout, layer, work.tile, work.deltas, len(part), gradient, add)
            if layer:
                _pass_back(layout, weights, layer, len(part), work, dropout)
        is_last = start + len(part) == len(rows)
        leave(data.inputs, layout, part, work, gradient, add, is_last)
    return loss, sse


@kernel
def propagate(
    layout: Layout,
    weights: Array,
    inputs: AnyInputs,
    rows: Array,
    tile: Tile,
    layer: int,
    function: int,
    exact: Array,
    out: Array,
) -> None:
    """Write to each row of ``out`` a ``function`` of a layer's values, taken in float64.

    ``exact`` is a tile for that. If ``out`` has one column more than the layer has units, a
    unit that is always zero comes first: a softmax then gives both of two classes their digits.
    """
    size, stride = layout.sizes[layer], tile.units.shape[1]
    extra = out.shape[1] - size
    begin(inputs, layout, weights, tile)
    for start in range(0, len(rows), tile.n_rows):
        part = rows[start : start + tile.n_rows]
        _forward(layout, weights, inputs, part, tile, Dropout(0.0, 0), NO)
        values = layer_units(layout, tile.units, layer, size, len(part))
        wanted = view(exact, 0, size + extra, values.shape[1], stride)
        for b in range(0, values.shape[1], lane_count(values)):
            store(wanted, (0, b), full(values, 0))
            for j in range(size):
                store(wanted, (j + extra, b), load(values, (j, b)))
        if function == SOFTMAX:
            softmax(wanted, wanted)
        else:
            activate(function, subvector(exact, 0, exact.size), subvector(exact, 0, exact.size))
        for b in range(len(part)):
            for j in range(len(wanted)):
                out[np.uint64(start + b), j] = wanted[j, b]


@kernel
def score(
    layout: Layout, data: Rows, rows: Array, work: Workspace, sums: Array
) -> tuple[float, float]:
    """Return the loss and SSE of the output ``sums`` for ``rows``, and put their deltas there."""
    loss, sse, top = 0.0, 0.0, len(layout.sizes) - 1
    work.is_loaded[0] = False
    for start in range(0, len(rows), work.tile.n_rows):
        count, width = min(work.tile.n_rows, len(rows) - start), sums.shape[1]
        part, own = subvector(rows, start, count), view(sums, start * width, count, width, width)
        enter_targets(data, part, work)
        units = layer_units(layout, work.tile.units, top, width, count)
        gather(own, subvector(layout.counting, 0, count), units)
        tile_loss, tile_sse = compare(layout, data, part, work)
        loss, sse = loss + tile_loss, sse + tile_sse
        deltas = layer_units(layout, work.deltas, top, width, count)
        for b in range(count):
            for j in range(width):
                own[b, j] = deltas[j, b]
    return loss, sse
