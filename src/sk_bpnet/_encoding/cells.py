"""Apply the columns' scales, in float64 up to the squash."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._data import Header, check_finite, chunk_rows, for_kernel
from .._kernels.records import Room, Scales, SparseInputs
from .._threads import for_each_chunk
from .._tiles import padded
from .._typing import Array, Csr, FloatType
from .scales import straight
from .schema import Block

_PATCH = 64  # rows and columns at a time, which fit in the first cache
_COUNTING = np.arange(_PATCH)
_CELLS_FOR_A_THREAD = 2**19
# What a zero becomes is added to each row and taken from each stored cell. Beyond this size
# that would cancel digits which matter.
_LARGE_OFFSET = 100.0


def dense(
    blocks: Sequence[Block],
    rows: slice,
    scales: Scales,
    dtype: FloatType,
    header: Header,
    takes_gaps: bool,
) -> Array:
    """Return the cells of some rows, with NaN for a gap and 0 in a column that is left out."""
    cells = np.zeros((rows.stop - rows.start, header.n_features), dtype)

    def convert(chunk: slice) -> None:
        for columns, values in blocks:
            part = values[rows.start + chunk.start : rows.start + chunk.stop]
            if not _encode(part, int(columns[0]), scales, cells[chunk]):
                check_finite(part, header, allow_nan=takes_gaps, columns=columns)

    step = chunk_rows(max(len(block.columns) for block in blocks))
    for_each_chunk(convert, len(cells), min(step, 4096), cells.size // _CELLS_FOR_A_THREAD)
    return cells


def _encode(values: Array, first: int, scales: Scales, out: Array) -> bool:
    own_type = out.dtype if values.dtype == out.dtype else np.float64
    shape = min(values.shape[1], _PATCH), min(padded(len(values) or 1), _PATCH)
    room = Room(np.zeros(shape, own_type), np.zeros(shape, out.dtype), _COUNTING)
    return _kernels.encode(for_kernel(values, own_type), first, scales, room, out)


class Zeros(NamedTuple):
    """What a zero becomes in each column, and the columns in which that is not zero."""

    cells: Array
    columns: Array
    any_large: bool

    @classmethod
    def of(cls, scales: Scales) -> "Zeros":
        """Work them out for straight scales."""
        cells = _straight_cells(np.zeros(len(scales.tails)), slice(None), scales)
        return cls(cells, np.flatnonzero(cells), bool(np.abs(cells).max() > _LARGE_OFFSET))


def stored(X: Csr, rows: slice, scales: Scales, zeros: Zeros, dtype: FloatType) -> SparseInputs:
    """Centre without filling in zeros: store what a zero becomes once, as an offset."""
    indptr = X.indptr[rows.start : rows.stop + 1].astype(np.intp)
    span = slice(indptr[0], indptr[-1])
    columns, offsets = X.indices[span].astype(np.intp), zeros.cells
    if zeros.any_large:  # a column without zeros needs no offset
        full = np.bincount(columns, minlength=len(offsets)) == len(indptr) - 1
        offsets = np.where(full & (np.abs(offsets) > _LARGE_OFFSET), 0, offsets)
    data = _straight_cells(X.data[span], columns, scales)
    data[np.isnan(data)] = 0
    data -= offsets[columns]
    return SparseInputs(
        data.astype(dtype),
        columns,
        indptr - indptr[0],
        np.concatenate([offsets[zeros.columns], [1]], dtype=dtype),
        np.concatenate([zeros.columns, [len(offsets)]]),
    )


def _straight_cells(values: Array, columns: Array | slice, scales: Scales) -> Array:
    """Scale cells from any columns; they then share their bound and their squash."""
    with np.errstate(over="ignore"):
        z: Array = ((values - scales.knots[columns, 0]) * scales.tails[columns])[:, None]
    _encode(z, 0, _UNIT._replace(bends=scales.bends), z)
    return z[:, 0]


_UNIT = straight(np.zeros(1), np.ones(1), None)
