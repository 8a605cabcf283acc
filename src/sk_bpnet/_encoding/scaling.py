"""Apply the columns' scales, in float64 up to the squash."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .. import _kernels
from .._kernels import PAD
from .._kernels.records import DenseInputs, Lookup, RawInputs, Room, Scales, SparseInputs
from .._kernels.tiles import MOST_TILE_ROWS, chunk_rows, for_kernel, padded
from .._parallel import for_each_chunk
from .._typing import Array, Csr, FloatType
from .scales import unscaled
from .schema import Block

_PATCH = 64  # rows and columns at a time, which fit in the first cache
_COUNTING = np.arange(_PATCH)
_MOST_CHUNK_ROWS = 4096
_CELLS_FOR_A_THREAD = 2**19
# What a zero becomes is added to each row and taken from each stored cell. Beyond this size
# that would cancel digits which matter.
_LARGE_OFFSET = 100.0


def dense(
    blocks: Sequence[Block],
    scales: Scales,
    dtype: FloatType,
    check: Callable[[Array], None],
    copies: Array | None = None,
) -> Array:
    """Return a table's scaled values, NaN where missing. ``check`` sees any non-finite ones."""
    scaled = np.empty((len(blocks[0].values), len(scales.tails)), dtype)

    def convert(chunk: slice) -> None:
        values = _joined(blocks, chunk, scaled.shape[1], dtype, copies)
        if not _encode(values, scales, scaled[chunk]):
            check(values)

    # Each block of a chunk costs a call, so many blocks need long chunks.
    step = min(max(chunk_rows(scaled.shape[1]), PAD, min(len(blocks), 256)), _MOST_CHUNK_ROWS)
    for_each_chunk(convert, len(scaled), step, scaled.size // _CELLS_FOR_A_THREAD)
    return scaled


def locate(inputs: DenseInputs) -> None:
    """Replace the scaled values of the looked-up numbers by their places among the knots."""
    values, lookup = inputs.values, inputs.lookup
    n_features, counting = values.shape[1], np.arange(max(values.shape[1], _PATCH))

    def convert(rows: slice) -> None:
        _kernels.locate(
            lookup, values[rows], np.zeros((n_features, _PATCH), values.dtype), counting
        )

    if lookup.n_binned:
        for_each_chunk(convert, len(values), _MOST_CHUNK_ROWS, values.size // _CELLS_FOR_A_THREAD)


def raw(
    blocks: Sequence[Block],
    rows: slice,
    scales: Scales,
    dtype: FloatType,
    rules: tuple[Array, Array, Lookup],
    copies: Array | None = None,
) -> RawInputs:
    """Return some rows as they are, with all that it takes to make inputs of them."""
    n_rows, n_columns = rows.stop - rows.start, len(scales.tails)
    # A frame's columns are best left as columns, which is how they enter a tile.
    is_transposed = n_rows >= PAD and not (
        len(blocks[0].columns) == n_columns and blocks[0].values.flags.c_contiguous
    )
    if is_transposed:
        values = np.zeros((n_columns, padded(n_rows)))
        _join(blocks, rows, copies, values.T[:n_rows])
        values = for_kernel(values)
    else:
        values = _joined(blocks, rows, n_columns, dtype, copies)
    room = np.empty((PAD, min(padded(n_rows), MOST_TILE_ROWS)), values.dtype)
    return RawInputs(values, is_transposed, *rules, scales, room, np.array([True]))


def _joined(
    blocks: Sequence[Block], rows: slice, n_columns: int, dtype: FloatType, copies: Array | None
) -> Array:
    """Return rows as one matrix, with 0 in a column that is left out. No value is rounded."""
    if len(blocks[0].columns) == n_columns:
        values = blocks[0].values[rows]
    else:
        values = np.zeros((rows.stop - rows.start, n_columns))
        _join(blocks, rows, copies, values)
    return for_kernel(values, dtype if values.dtype == dtype else np.float64)


def _join(blocks: Sequence[Block], rows: slice, copies: Array | None, out: Array) -> None:
    """Write each block to its columns. The last ones repeat those that ``copies`` names."""
    for columns, own in blocks:
        out[:, columns[0] : columns[-1] + 1] = own[rows]
    if copies is not None:
        out[:, -len(copies) :] = out[:, copies]


def _encode(values: Array, scales: Scales, out: Array) -> bool:
    shape = min(values.shape[1], _PATCH), min(padded(len(values) or 1), _PATCH)
    room = Room(np.zeros(shape, values.dtype), np.zeros(shape, out.dtype), _COUNTING)
    return _kernels.encode(values, scales, room, out)


class Zeros(NamedTuple):
    """What a zero becomes in each column, and the columns in which that is not zero."""

    scaled: Array
    columns: Array
    any_large: bool

    @classmethod
    def of(cls, scales: Scales) -> Zeros:
        """Work them out for straight scales."""
        scaled = _scale_straight(np.zeros(len(scales.tails)), slice(None), scales)
        return cls(scaled, np.flatnonzero(scaled), bool(np.abs(scaled).max() > _LARGE_OFFSET))


def stored(X: Csr, rows: slice, scales: Scales, zeros: Zeros, dtype: FloatType) -> SparseInputs:
    """Centre without filling in zeros: store what a zero becomes once, as an offset."""
    indptr = X.indptr[rows.start : rows.stop + 1].astype(np.intp)
    span = slice(indptr[0], indptr[-1])
    columns, offsets = X.indices[span].astype(np.intp), zeros.scaled
    if zeros.any_large:  # a column without zeros needs no offset
        full = np.bincount(columns, minlength=len(offsets)) == len(indptr) - 1
        offsets = np.where(full & (np.abs(offsets) > _LARGE_OFFSET), 0, offsets)
    data = _scale_straight(X.data[span], columns, scales)
    data[np.isnan(data)] = 0
    data -= offsets[columns]
    return SparseInputs(
        data.astype(dtype),
        columns,
        indptr - indptr[0],
        np.concatenate([offsets[zeros.columns], [1]], dtype=dtype),
        np.concatenate([zeros.columns, [len(offsets)]]),
    )


def _scale_straight(values: Array, columns: Array | slice, scales: Scales) -> Array:
    """Scale cells from any columns; they then share their bound and their squash."""
    with np.errstate(over="ignore"):
        centred = np.subtract(values, scales.knots[columns, 0], dtype=np.float64)
        z: Array = (centred * scales.tails[columns])[:, None]
    _encode(for_kernel(z), _UNIT._replace(bends=scales.bends), z)
    return z[:, 0]


_UNIT = unscaled(1, None)


def stored_values(inputs: SparseInputs) -> sparse.csr_array:
    """Return the inputs without their offsets."""
    shape = len(inputs.indptr) - 1, inputs.offset_indices[-1]
    return sparse.csr_array((inputs.data, inputs.indices, inputs.indptr), shape=shape)
