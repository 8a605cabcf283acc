"""Several networks train side by side, and are published as one."""

import numpy as np
import pytest
import reference
from helpers import assert_same_weights, layers_of, reopened, small, small_regressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

from sk_bpnet import BPClassifier, BPRegressor


def noisy(n_rows, seed=0):
    draws = np.random.default_rng(seed).normal(size=(n_rows, 6))
    return draws[:, :5], draws[:, 0] + 2 * draws[:, 5]


def committee(**params):
    return small(**{"hidden_layer_sizes": (6, 5), "n_networks": 3} | params)


def test_given_sizes_or_start_weights_mean_one_network(iris):
    given = BPClassifier((7, 5), max_iter=1).fit(*iris)
    assert [W.shape[1] for W in given.coefs_] == [7, 5, 3]
    start = [np.ones((4, 2)), np.ones((2, 3))], [np.zeros(2), np.zeros(3)]
    for model in given, BPClassifier(init=start, max_iter=1).fit(*iris):
        assert model.n_networks_ == 1
    assert BPClassifier(n_networks=2, max_iter=1).fit(*iris).coefs_[1].shape == (32, 32)


def test_the_width_follows_the_table_and_not_the_rate(digits):
    def width(model, X, y):
        model.set_params(max_iter=1, random_state=0).fit(X, y)
        return model.coefs_[0].shape[1] // model.n_networks_

    X, y = noisy(4000)
    clean = np.sin(2 * X[:, 0] * X[:, 1]) + X[:, 2] * X[:, 3]
    assert (
        width(BPRegressor(), X, y) < width(BPRegressor(), X, clean) < width(BPClassifier(), *digits)
    )
    assert width(BPRegressor(alpha=0.02, mc=0), X, clean) == width(BPRegressor(), X, clean)


def test_a_huge_table_or_one_of_many_classes_is_wide_whatever_a_pilot_would_say():
    rng = np.random.default_rng(0)
    X, model = rng.lognormal(size=(200_000, 2)), BPClassifier(max_iter=1, random_state=0)
    for n_rows, n_classes, width in (20_000, 2, 16), (200_000, 2, 32), (2000, 8, 96):
        model.fit(X[:n_rows], rng.integers(n_classes, size=n_rows))
        assert model.coefs_[0].shape[1] == width * model.n_networks_


def smooth_targets(n_rows, n_targets):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    y = np.tanh(X @ rng.normal(0, 0.5, (10, 30))) @ rng.normal(size=(30, n_targets))
    return X, y + rng.normal(0, 0.2, y.shape)


@pytest.mark.parametrize(("n_rows", "n_targets", "gain"), [(1800, 5, 0.75), (1000, 1, 0.95)])
def test_several_targets_and_small_smooth_tables_beat_narrow_networks(n_rows, n_targets, gain):
    X, y = smooth_targets(n_rows + 2000, n_targets)
    errors = [
        np.std(model.fit(X[:n_rows], y[:n_rows]).predict(X[n_rows:]) - y[n_rows:])
        for model in (
            BPRegressor(random_state=0),
            BPRegressor((16, 16), n_networks=4, random_state=0),
        )
    ]
    assert errors[0] < gain * errors[1]


def test_a_smooth_target_gets_no_bins_and_a_wavy_one_keeps_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 20))
    scores = np.tanh(X @ rng.normal(0, 20**-0.5, (20, 16))) @ rng.normal(size=(16, 4))
    y = (scores + rng.normal(0, 0.3, scores.shape)).argmax(axis=1)
    model = BPClassifier(random_state=0).fit(X[:10_000], y[:10_000])
    binned = BPClassifier((16, 16), n_networks=4, random_state=0).fit(X[:10_000], y[:10_000])
    own, other = (log_loss(y[10_000:], m.predict_proba(X[10_000:])) for m in (model, binned))
    assert len(model.input_names_) == 20
    assert own < 0.9 * other
    model.fit(X[:10_000], np.sin(3 * X[:10_000, :6]).sum(axis=1) > 0)
    assert any("bin" in name for name in model.input_names_)


@pytest.mark.parametrize("sizes", [(), (6,), (6, 5, 4)])
def test_the_published_network_is_the_mean_of_its_members(iris, sizes):
    model = committee(hidden_layer_sizes=sizes, encoding="plain", l2=1, dtype="float64").fit(*iris)
    members, inputs = model.__getstate__()["_fitted"]["members"], model.network_inputs(iris[0])
    sums = [reference.forward(own["average"], inputs, "relu", "identity")[-1] for own in members]
    assert not np.allclose(sums[0], sums[1])
    assert_allclose(model.decision_function(iris[0]), np.mean(sums, axis=0), atol=1e-10)


def test_an_edit_between_two_members_counts_and_trains_on(iris):
    model = committee(alpha=0.1).fit(*iris)
    before = model.predict_proba(iris[0])
    model.coefs_[1][:6, 5:] = 0.5
    expected = reference.forward(layers_of(model), model.network_inputs(iris[0]), "relu", "softmax")
    assert_allclose(model.predict_proba(iris[0]), expected[-1], atol=1e-5)
    assert abs(expected[-1] - before).max() > 0.01
    assert_allclose(
        model.set_params(alpha=1e-9).partial_fit(*iris).coefs_[1][:6, 5:], 0.5, atol=1e-6
    )


@pytest.mark.parametrize("params", [{}, {"n_networks": 1}, {"schedule": "adaptive"}])
def test_resuming_is_exact_across_the_stages(digits, params):
    params |= {"hidden_layer_sizes": "auto", "n_networks": params.get("n_networks", "auto")}
    X, y = digits[0], digits[1] % 2
    parts, whole = (
        small(max_iter=7, warm_start=True, **params),
        small(max_iter=70, **params).fit(X, y),
    )
    for _ in range(10):
        parts = reopened(parts.fit(X, y))
    assert_same_weights(parts, whole)
    assert_array_equal(parts.holdout_loss_curve_, whole.holdout_loss_curve_)


@pytest.mark.parametrize("n_networks", [1, 2])
@pytest.mark.parametrize("stop", [{"max_iter": 1}, {"sse_goal": 1e6}])
def test_a_short_fit_learns_from_every_row(n_networks, stop):
    X, y = noisy(60)[0], np.arange(60.0) * 23 % 60
    model = small_regressor(n_networks=n_networks, **stop)
    before = clone(model).fit(X, y).predict(X)
    for i in range(60):  # each swap keeps the targets' scale, and some pairs are held out together
        for j in (i + 1) % 60, (i + 7) % 60:
            swapped = y.copy()
            swapped[[i, j]] = y[[j, i]]
            assert abs(clone(model).fit(X, swapped).predict(X) - before).max() > 1e-5


def test_early_stopping_watches_the_whole_committee(digits):
    (X, y), val = digits, slice(1400, None)
    model = committee(early_stopping=True, max_iter=300).fit(
        X[:1400], y[:1400], X_val=X[val], y_val=y[val]
    )
    curve = model.validation_loss_curve_
    assert model.stop_reason_ == "early_stopping"
    assert model.best_iter_ == np.argmin(curve) + 1 < model.n_iter_
    assert log_loss(y[val], model.predict_proba(X[val])) == pytest.approx(min(curve), rel=1e-4)


def test_the_sse_goal_is_the_whole_committees(iris):
    def sse(model):
        return ((model.predict_proba(iris[0]) - np.eye(3)[iris[1]]) ** 2).sum()

    model = committee(sse_goal=10, l2=0.1, max_iter=500).fit(*iris)
    assert sse(model) <= 10 < sse(committee(l2=0.1, max_iter=model.n_iter_ - 1).fit(*iris))


def test_the_length_follows_the_held_out_loss():
    X, y = noisy(1900)
    short, long = (
        BPRegressor(random_state=0).fit(X, t) for t in (y, np.sin(2 * X[:, 0] * X[:, 1]))
    )
    assert 2 * short.n_iter_ < long.n_iter_
    assert np.isfinite(short.holdout_loss_curve_).sum() >= 5
    assert BPRegressor(l2=1, max_iter=20).fit(X, y).holdout_loss_curve_ is None


def test_the_held_out_loss_foretells_that_of_new_rows():
    (X, y), (X_new, y_new) = noisy(3000), noisy(6000, seed=1)
    model = BPClassifier(random_state=0).fit(X, y > 0)
    last = [loss for loss in model.holdout_loss_curve_ if loss == loss][-1]
    assert last == pytest.approx(log_loss(y_new > 0, model.predict_proba(X_new)), abs=0.02)


def test_the_adaptive_schedule_sees_no_held_out_row():
    """On noise their loss rises as the others are learned by heart, which would cut the rate."""
    X, y = np.random.default_rng(0).normal(size=(100, 300)), np.arange(100) % 2
    params = {"schedule": "adaptive", "batch_size": None, "alpha": 0.05, "encoding": "plain"}
    rates = small(max_iter=40, **params).fit(X, y).learning_rate_curve_
    assert (np.diff(rates) > 0).all()


@pytest.mark.parametrize("n_periods", [3, 6])
def test_a_wave_on_few_points_is_fitted(n_periods):
    x = np.linspace(0, 2 * np.pi * n_periods, 14 * n_periods)[:, None]
    assert BPRegressor(random_state=0).fit(x, np.sin(x[:, 0])).score(x, np.sin(x[:, 0])) > 0.95


def test_pure_noise_gives_the_mean():
    draws = np.random.default_rng(7).normal(size=(3000, 16))
    X, y = draws[:, 1:], draws[:, 0]
    assert BPRegressor(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > -0.03
