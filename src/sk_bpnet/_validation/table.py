"""Open any kind of ``X``."""

import numpy as np
from scipy import sparse

from .arrays import check_sparse
from .frames import as_table, labels, shape
from .header import Header


def open_table(X: object) -> tuple[object, Header, int]:
    """Return a frame, a 2-d array or a sound CSR matrix; its header; and its number of rows."""
    if type(X) is not np.ndarray and sparse.issparse(X):
        matrix = check_sparse(X)
        return matrix, Header(matrix.shape[1], None), matrix.shape[0]
    table = as_table(X)
    n_rows, n_features = shape(table)
    return table, Header.of(n_features, labels(table)), n_rows
