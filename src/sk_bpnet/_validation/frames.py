"""Take arrays and frames apart into raw columns that no longer show their library."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe, is_pyarrow_table
from sklearn.utils.validation import check_array

from .._typing import Array

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped, unused-ignore]
    from narwhals.typing import IntoDataFrame, IntoSeries

# Up to this many rows, a call into the frame's library costs more than visiting the cells,
# and a view of each column takes about as much memory as a copy.
_FEW_ROWS = 128
# A copy of this many cells takes a megabyte, and saves the work per column.
_FEW_CELLS = 2**17
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)
# Without UInt64, which beside a signed column would make a matrix of 128-bit integers.
_LETTERS: dict[type, str] = {
    nw.Boolean: "b",
    **dict.fromkeys([nw.Int8, nw.Int16, nw.Int32, nw.Int64, nw.UInt8, nw.UInt16, nw.UInt32], "i"),
    **dict.fromkeys([nw.Float32, nw.Float64], "f"),
}

Level: TypeAlias = str | int | float | bool


class Kind(StrEnum):
    """What a column holds. Among raw cells, text is ``CATEGORY``."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    DURATION = "duration"
    CATEGORY = "category"
    LEFT_OUT = "left out"


class Numeric(NamedTuple):
    """A column whose dtype tells its kind, with NaN for a gap."""

    kind: Kind
    values: Array


class Coded(NamedTuple):
    """A column as its distinct values, and for each row the index of one of them."""

    values: Sequence[Level | None]
    kinds: Sequence[Kind | None]  # of each value; None for a gap, which "" is too
    codes: Array
    declared: bool = False  # whether the dtype is categorical


Raw: TypeAlias = Numeric | Coded


def as_table(X: object) -> object:
    """Return a frame as it is and anything else as a 2-d array; refuse what is no table."""
    if type(X) is not np.ndarray and _is_frame(X):
        if 0 in (shape := _shape(X)):
            check_array(np.empty(shape))
        return X
    array = X if type(X) is np.ndarray else _as_array(X)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind == "c":
        check_array(array, dtype=None, ensure_all_finite=False)  # raises the usual message
    return array


def shape_and_names(table: object) -> tuple[tuple[int, int], list[str] | None]:
    """Return the shape, and the names of the columns if all of them are strings."""
    if isinstance(table, np.ndarray):
        return _shape(table), None
    labels = _labels(table)
    return _shape(table), labels if all(isinstance(label, str) for label in labels) else None


def column_names(table: object) -> list[str]:
    """Return a name for each column."""
    if isinstance(table, np.ndarray):
        return [f"x{j}" for j in range(table.shape[1])]
    return [str(label) for label in _labels(table)]


def _is_frame(X: object) -> bool:
    if is_pandas_dataframe(X) or is_polars_dataframe(X) or is_pyarrow_table(X):
        return True
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Load it first, as with X.collect() or X.compute().")
    return isinstance(frame, nw.DataFrame)


def _as_array(X: object) -> Array:
    array = np.asarray(X)
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        gap = np.nan if array.dtype.kind in "biufc" else None
        gaps = np.array("NaT", array.dtype) if array.dtype.kind in "Mm" else np.array(gap)
        return np.where(np.ma.getmaskarray(X), gaps, array)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        return np.asarray(X, dtype=object)  # or the numbers beside a text would become text
    return array


def _frame(table: object) -> "nw.DataFrame[IntoDataFrame]":
    return nw.from_native(cast("IntoDataFrame", table), eager_only=True)


def _shape(table: object) -> tuple[int, int]:
    n_rows, n_columns = cast("Array", table).shape  # every frame has this too
    return n_rows, n_columns


def _labels(table: object) -> list[str]:
    # Here and below pandas is asked directly: to wrap its frame takes longer than to predict a row.
    return table.columns.tolist() if is_pandas_dataframe(table) else _frame(table).columns


def dtype_letters(table: object) -> str:
    """Return a letter for each column: one of NumPy's "biuf" where that holds it as it is."""
    if isinstance(table, np.ndarray):
        return str(table.dtype.kind * table.shape[1])
    if is_pandas_dataframe(table):
        return "".join([t.kind if isinstance(t, np.dtype) else "O" for t in table.dtypes.tolist()])
    return "".join(_LETTERS.get(type(t), "O") for t in _frame(table).schema.dtypes())


def numeric_matrix(table: object) -> Array | None:
    """Return a table of numbers and booleans as one array, unless that takes a large copy."""
    if isinstance(table, np.ndarray):
        return table if table.dtype.kind in "biuf" else None
    letters = set(dtype_letters(table))
    if not letters.issubset("biuf"):
        return None
    n_rows, n_columns = _shape(table)
    small = n_rows <= _FEW_ROWS or n_rows * n_columns <= _FEW_CELLS
    matrix: Array
    if is_pandas_dataframe(table) and (small or _is_one_array(table)):
        matrix = table.to_numpy(np.float64 if len(letters) > 1 else None)
    elif small:
        matrix = _frame(table).to_numpy()
    else:
        return None
    return matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix


def _is_one_array(frame: "pd.DataFrame") -> bool:
    head = frame.iloc[:1]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())  # two copies would not


def raw_columns(table: object, positions: Sequence[int], names: Sequence[str]) -> Iterator[Raw]:
    """Yield the columns at the positions one by one, so that few are held at a time."""
    if isinstance(table, np.ndarray):
        return (_from_array(table[:, j], names[j]) for j in positions)
    if is_pandas_dataframe(table):
        if len(positions) == len(names):  # quicker than to ask for each
            return map(_from_pandas, (series for _, series in table.items()), names)
        return (_from_pandas(table.iloc[:, j], names[j]) for j in positions)
    frame = _frame(table)
    labels = frame.columns
    return (_from_series(frame.get_column(labels[j]), names[j]) for j in positions)


def _from_pandas(series: "pd.Series", name: str) -> Raw:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(np.asarray(series.values), name)
    if dtype.kind in "biufMm":
        return _from_series(nw.from_native(series, series_only=True), name)
    declared = dtype.name.startswith(("category", "dictionary"))
    if len(series) > _FEW_ROWS:
        try:
            codes, distinct = series.factorize()
        except (TypeError, NotImplementedError):
            pass  # a cell that cannot be hashed, which is named below
        else:  # a gap has the code -1
            return _coded([*np.asarray(distinct, object).tolist(), None], codes, name, declared)
    return _from_cells(series.tolist(), name, declared)


def _from_series(series: "nw.Series[IntoSeries]", name: str) -> Raw:
    dtype = series.dtype
    if dtype == nw.Boolean:
        return Numeric(Kind.BOOLEAN, series.cast(nw.Float32).to_numpy())
    if type(dtype) in _LETTERS or dtype in (nw.UInt64, nw.Datetime, nw.Date, nw.Duration):
        return _from_array(series.to_numpy(), name)
    declared = dtype in (nw.Categorical, nw.Enum)
    is_text = declared or dtype == nw.String
    if not is_text or len(series) - series.null_count() <= _FEW_ROWS:
        return _from_cells(series.to_list(), name, declared)
    if declared and not isinstance(series.drop_nulls().head(1).to_list()[0], str):
        return _from_cells(series.to_list(), name, declared)  # an Arrow dictionary of numbers
    text = series.cast(nw.String)
    distinct = text.unique().drop_nulls().to_list()
    codes = text.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int32)
    return _coded([*distinct, None], codes.fill_null(-1).to_numpy(), name, declared)


def _from_array(values: Array, name: str) -> Raw:
    letter = values.dtype.kind
    if letter in "biuf":
        return Numeric(Kind.BOOLEAN if letter == "b" else Kind.NUMBER, values)
    if letter in "Mm":
        return Numeric(Kind.DATE if letter == "M" else Kind.DURATION, _array_seconds(values))
    return _from_cells(values.tolist(), name)


def _from_cells(cells: Sequence[object], name: str, declared: bool = False) -> Raw:
    if not declared and set(map(type, cells)) <= {float, type(None)}:
        return Numeric(Kind.NUMBER, np.array(cells, np.float64))
    try:
        index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        odd = next((cell for cell in cells if type(cell).__hash__ is None), cells[0])
        raise _unsupported(odd, name) from None
    codes = np.fromiter(map(index.__getitem__, cells), np.intp, len(cells))
    return _coded(list(index), codes, name, declared)


def _coded(distinct: Sequence[object], codes: Array, name: str, declared: bool) -> Coded:
    if set(map(type, distinct)) <= {str, type(None)}:
        texts, text = cast("Sequence[str | None]", distinct), Kind.CATEGORY
        return Coded(texts, [text if cell else None for cell in texts], codes, declared)
    values, kinds = zip(*(_read_cell(cell, name, declared) for cell in distinct), strict=True)
    return Coded(values, kinds, codes, declared)


def as_coded(raw: Raw) -> Coded:
    """Return any column by its distinct values."""
    if isinstance(raw, Coded):
        return raw
    distinct, codes = np.unique(raw.values, return_inverse=True)
    plain = bool if raw.kind is Kind.BOOLEAN else _plain_number
    values = [plain(value) if value == value else None for value in distinct.tolist()]
    return Coded(values, [None if value is None else raw.kind for value in values], codes)


def _read_cell(cell: object, name: str, declared: bool) -> tuple[Level | None, Kind | None]:
    if isinstance(cell, str | bytes):
        text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
        return text, Kind.CATEGORY if text else None
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None, None
    if isinstance(cell, bool | np.bool_):
        return bool(cell), Kind.BOOLEAN
    if isinstance(cell, np.datetime64 | np.timedelta64):  # the latter passes for a number too
        kind = Kind.DATE if isinstance(cell, np.datetime64) else Kind.DURATION
        return float(_array_seconds(np.array([cell]))[0]), kind
    if isinstance(cell, int | float | Real | Decimal):
        return _plain_number(cell), Kind.NUMBER
    moment = getattr(cell, "start_time", cell)  # of a pandas Period
    if isinstance(moment, date | time | timedelta):
        return _read_moment(moment)
    if declared:  # such as the intervals that pandas.cut makes
        return str(cell), Kind.CATEGORY
    raise _unsupported(cell, name)


def _plain_number(number: float | Real | Decimal) -> float:
    """Return a whole number as an int, so that a level reads the same from any dtype."""
    if isinstance(number, int | np.integer):
        return int(number)
    value = float(number)
    return int(value) if value.is_integer() else value


def _read_moment(cell: date | time | timedelta) -> tuple[float, Kind]:
    if isinstance(cell, timedelta):
        return _seconds(cell), Kind.DURATION
    if isinstance(cell, time):
        return _seconds(_since_epoch(datetime.combine(_EPOCH, cell)) % _DAY), Kind.TIME
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    return _seconds(_since_epoch(moment)), Kind.DATE


def _since_epoch(moment: datetime) -> timedelta:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH


def _seconds(span: timedelta) -> float:
    nanoseconds: int = 1000 * span.microseconds + getattr(span, "nanoseconds", 0)
    return 86400 * span.days + span.seconds + nanoseconds / 1e9


def _array_seconds(values: Array) -> Array:
    """Convert whole seconds and their fraction apart, so that every unit rounds alike."""
    whole = values.astype(f"{values.dtype.kind}8[s]")
    seconds: Array = whole.view(np.int64) + (values - whole) / np.timedelta64(1, "s")
    return seconds


def _unsupported(cell: object, name: str) -> Exception:
    if isinstance(cell, complex | np.complexfloating):
        return ValueError(f"Complex data not supported, as in column {name!r}.")
    return TypeError(
        f"Column {name!r} holds a cell of type {type(cell).__name__}, but the X argument must be "
        "a table of strings, numbers, booleans, dates, times or durations. Convert or drop it."
    )
