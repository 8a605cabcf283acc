"""Turn checked rows into the network's inputs: z-scored, squashed and narrowed."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from . import _kernels
from ._data import chunk_rows, for_kernel
from ._kernels import SparseInputs
from ._threads import for_each_chunk
from ._typing import Array, Matrix


class Conditioner(NamedTuple):
    """The way from a raw column to an input unit."""

    mean: Array
    factor: Array
    squash: float

    @classmethod
    def of(cls, standardizer: Any, squash: float | None, n_features: int) -> "Conditioner":
        """Combine a fitted standardiser and a squash, either of which may be None."""
        if standardizer is None:
            return cls(np.zeros(n_features), np.ones(n_features), squash or np.inf)
        return cls(np.array(standardizer.mean_), 1 / standardizer.scale_, squash or np.inf)

    def inputs(self, X: Matrix, dtype: Any, n_threads: int = 1) -> Array | SparseInputs:
        """Return the inputs for ``X``. The arithmetic is in float64 whatever ``dtype`` is."""
        if sparse.issparse(X):
            return self._sparse_inputs(X, dtype)
        inputs = np.empty(X.shape, dtype)

        def convert(chunk: slice) -> None:
            _kernels.condition(for_kernel(X[chunk]), *self, inputs[chunk])

        for_each_chunk(convert, len(X), chunk_rows(X.shape[1]), n_threads)
        return inputs

    def _sparse_inputs(self, X: Matrix, dtype: Any) -> SparseInputs:
        """Centre without filling in zeros: store what a zero becomes once, as an offset."""
        n_rows, n_features = X.shape
        columns = X.indices.astype(np.intp)
        offset = self._cells(np.zeros(n_features), slice(None))
        # A column without zeros needs no offset, and a huge one would cancel its digits.
        offset[np.bincount(columns, minlength=n_features) == n_rows] = 0
        stored = self._cells(X.data, columns) - offset[columns]
        with np.errstate(over="ignore"):  # an infinity is reported when training meets it
            data, row = stored.astype(dtype), np.append(offset, 1).astype(dtype)[None]
        return SparseInputs(data, columns, X.indptr.astype(np.intp), row)

    def _cells(self, values: Array, columns: Array | slice) -> Array:
        cells = np.empty(len(values))
        mean, factor = self.mean[columns], self.factor[columns]
        _kernels.condition(for_kernel(values[None]), mean, factor, self.squash, cells[None])
        return cells
