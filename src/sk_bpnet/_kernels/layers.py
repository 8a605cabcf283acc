"""One layer's sums, and its gradient."""

from .._typing import Array
from .jit import NO, YES, helper, inlined, viewer
from .records import NARROW, NO_FLOOR, Layout, Tile, Workspace
from .simd.lanes import PAD, full, lane_count, store
from .simd.matmul import dot_product, gather, product
from .simd.views import layer_units, layer_weights, part, subvector, view, whole_vectors

# Up to this many rows would leave most lanes idle, so the lanes take the units instead.
_FEW_ROWS = PAD // 2


@viewer
def _multiplied(layout: Layout, flat: Array, layer: int, width: int) -> Array:
    """View a layer's weights, or their gradient, but for those that are looked up."""
    first, stride = 0 if layer else layout.n_looked_up, layout.strides[layer]
    start = layout.weight_starts[layer] + first * stride
    return view(flat, start, layout.sizes[layer] + 1 - first, width, stride)


@inlined
def layer_sums(
    layout: Layout, weights: Array, layer: int, tile: Tile, n_rows: int, floor: float
) -> None:
    """Sum the outputs of ``layer`` into the units above, each to at least ``floor``."""
    fan_out, add = layout.sizes[layer + 1], layer == 0 and layout.n_looked_up > 0
    W, width = _multiplied(layout, weights, layer, fan_out), whole_vectors(fan_out, weights)
    below = layer_units(layout, tile.units, layer, len(W), n_rows)
    sums = layer_units(layout, tile.units, layer + 1, fan_out, n_rows)
    transposed = view(tile.spare, 0, n_rows, width, max(width, layout.strides[layer]))
    for b in range(0, below.shape[1], lane_count(below)):
        store(below, (len(W) - 1, b), full(below, 1))
    if n_rows <= _FEW_ROWS and fan_out > NARROW:
        product(below.T, _multiplied(layout, weights, layer, width), transposed, add, floor)
        gather(transposed, subvector(layout.counting, 0, n_rows), sums)
    elif 0 < layer < len(layout.block_sizes):
        _block_sums(W, below, sums, layout.block_sizes[layer - 1], layout.block_sizes[layer], floor)
    else:
        if add:
            gather(transposed, subvector(layout.counting, 0, n_rows), sums)
        product(W.T, below, sums, add, floor)


@helper
def _block_sums(W: Array, below: Array, sums: Array, height: int, width: int, floor: float) -> None:
    """Pass over the zeros beside a diagonal of blocks, which changes no bit of the sums."""
    fan_in = len(W) - 1
    for block in range(-(-len(sums) // width)):
        i, j = block * height, block * width
        rows, columns = min(height, fan_in - i), min(width, len(sums) - j)
        own = part(W, i, rows, j, columns)
        outputs = part(below, i, rows, 0, below.shape[1])
        product(own.T, outputs, part(sums, j, columns, 0, sums.shape[1]), NO, NO_FLOOR)
    biases, ones = part(W, fan_in, 1, 0, len(sums)), part(below, fan_in, 1, 0, below.shape[1])
    product(biases.T, ones, sums, YES, floor)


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
    fan_out = layout.sizes[layer + 1]
    G = _multiplied(layout, gradient, layer, fan_out)
    below = layer_units(layout, tile.units, layer, len(G), n_rows)
    if fan_out <= NARROW:
        dot_product(below, layer_units(layout, deltas, layer + 1, fan_out, n_rows), G, add)
        return
    transposed = transposed_deltas(layout, layer, deltas, tile, n_rows)
    G = _multiplied(layout, gradient, layer, transposed.shape[1])
    product(below, transposed, G, add, NO_FLOOR)
