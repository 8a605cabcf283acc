"""Check the caller's ``X`` and ``sample_weight``, and never change them."""

from datetime import date, time, timedelta
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from ._typing import Array, Matrix

_CHUNK_CELLS = 2**16
_DATE_TYPES = (date, time, timedelta, np.datetime64, np.timedelta64)
_NAN = (
    "X contains NaN (a missing value) in column {}. Put an imputer, such as "
    "sklearn.impute.SimpleImputer, first in the Pipeline."
)
_INFINITY = (
    "X contains infinity in column {}. Put a FunctionTransformer that clips it, or one that "
    "turns it into NaN and then a SimpleImputer, first in the Pipeline."
)
_TEXT = (
    "X contains text in column {}, such as the string {!r}. Put a ColumnTransformer with an "
    "encoder for that column, such as OneHotEncoder, first in the Pipeline."
)
_DATES = (
    "X contains dates or times in column {}. Put a ColumnTransformer that turns them into "
    "numbers, for example with skrub's DatetimeEncoder, first in the Pipeline."
)


def check_features(estimator: Any, X: Any, *, reset: bool, allow_nan: bool = False) -> Matrix:
    """Return ``X`` as a numeric array or a CSR matrix; record or check its columns."""
    checked = X if _is_plain_table(X) else _convert(estimator, X)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    if sparse.issparse(checked) and not checked.has_canonical_format:
        checked = checked.copy()
        checked.sum_duplicates()
    _check_finite(checked, getattr(X, "columns", None), allow_nan)
    return checked


def _is_plain_table(X: Any) -> bool:
    """Tell whether ``check_array``, which takes longer than a small prediction, is needless."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"


def _convert(estimator: Any, X: Any) -> Matrix:
    try:
        converted = check_array(
            X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator, input_name="X"
        )
        if converted.dtype.kind == "O":  # as from a list that holds None
            converted = converted.astype(np.float64)
    except (TypeError, ValueError):
        _refuse_non_numbers(X)
        raise
    if converted.dtype.kind not in "biuf":
        _refuse_non_numbers(converted)
    return converted


def _refuse_non_numbers(X: Any) -> None:
    """Raise a helpful error if text, dates or gaps are why ``X`` did not convert."""
    cells = np.asarray(X)
    if cells.ndim != 2:
        return
    for j in range(cells.shape[1]):
        name = _column_name(getattr(X, "columns", None), j)
        for cell in cells[:, j]:
            if type(cell).__name__ == "NAType":
                raise ValueError(_NAN.format(name))
            if isinstance(cell, str | bytes) and not _reads_as_number(cell):
                raise ValueError(_TEXT.format(name, str(cell)[:40]))
            if isinstance(cell, _DATE_TYPES):
                raise ValueError(_DATES.format(name))
    if cells.dtype.kind in "US":
        raise ValueError(_TEXT.format(0, str(cells[0, 0])))


def _reads_as_number(text: str | bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _check_finite(X: Matrix, names: Any, allow_nan: bool) -> None:
    values = X.data if sparse.issparse(X) else X
    if values.dtype.kind != "f":
        return
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()):  # one pass and no copy
            return
    for is_bad, message in [(np.isinf, _INFINITY), *([] if allow_nan else [(np.isnan, _NAN)])]:
        bad = is_bad(values)
        if bad.any():
            column = X.indices[bad].min() if sparse.issparse(X) else bad.any(axis=0).argmax()
            raise ValueError(message.format(_column_name(names, column)))


def _column_name(names: Any, column: int) -> str:
    return str(column) if names is None else repr(list(names)[column])


def check_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Array:
    """Return one finite, non-negative weight for each row."""
    if weights is None:
        return np.ones(n_rows)
    try:
        checked = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), one per row; got {checked.shape}.")
    with np.errstate(all="ignore"):
        if not np.isfinite(checked.sum()):
            raise ValueError(f"{name} must be finite, but it holds or sums to NaN or infinity.")
    if checked.min() < 0:
        raise ValueError(f"{name} must not be negative; got {checked.min()}.")
    return checked


def require_some_weight(weights: Array, name: str = "sample_weight") -> None:
    """Refuse weights that leave no row."""
    if not weights.any():
        raise ValueError(f"{name} is zero for every row; at least one weight must be positive.")


def chunk_rows(n_columns: int) -> int:
    """Return how many rows to convert at a time so that they stay in the cache."""
    return max(1, _CHUNK_CELLS // n_columns)


def for_kernel(values: Any, dtype: Any = np.float64) -> Array:
    """Return a read-only C-ordered view or copy: each other kind of array would compile anew."""
    view = np.require(values, dtype, ["C", "A", "E"]).view()
    view.flags.writeable = False
    return view
