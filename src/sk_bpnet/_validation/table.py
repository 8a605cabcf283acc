"""Open any kind of ``X``."""

import numpy as np
from scipy import sparse

from .arrays import check_sparse
from .frames import as_table, shape_and_names
from .header import Header


def open_table(X: object) -> tuple[object, Header, int]:
    """Return a frame, a 2-d array or a sound CSR matrix; its header; and its number of rows."""
    if type(X) is not np.ndarray and sparse.issparse(X):
        matrix = check_sparse(X)
        return matrix, Header(matrix.shape[1], None), matrix.shape[0]
    table = as_table(X)
    (n_rows, n_features), names = shape_and_names(table)
    return table, Header(n_features, names), n_rows
