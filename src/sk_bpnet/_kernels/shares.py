"""Each feature's share of how far the output sums lie from the baseline's.

A hidden unit's slope is taken as its mean between the baseline's sum and the row's::

    slope = (s(a) - s(a0)) / (a - a0)

So the unit's change is its slope times the change of its sum, and back-propagation with these
slopes gives each output's change as a weighted sum of the first layer's changes, with no remainder.
Those are in turn a sum over the features.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from .._typing import Array
from .inputs import add_row, begin, enter
from .jit import NO, YES, by_type, helper, inlined, kernel, viewer
from .layers import layer_sums
from .records import FEATURE, FIRST_INPUT, NO_FLOOR, Layout, RawInputs, SparseInputs, Tile
from .simd.lanes import lane_count, load, store, where
from .simd.matmul import dot_product, gather, product
from .simd.views import (
    fill,
    flat_units,
    layer_units,
    layer_weights,
    part,
    subvector,
    view,
    whole_vectors,
)
from .units import activate, slope

# As an argument, a literal would compile the callee a second time.
_index = cast(Callable[[int], int], np.intp)


class Baseline(NamedTuple):
    """The hidden units when all inputs are zero, each at its row of a tile."""

    sums: Array
    outputs: Array
    near: float  # to a sum that is no further away, the secant would be mostly rounding


class Ledger(NamedTuple):
    """Where the shares go."""

    owners: Array  # the two columns that halve each feature's share; mostly one column twice
    scales: Array  # each output's factor
    shares: Array  # rows x columns x outputs


class Scratch(NamedTuple):
    """One thread's memory. The last three have a first layer's width, in whole vectors."""

    slopes: Array  # shaped as a tile's upper layers
    deltas: Array  # the same
    products: Array  # features x outputs
    gradients: Array  # tile rows x outputs x first layer
    terms: Array  # what each feature adds to one row's first layer
    centring: Array  # the part of that which the looked-up table leaves to its last row


@kernel
def explain(
    layout: Layout,
    weights: Array,
    inputs: RawInputs | SparseInputs,
    rows: Array,
    tile: Tile,
    baseline: Baseline,
    scratch: Scratch,
    ledger: Ledger,
) -> None:
    """Add the shares of ``rows`` to the ledger."""
    top = len(layout.sizes) - 1
    W = layer_weights(layout, weights, 0, layout.sizes[0], layout.strides[0])
    begin(inputs, layout, weights, tile)
    _prepare(inputs, W, scratch)
    for start in range(0, len(rows), tile.n_rows):
        n_rows = min(tile.n_rows, len(rows) - start)
        lowest = enter(inputs, layout, weights, subvector(rows, start, n_rows), tile, NO)
        for layer in range(top):
            if layer:
                _activate_with_slopes(layout, layer, tile, baseline, scratch.slopes)
            if layer >= lowest:
                layer_sums(layout, weights, layer, tile, n_rows, NO_FLOOR)
        for output in range(layout.sizes[top]):
            _pass_back(layout, weights, output, n_rows, scratch)
        for b in range(n_rows):
            _share_out(inputs, layout, W, tile, b, rows[start + b], scratch, ledger)


@helper
def _activate_with_slopes(
    layout: Layout, layer: int, tile: Tile, baseline: Baseline, slopes: Array
) -> None:
    units, first = tile.units, layout.unit_starts[layer]
    activate(layout.activation, flat_units(layout, units, layer), flat_units(layout, slopes, layer))
    for j in range(first, first + layout.sizes[layer]):
        for b in range(0, units.shape[1], lane_count(units)):
            run, y = load(units, (j, b)) - baseline.sums[j], load(slopes, (j, b))
            secant = (y - baseline.outputs[j]) / run
            tangent = slope(layout.activation, (y + baseline.outputs[j]) * 0.5)
            store(slopes, (j, b), where(run * run > baseline.near**2, secant, tangent))
            store(units, (j, b), y)


@helper
def _pass_back(layout: Layout, weights: Array, output: int, n_rows: int, scratch: Scratch) -> None:
    """Find one output's gradient at the first layer's sums."""
    top, deltas = len(layout.sizes) - 1, scratch.deltas
    seed = subvector(deltas, (layout.unit_starts[top] + output) * deltas.shape[1], deltas.shape[1])
    fill(seed, 1.0)
    first, count = output, 1  # the units above that have deltas
    for layer in range(top - 1, 0, -1):
        size, fan_out = layout.sizes[layer], layout.sizes[layer + 1]
        W = part(layer_weights(layout, weights, layer, size, fan_out), 0, size, first, count)
        above = layer_units(layout, deltas, layer + 1, fan_out, n_rows)
        errors = layer_units(layout, deltas, layer, size, n_rows)
        product(W, part(above, first, count, 0, above.shape[1]), errors, NO, NO_FLOOR)
        own, slopes = flat_units(layout, deltas, layer), flat_units(layout, scratch.slopes, layer)
        for i in range(0, len(own), lane_count(own)):
            store(own, i, load(own, i) * load(slopes, i))
        first, count = 0, size
    _, n_outputs, stride = scratch.gradients.shape
    width = whole_vectors(layout.sizes[1], deltas)
    lowest = layer_units(layout, deltas, 1, width, n_rows)  # its extra units hold zeros
    by_row = view(scratch.gradients, output * stride, lowest.shape[1], width, n_outputs * stride)
    gather(lowest, layout.counting, by_row)
    fill(seed, 0.0)


@viewer
def _like(W: Array, terms: Array) -> Array:
    """View the terms as wide as the weights, whose rows may not be whole vectors."""
    return view(terms, 0, len(terms), W.shape[1], terms.shape[1])


@helper
def _credit(
    scratch: Scratch, b: int, first: int, n_features: int, ledger: Ledger, row: int
) -> None:
    """Credit the terms, which are those of the features from ``first`` on, to their columns."""
    _, n_outputs, width = scratch.gradients.shape
    gradients = view(scratch.gradients, b * n_outputs * width, n_outputs, width, width)
    products = view(scratch.products, 0, n_features, n_outputs, n_outputs)
    dot_product(view(scratch.terms, 0, n_features, width, width), gradients, products, NO)
    for j in range(n_features):
        for side in range(2):
            start = (row * ledger.shares.shape[1] + ledger.owners[first + j, side]) * n_outputs
            shares = subvector(ledger.shares, start, n_outputs)
            for k in range(n_outputs):
                shares[k] += 0.5 * ledger.scales[k] * products[j, k]


def _prepare_raw(inputs: RawInputs, W: Array, scratch: Scratch) -> None:
    features, centring = inputs.lookup.features, _like(W, scratch.centring)
    for j in range(len(features) - 1):
        for i in range(features[j, FIRST_INPUT], features[j + 1, FIRST_INPUT]):
            add_row(centring, features[j, FEATURE], inputs.lookup.bases[i], W, i, YES)


def _prepare_sparse(inputs: SparseInputs, W: Array, scratch: Scratch) -> None:
    """Do nothing: sparse inputs have no table."""


def _share_raw(
    inputs: RawInputs,
    layout: Layout,
    W: Array,
    tile: Tile,
    b: int,
    row: int,
    scratch: Scratch,
    ledger: Ledger,
) -> None:
    terms, table, one = _like(W, scratch.terms), tile.table, W.dtype.type(1)
    for j in range(len(terms)):
        add_row(terms, j, one, scratch.centring, j, NO)
    for j in range(len(table.rows)):
        feature, low = inputs.lookup.features[j, FEATURE], _index(table.rows[j, b])
        fraction = table.fractions[j, b] if j < inputs.lookup.n_binned else one - one
        add_row(terms, feature, one - fraction, table.sums, low, YES)
        if fraction:
            add_row(terms, feature, fraction, table.sums, low + 1, YES)
    for i in range(len(W) - layout.n_looked_up):
        feature = inputs.sources[i] if len(inputs.sources) else i
        value = tile.units[layout.unit_starts[0] + i, b]
        add_row(terms, feature, value, W, layout.n_looked_up + i, YES)
    _credit(scratch, b, _index(0), len(terms), ledger, row)


@inlined
def _share_cell(
    value: float, column: int, W: Array, b: int, row: int, scratch: Scratch, ledger: Ledger
) -> None:
    add_row(_like(W, scratch.terms), 0, value, W, column, NO)
    _credit(scratch, b, column, _index(1), ledger, row)


def _share_sparse(
    inputs: SparseInputs,
    layout: Layout,
    W: Array,
    tile: Tile,
    b: int,
    row: int,
    scratch: Scratch,
    ledger: Ledger,
) -> None:
    for at in range(inputs.indptr[row], inputs.indptr[row + 1]):
        _share_cell(inputs.data[at], inputs.indices[at], W, b, row, scratch, ledger)
    for at in range(len(inputs.offsets) - 1):  # the last one feeds the biases
        _share_cell(inputs.offsets[at], inputs.offset_indices[at], W, b, row, scratch, ledger)


_prepare: Callable[..., None] = by_type({RawInputs: _prepare_raw, SparseInputs: _prepare_sparse})
# Credit row ``b`` of a tile, which is ``row`` of the inputs and of the ledger.
_share_out: Callable[..., None] = by_type({RawInputs: _share_raw, SparseInputs: _share_sparse})
