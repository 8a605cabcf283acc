import numpy as np
import pytest
from helpers import small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import model_selection as splitters
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectFpr, f_classif
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    RepeatedKFold,
    ShuffleSplit,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sk_bpnet.plot import SearchDisplay

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.FitFailedWarning", "ignore:One or more of the test scores"
)
X = np.arange(60.0)[:, None]
BEST = np.array([0.9, 0.7, 0.8, 0.95, 0.6])
WOBBLE = np.array([-1, -1, 0, 1, 1]) / 100  # Its mean is 0 and its sd 0.01.
MARGIN = 2.7764 * 0.01 * np.sqrt(1 / 5 + 1 / 4)  # With t from a table, at 4 degrees of freedom.
TIED = "within the noise of the best (p ≥ 0.05)"


class Known(BaseEstimator):
    """Scores ``mc + alpha + l2 + max_iter``, and fails at an ``alpha`` above 100."""

    def __init__(self, mc=0, alpha=0, l2=0, max_iter=0, kind=None):
        self.mc, self.alpha, self.l2, self.max_iter, self.kind = mc, alpha, l2, max_iter, kind

    def fit(self, X, y=None):
        if self.alpha > 100:
            raise FloatingPointError
        return self

    def score(self, X, y=None):
        return self.mc + self.alpha + self.l2 + self.max_iter


def searched(grid, **options):
    return GridSearchCV(Known(), grid, **{"cv": 2} | options).fit(X)


def drawn(fold_scores, n_params=1):
    params = {"a": range(len(fold_scores)), "b": [0] * len(fold_scores)}
    params = dict(list(params.items())[:n_params])
    return SearchDisplay(params=params, fold_scores=fold_scores, best_index=0).plot()


def marked(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    assert label in strings(ax.get_legend().texts)
    return line.get_xydata()


def strings(texts):
    return [text.get_text() for text in texts]


@pytest.mark.parametrize("unit", [1e-15, 1, 1e12])
def test_ties_end_at_the_corrected_paired_margin(unit):
    inside, outside = (BEST + WOBBLE - share * MARGIN for share in (0.999, 1.001))
    failed, infinite = [np.nan, *BEST[1:]], [-np.inf, *BEST[1:]]
    display = drawn(unit * np.array([BEST, inside, outside, BEST, BEST - 0.001, failed, infinite]))
    assert_array_equal(display.tied, [True, True, False, True, False, False, False])
    assert_array_equal(marked(display.ax_, TIED)[:, 0], [1, 3])
    assert_array_equal(marked(display.ax_, "failed")[:, 0], [5, 6])


@pytest.mark.parametrize(
    ("cv", "ratio"),
    [
        (6, 1 / 5),
        (RepeatedKFold(n_splits=2, n_repeats=3), 1),
        (ShuffleSplit(6, test_size=0.4), 2 / 3),
        (ShuffleSplit(6, train_size=0.25), 3),
        ([(np.arange(10), np.arange(10, 30))] * 6, 2),
        ([(np.arange(60) < 45, np.arange(60) >= 45)] * 6, 1 / 3),
    ],
)
def test_the_correction_follows_the_size_of_the_splits(cv, ratio):
    margin = 2.5706 * np.sqrt(6 / 5) * np.sqrt(1 / 6 + ratio)
    search = searched({"mc": [0, -1, -2]}, cv=cv)
    for split in range(6):
        scores = (-1) ** split - margin * np.array([0.99, 1.01])
        search.cv_results_[f"split{split}_test_score"][1:] = scores
    assert_array_equal(SearchDisplay.from_search(search).tied, [True, True, False])


def margin_of(search, **options):
    """Return the margin for scores that are the same in every search with so many splits."""
    for split in range(search.n_splits_):
        search.cv_results_[f"split{split}_test_score"][1] = (-1) ** split / 100
    low, high = SearchDisplay.from_search(search, **options).ax_.images[0].get_clim()
    return high - low


def split_and_searched(cv):
    y, groups = np.arange(60) % 2, np.arange(60) // 6
    splits = list(cv.split(X, y, groups))
    grid = {"mc": [0, 1e-9], "l2": [0]}
    return splits, *(
        GridSearchCV(Known(), grid, cv=c).fit(X, y, groups=groups) for c in (cv, splits)
    )


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    "cv",
    [
        ShuffleSplit(6),
        ShuffleSplit(6, test_size=10, train_size=20),
        splitters.StratifiedShuffleSplit(6, test_size=0.2, train_size=0.3),
        splitters.GroupShuffleSplit(6),
        splitters.GroupKFold(3),
        splitters.LeaveOneGroupOut(),
        splitters.LeavePGroupsOut(2),
        splitters.TimeSeriesSplit(5),
        splitters.PredefinedSplit([-1] * 40 + [0, 1] * 10),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_splitter_gives_the_margin_of_its_own_splits(cv):
    _, search, listed = split_and_searched(cv)
    both = ["mc", "l2"]
    assert margin_of(search, params=both) == pytest.approx(margin_of(listed, params=both))


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("cv", [ShuffleSplit(6, test_size=40), splitters.TimeSeriesSplit(gap=5)])
def test_sizes_that_depend_on_the_data_are_asked_for_and_not_guessed(cv):
    splits, search, listed = split_and_searched(cv)
    assert (
        "pass splits" in SearchDisplay.from_search(search).ax_.get_legend().get_title().get_text()
    )
    given = margin_of(search, params=["mc", "l2"], splits=iter(splits))
    assert given == pytest.approx(margin_of(listed, params=["mc", "l2"]))
    with pytest.raises(ValueError, match=r"splits must hold the search's . splits; got 2"):
        SearchDisplay.from_search(search, splits=splits[:2])


def test_one_split_marks_nothing_and_says_so():
    display = drawn([[0.9], [0.9], [0.8]], n_params=2)
    assert_array_equal(display.tied, [True, False, False])
    assert "one split" in display.ax_.get_legend().get_title().get_text()
    assert display.ax_.images[0].get_clim() == (0.8, 0.9)


def test_noise_takes_little_of_the_scale_and_a_real_difference_all():
    noise = [np.ones(5), 0.999 + WOBBLE]
    expected = pytest.approx((1 - 3 * MARGIN, 1), abs=1e-5)
    assert drawn(noise, n_params=2).ax_.images[0].get_clim() == expected
    assert drawn(noise).ax_.get_ylim()[0] < 1 - 3 * MARGIN
    real = drawn([*noise, 0.5 + WOBBLE], n_params=2)
    assert real.ax_.images[0].get_clim() == pytest.approx((0.5, 1))


@pytest.mark.parametrize("score", [0, 1, -1e9])
def test_equal_scores_are_all_tied_and_coloured_as_the_best(score):
    display = drawn(np.full((3, 5), score), n_params=2)
    assert display.tied.all()
    assert display.ax_.images[0].norm(score) == 1


def test_the_heat_map_shows_scores_failures_and_the_winner():
    ax = SearchDisplay.from_search(searched({"mc": [0.5, 0], "alpha": [1e9, 1, 2]})).ax_
    table = ax.images[0].get_array().filled(np.nan)
    assert_array_equal(table, [[1, 2, np.nan], [1.5, 2.5, np.nan]])
    assert strings(ax.get_xticklabels()) == ["1", "2", "1e+09"]
    assert strings(ax.texts).count("failed") == 2
    (winner,) = (text for text in ax.texts if text.get_weight() == "bold")
    assert (winner.get_text(), winner.get_position()) == ("2.5", (1, 1))
    assert_array_equal(marked(ax, "best").round(), [[1, 1]])


def test_the_default_is_the_networks_alpha_and_mc_not_another_steps(iris):
    pipeline = Pipeline([("pick", SelectFpr()), ("inner", Pipeline([("net", small())]))])
    grid = {"inner__net__mc": [0.9, 0], "inner__net__alpha": [0.01, 0.1], "pick__alpha": [0.5, 1]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(*iris)
    display = SearchDisplay.from_search(search)
    assert list(display.params) == ["inner__net__alpha", "inner__net__mc"]
    assert display.scores[display.best_index] == search.best_score_
    ax = SearchDisplay.from_search(search, params=["mc", "pick__alpha"]).ax_
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("inner__net__mc", "pick__alpha")
    with pytest.raises(ValueError, match="'alpha' in params must match exactly one"):
        SearchDisplay.from_search(search, params="alpha")


def test_a_curve_shows_the_best_over_the_rest_by_the_chosen_metric():
    scoring = {"up": lambda model, X: model.score(X), "down": lambda model, X: -model.score(X)}
    search = searched({"l2": [1, 20], "mc": [0.9, 0, 0.5]}, scoring=scoring, refit="up")
    ax = SearchDisplay.from_search(search, params="mc", metric="down").ax_
    assert_allclose(ax.lines[0].get_xydata().T, [[0, 0.5, 0.9], [-1, -1.5, -1.9]])
    assert_allclose(marked(ax, "best"), [[0, -1]])
    assert "best over the other" in ax.get_ylabel()
    assert_allclose(
        marked(SearchDisplay.from_search(search, params="mc").ax_, "best"), [[0.9, 20.9]]
    )
    with pytest.raises(ValueError, match="metric must be one of"):
        SearchDisplay.from_search(search.set_params(refit=False).fit(X))


def test_the_star_follows_a_refit_function():
    search = searched({"mc": [0, 1]}, refit=lambda results: 0)
    assert_array_equal(marked(SearchDisplay.from_search(search).ax_, "best"), [[0, 0]])


def test_values_of_any_type_are_drawn_as_typed():
    kinds = [r"$\nonsense$", None, (8, 4), [8], StandardScaler(), f_classif, True, 16, 1]
    ax = SearchDisplay.from_search(searched({"kind": kinds})).ax_
    expected = [
        "1",
        "16",
        kinds[0],
        "None",
        "(8, 4)",
        "[8]",
        "StandardScaler()",
        "f_classif",
        "True",
    ]
    assert strings(ax.get_xticklabels()) == expected
    assert not any(label.get_parse_math() for label in ax.get_xticklabels())


@pytest.mark.parametrize(
    ("values", "scale", "x"),
    [
        ([0.1, 1, 3], "log", [0.1, 1, 3]),
        ([0.05, 0.5, 0.9], "linear", [0.05, 0.5, 0.9]),
        ([0, 0.001, 0.01, 0.1], "linear", [0, 1, 2, 3]),
    ],
)
def test_numbers_get_a_scale_that_spreads_them(values, scale, x):
    ax = SearchDisplay.from_search(searched({"l2": values})).ax_
    assert ax.get_xscale() == scale
    assert_array_equal(ax.lines[0].get_xdata(), x)


def test_a_list_of_grids_takes_the_rest_from_the_estimator():
    display = SearchDisplay.from_search(searched([{"mc": [1]}, {"l2": [2]}]))
    assert display.params == {"l2": [0, 2], "mc": [1, 0]}


def test_a_randomized_search_is_drawn_as_dots():
    space = {"alpha": stats.loguniform(1e-3, 10), "mc": stats.uniform()}
    search = RandomizedSearchCV(Known(), space, n_iter=12, cv=2, random_state=0).fit(X)
    (dots,) = SearchDisplay.from_search(search).ax_.collections
    places = [[each["alpha"], each["mc"]] for each in search.cv_results_["params"]]
    assert_allclose(dots.get_offsets(), places)
    assert_allclose(dots.get_array(), np.sum(places, axis=1))


def test_halving_compares_only_its_last_round():
    grid = {"mc": [0, 0.5], "alpha": [1, 2]}
    options = {"resource": "max_iter", "min_resources": 10, "max_resources": 20, "factor": 2}
    display = SearchDisplay.from_search(HalvingGridSearchCV(Known(), grid, **options).fit(X))
    assert_array_equal(display.scores, [11, 11.5, 22, 22.5])
    assert display.best_index == 3
    assert display.ax_.images[0].get_clim() == (22, 22.5)
    assert_array_equal(marked(display.ax_, "dropped early, not tested").round(), [[0, 0], [0, 1]])


def test_refusals():
    with pytest.raises(NotFittedError):
        SearchDisplay.from_search(GridSearchCV(Known(), {"mc": [0, 1]}))
    with pytest.raises(ValueError, match="varies no parameter"):
        SearchDisplay.from_search(searched({"mc": [0]}))
    search = searched({"l2": [0, 1], "kind": ["a", "b"], "max_iter": [1, 2]})
    with pytest.raises(ValueError, match=r"varies \['kind', 'l2', 'max_iter'\]"):
        SearchDisplay.from_search(search)
    for params in [], ["l2", "l2"], ["l2", "kind", "max_iter"], "mc":
        with pytest.raises(ValueError, match=r"of \['kind', 'l2', 'max_iter'\]"):
            SearchDisplay.from_search(search, params=params)
    with pytest.raises(ValueError, match="no finite score"):
        drawn([[np.nan, 1], [np.nan, 1]])
    with pytest.raises(ValueError, match="a value per row"):
        SearchDisplay(params={"mc": [0]}, fold_scores=[BEST, BEST], best_index=0)
