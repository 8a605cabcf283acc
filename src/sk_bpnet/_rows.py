"""Decide which rows an epoch visits, how often, and with what weight."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from . import _kernels
from ._kernels.records import SLOPE, DenseInputs, Inputs, Rows, SparseInputs
from ._typing import Array

# Weights become repeated visits up to this many for each row, or this many in all.
_MOST_REPEATS, _FEW_VISITS = 4, 10_000
# One row in five judges the penalty, but more than this many would add little.
_JUDGE_EVERY, _MOST_JUDGES = 5, 4000
_TARGET_KEY = 1e-9  # so that a target only decides the order among equal rows


def are_counts(weights: Array) -> bool:
    """Tell whether weights stand for repeated rows: whole numbers, and not too large."""
    return bool(weights.sum() <= _most_visits(weights) and (weights == np.rint(weights)).all())


def _most_visits(weights: Array) -> int:
    return max(_MOST_REPEATS * int(np.count_nonzero(weights)), _FEW_VISITS)


def as_counts(weights: Array) -> Array:
    """Return how many rows each row stands for, without making the table much larger.

    Of relative weights the median counts as one row, so that their scale does not matter and
    a few heavy rows drown no others.
    """
    if are_counts(weights):
        return weights
    shares = weights / weights.sum()
    typical: float = max(float(np.median(shares[weights > 0])), 1 / _most_visits(weights))
    return np.asarray(shares * max(1 / typical, np.count_nonzero(weights)))


def in_given_order(rows: Rows, weights: Array) -> Rows:
    """Visit each row of positive weight once."""
    return rows._replace(
        weights=weights.astype(rows.targets.dtype), visits=weights.nonzero()[0].copy()
    )


def for_fit(rows: Rows, counts: Array, keys: Array | None) -> Rows:
    """Return rows whose weights average 1 over an epoch's visits.

    Given ``content_keys``, the rows are sorted by them, and one that stands for several is
    visited as often. So after shuffling the model does not depend on the order of the rows,
    whole-number weights equal repeated rows, and no row swamps its batch.
    """
    visits, weights = counts.nonzero()[0].copy(), counts
    if keys is not None:
        visits = visits[_order_keys(keys, rows.targets)[visits].argsort()]
        if counts.max() >= 1.5:
            repeats = np.maximum(np.rint(counts), 1)
            visits, weights = visits.repeat(repeats[visits].astype(np.intp)), counts / repeats
    weights = (weights / weights[visits].mean()).astype(rows.targets.dtype)
    return rows._replace(weights=weights, visits=visits)


def _order_keys(keys: Array, targets: Array) -> Array:
    return np.asarray(
        keys + _TARGET_KEY * np.einsum("ij,j->i", targets, _direction(targets.shape[1]))
    )


def content_keys(inputs: Inputs) -> Array:
    """Project the rows on a fixed direction. Unlike a hash, this order survives rounding."""
    if isinstance(inputs, SparseInputs):
        stored = stored_cells(inputs)
        return np.asarray(stored @ _direction(stored.shape[1]))
    keys = np.empty(len(inputs.cells))
    _kernels.project(inputs.cells, _direction(inputs.cells.shape[1]), keys)
    return keys


def stored_cells(inputs: SparseInputs) -> sparse.csr_array:
    """Return the inputs without their offsets."""
    shape = len(inputs.indptr) - 1, inputs.offset_indices[-1]
    return sparse.csr_array((inputs.data, inputs.indices, inputs.indptr), shape=shape)


def root_mean_square(inputs: Inputs, visits: Array) -> float:
    """Return the typical size of a visited input, for inputs that were not standardised."""
    if isinstance(inputs, DenseInputs) and len(inputs.sources):
        # These cells are about z-scores, and each column's first unit gives it its size.
        slopes = inputs.shapes[np.unique(inputs.sources, return_index=True)[1], SLOPE]
        return float(np.sqrt(np.mean(np.minimum(slopes, 1) ** 2)))
    table = stored_cells(inputs) if isinstance(inputs, SparseInputs) else inputs.cells
    squares = row_norms(table, squared=True)[visits]
    return float(np.sqrt(squares.mean(dtype=np.float64) / table.shape[1]))


def set_aside(visits: Array, keys: Array, strata: Array) -> tuple[Array, Array, Array]:
    """Part the visits into judges of the penalty, the number of each judge's row, and the rest.

    The choice goes by content, so that equal rows stay together. It takes from each stratum
    alike, and nothing from a tiny one.
    """
    ordered = visits[keys[visits].argsort(kind="stable")]
    is_first = _starts_of_runs(keys[ordered])
    every = max(_JUDGE_EVERY, int(np.count_nonzero(is_first)) // _MOST_JUDGES)
    held = _each_nth_within(strata[ordered[is_first]], every)[is_first.cumsum() - 1]
    is_judge = np.zeros(len(keys), bool)
    is_judge[ordered[held]] = True
    return ordered[held], is_first[held].cumsum() - 1, visits[~is_judge[visits]]


def _each_nth_within(strata: Array, n: int) -> Array:
    """Mark members number ``n``, ``2 n`` and so on of each stratum."""
    marked = np.zeros(len(strata), bool)
    for members in _members(strata):
        marked[members[n - 1 :: n]] = True
    return marked


def imbalance(rows: Rows, keys: Array, classes: Array) -> float:
    """Return by what factor weighting up rare classes shrinks the effective number of rows."""
    classes = classes[rows.visits]
    shares = np.bincount(classes, rows.weights[rows.visits]) / len(classes)
    shares = np.minimum(shares, 1 / len(shares))  # more than that would drown the other classes
    keys = keys[rows.visits] + _TARGET_KEY * classes
    order = keys.argsort(kind="stable")
    distinct = np.bincount(classes[order[_starts_of_runs(keys[order])]], minlength=len(shares))
    return max(1.0, float(distinct.sum() * (shares**2 / np.maximum(distinct, 1)).sum()))


def _starts_of_runs(values: Array) -> Array:
    """Mark each value that differs from the one before; ``np.unique`` takes far more memory."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def _members(strata: Array) -> list[Array]:
    """Return the places of each stratum's members, in order."""
    return np.split(strata.argsort(kind="stable"), np.bincount(strata).cumsum())


def _direction(size: int) -> Array:
    """Return numbers of which no two small whole combinations are equal."""
    return np.asarray(np.sin(np.arange(1.0, size + 1)))


def hold_out(strata: Array, weights: Array, fraction: float, seed: int) -> Array:
    """Mark a stratified ``fraction`` of the weighted rows, leaving each class two or more."""
    rows = np.random.default_rng(seed).permutation(weights.nonzero()[0])
    held = np.zeros(len(weights), bool)
    for members in _members(strata[rows]):
        quota = min(int(fraction * len(members) + 0.5), max(len(members) - 2, 0))
        held[rows[members[:quota]]] = True
    if not held.any():
        raise ValueError(
            f"early_stopping has no rows to watch: validation_fraction={fraction} of each class "
            f"is less than one row (n_samples={len(rows)}). Raise it, or pass X_val and y_val."
        )
    return held
