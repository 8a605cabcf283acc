"""What a training is to do, and what it starts from and leaves."""

from typing import NamedTuple

import numpy as np

from .._kernels import records
from .._kernels.records import Layout, Rows, Rule, Watch
from .._typing import Array
from .folds import Folds


class State(NamedTuple):
    """All that a network's next update depends on."""

    parameters: Array  # weights, velocity and averaged weights
    seed: int
    epochs: int = 0
    steps: int = 0
    at_rest: bool = True  # whether the next step is a first one, without momentum behind it
    rate_factor: float = 1.0

    @classmethod
    def starting_at(cls, weights: Array, seed: int) -> State:
        """Return the state before the first update."""
        return cls(np.array([weights, np.zeros_like(weights), weights]), seed)

    @property
    def model(self) -> Array:
        """The weights to predict with."""
        return self.parameters[records.AVERAGE, :]


class Tuning(NamedTuple):
    """What the held-out rows have shown so far."""

    strength: float = 1.0  # a factor on the penalty's formula
    shares: Array | None = None  # a factor on that for each input's weights
    upper: float = 1.0  # a factor on that above the first layer
    holdout_stages: int | None = None  # that hold rows out, once it differs from the fewest
    losses: tuple[float, ...] = ()  # theirs after each of those stages


class Committee(NamedTuple):
    """Networks of one shape that train side by side."""

    hidden_sizes: tuple[int, ...]
    members: tuple[State, ...]
    tuning: Tuning

    @property
    def block_sizes(self) -> tuple[int, ...]:
        """Those of the one network that it is published as."""
        return self.hidden_sizes if len(self.members) > 1 else ()


class Shape(NamedTuple):
    """The networks to train."""

    hidden_sizes: tuple[int, ...]
    n_networks: int
    has_bins: bool = True  # whether a new model's numbers may get any

    @classmethod
    def of(cls, committee: Committee) -> Shape:
        """Return that of a committee."""
        return cls(committee.hidden_sizes, len(committee.members))


class Stages(NamedTuple):
    """How ``l2="auto"`` is revised, and with it the length."""

    epochs: int  # in each stage
    fewest: int  # of the stages that hold rows out; 0 if there are too few rows for that
    most: int
    folds: Folds | None  # of the data's samples, unless validation rows take their place
    enough_rows: float  # held out, to be trusted fully when they would weaken the penalty
    least_noise: float  # the share of variance that counts as unexplained even in a perfect fit
    start: float  # the first strength
    sharing: float  # how far the inputs' shares may differ, from 0 to 1
    kindred: Array | None  # inputs with the same number have one share


class Job(NamedTuple):
    """What to train on, by which rule, and for how long."""

    layout: Layout  # of one member
    rule: Rule
    decay: float  # the penalty per row, before any tuning
    watch: Watch
    data: Rows
    validation: Rows  # without samples if there is none
    max_epochs: int | None  # None leaves the length to the stages
    verbose: bool
    n_rows: float  # the n of the penalty's l2 / n
    input_size: float  # about 1, unless the inputs were not standardised
    is_bin: Array | None  # of each input, if there are bins
    stages: Stages | None = None

    @property
    def validates(self) -> bool:
        """Whether there are validation rows."""
        return len(self.validation.sample_indices) > 0


class Result(NamedTuple):
    """The outcome of a job."""

    committee: Committee
    weights: list[Array]  # each member's, to publish
    curves: Array  # a row for each epoch: the kernel's columns, then the held-out loss
    stop_reason: str
    best_epoch: int  # 0 if no epoch did better on the validation rows than the start
