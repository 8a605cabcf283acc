"""Recognise a training that went wrong although its numbers stayed finite."""

import numpy as np

from . import _kernels
from ._kernels import Layout
from ._network import unit_values
from ._training import Job, Result
from ._typing import Array

_SAMPLE_ROWS = 64
_FEW_ROWS = 20  # fewer say little about a network


def diagnose(job: Job, result: Result, whole_table: bool) -> str | None:
    """Return what went wrong and its likely cause, or None.

    The loss only counts on a ``whole_table``: a stream's next chunk may surprise a
    sound model.
    """
    layout, visits = job.layout, job.data.visits
    sample = visits[:: -(-len(visits) // _SAMPLE_ROWS)].copy()
    layers = range(1, len(layout.sizes))
    values = unit_values(layout, result.state.model, job.data.inputs, sample, layers, False)
    starts = (layout.unit_starts[1:] - layout.unit_starts[1]).tolist()
    *hidden, sums = (values[:, starts[i] : starts[i + 1] - 1] for i in range(len(layers)))
    loss = result.curves[-1, _kernels.LOSS] / _loss_of_guessing(layout)
    symptom = _blow_up(float(np.abs(sums).mean()), loss if whole_table else 0.0, result)
    if not symptom and len(sample) >= _FEW_ROWS and loss > 0.1:
        symptom = _dead_layer(layout.activation, hidden)
    if not symptom:
        return None
    return (
        f"{symptom}. The likely cause is too large a learning rate (alpha={job.rule.alpha:g}, "
        f"mc={job.rule.mc:g}): lower alpha. Otherwise check that X is standardised and that "
        "l2 is not too large."
    )


def _loss_of_guessing(layout: Layout) -> float:
    n_outputs = int(layout.sizes[-1])
    if layout.squared_error:
        return (1 - 1 / n_outputs) / 2 if layout.exclusive else n_outputs / 8
    return float(np.log(n_outputs) if layout.exclusive else n_outputs * np.log(2))


def _blow_up(size: float, loss: float, result: Result) -> str | None:
    """Judge the mean ``size`` of the output units' sums, and the loss relative to guessing."""
    if not size < 1000 or (size > 30 and loss > 0.25):
        return f"Training blew up: the output units' summed inputs average {size:.3g} in size"
    if loss > 3:
        return f"Training blew up: its loss is {loss:.3g} times that of guessing"
    if result.state.steps == 0:
        return "Every epoch raised the loss and was undone"
    return None


def _dead_layer(activation: int, hidden: list[Array]) -> str | None:
    for number, outputs in enumerate(hidden, 1):
        if activation == _kernels.RELU:
            learning = outputs > 0
        else:
            learning = np.abs(2 * outputs - 1 if activation == _kernels.SIGMOID else outputs) < 0.99
        n_dead = outputs.shape[1] - np.count_nonzero(learning.any(axis=0))
        if n_dead > 0.9 * outputs.shape[1]:
            return (
                f"{n_dead} of the {outputs.shape[1]} units in hidden layer {number} are dead or "
                "saturated, and no longer learn"
            )
    return None
