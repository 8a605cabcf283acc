"""What is linear goes on past the data, in a model that is still one plain network."""

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import assert_same_weights, layers_of, reopened
from numpy.testing import assert_allclose, assert_array_equal

from sk_bpnet import BPRegressor
from sk_bpnet.export import to_onnx

LOSSES = {
    "squared_error": {},
    "absolute_error": {"loss": "absolute_error"},
    "poisson": {"loss": "poisson"},
    "quantile": {"loss": "quantile", "quantile": [0.1, 0.9]},
}
for_each_loss = pytest.mark.parametrize("params", LOSSES.values(), ids=LOSSES)


def regressor(**params):
    return BPRegressor(random_state=0, **params)


def trend_inputs(model):
    return [name for name in model.input_names_ if "trend" in name]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def plane(rng):
    X = rng.uniform(0, 10, (400, 2))
    return X, 50 + 3 * X[:, 0] - X[:, 1] + rng.normal(0, 0.5, 400)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("noise", [0, 5])
def test_a_line_goes_on_both_ways(rng, loss, noise):
    x = rng.uniform(0, 100, (300, 1))
    model = regressor(loss=loss).fit(x, 3 * x[:, 0] + 5 + rng.normal(0, noise, 300))
    assert_allclose(model.predict([[-100], [150], [400]]), [-295, 455, 1205], rtol=0.02)


def test_several_targets_each_get_their_own_line_or_none(rng):
    X = rng.uniform(0, 1, (300, 2))
    Y = np.c_[1e6 * X[:, 0], np.cos(6 * X[:, 1]), 1e-6 * (X[:, 1] - X[:, 0]), np.ones(300)]
    inside, beyond = regressor().fit(X, Y).predict([[0.2, 0.5], [3, 0.5]])
    assert_allclose(inside, [2e5, -1, 3e-7, 1], rtol=0.05)
    assert_allclose(beyond[[0, 2, 3]], [3e6, -2.5e-6, 1], rtol=0.01)


def test_sales_are_forecast_beside_seasons_weekdays_and_shops(rng):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1460).repeat(3)})
    X["shop"], days = [*"abc"] * 1460, np.arange(1460).repeat(3)
    season, weekend = 30 * np.sin(2 * np.pi * days / 365.25), 25 * (X.day.dt.day_of_week > 4)
    truth = (100 + 0.05 * days + season + weekend + np.tile([0, 80, 200], 1460)).to_numpy()
    model = regressor().fit(X[:3285], truth[:3285] + rng.normal(0, 8, 3285))
    assert trend_inputs(model) == ["day, trend"]
    errors = model.predict(X[3285:]) - truth[3285:]
    assert abs(errors.mean()) < 4  # a level forecast would be 9 too low
    assert errors.std() < 4  # half of the noise
    to_onnx(model, X[-200:])  # which checks the graph


def test_counts_go_on_growing_by_their_factor(rng):
    t = rng.uniform(0, 10, (1000, 1))
    model = regressor(loss="poisson").fit(t, rng.poisson(5 * 1.3 ** t[:, 0]))
    assert_allclose(model.predict([[14]]), 5 * 1.3**14, rtol=0.1)


def test_an_interval_follows_the_line(rng):
    x = rng.uniform(0, 100, (2000, 1))
    model = regressor(**LOSSES["quantile"]).fit(x, 3 * x[:, 0] + rng.normal(0, 10, 2000))
    assert_allclose(model.predict([[200]]), [[587, 613]], atol=6)


def test_fifty_spectra_are_learned(rng):
    places, amounts = np.linspace(0, 1, 700), rng.uniform(0.5, 1.5, (150, 3))
    bands = np.exp(-(((places - np.array([[0.3], [0.5], [0.55]])) / 0.06) ** 2))
    X = amounts @ bands + rng.normal(0, 2, (150, 1)) * places + rng.normal(0, 0.01, (150, 700))
    model = regressor(max_iter=50).fit(X[:50], amounts[:50, 1])
    assert model.score(X[50:], amounts[50:, 1]) > 0.98


def test_wild_cells_bend_nothing_and_give_bounded_answers(plane):
    X, y = plane
    X[::50, 0], X[7::50, 1] = 99999, np.nan
    model = regressor().fit(X, y)
    assert_allclose(model.predict([[5, 5], [20, 5]]), [60, 105], atol=2)
    assert (abs(model.predict([[1e300, 5], [-1e300, 5], [5, 1e12], [np.nan, 5]])) < 300).all()
    with pytest.raises(ValueError, match="infinity"):
        model.predict([[np.inf, 5]])


def test_a_curve_that_has_levelled_off_stays_level(rng):
    x = rng.uniform(0, 10, (600, 1))
    model = regressor().fit(x, np.minimum(x[:, 0], 7) + rng.normal(0, 0.1, 600))
    assert_allclose(model.predict([[-5], [12], [30]]), [-5, 7, 7], atol=0.4)


@pytest.mark.parametrize(
    "params", [{"hidden_layer_sizes": 8}, {"activation": "tanh"}, {"encoding": "plain"}], ids=str
)
def test_a_given_shape_gets_no_trend(plane, params):
    assert not trend_inputs(regressor(max_iter=2, **params).fit(*plane))


@for_each_loss
@pytest.mark.parametrize("n_networks", ["auto", 1])
def test_the_prediction_by_hand_the_pickle_and_the_graph_agree(plane, params, n_networks):
    model, X = regressor(n_networks=n_networks, **params).fit(*plane), 2 * plane[0]
    assert trend_inputs(model) == ["x0, trend", "x1, trend"]
    inputs = model.network_inputs(X)
    outputs = reference.forward(layers_of(model), inputs, "relu", model.out_activation_)[-1]
    by_hand = np.sort(model.target_center_ + model.target_scale_ * outputs)
    assert_allclose(model.predict(X).reshape(by_hand.shape), by_hand, rtol=1e-5)
    assert_allclose(model.predict(X[:1]), model.predict(X)[:1], rtol=1e-6)
    assert_array_equal(reopened(model).predict(X), model.predict(X))
    to_onnx(model, X)


def test_the_published_scale_is_still_that_of_the_target(plane):
    model, y = regressor().fit(*plane), plane[1]
    assert_allclose([*model.target_center_, *model.target_scale_], [y.mean(), y.std(ddof=1)])


@for_each_loss
def test_resuming_is_exact(plane, params):
    parts = regressor(max_iter=4, warm_start=True, **params)
    for _ in range(3):
        parts = reopened(parts.fit(*plane))
    assert_same_weights(parts, regressor(max_iter=12, **params).fit(*plane))


def test_weights_equal_repeats_in_any_order(plane):
    (X, y), counts = plane, np.arange(400) % 3
    repeated = regressor().fit(X.repeat(counts, axis=0)[::-1], y.repeat(counts)[::-1])
    assert_allclose(regressor().fit(X, y, counts).predict(2 * X), repeated.predict(2 * X), 1e-6)


def test_validation_rows_lose_the_trend_too(plane):
    X, y = plane
    for given in {}, {"X_val": X[:50] + np.array([20, 0]), "y_val": y[:50] + 60}:
        model = regressor(early_stopping=True).fit(X, y, **given)
        assert trend_inputs(model)
        assert min(model.validation_loss_curve_) < 1


def test_a_stream_keeps_the_trend_and_learns_beside_it(plane):
    X, y = plane
    model = regressor().fit(X, y)
    for _ in range(150):
        model.partial_fit(X, y + 2)
    assert_allclose(model.predict([[5, 5], [20, 5]]), [62, 107], atol=0.7)


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_training_goes_on_from_edited_weights(plane, call):
    X, y = plane
    model = regressor(warm_start=True).fit(X, y)
    model.intercepts_[-1] += 1 / model.target_scale_
    assert_allclose(model.predict([[20, 5]]), 106, atol=0.5)
    getattr(model.set_params(alpha=1e-9, max_iter=1), call)(X, y + 1)
    assert_allclose(reopened(model).predict([[20, 5]]), 106, atol=0.5)
    assert getattr(model.set_params(alpha=0.6, max_iter=30), call)(X, y).score(X, y) > 0.95
