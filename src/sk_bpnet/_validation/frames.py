"""Open arrays and frames as tables, whatever their library."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, cast

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import (
    get_pyarrow,
    is_pandas_dataframe,
    is_polars_dataframe,
    is_pyarrow_table,
)
from sklearn.utils.validation import check_array

from .._typing import Array
from .cells import EXACT_FLOATS

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped, unused-ignore]
    from narwhals.stable.v2.typing import IntoDataFrame

# Up to this many rows, a call into the frame's library costs more than visiting the cells,
# and a view of each column takes about as much memory as a copy.
FEW_ROWS = 128
# A copy of this many cells takes a megabyte, and saves the work per column.
_FEW_CELLS = 2**17
# Without UInt64, which beside a signed column would make a matrix of 128-bit integers.
_LETTERS: dict[type, str] = {
    nw.Boolean: "b",
    **dict.fromkeys([nw.Int8, nw.Int16, nw.Int32, nw.Int64, nw.UInt8, nw.UInt16, nw.UInt32], "i"),
    **dict.fromkeys([nw.Float32, nw.Float64], "f"),
}


def as_table(X: object) -> object:
    """Return a frame as it is and anything else as a 2-d array; refuse what is no table."""
    if (pa := get_pyarrow()) and isinstance(X, pa.RecordBatch):
        X = pa.Table.from_batches([X])
    if type(X) is not np.ndarray and _is_frame(X):
        if 0 in shape(X):
            check_array(np.empty(shape(X)))
        return X
    array = X if type(X) is np.ndarray else _as_array(X)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind == "c":
        check_array(array, dtype=None, ensure_all_finite=False)  # raises the usual message
    return array


def _is_frame(X: object) -> bool:
    if is_pandas_dataframe(X) or is_polars_dataframe(X) or is_pyarrow_table(X):
        return True
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Load it first, as with X.collect() or X.compute().")
    return isinstance(frame, nw.DataFrame)


def _as_array(X: object) -> Array:
    if isinstance(X, list | tuple):
        return _from_rows(X)
    array = np.asarray(X)
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        mark = np.nan if array.dtype.kind in "biufc" else None
        missing = np.array("NaT", array.dtype) if array.dtype.kind in "Mm" else np.array(mark)
        return np.where(np.ma.getmaskarray(X), missing, array)
    return array


def _from_rows(rows: Sequence[object]) -> Array:
    """Keep the cells as objects wherever one dtype would change them."""
    cells = chain.from_iterable(row if isinstance(row, list | tuple) else [row] for row in rows)
    types = set(map(type, cells))
    # As text, every cell would take the room of the longest, and the numbers would be text too.
    if any(issubclass(kind, str | bytes) for kind in types):
        return np.asarray(rows, object)
    array = np.asarray(rows)
    may_round = array.dtype.kind == "f" and not types.isdisjoint([int, np.int64, np.uint64])
    return np.asarray(rows, object) if may_round and (abs(array) >= EXACT_FLOATS).any() else array


def wrapped(table: object) -> nw.DataFrame[IntoDataFrame]:
    """Return a frame of any library behind narwhals' interface."""
    return nw.from_native(cast("IntoDataFrame", table), eager_only=True)


def shape(table: object) -> tuple[int, int]:
    """Return the numbers of rows and columns."""
    n_rows, n_columns = cast("Array", table).shape  # every frame has this too
    return n_rows, n_columns


def labels(table: object) -> Sequence[object] | None:
    """Return a frame's column labels, which in pandas may be of any type."""
    if isinstance(table, np.ndarray):
        return None
    # Here and below pandas is asked directly: to wrap its frame takes longer than to predict a row.
    return table.columns.tolist() if is_pandas_dataframe(table) else wrapped(table).columns


def column_names(table: object) -> list[str]:
    """Return a name for each column."""
    return list(map(str, labels(table) or (f"x{j}" for j in range(shape(table)[1]))))


def dtype_letters(table: object) -> str:
    """Return a letter for each column: one of NumPy's "biuf" where that holds it as it is."""
    if isinstance(table, np.ndarray):
        return str(table.dtype.kind * table.shape[1])
    if is_pandas_dataframe(table):
        return "".join([t.kind if isinstance(t, np.dtype) else "O" for t in table.dtypes.tolist()])
    return "".join(_LETTERS.get(type(t), "O") for t in wrapped(table).schema.dtypes())


def numeric_matrix(table: object) -> Array | None:
    """Return a table of numbers and booleans as one array, unless that takes a large copy."""
    if isinstance(table, np.ndarray):
        return table if table.dtype.kind in "biuf" else None
    letters = set(dtype_letters(table))
    if not letters.issubset("biuf"):
        return None
    n_rows, n_columns = shape(table)
    small = n_rows <= FEW_ROWS or n_rows * n_columns <= _FEW_CELLS
    matrix: Array
    if is_pandas_dataframe(table) and (small or _is_one_array(table)):
        matrix = table.to_numpy(np.float64 if len(letters) > 1 else None)
    elif small:
        matrix = wrapped(table).to_numpy()
    else:
        return None
    return matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix


def _is_one_array(frame: pd.DataFrame) -> bool:
    head = frame.iloc[:1]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())  # two copies would not
