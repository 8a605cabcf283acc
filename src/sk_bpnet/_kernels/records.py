"""The values that Python hands to the kernels."""

from typing import NamedTuple

import numpy as np

from .._typing import Array

SIGMOID, TANH, RELU, IDENTITY, EXP, SOFTMAX = range(6)  # a unit's function
LOG_LOSS, SQUARED_ERROR, PINBALL, POISSON = range(4)
RUNNING, SSE_GOAL, NO_CHANGE, DIVERGED = range(4)  # what ``train`` returns
COUNT, MEAN, SQUARES = range(3)  # rows of a ``moments`` array
WEIGHTS, VELOCITY, AVERAGE = range(3)  # rows of a ``parameters`` array
LOSS, RATE, VALIDATION_LOSS = range(3)  # columns of a ``curves`` array
LOW, HIGH, SLOPE, SHIFT, MISSING, IS_LEVEL = range(6)  # columns of a ``shapes`` array
FEATURE, FIRST_INPUT, FIRST_ROW, LAST_PLACE = range(4)  # columns of ``Lookup.features``
INPUT_BOUND = 1e18  # its square is still finite in float32
NO_FLOOR = -np.inf
NARROW = 4  # a layer of up to this many units is not worth padding to whole vectors


class Layout(NamedTuple):
    """The network's structure. Layer 0 is the inputs; weight layer ``i`` leads up from ``i``."""

    sizes: Array  # units per layer
    strides: Array  # the length of each weight layer's rows, with their padding
    weight_starts: Array  # where it begins in the flat weights
    unit_starts: Array  # the row of a tile at which each layer begins; then the features' values
    counting: Array  # 0, 1, 2 and so on, for any layer or tile
    n_looked_up: int  # the first inputs, which are not multiplied and take no room in a tile
    block_sizes: Array  # each hidden layer's units per block, if blocks alone connect them
    activation: int
    link: int
    loss: int
    exclusive: bool  # whether a target is the number of the one right output unit


class Scales(NamedTuple):
    """For each column, a rising broken line from its values to about z-scores."""

    knots: Array
    n_knots: Array
    gains: Array  # the slope from each knot to the next
    bases: Array  # the height at the first knot
    tails: Array  # the slope outside the knots
    bends: Array  # 1 / squash**2


class Room(NamedTuple):
    """Memory for scaling a patch of a table, with a column in each row of whole vectors."""

    raw: Array
    scaled: Array
    counting: Array


class Lookup(NamedTuple):
    """The features whose inputs are looked up: first the binned numbers, then the categories."""

    features: Array  # a row for each, and one that marks their end
    n_binned: int
    knots: Array  # the scaled value at each table row
    gains: Array  # the inverse of its distance to the next
    rises: Array  # by how much each input climbs over its bin or at its level; a score's slope
    bases: Array  # its value before that


class Table(NamedTuple):
    """Memory for looking up the first layer."""

    sums: Array
    deltas: Array  # gathered at each of its rows over a batch
    rows: Array  # which one each feature reads, for each row of a tile
    fractions: Array  # how far a number is towards the next


class DenseInputs(NamedTuple):
    """A table's features, and how the inputs follow from them; by no rule if one to one."""

    values: Array  # scaled, and for a binned feature that is looked up its place among the knots
    sources: Array  # the feature of each multiplied input
    shapes: Array
    lookup: Lookup


class RawInputs(NamedTuple):
    """Dense inputs that are scaled only as they enter a tile, which suits rows that pass once."""

    memory: Array  # the values; if they are transposed, each feature's fill whole vectors
    is_transposed: bool  # rows can then pass only in their order
    sources: Array
    shapes: Array
    lookup: Lookup
    scales: Scales
    room: Array  # for some of a tile's columns, in the type of the values
    all_finite: Array  # its one element is cleared when a missing value or infinity passes

    @property
    def values(self) -> Array:
        """A column for each feature."""
        return self.memory.T if self.is_transposed else self.memory


class SparseInputs(NamedTuple):
    """A CSR matrix, plus one sparse row that is added to all of its rows."""

    data: Array
    indices: Array
    indptr: Array
    offsets: Array  # they end in the 1 that feeds the biases
    offset_indices: Array


type Inputs = DenseInputs | SparseInputs
type AnyInputs = Inputs | RawInputs


class Rows(NamedTuple):
    """A data set."""

    inputs: Inputs
    targets: Array  # one column if the outputs are exclusive, else one per unit
    weights: Array  # each row's at one sample; they average 1 over an epoch
    sample_indices: Array  # the row numbers that make up an epoch
    sse_weights: Array  # of each output's squared errors
    loss_parameters: Array  # each output's quantile, or under the Poisson loss its gain


class Dropout(NamedTuple):
    """Which hidden units one pass silences."""

    share: float
    key: int


class Rule(NamedTuple):
    """How a batch changes the weights."""

    alpha: float
    mc: float
    damped: bool
    nesterov: bool
    batch_size: int
    shuffle: bool
    dropout: float
    max_grad_norm: float
    full_step_rows: int
    warmup_steps: int
    average_steps: int


class Penalty(NamedTuple):
    """The flat weights in spans, each with its own decay."""

    bounds: Array
    decays: Array
    shares: Array  # if not empty, a factor on that for each weight of the first span


class Watch(NamedTuple):
    """What is watched after each epoch. A negative goal is none."""

    adaptive: bool
    max_rate_factor: float
    mean_sse_goal: float
    patience: float
    tol: float


class Run(NamedTuple):
    """What training changes."""

    parameters: Array
    before_epoch: Array  # a copy, for the adaptive schedule's undo
    best: Array  # a copy, from the epoch with the lowest validation loss
    progress: Array  # one PROGRESS record
    curves: Array  # a row for each epoch to run


_WHOLE = "seed", "epochs", "steps", "at_rest", "best_epoch", "stale_epochs"
_REAL = "rate_factor", "loss", "validation_loss", "best_loss", "lowest_watched"
PROGRESS = np.dtype([(name, "i8") for name in _WHOLE] + [(name, "f8") for name in _REAL])


class Tile(NamedTuple):
    """One thread's memory for passing rows forward."""

    n_rows: int  # the most at a time
    units: Array
    spare: Array  # flat, for one layer's values with a row of data in each row
    table: Table


class Workspace(NamedTuple):
    """One thread's memory for training."""

    tile: Tile
    deltas: Array
    wanted: Array  # for the tile's rows, a row of weights and then the columns of the targets
    keeps_rows: bool  # whether the same rows pass each time, as with a small full batch
    is_loaded: Array  # its one element is set once the tile holds those
    order: Array
    cancelled: Array  # another thread sets its one element to end the run


class Team(NamedTuple):
    """One or two threads that run the same training on shared parameters."""

    thread: int
    size: int
    counters: Array  # this thread's meetings, and its waits in a row that outlasted the polling
    gradients: Array  # a row for each part of a batch
    totals: Array  # each part's loss and squared gradient norm
    locks: Array  # addresses of held CPython locks, 2 x threads
    cancelled: Array
