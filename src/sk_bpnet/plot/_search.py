"""The scores of a search over one or two parameters."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike, NDArray

from ._candidates import read_search
from ._common import AS_TYPED, axes_or_new
from ._noise import SIGNIFICANCE, noise_margins
from ._parameter_axis import ParameterAxis
from ._splits import Splits, counted_ratio, implied_ratio

# The scale spans this many times the noise, which keeps noise within viridis's yellow and green.
NOISE_SPANS = 3
# With fewer cells filled than this, as in a randomized search, a heat map is mostly holes.
MIN_FILLED = 1 / 3
# Viridis needs white text below this share of its range.
DARK_SHARE = 0.6
# A cell's mark stands this far up and to the left of its centre, clear of the number.
MARK_OFFSET = 0.32


class SearchDisplay:
    """A search's scores, with the candidates marked that the folds cannot tell from the best.

    One parameter is drawn as a curve, two as a heat map, or as coloured dots if they form no
    grid. The colours, or the curve's height, span at least three times the noise.

    Parameters
    ----------
    params : dict of str to sequence of shape (n_points,)
        Each point's value of one or two parameters. The first runs along the x axis.
    fold_scores : array-like of shape (n_points, n_splits)
        Each point's test scores, all on the same splits; NaN where a fit failed.
    best_index : int
        The winning point.
    score_name : str, default="mean test score"
        What the scores are.
    test_train_ratio : float, default=None
        Test rows per training row in a split; by default k-fold's ``1 / (n_splits - 1)``.
        NaN means that it is unknown.
    dropped : array-like of bool of shape (n_points,), default=None
        The points that a halving search dropped before its last round. They were scored on a
        smaller budget, so they are grey and are not tested.

    Attributes
    ----------
    scores : ndarray of shape (n_points,)
        Each point's mean test score; NaN where a fit failed or a score is infinite.
    tied : ndarray of bool of shape (n_points,)
        The points that the folds cannot tell from the best, itself included.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.

    Notes
    -----
    The rule is Nadeau and Bengio's corrected resampled t-test, two-sided at 5%. With ``d`` a
    point's differences from the best on ``k`` splits, it is marked if ``abs(mean(d))`` is at most
    the margin ``t * sd(d) * sqrt(1 / k + test_train_ratio)``, where ``t`` is the 97.5% quantile of
    Student's t with ``k - 1`` degrees of freedom. Each point is tested alone, with no correction
    for their number. A mark means too little evidence of a difference, not that there is none.
    A single split, or an unknown ratio, allows no test, and the legend says so.

    The noise that sets the scale is the median margin, or the largest difference of a marked
    point if that is more.
    """

    def __init__(
        self,
        *,
        params: Mapping[str, Sequence[object]],
        fold_scores: ArrayLike,
        best_index: int,
        score_name: str = "mean test score",
        test_train_ratio: float | None = None,
        dropped: ArrayLike | None = None,
    ) -> None:
        folds = np.asarray(fold_scores, dtype=float)
        lengths = {len(values) for values in params.values()}
        if len(params) > 2 or folds.ndim != 2 or lengths != {len(folds)}:
            raise ValueError("params must hold one or two names, with a value per row of scores.")
        self.params = params
        self.fold_scores = np.where(np.isfinite(folds), folds, np.nan)
        self.best_index = best_index
        self.score_name = score_name
        self.dropped = np.zeros(len(folds), bool) if dropped is None else np.asarray(dropped, bool)
        self.scores = self.fold_scores.mean(axis=1)
        self._failed = np.isnan(self.scores)
        if self._failed[best_index]:
            raise ValueError("The best candidate has no finite score to compare the others with.")
        self._compared = ~self._failed & ~self.dropped
        self._is_best = np.arange(len(folds)) == np.arange(len(folds))[best_index]
        self._differences = np.abs(self.scores - self.scores[best_index])
        self._margins = noise_margins(self.fold_scores, folds[best_index], test_train_ratio)
        self.tied = self._is_best | (self._compared & (self._differences <= self._margins))

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        params: str | Sequence[str] | None = None,
        metric: str | None = None,
        splits: Splits | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted search. Where it varied other parameters too, each point shows its best.

        Parameters
        ----------
        search : GridSearchCV, RandomizedSearchCV or a halving search
            A fitted search.
        params : str or sequence of str, default=None
            One or two searched parameters, for the x and the y axis. A Pipeline's prefix may be
            left out where the rest is unique. By default those that vary, or if more than two
            do, whichever of the network's ``alpha`` and ``mc`` are among them.
        metric : str, default=None
            Which scorer to show if there are several; by default the one in ``refit``.
        splits : iterable of (train, test), default=None
            The search's splits, as from ``cv.split(X, y, groups)``, whose sizes the test needs.
            By default they follow from the search's ``cv``. They cannot if that is a generator,
            a splitter of your own, or has a size that counts rows; nothing is then tested.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        display : SearchDisplay
            The drawn display.
        """
        points = read_search(search, params, metric)
        n_splits = search.n_splits_
        ratio = (
            implied_ratio(search.cv, n_splits)
            if splits is None
            else counted_ratio(splits, n_splits)
        )
        return cls(**vars(points), test_train_ratio=ratio).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        x, *others = (ParameterAxis(name, values) for name, values in self.params.items())
        if not others:
            self._draw_curve(ax, x)
        elif len(self.scores) >= MIN_FILLED * len(x.labels) * len(others[0].labels):
            self._draw_heat_map(ax, x, *others)
        else:
            self._draw_dots(ax, x, *others)
        # Above the axes, since a heat map has no empty corner.
        ax.legend(
            title=self._why_untested(),
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=2,
            frameon=False,
            fontsize="small",
        )
        return self

    def _why_untested(self) -> str | None:
        if self.fold_scores.shape[1] == 1:
            return "one split: the noise is unknown"
        if np.isnan(self._margins[self.best_index]):
            return "the noise is unknown: pass splits to from_search"
        return None

    def _score_range(self) -> tuple[float, float]:
        """Return the compared scores' range, widened downwards until noise looks small in it."""
        margins = self._margins[self._compared & ~self._is_best & np.isfinite(self._margins)]
        noise = max(np.median(margins) if margins.size else 0, self._differences[self.tied].max())
        scores = self.scores[self._compared]
        low, high = min(scores.min(), scores.max() - NOISE_SPANS * noise), scores.max()
        if np.isclose(low, high, rtol=1e-9, atol=0):  # Equal scores: any range will do.
            low = high - (abs(high) or 1) / 10
        return low, high

    def _draw_curve(self, ax: Axes, axis: ParameterAxis) -> None:
        x = axis.place_by_value(ax, "x")
        order = x.argsort()
        means = np.where(self._compared, self.scores, np.nan)[order]
        ax.errorbar(
            x[order],
            means,
            self.fold_scores.std(axis=1)[order],
            fmt="o-" if axis.is_numeric else "o",
            capsize=4,
            label="mean ± sd over the folds",
        )
        ax.update_datalim([(x[self.best_index], score) for score in self._score_range()])
        ax.autoscale_view()
        self._mark(ax, x, self.scores)
        if self._failed.any():
            failed, bottom = x[self._failed], ax.get_xaxis_transform()
            ax.plot(failed, [0.03] * len(failed), "kx", transform=bottom, label="failed")
        ax.set_ylabel(self.score_name, **AS_TYPED)

    def _draw_heat_map(self, ax: Axes, columns: ParameterAxis, rows: ParameterAxis) -> None:
        table = np.full((len(rows.labels), len(columns.labels)), np.nan)
        table[rows.ranks, columns.ranks] = np.where(self._compared, self.scores, np.nan)
        norm = Normalize(*self._score_range())
        self._add_colorbar(ax, ax.imshow(table, cmap="viridis", norm=norm, aspect="auto"))
        x, y = columns.place_by_rank(ax, "x"), rows.place_by_rank(ax, "y")
        texts = ["failed" if np.isnan(score) else f"{score:.4g}" for score in self.scores]
        size = _cell_font_size(texts, columns, rows)
        for i, text in enumerate(texts):
            if not self._compared[i]:
                hatch = "//" if self._failed[i] else None
                ax.add_patch(
                    Rectangle((x[i] - 0.5, y[i] - 0.5), 1, 1, fc="0.92", ec="0.75", hatch=hatch)
                )
            is_dark = self._compared[i] and norm(self.scores[i]) < DARK_SHARE
            weight = "bold" if self._is_best[i] else "normal"
            style = {"color": "white" if is_dark else "black", "size": size, "weight": weight}
            ax.text(x[i], y[i], text, style, ha="center", va="center")
        self._mark(ax, x - MARK_OFFSET, y - MARK_OFFSET)

    def _draw_dots(self, ax: Axes, across: ParameterAxis, up: ParameterAxis) -> None:
        x, y = across.place_by_value(ax, "x"), up.place_by_value(ax, "y")
        shown, norm = self._compared, Normalize(*self._score_range())
        dots = ax.scatter(x[shown], y[shown], 220, self.scores[shown], cmap="viridis", norm=norm)
        self._add_colorbar(ax, dots)
        self._mark(ax, x, y)
        if self._failed.any():
            ax.plot(x[self._failed], y[self._failed], "kx", label="failed")

    def _add_colorbar(self, ax: Axes, colors: ScalarMappable) -> None:
        ax.figure.colorbar(colors, ax=ax).set_label(self.score_name, **AS_TYPED)

    def _mark(self, ax: Axes, x: NDArray[np.float64], y: NDArray[np.float64]) -> None:
        tied = f"within the noise of the best (p ≥ {SIGNIFICANCE})"
        marks = [
            (self._is_best, "*", 14, "red", "best"),
            (self.tied & ~self._is_best, "o", 7, "white", tied),
            (self.dropped & ~self._failed, "v", 7, "0.7", "dropped early, not tested"),
        ]
        for which, marker, size, color, label in marks:
            if which.any():
                ax.plot(
                    x[which], y[which], marker, ms=size, mfc=color, mec="k", zorder=3, label=label
                )


def _cell_font_size(texts: list[str], columns: ParameterAxis, rows: ParameterAxis) -> float:
    """Return the points at which the texts fit their cells in a figure of the default size."""
    row_label = max((len(line) for label in rows.labels for line in label.splitlines()), default=0)
    width, height, character = 310 - 6 * row_label, 260, 0.7  # The last is a share of the size.
    by_width = width / len(columns.labels) / (character * max(map(len, texts)))
    return min(10, by_width, height / len(rows.labels) / 2)
