"""The nearest neighbours of a few rows, among which the search for copies looks."""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .jit import kernel
from .simd.arithmetic import log
from .simd.lanes import full, lane_count, load, store, where


class Likeness(NamedTuple):
    """A distance: ``power * log(1 + the weighted squares)``, less a bonus for each equal cell."""

    power: float
    weights: Array
    bonuses: Array


@kernel
def nearest_in_hands(
    probes: Array, others: Array, likeness: Likeness, least: Array, places: Array
) -> None:
    """Deal the ``others`` into hands, and write each probe's least distance in each and its place.

    ``others`` are transposed. Both end in the rows' positions, so that no row finds itself.
    """
    n_columns, n_hands = len(others) - 1, least.shape[1]
    for probe in range(len(probes)):
        for hand in range(0, n_hands, lane_count(others)):
            nearest, place = full(others, np.inf), full(others, 0)
            for first in range(0, others.shape[1], n_hands):
                squares, bonus = full(others, 1), full(others, 0)
                for j in range(n_columns):
                    step = load(others, (j, first + hand)) - probes[probe, j]
                    squares += step * step * likeness.weights[j]
                    bonus += where(step == 0, likeness.bonuses[j], 0)
                is_itself = load(others, (n_columns, first + hand)) == probes[probe, n_columns]
                distance = where(is_itself, np.inf, log(squares) * likeness.power - bonus)
                place = where(distance < nearest, first, place)
                nearest = where(distance < nearest, distance, nearest)
            store(least, (probe, hand), nearest)
            store(places, (probe, hand), place)
