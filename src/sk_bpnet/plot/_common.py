"""What the Displays share."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

POSITIVE, NEGATIVE = "tab:blue", "tab:red"
# Without these, a name such as cost_$a$ would be typeset as a formula.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """Return ``ax``, or the axes of a new figure."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax
