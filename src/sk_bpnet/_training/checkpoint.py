"""What a fit leaves for the next one, and for the user to read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .._model.model import Model
from .._parameters.settings import Structure
from .._typing import Array
from .trainer import State


class Seen(NamedTuple):
    """What the calls since the last ``fit`` began have seen."""

    n_rows: int
    group_totals: Array  # of sample_weight, by rival class
    troubled_rows: int = 0  # how long a symptom has shown without a break
    order: Array | None = None  # in a stream, each class's rows and the rows since its last one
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

    def copy(self) -> "Curves":
        """Return curves that share no list with these."""
        validation = None if self.validation_loss is None else list(self.validation_loss)
        return Curves(list(self.loss), list(self.learning_rate), validation)

    def extend(self, epochs: Array, validated: bool) -> None:
        """Add a row of the trainer's curves for each epoch."""
        if validated and self.validation_loss is None:
            self.validation_loss = [float("nan")] * len(self.loss)
        losses, rates, validation_losses = epochs.T.tolist()
        self.loss += losses
        self.learning_rate += rates
        if self.validation_loss is not None:
            self.validation_loss += validation_losses


class Checkpoint(NamedTuple):
    """A fitted model, with all that it takes to train on."""

    model: Model
    structure: Structure
    seed: int
    state: State
    seen: Seen
    curves: Curves
    report: Report
