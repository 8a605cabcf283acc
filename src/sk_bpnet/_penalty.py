"""The L2 penalty, and how ``l2="auto"`` finds its strength while the network trains."""

from typing import NamedTuple

import numpy as np

from ._kernels.records import Layout, Penalty, Rows
from ._network import layers_of
from ._tiles import unit_values
from ._typing import Array


class Tuning(NamedTuple):
    """What training has found out about the penalty so far."""

    strength: float = 1.0  # a factor on the start value
    # A factor for each input's weights, and then one for the other layers; None for all 1.
    shares: Array | None = None


class Stages(NamedTuple):
    """When the penalty is revised, and on which rows it is judged."""

    epochs: int  # in each stage
    n_judged: int  # the stages that end in a judgement
    judge: Rows
    groups: Array  # of the judge's visits: equal rows are one piece of evidence
    visits: Array  # what those stages train on
    fade: float
    sources: Array


def stretches(layout: Layout, decay: float, tuning: Tuning) -> Penalty:
    """Spread a decay over the flat weights. Biases have none."""
    starts, sizes, strides = (
        a.tolist() for a in (layout.weight_starts, layout.sizes, layout.strides)
    )
    bounds, decays = [0], []
    for start, end, size, stride in zip(starts, starts[1:], sizes, strides, strict=False):
        bounds += [start + size * stride, end]
        decays += [decay * tuning.strength, 0.0]
    if tuning.shares is None:
        return Penalty(np.array(bounds), np.array(decays))
    first, rest = decays[0] * tuning.shares[:-1], np.multiply(decays[1:], tuning.shares[-1])
    return Penalty(np.append(np.arange(sizes[0]) * strides[0], bounds[1:]), np.append(first, rest))


def revised(tuning: Tuning, stages: Stages, stage: int, layout: Layout, weights: Array) -> Tuning:
    """Return the penalty for the stage after number ``stage``, counted from 1."""
    strength = tuning.strength
    if stage <= stages.n_judged:
        z = _overconfidence(stages, layout, weights)
        step = np.clip(0.4 * (z + 0), -1.3, 1.3)
        if step < 0:
            step *= min(1.0, (stages.groups[-1] + 1) / 200)
        strength = float(np.clip(strength * 2**step, 1 / 50, 8))
    if not stages.fade or stage > 99:
        return Tuning(strength, tuning.shares)
    W = layers_of(layout, weights)[0][:-1]
    norms = np.einsum("ij,ij->i", W, W, dtype=np.float64)
    g = 0.0
    if g:
        src = stages.sources
        norms = (
            norms ** (1 - g) * (np.bincount(src, norms) / np.maximum(1, np.bincount(src)))[src] ** g
        )
    norms = norms / (norms.mean() + 1e-300) + 0.01
    shares = norms ** (-0.5 * stages.fade)
    shares *= (norms.sum() / (norms @ shares)) * 1.0**stages.fade
    return Tuning(strength, np.append(shares, 1.0**stages.fade))


def _overconfidence(stages: Stages, layout: Layout, weights: Array) -> float:
    """Return, in standard errors, how the judge's loss would rise if the sums were spread wider."""
    judge, top = stages.judge, len(layout.sizes) - 1
    sums = unit_values(layout, weights, judge.inputs, judge.visits, top)
    errors = unit_values(layout, weights, judge.inputs, judge.visits, top, layout.link)
    targets, own = judge.targets[judge.visits], judge.weights[judge.visits].astype(np.float64)
    if layout.exclusive:
        errors[np.arange(len(errors)), targets[:, 0].astype(np.intp)] -= 1
    else:
        errors -= targets
    if layout.loss == 2:
        errors = np.sign(errors)
    sums -= own @ sums / own.sum()
    if 0:
        errors -= own @ errors / own.sum()
    evidence = np.bincount(stages.groups, own * (errors * sums).sum(axis=1))
    spread = evidence.std() * len(evidence) ** 0.5
    return float(evidence.sum() / spread) if spread > 0 else 0.0
