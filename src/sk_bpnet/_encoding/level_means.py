"""Each level's mean target, for categories with more levels than flags and for pairs of them."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._typing import Array
from .._validation.cells import Kind
from .categories import MAX_FLAGS
from .column import Column

N_FOLDS = 10
_PAIRED = 5  # the largest categories form pairs
_FEW_LEVELS = 16  # so many can go without a flag or a mean
_MOST_TARGETS = 12  # more are mixed into so many
_WILD = 4  # no target and no feature counts for more standard deviations
_LEAST_PRIOR, _MOST_PRIOR = 0.3, 300  # in rows
_STANDARD_ERRORS = 2  # by which the means must beat chance on the rows that they left out
# So many training rows pass for ones of an unseen level. The network then does not trust a
# repeated identifier to give it the answer for a new customer.
_HIDDEN = 0.05
_MOST_LISTED = 2**19  # possible pairs; a plain list of them is four times as quick as a hash table


class Outcomes(NamedTuple):
    """What the means are taken of, for each sample."""

    targets: Array
    weights: Array
    folds: Array


class LevelMeans(NamedTuple):
    """Standardised features for each level of a category, or of a pair."""

    features: tuple[int, ...]
    n_levels: tuple[int, ...]  # the next two codes stand for an unseen and a missing level
    pairs: Array  # the sorted keys of those that training saw; a last row is for all others
    has_means: bool  # a single category also has its count, which comes last
    values: Array

    def keys(self, codes: Mapping[int, Array]) -> Array:
        """Return a whole number for each row's level, or pair of levels."""
        # A missing code is NaN, which fmin passes over.
        own = [np.fmin(codes[j], n + 1).astype(np.int64) for j, n in self._sizes]
        return own[0] if len(own) == 1 else own[0] * (self.n_levels[1] + 2) + own[1]

    @property
    def _sizes(self) -> Iterator[tuple[int, int]]:
        return zip(self.features, self.n_levels, strict=True)

    @property
    def _n_keys(self) -> int:
        return math.prod(n + 2 for n in self.n_levels)

    def slots(self) -> Array:
        """Return the row of each possible pair, or if those are too many a hash table."""
        if not len(self.pairs):
            return np.empty(0, np.int32)
        if self._n_keys <= _MOST_LISTED:
            slots = np.full(self._n_keys, -1, np.int32)
            slots[self.pairs] = np.arange(len(self.pairs))
            return slots
        slots = np.full(2 << len(self.pairs).bit_length(), -1, np.int32)
        _kernels.index_keys(self.pairs, slots)
        return slots

    def look_up(self, codes: Mapping[int, Array], slots: Array) -> Array:
        """Return the features of new rows."""
        rows = self.keys(codes)
        if len(self.pairs) and self._n_keys <= _MOST_LISTED:
            rows = slots.take(rows)
        elif len(self.pairs):
            _kernels.find_keys(self.pairs, slots, rows)
        return self.values.take(rows, axis=0)

    def described(self, features: Sequence[Column]) -> list[Column]:
        """Name the features."""
        own = [features[j] for j in self.features]
        count = ["count"] if len(own) == 1 else []
        n_means = self.values.shape[1] - len(count)
        means = ["mean target"] if n_means == 1 else [f"mean target {k}" for k in range(n_means)]
        name, sources = " with ".join(f.name for f in own), tuple(f.sources[0] for f in own)
        return [Column(f"{name}, {part}", Kind.NUMBER, sources) for part in means + count]


def candidates(features: Sequence[Column]) -> Iterator[LevelMeans]:
    """Yield what may be worth means, still without values."""
    sizes = {j: len(f.levels) for j, f in enumerate(features) if f.kind is Kind.CATEGORY}
    singles = [
        j for j, size in sizes.items() if size > min(features[j].n_common + _FEW_LEVELS, MAX_FLAGS)
    ]
    largest = sorted((j for j in sizes if sizes[j] > 2), key=lambda j: -sizes[j])[:_PAIRED]
    # Flags find what two small categories do together.
    pairs = [
        (a, b)
        for a, b in itertools.combinations(sorted(largest), 2)
        if min(sizes[a], sizes[b]) > _FEW_LEVELS or max(sizes[a], sizes[b]) > MAX_FLAGS
    ]
    for own in *zip(singles), *pairs:
        yield LevelMeans(
            own, tuple(sizes[j] for j in own), np.empty(0, np.int64), True, np.empty(0)
        )


def standardised(outcomes: Outcomes) -> Outcomes:
    """Centre the targets, tame wild ones, and mix very many into a few."""
    targets, weights = (
        outcomes.targets.astype(np.float64),
        outcomes.weights / outcomes.weights.mean(),
    )
    if (count := targets.shape[1]) > _MOST_TARGETS:
        mixing = np.cos(np.outer(np.arange(1, count + 1) ** 2, np.arange(1, _MOST_TARGETS + 1)))
        targets = np.einsum("ij,jk->ik", targets, mixing)
    targets = targets.clip(-_WILD, _WILD)
    return Outcomes(targets - np.average(targets, 0, weights), weights, outcomes.folds)


def cross_fitted(
    means: LevelMeans, codes: Mapping[int, Array], outcomes: Outcomes, may_drop: bool
) -> tuple[LevelMeans, Array]:
    """Learn the values, and return also the samples' features, each without its own fold.

    With ``may_drop``, means that predict no better than chance are left out, and then such a count.
    """
    levels, n_rows = means.keys(codes), means.n_levels[0] + 2
    if is_pair := len(means.features) > 1:
        pairs, levels = np.unique(levels, return_inverse=True)
        means, n_rows = means._replace(pairs=pairs), len(pairs) + 1
    weighted = np.vstack([outcomes.targets.T * outcomes.weights, outcomes.weights])
    totals, others = _totals(weighted, levels, n_rows, outcomes.folds)
    prior = _prior(totals, outcomes)
    stored, own = (
        np.vstack([sums[:-1] / (sums[-1] + prior), np.log1p(sums[-1:])])
        for sums in (totals, others)
    )
    if may_drop:
        means = means._replace(has_means=_beats_chance(own[:-1], weighted[:-1]))
        if not (means.has_means or _follows(own[-1], weighted[:-1])):
            return means, np.empty(0)
    own[:, np.random.default_rng(sum(means.features)).random(len(levels)) < _HIDDEN] = 0
    kept = slice(0 if means.has_means else -1, -1 if is_pair else None)
    centres, spreads = own[kept].mean(axis=1), own[kept].std(axis=1) + 1e-6
    stored, own = (((x[kept].T - centres) / spreads) for x in (stored, own))
    stored, own = (x / np.sqrt(1 + (x / _WILD) ** 2) for x in (stored, own))
    return means._replace(values=stored.astype(np.float32, order="C")), own


def _totals(weighted: Array, levels: Array, n_levels: int, folds: Array) -> tuple[Array, Array]:
    """Sum each row of ``weighted`` by level; and for each sample, over its level's other folds."""
    totals, others = np.empty((len(weighted), n_levels)), np.empty_like(weighted)
    cells = levels * N_FOLDS + folds
    for k, values in enumerate(weighted):
        totals[k] = np.bincount(levels, values, n_levels)
        others[k] = totals[k, levels] - np.bincount(cells, values)[cells]
    return totals, others


def _prior(totals: Array, outcomes: Outcomes) -> float:
    """Return by how many rows to shrink a mean: the variance within levels over that between."""
    seen = totals[:, totals[-1] > 0]
    sums, counts, n_rows = seen[:-1], seen[-1], len(outcomes.weights)
    between = float((sums**2 / counts).sum())
    whole = float((outcomes.targets.T**2 * outcomes.weights).sum())
    within = (whole - between) / max(n_rows - len(counts), 1)
    spread = (between - (len(counts) - 1) * within) / max(n_rows - (counts**2).sum() / n_rows, 1)
    return float(np.clip(within / spread, _LEAST_PRIOR, _MOST_PRIOR)) if spread > 0 else _MOST_PRIOR


def _beats_chance(means: Array, targets: Array) -> bool:
    agreement = (means * targets).sum(axis=0)
    # Each pair of rows of a level counts twice, once from each side.
    return bool(agreement.sum() > _STANDARD_ERRORS * np.sqrt(2 * np.square(agreement).sum()))


def _follows(counts: Array, targets: Array) -> bool:
    agreement = (counts - counts.mean()) * targets
    squares = agreement.sum(axis=1) ** 2 / np.maximum(np.square(agreement).sum(axis=1), 1e-300)
    return bool(squares.sum() > len(squares) + 2 * _STANDARD_ERRORS * np.sqrt(2 * len(squares)))
