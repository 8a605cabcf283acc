"""The values that Python hands to the kernels."""

from typing import NamedTuple

import numpy as np

from .._typing import Array

SIGMOID, TANH, RELU = range(3)
RUNNING, SSE_GOAL, NO_CHANGE, DIVERGED = range(4)  # what ``train`` returns
INPUT_BOUND = 1e100  # keeps every later sum and square finite
COUNT, MEAN, SQUARES = range(3)  # rows of a ``moments`` array
WEIGHTS, VELOCITY, AVERAGE = range(3)  # rows of a ``parameters`` array
LOSS, RATE, VALIDATION_LOSS = range(3)  # columns of a ``curves`` array


class Layout(NamedTuple):
    """The network's structure."""

    sizes: Array  # units per layer, inputs first
    weight_starts: Array  # where each layer begins in the flat weights
    unit_starts: Array  # and at which row of a tile
    activation: int
    exclusive: bool  # one output unit per class, of which exactly one is right
    squared_error: bool


class SparseInputs(NamedTuple):
    """A CSR matrix plus one dense row that is added to all of its rows."""

    data: Array
    indices: Array
    indptr: Array
    offset: Array  # 1 x (columns + 1); it ends in the 1 that feeds the biases


class Rows(NamedTuple):
    """A data set."""

    inputs: Array | SparseInputs
    targets: Array  # a class number if the outputs are exclusive, else 0/1 per unit
    weights: Array  # of each row at one visit; they average 1 over the visits
    visits: Array  # the row numbers that make up an epoch


class Dropout(NamedTuple):
    """Which hidden units one pass silences."""

    share: float
    key: int


class Rule(NamedTuple):
    """How a batch changes the weights."""

    alpha: float
    mc: float
    batch_size: int
    shuffle: bool
    decay: float
    dropout: float
    max_grad_norm: float
    full_step_rows: int
    warmup_steps: int
    average_steps: int


class Watch(NamedTuple):
    """What is judged after each epoch. A negative goal or patience is none."""

    adaptive: bool
    max_rate_factor: float
    mean_sse_goal: float
    patience: int
    tol: float


class Run(NamedTuple):
    """What training changes."""

    parameters: Array
    before_epoch: Array  # a copy, for the adaptive schedule's undo
    best: Array  # a copy, from the epoch with the lowest validation loss
    progress: Array  # one PROGRESS record
    curves: Array  # a row for each epoch to run


PROGRESS = np.dtype(
    [
        *[(name, np.int64) for name in ("seed", "epochs", "steps", "best_epoch", "stale_epochs")],
        *[(name, np.float64) for name in ("rate_factor", "loss", "best_loss", "loss_to_beat")],
    ]
)


class Team(NamedTuple):
    """One or two threads that run the same training on shared parameters.

    A large step comes in two parts: half of the batch, then half of the weights. A
    lone thread takes both parts, so the model does not depend on the team's size.
    """

    member: int
    size: int
    sleeps: Array  # how many of this member's waits in a row have outlasted its polling
    gradients: Array  # a row for each part
    totals: Array  # each part's loss and squared gradient norm
    locks: Array  # addresses of held CPython locks, by meeting and member
    cancelled: Array  # another thread sets its one element to end the run


class Workspace(NamedTuple):
    """One thread's memory, allocated once per fit."""

    tile_rows: int
    units: Array
    deltas: Array
    per_row: Array
    tile_gradient: Array
    order: Array
