"""The method's z-score."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _kernels
from ._data import (
    Header,
    check_finite,
    check_numbers,
    check_weights,
    chunk_rows,
    for_kernel,
    require_some_weight,
)
from ._format import marked, unmarked
from ._typing import Array, Csr, Matrix


class _CannotCenterError(ValueError, TypeError):
    """``StandardScaler`` refuses sparse input with the one, other estimators with the other."""


class Standardizer(StandardScaler):  # type: ignore[misc]
    """Scale each column to ``(x - mean) / sd``, with the sample standard deviation.

    This is ``StandardScaler`` with the divisor ``n - 1``, as in R's ``sd``, in place
    of ``n``. A constant column is centred and left unscaled. NaN is passed over in
    ``fit`` and kept in ``transform``.

    Parameters
    ----------
    with_mean : bool, default=True
        Subtract the mean. Sparse input needs ``False``.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of each column.
    var_ : ndarray of shape (n_features,)
        The sample variance of each column.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by: its sample standard deviation, or 1 if it is
        constant up to rounding (more, where rounding errors themselves exceed 1).
    n_samples_seen_ : float
        The sum of the weights seen, which without weights is the number of rows.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if ``X`` had any.

    Examples
    --------
    >>> from sk_bpnet import Standardizer
    >>> Standardizer().fit_transform([[1.0], [2.0], [3.0]]).ravel()
    array([-1.,  0.,  1.])
    """

    # Not parameters here, but the inherited methods read them.
    copy = True
    with_std = True

    def __init__(self, *, with_mean: bool = True) -> None:
        self.with_mean = with_mean

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Compute each column's mean and standard deviation.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows. ``n`` is then the larger of their sum and the number
            of rows with a positive weight.

        Returns
        -------
        self : Standardizer
            The fitted transformer.
        """
        return self._fit(X, sample_weight, reset=True)

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows to the running mean and standard deviation.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, as in ``fit``.

        Returns
        -------
        self : Standardizer
            The fitted transformer.
        """
        return self._fit(X, sample_weight, reset=not hasattr(self, "scale_"))

    def transform(self, X: ArrayLike, copy: bool | None = None) -> Matrix:
        """Return the z-scores, in float32 for float32 input and otherwise in float64.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        copy : bool, default=None
            ``False`` lets a writable float ``X`` be overwritten with the result.

        Returns
        -------
        Z : {ndarray, sparse matrix} of shape (n_samples, n_features)
            The standardised rows.
        """
        check_is_fitted(self)
        table = self._check(X, reset=False)
        if not isinstance(table, np.ndarray):
            scaled: Csr = super().transform(table, copy=copy)
            return scaled
        # StandardScaler would round a large mean to float32 before subtracting it.
        z = table - (self.mean_ if self.with_mean else np.zeros(1))
        dtype = np.float32 if table.dtype == np.float32 else np.float64
        in_place = copy is False and table.dtype == dtype and table.flags.writeable
        out = table if in_place else z if dtype is np.float64 else np.empty_like(table)
        return np.asarray(np.divide(z, self.scale_, out=out, casting="same_kind"))

    def _check(self, X: ArrayLike, reset: bool) -> Matrix:
        table = check_numbers(X)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        check_finite(table, Header(table.shape[1], names), allow_nan=True)
        return table

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None, reset: bool) -> Self:
        if not isinstance(self.with_mean, bool | np.bool_):
            raise ValueError(f"with_mean must be True or False; got {self.with_mean!r}.")
        if self.with_mean and sparse.issparse(X):
            raise _CannotCenterError(
                "Cannot center sparse matrices: pass `with_mean=False` instead."
            )
        draft = self._draft()
        table = draft._check(X, reset)
        weights = check_weights(sample_weight, table.shape[0])
        if reset:
            require_some_weight(weights)
            draft._forget(table.shape[1])
        draft._observe(table, weights)
        self.__dict__ = draft.__dict__
        return self

    def _forget(self, n_features: int) -> None:
        self._moments, self._n_rows, self.n_samples_seen_ = np.zeros((3, n_features)), 0, 0.0

    def _draft(self) -> Self:
        """Return a shallow copy to fit on, so that a failure leaves the original whole."""
        draft = object.__new__(type(self))  # copy.copy is slow, through __getstate__
        draft.__dict__.update(vars(self))
        return draft

    def _observe(self, X: Matrix, weights: Array) -> None:
        """Add checked rows, replacing the fitted arrays rather than writing into them."""
        self._moments = self._moments.copy()
        if isinstance(X, np.ndarray):
            _observe_dense(self._moments, X, weights)
        else:
            _observe_sparse(self._moments, X, weights)
        if not np.isfinite(self._moments).all():
            column = np.isfinite(self._moments).all(axis=0).argmin()
            raise ValueError(
                f"The variance of column {column} of X is too large for float64. "
                "Rescale that column, or sample_weight if that is what is huge."
            )
        self._n_rows += int(np.count_nonzero(weights))
        self.n_samples_seen_ += float(weights.sum())
        count, self.mean_, squares = self._moments.copy()
        # Weights may sum to 1, so no row counts as less than one on average.
        degrees = count - min(1.0, self.n_samples_seen_ / self._n_rows)
        self.var_ = np.divide(squares, degrees, out=np.zeros_like(squares), where=degrees > 0)
        precision = np.finfo(np.float32).eps if X.dtype == np.float32 else 8 * np.finfo(float).eps
        sd, rounding = np.sqrt(self.var_), float(precision) * np.abs(self.mean_)
        self.scale_ = np.where(sd > rounding, sd, np.maximum(rounding, 1.0))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return marked(self.__dict__)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self.__dict__.update(unmarked(stored)[0])


def unfitted(header: Header) -> Standardizer:
    """Return a standardiser that knows its columns, and no rows yet."""
    standardizer = Standardizer()
    standardizer.__dict__.update(header.attributes())
    standardizer._forget(header.n_features)
    return standardizer


def with_rows(earlier: Standardizer, X: Matrix, weights: Array) -> Standardizer:
    """Return a new standardiser that has seen these checked rows as well."""
    draft = earlier._draft()
    draft._observe(X, weights)
    return draft


def _observe_dense(moments: Array, X: Array, weights: Array) -> None:
    step = chunk_rows(X.shape[1])
    for start in range(0, len(X), step):
        chunk = slice(start, start + step)
        _kernels.observe_rows(moments, for_kernel(X[chunk]), weights[chunk])


def _observe_sparse(moments: Array, X: Csr, weights: Array) -> None:
    """Add the stored cells, then each column's zeros as one heavy cell."""
    n_columns = X.shape[1]
    columns, cell_weights = for_kernel(X.indices, np.intp), weights.repeat(np.diff(X.indptr))
    _kernels.observe_cells(moments, columns, for_kernel(X.data), cell_weights)
    # Counted as well, since the difference of two sums of weights may be mere rounding.
    has_zeros = np.bincount(columns, cell_weights > 0, n_columns) < np.count_nonzero(weights)
    zero_weights = (weights.sum() - np.bincount(columns, cell_weights, n_columns)) * has_zeros
    every_column = for_kernel(np.arange(n_columns), np.intp)
    _kernels.observe_cells(moments, every_column, for_kernel(np.zeros(n_columns)), zero_weights)
