"""Check an ``X`` of numbers, dense or sparse."""

import copy
from datetime import date, time, timedelta
from typing import TypeGuard

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from .._typing import Array, Csr, Matrix
from .header import Header

_DATE_TYPES = (date, time, timedelta, np.datetime64, np.timedelta64)
_NAN = (
    "X contains NaN (a missing value) in column {}. Use encoding='auto', or put an imputer, such "
    "as sklearn.impute.SimpleImputer, first in the Pipeline."
)
INFINITY = (
    "X contains infinity in column {}. Clip it, or replace it with NaN to mark it as missing; in a "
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


def check_numbers(X: object) -> Matrix:
    """Return ``X`` as a numeric array, with NaN for a masked cell, or as a sound CSR matrix."""
    if sparse.issparse(X):
        return check_sparse(X)
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        return np.where(np.ma.getmaskarray(X), np.nan, _convert(X.data))
    return X if is_plain_table(X) else _convert(X)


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


def is_plain_table(X: object) -> TypeGuard[Array]:
    """Tell whether ``check_array``, which takes longer than a small prediction, is needless."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"


def _convert(X: object) -> Array:
    try:
        converted: Array = check_array(X, ensure_all_finite=False, input_name="X")
        if converted.dtype.kind == "O":  # as from a list that holds None
            converted = converted.astype(np.float64)
    except TypeError, ValueError:
        _refuse_non_numbers(X)
        raise
    if converted.dtype.kind not in "biuf":
        _refuse_non_numbers(converted)
    return converted


def _refuse_non_numbers(X: object) -> None:
    """Raise a helpful error if text, dates or missing values are why ``X`` did not convert."""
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
