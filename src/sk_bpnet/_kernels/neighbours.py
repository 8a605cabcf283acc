"""The nearest neighbours of a few rows, among which the search for copies looks."""

import math
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .jit import kernel
from .simd.lanes import as_whole, at_most, full, lane_count, load_line, store, where
from .simd.views import subvector

# A float's bits are its logarithm, up to a constant and within 0.03, at a tenth of the cost.
_LOG_PER_BIT = math.log(2) / 2**23


class Likeness(NamedTuple):
    """A distance: ``power * log(1 + the weighted squares)``, less a bonus for each equal cell."""

    power: float
    weights: Array
    bonuses: Array


@kernel
def nearest_in_hands(
    probes: Array, others: Array, likeness: Likeness, least: Array, places: Array
) -> None:
    """Deal the ``others`` into hands, and keep each probe's least distance in each and its place.

    ``others`` are transposed. Both end in the rows' positions, so that no row finds itself.
    """
    last, n_hands = np.uint64(len(others) - 1), least.shape[1]
    per_bit = likeness.power * _LOG_PER_BIT
    zero = full(load_line(others, (0, 0)), 0)
    for first in range(0, others.shape[1], lane_count(zero)):
        hand = first % n_hands
        for probe in range(len(probes)):
            own = subvector(probes, probe * len(others), len(others))
            squares, bonus = zero + 1, zero
            for j in range(last):
                step = load_line(others, (np.intp(j), first)) - own[j]
                squares += step * step * likeness.weights[j]
                bonus += where(step == 0, likeness.bonuses[j], 0)
            is_itself = load_line(others, (np.intp(last), first)) == own[last]
            distance = where(is_itself, np.inf, as_whole(squares) * per_bit - bonus)
            before, place = load_line(least, (probe, hand)), load_line(places, (probe, hand))
            store(places, (probe, hand), where(distance < before, first - hand, place))
            store(least, (probe, hand), at_most(before, distance))
