"""The loss, epoch by epoch."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ._common import AS_TYPED, axes_or_new
from ._final_step import fitted_network

_RATE = "learning rate"


class LossCurveDisplay:
    """Training, held-out and validation loss. Pass one ``ax`` to overlay several models.

    Parameters
    ----------
    loss_curve : array-like of shape (n_epochs,)
        The training loss.
    validation_loss_curve : array-like of shape (n_epochs,), default=None
        The validation loss.
    holdout_loss_curve : array-like of shape (n_epochs,), default=None
        The loss on the rows that ``l2="auto"`` held out; NaN for an epoch without one.
    best_iter : int, default=None
        The epoch to mark on the validation loss, counted from 1.
    learning_rate_curve : array-like of shape (n_epochs,), default=None
        The learning rate, which gets an axis on the right.
    name : str, default="training"
        The model's name in the legend.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes of the loss.
    rate_ax_ : matplotlib Axes or None
        The axes of the learning rate.
    figure_ : matplotlib Figure
        The figure.
    line_ : matplotlib Line2D
        The training loss.
    """

    def __init__(
        self,
        *,
        loss_curve: ArrayLike,
        validation_loss_curve: ArrayLike | None = None,
        holdout_loss_curve: ArrayLike | None = None,
        best_iter: int | None = None,
        learning_rate_curve: ArrayLike | None = None,
        name: str = "training",
    ) -> None:
        self.loss_curve = loss_curve
        self.validation_loss_curve = validation_loss_curve
        self.holdout_loss_curve = holdout_loss_curve
        self.best_iter = best_iter
        self.learning_rate_curve = learning_rate_curve
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        learning_rate: bool = False,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the curves of a fitted model.

        Parameters
        ----------
        estimator : BPClassifier, BPRegressor or Pipeline
            A fitted network, or a Pipeline that ends in one.
        learning_rate : bool, default=False
            Draw the learning rate too.
        name : str, default=None
            The name in the legend; by default the model's ``mc`` and ``alpha``.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        display : LossCurveDisplay
            The drawn display.
        """
        model = fitted_network(estimator)
        return cls(
            loss_curve=model.loss_curve_,
            validation_loss_curve=model.validation_loss_curve_,
            holdout_loss_curve=model.holdout_loss_curve_,
            best_iter=model.best_iter_,
            learning_rate_curve=model.learning_rate_curve_ if learning_rate else None,
            name=f"mc={model.mc:g}, alpha={model.alpha:g}" if name is None else name,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        self.line_ = _draw(ax, self.loss_curve, label=self.name)
        color = self.line_.get_color()
        if self.validation_loss_curve is not None:
            label = f"{self.name}: validation"
            _draw(ax, self.validation_loss_curve, label=label, color=color, linestyle="--")
            if self.best_iter:
                best = np.asarray(self.validation_loss_curve)[self.best_iter - 1]
                label = f"{self.name}: best epoch, {self.best_iter}"
                ax.plot(
                    self.best_iter, best, "o", color=color, mec="black", label=label, gid="curve"
                )
        if self.holdout_loss_curve is not None:
            losses, label = np.asarray(self.holdout_loss_curve), f"{self.name}: held-out rows"
            scored = np.flatnonzero(~np.isnan(losses))
            ax.plot(scored + 1, losses[scored], "s--", ms=4, color=color, label=label, gid="curve")
        self.rate_ax_ = _rate_axes(ax, create=self.learning_rate_curve is not None)
        if self.rate_ax_ and self.learning_rate_curve is not None:
            label = f"{self.name}: {_RATE}"
            _draw(self.rate_ax_, self.learning_rate_curve, label=label, color=color, linestyle=":")
        ax.set(xlabel="epoch", ylabel="loss")
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        _add_legend(ax, self.rate_ax_)
        return self


def _draw(ax: Axes, curve: ArrayLike, **style: Any) -> Line2D:
    values = np.asarray(curve)
    marker = "." if len(values) == 1 else None
    return ax.plot(np.arange(1, len(values) + 1), values, marker=marker, gid="curve", **style)[0]


def _rate_axes(ax: Axes, create: bool) -> Axes | None:
    """Return the right-hand axes, which overlaid models share."""
    for other in ax.figure.axes:
        if other.get_ylabel() == _RATE and other.get_subplotspec() == ax.get_subplotspec():
            return other
    if not create:
        return None
    twin = ax.twinx()
    twin.set_ylabel(_RATE)
    return twin


def _add_legend(ax: Axes, rate_ax: Axes | None) -> None:
    lines = [*ax.lines, *(rate_ax.lines if rate_ax else [])]
    lines = [line for line in lines if line.get_gid() or str(line.get_label())[:1] != "_"]
    # The texts are set afterwards, since legend() would drop a name that begins with "_".
    legend = ax.legend(lines, [""] * len(lines), fontsize="small")
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), **AS_TYPED)
