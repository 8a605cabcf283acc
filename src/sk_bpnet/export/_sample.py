"""Turn the caller's sample into the graph's inputs, which thereby get their names and types."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_pandas_dataframe
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer

from .._base import BaseNetwork
from .._encoding import TableEncoder
from .._encoding.column import Column
from .._typing import Array, Matrix
from .._validation import frames
from .._validation.cells import Kind, Level
from .._validation.columns import Coded, Numeric, Raw, as_coded, raw_columns
from ._levels import has_close_codes, has_text_levels
from ._members import first_steps

_BATCH_CELLS = 2**18  # so that a large or sparse sample takes little memory


class Sample(NamedTuple):
    """A name and the rows for each input."""

    names: list[str]
    values: list[Matrix]
    has_text_dates: bool = False

    def batches(self) -> Iterator[list[Array]]:
        """Yield dense values for each input, some rows at a time."""
        step = max(1, _BATCH_CELLS // sum(part.shape[1] for part in self.values))
        for start in range(0, self.values[0].shape[0], step):
            parts = [part[start : start + step] for part in self.values]
            yield [part if isinstance(part, np.ndarray) else part.toarray() for part in parts]


def read_sample(model: BaseEstimator, X: object) -> Sample:
    """Return one matrix named ``X`` for a table of numbers, and otherwise an input per column."""
    if sparse.issparse(X):
        return _matrix(sparse.csr_array(X))
    if len(np.shape(cast("Array", X))) == 1:  # documents for a vectorizer
        return Sample(["X"], [np.asarray(X, object)[:, None]])
    table, readers = frames.as_table(X), first_steps(model)
    is_array, names = isinstance(table, np.ndarray), frames.column_names(table)
    raws = list(raw_columns(table, range(len(names)), names))
    owns = [_as_numpy(table, j) for j in range(len(names))]
    # Ask the networks, since a column of the sample may show nothing but missing values.
    text, exact = (_columns_that(test, readers) for test in (has_text_levels, has_close_codes))
    text |= {j for j in exact if owns[j].dtype.kind not in "iu"}
    picks_columns = not is_array and any(isinstance(step, ColumnTransformer) for step in readers)
    columns = [_column(raw, owns[j], j in text) for j, raw in enumerate(raws)]
    if not (picks_columns or text or exact) and all(map(_is_numeric, raws)):
        single = np.asarray(table).dtype == np.float32
        return _matrix(np.hstack(columns, dtype=np.float32 if single else np.float64))
    if picks_columns:  # skl2onnx's transformers know no other whole numbers
        columns = [c.astype(np.int64) if c.dtype.kind in "iu" else c for c in columns]
    dates = _columns_that(lambda column: column.kind is Kind.DATE, readers)
    has_text_dates = any(columns[j].dtype == object for j in dates)
    return Sample([name or "_" for name in names], list(columns), has_text_dates)


def _matrix(values: Array) -> Sample:
    return Sample(["X"], [values if values.dtype == np.float32 else values.astype(np.float64)])


def _columns_that(test: Callable[[Column], bool], readers: list[BaseEstimator]) -> set[int]:
    encoders = [step._current_model().encoder for step in readers if isinstance(step, BaseNetwork)]
    schemas = [encoder.schema for encoder in encoders if isinstance(encoder, TableEncoder)]
    return {j for schema in schemas for j, column in enumerate(schema.columns) if test(column)}


def _is_numeric(raw: Raw) -> bool:
    if isinstance(raw, Numeric):
        return raw.kind in (Kind.NUMBER, Kind.BOOLEAN)
    return not raw.declared and set(raw.kinds) <= {Kind.NUMBER, Kind.BOOLEAN, None}


def _as_numpy(table: object, j: int) -> Array:
    if is_pandas_dataframe(table):  # narwhals would refuse a name that occurs twice
        return np.asarray(table.iloc[:, j])
    return np.asarray(nw.from_native(table, pass_through=True)[:, j])  # type: ignore[index]


def _as_text(value: Level | None, kind: Kind | None, cell: object) -> str:
    return "" if value is None else str(cell if kind is Kind.DATE else value)


def _column(raw: Raw, own: Array, is_text: bool) -> Array:
    """Keep NumPy's own numbers and booleans; anything else becomes text or float64."""
    if is_text or (isinstance(raw, Coded) and Kind.CATEGORY in raw.kinds):
        coded = as_coded(raw)
        texts = list(map(_as_text, coded.values, coded.kinds, coded.cells, strict=True))
        return np.array(texts, object)[coded.codes, None]
    if own.dtype.kind in "biuf":
        return own[:, None]
    if isinstance(raw, Numeric):
        return raw.values.astype(np.float64)[:, None]
    numbers = [value if kind else None for value, kind in zip(raw.values, raw.kinds, strict=True)]
    return np.array(numbers, np.float64)[raw.codes, None]
