"""BPRegressor's quantile loss. Its arithmetic is in kernels/test_reference.py."""

import numpy as np
import onnxruntime
import pytest
from helpers import assert_same_weights, reopened, small_regressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import d2_pinball_score

from sk_bpnet import BPRegressor
from sk_bpnet.export import to_onnx


@pytest.fixture
def fan():
    """Return a line whose noise is five times as large where the last column is positive."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    return X, X[:, 0] + rng.normal(size=6000) * np.where(X[:, 2] > 0, 1, 0.2)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 1e3)])
def test_each_quantile_has_its_share_of_new_rows_below_it(fan, scale, shift):
    X, y, quantiles = fan[0], scale * fan[1] + shift, [0.9, 0.1, 0.5]
    model = BPRegressor(loss="quantile", quantile=quantiles, random_state=0).fit(X[:3000], y[:3000])
    below, noisy = y[3000:, None] < model.predict(X[3000:]), X[3000:, 2] > 0
    for rows in noisy, ~noisy:
        assert_allclose(below[rows].mean(axis=0), quantiles, atol=0.05)


def test_absolute_error_is_the_median(fan):
    median = small_regressor(loss="quantile", quantile=0.5).fit(*fan)
    assert_same_weights(median, small_regressor(loss="absolute_error").fit(*fan))


def test_quantiles_never_cross_even_far_from_the_data_or_in_a_graph(fan):
    quantiles = np.array([0.51, 0.49, 0.52, 0.5])
    model = small_regressor(loss="quantile", quantile=quantiles, max_iter=1, l2=0)
    X = 5 * fan[0][:200]
    predicted = reopened(model.fit(fan[0][:50], fan[1][:50])).predict(X)
    session = onnxruntime.InferenceSession(to_onnx(model, X).SerializeToString())
    sums = model.hidden_activations(X) @ model.coefs_[-1] + model.intercepts_[-1]
    for bounds, crosses in (sums, True), (predicted, False), (*session.run(None, {"X": X}), False):
        assert (np.diff(bounds[:, quantiles.argsort()]) < 0).any() == crosses


@pytest.mark.parametrize(
    ("quantile", "targets", "shape"),
    [(0.3, (), ()), (0.3, (2,), (2,)), ([0.3], (), (1,)), ((0.3, 0.6), (1,), (2,))],
)
def test_a_sequence_gives_a_column_for_each_quantile(fan, quantile, targets, shape):
    X, y = fan[0][:100], np.multiply.outer(fan[1][:100], np.ones(targets))
    model = small_regressor(loss="quantile", quantile=quantile).fit(X, y).partial_fit(X, y)
    assert model.predict(X[:7]).shape == (7, *shape)


def test_a_high_quantile_is_reached_beside_near_zeros(fan):
    X, noise = fan
    y = np.where(X[:, 1] > 1.5, 1000, 1e-6 * noise)
    model = BPRegressor(loss="quantile", quantile=0.97, random_state=0).fit(X, y)
    predicted = model.predict(X)
    assert np.median(predicted[y > 1]) == pytest.approx(1000, rel=0.2)
    assert np.median(predicted[y < 1]) < 50


def test_several_quantiles_are_scored_by_their_pinball_loss(fan):
    X, y = fan
    model = small_regressor(loss="quantile", quantile=[0.2, 0.7]).fit(X, y)
    low, high = model.predict(X).T
    expected = (d2_pinball_score(y, low, alpha=0.2) + d2_pinball_score(y, high, alpha=0.7)) / 2
    assert model.score(X, y) == pytest.approx(expected)


@pytest.mark.parametrize("bad", [0, 1, 95, np.nan, True, "0.5", [], [0.5, 1], [0.5, 0.5], [[0.5]]])
def test_a_bad_quantile_is_named(fan, bad):
    with pytest.raises(ValueError, match=r"quantile must be a number in \(0, 1\)"):
        small_regressor(loss="quantile", quantile=bad).fit(*fan)


def test_the_loss_needs_a_quantile_and_a_list_needs_one_target(fan):
    X, y = fan
    with pytest.raises(ValueError, match="loss='quantile' needs quantile"):
        small_regressor(loss="quantile").fit(X, y)
    with pytest.raises(ValueError, match="list of quantiles needs a single target, but y has 3"):
        small_regressor(loss="quantile", quantile=[0.1, 0.9]).fit(X, X)


def test_other_losses_ignore_the_quantile(fan):
    given, plain = small_regressor(quantile=[0.1, 0.9]).fit(*fan), small_regressor().fit(*fan)
    assert_array_equal(given.predict(fan[0]), plain.predict(fan[0]))
