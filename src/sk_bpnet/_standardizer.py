"""The method's z-score."""

from copy import copy
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._encoding.moments import Moments
from ._format import marked, unmarked
from ._typing import Csr, Matrix
from ._validation.arrays import check_finite, check_numbers
from ._validation.header import Header
from ._validation.table import open_table
from ._validation.weights import check_weights, require_some_weight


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

    _other_labels: list[int] | list[str] | None = None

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

    @property
    def set_callbacks(self) -> NoReturn:
        """Not offered: only ``StandardScaler``'s own ``fit`` calls callbacks."""
        raise AttributeError("Standardizer takes no callbacks.")

    def _check(self, X: ArrayLike, reset: bool) -> Matrix:
        table = check_numbers(X)
        _, header, _ = open_table(table if sparse.issparse(X) else X)
        if reset:
            self.__dict__.pop("feature_names_in_", None)
            self.__dict__.update(header.attributes(), _other_labels=header.other_labels)
        else:
            names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
            fitted = Header(self.n_features_in_, names, self._other_labels)
            fitted.check(header, type(self).__name__)
        check_finite(table, header, allow_nan=True)
        return table

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None, reset: bool) -> Self:
        if not isinstance(self.with_mean, bool | np.bool_):
            raise ValueError(f"with_mean must be True or False; got {self.with_mean!r}.")
        if self.with_mean and sparse.issparse(X):
            raise _CannotCenterError(
                "Cannot center sparse matrices: pass `with_mean=False` instead."
            )
        fitted = copy(self)  # so that a failure leaves this one whole
        table = fitted._check(X, reset)
        weights = check_weights(sample_weight, table.shape[0])
        if reset:
            require_some_weight(weights)
            earlier = Moments.empty(table.shape[1])
        else:
            earlier = Moments(
                self._moments, self._n_rows, self.n_samples_seen_, self.var_, self.scale_
            )
        self.__dict__ = vars(fitted) | _attributes(earlier.after(table, weights))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return marked(self.__dict__)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self.__dict__.update(unmarked(stored)[0])


def standardizer_of(moments: Moments, header: Header) -> Standardizer:
    """Return a fitted standardiser with its own copy of a model's statistics."""
    standardizer = Standardizer()
    standardizer.__dict__.update(header.attributes() | _attributes(moments))
    return standardizer


def _attributes(moments: Moments) -> dict[str, object]:
    return {
        "_moments": moments.sums,
        "_n_rows": moments.n_rows,
        "n_samples_seen_": moments.total_weight,
        "mean_": moments.mean.copy(),
        "var_": moments.variance.copy(),
        "scale_": moments.scale.copy(),
    }
