"""Laying out a parameter's values, of any type, along an axis."""

import textwrap
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ._candidates import identity
from ._common import AS_TYPED

# Characters of tick labels that fit side by side under a figure of the default size.
LABEL_ROOM = 50
# A longer label, such as an estimator's, is wrapped so that it leaves room for the plot.
LABEL_WIDTH = 24
# Values that span this factor crowd at one end of a linear axis, unless evenly spread.
LOG_SPAN = 10


class ParameterAxis:
    """One parameter's distinct values: numbers ascending, then the rest as they first came."""

    def __init__(self, name: str, values: Sequence[object]) -> None:
        keys = [identity(value) for value in values]
        distinct = dict(zip(keys, values, strict=True))
        self.name = name
        self.numbers = sorted(key for key in distinct if isinstance(key, float))
        others = [key for key in distinct if isinstance(key, str)]
        levels: list[float | str] = [*self.numbers, *others]
        self.labels = [_label(distinct[level]) for level in levels]
        self.ranks = np.array([levels.index(key) for key in keys])
        self.is_numeric = len(self.numbers) == len(levels)

    def place_by_rank(self, ax: Axes, side: Literal["x", "y"]) -> NDArray[np.float64]:
        """Give each value a labelled slot, and return the points' coordinates."""
        axis = ax.xaxis if side == "x" else ax.yaxis
        axis.set_label_text(self.name, **AS_TYPED)
        axis.set_ticks(range(len(self.labels)), self.labels, **AS_TYPED)
        if side == "x" and max(map(len, self.labels)) * len(self.labels) > LABEL_ROOM:
            for label in axis.get_ticklabels():
                label.set(rotation=35, ha="right", rotation_mode="anchor")
        return self.ranks.astype(float)

    def place_by_value(self, ax: Axes, side: Literal["x", "y"]) -> NDArray[np.float64]:
        """Put numbers on a scale, other values in slots, and return the points' coordinates."""
        # A logarithmic scale has no place for the 0 of a grid such as 0, 0.001, 0.01, 0.1.
        positive = [number for number in self.numbers if number > 0]
        logarithmic = _is_logarithmic(positive)
        if not self.is_numeric or (logarithmic and positive != self.numbers):
            return self.place_by_rank(ax, side)
        (ax.xaxis if side == "x" else ax.yaxis).set_label_text(self.name, **AS_TYPED)
        ax.set(**{f"{side}scale": "log" if logarithmic else "linear"})
        return np.array([self.numbers[rank] for rank in self.ranks])


def _is_logarithmic(ascending: list[float]) -> bool:
    """Tell whether positive numbers span much, and centre nearer their geometric middle."""
    if not ascending or ascending[-1] < LOG_SPAN * ascending[0]:
        return False
    low, median, high = np.quantile(ascending, [0, 0.5, 1])
    return bool(abs(median - np.sqrt(low * high)) < abs(median - (low + high) / 2))


def _label(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    return textwrap.fill(str(getattr(value, "__name__", value)), LABEL_WIDTH)
