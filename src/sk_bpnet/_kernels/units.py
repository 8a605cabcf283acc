"""What a unit does to its summed input."""

import numpy as np

from .._typing import Array
from .jit import helper, inlined
from .records import EXP, IDENTITY, RELU, SIGMOID, TANH
from .simd.arithmetic import exp, exp_parts, log, uniform
from .simd.lanes import Lanes, at_least, full, lane_count, load, store, where


@inlined
def _output(function: int, a: Lanes) -> Lanes:
    """Return ``s(a)``."""
    if function == RELU:
        return at_least(a, 0)
    if function == IDENTITY:
        return a
    if function == EXP:
        return exp(a)
    p, even, odd = exp_parts(2 * a if function == TANH else a)
    above, below = p * (even + odd), even - odd
    return (above if function == SIGMOID else (p - 1) * even + (p + 1) * odd) / (above + below)


@inlined
def slope(function: int, y: Lanes) -> Lanes:
    """Return ``s'(a)``, given ``y = s(a)``."""
    if function == RELU:
        return where(y > 0, 1, 0)
    if function == IDENTITY:
        return full(y, 1)
    return y * (1 - y) if function == SIGMOID else 1 - y * y


@inlined
def _apply(function: int, sums: Array, outputs: Array) -> None:
    for i in range(0, len(sums), lane_count(sums)):
        store(outputs, i, _output(function, load(sums, i)))


@helper
def activate(function: int, sums: Array, outputs: Array) -> None:
    """Turn a layer's sums into its outputs, which may be the same memory."""
    # In these branches the compiler knows the function, so their loops hold no choice.
    if function == RELU:  # noqa: SIM114
        _apply(function, sums, outputs)
    elif function == SIGMOID:
        _apply(function, sums, outputs)
    else:
        _apply(function, sums, outputs)


@helper
def softmax(sums: Array, outputs: Array) -> None:
    """Write a softmax's outputs. Unless they overwrite the sums, those become their logarithms."""
    for b in range(0, sums.shape[1], lane_count(sums)):
        top, size = load(sums, (0, b)), full(sums, 0)
        for j in range(len(sums)):
            top = at_least(top, load(sums, (j, b)))
        for j in range(len(sums)):
            own = exp(load(sums, (j, b)) - top)
            store(outputs, (j, b), own)
            size += own
        share, log_size = 1 / size, log(size)
        for j in range(len(sums)):
            own = load(outputs, (j, b)) * share
            store(sums, (j, b), load(sums, (j, b)) - top - log_size)
            store(outputs, (j, b), own)


@helper
def times_slope(function: int, outputs: Array, kept: float, deltas: Array) -> None:
    """Multiply by ``s'(a)``, given outputs that dropout divided by ``kept``."""
    for i in range(0, len(deltas), lane_count(deltas)):
        store(deltas, i, load(deltas, i) * slope(function, load(outputs, i) * kept))


@helper
def drop(values: Array, stride: int, n_rows: int, share: float, key: int) -> None:
    """Silence a ``share`` of a layer's values, and raise the others to make up for it."""
    real = values.dtype.type
    threshold, gain = real(2 * share - 1), real(1 / (1 - share))
    # A full tile is one long run, which is quicker than a short one for each unit.
    n_runs, length = (1, len(values)) if n_rows == stride else (len(values) // stride, n_rows)
    for j in range(n_runs):
        for b in range(length):
            silent = uniform(key, j * length + b) < threshold
            values[np.uint64(j * stride + b)] *= real(0) if silent else gain
