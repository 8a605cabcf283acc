"""What a unit does to its summed input."""

from .._typing import Array
from .arithmetic import exp_parts, uniform
from .jit import helper, inlined
from .lanes import Lanes, at_least, full, lane_count, load, store, where
from .records import EXP, IDENTITY, RELU, SIGMOID, SOFTMAX, TANH


@inlined
def output(function: int, a: Lanes) -> Lanes:
    """Return ``s(a)``. For a softmax, ``a`` is already less its normaliser."""
    if function == RELU:
        return at_least(a, 0)
    if function == IDENTITY:
        return a
    p, q = exp_parts(2 * a if function == TANH else a)
    e = p * q + p
    if function == EXP or function == SOFTMAX:  # noqa: SIM109
        return e
    return (e if function == SIGMOID else p * q + (p - 1)) / (e + 1)


@inlined
def slope(function: int, y: Lanes) -> Lanes:
    """Return ``s'(a)``, given ``y = s(a)``."""
    if function == RELU:
        return where(y > 0, 1, 0)
    if function == IDENTITY:
        return full(y, 1)
    return y * (1 - y) if function == SIGMOID else 1 - y * y


@helper
def activate(function: int, values: Array) -> None:
    """Turn a layer's sums into its outputs."""
    for b in range(0, values.shape[1], lane_count(values)):
        for j in range(len(values)):
            store(values, (j, b), output(function, load(values, (j, b))))


@helper
def times_slope(function: int, outputs: Array, kept: float, deltas: Array) -> None:
    """Multiply by ``s'(a)``, given outputs that dropout divided by ``kept``."""
    for b in range(0, deltas.shape[1], lane_count(deltas)):
        for j in range(len(deltas)):
            y = load(outputs, (j, b)) * kept
            store(deltas, (j, b), load(deltas, (j, b)) * slope(function, y))


@helper
def drop(tile: Array, first: int, n_units: int, n_rows: int, share: float, key: int) -> None:
    """Silence a ``share`` of a layer's values, and raise the others to make up for it."""
    real = tile.dtype.type
    threshold, gain = real(2 * share - 1), real(1 / (1 - share))
    for j in range(n_units):
        for b in range(n_rows):
            tile[first + j, b] *= real(0) if uniform(key, j * n_rows + b) < threshold else gain
