"""Which rows are held out together, and how much evidence a table holds."""

from typing import NamedTuple

import numpy as np

from .._encoding.level_means import N_FOLDS
from .._typing import Array
from .sampling import starts_of_runs

N_HOLDOUTS = 5  # a member holds out every fifth fold
_TIME_BLOCKS = 20
_FEWEST_TIMES = 2 * _TIME_BLOCKS  # fewer would give blocks of very different sizes


class Folds(NamedTuple):
    """For each sample, in the order of their content."""

    groups: Array  # copies of a row, or the rows of one of the user's groups
    numbers: Array  # of its fold
    may_be_held: Array  # a class of a few rows is never held out from a network

    def take(self, positions: Array) -> Folds:
        """Return those of some samples."""
        return Folds(*(part[positions] for part in self))

    @property
    def n_groups_to_hold(self) -> int:
        """How many groups may be held out."""
        may_be_held = np.zeros(self.groups.max() + 1, bool)
        may_be_held[self.groups] = self.may_be_held
        return int(np.count_nonzero(may_be_held))

    def held_by(self, member: int) -> Array:
        """Mark the samples that a member holds out."""
        first, second = (self.numbers == k for k in range(member % N_HOLDOUTS, N_FOLDS, N_HOLDOUTS))
        return np.asarray(self.may_be_held & (first | second))


def deal(groups: Array, strata: Array, times: Array | None, seed: int) -> Folds:
    """Put whole groups into folds: in blocks of time if there are times, else evenly.

    Evenly means that each run of ten groups of a stratum, in their order, has one in each fold.
    """
    firsts = _firsts(groups)
    own, count = strata[firsts], len(firsts)
    runs = np.tile(np.arange(N_FOLDS, dtype=np.int8), (-(-count // N_FOLDS), 1))
    numbers = np.empty(count, np.int8)
    shuffled = np.random.default_rng(seed).permuted(runs.reshape(-1, 2, N_HOLDOUTS), axis=2)
    numbers[own.argsort(kind="stable")] = shuffled.ravel()[:count]
    if times is not None:
        _by_time(numbers, times[firsts])
    return Folds(groups, numbers[groups], (np.bincount(own) >= N_HOLDOUTS)[own][groups])


def _firsts(groups: Array) -> Array:
    """Return each group's first position; they are numbered in that order."""
    return np.flatnonzero(starts_of_runs(np.maximum.accumulate(groups)))


def _by_time(numbers: Array, times: Array) -> None:
    """Neighbours in time are much alike, so a held-out row must not have them in training."""
    known = ~np.isnan(times)
    ordered = np.sort(times[known])
    if np.count_nonzero(np.diff(ordered)) >= _FEWEST_TIMES:
        edges = ordered[np.arange(1, _TIME_BLOCKS) * len(ordered) // _TIME_BLOCKS]
        numbers[known] = (_TIME_BLOCKS - 1 - edges.searchsorted(times[known], "right")) % N_FOLDS


def in_order_of_appearance(labels: Array) -> Array:
    """Return the groups' numbers, from 0, as they first come."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[numbers])


def evidence_in(groups: Array, targets: Array) -> float:
    """Count each group once, and its further rows as far as their targets differ within it."""
    sizes, n_rows = np.bincount(groups), len(groups)
    centred = targets - targets.mean(axis=0)
    whole = float(np.square(centred).sum())
    if len(sizes) == n_rows or whole == 0:
        return len(sizes)
    between = sum(float((np.bincount(groups, own) ** 2 / sizes).sum()) for own in centred.T)
    return min(n_rows, len(sizes) + n_rows * max(1 - between / whole, 0))


def imbalance(weights: Array, groups: Array, classes: Array) -> float:
    """Return by what factor weighting up rare classes shrinks the effective number of rows."""
    if not classes.any():
        return 1.0
    shares = np.bincount(classes, weights) / weights.sum()
    shares = np.minimum(shares, 1 / len(shares))  # more than that would drown the other classes
    distinct = np.bincount(classes, 1 / np.bincount(groups)[groups])
    return max(1.0, float(distinct.sum() * (shares**2 / np.maximum(distinct, 1)).sum()))


def validation_split(
    strata: Array, weights: Array, groups: Array | None, fraction: float, seed: int
) -> Array:
    """Mark a ``fraction`` of the rows, or groups, of each stratum; leave each two or more."""
    rows = weights.nonzero()[0]
    numbers = np.arange(len(rows)) if groups is None else in_order_of_appearance(groups[rows])
    own = strata[rows[_firsts(numbers)]]
    order, chosen = np.random.default_rng(seed).permutation(len(own)), np.zeros(len(own), bool)
    for members in np.split(order[own[order].argsort(kind="stable")], np.bincount(own).cumsum()):
        chosen[members[: min(int(fraction * len(members) + 0.5), max(len(members) - 2, 0))]] = True
    if not chosen.any():
        unit = "row" if groups is None else "group"
        raise ValueError(
            f"early_stopping has no rows to watch: validation_fraction={fraction} "
            f"is less than one {unit} (n_samples={len(rows)}). Raise it, or pass X_val and y_val."
        )
    held = np.zeros(len(weights), bool)
    held[rows] = chosen[numbers]
    return held
