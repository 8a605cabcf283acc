"""The L2 penalty, and how ``l2="auto"`` fits it to the table while the network trains.

Training runs in stages. During the first ones some rows are held back, and after each of
those they judge the penalty's strength. After every stage the first layer's penalty is shared
out among the inputs, so that those which the network does not use fade away.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._kernels.records import IDENTITY, Layout, Penalty, Rows
from .._kernels.tiles import unit_values
from .._model.network import layers_of
from .._typing import Array

# A judgement changes log2 of the strength by this much for each standard error of
# overconfidence, up to a limit, and by this share of the way to what the noise suggests.
_PER_STANDARD_ERROR, _LARGEST_STEP, _PULL = 0.4, 1.3, 0.4
_WEAKEST, _STRONGEST = 1 / 50, 24  # against the start
# Early on there is time to undo a mistake, so starved outputs get a far larger step.
_EARLY_STAGES, _RESCUE_STEP = 2, 3.9
_WILD = 3  # an error, in standard deviations of the target, that no one row may exceed
_FLAT = 0.002  # outputs with less than this share of the targets' variance have been starved
_LARGEST_DECAY = 0.5  # a step must not overshoot zero
# An input's share goes as this power of its weights' squared norm; -1/2 would be the group lasso.
_SHARE_POWER = -0.4
_SMALLEST_NORM = 0.01  # of the mean, so that a faded input can come back


class Tuning(NamedTuple):
    """What training has found out about the penalty so far."""

    strength: float = 1.0  # a factor on the formula's value
    shares: Array | None = None  # a factor on that for each input's weights


class Stages(NamedTuple):
    """When the penalty is revised, and on which rows it is judged."""

    epochs: int  # in each stage
    n_holdout_stages: float  # the stages that end in a judgement
    sample_indices: Array  # what those stages train on
    holdout: Rows
    groups: Array  # of the holdout' sample_indices: equal rows are one piece of evidence
    enough_rows: float  # to be trusted fully when they would weaken the penalty
    deltas: Callable[[Array], Array]  # the loss's derivative, given the errors
    least_noise: float  # the share of variance that counts as unexplained even in a perfect fit
    start: float  # the first strength
    sharing: float  # from 0, for equal shares, to 1


def decay_spans(layout: Layout, decay: float, tuning: Tuning) -> Penalty:
    """Spread a decay over the flat weights. Biases have none."""
    starts, sizes = layout.weight_starts.tolist(), layout.sizes.tolist()
    bounds, decays = [], []
    for start, size, stride in zip(starts, sizes, layout.strides.tolist(), strict=False):
        bounds += [start, start + size * stride]
        decays += [decay * tuning.strength, 0.0]
    if tuning.shares is None:
        return Penalty(np.array([*bounds, starts[-1]]), np.array(decays))
    first = np.minimum(decays[0] * tuning.shares, _LARGEST_DECAY)
    rows = np.arange(sizes[0]) * layout.strides[0]
    return Penalty(np.append(rows, [*bounds[1:], starts[-1]]), np.append(first, decays[1:]))


def revised(
    tuning: Tuning, stages: Stages, stage: int, layout: Layout, weights: Array, decay: float
) -> Tuning:
    """Return the penalty to follow stage number ``stage``, counted from 1."""
    strength = tuning.strength / stages.start
    if stage <= stages.n_holdout_stages:
        strength *= 2 ** _holdout_step(stages, layout, weights, strength, stage)
    strength = stages.start * min(max(strength, _WEAKEST), _STRONGEST)
    shares = _shares(layout, weights, stages.sharing) if stages.sharing else None
    return Tuning(min(strength, _LARGEST_DECAY / decay) if decay else strength, shares)


def _holdout_step(
    stages: Stages, layout: Layout, weights: Array, strength: float, stage: int
) -> float:
    """Return the change in log2 of the strength that the holdout ask for."""
    holdout = stages.holdout
    sums, outputs = (
        unit_values(
            layout, weights, holdout.inputs, holdout.sample_indices, len(layout.sizes) - 1, link
        )
        for link in (IDENTITY, layout.link)
    )
    targets, own = (
        holdout.targets[holdout.sample_indices],
        holdout.weights[holdout.sample_indices].astype(np.float64),
    )
    if layout.exclusive:
        targets = targets == np.arange(outputs.shape[1])
    own /= own.sum()
    errors = outputs - targets
    variance = _mean_square(targets - own @ targets.clip(-_WILD, _WILD), own)
    if _mean_square(outputs - own @ outputs, own) < _FLAT * variance:
        return -_RESCUE_STEP if stage <= _EARLY_STAGES else -_LARGEST_STEP
    deltas = stages.deltas(errors).clip(-_WILD, _WILD)
    z = _overconfidence(deltas, sums - own @ sums, own, stages.groups)
    noise = min(1.0, _mean_square(errors, own) / variance) if variance else 0.0
    step = min(max(_PER_STANDARD_ERROR * z, -_LARGEST_STEP), _LARGEST_STEP)
    step += _PULL * math.log2(_strength_for(noise, stages.least_noise) / strength)
    # A few holdout say little, above all when they are all right by luck. Heavy ones count as few.
    n_held_out = 1 / float(np.square(np.bincount(stages.groups, own)).sum())
    return step * math.pow(min(1.0, n_held_out / stages.enough_rows), 2 if step < 0 else 0.5)


def _mean_square(values: Array, shares: Array) -> float:
    return float(shares @ np.square(values.clip(-_WILD, _WILD)).sum(axis=1))


def _overconfidence(deltas: Array, sums: Array, shares: Array, groups: Array) -> float:
    """Return, in standard errors, how the loss would rise if the centred sums were stretched."""
    evidence = np.bincount(groups, shares * (deltas * sums).sum(axis=1))
    error = evidence.std() * math.sqrt(len(evidence))
    return float(evidence.sum() / error) if error > 0 else 0.0


def _strength_for(noise: float, least: float) -> float:
    """Return about the best strength on real tables with this share of variance unexplained."""
    return 1.5 * math.sqrt(noise + least) / math.pow(1.02 - noise, 0.3)


def _shares(layout: Layout, weights: Array, sharing: float) -> Array:
    """Penalise an input more the smaller its weights are, leaving the layer's total as it is."""
    W = layers_of(layout, weights)[0][:-1]
    norms = np.einsum("ij,ij->i", W, W, dtype=np.float64)
    norms = norms / (norms.mean() or 1) + _SMALLEST_NORM
    shares: Array = norms ** (_SHARE_POWER * sharing)
    return np.asarray(shares * (norms.sum() / (norms * shares).sum()))
