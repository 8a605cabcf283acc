"""Recognise a training that went wrong although its numbers stayed finite."""

import numpy as np

from . import _kernels
from ._kernels import Layout
from ._network import unit_values
from ._training import Job, Result, State
from ._typing import Array

_SAMPLE_ROWS = 64
_FEW_ROWS = 20  # fewer say little about a network


def diagnose(job: Job, start: State, result: Result, whole_table: bool) -> str:
    """Return what went wrong and its likely cause, or an empty string."""
    layout, visits, model = job.layout, job.data.visits, result.state.model
    sample = visits[:: -(-len(visits) // _SAMPLE_ROWS)].copy()
    layers = range(1, len(layout.sizes))
    values = unit_values(layout, model, job.data.inputs, sample, layers, activate=False)
    starts = (layout.unit_starts[1:] - layout.unit_starts[1]).tolist()
    *hidden, sums = (values[:, starts[i] : starts[i + 1] - 1] for i in range(len(layers)))
    size = float(np.abs(sums).mean(dtype=np.float64))
    loss = result.curves[-1, _kernels.LOSS] / _loss_of_guessing(layout)
    # A high loss is not training's doing if the weights hardly moved: the fit was
    # short, or a stream's chunk surprised a sound model.
    if not size < 1000 or (_is_bad(size, loss) and _moved_far(start.model, model)):
        symptom = (
            f"Training blew up: the loss is {loss:.3g} times that of guessing, and the output "
            f"units' summed inputs average {size:.3g} in size"
        )
    elif whole_table and result.state.steps == 0:
        symptom = "Every epoch raised the loss and was undone"
    elif len(sample) >= _FEW_ROWS and loss > 0.1:
        symptom = _dead_layer(layout.activation, hidden)
    else:
        symptom = ""
    return symptom and (
        f"{symptom}. The likely cause is too large a learning rate (alpha={job.rule.alpha:g}, "
        f"mc={job.rule.mc:g}): lower alpha. Otherwise check that X is standardised and that "
        "l2 is not too large."
    )


def _loss_of_guessing(layout: Layout) -> float:
    n_outputs = int(layout.sizes[-1])
    if layout.squared_error:
        return (1 - 1 / n_outputs) / 2 if layout.exclusive else n_outputs / 8
    return float(np.log(n_outputs) if layout.exclusive else n_outputs * np.log(2))


def _is_bad(size: float, loss: float) -> bool:
    """Tell whether the network is far more confident than its loss allows."""
    return loss > 3 or (size > 5 and loss > 1) or (size > 30 and loss > 0.25)


def _moved_far(start: Array, end: Array) -> bool:
    return bool(np.abs(end - start).mean(dtype=np.float64) > np.abs(start).mean() / 2)


def _dead_layer(activation: int, hidden: list[Array]) -> str:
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
    return ""
