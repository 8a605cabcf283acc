"""Decide which rows an epoch visits, how often, and with what weight."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from . import _kernels
from ._kernels import Rows, SparseInputs
from ._typing import Array, Matrix


def as_counts(weights: Array) -> Array:
    """Return how many rows each row stands for, without making the table much larger.

    Whole numbers are counts already. Of relative weights the median counts as one
    row, so that their scale does not matter and a few heavy rows drown no others.
    """
    n_rows, total = int(np.count_nonzero(weights)), weights.sum()
    limit = max(4 * n_rows, 10_000)
    if total <= limit and (weights == np.rint(weights)).all():
        return weights
    shares = weights / total
    typical: float = max(float(np.median(shares[weights > 0])), 1 / limit)
    return np.asarray(shares * np.maximum(1 / typical, n_rows))


def in_given_order(inputs: Any, targets: Array, weights: Array, dtype: Any) -> Rows:
    """Visit each row of positive weight once."""
    return Rows(inputs, targets, weights.astype(dtype), weights.nonzero()[0].copy())


def for_fit(inputs: Any, targets: Array, counts: Array, dtype: Any, shuffle: bool) -> Rows:
    """Return rows whose weights average 1 over an epoch's visits.

    Before shuffling, the rows are sorted by their content, and one that stands for
    several is visited as often. So the model does not depend on the order of the
    rows, whole-number weights equal repeated rows, and no row swamps its batch.
    """
    visits, weights = counts.nonzero()[0].copy(), counts
    if shuffle:
        repeats = np.maximum(np.rint(counts), 1)
        visits = visits[_content_keys(inputs, targets)[visits].argsort()]
        visits, weights = visits.repeat(repeats[visits].astype(np.intp)), counts / repeats
    return Rows(inputs, targets, (weights / weights[visits].mean()).astype(dtype), visits)


def _content_keys(inputs: Any, targets: Array) -> Array:
    """Project the rows on a fixed direction. Unlike a hash, this order survives rounding."""
    if isinstance(inputs, SparseInputs):
        stored = _stored_cells(inputs)
        keys = stored @ _direction(stored.shape[1])
    else:
        keys = np.empty(len(inputs))
        _kernels.project(inputs, _direction(inputs.shape[1]), keys)
    return np.asarray(keys + 1e-9 * np.einsum("ij,j->i", targets, _direction(targets.shape[1])))


def _stored_cells(inputs: SparseInputs) -> Matrix:
    shape = len(inputs.indptr) - 1, inputs.offset.size - 1
    return sparse.csr_array((inputs.data, inputs.indices, inputs.indptr), shape=shape)


def root_mean_square(rows: Rows) -> float:
    """Return the typical size of a visited input, for inputs that were not centred."""
    table = _stored_cells(rows.inputs) if isinstance(rows.inputs, SparseInputs) else rows.inputs
    squares = row_norms(table, squared=True)[rows.visits]
    return float(np.sqrt(squares.mean(dtype=np.float64) / table.shape[1]))


def _direction(size: int) -> Array:
    """Return numbers of which no two small whole combinations are equal."""
    return np.asarray(np.sin(np.arange(1.0, size + 1)))


def hold_out(strata: Array, weights: Array, fraction: float, seed: int) -> Array:
    """Mark a stratified ``fraction`` of the weighted rows, leaving each class two or more."""
    rows = np.random.default_rng(seed).permutation(weights.nonzero()[0])
    strata = strata[rows]
    by_stratum = strata.argsort(kind="stable")
    rows, strata, sizes = rows[by_stratum], strata[by_stratum], np.bincount(strata)
    quota = np.minimum(np.floor(fraction * sizes + 0.5), sizes - 2)
    rank = np.arange(len(rows)) - (sizes.cumsum() - sizes)[strata]
    held = np.zeros(len(weights), bool)
    held[rows[rank < quota[strata]]] = True
    if not held.any():
        raise ValueError(
            f"early_stopping has no rows to watch: validation_fraction={fraction} of each class "
            f"is less than one row (n_samples={len(rows)}). Raise it, or pass X_val and y_val."
        )
    return held
