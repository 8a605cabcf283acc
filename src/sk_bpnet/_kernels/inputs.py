"""The first layer, which is all that differs between the kinds of inputs."""

from collections.abc import Callable

import numpy as np

from .._typing import Array
from .columns import scale
from .jit import YES, by_type, helper, inlined, viewer
from .layers import transposed_deltas
from .lookup import find_rows, read, scatter, table_gradient, tabulate, to_places
from .records import (
    HIGH,
    IS_LEVEL,
    LOW,
    MISSING,
    NARROW,
    SHIFT,
    SLOPE,
    DenseInputs,
    Layout,
    Lookup,
    RawInputs,
    SparseInputs,
    Tile,
    Workspace,
)
from .simd.arithmetic import between
from .simd.lanes import LINE, full, lane_count, load, store, where
from .simd.matmul import gather
from .simd.views import fill, layer_units, layer_weights, subvector, view, whole_vectors


@viewer
def _scaled_in(tile: Tile, sources: Array, layout: Layout, n_features: int, n_rows: int) -> Array:
    """View a tile's scaled values, which are the inputs themselves if they match one to one."""
    place = len(layout.sizes) if len(sources) or layout.n_looked_up else 0
    return layer_units(layout, tile.units, place, n_features, n_rows)


@inlined
def _expand(scaled: Array, sources: Array, shapes: Array, units: Array) -> None:
    """Give each input its value: a level's flag or a ramp, and its own where the cell is NaN."""
    for i in range(len(sources)):
        low, high, missing = shapes[i, LOW], shapes[i, HIGH], shapes[i, MISSING]
        slope, shift, is_level = shapes[i, SLOPE], shapes[i, SHIFT], shapes[i, IS_LEVEL]
        source = sources[i]
        for b in range(0, units.shape[1], lane_count(units)):
            x = load(scaled, (source, b))
            clipped = between(x, low, high)
            own = where(x == clipped, 1, 0) if is_level else clipped
            store(units, (i, b), where(x == x, own * slope + shift, missing))


@viewer
def _inputs_in(tile: Tile, layout: Layout, n_rows: int) -> Array:
    return layer_units(layout, tile.units, 0, layout.sizes[0] - layout.n_looked_up, n_rows)


@inlined
def _table_width(layout: Layout) -> int:
    return int((layout.sizes[1] + LINE - 1) & -LINE)


@inlined
def _look_up(lookup: Lookup, layout: Layout, tile: Tile, n_rows: int) -> None:
    """Leave the looked-up sums in the spare memory, where ``layer_sums`` adds the others."""
    if layout.n_looked_up:
        sums = view(tile.spare, 0, n_rows, _table_width(layout), layout.strides[0])
        read(tile.table, lookup.n_binned, sums)


def _begin_dense(
    inputs: DenseInputs | RawInputs, layout: Layout, weights: Array, tile: Tile
) -> None:
    if layout.n_looked_up:
        W = layer_weights(layout, weights, 0, layout.n_looked_up, _table_width(layout))
        tabulate(inputs.lookup, W, tile.table.sums)


def _begin_sparse(inputs: SparseInputs, layout: Layout, weights: Array, tile: Tile) -> None:
    """Do nothing: sparse inputs have no table."""


def _enter_dense(
    inputs: DenseInputs, layout: Layout, weights: Array, rows: Array, tile: Tile, is_loaded: bool
) -> int:
    if not is_loaded:
        height, n_features = inputs.values.shape
        scaled = _scaled_in(tile, inputs.sources, layout, n_features, len(rows))
        gather(view(inputs.values, 0, height, n_features, n_features), rows, scaled)
        _expand(scaled, inputs.sources, inputs.shapes, _inputs_in(tile, layout, len(rows)))
        find_rows(inputs.lookup, scaled, tile.table)
    _look_up(inputs.lookup, layout, tile, len(rows))
    return 0


def _enter_raw(
    inputs: RawInputs, layout: Layout, weights: Array, rows: Array, tile: Tile, is_loaded: bool
) -> int:
    n_features, (height, stride) = len(inputs.scales.tails), inputs.memory.shape
    scaled = _scaled_in(tile, inputs.sources, layout, n_features, len(rows))
    width = scaled.shape[1]
    for first in range(0, n_features, len(inputs.room)):
        count = min(len(inputs.room), n_features - first)
        if inputs.is_transposed:
            raw = view(inputs.memory, first * stride + rows[0], count, width, stride)
        else:
            raw = view(inputs.room, 0, count, width, width)
            gather(view(inputs.memory, first, height, count, stride), rows, raw)
        inputs.all_finite[0] &= scale(inputs.scales, first, raw, scaled[first : first + count])
    _expand(scaled, inputs.sources, inputs.shapes, _inputs_in(tile, layout, len(rows)))
    to_places(inputs.lookup, scaled)
    find_rows(inputs.lookup, scaled, tile.table)
    _look_up(inputs.lookup, layout, tile, len(rows))
    return 0


@inlined
def add_row(target: Array, i: int, factor: float, source: Array, k: int, add: bool) -> None:
    """Add a multiple of ``source[k]`` to ``target[i]``, or write it there."""
    width, row, own = min(target.shape[1], source.shape[1]), np.uint64(i), np.uint64(k)
    if target.shape[1] <= NARROW:
        zero = target.dtype.type(0)
        for j in range(NARROW):
            if j < width:
                target[row, j] = factor * source[own, j] + (target[row, j] if add else zero)
        return
    for j in range(0, width, lane_count(target)):
        before = load(target, (i, j)) if add else full(target, 0)
        store(target, (i, j), before + load(source, (k, j)) * factor)


@helper
def _add_rows(sums: Array, i: int, factors: Array, W: Array, indices: Array) -> None:
    """Add ``factors @ W[indices]`` to ``sums[i]``; four at a time, so their loads overlap."""
    whole = 0 if W.shape[1] <= NARROW else len(indices) & -4
    for at in range(0, whole, 4):
        k = indices[at], indices[at + 1], indices[at + 2], indices[at + 3]
        x = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
        for j in range(0, W.shape[1], lane_count(W)):
            own = load(sums, (i, j))
            for n in range(4):
                own += load(W, (k[n], j)) * x[n]
            store(sums, (i, j), own)
    for at in range(whole, len(indices)):
        add_row(sums, i, factors[at], W, indices[at], YES)


def _enter_sparse(
    inputs: SparseInputs, layout: Layout, weights: Array, rows: Array, tile: Tile, is_loaded: bool
) -> int:
    n_rows, width, one = len(rows), layout.strides[0], weights.dtype.type(1)
    W = layer_weights(layout, weights, 0, layout.sizes[0] + 1, width)
    sums = view(tile.spare, 0, n_rows + 1, width, width)  # the last row is what all share
    fill(tile.spare[: sums.size], 0.0)
    _add_rows(sums, n_rows, inputs.offsets, W, inputs.offset_indices)
    for b in range(n_rows):
        add_row(sums, b, one, sums, n_rows, YES)
        start, stop = inputs.indptr[rows[b]], inputs.indptr[rows[b] + 1]
        _add_rows(sums, b, inputs.data[start:stop], W, inputs.indices[start:stop])
    above = layer_units(layout, tile.units, 1, layout.sizes[1], n_rows)
    gather(sums, layout.counting[:n_rows], above)
    return 1


def _leave_dense(
    inputs: DenseInputs,
    layout: Layout,
    rows: Array,
    work: Workspace,
    gradient: Array,
    add: bool,
    is_last: bool,
) -> None:
    """Pass the deltas, which ``layer_gradient`` has just transposed, down to the table."""
    if not layout.n_looked_up:
        return
    table, width = work.tile.table, _table_width(layout)
    deltas = view(work.tile.spare, 0, len(rows), width, layout.strides[0])
    for k in range(whole_vectors(layout.sizes[1], deltas), width, lane_count(deltas)):
        for b in range(len(rows)):
            store(deltas, (b, k), full(deltas, 0))  # the padding of a cache line
    scatter(table, inputs.lookup.n_binned, deltas)
    if is_last:
        G = layer_weights(layout, gradient, 0, layout.sizes[0] + 1, width)
        table_gradient(inputs.lookup, table.deltas, G)


def _leave_sparse(
    inputs: SparseInputs,
    layout: Layout,
    rows: Array,
    work: Workspace,
    gradient: Array,
    add: bool,
    is_last: bool,
) -> None:
    G = layer_weights(layout, gradient, 0, layout.sizes[0] + 1, layout.strides[0])
    deltas = transposed_deltas(layout, 0, work.deltas, work.tile, len(rows))
    width = min(G.shape[1], deltas.shape[1])
    total = view(work.tile.spare, len(work.tile.spare) - width, 1, width, width)
    fill(subvector(work.tile.spare, len(work.tile.spare) - width, width), 0.0)
    for b in range(len(rows)):
        add_row(total, 0, gradient.dtype.type(1), deltas, b, YES)
    written = 0
    for at in range(len(inputs.offsets)):
        row = inputs.offset_indices[at]
        if written < row and not add:
            fill(subvector(gradient, written * G.shape[1], (row - written) * G.shape[1]), 0.0)
        add_row(G, row, inputs.offsets[at], total, 0, add)
        written = row + 1
    for b in range(len(rows)):
        for at in range(inputs.indptr[rows[b]], inputs.indptr[rows[b] + 1]):
            add_row(G, inputs.indices[at], inputs.data[at], deltas, b, YES)


# Prepare for a pass with these weights.
begin: Callable[..., None] = by_type(
    {DenseInputs: _begin_dense, RawInputs: _begin_dense, SparseInputs: _begin_sparse}
)
# Put rows into a tile, and return the layer that this fills: the inputs, or the sums above them.
enter: Callable[..., int] = by_type(
    {DenseInputs: _enter_dense, RawInputs: _enter_raw, SparseInputs: _enter_sparse}
)
# Write or add the gradient of any weights below that layer.
leave: Callable[..., None] = by_type({DenseInputs: _leave_dense, SparseInputs: _leave_sparse})
