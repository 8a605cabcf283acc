"""The running mean and sample variance of columns."""

from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._kernels.records import MEAN
from .._kernels.tiles import chunk_rows, for_kernel
from .._typing import Array, Csr, Matrix


class Moments(NamedTuple):
    """What z-scores need."""

    sums: Array  # for each column its weight, its mean and its summed squared deviations
    n_rows: int
    total_weight: float
    variance: Array
    scale: Array  # the standard deviation, or at least 1 if that is mere rounding

    @classmethod
    def empty(cls, n_columns: int) -> Moments:
        """Return the moments of no rows."""
        return cls(np.zeros((3, n_columns)), 0, 0.0, np.zeros(n_columns), np.ones(n_columns))

    @property
    def mean(self) -> Array:
        """Each column's mean."""
        return self.sums[MEAN, :]

    def after(self, X: Matrix, weights: Array) -> Moments:
        """Return the moments once they have seen these checked rows too."""
        sums = self.sums.copy()
        if isinstance(X, np.ndarray):
            _observe_dense(sums, X, weights)
        else:
            _observe_sparse(sums, X, weights)
        if not np.isfinite(sums).all():
            column = np.isfinite(sums).all(axis=0).argmin()
            raise ValueError(
                f"The variance of column {column} of X is too large for float64. "
                "Rescale that column, or sample_weight if that is what is huge."
            )
        n_rows = self.n_rows + int(np.count_nonzero(weights))
        total_weight = self.total_weight + float(weights.sum())
        count, mean, squares = sums
        # Weights may sum to 1, so no row counts as less than one on average.
        degrees = count - min(1.0, total_weight / n_rows)
        variance = np.divide(squares, degrees, out=np.zeros_like(squares), where=degrees > 0)
        precision = np.finfo(np.float32).eps if X.dtype == np.float32 else 8 * np.finfo(float).eps
        sd, rounding = np.sqrt(variance), float(precision) * np.abs(mean)
        scale = np.where(sd > rounding, sd, np.maximum(rounding, 1.0))
        return Moments(sums, n_rows, total_weight, variance, scale)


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
