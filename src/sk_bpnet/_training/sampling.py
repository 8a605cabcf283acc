"""Put the rows in an order that follows from their content."""

import numpy as np
from sklearn.utils.extmath import row_norms

from .. import _kernels
from .._encoding.scaling import stored_values
from .._kernels.records import Inputs, SparseInputs
from .._typing import Array


def content_keys(inputs: Inputs) -> Array:
    """Project the rows on a fixed direction. Unlike a hash, this order survives rounding."""
    if isinstance(inputs, SparseInputs):
        stored = stored_values(inputs)
        return np.asarray(stored @ _direction(stored.shape[1]))
    keys = np.empty(len(inputs.values))
    _kernels.project(inputs.values, _direction(inputs.values.shape[1]), keys)
    return keys


def by_content(keys: Array, targets: Array, groups: Array | None, repeats: Array) -> Array:
    """Sort the rows by their keys, then targets and groups, and take each as often as it was seen.

    All that follows from positions in this order is the same for any order of the rows, and for
    whole-number weights as for repeated rows.
    """
    rows = repeats.nonzero()[0]
    rows = rows[keys[rows].argsort()]
    is_first = starts_of_runs(keys[rows])
    if not is_first.all():
        is_tied = ~is_first | np.append(~is_first[1:], False)
        tied = rows[is_tied]
        target_keys = np.einsum("ij,j->i", targets[tied], _direction(targets.shape[1]))
        last = [] if groups is None else [groups[tied]]
        rows[is_tied] = tied[np.lexsort([*last, target_keys, keys[tied]])]
    return rows.repeat(repeats[rows].astype(np.intp)) if repeats.max() > 1 else rows


def starts_of_runs(values: Array) -> Array:
    """Mark each value that differs from the one before; ``np.unique`` takes far more memory."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def _direction(size: int) -> Array:
    """Return numbers of which no two small whole combinations are equal."""
    return np.asarray(np.sin(np.arange(1.0, size + 1)))


def root_mean_square(inputs: Inputs, samples: Array) -> float:
    """Return the typical size of inputs that match their features one to one."""
    table = stored_values(inputs) if isinstance(inputs, SparseInputs) else inputs.values
    squares = row_norms(table, squared=True)[samples]
    return float(np.sqrt(squares.mean(dtype=np.float64) / table.shape[1]))
