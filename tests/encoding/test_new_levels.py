"""A stream learns levels that come after its first chunk."""

from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_same_weights, reopened, small, small_regressor
from numpy.testing import assert_allclose, assert_array_equal

from sk_bpnet import BPRegressor
from sk_bpnet.export import to_onnx

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def shops(n_levels, n_rows):
    """Return a table sorted by its category, on which the target mostly depends."""
    rng = np.random.default_rng(0)
    k, x = np.sort(rng.integers(n_levels, size=n_rows)), rng.normal(size=n_rows)
    X = pd.DataFrame({"shop": [f"s{i}" for i in k], "x": x})
    return X, rng.normal(size=n_levels)[k] + 0.3 * x


def streamed(model, X, y, n_chunks=40):
    rows = np.random.default_rng(1).permutation(2 * len(y)) % len(y)
    for chunk in np.array_split(rows, n_chunks):
        model.partial_fit(X.iloc[chunk], y[chunk])
    return model


@pytest.mark.parametrize("dtype", ["category", object])
@pytest.mark.parametrize(("n_levels", "first"), [(12, 1), (12, 300), (300, 100)])
def test_later_levels_are_learned(dtype, n_levels, first):
    X, y = shops(n_levels, 6000)
    X = X.astype({"shop": dtype})
    model = streamed(BPRegressor(random_state=0).partial_fit(X[:first], y[:first]), X, y)
    assert model.score(X, y) > 0.95
    assert abs(model.network_inputs(X)).max() < 8


def test_a_fitted_committee_learns_them_too():
    X, y = shops(200, 8000)
    model = BPRegressor(random_state=0).fit(X[:7000], y[:7000])
    with pytest.warns(UserWarning, match="unseen level"):
        assert model.score(X[7100:], y[7100:]) < 0.3
    assert streamed(model, X, y).score(X[7100:], y[7100:]) > 0.95
    to_onnx(model, X)


@pytest.mark.parametrize("sizes", ["auto", 3, ()])
def test_new_inputs_leave_the_other_rows_as_they_were(sizes):
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.3, (4000, 2)) % 150
    X = pd.DataFrame(codes, columns=["a", "b"]).assign(c=codes[:, 0] % 2).map("k{}".format)
    y = rng.normal(size=(150, 150))[codes[:, 0], codes[:, 1]] + codes[:, 0] % 3
    model = BPRegressor(hidden_layer_sizes=sizes, random_state=0).fit(X, y)
    names, rare = set(model.input_names_), X["a"].value_counts().index[-1]
    assert {"a, mean target", "a with b, mean target"} <= names
    others = X[X["a"] != rare]
    before = model.predict(others)
    chunk = pd.DataFrame({"a": ["new", rare] * 40, "b": "other", "c": "k2"})
    model.set_params(alpha=1e-30).partial_fit(chunk, np.resize(y, 80))
    assert set(model.input_names_) - names == {"a = new", f"a = {rare}", "b = other", "c = k2"}
    assert_allclose(model.predict(others), before, atol=0.05)


def test_a_level_needs_three_rows_in_any_number_of_chunks():
    model = small_regressor().partial_fit([["a"], ["b"]], [0.0, 1.0])
    model.partial_fit([["c"], ["7"], ["d"]], [1.0, 1.0, 1.0], sample_weight=[1, 1, 0])
    model.partial_fit([["c"], [7], ["d"]], [1.0, 1.0, 1.0], sample_weight=[1, 2, 0])
    assert model.input_names_.tolist() == ["x0 = a", "x0 = b", "x0 = 7"]
    assert reopened(model).partial_fit([["c"]], [1.0]).input_names_[-1] == "x0 = c"


def test_a_growing_stream_is_the_same_through_pickles_and_in_polars():
    X, y = shops(40, 1200)
    kept, stored = small_regressor(), small_regressor()
    for rows in np.array_split(np.arange(1200) * 7 % 1200, 6):
        kept.partial_fit(X.iloc[rows], y[rows])
        stored = reopened(stored.partial_fit(pl.from_pandas(X.iloc[rows]), y[rows]))
    assert_array_equal(kept.input_names_, stored.input_names_)
    assert_same_weights(kept, stored)


def test_a_chunk_of_classes_without_weight_may_add_levels():
    model = small(class_weight={0: 1, 1: 0}).partial_fit([["a"], ["b"]], [0, 1], [0, 1])
    before = deepcopy(model).predict_proba([["a"]])
    model.partial_fit([["c"]] * 3, [1] * 3)
    assert len(model.coefs_[0]) == len(model.input_names_) == 3
    assert_allclose(model.predict_proba([["a"]]), before, atol=1e-6)


def test_endless_identifiers_take_bounded_room():
    model = small_regressor(categorical_features=[0]).partial_fit([[-1], [-2]], [0.0, 1.0])
    for start in range(0, 60_000, 6000):
        codes = np.r_[start : start + 6000, np.arange(start, start + 300).repeat(2)]
        model.partial_fit(codes[:, None], np.sin(codes))
    assert len(model.input_names_) == 2048
    assert len(model._current_model().encoder.waiting) < 10_000


@pytest.mark.parametrize("edits", [False, True])
def test_a_trend_is_kept_while_levels_are_added(edits):
    X, y = shops(4, 800)
    y = y + 20 * X["x"].to_numpy()
    model = BPRegressor(random_state=0).fit(X[:500], y[:500])
    assert model.input_names_[-1] == "x, trend"
    model.intercepts_[-1] += edits * 1e-3
    reopened(model.set_params(alpha=1e-3).partial_fit(X[::4], y[::4])).predict(X)
    assert "shop = s3" in model.input_names_
    assert model.score(X[:500], y[:500]) > 0.99
