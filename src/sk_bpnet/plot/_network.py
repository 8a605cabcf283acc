"""The network as a diagram."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from sklearn.base import BaseEstimator

from .._encoding import Encoder, TableEncoder
from .._typing import Array
from ._common import AS_TYPED, NEGATIVE, POSITIVE, axes_or_new
from ._final_step import fitted_network
from ._names import Names, checked, column_names, output_names, shortened


class NetworkDisplay:
    """The units and weights: a line's width shows its size, and its colour its sign.

    Widths are relative to the largest weight drawn between the same two layers, and
    biases are left out.

    Parameters
    ----------
    coefs : list of ndarray of shape (n_inputs, n_units)
        The weights of each layer.
    feature_names : sequence of str
        A name for each input.
    output_names : sequence of str
        A name for each output unit.
    max_units : int, default=12
        A larger layer shows only this many units: those with the largest weights.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    shown_units_ : list of ndarray
        The numbers of the units drawn in each layer, inputs first.
    """

    def __init__(
        self,
        *,
        coefs: Sequence[Array],
        feature_names: Sequence[str],
        output_names: Sequence[str],
        max_units: int = 12,
    ) -> None:
        self.coefs = coefs
        self.feature_names = feature_names
        self.output_names = output_names
        self.max_units = max_units

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        feature_names: Sequence[str] | None = None,
        class_names: Sequence[str] | None = None,
        max_units: int = 12,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model.

        Parameters
        ----------
        estimator : BPClassifier, BPRegressor or Pipeline
            A fitted network, or a Pipeline that ends in one.
        feature_names : sequence of str, default=None
            A name for each column that reaches the network; by default from the frame or the
            Pipeline. A column's input units are named after it, as in ``input_names_``.
        class_names : sequence of str, default=None
            Names in the order of ``classes_``, by default the labels; or of a regressor's targets.
        max_units : int, default=12
            The most units to draw in a layer.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        display : NetworkDisplay
            The drawn display.
        """
        model = fitted_network(estimator)._current_model()
        columns = column_names(estimator) if feature_names is None else feature_names
        return cls(
            coefs=list(model.network.coefs),
            feature_names=_input_names(model.encoder, columns),
            output_names=output_names(model.head, class_names),
            max_units=max_units,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        if not isinstance(self.max_units, int | np.integer) or self.max_units < 1:
            raise ValueError(f"max_units must be an int >= 1; got {self.max_units!r}.")
        self.shown_units_ = shown = _strongest_units(self.coefs, self.max_units)
        tallest, last = max(map(len, shown)), len(self.coefs)
        self.ax_ = ax = axes_or_new(ax, (4 + 1.7 * last, max(3.5, 1.5 + 0.3 * tallest)))
        self.figure_ = ax.figure
        heights = [np.linspace(1, 0, 2 * len(units) + 1)[1::2] for units in shown]
        for x, coef in enumerate(self.coefs):
            _draw_weights(ax, x, coef[np.ix_(shown[x], shown[x + 1])], *heights[x : x + 2])
        sizes = [len(self.coefs[0]), *(coef.shape[1] for coef in self.coefs)]
        for x, (y, size) in enumerate(zip(heights, sizes, strict=True)):
            ax.scatter([x] * len(y), y, s=110, color="white", edgecolor="black", zorder=3)
            title = "inputs" if x == 0 else "outputs" if x == last else f"hidden {x}"
            count = str(size) if len(y) == size else f"{len(y)} of {size}"
            ax.text(x, 1.01, f"{title}\n{count}", ha="center", va="bottom", color="0.3")
        _draw_names(ax, 0, heights[0], [self.feature_names[i] for i in shown[0]])
        _draw_names(ax, last, heights[-1], [self.output_names[i] for i in shown[-1]])
        keys = [Line2D([], [], color=color, linewidth=2) for color in (POSITIVE, NEGATIVE)]
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 2}
        ax.legend(keys, ["positive weight", "negative weight"], frameon=False, **place)
        ax.set(xlim=(-0.1, last + 0.1), ylim=(0, 1.1))
        ax.set_axis_off()
        return self


def _input_names(encoder: Encoder, columns: Names | None) -> list[str]:
    """Put these names in place of the columns' own, with which their units' names begin."""
    if columns is None:
        return encoder.input_names
    names = checked(columns, encoder.header.n_features, "feature_names")
    if not isinstance(encoder, TableEncoder):
        return names
    features = [encoder.features[j] for j in encoder.plan.sources]
    own = [column.name for column in encoder.schema.columns]
    return [
        _prefix(names, feature.sources) + unit.removeprefix(_prefix(own, feature.sources))
        for feature, unit in zip(features, encoder.input_names, strict=True)
    ]


def _prefix(names: list[str], sources: tuple[int, ...]) -> str:
    return " with ".join(names[j] for j in sources)


def _strongest_units(coefs: Sequence[Array], count: int) -> list[Array]:
    """Rank each layer's units by the product of their incoming and outgoing weights' norms."""
    incoming = [np.ones(1), *(np.linalg.norm(coef, axis=0) for coef in coefs)]
    outgoing = [*(np.linalg.norm(coef, axis=1) for coef in coefs), np.ones(1)]
    strengths = (np.multiply(a, b) for a, b in zip(incoming, outgoing, strict=True))
    return [np.sort(np.argsort(-strength, kind="stable")[:count]) for strength in strengths]


def _draw_weights(ax: Axes, x: int, weights: Array, left: Array, right: Array) -> None:
    order = np.abs(weights).argsort(axis=None)  # the largest on top
    rows, columns = np.unravel_index(order, weights.shape)
    values = weights[rows, columns]
    sizes = np.abs(values) / (np.abs(values[-1]) or 1)
    lines = LineCollection(
        [[(x, left[i]), (x + 1, right[j])] for i, j in zip(rows, columns, strict=True)],
        colors=np.where(values >= 0, POSITIVE, NEGATIVE).tolist(),
        linewidths=0.1 + 3 * sizes,
        alpha=0.08 + 0.85 * sizes**2,
    )
    ax.add_collection(lines)


def _draw_names(ax: Axes, x: int, heights: Array, names: list[str]) -> None:
    side, shift = ("right", -10) if x == 0 else ("left", 10)
    for y, name in zip(heights, names, strict=True):
        short = shortened(name)
        ax.annotate(
            short, (x, y), (shift, 0), textcoords="offset points", ha=side, va="center", **AS_TYPED
        )
