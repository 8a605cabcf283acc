"""The scores of a search over ``mc`` and ``alpha``."""

from numbers import Real
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._classifier import BPClassifier
from ._common import AS_TYPED, axes_or_new


class SearchDisplay:
    """A heat map over ``mc`` and ``alpha``, or a curve with its spread if only one varies.

    Parameters
    ----------
    mc : array-like of shape (n_points,)
        Each point's momentum factor.
    alpha : array-like of shape (n_points,)
        Each point's learning rate.
    scores : array-like of shape (n_points,)
        Each point's mean test score; NaN where a fit failed.
    spreads : array-like of shape (n_points,)
        The standard deviation of each point's scores over the folds.
    best_index : int
        The winning point.
    score_name : str, default="mean test score"
        What the scores are.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(
        self,
        *,
        mc: ArrayLike,
        alpha: ArrayLike,
        scores: ArrayLike,
        spreads: ArrayLike,
        best_index: int,
        score_name: str = "mean test score",
    ) -> None:
        self.mc = np.asarray(mc)
        self.alpha = np.asarray(alpha)
        self.scores = np.asarray(scores)
        self.spreads = np.asarray(spreads)
        self.best_index = best_index
        self.score_name = score_name

    @classmethod
    def from_search(cls, search: Any, *, metric: str | None = None, ax: Axes | None = None) -> Self:
        """Draw a fitted search. Where it varied other parameters too, each point shows its best.

        Parameters
        ----------
        search : GridSearchCV
            A fitted search over a BPClassifier, or over a Pipeline that holds one.
        metric : str, default=None
            Which scorer to show if there are several; by default the one in ``refit``.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        display : SearchDisplay
            The drawn display.
        """
        check_is_fitted(search, "cv_results_")
        results, shown = search.cv_results_, _metric(search, metric)
        scores, spreads = results[f"mean_test_{shown}"], results[f"std_test_{shown}"]
        points = [_point(search.estimator, params) for params in results["params"]]
        order = _worst_first(search, scores, by_refit_metric=metric in (None, search.refit))
        chosen = {points[i]: i for i in order if points[i]}  # better ones overwrite
        if len(chosen) < 2:
            raise ValueError("The search varies neither mc nor alpha of a BPClassifier.")
        winner = next(points[i] for i in reversed(order) if points[i])
        mc, alpha = np.array(list(chosen)).T
        hidden = len(chosen) < len(points) and "iter" not in results
        return cls(
            mc=mc,
            alpha=alpha,
            scores=scores[list(chosen.values())],
            spreads=spreads[list(chosen.values())],
            best_index=list(chosen).index(winner),
            score_name=f"mean test {shown}" + ", best over the other parameters" * hidden,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        self.ax_ = axes_or_new(ax)
        self.figure_ = self.ax_.figure
        if np.ptp(self.mc) and np.ptp(self.alpha):
            self._draw_heat_map(self.ax_)
        else:
            self._draw_curve(self.ax_, "mc" if np.ptp(self.mc) else "alpha")
        return self

    def _draw_heat_map(self, ax: Axes) -> None:
        mcs, rows = np.unique(self.mc, return_inverse=True)
        alphas, columns = np.unique(self.alpha, return_inverse=True)
        table = np.full((len(mcs), len(alphas)), np.nan)
        table[rows, columns] = self.scores
        image = ax.imshow(table, cmap="viridis", aspect="auto")
        ax.figure.colorbar(image, ax=ax).set_label(self.score_name, **AS_TYPED)
        size = min(10, 60 / len(alphas), 200 / len(mcs))
        for i, (row, column, score) in enumerate(zip(rows, columns, self.scores, strict=True)):
            corner, is_best = (column - 0.5, row - 0.5), i == self.best_index
            if np.isnan(score):
                ax.add_patch(
                    Rectangle(corner, 1, 1, facecolor="0.92", edgecolor="0.75", hatch="//")
                )
            elif is_best:
                ax.add_patch(
                    Rectangle(corner, 1, 1, fill=False, ec="red", lw=3, zorder=3, clip_on=False)
                )
            text = "failed" if np.isnan(score) else f"{score:.3f}"
            color = "white" if np.asarray(image.norm(score)) < 0.6 else "black"
            style = {"color": color, "size": size, "weight": "bold" if is_best else "normal"}
            ax.text(column, row, text, style, ha="center", va="center")
        ax.set_xticks(range(len(alphas)), [f"{alpha:.3g}" for alpha in alphas])
        ax.set_yticks(range(len(mcs)), [f"{mc:g}" for mc in mcs])
        ax.set(xlabel="alpha", ylabel="mc")

    def _draw_curve(self, ax: Axes, name: str) -> None:
        values = getattr(self, name)
        x, mean, spread = (a[values.argsort()] for a in (values, self.scores, self.spreads))
        ax.errorbar(x, mean, spread, marker="o", capsize=4, label="mean ± sd over the folds")
        best = values[self.best_index], self.scores[self.best_index]
        ax.plot(*best, "*", color="red", markersize=16, zorder=3, label="best")
        if (failed := x[np.isnan(mean)]).size:
            bottom = ax.get_xaxis_transform()
            ax.plot(failed, [0.03] * len(failed), "kx", transform=bottom, label="failed")
        ax.set(xlabel=name, xscale="log" if name == "alpha" else "linear")
        ax.set_ylabel(self.score_name, **AS_TYPED)
        ax.legend(fontsize="small")


def _worst_first(search: Any, scores: Any, by_refit_metric: bool) -> list[int]:
    """Order the candidates. A halving search's later rounds count as better."""
    rounds = search.cv_results_.get("iter", np.zeros(len(scores)))
    keys = -np.arange(len(scores)), np.nan_to_num(scores, nan=-np.inf), rounds
    order: list[int] = np.lexsort(keys).tolist()
    has_winner = by_refit_metric and hasattr(search, "best_index_")
    return [*order, search.best_index_] if has_winner else order


def _metric(search: Any, metric: str | None) -> str:
    prefix = "mean_test_"
    names = [key.removeprefix(prefix) for key in search.cv_results_ if key.startswith(prefix)]
    chosen = metric or (names[0] if len(names) == 1 else search.refit)
    if chosen not in names:
        raise ValueError(f"metric must be one of {names}; got {metric!r}.")
    return str(chosen)


def _point(estimator: Any, params: dict[str, Any]) -> tuple[float, ...]:
    """Return a candidate's ``(mc, alpha)``, or ``()`` if it has no place on the map.

    Other steps may have an ``alpha`` too, so the prefix comes from the network's place.
    """
    for path, step in ({"": estimator} | estimator.get_params() | params).items():
        if isinstance(step, BPClassifier):
            prefix = f"{path}__" if path else ""
            point = tuple(
                params.get(prefix + name, getattr(step, name)) for name in ("mc", "alpha")
            )
            return point if all(isinstance(value, Real) for value in point) else ()
    return ()
