"""One layer's sums, and its gradient."""

from .._typing import Array
from .jit import NO, inlined, viewer
from .records import NARROW, NO_FLOOR, Layout, Tile, Workspace
from .simd.lanes import PAD, full, lane_count, store
from .simd.matmul import dot_product, gather, product
from .simd.views import layer_units, layer_weights, view, whole_vectors

# Up to this many rows would leave most lanes idle, so the lanes take the units instead.
_FEW_ROWS = PAD // 2


@inlined
def layer_sums(
    layout: Layout, weights: Array, layer: int, tile: Tile, n_rows: int, floor: float
) -> None:
    """Sum the outputs of ``layer`` into the units above, each to at least ``floor``."""
    fan_in, fan_out = layout.sizes[layer] + 1, layout.sizes[layer + 1]
    below = layer_units(layout, tile.units, layer, fan_in, n_rows)
    sums = layer_units(layout, tile.units, layer + 1, fan_out, n_rows)
    for b in range(0, below.shape[1], lane_count(below)):
        store(below, (fan_in - 1, b), full(below, 1))
    if n_rows > _FEW_ROWS or fan_out <= NARROW:
        product(layer_weights(layout, weights, layer, fan_in, fan_out).T, below, sums, NO, floor)
        return
    width = whole_vectors(fan_out, weights)
    transposed = view(tile.spare, 0, n_rows, width, width)
    product(below.T, layer_weights(layout, weights, layer, fan_in, width), transposed, NO, floor)
    gather(transposed, layout.counting[:n_rows], sums)


@inlined
def layer_errors(layout: Layout, weights: Array, layer: int, work: Workspace, n_rows: int) -> None:
    """Write ``W @ deltas`` for the layer above; ``layer_gradient`` has just transposed those."""
    size, fan_out = layout.sizes[layer], layout.sizes[layer + 1]
    errors = layer_units(layout, work.deltas, layer, size, n_rows)
    if n_rows > _FEW_ROWS // 2 or fan_out <= NARROW:
        above = layer_units(layout, work.deltas, layer + 1, fan_out, n_rows)
        product(layer_weights(layout, weights, layer, size, fan_out), above, errors, NO, NO_FLOOR)
        return
    width = whole_vectors(fan_out, weights)
    for j in range(size):
        store(errors, (j, 0), full(errors, 0))
    transposed = view(work.tile.spare, 0, n_rows, width, layout.strides[layer])
    dot_product(layer_weights(layout, weights, layer, size, width), transposed, errors, NO)


@viewer
def transposed_deltas(layout: Layout, layer: int, deltas: Array, tile: Tile, n_rows: int) -> Array:
    """Copy the deltas above ``layer`` to the spare memory, with a row of data in each row."""
    width = whole_vectors(layout.sizes[layer + 1], deltas)
    above = layer_units(layout, deltas, layer + 1, width, n_rows)  # its extra units hold zeros
    stride = max(width, layout.strides[layer])
    gather(above, layout.counting, view(tile.spare, 0, above.shape[1], width, stride))
    return view(tile.spare, 0, n_rows, width, stride)


@inlined
def layer_gradient(
    layout: Layout, layer: int, tile: Tile, deltas: Array, n_rows: int, gradient: Array, add: bool
) -> None:
    """Write or add the gradient of the weights above ``layer``, summed over the rows."""
    fan_in, fan_out = layout.sizes[layer] + 1, layout.sizes[layer + 1]
    below = layer_units(layout, tile.units, layer, fan_in, n_rows)
    if fan_out <= NARROW:
        above = layer_units(layout, deltas, layer + 1, fan_out, n_rows)
        dot_product(below, above, layer_weights(layout, gradient, layer, fan_in, fan_out), add)
        return
    transposed = transposed_deltas(layout, layer, deltas, tile, n_rows)
    product(
        below,
        transposed,
        layer_weights(layout, gradient, layer, fan_in, transposed.shape[1]),
        add,
        NO_FLOOR,
    )
