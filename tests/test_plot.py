import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import small
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFpr, SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_bpnet import BPClassifier, Standardizer
from sk_bpnet.plot import LossCurveDisplay, NetworkDisplay, SearchDisplay

plt.switch_backend("agg")
failing_fits = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.FitFailedWarning", "ignore:One or more of the test scores"
)


@pytest.fixture(autouse=True)
def _draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def texts(artist):
    return [text.get_text() for text in artist.texts]


def test_loss_curves_overlay_with_validation_best_epoch_and_one_rate_axis(iris):
    first = small(early_stopping=True, schedule="adaptive").fit(*iris)
    second = make_pipeline(Standardizer(), small(mc=0)).fit(*iris)
    ax = LossCurveDisplay.from_estimator(first, learning_rate=True).ax_
    display = LossCurveDisplay.from_estimator(second, learning_rate=True, name=r"_$\x$", ax=ax)
    training, validation, best, other = ax.lines
    assert_array_equal(training.get_xydata().T, [range(1, 11), first.loss_curve_])
    assert_array_equal(validation.get_ydata(), first.validation_loss_curve_)
    assert_array_equal(best.get_xydata(), [[first.best_iter_, min(first.validation_loss_curve_)]])
    assert_array_equal(other.get_ydata(), second[-1].loss_curve_)
    assert_array_equal(display.rate_ax_.lines[0].get_ydata(), first.learning_rate_curve_)
    assert len(display.figure_.axes) == 2
    assert {"mc=0.8, alpha=1", r"_$\x$"} < set(texts(ax.get_legend()))


@failing_fits
def test_the_heat_map_shows_scores_failures_and_the_winner(iris):
    pipeline = Pipeline([("pick", SelectFpr()), ("inner", Pipeline([("net", small())]))])
    grid = {"inner__net__mc": [0.9, 0], "inner__net__alpha": [1e9, 0.01, 1], "pick__alpha": [0.5]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(*iris)
    ax = SearchDisplay.from_search(search).ax_
    results = pd.DataFrame(search.cv_results_).pivot(
        index="param_inner__net__mc", columns="param_inner__net__alpha", values="mean_test_score"
    )
    assert_array_equal(ax.images[0].get_array().filled(np.nan), results)
    assert texts(ax).count("failed") == 2
    (winner,) = (text for text in ax.texts if text.get_weight() == "bold")
    column, row = winner.get_position()
    assert results.columns[column] == search.best_params_["inner__net__alpha"]
    assert results.index[row] == search.best_params_["inner__net__mc"]
    assert winner.get_text() == f"{search.best_score_:.3f}"


def test_a_search_over_mc_alone_is_a_curve_of_the_best_over_other_parameters(iris):
    grid = {"l2": [0, 20], "mc": [0.9, 0, 0.5]}
    search = GridSearchCV(small(), grid, scoring=["accuracy", "neg_log_loss"], refit=False)
    search.fit(*iris)
    with pytest.raises(ValueError, match="metric must be one of"):
        SearchDisplay.from_search(search)
    ax = SearchDisplay.from_search(search, metric="neg_log_loss").ax_
    best = search.cv_results_["mean_test_neg_log_loss"].reshape(2, 3).max(axis=0)
    assert_allclose(ax.lines[0].get_xydata().T, [[0, 0.5, 0.9], best[[1, 2, 0]]])
    assert ax.containers[0].has_yerr
    assert "best over the other" in ax.get_ylabel()


def test_lines_show_size_and_sign_and_names_are_drawn_as_typed(iris):
    frame = pd.DataFrame(iris[0], columns=["a", "b", "cost_$a$", r"$\nonsense$"])
    y = np.where(iris[1] == 2, "$yes$", "$no$")
    pipeline = make_pipeline(SelectKBest(k=2), small(hidden_layer_sizes=3)).fit(frame, y)
    ax = NetworkDisplay.from_estimator(pipeline).ax_
    names = [text for text in ax.texts if "$" in text.get_text()]
    assert [text.get_text() for text in names] == ["cost_$a$", r"$\nonsense$", "$yes$"]
    assert not any(text.get_parse_math() for text in names)
    lines = next(item for item in ax.collections if isinstance(item, LineCollection))
    weights = sorted(pipeline[-1].coefs_[0].ravel(), key=abs)
    assert np.corrcoef(lines.get_linewidths(), np.abs(weights))[0, 1] == pytest.approx(1)
    expected = [to_rgb("tab:blue" if weight > 0 else "tab:red") for weight in weights]
    assert_allclose(lines.get_colors()[:, :3], expected)


def test_a_large_network_shows_its_strongest_units_and_says_so(digits):
    pipeline = make_pipeline(FunctionTransformer(), BPClassifier(max_iter=3)).fit(*digits)
    pipeline[-1].coefs_[0][63] = 9
    display = NetworkDisplay.from_estimator(pipeline)
    assert list(map(len, display.shown_units_)) == [12, 12, 12, 10]
    assert {"x63", "hidden 1\n12 of 128"} < set(texts(display.ax_))


def test_refusals(iris):
    with pytest.raises(NotFittedError):
        LossCurveDisplay.from_estimator(small())
    with pytest.raises(ValueError, match="Pipeline that ends in one; got Standardizer"):
        NetworkDisplay.from_estimator(make_pipeline(Standardizer()))
    with pytest.raises(ValueError, match="class_names must have 3 names"):
        NetworkDisplay.from_estimator(small().fit(*iris), class_names=["a"])
    with pytest.raises(ValueError, match="neither mc nor alpha"):
        SearchDisplay.from_search(GridSearchCV(small(), {"l2": [0, 1]}).fit(*iris))


@pytest.mark.parametrize(
    ("module", "package", "extra"), [("plot", "matplotlib", "plot"), ("export", "skl2onnx", "onnx")]
)
def test_a_missing_package_names_its_extra(module, package, extra):
    script = f"import sys; sys.modules[{package!r}] = None; import sk_bpnet.{module}"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert f"sk-bpnet[{extra}]" in error.splitlines()[-1]
