"""Arithmetic without library calls."""

from functools import partial
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic

from .._typing import Array
from .jit import _helper, _inlined, _view


@_helper
def _expm1(x: Any) -> Any:
    """Return ``exp(x) - 1`` for ``x >= 0``, capped so that it cannot overflow.

    A Taylor series on a halved argument, then ``e(2x) = e(x) * (e(x) + 2)``.
    """
    real = type(x)
    cap, halvings = (40, 5) if isinstance(x, np.float32) else (700, 12)
    x = (real(cap) if x > real(cap) else x) * real(1 / (1 << halvings))
    e = real(1 / 6) + x * (real(1 / 24) + x * real(1 / 120))
    e = x + x * x * (real(1 / 2) + x * e)
    for _ in range(halvings):
        e *= e + real(2)
    return e


@_helper
def _log(x: Any) -> Any:
    """Return ``log(x)`` as ``k log(2) + log(m)``, with ``m`` close to 1."""
    bits = np.float64(x).view(np.int64)
    k = (bits - 0x3FE6A09E667F3BCD) >> 52  # the bits of sqrt(1/2)
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    series = 0.0
    for power in range(15, 0, -2):
        series = series * (s * s) + 2 / power
    return np.int32(k) * 0.6931471805599453 + s * series + (x - x)  # keeps a NaN


@_helper
def _random_key(key: int, index: int) -> Any:
    """Return number ``index`` of the SplitMix64 stream ``key``.

    Randomness is a pure function of seed and counters, so a run can resume
    exactly and the backward pass can redraw what the forward pass drew.
    """
    z = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))


@_helper
def _uniform(key: int, index: int) -> Any:
    """Return a cheaper 32-bit draw, as a float32 in [-1, 1]."""
    z = np.uint32(np.uint32(key + index) * np.uint32(0x9E3779B1))
    z = np.uint32((z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    z = np.uint32((z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32(z)) * np.float32(2.0**-31)


@_helper
def _copy(source: Array, target: Array) -> None:
    # Slice assignment takes numba seconds to compile.
    for i in range(len(source)):
        target[i] = source[i]


@_inlined
def _fill(values: Array, value: float) -> None:
    for i in range(len(values)):
        values[i] = value


@_helper
def _add_scaled(target: Array, factor: Any, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@_inlined
def _sum_of_squares(values: Array) -> Any:
    total = values.dtype.type(0)
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@partial(_helper, _nrt=True)
def _dot(a: Array, b: Array, out: Array) -> None:
    np.dot(a, b, out)


# Views.


@intrinsic  # type: ignore[untyped-decorator]
def _address(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])

    return types.CPointer(array.dtype)(array, index), generate


@_view
def _block(flat: Array, start: int, height: int, width: int) -> Array:
    """View part of a flat array as a matrix, at a tenth of the cost of ``reshape``."""
    flat[start + height * width - 1]  # for NUMBA_BOUNDSCHECK; otherwise it compiles away
    block: Array = carray(_address(flat, start), (height, width))
    return block


@_view
def _flat(matrix: Array) -> Array:
    flat: Array = carray(_address(matrix, 0), matrix.size)
    return flat
