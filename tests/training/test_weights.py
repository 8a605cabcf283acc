"""Row and class weights, the regularisers and restarts."""

import numpy as np
import pytest
from helpers import assert_same_weights, flat, plain, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import recall_score

from sk_bpnet import BPClassifier


@pytest.mark.parametrize(
    "params", [{}, {"batch_size": 1}, {"batch_size": None}, {"shuffle": False}]
)
def test_a_weight_of_100_outvotes_a_weight_of_1(params):
    X, y = np.tile([[0.0], [1.0]], (100, 1)), np.tile([0, 0, 1, 1], 50)
    model = small(max_iter=200, l2=0, **params).fit(X, y, np.where(y == 1, 100.5, 1))
    assert_allclose(model.predict_proba(X[:2])[:, 1], 0.99, atol=0.01)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "params", [{}, {"shuffle": False, "batch_size": 4}, {"early_stopping": True}]
)
def test_a_zero_weight_equals_a_dropped_row(iris, params, container):
    X, y = iris
    kept = np.arange(150) % 20 >= 8
    X[~kept], y[0] = 1e30, 7
    weighted = small(**params).fit(container(X), y, kept * 1.0)
    assert_same_weights(weighted, small(**params).fit(container(X[kept]), y[kept]))
    assert_array_equal(weighted.classes_, [0, 1, 2])


def test_whole_weights_equal_repeated_rows_in_any_order(iris):
    X, y = iris
    counts = np.random.default_rng(0).integers(4, size=150)
    rows = np.random.default_rng(1).permutation(np.arange(150).repeat(counts))
    weighted, repeated = (
        small(dropout=0.1).fit(X, y, counts),
        small(dropout=0.1).fit(X[rows], y[rows]),
    )
    assert_same_weights(weighted, repeated)
    assert weighted.loss_curve_ == repeated.loss_curve_


@pytest.mark.parametrize("scale", [1e-200, 1 / 150, 7.5, 1e6, 1e200])
def test_weights_on_any_scale_give_a_good_model(iris, scale):
    weights = scale * np.random.default_rng(0).uniform(0.5, 2, 150)
    assert BPClassifier(random_state=0).fit(*iris, weights).score(*iris) > 0.96


def test_one_very_heavy_row_does_not_swamp_training(digits):
    weights = np.ones(len(digits[1]))
    weights[0] = 1000
    assert small().fit(*digits, weights).score(*digits) > 0.95


def test_class_and_sample_weights_multiply(iris):
    X, y = iris[0] - iris[0].mean(axis=0), iris[1]
    weights = np.random.default_rng(0).uniform(0.5, 2, 150)
    both = plain(class_weight={1: 5, 2: 0.5}, standardize=False).fit(X, y, weights)
    assert_same_weights(
        both, plain(standardize=False).fit(X, y, weights * np.choose(y, [1, 5, 0.5]))
    )


def test_balanced_weights_raise_the_recall_of_a_rare_class_but_leave_the_inputs():
    rng = np.random.default_rng(0)
    y = (np.arange(2000) < 60).astype(int)
    X = rng.normal(size=(2000, 2)) + y[:, None]
    even, balanced = (small(class_weight=kind).fit(X, y) for kind in (None, "balanced"))
    assert recall_score(y, even.predict(X)) < 0.2 < 0.65 < recall_score(y, balanced.predict(X))
    assert_array_equal(even.network_inputs(X), balanced.network_inputs(X))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([-1] + [1] * 149, "must not be negative"),
        ([np.nan] + [1] * 149, "must be finite"),
        ([np.inf] + [1] * 149, "must be finite"),
        ([0] * 150, "is zero for every row"),
        ([1, 2], r"must have shape \(150,\)"),
        (["heavy"] * 150, "must hold numbers"),
    ],
)
def test_bad_weights_are_refused(iris, weights, message):
    with pytest.raises(ValueError, match=f"sample_weight {message}"):
        small().fit(*iris, weights)


def test_bad_class_weights_are_refused(iris, multilabel):
    with pytest.raises(ValueError, match=r"class_weight names \['1'\]"):
        small(class_weight={"1": 2}).fit(*iris)
    with pytest.raises(ValueError, match="class_weight must be"):
        small(class_weight={1: -2}).fit(*iris)
    with pytest.raises(ValueError, match="class_weight is zero for every row"):
        small(class_weight=dict.fromkeys(range(3), 0)).fit(*iris)
    with pytest.raises(ValueError, match=r"class_weight .* multilabel"):
        small(class_weight="balanced").fit(*multilabel)


def test_l2_means_the_same_at_any_batch_size(iris):
    models = [
        small(hidden_layer_sizes=(), l2=5, alpha=0.2, batch_size=size, max_iter=600).fit(*iris)
        for size in (1, 10, 64, None)
    ]
    norms = [np.linalg.norm(model.coefs_[0]) for model in models]
    assert_allclose(norms, norms[-1], rtol=0.02)


def test_dropout_hinders_training_but_not_prediction(digits):
    whole, dropped = (
        small(hidden_layer_sizes=64, dropout=share).fit(*digits) for share in (0, 0.5)
    )
    assert dropped.loss_curve_[-1] > 2 * whole.loss_curve_[-1]
    assert dropped.score(*digits) > 0.97
    assert_array_equal(dropped.predict_proba(digits[0]), dropped.predict_proba(digits[0]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_restarts_escape_the_local_minima_of_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]

    def solved(n_init):
        models = (
            BPClassifier(2, activation="tanh", n_init=n_init, random_state=seed)
            for seed in range(10)
        )
        return sum(model.fit(X, y).score(X, y) == 1 for model in models)

    assert solved(1) < solved(10) == 10


def test_a_random_state_instance_seeds_like_any_other(iris):
    first, second = (small(random_state=np.random.RandomState(3)).fit(*iris) for _ in "12")
    assert_same_weights(first, second)
    assert not np.array_equal(*(flat(small(random_state=None).fit(*iris)) for _ in "12"))


@pytest.mark.parametrize("weight", [190, 200, 1000])
def test_a_heavy_class_does_not_silence_the_others(iris, weight):
    assert BPClassifier(class_weight={0: weight}, random_state=0).fit(*iris).score(*iris) > 0.93


@pytest.mark.parametrize("weight", [2, 2.5, 1000])
def test_l2_and_sse_goal_count_the_sum_of_the_weights(iris, weight):
    X, y = (iris[0] - iris[0].mean(axis=0)), iris[1] == 2
    once = BPClassifier.textbook(standardize=False, l2=0.01, sse_goal=10, random_state=0).fit(X, y)
    weighted = clone(once).set_params(l2=0.01 * weight, sse_goal=10 * weight)
    assert weighted.fit(X, y, np.full(150, weight)).n_iter_ == once.n_iter_ < 2000
    assert_allclose(flat(weighted), flat(once))
