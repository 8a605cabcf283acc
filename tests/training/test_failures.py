"""Failures are loud, and leave the estimator whole."""

import _thread
import pickle
import signal
import threading
import time
import warnings

import numpy as np
import pytest
from helpers import small
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import GridSearchCV

from sk_bpnet import BPClassifier, BPRegressor


def test_divergence_raises_at_once_and_names_the_rates(iris):
    with pytest.raises(ValueError, match=r"diverged in epoch \d:.*alpha=1e\+06 and mc=0.8"):
        BPClassifier(alpha=1e6, max_iter=10**9, random_state=0).fit(*iris)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_divergence_is_one_failed_candidate_in_a_search(iris):
    with pytest.warns(FitFailedWarning, match="diverged"):
        search = GridSearchCV(small(), {"alpha": [1e6, 1]}).fit(*iris)
    assert search.best_params_ == {"alpha": 1}


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_iter": 1},
        {"l2": 0, "max_grad_norm": None},
        {"batch_size": None},
        {"early_stopping": True},
        {"schedule": "adaptive"},
    ],
)
def test_a_wild_rate_never_passes_quietly(digits, activation, loss, params):
    model = small(alpha=1e4, activation=activation, loss=loss, **params)
    with pytest.raises((ValueError, ConvergenceWarning), match="alpha=10000"):
        model.fit(*digits)


def test_a_blow_up_gives_one_warning_and_a_usable_model(digits):
    with pytest.warns(ConvergenceWarning, match="blew up.*lower alpha") as caught:
        model = small(alpha=1e4, l2=0, n_init=3).fit(*digits)
    assert [warning.filename for warning in caught] == [__file__]
    assert np.isfinite(model.predict_log_proba(digits[0])).all()


@pytest.mark.parametrize(
    ("params", "chunk"),
    [
        ({"alpha": 100}, 5),
        ({"alpha": 100}, 50),
        ({"alpha": 1e4, "l2": 0, "schedule": "adaptive"}, 600),
    ],
)
def test_a_ruined_stream_warns_but_not_on_every_chunk(digits, params, chunk):
    (X, y), model = digits, BPClassifier(random_state=0, **params)
    with pytest.warns(ConvergenceWarning, match="lower alpha") as caught:  # noqa: PT031
        for rows in np.array_split(np.arange(len(y)), len(y) // chunk):
            model.partial_fit(X[rows], y[rows], classes=range(10))
    assert len(caught) <= 5


def test_raw_units_without_standardising_are_reported():
    rng = np.random.default_rng(0)
    X = rng.normal(1000, size=(500, 3))
    model = BPClassifier(encoding="plain", standardize=False, alpha=0.01, random_state=0)
    with pytest.warns(ConvergenceWarning, match="standardised"):
        model.fit(X, X[:, 0] > 1000)


@pytest.mark.parametrize("estimator", [BPClassifier, BPRegressor])
@pytest.mark.parametrize("alpha", [1e-4, 1e-6])
def test_a_tiny_alpha_is_told_apart_from_the_penalty(digits, estimator, alpha):
    with pytest.warns(ConvergenceWarning, match=f"alpha={alpha:g} .* l2") as caught:
        estimator(32, alpha=alpha, random_state=0).fit(*digits)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("error")
def test_a_tiny_alpha_may_polish_a_trained_model(digits):
    model = small(warm_start=True).fit(*digits).set_params(alpha=1e-5)
    assert model.fit(*digits).score(*digits) > 0.95


@pytest.mark.parametrize("kind", [int, np.uint32, float, object])
def test_whole_labels_that_hardly_repeat_point_to_the_regressor(iris, kind):
    prices = (1500 + 25 * (np.arange(150) % 140)).astype(kind)
    with pytest.warns(UserWarning, match="regression problem.*BPRegressor"):
        small(max_iter=1).fit(iris[0], prices)


@pytest.mark.filterwarnings("error")
def test_many_classes_that_do_repeat_are_classes(iris):
    assert len(small(max_iter=1).fit(iris[0], np.arange(150) % 50).classes_) == 50


def test_dead_units_are_reported(iris):
    start = [np.zeros((4, 16)), np.ones((16, 3))], [-np.ones(16), np.zeros(3)]
    with pytest.warns(ConvergenceWarning, match="16 of the 16 units in hidden layer 1 are dead"):
        small(init=start).fit(*iris)


@pytest.mark.parametrize("max_iter", [1, 2, 5, "auto"])
@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_ordinary_fits_are_silent(iris, digits, max_iter, activation):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(200, 5)), rng.integers(2, size=200)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for table in (iris, digits, noise):
            BPClassifier(activation=activation, max_iter=max_iter, random_state=0).fit(*table)
    assert not caught


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_failed_fit_leaves_the_earlier_model_whole(iris, warm_start):
    X, y = iris
    model = small(warm_start=warm_start).fit(X, y).set_params(alpha=1e30)
    before = pickle.dumps(model)
    for train in (model.fit, model.partial_fit):
        for bad in ((2 * X, y), (X[:, :2], y[:7]), (X, y / 7)):
            with pytest.raises(ValueError, match=r"diverged|inconsistent|features|label type"):
                train(*bad)
            assert pickle.dumps(model) == before


def test_a_failed_first_fit_leaves_the_estimator_unfitted(iris):
    model = small(alpha=1e30)
    with pytest.raises(ValueError, match="diverged"):
        model.fit(*iris)
    assert vars(model) == model.get_params()


@pytest.mark.parametrize(
    "params",
    [
        {"max_iter": 10**12},
        {"hidden_layer_sizes": (3000, 3000), "batch_size": None, "max_iter": 99},
    ],
    ids=["endless epochs", "one huge batch"],
)
def test_ctrl_c_raises_ends_the_work_and_leaves_the_earlier_model(iris, params, request):
    # A shell's background job ignores the signal, and the fit would then never end.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    model = small().fit(*iris).set_params(**params)
    before, threads = pickle.dumps(model), _thread._count()
    X, y = np.tile(iris[0], (2000, 1)), np.tile(iris[1], 2000)
    threading.Timer(0.7, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert pickle.dumps(model) == before
    for _ in range(200):  # left alone, either fit would take minutes
        if _thread._count() > threads:
            time.sleep(0.1)
    assert _thread._count() <= threads


@pytest.mark.parametrize("squash", [4, None])
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_finite_for_any_finite_input(iris, squash, loss, n_classes):
    model = small(squash=squash, loss=loss).fit(iris[0], iris[1] % n_classes)
    for factor in (10, -1e5, 1e40, [2e307, -2e307, 2e307, -2e307]):
        assert np.isfinite(model.predict_log_proba(iris[0] * factor)).all()
        assert_allclose(model.predict_proba(iris[0] * factor).sum(axis=1), 1)
