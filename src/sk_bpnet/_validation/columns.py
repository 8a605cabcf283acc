"""Take a table apart into raw columns that no longer show their library."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple, cast

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import get_pyarrow, is_pandas_dataframe

from .._typing import Array
from .cells import EXACT_FLOATS, Kind, Level, array_seconds, plain_number, read_cell, unsupported
from .frames import FEW_ROWS, wrapped
from .intervals import with_intervals_printed
from .zones import zone_name

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped, unused-ignore]
    import pyarrow as pa  # type: ignore[import-untyped, import-not-found, unused-ignore]
    from narwhals.stable.v2.typing import IntoSeries


class Numeric(NamedTuple):
    """A column whose dtype tells its kind, with NaN for a missing value."""

    kind: Kind
    values: Array
    # Dates with a time zone have its name, or else each row's seconds ahead of UTC.
    zone: str | None = None
    offsets: Array | None = None


class Coded(NamedTuple):
    """A column as its distinct values, and for each row the index of one of them."""

    values: Sequence[Level | None]
    kinds: Sequence[Kind | None]  # of each value; None if it is missing, as blank text is too
    codes: Array
    cells: Sequence[object]  # the values as they came
    declared: bool = False  # whether the dtype is categorical


type Raw = Numeric | Coded


def raw_columns(table: object, positions: Sequence[int], names: Sequence[str]) -> Iterator[Raw]:
    """Yield the columns at the positions one by one, so that few are held at a time."""
    if isinstance(table, np.ndarray):
        return (_from_array(table[:, j], names[j]) for j in positions)
    if is_pandas_dataframe(table):
        if len(positions) == len(names):  # quicker than to ask for each
            return map(_from_pandas, (series for _, series in table.items()), names, strict=True)
        return (_from_pandas(table.iloc[:, j], names[j]) for j in positions)
    frame = wrapped(table)
    labels = frame.columns
    return (_from_series(frame.get_column(labels[j]), names[j]) for j in positions)


def as_coded(raw: Raw) -> Coded:
    """Return any column by its distinct values."""
    if isinstance(raw, Coded):
        return raw
    distinct, codes = np.unique(raw.values, return_inverse=True)
    values = cells = distinct.tolist()
    if distinct.dtype.kind == "f":
        plain = bool if raw.kind is Kind.BOOLEAN else plain_number
        values = [plain(value) if value == value else None for value in cells]
    return Coded(values, [None if value is None else raw.kind for value in values], codes, cells)


def _from_pandas(series: pd.Series, name: str) -> Raw:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(np.asarray(series.values), name)
    if dtype.name.startswith("Sparse"):
        return _from_pandas(series.sparse.to_dense(), name)
    if hasattr(dtype, "tz"):
        return _from_zoned(series)
    if dtype.name.startswith("dictionary"):
        return _from_dictionary(get_pyarrow().table([series], [name])[0], name)
    if dtype.name.startswith("extension<pandas.interval"):
        return _from_cells(with_intervals_printed(series.tolist(), dtype.pyarrow_dtype), name)
    if dtype.kind in "biufMm":
        return _from_series(nw.from_native(series, series_only=True), name)
    declared = dtype.name == "category"
    if len(series) > FEW_ROWS:
        try:
            codes, distinct = series.array.factorize()  # the series would make an index of them
        except TypeError, NotImplementedError:
            pass  # a cell that cannot be hashed, which is named below
        else:  # a missing value has the code -1
            return _coded([*np.asarray(distinct, object).tolist(), None], codes, name, declared)
    return _from_cells(series.tolist(), name, declared)


def _from_zoned(series: pd.Series) -> Numeric:
    utc = np.asarray(series.array.tz_convert(None))
    if zone := zone_name(series.dtype.tz):
        return Numeric(Kind.DATE, array_seconds(utc), zone)
    offsets = array_seconds(np.asarray(series.array.tz_localize(None)) - utc)
    return Numeric(Kind.DATE, array_seconds(utc), offsets=offsets)


def _from_series(series: nw.Series[IntoSeries], name: str) -> Raw:
    dtype = series.dtype
    if dtype == nw.Boolean:
        return Numeric(Kind.BOOLEAN, series.cast(nw.Float32).to_numpy())
    if dtype.is_float() or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        values = series.to_numpy()
        # A missing value turns whole numbers into floats, which would round 64-bit codes.
        if dtype.is_integer() and values.dtype.kind == "f" and (abs(values) >= EXACT_FLOATS).any():
            return _from_cells(series.to_list(), name)
        return _from_array(values, name)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return _in_zone(array_seconds(series.to_numpy()), dtype.time_zone)
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        return _from_array(series.to_numpy(), name)
    declared = dtype in (nw.Categorical, nw.Enum)
    if declared and series.implementation.is_pyarrow():
        return _from_dictionary(series.to_native(), name)
    if not (declared or dtype == nw.String) or len(series) - series.null_count() <= FEW_ROWS:
        native: pa.ChunkedArray = series.to_native()  # or another library's series
        own = native.type if series.implementation.is_pyarrow() else native.dtype
        return _from_cells(with_intervals_printed(series.to_list(), own), name, declared)
    text = series.cast(nw.String)
    distinct = text.unique().drop_nulls().to_list()
    codes = text.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int32)
    return _coded([*distinct, None], codes.fill_null(-1).to_numpy(), name, declared)


def _in_zone(seconds: Array, zone: str) -> Numeric:
    if not zone.startswith(("+", "-")):
        return Numeric(Kind.DATE, seconds, zone)
    offset = datetime.strptime(zone, "%z").utcoffset() or timedelta()
    return Numeric(Kind.DATE, seconds, offsets=np.full(len(seconds), offset.total_seconds()))


def _from_dictionary(column: pa.ChunkedArray, name: str) -> Raw:
    """Read only the entries that occur: a few rows may be cut from a huge dictionary."""
    pa = get_pyarrow()
    # Arrow cannot pick from string views, and joined chunks may outgrow their indices.
    kind = column.type.value_type
    kind = pa.large_string() if kind == pa.string_view() else kind
    joined = column.cast(pa.dictionary(pa.int32(), kind)).combine_chunks()
    used = joined.indices.dictionary_encode(null_encoding="encode")
    distinct = with_intervals_printed(joined.dictionary.take(used.dictionary).to_pylist(), kind)
    return _coded(distinct, used.indices.to_numpy(), name, declared=True)


def _from_array(values: Array, name: str) -> Raw:
    letter = values.dtype.kind
    if letter in "biuf":
        return Numeric(Kind.BOOLEAN if letter == "b" else Kind.NUMBER, values)
    if letter in "Mm":
        return Numeric(Kind.DATE if letter == "M" else Kind.DURATION, array_seconds(values))
    return _from_cells(values.tolist(), name)


def _from_cells(cells: Sequence[object], name: str, declared: bool = False) -> Raw:
    if not declared and set(map(type, cells)) <= {float, type(None)}:
        return Numeric(Kind.NUMBER, np.array(cells, np.float64))
    try:
        index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        odd = next((cell for cell in cells if type(cell).__hash__ is None), cells[0])
        raise unsupported(odd, name) from None
    codes = np.fromiter(map(index.__getitem__, cells), np.intp, len(cells))
    return _coded(list(index), codes, name, declared)


def _coded(cells: Sequence[object], codes: Array, name: str, declared: bool) -> Coded:
    """Read the distinct cells; the two commonest sorts without a call for each."""
    types, plain = set(map(type, cells)) - {type(None)}, cast("Sequence[str | None]", cells)
    if types <= {str}:
        text = Kind.CATEGORY
        kinds = [text if cell and not cell.isspace() else None for cell in plain]
        return Coded(plain, kinds, codes, cells, declared)
    if types == {int}:
        number = Kind.NUMBER
        return Coded(plain, [None if c is None else number for c in cells], codes, cells, declared)
    values, own = zip(*(read_cell(cell, name, declared) for cell in cells), strict=True)
    return Coded(values, own, codes, cells, declared)
