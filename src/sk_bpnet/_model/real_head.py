"""A regressor's output: how each loss scales the targets, and what its units predict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import xlogy

from .._encoding.moments import Moments
from .._encoding.schema import Block
from .._encoding.sketch import Sketch
from .._kernels.records import INPUT_BOUND, Rows
from .._parameters.settings import Settings
from .._typing import Array
from .._validation.targets import check_real_values
from .heads import Head

# Under a quantile loss, targets are wild only if they are rarer than this on their side. The
# others, and the quantiles that were asked for, lie within this many spreads of the median.
_WILD_SHARE, _REACH = 0.15, 3
# Under the Poisson loss, a target whose standard deviation is less than this share of its mean
# would need tiny output sums. They are trained at the usual size, and multiplied by a gain.
_FULL_GAIN_VARIATION = 0.25
# With less, float32 would lose the targets' digits. At this gain exp is as good as straight,
# so training can use it in place of any smaller one.
_LEAST_TRAINING_GAIN = 0.01


@dataclass(frozen=True)
class Real(Head):
    """Real values, each on a unit of its own and in units of its own spread.

    A prediction is ``centre + spread * link(gain * sum)``. A constant target has no spread, or
    under the Poisson loss no gain.
    """

    row_shape: tuple[int, ...]  # of a prediction; () for a vector
    quantile: float | tuple[float, ...] | None  # if several, the units share one target
    statistics: Moments | Sketch  # the latter for quantiles, which wild targets hardly move
    centres: Array
    spreads: Array
    gains: Array

    losses = ("squared_error", "absolute_error", "poisson", "quantile")
    evidence_per_row = 2
    least_noise = 1e-4
    check = staticmethod(check_real_values)

    @staticmethod
    def begin(settings: Settings, y: Array, weights: Array, classes: Array | None) -> Head:
        """Measure the targets."""
        quantile = 0.5 if settings.loss == "absolute_error" else settings.quantile
        n_targets, row_shape = y[0].size, y.shape[1:]
        if isinstance(quantile, tuple):
            if n_targets > 1:
                raise ValueError(
                    f"A list of quantiles needs a single target, but y has {n_targets} columns. "
                    "Give quantile one number, or fit a model for each target."
                )
            row_shape = (len(quantile),)
        empty = Moments.empty(n_targets) if quantile is None else Sketch.empty(n_targets)
        unset = np.empty(0)
        head = Real(settings.loss, row_shape, quantile, empty, unset, unset, unset)
        return head.after(y, weights)

    def after(self, y: Array, weights: Array) -> Self:
        values = self._columns(y, "y")
        if isinstance(self.statistics, Sketch):
            block = Block(np.arange(values.shape[1]), values)
            return self._with_sketch(self.statistics.after([block], weights))
        return self._with_moments(self.statistics.after(values, weights))

    def _with_sketch(self, sketch: Sketch) -> Self:
        medians, spreads = sketch.centre_and_spread()
        levels = np.append(self.quantiles, [_WILD_SHARE, 1 - _WILD_SHARE])
        places = (sketch.shares.cumsum(axis=1)[:, :, None] >= levels - 1e-9).argmax(axis=1)
        farthest = abs(np.take_along_axis(sketch.knots, places, 1) - medians[:, None]).max(axis=1)
        ones = np.ones(self.n_outputs)
        centres, spreads = medians * ones, np.maximum(spreads, farthest / _REACH) * ones
        return replace(self, statistics=sketch, centres=centres, spreads=spreads, gains=ones)

    def _with_moments(self, moments: Moments) -> Self:
        centres, gains = moments.mean.copy(), np.ones(self.n_outputs)
        spreads = np.where(moments.scale == np.sqrt(moments.variance), moments.scale, 0)
        if self.loss == "poisson":
            variation = spreads / np.where(centres > 0, centres, 1)
            gains = np.minimum(variation / _FULL_GAIN_VARIATION, 1)
            # The size of a typical event, so that rare ones give no huge gradient to be clipped.
            centres, spreads = 0 * centres, centres * (1 + variation**2)
        return replace(self, statistics=moments, centres=centres, spreads=spreads, gains=gains)

    @property
    def n_outputs(self) -> int:
        return self.row_shape[0] if self.row_shape else 1

    @property
    def link(self) -> str:
        return "exp" if self.loss == "poisson" else "identity"

    @property
    def target_scales(self) -> Array:
        return np.asarray(self.spreads * self.gains)

    @cached_property
    def quantiles(self) -> Array:
        """The quantile that each unit predicts, under such a loss."""
        return np.full(self.n_outputs, self.quantile, np.float64)

    @cached_property
    def ranks(self) -> Array | None:
        """Each unit's place in the order of the quantiles, if they are of one target."""
        return self.quantiles.argsort().argsort() if isinstance(self.quantile, tuple) else None

    @cached_property
    def loss_parameters(self) -> Array:
        if self.quantile is None:
            return np.asarray(np.maximum(self.gains, _LEAST_TRAINING_GAIN))
        return self.quantiles

    def deltas(self, errors: Array) -> Array:
        if self.quantile is None:
            return errors
        return np.asarray(np.sign(errors) + (1 - 2 * self.quantiles) * (errors != 0))

    def encode(self, y: Array, used: Array, name: str) -> Array:
        targets = _ratio(self._columns(y, name) - self.centres, self.spreads)
        if self.link == "exp" and self.gains.min() < _LEAST_TRAINING_GAIN:
            targets = np.maximum(1 + _ratio(targets - 1, self.gains / self.loss_parameters), 0)
        return np.ascontiguousarray(targets.clip(-INPUT_BOUND, INPUT_BOUND))

    def _columns(self, y: Array, name: str) -> Array:
        n_targets = self.n_outputs if self.ranks is None else 1
        if y[0].size != n_targets:
            raise ValueError(
                f"{name} has shape {y.shape}, but the model takes {n_targets} targets per row."
            )
        if self.loss == "poisson" and y.min() < 0:
            raise ValueError(
                f"loss='poisson' takes no negative target, but {name} holds {y.min():g}."
            )
        return y.reshape(len(y), -1)

    def decode(self, outputs: Array) -> Array:
        if self.link == "exp":
            outputs = np.exp(np.minimum(self.gains * outputs, np.log(INPUT_BOUND)))
        elif self.ranks is not None:  # sorting never raises the summed loss of crossed quantiles
            outputs = np.sort(outputs)[:, self.ranks]
        values: Array = self.centres + self.spreads * outputs
        return values.reshape(len(values), *self.row_shape)

    def loss_of_guessing(self, rows: Rows) -> float:
        """Return that of these rows if it is above the usual, as it is with wild targets."""
        t = rows.targets[rows.sample_indices].astype(np.float64)
        if self.loss == "poisson":
            losses = (xlogy(t, t) - t + 1) / self.loss_parameters**2
        else:
            losses = t * t / 2 if self.quantile is None else -t * self.deltas(-t)
        own = np.average(losses.sum(axis=1), weights=rows.weights[rows.sample_indices])
        return max(float(own), self.n_outputs / 2)

    def attributes(self) -> dict[str, object]:
        return {
            "n_outputs_": self.n_outputs,
            "target_center_": self.centres.copy(),
            "target_scale_": self.spreads.copy(),
        }


def _ratio(values: Array, units: Array) -> Array:
    """Divide, giving 0 where there is no unit."""
    with np.errstate(over="ignore"):
        return np.asarray(values / np.where(units > 0, units, np.inf))
