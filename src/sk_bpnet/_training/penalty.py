"""The L2 penalty, and how ``l2="auto"`` fits it to the table while the networks train.

Training runs in stages. During the first ones each member holds rows out, and after each of
those their score moves the penalty's strength. After every stage the first layer's penalty is
shared out among the inputs, so that those which the networks do not use fade away.
"""

import math

import numpy as np

from .._kernels.records import Layout, Penalty
from .._model.network import layers_of
from .._typing import Array
from .holdout import HoldoutScore
from .job import Job, Stages, Tuning

# A score changes log2 of the strength by this much for each standard error of overconfidence, up
# to a limit, and by this share of the way to what the noise suggests.
_PER_STANDARD_ERROR, _LARGEST_STEP, _PULL = 0.6, 1.3, 0.4
_WEAKEST, _STRONGEST = 1 / 50, 24  # against the start
# Early on there is time to undo a mistake, so starved outputs get a far larger step.
_EARLY_STAGES, _RESCUE_STEP = 2, 3.9
_FLAT = 0.002  # outputs with less than this share of the targets' variance have been starved
_LARGEST_DECAY = 0.5  # a step must not overshoot zero
# An input's share goes as this power of its weights' squared norm, which makes the group lasso.
_SHARE_POWER = -0.5
_SMALLEST_NORM = 0.01  # of the mean, so that a faded input can come back
_OWN_NORM = 0.5  # the part of that norm which is the input's own; the rest is its column's mean


def decay_spans(job: Job, tuning: Tuning) -> Penalty:
    """Spread the decay over the flat weights. Biases have none."""
    layout, decay = job.layout, job.decay * tuning.strength
    starts, sizes, strides = (
        part.tolist() for part in (layout.weight_starts, layout.sizes, layout.strides)
    )
    bounds, decays, shares = list[int](), list[float](), np.empty(0)
    for start, size, stride in zip(starts, sizes, strides, strict=False):
        bounds += [start, start + size * stride]
        decays += [decay * (tuning.upper if decays else 1), 0.0]
    if tuning.shares is not None and decay:
        shares = np.minimum(tuning.shares, _LARGEST_DECAY / decay).repeat(strides[0])
    return Penalty(
        np.array([*bounds, starts[-1]]), np.array(decays), shares.astype(job.data.targets.dtype)
    )


def strength_after(
    score: HoldoutScore, strength: float, stage: int, stages: Stages, decay: float
) -> float:
    """Return the strength to follow stage number ``stage``, counted from 1."""
    relative = strength / stages.start
    relative *= 2 ** _step(score, relative, stage, stages)
    strength = stages.start * min(max(relative, _WEAKEST), _STRONGEST)
    return min(strength, _LARGEST_DECAY / decay) if decay else strength


def _step(score: HoldoutScore, strength: float, stage: int, stages: Stages) -> float:
    """Return the change in log2 of the strength."""
    if score.spread < _FLAT:
        return -_RESCUE_STEP if stage <= _EARLY_STAGES else -_LARGEST_STEP
    step = min(max(_PER_STANDARD_ERROR * score.overconfidence, -_LARGEST_STEP), _LARGEST_STEP)
    step += _PULL * math.log2(_usual_strength(score.noise, stages.least_noise) / strength)
    # A few rows say little, above all when they are all right by luck. So it takes more of them
    # to weaken the penalty than to raise it.
    trust = min(1.0, score.n_rows / stages.enough_rows)
    return step * (trust**2 if step < 0 else math.sqrt(trust))


def _usual_strength(noise: float, least_noise: float) -> float:
    """Return a curve fitted to the best strengths on real tables, by their share of noise.

    It follows the noise's standard deviation, and climbs further as the signal vanishes.
    """
    deviation, signal = math.sqrt(noise + least_noise), 1.02 - noise
    return 2 * deviation / math.pow(signal, 0.3)


def input_shares(layout: Layout, members: list[Array], stages: Stages) -> Array | None:
    """Penalise an input more the smaller its weights are, leaving the layer's total as it is."""
    if not stages.sharing:
        return None
    firsts = (layers_of(layout, weights)[0][:-1] for weights in members)
    norms = np.array([np.einsum("ij,ij->i", W, W) for W in firsts], np.float64).sum(axis=0)
    if (kindred := stages.kindred) is not None:
        pooled = np.bincount(kindred, norms)[kindred] / np.bincount(kindred)[kindred]
        norms = _OWN_NORM * norms + (1 - _OWN_NORM) * pooled
    norms = norms / (norms.mean() or 1) + _SMALLEST_NORM
    shares: Array = norms ** (_SHARE_POWER * stages.sharing)
    return np.asarray(shares * (norms.sum() / (norms * shares).sum()))
