"""All that a fit produces, as one value."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ._encoding import Encoder
from ._heads import Head
from ._network import Network
from ._settings import Structure
from ._training import State
from ._typing import Array


class Tally(NamedTuple):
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


class Model(NamedTuple):
    """A fitted model. ``network`` holds the weights that users see, and may edit."""

    structure: Structure
    seed: int
    encoder: Encoder
    head: Head
    network: Network
    state: State
    tally: Tally
    curves: Curves
    report: Report

    def attributes(self) -> dict[str, object]:
        """Return the estimator's public fitted attributes."""
        return {
            **self.encoder.attributes(),
            **self.head.attributes(),
            "coefs_": list(self.network.coefs),
            "intercepts_": list(self.network.intercepts),
            "activation_": self.structure.activation,
            "out_activation_": self.head.link,
            "l2_": self.report.l2,
            "loss_curve_": self.curves.loss,
            "learning_rate_curve_": self.curves.learning_rate,
            "validation_loss_curve_": self.curves.validation_loss,
            "best_iter_": self.report.best_iter,
            "n_iter_": self.report.n_iter,
            "stop_reason_": self.report.stop_reason,
        }
