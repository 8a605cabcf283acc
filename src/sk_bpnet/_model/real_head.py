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

# Under a quantile loss, targets are taken for wild if they are rarer than this on their side. The
# others, and the quantiles that were asked for, lie within this many spreads of the median.
WILD_SHARE, _REACH = 0.15, 3
# Under the Poisson loss, a target whose standard deviation is less than this share of its mean
# would need tiny output sums. They are trained at the usual size, and multiplied by a gain.
_FULL_GAIN_VARIATION = 0.5
# With less, float32 would lose the targets' digits. At this gain exp is as good as straight,
# so training can use it in place of any smaller one.
_LEAST_TRAINING_GAIN = 0.01
_LARGEST_LOG = np.log(INPUT_BOUND)
# A larger scaled target would have its batch's gradient clipped, and so count for too little.
_LARGEST_PULL, _MOST_PARTS = 3, 1000
# In a stream, a target moves the scale as if it were at most this many times as far from the mean
# as the earlier ones, or as most of its chunk, which takes a few rows to tell.
_FARTHEST, _ROWS_TO_TELL = 20, 5


@dataclass(frozen=True)
class Real(Head):
    """Real values, each on a unit of its own and in units of its own spread.

    A prediction is ``centre + spread * link(gain * sum)``; only training has gains other than 1.
    A constant target has no spread, or under the Poisson loss no gain.
    """

    row_shape: tuple[int, ...]  # of a prediction; () for a vector
    quantile: float | tuple[float, ...] | None  # if several, the units share one target
    statistics: Moments | Sketch  # the latter for quantiles, which wild targets hardly move
    centres: Array
    spreads: Array
    gains: Array
    wild_shares: Array  # of each target, on either side, that a quantile's spread need not reach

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
        unset, wild_shares = np.zeros(1), np.full(n_targets, WILD_SHARE)
        head = Real(settings.loss, row_shape, quantile, empty, unset, unset, unset, wild_shares)
        return head.after(y, weights)

    def after(self, y: Array, weights: Array) -> Self:
        values = self._columns(y, "y")
        if isinstance(self.statistics, Sketch):
            block = Block(np.arange(values.shape[1]), values)
            later = replace(self, statistics=self.statistics.after([block], weights))
            later = later.reaching(self.wild_shares)
            # A quantile can jump, and the output weights would have to grow by as much.
            return replace(later, spreads=np.maximum(later.spreads, self.spreads / 2))
        if self.statistics.n_rows >= _ROWS_TO_TELL:
            values = _tamed(values, weights, self.statistics)
        return self._with_moments(self.statistics.after(values, weights))

    def reaching(self, wild_shares: Array) -> Self:
        """Return a quantile's head, scaled for all but these shares of targets on each side."""
        sketch, ends = self.statistics, wild_shares[:, None, None]
        assert isinstance(sketch, Sketch)
        medians, spreads = sketch.centre_and_spread()
        lows, highs = (
            np.minimum(ends, self.quantiles.min()),
            np.maximum(1 - ends, self.quantiles.max()),
        )
        passed = sketch.shares.cumsum(axis=1)[:, :, None]
        places = (passed >= np.concatenate([lows, highs], axis=2) - 1e-9).argmax(axis=1)
        farthest = abs(np.take_along_axis(sketch.knots, places, 1) - medians[:, None]).max(axis=1)
        ones = np.ones(self.n_outputs)
        centres, spreads = medians * ones, np.maximum(spreads, farthest / _REACH) * ones
        return replace(self, centres=centres, spreads=spreads, gains=ones, wild_shares=wild_shares)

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

    @property
    def published(self) -> Self:
        """The head that the fitted attributes describe: its gains are in the weights."""
        return self if self.link == "identity" else replace(self, gains=np.ones(self.n_outputs))

    @property
    def link_units(self) -> Array:
        """What a step of 1 in a sum adds to the prediction, or under ``exp`` to its logarithm."""
        return self.gains if self.link == "exp" else self.spreads

    def conversion_to(self, other: Real) -> tuple[Array, Array]:
        """Return the factors and the shifts on our sums with which ``other`` predicts the same."""
        apart = self.centres - other.centres
        if self.link == "exp":
            apart = np.log(np.maximum(_ratio(self.spreads, other.spreads), 1 / INPUT_BOUND))
        return _ratio(self.link_units, other.link_units), _ratio(apart, other.link_units)

    def shifted(self, shifts: Array) -> Self:
        """Return the head that adds these to its predictions, or to their logarithms."""
        if self.link == "exp":
            return replace(self, spreads=self.spreads * np.exp(shifts))
        return replace(self, centres=self.centres + shifts)

    def without(self, trend: Array, y: Array, name: str) -> Array:
        """Take a trend out of the targets, or out of their logarithms."""
        values = self._columns(y, name)
        if self.link == "exp":
            return np.asarray(values / np.exp(trend.clip(-_LARGEST_LOG, _LARGEST_LOG))).reshape(
                y.shape
            )
        return np.asarray(values - trend).reshape(y.shape)

    def z_scores(self, y: Array) -> Array:
        """Return how far each target lies from the usual ones."""
        values = y.reshape(len(y), -1)
        if isinstance(self.statistics, Sketch):
            return _ratio(values - self.centres, self.spreads)
        return np.asarray((values - self.statistics.mean) / self.statistics.scale)

    def n_parts(self, targets: Array) -> Array:
        """Return into how many lighter samples each row is split, lest clipping mute it."""
        if self.quantile is not None:  # every error pulls alike
            return np.ones(len(targets))
        return np.asarray(np.ceil(abs(targets).max(axis=1) / _LARGEST_PULL).clip(1, _MOST_PARTS))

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
            outputs = np.exp(np.minimum(outputs, _LARGEST_LOG))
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
            losses = t * t / 2 if self.quantile is None else abs(t) + (2 * self.quantiles - 1) * t
        weights = rows.weights[rows.sample_indices]
        own = np.einsum("ij,i->", losses, weights) / weights.sum(dtype=np.float64)
        return max(float(own), self.n_outputs / 2)

    def attributes(self) -> dict[str, object]:
        return {
            "n_outputs_": self.n_outputs,
            "target_center_": self.centres.copy(),
            "target_scale_": self.spreads.copy(),
        }


def _tamed(values: Array, weights: Array, earlier: Moments) -> Array:
    """Keep a few wild targets from widening the scale until the others are lost in it."""
    deviations, usual = abs(values - earlier.mean), np.sqrt(earlier.variance)
    if (deviations <= _FARTHEST * usual).all():
        return values
    if np.count_nonzero(weights) >= _ROWS_TO_TELL:
        usual = np.maximum(
            usual, np.quantile(deviations[weights > 0], 0.75, axis=0, method="lower")
        )
    reach = np.where(usual > 0, _FARTHEST * usual, np.inf)
    return np.asarray(values.clip(earlier.mean - reach, earlier.mean + reach))


def _ratio(values: Array, units: Array) -> Array:
    """Divide, giving 0 where there is no unit."""
    with np.errstate(over="ignore"):
        return np.asarray(values / np.where(units > 0, units, np.inf))
