"""Matrices inside flat memory, at a fraction of the compile time and run time of slicing."""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..._typing import Array
from ..jit import inlined, viewer
from ..records import Layout
from .lanes import Emitter, lane_count, primitive


def _array_in(
    to: Emitter,
    memory: ir.Value,
    kind: types.Array,
    start: ir.Value,
    end: ir.Value,
    shape: list[ir.Value],
    steps: list[ir.Value],
) -> ir.Value:
    whole, size = to.array(0, memory), kind.dtype.bitwidth // 8
    if to.numba.enable_boundscheck:
        cgutils.do_boundscheck(to.numba, to, end, to.add(whole.nitems, end.type(1)))
    inner, data = to.numba.make_array(kind)(to.numba, to), to.gep(whole.data, [start])
    strides = [*(to.mul(step, step.type(size)) for step in steps), start.type(size)]
    to.numba.populate_array(
        inner, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return inner._getvalue()


def _view(
    to: Emitter,
    memory: ir.Value,
    start: ir.Value,
    height: ir.Value,
    width: ir.Value,
    stride: ir.Value,
) -> ir.Value:
    end = to.add(to.add(start, to.mul(to.sub(height, height.type(1)), stride)), width)
    return _array_in(to, memory, _matrix_of(*to.types), start, end, [height, width], [stride])


def _vector_of(memory: types.Array, *_: types.Type) -> types.Array:
    return types.Array(memory.dtype, 1, "C")


def _matrix_of(memory: types.Array, *_: types.Type) -> types.Array:
    return types.Array(memory.dtype, 2, "A")


# view(memory, start, height, width, stride), all counted in elements of contiguous memory.
view: Callable[[Array, int, int, int, int], Array] = primitive(_matrix_of, _view)


def _part(
    to: Emitter, matrix: ir.Value, i: ir.Value, height: ir.Value, j: ir.Value, width: ir.Value
) -> ir.Value:
    corner, inner = to.address(0, matrix, [i, j]), to.array(0, matrix)
    inner.data, inner.shape = corner, cgutils.pack_array(to, [height, width])
    inner.nitems = to.mul(height, width)
    return inner._getvalue()


# part(matrix, i, height, j, width) is matrix[i : i + height, j : j + width], for a ``view``.
part: Callable[[Array, int, int, int, int], Array] = primitive(_matrix_of, _part)


def _subvector(to: Emitter, memory: ir.Value, start: ir.Value, length: ir.Value) -> ir.Value:
    return _array_in(to, memory, _vector_of(*to.types), start, to.add(start, length), [length], [])


subvector: Callable[[Array, int, int], Array] = primitive(_vector_of, _subvector)


@inlined
def whole_vectors(size: int, like: Array) -> int:
    """Round a size up to whole vectors of an array's floats."""
    return (size + lane_count(like) - 1) & -lane_count(like)


@viewer
def layer_weights(layout: Layout, flat: Array, layer: int, height: int, width: int) -> Array:
    """View the first rows and columns of a weight layer, or of its gradient."""
    return view(flat, layout.weight_starts[layer], height, width, layout.strides[layer])


@viewer
def layer_units(layout: Layout, tile: Array, layer: int, height: int, n_rows: int) -> Array:
    """View a layer in a tile, with ``n_rows`` rounded up to whole vectors."""
    width, stride = whole_vectors(n_rows, tile), tile.shape[1]
    return view(tile, layout.unit_starts[layer] * stride, height, width, stride)


@viewer
def flat_units(layout: Layout, tile: Array, layer: int) -> Array:
    """View a layer in a tile as one vector, spare rows and all, for work on each element."""
    return subvector(
        tile, layout.unit_starts[layer] * tile.shape[1], layout.sizes[layer] * tile.shape[1]
    )


@inlined
def fill(values: Array, value: float) -> None:
    """Set each element of a vector; slice assignment takes numba seconds to compile."""
    for i in range(len(values)):
        values[i] = value
