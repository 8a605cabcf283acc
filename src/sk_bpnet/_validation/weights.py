"""Check ``sample_weight``, and tell counts from relative weights."""

import numpy as np

from .._typing import Array

# Weights become repeated samples up to this many for each row, or this many in all.
_MOST_REPEATS, _FEW_SAMPLES = 4, 10_000


def check_weights(weights: object, n_rows: int, name: str = "sample_weight") -> Array:
    """Return one finite, non-negative weight for each row."""
    if weights is None:
        return np.ones(n_rows)
    try:
        checked = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), one per row; got {checked.shape}.")
    with np.errstate(all="ignore"):
        if not np.isfinite(checked.sum()):
            raise ValueError(f"{name} must be finite, but it holds or sums to NaN or infinity.")
    if checked.min() < 0:
        raise ValueError(f"{name} must not be negative; got {checked.min()}.")
    return checked


def require_some_weight(weights: Array, name: str = "sample_weight") -> None:
    """Refuse weights that leave no row."""
    if not weights.any():
        raise ValueError(f"{name} is zero for every row; at least one weight must be positive.")


def are_counts(weights: Array) -> bool:
    """Tell whether weights stand for repeated rows: whole numbers, and not too large."""
    return bool(weights.sum() <= _most_samples(weights) and (weights == np.rint(weights)).all())


def repeats_of(weights: Array) -> Array:
    """Return how often each row has been seen, of which relative weights say nothing."""
    return weights if are_counts(weights) else (weights > 0).astype(np.float64)


def _most_samples(weights: Array) -> int:
    return max(_MOST_REPEATS * int(np.count_nonzero(weights)), _FEW_SAMPLES)


def as_counts(weights: Array) -> Array:
    """Return how many rows each row stands for, without making the table much larger.

    Of relative weights the median counts as one row, so that their scale does not matter and
    a few heavy rows drown no others.
    """
    if are_counts(weights):
        return weights
    shares = weights / weights.sum()
    typical: float = max(float(np.median(shares[weights > 0])), 1 / _most_samples(weights))
    return np.asarray(shares * max(1 / typical, np.count_nonzero(weights)))
