"""warm_start and partial_fit."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from helpers import assert_same_weights, flat, plain, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sk_bpnet import BPClassifier


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"dropout": 0.2, "class_weight": "balanced"},
        {"schedule": "adaptive", "alpha": 8},
        {"encoding": "plain", "momentum": "nesterov", "alpha": 0.1},
        {"batch_size": None, "dtype": "float64", "standardize": False},
        {"random_state": np.random.RandomState(0)},
    ],
)
@pytest.mark.filterwarnings("ignore:Every epoch raised")  # as the first three do at alpha=8
def test_four_fits_of_three_epochs_equal_one_of_twelve(iris, params):
    parts = pickle.loads(pickle.dumps(small(max_iter=3, warm_start=True, **params)))
    whole = small(max_iter=12, **params).fit(*iris)
    for _ in range(4):
        parts = pickle.loads(pickle.dumps(parts.fit(*iris)))
    assert_same_weights(parts, whole)
    assert parts.loss_curve_ == whole.loss_curve_
    assert parts.learning_rate_curve_ == whole.learning_rate_curve_
    assert parts.n_iter_ == 3


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("change", [{"alpha": 0.1}, {"mc": 0.1}])
def test_each_call_reads_alpha_and_mc_anew(iris, method, change):
    kept, changed = (small(warm_start=True).fit(*iris) for _ in "12")
    for model in (kept, changed.set_params(**change)):
        getattr(model, method)(*iris)
    assert not np.array_equal(flat(kept), flat(changed))
    assert changed.learning_rate_curve_[-1] == changed.alpha


@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_a_warm_fit_has_fresh_patience_and_never_ends_worse(iris, encoding):
    model = small(warm_start=True, early_stopping=True, max_iter=500, encoding=encoding).fit(*iris)
    first, inputs = model.validation_loss_curve_, model.network_inputs(iris[0])
    model.fit(*iris)
    assert model.n_iter_ > 10
    assert len(model.validation_loss_curve_) == len(first) + model.n_iter_
    assert model.best_iter_ == np.argmin(model.validation_loss_curve_) + 1
    assert_array_equal(model.network_inputs(iris[0]), inputs)


def test_data_may_lack_a_class_but_not_add_one_or_change_shape(iris):
    X, y = iris
    model = small(warm_start=True).fit(X, y).fit(X[:100], y[:100])
    assert_array_equal(model.classes_, [0, 1, 2])
    for train in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match=r"new classes \[3\]"):
            train(X, y + 1)
        with pytest.raises(ValueError, match=r"new classes \['0'"):
            train(X, y.astype(str))
        with pytest.raises(ValueError, match="X has 3 features"):
            train(X[:, :3], y)
        with pytest.raises(ValueError, match="one label per row"):
            train(X, np.eye(3)[y])


@pytest.mark.parametrize(
    "change",
    [
        {"hidden_layer_sizes": 3},
        {"activation": "tanh"},
        {"standardize": False},
        {"encoding": "plain"},
    ],
)
def test_a_changed_structure_is_refused(iris, change):
    model = small(warm_start=True).fit(*iris).set_params(**change)
    with pytest.raises(ValueError, match=f"{next(iter(change))} changed from"):
        model.fit(*iris)


def test_training_goes_on_from_weights_that_the_user_has_set(iris):
    model = small(alpha=1e-9).fit(*iris)
    model.coefs_[0][:] = 0.25
    assert_allclose(model.partial_fit(*iris).coefs_[0], 0.25, atol=1e-6)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("chunk", "passes"), [(1, 1), (7, 2), (500, 3)])
@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_a_stream_of_raw_chunks_is_learned(digits, chunk, passes, container, encoding):
    rows = np.random.default_rng(0).permutation(1797)
    X, y = 1000 * digits[0][rows], digits[1][rows]
    model = BPClassifier(32, encoding=encoding, random_state=0)
    for start in list(range(0, 1400, chunk)) * passes:
        rows = slice(start, min(start + chunk, 1400))
        model.partial_fit(container(X[rows]), y[rows], classes=range(10))
    assert model.score(X[1400:], y[1400:]) > 0.87
    assert model.n_iter_ == 1
    if encoding == "plain":
        assert_allclose(model.standardizer_.mean_, X[:1400].mean(axis=0))
    else:
        assert model.standardizer_ is None


def test_a_stream_keeps_nothing_but_its_curves(iris):
    model, sizes = small(), []
    for _ in range(2):
        for _ in range(100):
            model.partial_fit(*iris, classes=[0, 1, 2])
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] - sizes[0] < 100 * 2 * 10


def test_a_long_stream_follows_drift():
    rng, model = np.random.default_rng(0), small()
    for call in range(1100):
        X = rng.normal(size=(320, 2))
        y = (X[:, 0] > 0) ^ (call >= 1000)
        model.partial_fit(X, y, classes=[False, True])
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("params", [{}, {"class_weight": {1: 4}}])
def test_weights_count_in_chunks_of_one_row(params):
    model = small(**params)
    for call in range(3000):
        label = call % 2
        weight = 4 if label and not params else 1
        model.partial_fit([[call % 3]], [label], classes=[0, 1], sample_weight=[weight])
    assert_allclose(model.predict_proba([[0], [2]])[:, 1], 0.8, atol=0.05)
    before = flat(model)
    assert_array_equal(flat(model.partial_fit([[5]], [0], sample_weight=[0])), before)


@pytest.mark.parametrize(
    "params",
    [
        {"early_stopping": True},
        {"n_init": 2},
        {"class_weight": "balanced"},
        {"schedule": "adaptive"},
        {"sse_goal": 30},
    ],
)
@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_partial_fit_follows_any_kind_of_fit(iris, params, encoding):
    model = small(encoding=encoding, **params).fit(*iris)
    epochs, scaler, before = model.n_iter_, model.standardizer_, flat(model)
    model.partial_fit(*iris)
    assert len(model.loss_curve_) == epochs + 1
    assert not np.array_equal(flat(model), before)
    if encoding == "plain":
        assert model.standardizer_.n_samples_seen_ == scaler.n_samples_seen_ + 150


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_training_a_copy_leaves_the_original_whole(iris, duplicate, method, encoding):
    model = small(warm_start=True, early_stopping=True, encoding=encoding).fit(*iris)
    before, twin = pickle.dumps(model), duplicate(model)
    getattr(twin, method)(2 * iris[0], iris[1])
    assert len(twin.loss_curve_) > len(model.loss_curve_)
    assert pickle.dumps(model) == before


def test_weights_set_on_an_unfitted_model_point_to_init(iris):
    model = plain(warm_start=True, hidden_layer_sizes=())
    model.coefs_, model.intercepts_ = [np.zeros((4, 3))], [np.zeros(3)]
    with pytest.raises(ValueError, match=r"init=\(coefs, intercepts\)"):
        model.fit(*iris)


def stream_warnings(y, chunk):
    X, model = np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None], small()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for start in range(0, len(y), chunk):
            model.partial_fit(X[start : start + chunk], y[start : start + chunk], np.unique(y))
    return caught


@pytest.mark.parametrize("chunk", [1, 25, 200])
@pytest.mark.parametrize("sizes", [(300, 300), (200, 200, 200), (60, 540)])
def test_a_stream_sorted_by_class_warns_once(chunk, sizes):
    (warning,) = stream_warnings(np.repeat(range(len(sizes)), sizes), chunk)
    assert "sorted by class" in str(warning.message)
    assert warning.filename == __file__


@pytest.mark.parametrize("chunk", [1, 25, 200])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.98, 0.02], [0.9, 0.097, 0.003], [0.05] * 20])
def test_a_shuffled_stream_never_warns_however_imbalanced(chunk, shares):
    y = np.random.default_rng(chunk).choice(len(shares), 800 if chunk == 1 else 5000, p=shares)
    assert [str(warning.message) for warning in stream_warnings(y, chunk)] == []


def test_chunks_cannot_run_the_adaptive_rate_away(iris):
    model = small(schedule="adaptive")
    for row in np.random.default_rng(0).integers(150, size=300):
        model.partial_fit(iris[0][[row]], iris[1][[row]], classes=[0, 1, 2])
    assert max(model.learning_rate_curve_) == 1


def test_a_multilabel_stream(multilabel):
    model = small()
    for _ in range(10):
        model.partial_fit(*multilabel)
    assert (model.predict(multilabel[0]) == multilabel[1]).mean() > 0.85
    with pytest.raises(ValueError, match="classes must be the column numbers"):
        small().partial_fit(*multilabel, classes=[3, 4, 5, 6])


def test_stream_refusals(iris):
    with pytest.raises(ValueError, match="classes must be passed on the first call"):
        small().partial_fit(*iris)
    with pytest.raises(ValueError, match="differs from the model's"):
        small().fit(*iris).partial_fit(*iris, classes=[0, 1, 2, 3])
    for name, value in (("early_stopping", True), ("n_init", 2)):
        with pytest.raises(ValueError, match=f"partial_fit .* {name}"):
            small(**{name: value}).partial_fit(*iris, classes=[0, 1, 2])
