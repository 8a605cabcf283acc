import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import small
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sk_bpnet import BPClassifier, BPRegressor, Standardizer
from sk_bpnet.plot import LossCurveDisplay, NetworkDisplay


def texts(artist):
    return [text.get_text() for text in artist.texts]


def test_the_held_out_loss_is_drawn_where_it_was_scored(iris):
    model = small(max_iter="auto").fit(*iris)
    epochs, losses = LossCurveDisplay.from_estimator(model).ax_.lines[1].get_data()
    assert len(epochs) >= 5
    assert_array_equal(losses, np.take(model.holdout_loss_curve_, epochs - 1))
    assert np.isfinite(losses).all()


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
    assert {f"mc={first.mc:g}, alpha={first.alpha:g}", r"_$\x$"} < set(texts(ax.get_legend()))


def test_lines_show_size_and_sign_and_names_are_drawn_as_typed(iris):
    frame = pd.DataFrame(iris[0], columns=["a", "b", "cost_$a$", r"$\nonsense$"])
    y = np.where(iris[1] == 2, "$yes$", "$no$")
    pipeline = make_pipeline(SelectKBest(k=2), small(hidden_layer_sizes=3, encoding="plain"))
    pipeline.fit(frame, y)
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
    network = BPClassifier(hidden_layer_sizes=(128, 20), max_iter=3, encoding="plain")
    pipeline = make_pipeline(FunctionTransformer(), network).fit(*digits)
    pipeline[-1].coefs_[0][63] = 9
    display = NetworkDisplay.from_estimator(pipeline)
    assert list(map(len, display.shown_units_)) == [12, 12, 12, 10]
    assert {"x63", "hidden 1\n12 of 128"} < set(texts(display.ax_))


def test_a_raw_table_is_labelled_by_its_units_under_the_given_names(iris):
    frame = pd.DataFrame({"empty": np.nan, "a": iris[0][:, 0], "kind": ["a", "b"] * 75})
    frame.loc[::9, "a"] = np.nan
    model = small().fit(frame, iris[1])
    assert NetworkDisplay.from_estimator(model).feature_names == list(model.input_names_)
    display = NetworkDisplay.from_estimator(model, feature_names=["-", "size", "k"], max_units=99)
    assert {"size", "size is missing", "k = a", "k = b"} < set(texts(display.ax_))
    with pytest.raises(ValueError, match="feature_names must have 3 names"):
        NetworkDisplay.from_estimator(model, feature_names=model.input_names_)


def test_a_pipelines_names_reach_the_units(iris):
    frame = pd.DataFrame(iris[0], columns=list("abcd"))
    frame.loc[::9, "c"] = np.nan
    pipeline = make_pipeline(StandardScaler(), small()).fit(frame, iris[1])
    assert {"a", "c is missing"} < set(NetworkDisplay.from_estimator(pipeline).feature_names)


@pytest.mark.parametrize(("targets", "names"), [(3, ["y"]), ([2, 3], ["y0", "y1"])])
def test_both_displays_take_a_regressor(iris, targets, names):
    model = BPRegressor(hidden_layer_sizes=8, max_iter=10, random_state=0)
    model.fit(iris[0][:, :2], iris[0][:, targets])
    assert_array_equal(LossCurveDisplay.from_estimator(model).line_.get_ydata(), model.loss_curve_)
    assert texts(NetworkDisplay.from_estimator(model).ax_)[-len(names) :] == names
    given = [name.upper() for name in names]
    assert NetworkDisplay.from_estimator(model, class_names=given).output_names == given


def test_refusals(iris):
    with pytest.raises(NotFittedError):
        LossCurveDisplay.from_estimator(small())
    with pytest.raises(ValueError, match="Pipeline that ends in one; got Standardizer"):
        NetworkDisplay.from_estimator(make_pipeline(Standardizer()))
    with pytest.raises(ValueError, match="class_names must have 3 names"):
        NetworkDisplay.from_estimator(small().fit(*iris), class_names=["a"])


@pytest.mark.parametrize(
    ("module", "package", "extra"), [("plot", "matplotlib", "plot"), ("export", "skl2onnx", "onnx")]
)
def test_a_missing_package_names_its_extra(module, package, extra):
    script = f"import sys; sys.modules[{package!r}] = None; import sk_bpnet.{module}"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert f"sk-bpnet[{extra}]" in error.splitlines()[-1]
