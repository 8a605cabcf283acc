"""Decide which rows an epoch sample_indices, how often, and with what weight."""

import numpy as np
from sklearn.utils.extmath import row_norms

from .. import _kernels
from .._encoding.scaling import stored_values
from .._kernels.records import SLOPE, DenseInputs, Inputs, Rows, SparseInputs
from .._typing import Array

# One row in five holdout the penalty, but more than this many would add little.
_HOLD_EVERY, _MOST_HELD = 5, 4000
_TARGET_KEY = 1e-9  # so that a target only decides the order among equal rows


def in_given_order(rows: Rows, weights: Array) -> Rows:
    """Visit each row of positive weight once."""
    return rows._replace(
        weights=weights.astype(rows.targets.dtype), sample_indices=weights.nonzero()[0].copy()
    )


def for_fit(rows: Rows, counts: Array, keys: Array | None) -> Rows:
    """Return rows whose weights average 1 over an epoch's sample_indices.

    Given ``content_keys``, the rows are sorted by them, and one that stands for several is
    visited as often. So after shuffling the model does not depend on the order of the rows,
    whole-number weights equal repeated rows, and no row swamps its batch.
    """
    sample_indices, weights = counts.nonzero()[0].copy(), counts
    if keys is not None:
        sample_indices = sample_indices[_order_keys(keys, rows.targets)[sample_indices].argsort()]
        if counts.max() >= 1.5:
            repeats = np.maximum(np.rint(counts), 1)
            sample_indices, weights = (
                sample_indices.repeat(repeats[sample_indices].astype(np.intp)),
                counts / repeats,
            )
    weights = (weights / weights[sample_indices].mean()).astype(rows.targets.dtype)
    return rows._replace(weights=weights, sample_indices=sample_indices)


def _order_keys(keys: Array, targets: Array) -> Array:
    return np.asarray(
        keys + _TARGET_KEY * np.einsum("ij,j->i", targets, _direction(targets.shape[1]))
    )


def content_keys(inputs: Inputs) -> Array:
    """Project the rows on a fixed direction. Unlike a hash, this order survives rounding."""
    if isinstance(inputs, SparseInputs):
        stored = stored_values(inputs)
        return np.asarray(stored @ _direction(stored.shape[1]))
    keys = np.empty(len(inputs.values))
    _kernels.project(inputs.values, _direction(inputs.values.shape[1]), keys)
    return keys


def root_mean_square(inputs: Inputs, sample_indices: Array) -> float:
    """Return the typical size of a visited input, for inputs that were not standardised."""
    if isinstance(inputs, DenseInputs) and len(inputs.sources):
        # These cells are about z-scores, and each column's first unit gives it its size.
        slopes = inputs.shapes[np.unique(inputs.sources, return_index=True)[1], SLOPE]
        return float(np.sqrt(np.mean(np.minimum(slopes, 1) ** 2)))
    table = stored_values(inputs) if isinstance(inputs, SparseInputs) else inputs.values
    squares = row_norms(table, squared=True)[sample_indices]
    return float(np.sqrt(squares.mean(dtype=np.float64) / table.shape[1]))


def set_aside(sample_indices: Array, keys: Array, strata: Array) -> tuple[Array, Array, Array]:
    """Part the samples into the held-out ones, the number of each one's row, and the rest.

    The choice goes by content, so that equal rows stay together. It takes from each stratum
    alike, and nothing from a tiny one.
    """
    ordered = sample_indices[keys[sample_indices].argsort(kind="stable")]
    is_first = _starts_of_runs(keys[ordered])
    every = max(_HOLD_EVERY, int(np.count_nonzero(is_first)) // _MOST_HELD)
    held = _each_nth_within(strata[ordered[is_first]], every)[is_first.cumsum() - 1]
    is_held = np.zeros(len(keys), bool)
    is_held[ordered[held]] = True
    return ordered[held], is_first[held].cumsum() - 1, sample_indices[~is_held[sample_indices]]


def _each_nth_within(strata: Array, n: int) -> Array:
    """Mark members number ``n``, ``2 n`` and so on of each stratum."""
    marked = np.zeros(len(strata), bool)
    for members in _members(strata):
        marked[members[n - 1 :: n]] = True
    return marked


def imbalance(rows: Rows, keys: Array, classes: Array) -> float:
    """Return by what factor weighting up rare classes shrinks the effective number of rows."""
    classes = classes[rows.sample_indices]
    shares = np.bincount(classes, rows.weights[rows.sample_indices]) / len(classes)
    shares = np.minimum(shares, 1 / len(shares))  # more than that would drown the other classes
    keys = keys[rows.sample_indices] + _TARGET_KEY * classes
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
