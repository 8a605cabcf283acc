"""Recognise a training that went wrong although its numbers stayed finite.

The thresholds lie between what ordinary fits and fits at wild rates show, over all
activations, losses and batch sizes. A loss is measured against that of guessing.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._kernels import records
from .._kernels.tiles import unit_values
from .._model.heads import Head, Labels
from .._typing import Array
from .job import Committee, Job, Result, State

_SAMPLE_ROWS = 64
_ENOUGH_ROWS = 20  # on fewer, a sound network may look dead or stuck
_ABSURD_SUMS = 1000  # no target calls for output sums of this size
_FAR_WORSE = 3  # a loss that bad luck does not explain
# Output sums of 5 claim 99% certainty, which must beat guessing; sums of 30 allow no error.
_SIZES_AND_LOSSES = (5, 1), (30, 0.25)
_LEARNED = 0.1  # below this loss, dead units do no harm
_HARDLY_LEARNED, _STEPS_TO_LEARN = 0.8, 500
_RAW_SIZE = 1.5  # the root mean square of z-scores is 1
_SATURATED = 0.99  # of a sigmoid's or tanh's range, where its slope is a fiftieth of its best
_FEW_ALIVE = 0.1
# A gradient is about 1 long, so the rates' sum is how far the weights can get. A fit is too
# short for any rate unless it takes many steps, and it is not the rate's fault unless that is tiny.
_SHORT_WAY, _MANY_STEPS, _TINY_RATE, _UNFINISHED = 2, 50, 0.003, 0.25


class Problem(NamedTuple):
    """A symptom with its likely cause, and on how many rows it must show to count."""

    message: str
    rows_needed: int = _ENOUGH_ROWS


def diagnose(job: Job, head: Head, committee: Committee, result: Result) -> Problem | None:
    """Look at the first member, which began as ``committee``'s, on a sample of its rows."""
    start, end = committee.members[0], result.committee.members[0]
    sample_indices, rule = job.data.sample_indices, job.rule
    sample = sample_indices[:: -(-len(sample_indices) // _SAMPLE_ROWS)].copy()
    values = partial(unit_values, job.layout, end.model, job.data.inputs, sample)
    top = len(job.layout.sizes) - 1
    size = float(np.abs(values(top)).sum()) / len(sample) / head.n_outputs
    # Real targets may be large. Only for probabilities do large sums claim certainty.
    claim = size if isinstance(head, Labels) else 0.0
    loss = result.curves[-1, records.LOSS] / head.loss_of_guessing(job.data)
    cause = (
        f"The likely cause is too large a learning rate (alpha={rule.alpha:g}, mc={rule.mc:g}): "
        "lower alpha. Otherwise check that X is standardised and that l2 is not too large."
    )
    # A high loss is not training's doing if the weights hardly moved: the fit was
    # short, or a stream's chunk surprised a sound model.
    absurd = not size < _ABSURD_SUMS and (claim or loss > 1)
    if absurd or (_is_overconfident(claim, loss) and _moved_far(start, end)):
        return Problem(
            f"Training blew up: the loss is {loss:.3g} times that of guessing, and the output "
            f"units' summed inputs average {size:.3g} in size. {cause}",
            rows_needed=1,
        )
    if end.steps == start.steps and (end.steps == 0 or loss > _FAR_WORSE):
        return Problem(f"Every epoch raised the loss and was undone. {cause}")
    if loss > _UNFINISHED and _rate_is_too_small(job, start, end):
        return Problem(
            f"Training learned next to nothing, because alpha={rule.alpha:g} is tiny. Here alpha "
            "is the learning rate; the penalty that scikit-learn's MLP calls alpha is l2."
        )
    if loss > _LEARNED and (dead := _dead_layer(job.layout.activation, map(values, range(1, top)))):
        return Problem(f"{dead}. {cause}")
    stuck = loss > _HARDLY_LEARNED and end.steps > _STEPS_TO_LEARN
    if stuck and job.input_size > _RAW_SIZE:
        return Problem(
            "Training did hardly better than guessing. The likely cause is that X is not "
            "standardised: use standardize=True."
        )
    return None


def _is_overconfident(size: float, loss: float) -> bool:
    return loss > _FAR_WORSE or any(size > big and loss > most for big, most in _SIZES_AND_LOSSES)


def _moved_far(start: State, end: State) -> bool:
    """Tell whether the weights changed by half of their size."""
    return bool(
        2 * np.abs(end.model - start.model).sum(dtype=np.float64) > np.abs(start.model).sum()
    )


def _rate_is_too_small(job: Job, start: State, end: State) -> bool:
    """Judge a first call only: later, a tiny rate may be meant to polish."""
    rate = job.rule.alpha * end.rate_factor / (1 if job.rule.damped else 1 - job.rule.mc)
    many = start.steps == 0 and end.steps >= _MANY_STEPS
    return many and rate <= _TINY_RATE and rate * end.steps < _SHORT_WAY


def _dead_layer(activation: int, hidden: Iterable[Array]) -> str:
    for number, outputs in enumerate(hidden, 1):
        if activation == records.RELU:
            learning = outputs > 0
        else:
            centred = 2 * outputs - 1 if activation == records.SIGMOID else outputs
            learning = np.abs(centred) < _SATURATED
        n_rows, n_units = outputs.shape
        n_alive = np.count_nonzero(learning.any(axis=0))
        if n_alive == 0 or (n_alive < _FEW_ALIVE * n_units and n_rows >= _ENOUGH_ROWS):
            return (
                f"{n_units - n_alive} of the {n_units} units in hidden layer {number} are dead or "
                "saturated, and no longer learn"
            )
    return ""
