"""What a unit does."""

from .._typing import Array
from .arithmetic import _copy, _expm1, _fill, _flat, _uniform
from .jit import _helper, _inlined
from .records import RELU, SIGMOID


@_inlined
def _activate(activation: int, values: Array) -> None:
    real = values.dtype.type
    if activation == RELU:
        for i in range(len(values)):
            values[i] = real(0) if values[i] < real(0) else values[i]
    elif activation == SIGMOID:
        for i in range(len(values)):
            e = _expm1(abs(values[i]))
            values[i] = (e + real(1) if values[i] > 0 else real(1)) / (e + real(2))
    else:
        for i in range(len(values)):
            e = _expm1(real(2) * abs(values[i]))
            values[i] = (e if values[i] > 0 else -e) / (e + real(2))


@_inlined
def _times_slope(activation: int, outputs: Array, kept: float, deltas: Array) -> None:
    """Multiply by ``s'(a)``, given outputs that dropout divided by ``kept``."""
    real = outputs.dtype.type
    if activation == RELU:
        for i in range(len(deltas)):
            deltas[i] *= real(outputs[i] > real(0))
    elif activation == SIGMOID:
        for i in range(len(deltas)):
            y = outputs[i] * real(kept)
            deltas[i] *= y * (real(1) - y)
    else:
        for i in range(len(deltas)):
            y = outputs[i] * real(kept)
            deltas[i] *= real(1) - y * y


@_helper
def _drop(values: Array, share: float, key: int) -> None:
    real = values.dtype.type
    threshold, gain = real(2 * share - 1), real(1 / (1 - share))
    for i in range(len(values)):
        values[i] *= real(0) if _uniform(key, i) < threshold else gain


@_helper
def _softmax(table: Array, per_row: Array) -> None:
    flat, real = _flat(table), table.dtype.type
    n_units, width = table.shape
    _copy(table[0], per_row)
    for j in range(1, n_units):
        for b in range(width):
            per_row[b] = table[j, b] if table[j, b] > per_row[b] else per_row[b]
    for j in range(n_units):
        for b in range(width):
            table[j, b] = per_row[b] - table[j, b]
    for i in range(len(flat)):
        flat[i] = real(1) / (real(1) + _expm1(flat[i]))
    _fill(per_row[:width], 0.0)
    for j in range(n_units):
        for b in range(width):
            per_row[b] += table[j, b]
    for j in range(n_units):
        for b in range(width):
            table[j, b] /= per_row[b]
