"""Matrices inside flat memory, at a fraction of the compile time and run time of slicing."""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .._typing import Array
from .jit import inlined, viewer
from .lanes import Emitter, lane_count, primitive
from .records import Layout


def _view(
    to: Emitter,
    memory: ir.Value,
    start: ir.Value,
    height: ir.Value,
    width: ir.Value,
    stride: ir.Value,
) -> ir.Value:
    whole = to.array(0, memory)
    if to.numba.enable_boundscheck:
        end = to.add(to.add(start, to.mul(to.sub(height, height.type(1)), stride)), width)
        cgutils.do_boundscheck(to.numba, to, end, to.add(whole.nitems, end.type(1)))
    part, size = (
        to.numba.make_array(_matrix_of(*to.types))(to.numba, to),
        to.types[0].dtype.bitwidth // 8,
    )
    data, strides = (
        to.gep(whole.data, [start]),
        [to.mul(stride, stride.type(size)), stride.type(size)],
    )
    to.numba.populate_array(
        part, data=data, shape=[height, width], strides=strides, itemsize=size, meminfo=None
    )
    return part._getvalue()


def _matrix_of(memory: types.Array, *_: types.Type) -> types.Array:
    return types.Array(memory.dtype, 2, "A")


# view(memory, start, height, width, stride), all counted in elements of contiguous memory.
view: Callable[[Array, int, int, int, int], Array] = primitive(_matrix_of, _view)


@viewer
def layer_weights(layout: Layout, flat: Array, layer: int, height: int, width: int) -> Array:
    """View the first rows and columns of a weight layer, or of its gradient."""
    return view(flat, layout.weight_starts[layer], height, width, layout.strides[layer])


@viewer
def layer_units(layout: Layout, tile: Array, layer: int, height: int, n_rows: int) -> Array:
    """View a layer in a tile, with ``n_rows`` rounded up to whole vectors."""
    width, stride = (n_rows + lane_count(tile) - 1) & -lane_count(tile), tile.shape[1]
    return view(tile, layout.unit_starts[layer] * stride, height, width, stride)


@inlined
def fill(values: Array, value: float) -> None:
    """Set each element of a vector; slice assignment takes numba seconds to compile."""
    for i in range(len(values)):
        values[i] = value
