"""Score the members on their held-out rows, pooled."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .._kernels import records
from .._kernels.records import INPUT_BOUND, Layout, Rows
from .._parallel import Threads
from .._typing import Array
from .job import Job, Stages
from .member import Member

_MOST_SCORED = 2500  # of a member's held-out rows, since more would add little
_WILD = 3  # an error, in standard deviations of the target, that no one row may exceed
_LINKS = {records.SIGMOID: expit, records.SOFTMAX: partial(softmax, axis=1), records.EXP: np.exp}
# The penalty's steps were fitted to one network's held-out rows. Further members make the score
# steadier, but add to its certainty only up to so many rows.
_POOLED_ROWS = 200


class HoldoutScore(NamedTuple):
    """What the held-out rows say."""

    loss: float
    overconfidence: float  # in standard errors, how the loss would rise with more extreme outputs
    noise: float  # the share of the targets' variance that is left unexplained
    spread: float  # the outputs' variance, as such a share
    n_rows: float  # of evidence; equal rows count once, and heavy ones as few


class Holdout:
    """The rows on which each member is scored."""

    def __init__(self, job: Job, stages: Stages, n_members: int) -> None:
        self._layout, self._data = job.layout, job.data if stages.folds else job.validation
        samples = self._data.sample_indices
        if stages.folds:
            held = [np.flatnonzero(stages.folds.held_by(k)) for k in range(n_members)]
        else:
            held = [np.arange(len(samples))] * n_members
        held = [own[:: len(own) // _MOST_SCORED + 1] for own in held]
        self._rows, pooled = [samples[own] for own in held], np.concatenate(held)
        groups = stages.folds.groups[pooled] if stages.folds else pooled
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._n_members = n_members

    def score(self, members: list[Member], threads: Threads) -> HoldoutScore:
        """Score each member's averaged weights on its own rows."""
        pairs = zip(members, self._rows, strict=True)
        tasks = [
            partial(member.output_sums, self._data, rows) for member, rows in pairs if len(rows)
        ]
        sums, rows = np.concatenate(threads.run(tasks)), np.concatenate(self._rows)
        loss, _, deltas = members[0].score(self._data, rows, sums)
        weights = self._data.weights[rows].astype(np.float64)
        shares = weights / weights.sum()
        centred = sums - _mean(sums, shares)
        slopes = shares * ((deltas / weights[:, None]).clip(-_WILD, _WILD) * centred).sum(axis=1)
        n_rows = 1 / float(np.square(np.bincount(self._groups, shares)).sum())
        certainty = min(1, max(1 / self._n_members, _POOLED_ROWS / n_rows))
        return HoldoutScore(
            loss / float(weights.mean()),
            _standard_errors(np.bincount(self._groups, slopes)) * math.sqrt(certainty),
            *_noise_and_spread(self._layout, self._data, rows, sums, shares),
            n_rows,
        )


def _standard_errors(terms: Array) -> float:
    """Return how far a sum is from zero."""
    error = terms.std() * math.sqrt(len(terms))
    return float(terms.sum() / error) if error > 0 else 0.0


def _noise_and_spread(
    layout: Layout, data: Rows, rows: Array, sums: Array, shares: Array
) -> tuple[float, float]:
    gains = data.loss_parameters if layout.link == records.EXP else 1
    with np.errstate(over="ignore"):
        outputs = _LINKS.get(layout.link, np.asarray)(gains * sums).clip(-INPUT_BOUND, INPUT_BOUND)
    targets = data.targets[rows]
    if layout.exclusive:
        targets = targets == np.arange(outputs.shape[1])
    variance = _mean_square(targets - _mean(targets.clip(-_WILD, _WILD), shares), shares)
    if not variance:
        return 0.0, 1.0
    noise = _mean_square(outputs - targets, shares) / variance
    return min(1.0, noise), _mean_square(outputs - _mean(outputs, shares), shares) / variance


def _mean(values: Array, shares: Array) -> Array:
    """Do without BLAS, whose rounding depends on its threads."""
    return np.asarray(np.einsum("i,ij->j", shares, values))


def _mean_square(values: Array, shares: Array) -> float:
    return float(_mean(np.square(values.clip(-_WILD, _WILD)), shares).sum())
