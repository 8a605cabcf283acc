"""Columns: their statistics, and their way into the network."""

from functools import partial

import numpy as np

from .._typing import Array
from .jit import _helper, _kernel
from .records import (
    COUNT,
    INPUT_BOUND,
    MEAN,
    SQUARES,
)


@partial(_helper, fastmath=False)  # reordered, a product of two weights could overflow
def _observe(moments: Array, j: int, x: float, weight: float) -> None:
    """Add a value to column ``j`` by Welford's update, which loses no digits to a large mean."""
    if weight == 0 or np.isnan(x):
        return
    count = moments[COUNT, j] + weight
    step = x - moments[MEAN, j]
    moments[MEAN, j] += step * (weight / count)
    moments[SQUARES, j] += step * (weight * (moments[COUNT, j] / count)) * step
    moments[COUNT, j] = count


@_kernel
def observe_rows(moments: Array, X: Array, weights: Array) -> None:
    """Add dense rows to ``moments``."""
    for i in range(len(X)):
        for j in range(X.shape[1]):
            _observe(moments, j, X[i, j], weights[i])


@_kernel
def observe_cells(moments: Array, columns: Array, values: Array, weights: Array) -> None:
    """Add single cells to ``moments``."""
    for i in range(len(values)):
        _observe(moments, columns[i], values[i], weights[i])


@_kernel
def condition(X: Array, mean: Array, factor: Array, squash: float, out: Array) -> None:
    """Write ``z / sqrt(1 + (z / squash)**2)`` for ``z = (x - mean) * factor``."""
    bend = 1 / squash**2
    for i in range(len(X)):
        for j in range(X.shape[1]):
            z = min(max((X[i, j] - mean[j]) * factor[j], -INPUT_BOUND), INPUT_BOUND)
            out[i, j] = z / np.sqrt(1 + bend * z * z) if bend else z


@_kernel
def project(X: Array, direction: Array, out: Array) -> None:
    """Write ``X @ direction`` such that equal rows round alike, which BLAS does not promise."""
    for i in range(len(X)):
        total = 0.0
        for j in range(X.shape[1]):
            total += X[i, j] * direction[j]
        out[i] = total
