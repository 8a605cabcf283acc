"""What a fit leaves for the next one, and for the user to read."""

import math
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from .._encoding import Encoder, TableEncoder
from .._model.heads import Head
from .._model.model import Model
from .._model.real_head import Real
from .._parameters.settings import Structure
from .._typing import Array
from .job import Committee
from .trend import Trend, combined


class Seen(NamedTuple):
    """What the calls since the last ``fit`` began have seen."""

    n_rows: int
    group_totals: Array  # of sample_weight, by rival class
    troubled_rows: int = 0  # by how many rows a symptom has outlasted its breaks
    order: Array | None = None  # in a stream, what shows whether it is sorted
    warned_of_order: bool = False


class Report(NamedTuple):
    """How the last call went."""

    n_iter: int
    stop_reason: str
    best_iter: int | None
    l2: float


@dataclass
class Curves:
    """An entry for each epoch. They grow in place, so that a stream's calls take constant time."""

    loss: list[float] = field(default_factory=list)
    learning_rate: list[float] = field(default_factory=list)
    validation_loss: list[float] | None = None
    holdout_loss: list[float] | None = None

    def copy(self) -> Curves:
        """Return curves that share no list with these."""
        return Curves(**{name: copy(curve) for name, curve in vars(self).items()})

    def extend(self, epochs: Array) -> None:
        """Add a row of the trainer's curves for each epoch."""
        losses, rates, validation_losses, holdout_losses = epochs.T.tolist()
        self.validation_loss = self._extended(self.validation_loss, validation_losses)
        self.holdout_loss = self._extended(self.holdout_loss, holdout_losses)
        self.loss += losses
        self.learning_rate += rates

    def _extended(self, curve: list[float] | None, values: list[float]) -> list[float] | None:
        """Leave a curve None until it has a value; the epochs without one then get NaN."""
        if curve is None and all(map(math.isnan, values)):
            return None
        curve = [math.nan] * len(self.loss) if curve is None else curve
        curve += values
        return curve


class Output(NamedTuple):
    """What the members' sums mean."""

    head: Head  # under a trend, that of what it leaves
    trend: Trend | None = None
    # What publishing added to make the predictions add up: in large segments, and in all.
    steps: Trend | None = None
    shifts: Array | None = None

    @property
    def settled(self) -> Output:
        """The same predictions, with those additions as part of the head and the trend."""
        if self.shifts is None:
            return self
        assert isinstance(self.head, Real)
        return Output(self.head.shifted(self.shifts), combined(self.trend, self.steps))

    def members_encoder(self, published: Encoder) -> Encoder:
        """Return the model's encoder without the inputs that only the trend has."""
        if self.trend is None and self.steps is None:
            return published
        assert isinstance(published, TableEncoder)
        return published.without_ramps()


class Checkpoint(NamedTuple):
    """A fitted model, with all that it takes to train on."""

    model: Model
    published: Array  # the model's flat weights before any edit
    structure: Structure
    seed: int
    committee: Committee
    output: Output
    seen: Seen
    curves: Curves
    report: Report
