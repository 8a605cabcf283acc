"""Functions on whole vectors, which the system's library does not offer; and randomness."""

import math

import numpy as np

from ..._typing import Array
from ..jit import helper, inlined
from .lanes import PAD, Lanes, at_least, at_most, exponent_field, full, into_exponent, lane_count

# ``exp`` levels off outside these. Below -40 float32 would soon meet denormals, which are slow.
EXP_RANGE_32, EXP_RANGE_64 = (-40.0, 80.0), (-700.0, 700.0)
_LN2 = math.log(2)
# log(2) in two parts. The first has so few bits that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = 355 / 512, -2.1219444005469058e-4


@inlined
def between(x: Lanes, low: float, high: float) -> Lanes:
    """Clip ``x``; NaN stays NaN."""
    return at_most(at_least(x, low), high)


@inlined
def climb(x: Lanes, knots: Array, gains: Array) -> Lanes:
    """Return how far a broken line has risen from its first knot, with a gain for each segment.

    Each segment adds its own part, so none loses digits, and no branch is taken by chance.
    """
    x, at = at_least(x, knots[0]), np.uint64
    reached, whole = at_most(x, knots[0]), len(gains) & -4
    height = full(x, 0)
    for first in range(0, whole, 4):  # in fours, so that few additions wait for the last one
        rise = full(x, 0)
        for step in range(4):
            passed, reached = reached, at_most(x, knots[at(first + step + 1)])
            rise += (reached - passed) * gains[at(first + step)]
        height += rise
    for k in range(whole, len(gains)):
        passed, reached = reached, at_most(x, knots[at(k + 1)])
        height += (reached - passed) * gains[at(k)]
    return height


@inlined
def _by_type(x: Lanes, single: float, double: float) -> float:
    return single if lane_count(x) == PAD else double


@inlined
def _bias(x: Lanes) -> float:
    return _by_type(x, 127.0, 1023.0)


@inlined
def _rounder(x: Lanes) -> float:
    """Return the number whose addition leaves a biased whole number in the lowest bits."""
    return _by_type(x, 2.0**23, 2.0**52) + _bias(x)


@inlined
def exp_parts(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return a power of two ``p``, and terms with ``exp(x) = p * (even + odd) / (even - odd)``.

    This is Padé's fraction. It is shorter than Taylor's series, and a sigmoid divides anyway.
    """
    low, high = EXP_RANGE_32 if lane_count(x) == PAD else EXP_RANGE_64
    x = between(x, low, high)
    rounded = x * (1 / _LN2) + _rounder(x)
    n = rounded - _rounder(x)
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    s = r * r
    if lane_count(x) == PAD:
        even, odd = s * (1 / 10) + 1, s * (1 / 120) + 1 / 2
    else:
        even = ((s * (1 / 665280) + 1 / 792) * s + 5 / 44) * s + 1
        odd = (s * (1 / 15840) + 1 / 66) * s + 1 / 2
    return into_exponent(rounded), even, odd * r


@inlined
def exp(x: Lanes) -> Lanes:
    """Return ``exp(x)``, with a relative error under 2 eps within its range; NaN stays NaN."""
    p, even, odd = exp_parts(x)
    return p * ((odd + odd) / (even - odd)) + p


@inlined
def log(x: Lanes) -> Lanes:
    """Return ``log(x)`` for ``1e-30 <= x <= 1e30``, with a relative error under 3 eps.

    It is ``k log(2) + log(m)`` with ``m`` close to 1. NaN stays NaN.
    """
    k = exponent_field(x * math.sqrt(2)) - _bias(x)
    m = x * into_exponent(_rounder(x) - k)
    last = int(_by_type(x, 9.0, 19.0))
    s, series = (m - 1) / (m + 1), full(x, 2 / last)
    for power in range(last - 2, 0, -2):  # that of 2 artanh(s)
        series = series * (s * s) + 2 / power
    return k * _LN2 + s * series


@helper
def random_key(key: int, index: int) -> int:
    """Return number ``index`` of the SplitMix64 stream ``key``.

    Randomness is a pure function of seed and counters, so a run can resume
    exactly and the backward pass can redraw what the forward pass drew.
    """
    z = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def uniform(key: int, index: int) -> np.float32:
    """Return a cheaper 32-bit draw, in [-1, 1]."""
    z = np.uint32(np.uint32(key + index) * np.uint32(0x9E3779B1))
    z = np.uint32((z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    z = np.uint32((z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32(z)) * np.float32(2.0**-31)
