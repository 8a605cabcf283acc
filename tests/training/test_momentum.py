"""The three momentum rules, and each translation on the migration page."""

import runpy
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import flat
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, load_linnerud
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import minmax_scale

from sk_bpnet import BPClassifier, BPRegressor

DOCS = Path(__file__).parents[2] / "docs"


def z_scores(values):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def assert_close(actual, desired):
    assert_allclose(actual, desired, rtol=0, atol=1e-8)


# What momentum does.


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(DOCS / "examples" / "momentum.py"))


@pytest.mark.parametrize("estimator", [BPClassifier, BPRegressor])
@pytest.mark.parametrize("number", [0, 0.9, np.float32(0.5)])
def test_a_number_for_momentum_points_to_mc(estimator, number, iris):
    with pytest.raises(ValueError, match=r"momentum must be .*'classic'.* factor is mc\b"):
        estimator(momentum=number).fit(*iris)


def test_on_online_xor_only_the_undamped_rules_gain(example):
    def epochs(**params):
        return example.on_xor(batch_size=1, max_iter=10_000, **params)[2]

    assert epochs(momentum="classic", mc=0) == 2385
    assert epochs(momentum="classic", mc=0.9) == 249
    assert epochs(momentum="nesterov", mc=0.9) < 2385 / 5
    assert epochs(momentum="damped", mc=0.9) == pytest.approx(2385, rel=0.02)


@pytest.mark.parametrize(
    ("row", "params"),
    [
        ("as it is", {}),
        ("`mc=0`", {"mc": 0}),
        ('`momentum="classic"`', {"momentum": "classic"}),
        ('`schedule="adaptive"`', {"schedule": "adaptive"}),
        ("`max_iter=20_000`", {"max_iter": 20_000}),
    ],
)
def test_the_xor_counts_are_those_on_the_page(example, row, params):
    right, at_goal, _ = example.on_xor(**params)
    assert f"| {row} | {right} | {at_goal} |" in (DOCS / "momentum.md").read_text("utf-8")


@pytest.mark.parametrize("mc", [0, 0.5, 0.9])
def test_the_stable_rates_follow_their_formulas(example, mc):
    for rule, divisor in {"damped": 1 - mc, "classic": 1, "nesterov": 1 + 2 * mc}.items():
        expected = 2 * (1 + mc) / divisor
        assert example.largest_stable_rate(rule, mc) == pytest.approx(expected, rel=0.005)


# scikit-learn.


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return z_scores(X)[:500], y[:500]


def fitted_peer(kind, X, y, **params):
    """Return the fitted peer, and our parameters for it, without a penalty."""
    same = {"hidden_layer_sizes": 8, "activation": "relu", "batch_size": 100, "shuffle": False}
    same |= {"max_iter": 30, "n_iter_no_change": np.inf}
    peer = kind(solver="sgd", alpha=0, learning_rate_init=0.01, random_state=0, **same)
    peer.set_params(**params)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        start = clone(peer).set_params(learning_rate_init=1e-300, max_iter=1).fit(X, y)
        peer.fit(X, y)
    return peer, {name: getattr(peer, name) for name in (*same, "tol")} | {
        "momentum": "nesterov" if peer.nesterovs_momentum else "classic",
        "mc": peer.momentum,
        "alpha": peer.learning_rate_init,
        "loss": "log_loss" if kind is MLPClassifier else "squared_error",
        "init": (start.coefs_, start.intercepts_),
        "standardize": False,
        "sse_goal": None,
    }


@pytest.mark.parametrize("nesterov", [False, True])
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
@pytest.mark.parametrize("task", ["cancer", "iris", "multilabel"])
def test_both_rules_are_mlp_classifiers(request, task, activation, nesterov):
    X, y = request.getfixturevalue(task)
    X = z_scores(X)  # iris has a short last batch, which is exact without a penalty
    peer, params = fitted_peer(
        MLPClassifier, X, y, nesterovs_momentum=nesterov, activation=activation
    )
    ours = BPClassifier.textbook(**params).fit(X, y)
    assert ours.n_iter_ == 30
    assert_close(flat(ours), flat(peer))
    assert_close(ours.loss_curve_, peer.loss_curve_)
    assert_close(ours.predict_proba(X), peer.predict_proba(X))


@pytest.mark.parametrize(("n_rows", "l2"), [(400, 0.5 * 400 / 200), (150, 0.5)])
def test_its_alpha_is_l2_per_batch(cancer, n_rows, l2):
    X, y = (part[:n_rows] for part in cancer)
    peer, params = fitted_peer(MLPClassifier, X, y, alpha=0.5, batch_size="auto")
    ours = BPClassifier.textbook(**params | {"batch_size": 200, "l2": l2}).fit(X, y)
    assert_close(flat(ours), flat(peer))


def test_a_short_last_batch_strengthens_its_penalty(cancer):
    X, y = (part[:410] for part in cancer)
    peer, params = fitted_peer(MLPClassifier, X, y, alpha=0.5)
    naive, matched = (
        np.abs(flat(BPClassifier.textbook(l2=l2, **params).fit(X, y)) - flat(peer)).max()
        for l2 in (0.5 * 410 / 100, 0.5 * 410 * np.mean(1 / np.array([100, 100, 100, 100, 10])))
    )
    assert 1e-8 < matched < naive / 10


def test_its_curve_and_its_tol_include_the_penalty(cancer):
    stop = {"max_iter": 2000, "tol": 1e-3, "n_iter_no_change": 5}
    peer, params = fitted_peer(MLPClassifier, *cancer, alpha=20, batch_size=500, **stop)
    ours = BPClassifier.textbook(l2=20, **params).fit(*cancer)
    penalty = 20 / (2 * 500) * sum((w**2).sum() for w in params["init"][0])
    assert_close(ours.loss_curve_[0] + penalty, peer.loss_curve_[0])
    assert ours.n_iter_ < peer.n_iter_ < 2000


@pytest.mark.parametrize(("tol", "patience"), [(1e-4, 10), (1e-3, 1), (np.inf, 3)])
def test_tol_stops_at_its_epoch(cancer, tol, patience):
    # MLPClassifier refuses an infinite tol, so it gets a huge one.
    stop = {"max_iter": 2000, "tol": min(tol, 1e300), "n_iter_no_change": patience}
    peer, params = fitted_peer(MLPClassifier, *cancer, **stop)
    ours = BPClassifier.textbook(**params | {"tol": tol}).fit(*cancer)
    assert (ours.n_iter_, ours.stop_reason_) == (peer.n_iter_, "no_improvement")


def test_infinite_patience_never_stops(cancer):
    peer, params = fitted_peer(MLPClassifier, *cancer, tol=10, n_iter_no_change=np.inf)
    assert BPClassifier.textbook(**params).fit(*cancer).n_iter_ == peer.n_iter_ == 30


@pytest.mark.parametrize("nesterov", [False, True])
@pytest.mark.parametrize(("targets", "n_outputs"), [(0, 1), (slice(None), 3)])
def test_the_regressor_is_mlp_regressor_on_standardised_targets(targets, n_outputs, nesterov):
    X, y = load_linnerud(return_X_y=True)
    X, y = z_scores(X), y[:, targets]
    peer, params = fitted_peer(
        MLPRegressor, X, z_scores(y), nesterovs_momentum=nesterov, batch_size=10
    )
    ours = BPRegressor.textbook(**params).fit(X, y)
    assert_close(flat(ours), flat(peer))
    assert_close(ours.predict(X), y.mean(axis=0) + y.std(axis=0, ddof=1) * peer.predict(X))
    assert_close(ours.loss_curve_, n_outputs * np.array(peer.loss_curve_))


# MATLAB and R, by their formulas, on a network of 4, 3 and 3 units.

RAW, SPECIES = load_iris(return_X_y=True)
INPUTS, TARGETS = minmax_scale(RAW, (-1, 1)), np.eye(3)[SPECIES]
START = np.random.default_rng(0).uniform(-1, 1, 27)


def layers(w):
    return [w[:12].reshape(4, 3), w[12:21].reshape(3, 3)], [w[21:24], w[24:]]


def outputs(w, X, hidden, output):
    (first, second), (first_bias, second_bias) = layers(w)
    return output(hidden(X @ first + first_bias) @ second + second_bias)


def logsig(a):
    return 1 / (1 + np.exp(-a))  # unlike SciPy's, it takes complex numbers


def mse(w, X=INPUTS, targets=TARGETS, output=logsig):
    return np.mean((targets - outputs(w, X, np.tanh, output)) ** 2)


def gradient(loss, w):
    """Differentiate by a complex step, which is exact to rounding and needs no back-propagation."""
    return np.array([loss(w + 1e-30j * unit).imag for unit in np.eye(len(w))]) / 1e-30


def matlab_path(loss, lr, mc, epochs, adaptive=False):
    """Return the weights at the start and after each epoch."""
    path, step = [START], -lr * gradient(loss, START)
    for _ in range(epochs):
        w, g = path[-1], gradient(loss, path[-1])
        step = mc * step - (1 - mc) * lr * g
        ratio = loss(w + step) / loss(w) if adaptive else 1
        undone = ratio > 1.04
        lr *= 0.7 if undone else 1.05 if ratio < 1 else 1
        path.append(w if undone else w + step)
        if undone:
            step = -lr * g
    return np.array(path)


def from_matlab(lr, mc, epochs, estimator=BPClassifier, **params):
    fixed = {"activation": "tanh", "standardize": False, "sse_goal": None, "init": layers(START)}
    return estimator.textbook(alpha=2 * lr / 3, mc=mc, max_iter=epochs, **fixed | params)


def test_traingdm_and_its_goal():
    path = matlab_path(mse, 2, 0.9, 60)
    epoch = next(n for n, w in enumerate(path) if mse(w) <= 0.12)
    ours = from_matlab(2, 0.9, 60, sse_goal=0.12 * 150 * 3).fit(INPUTS, SPECIES)
    assert 10 < ours.n_iter_ == epoch < 60
    assert_close(flat(ours), path[epoch])


def test_traingdm_with_linear_outputs():
    path = matlab_path(lambda w: mse(w, INPUTS, z_scores(RAW[:, :3]), np.positive), 0.1, 0.9, 20)
    assert_close(flat(from_matlab(0.1, 0.9, 20, BPRegressor).fit(INPUTS, RAW[:, :3])), path[-1])


def test_traingdx_with_its_undamped_step_after_an_undone_epoch():
    path = matlab_path(mse, 20, 0.9, 70, adaptive=True)
    undone = np.flatnonzero(~np.diff(path, axis=0).any(axis=1))
    assert undone.tolist() == [1, 3]  # each after a kept epoch, so with momentum to drop
    ours = from_matlab(20, 0.9, 70, schedule="adaptive").fit(INPUTS, SPECIES)
    assert_close(flat(ours), path[-1])


@pytest.mark.parametrize("max_fail", [2, 6])
def test_max_fail_is_one_more_than_n_iter_no_change(max_fail):
    y_val = np.where(np.arange(150) % 2, SPECIES, np.roll(SPECIES, 50))  # soon overfitted
    path = matlab_path(mse, 5, 0.5, 60)
    losses = [mse(w, INPUTS, np.eye(3)[y_val]) for w in path]
    last = next(n for n in range(61) if n - np.argmin(losses[: n + 1]) >= max_fail)
    ours = from_matlab(5, 0.5, 60, early_stopping=True, tol=0, n_iter_no_change=max_fail - 1)
    ours.fit(INPUTS, SPECIES, X_val=INPUTS, y_val=y_val)
    assert ours.n_iter_ == last
    assert_close(flat(ours), path[last - max_fail])


def test_an_r_loop_with_scale_a_summed_gradient_and_undamped_momentum():
    def half_sse(w):
        return np.sum((TARGETS - outputs(w, z_scores(RAW), logsig, logsig)) ** 2) / 2

    w, step = START, 0
    for _ in range(30):
        step = -0.01 * gradient(half_sse, w) + 0.8 * step
        w = w + step
    ours = BPClassifier.textbook(momentum="classic", mc=0.8, alpha=0.01 * 150, max_iter=30)
    assert_close(flat(ours.set_params(init=layers(START)).fit(RAW, SPECIES)), w)


@pytest.mark.parametrize(("fit", "factor"), [("least squares", 1), ("entropy", 2), ("softmax", 2)])
def test_nnets_decay(fit, factor):
    decay, two_labels = 0.3, np.c_[TARGETS[:, :2], SPECIES > 0]

    def criterion(w):
        sums = outputs(w, RAW, logsig, np.positive)
        y = logsig(sums)
        errors = {
            "least squares": (TARGETS - y) ** 2,
            "entropy": -np.log(np.where(two_labels, y, 1 - y)),
            "softmax": -TARGETS * np.log(softmax(sums, axis=1)),
        }
        return errors[fit].sum() + decay * (w[:21] ** 2).sum()  # without nnet's on the biases

    loss = "squared_error" if fit == "least squares" else "log_loss"
    ours = BPClassifier.textbook(loss=loss, l2=factor * decay, standardize=False, max_iter=1)
    ours.set_params(alpha=0.1, init=layers(START))
    ours.fit(RAW, two_labels if fit == "entropy" else SPECIES)
    assert_close(flat(ours), START - 0.1 * factor / (2 * 150) * gradient(criterion, START))
