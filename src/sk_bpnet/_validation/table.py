"""Open any kind of ``X``."""

from scipy import sparse

from .arrays import check_sparse, is_plain_table
from .frames import as_table, labels, shape
from .header import Header


def open_table(X: object) -> tuple[object, Header, int]:
    """Return a frame, a 2-d array or a sound CSR matrix; its header; and its number of rows."""
    if is_plain_table(X):
        return X, Header(X.shape[1], None), len(X)
    if sparse.issparse(X):
        matrix = check_sparse(X)
        return matrix, Header(matrix.shape[1], None), matrix.shape[0]
    table = as_table(X)
    n_rows, n_features = shape(table)
    return table, Header.of(n_features, labels(table)), n_rows
