"""Check the caller's ``X`` and ``sample_weight``, and never change them."""

import copy
from datetime import date, time, timedelta
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from ._typing import Array, Csr, Matrix

_CHUNK_CELLS = 2**16
_DATE_TYPES = (date, time, timedelta, np.datetime64, np.timedelta64)
_NAN = (
    "X contains NaN (a missing value) in column {}. Use encoding='auto', or put an imputer, such "
    "as sklearn.impute.SimpleImputer, first in the Pipeline."
)
INFINITY = (
    "X contains infinity in column {}. Clip it, or replace it with NaN to make it a gap; in a "
    "Pipeline, a FunctionTransformer can do that."
)
_TEXT = (
    "X contains text in column {}, such as the string {!r}. Give it to a network with "
    "encoding='auto', or put an encoder for that column, such as OneHotEncoder, first in the "
    "Pipeline."
)
_DATES = (
    "X contains dates or times in column {}. Give them to a network with encoding='auto', or put "
    "a step that turns them into numbers, such as skrub's DatetimeEncoder, first in the Pipeline."
)


class Header(NamedTuple):
    """The columns of a table, as scikit-learn sees them."""

    n_features: int
    names: list[str] | None

    def attributes(self) -> dict[str, object]:
        """Return the fitted attributes that record the columns."""
        named = {} if self.names is None else {"feature_names_in_": np.array(self.names, object)}
        return {"n_features_in_": self.n_features, **named}

    def check(self, found: "Header", X: object, owner: str) -> None:
        """Compare the header ``found`` in ``X``, with scikit-learn's errors and warnings."""
        if found != self:  # it is asked only then, since it takes longer than a small prediction
            stand_in = type(owner, (BaseEstimator,), self.attributes())()
            validate_data(stand_in, X, reset=False, skip_check_array=True)

    def name(self, column: int) -> str:
        """Return a column's name or number, for a message."""
        return str(column) if self.names is None else repr(self.names[column])


def check_numbers(X: object) -> Matrix:
    """Return ``X`` as a numeric array, with NaN for a masked cell, or as a sound CSR matrix."""
    if sparse.issparse(X):
        return check_sparse(X)
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        return np.where(np.ma.getmaskarray(X), np.nan, _convert(X.data))
    return X if _is_plain_table(X) else _convert(X)


def check_sparse(X: sparse.sparray) -> Csr:
    """Return a CSR matrix whose indices are sorted, distinct and within bounds."""
    _check_indices(X)
    if X.format != "csr" or X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    checked: Csr = X
    return checked


def _check_indices(X: sparse.sparray) -> None:
    """Refuse what would make SciPy's loops, or ours, reach outside an array."""
    try:
        if X.format == "coo":
            sparse.coo_array((X.data, (X.row, X.col)), X.shape)
        elif hasattr(X, "check_format"):
            copy.copy(X).check_format()  # it tidies the matrix as well
            if (X.indptr[1:] < X.indptr[:-1]).any():  # which SciPy skips if the last is 0
                raise ValueError("indptr must not fall")
        elif X.format == "lil":
            X.tocsr().check_format()
    except ValueError as error:
        raise ValueError(f"Got a damaged sparse matrix with a bad index: {error}.") from error


def _is_plain_table(X: object) -> TypeGuard[Array]:
    """Tell whether ``check_array``, which takes longer than a small prediction, is needless."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"


def _convert(X: object) -> Array:
    try:
        converted: Array = check_array(X, ensure_all_finite=False, input_name="X")
        if converted.dtype.kind == "O":  # as from a list that holds None
            converted = converted.astype(np.float64)
    except (TypeError, ValueError):
        _refuse_non_numbers(X)
        raise
    if converted.dtype.kind not in "biuf":
        _refuse_non_numbers(converted)
    return converted


def _refuse_non_numbers(X: object) -> None:
    """Raise a helpful error if text, dates or gaps are why ``X`` did not convert."""
    cells = np.asarray(X)
    if cells.ndim != 2:
        return
    header = Header(cells.shape[1], list(X.columns) if hasattr(X, "columns") else None)
    for j in range(header.n_features):
        name = header.name(j)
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


def check_finite(X: Matrix, header: Header, *, allow_nan: bool) -> None:
    """Refuse infinity and perhaps NaN, naming the column."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.dtype.kind != "f":
        return
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()):  # one pass and no copy
            return
    for is_bad, message in [(np.isinf, INFINITY), *([] if allow_nan else [(np.isnan, _NAN)])]:
        bad = is_bad(values)
        if bad.any():
            column = bad.any(axis=0).argmax() if isinstance(X, np.ndarray) else X.indices[bad].min()
            raise ValueError(message.format(header.name(int(column))))


def check_weights(weights: object, n_rows: int, name: str = "sample_weight") -> Array:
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


def for_kernel(values: Array, dtype: DTypeLike = np.float64) -> Array:
    """Return a read-only C-ordered view or copy: each other kind of array would compile anew."""
    view = np.ascontiguousarray(values, dtype)
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view
