"""Make a regressor's predictions of the mean add up to the training total.

The last steps leave some noise in the biases. It is slight beside the target's spread, but a
large share of the total if the target is mostly zero.
"""

from typing import NamedTuple

import numpy as np

from .._encoding import Source
from .._model.model import Model
from .._model.prediction import predictions
from .._model.real_head import Real
from .._parameters.settings import Settings
from .._typing import Array
from .preparation import Sampled, Table


class Totals(NamedTuple):
    """The rows on which the predictions are to add up to the targets."""

    source: Source
    samples: Array  # in content order, so that no sum depends on the order of the rows
    row_weights: Array  # of one sample of each row
    y: Array  # a column for each target

    @property
    def weights(self) -> Array:
        """The samples' weights."""
        return np.asarray(self.row_weights[self.samples])

    def predicted(self, model: Model) -> Array:
        """Return the samples' predictions, with a column for each target."""
        return np.asarray(predictions(model, self.source).reshape(self.y.shape)[self.samples])

    def of(self, values: Array) -> Array:
        """Return the weighted total of each column of the samples' values."""
        return np.asarray(np.einsum("i,ij->j", self.weights, values))


def totals_to_meet(settings: Settings, table: Table, rows: Sampled) -> Totals | None:
    """Return them if the loss predicts the mean, unless the weights are to be the rule's own."""
    is_mean = table.targets.dtype.kind == "f" and settings.loss in ("squared_error", "poisson")
    if not (is_mean and settings.average_steps and isinstance(settings.init, str)):
        return None
    y = table.y.reshape(len(table.y), -1)
    return Totals(table.source, rows.samples, rows.weights, y)


def meet_totals(model: Model, totals: Totals, predicted: Array) -> Array:
    """Move the output biases; return by how much that moves the predictions or their logarithms."""
    head = model.head
    assert isinstance(head, Real)
    wanted, found = totals.of(totals.y[totals.samples]), totals.of(predicted)
    with np.errstate(all="ignore"):
        is_log = head.link == "exp"
        shifts = np.log(wanted / found) if is_log else (wanted - found) / totals.weights.sum()
        steps = shifts / head.link_units
    model.network.intercepts[-1] += np.where(np.isfinite(steps), steps, 0)
    return np.where(np.isfinite(steps), shifts, 0)
