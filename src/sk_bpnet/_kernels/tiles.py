"""The memory in which rows pass through a network, and that pass itself."""

import math
from collections.abc import Callable
from ctypes import addressof, c_char
from functools import cache
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from .._typing import Array
from .passes import propagate
from .records import (
    FIRST_ROW,
    IDENTITY,
    AnyInputs,
    DenseInputs,
    Layout,
    RawInputs,
    SparseInputs,
    Table,
    Tile,
)
from .simd.lanes import CACHE_LINE, LINE, PAD

MOST_TILE_ROWS = 1024
_CHUNK_CELLS = 2**16
_FIRST_CACHE_CELLS = 4096  # what a tile may take of the first cache, beside its deltas
_ENOUGH_ROWS = 64
# A whole committee's table outgrows the second cache, so each visit must serve many rows. With 256
# a tile's units would crowd into a few of the cache's sets.
_ROWS_FOR_A_TABLE = 224
_MOST_CELLS = 2**23  # in a tile of very wide layers
_MOST_WORK = 2**32  # multiplications between two looks at Ctrl-C


def padded(size: int, spread: bool = False) -> int:
    """Round up to whole vectors.

    With ``spread``, avoid multiples of 256: the rows of a matrix with such a stride would crowd
    into a few of the cache's sets.
    """
    size = -(-size // PAD) * PAD
    return size + 16 if spread and size % 256 == 0 else size


def whole_lines(size: int) -> int:
    """Round up to whole cache lines of either float type."""
    return size + -size % LINE


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that begin on a cache line."""
    return _aligned(np.zeros, shape, dtype)


def _aligned(
    allocate: Callable[[int, DTypeLike], Array], shape: tuple[int, ...], dtype: DTypeLike
) -> Array:
    """Allocate on a cache line: vector loads that straddle two take twice as long."""
    memory = allocate(math.prod(shape) + CACHE_LINE, dtype)
    return np.ndarray(
        shape, dtype, memory, -addressof(c_char.from_buffer(cast(bytearray, memory))) % CACHE_LINE
    )


def make_tile(layout: Layout, inputs: AnyInputs, n_rows: int, dtype: DTypeLike) -> Tile:
    """Return a tile for passing ``n_rows`` rows, perhaps in several turns."""
    starts = layout.unit_starts.tolist()
    height = starts[0] if isinstance(inputs, SparseInputs) else starts[-1] + inputs.values.shape[1]
    if n_rows > PAD:
        n_turns = -(-n_rows // _most_rows(layout, inputs, height))
        n_rows = min(n_rows, 2 * PAD * -(-n_rows // (2 * PAD * n_turns)))
    stride, widest = padded(n_rows), max(PAD, *layout.strides.tolist())
    memory = aligned_zeros((height * stride + widest * (stride + 1),), dtype)
    units, spare = memory[: height * stride].reshape(height, stride), memory[height * stride :]
    return Tile(n_rows, units, spare, _make_table(layout, inputs, stride, memory.dtype))


def _make_table(
    layout: Layout, inputs: AnyInputs, tile_stride: int, dtype: np.dtype[np.floating]
) -> Table:
    if not layout.n_looked_up or isinstance(inputs, SparseInputs):
        return _no_table(dtype)
    features = inputs.lookup.features
    # With an odd number of lines in a row, a column of lines spreads over all the cache's sets.
    size = int(features[-1, FIRST_ROW]) + 1, whole_lines(int(layout.sizes[1])) | LINE
    sums = _aligned(np.empty, size, dtype)
    deltas = aligned_zeros(size, dtype) if isinstance(inputs, DenseInputs) else sums[:0]
    shape = len(features) - 1, tile_stride
    return Table(sums, deltas, np.empty(shape, np.uint32), np.empty(shape, dtype))


@cache
def _no_table(dtype: np.dtype[np.floating]) -> Table:
    empty = np.empty((0, 0), dtype)
    return Table(empty, empty, np.empty((0, 0), np.uint32), empty)


def _most_rows(layout: Layout, inputs: AnyInputs, height: int) -> int:
    """Keep a tile in the first cache, if that leaves enough rows to repay each weight's trip."""
    n_units = sum(layout.sizes.tolist()) - layout.n_looked_up
    if layout.n_looked_up and not isinstance(inputs, SparseInputs):
        n_units += 3 * len(inputs.lookup.features)  # a value, a row and a fraction
    wanted = max(_ENOUGH_ROWS, min(256, _FIRST_CACHE_CELLS // n_units))
    if layout.n_looked_up and isinstance(inputs, RawInputs):
        wanted = _ROWS_FOR_A_TABLE
    if isinstance(inputs, SparseInputs) and len(inputs.offsets) > MOST_TILE_ROWS:
        wanted = MOST_TILE_ROWS  # each turn applies all the offsets
    n_weights = int(layout.weight_starts[-1])
    return max(PAD, min(wanted, _MOST_CELLS // height, _MOST_WORK // n_weights))


def unit_values(
    layout: Layout,
    weights: Array,
    inputs: AnyInputs,
    rows: Array,
    layer: int,
    function: int = IDENTITY,
    out: Array | None = None,
) -> Array:
    """Return in float64 a function of a layer's outputs, or of the output units' sums."""
    if out is None:
        out = np.empty((len(rows), layout.sizes[layer]))
    tile = make_tile(layout, inputs, len(rows), weights.dtype)
    exact = np.zeros((out.shape[1], tile.units.shape[1]))
    propagate(layout, weights, inputs, rows, tile, layer, function, exact, out)
    return out


def chunk_rows(n_columns: int) -> int:
    """Return how many rows to convert at a time so that they stay in the cache."""
    return max(1, _CHUNK_CELLS // n_columns)


def for_kernel(values: Array, dtype: DTypeLike = np.float64) -> Array:
    """Return a read-only C-ordered view or copy: each other kind of array would compile anew."""
    view = np.ascontiguousarray(values, dtype)
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view
