"""Recognise a training that went wrong although its numbers stayed finite.

The thresholds lie between what ordinary fits and fits at wild rates show, over all
activations, losses and batch sizes.
"""

from typing import NamedTuple

import numpy as np

from . import _kernels
from ._kernels import Layout
from ._network import unit_values
from ._training import Job, Result, State
from ._typing import Array

_SAMPLE_ROWS = 64
_ENOUGH_ROWS = 20  # on fewer, a sound network may look dead or stuck


class Problem(NamedTuple):
    """A symptom with its likely cause, and on how many rows it must show to count."""

    message: str
    rows_needed: int


def diagnose(job: Job, start: State, result: Result) -> Problem | None:
    """Look at the trained model on a sample of its rows."""
    layout, visits, end = job.layout, job.data.visits, result.state
    sample = visits[:: -(-len(visits) // _SAMPLE_ROWS)].copy()
    *hidden, sums = _layer_values(job, end.model, sample)
    size = float(np.abs(sums).mean(dtype=np.float64))
    loss = result.curves[-1, _kernels.LOSS] / _loss_of_guessing(layout)
    cause = (
        f"The likely cause is too large a learning rate (alpha={job.rule.alpha:g}, "
        f"mc={job.rule.mc:g}): lower alpha. Otherwise check that X is standardised and that "
        "l2 is not too large."
    )
    # A high loss is not training's doing if the weights hardly moved: the fit was
    # short, or a stream's chunk surprised a sound model.
    if not size < 1000 or (_is_overconfident(size, loss) and _moved_far(start.model, end.model)):
        return Problem(
            f"Training blew up: the loss is {loss:.3g} times that of guessing, and the output "
            f"units' summed inputs average {size:.3g} in size. {cause}",
            1,
        )
    if end.steps == start.steps and (end.steps == 0 or loss > 3):
        return Problem(f"Every epoch raised the loss and was undone. {cause}", _ENOUGH_ROWS)
    if loss > 0.1 and (dead := _dead_layer(layout.activation, hidden)):
        return Problem(f"{dead}. {cause}", _ENOUGH_ROWS)
    if loss > 0.8 and end.steps > 500 and _look_raw(job.data.inputs, sample):
        return Problem(
            "Training did hardly better than guessing. The likely cause is that X is not "
            "standardised: use standardize=True.",
            _ENOUGH_ROWS,
        )
    return None


def _layer_values(job: Job, weights: Array, rows: Array) -> list[Array]:
    """Return each hidden layer's outputs, then the output units' summed inputs."""
    layout, layers = job.layout, range(1, len(job.layout.sizes))
    values = unit_values(layout, weights, job.data.inputs, rows, layers, activate=False)
    starts = (layout.unit_starts[1:] - layout.unit_starts[1]).tolist()
    return [values[:, starts[i] : starts[i + 1] - 1] for i in range(len(layers))]


def _loss_of_guessing(layout: Layout) -> float:
    n_outputs = int(layout.sizes[-1])
    if layout.squared_error:
        return (1 - 1 / n_outputs) / 2 if layout.exclusive else n_outputs / 8
    return float(np.log(n_outputs) if layout.exclusive else n_outputs * np.log(2))


def _is_overconfident(size: float, loss: float) -> bool:
    """Weigh the ``size`` of the output sums against the ``loss``, which is 1 for guessing.

    Sums of 5 claim 99% certainty, and sums of 30 leave no room for any error.
    """
    return loss > 3 or (size > 5 and loss > 1) or (size > 30 and loss > 0.25)


def _moved_far(start: Array, end: Array) -> bool:
    return bool(np.abs(end - start).mean(dtype=np.float64) > np.abs(start).mean() / 2)


def _look_raw(inputs: object, rows: Array) -> bool:
    """Tell whether the inputs are too large for z-scores, which average 0.8 in size."""
    return isinstance(inputs, np.ndarray) and bool(np.abs(inputs[rows]).mean() > 1.2)


def _dead_layer(activation: int, hidden: list[Array]) -> str:
    for number, outputs in enumerate(hidden, 1):
        if activation == _kernels.RELU:
            learning = outputs > 0
        else:
            learning = np.abs(2 * outputs - 1 if activation == _kernels.SIGMOID else outputs) < 0.99
        n_rows, n_units = outputs.shape
        n_alive = np.count_nonzero(learning.any(axis=0))
        if n_alive == 0 or (n_alive < 0.1 * n_units and n_rows >= _ENOUGH_ROWS):
            return (
                f"{n_units - n_alive} of the {n_units} units in hidden layer {number} are dead or "
                "saturated, and no longer learn"
            )
    return ""
