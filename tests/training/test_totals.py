"""Squared error and Poisson predict the mean, in all and in each large segment."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_weights, reopened
from numpy.testing import assert_allclose, assert_array_equal

from sk_bpnet import BPRegressor
from sk_bpnet.export import to_onnx

pytestmark = pytest.mark.parametrize("loss", ["squared_error", "poisson"])


@pytest.fixture
def policies():
    """Return policies whose rare, skewed claims depend on a region and a flag."""
    rng, n = np.random.default_rng(0), 6000
    region, young = rng.integers(3, size=n), rng.random(n) < 0.3
    X = pd.DataFrame({"region": np.array([*"nsw"])[region], "young": young, "age": rng.random(n)})
    X.loc[::50, "region"] = None
    happens = rng.random(n) < 0.03 * (1 + region) * (1 + 2 * young)
    return X, happens * rng.lognormal(7 + region / 2, 1.2)


@pytest.mark.parametrize("params", [{}, {"hidden_layer_sizes": 8, "l2": 1}, {"encoding": "plain"}])
def test_predictions_add_up_to_the_weighted_total_of_each_target(policies, loss, params):
    X, y = policies[0][["young", "age"]], np.c_[policies[1], policies[1] > 0]
    weights = np.random.default_rng(1).gamma(1, size=len(y))
    model = BPRegressor(loss=loss, random_state=0, **params).fit(X, y, weights)
    assert_allclose(weights @ model.predict(X), weights @ y, rtol=1e-4)


def test_each_large_segment_gets_its_own_mean(policies, loss):
    X, y = policies
    model = BPRegressor(loss=loss, random_state=0).fit(X, y)
    amounts = X.assign(real=y, predicted=reopened(model).predict(X))
    for name in "region", "young":
        sums = amounts.groupby(name)[["real", "predicted"]].sum()
        assert_allclose(sums.predicted, sums.real, rtol=0.05)
    to_onnx(model, X[:300])  # which checks the graph


@pytest.mark.parametrize("is_flag", [False, True])
def test_a_steady_segment_keeps_its_mean_beside_one_of_rare_large_targets(loss, is_flag):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    steady = X[:, 0] < 0
    y = np.where(steady, rng.gamma(20, 2, 6000), (X[:, 1] > 2) * rng.lognormal(8, 1, 6000))
    X = np.c_[steady if is_flag else X[:, 0], X[:, 2]]
    model = BPRegressor(loss=loss, random_state=0).fit(X, y)
    assert model.predict(X[steady]).mean() == pytest.approx(40, rel=0.05)
    to_onnx(model, X[:300])


def test_clipping_does_not_mute_a_segment_of_rare_large_targets(loss):
    x, place = np.repeat([0.0, 1.0], 2000)[:, None], np.arange(4000)
    y = np.where(x[:, 0], 200 * (place % 100 == 0), 1)
    model = BPRegressor(16, loss=loss, l2=0, random_state=0).fit(x, y)
    assert_allclose(model.predict([[0], [1]]), [1, 2], atol=0.25)


def test_a_stream_goes_on_from_the_totals(policies, loss):
    X, y = policies
    model = BPRegressor(loss=loss, random_state=0).fit(X, y)
    before = model.predict(X)
    for _ in range(2):
        model = reopened(model.set_params(alpha=1e-9).partial_fit(X[:1], y[:1]))
    assert_allclose(model.predict(X), before, atol=0.01 * y.mean())


def test_resuming_is_exact_and_the_order_of_the_rows_is_nothing(policies, loss):
    X, y = policies
    whole = BPRegressor(loss=loss, max_iter=6, random_state=0).fit(X, y)
    parts = BPRegressor(loss=loss, max_iter=3, warm_start=True, random_state=0)
    parts = reopened(parts.fit(X, y)).fit(X, y)
    assert_same_weights(parts, whole)
    assert_array_equal(parts.input_names_, whole.input_names_)
    backwards = BPRegressor(loss=loss, max_iter=6, random_state=0).fit(X[::-1], y[::-1])
    assert_allclose(backwards.predict(X), whole.predict(X), atol=1e-4 * y.mean())
