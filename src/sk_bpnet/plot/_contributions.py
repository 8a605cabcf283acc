"""Each column's share of a result, as bars."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np
from matplotlib.axes import Axes
from narwhals.stable.v2.dependencies import is_pandas_dataframe
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

from .._base import BaseNetwork
from .._model.heads import Binary, Head, Labels
from .._typing import Array, Csr
from .._validation.cells import read_cell
from .._validation.frames import wrapped
from .._validation.table import open_table
from ._common import AS_TYPED, NEGATIVE, POSITIVE, axes_or_new
from ._final_step import fitted_network
from ._names import checked, column_names, output_names, shortened

_BATCH_CELLS = 2**24  # of shares at a time, since those of sparse rows are dense


class ContributionDisplay:
    """The columns' shares of one row's result, or their mean sizes over many rows.

    Parameters
    ----------
    shares : array-like of shape (n_features,)
        The length of each column's bar.
    feature_names : sequence of str
        A name for each column.
    values : sequence of shape (n_features,), default=None
        One row's cells, to show beside the names.
    baseline : float, default=None
        What one row's shares are added to. The title then gives it and the sum.
    label : str, default="share"
        What the bars measure.
    max_features : int, default=12
        The most bars to draw. If there are more columns, the last bar is the sum of the smallest.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    bars_ : matplotlib BarContainer
        The bars, from the top.
    """

    def __init__(
        self,
        *,
        shares: ArrayLike,
        feature_names: Sequence[str],
        values: Sequence[object] | None = None,
        baseline: float | None = None,
        label: str = "share",
        max_features: int = 12,
    ) -> None:
        self.shares = np.asarray(shares, float)
        self.feature_names = checked(feature_names, len(self.shares), "feature_names")
        self.values = values
        self.baseline = baseline
        self.label = label
        self.max_features = max_features

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: object,
        *,
        target: object = None,
        feature_names: Sequence[str] | None = None,
        max_features: int = 12,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model's ``contributions`` for some rows.

        Parameters
        ----------
        estimator : BPClassifier, BPRegressor or Pipeline
            A fitted network, or a Pipeline that ends in one. The columns and cells are then those
            that reach the network.
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            One row, such as ``X[:1]``, for its shares; or more, for the shares' mean sizes.
        target : label or int, default=None
            One of ``classes_``, or the number of a regressor's output. Of two classes the default
            is the second. Of more outputs, it is one row's highest, or for many rows the mean.
        feature_names : sequence of str, default=None
            A name for each column; by default from the frame or the Pipeline.
        max_features : int, default=12
            The most bars to draw.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        display : ContributionDisplay
            The drawn display.
        """
        network = fitted_network(estimator)
        head, (table, _, n_rows) = network._current_model().head, open_table(_fed(estimator, X))
        names = column_names(estimator) if feature_names is None else feature_names
        names = [f"x{j}" for j in range(network.n_features_in_)] if names is None else list(names)
        unit, sign = _chosen_unit(head, target)
        values = baseline = None
        if n_rows == 1:
            every = network.contributions(table).reshape(-1, head.n_outputs)
            unit = int(every.sum(axis=0).argmax()) if unit is None else unit
            shares, baseline = sign * every[:-1, unit], float(sign * every[-1, unit])
            values, label = _cells(table), f"share of {_result_name(head, unit, sign)}"
        else:
            sizes = _mean_sizes(network, table, n_rows, head.n_outputs)
            shares = sizes.mean(axis=1) if unit is None else sizes[:, unit]
            label = f"mean size of the share of {_result_name(head, unit, sign)}"
        return cls(
            shares=shares,
            feature_names=names,
            values=values,
            baseline=baseline,
            label=label,
            max_features=max_features,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        if not isinstance(self.max_features, int | np.integer) or self.max_features < 2:
            raise ValueError(f"max_features must be an int >= 2; got {self.max_features!r}.")
        names, lengths = self._bars()
        self.ax_ = ax = axes_or_new(ax, (6.4, 1.3 + 0.3 * len(names)))
        self.figure_ = ax.figure
        colors = [POSITIVE if length >= 0 else NEGATIVE for length in lengths]
        self.bars_ = ax.barh(range(len(names)), lengths, color=colors)
        sign = "" if self.baseline is None else "+"
        texts = [_number(length, max(map(abs, lengths)), sign) for length in lengths]
        ax.bar_label(self.bars_, texts, padding=3, fontsize="small")
        ax.set_yticks(range(len(names)), names, **AS_TYPED)
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.set_xlabel(self.label, **AS_TYPED)
        ax.use_sticky_edges = self.baseline is None  # a tiny negative bar needs room for its text
        ax.margins(x=0.15)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.spines[["top", "right"]].set_visible(False)
        if self.baseline is not None:
            size, total = max(map(abs, lengths)), self.baseline + self.shares.sum()
            ax.set_title(
                f"baseline {_number(self.baseline, size)}, this row {_number(total, size)}"
            )
        return self

    def _bars(self) -> tuple[list[str], list[float]]:
        order = np.argsort(-abs(self.shares), kind="stable")
        n_own = len(order) if len(order) <= self.max_features else self.max_features - 1
        shown, rest = order[:n_own], order[n_own:]
        names, lengths = [shortened(self.feature_names[j]) for j in shown], [*self.shares[shown]]
        if self.values is not None:
            names = [_with_cell(name, self.values[j]) for name, j in zip(names, shown, strict=True)]
        if len(rest):
            names.append(f"{len(rest)} other columns")
            lengths.append(self.shares[rest].sum())
        return names, lengths


def _fed(estimator: BaseEstimator, X: object) -> object:
    """Return the rows as they reach the last step."""
    if not isinstance(estimator, Pipeline):
        return X
    return _fed(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)


def _chosen_unit(head: Head, target: object) -> tuple[int | None, int]:
    """Return the output unit, if one is meant, and -1 if it stands for the other class."""
    if target is None:
        return (0 if head.n_outputs == 1 else None), 1
    known = head.classes.tolist() if isinstance(head, Labels) else list(range(head.n_outputs))
    if target not in known:
        raise ValueError(f"target must be one of {known}; got {target!r}.")
    place = known.index(target)
    return (0, 2 * place - 1) if isinstance(head, Binary) else (place, 1)


def _result_name(head: Head, unit: int | None, sign: int) -> str:
    if isinstance(head, Binary):
        return f'the log-odds of "{shortened(str(head.classes[int(sign > 0)]))}"'
    what = "score" if isinstance(head, Labels) else "prediction"
    what = f"logarithm of the {what}" if head.link == "exp" else what
    if head.n_outputs == 1:
        return f"the {what}"
    return (
        f"each {what}" if unit is None else f"the {what} for {shortened(output_names(head)[unit])}"
    )


def _mean_sizes(network: BaseNetwork, table: object, n_rows: int, n_outputs: int) -> Array:
    totals = np.zeros((network.n_features_in_ + 1, n_outputs))
    for rows in gen_batches(n_rows, _BATCH_CELLS // totals.size + 1):
        batch = table.iloc[rows] if is_pandas_dataframe(table) else cast("Array", table)[rows]
        shares = network.contributions(batch)
        totals += np.abs(shares, out=shares).sum(axis=0).reshape(totals.shape)
    return totals[:-1] / n_rows


def _cells(table: object) -> list[object]:
    """Return a table's one row, with None for a missing value."""
    if is_pandas_dataframe(table):  # narwhals would refuse a name that occurs twice
        cells = table.astype(object).iloc[0]
    elif sparse.issparse(table):
        cells = cast("Csr", table).toarray()[0]
    else:
        cells = table[0] if isinstance(table, np.ndarray) else wrapped(table).rows()[0]
    return [cell if read_cell(cell, "", declared=True)[1] else None for cell in cells]


def _with_cell(name: str, cell: object) -> str:
    if cell is None:
        return f"{name} is missing"
    text = f"{cell:.7g}" if isinstance(cell, float | np.floating) else str(cell)
    return f"{name} = {shortened(text, 26)}"


def _number(value: float, size: float, sign: str = "") -> str:
    """Write a value to the third digit of ``size``."""
    decimals = 2 - int(np.floor(np.log10(size or 1)))
    return f"{value:{sign},.{max(decimals, 0)}f}" if decimals < 7 else f"{value:{sign}.3g}"
