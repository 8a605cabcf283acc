"""The defaults learn well, on ordinary data and at the edges."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from sk_bpnet import BPClassifier, Standardizer


@pytest.mark.parametrize("mc", [0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95])
def test_every_momentum_solves_the_iris_experiment(experiment, mc):
    for seed in range(5):
        model = BPClassifier(mc=mc, random_state=seed).fit(*experiment.train)
        assert model.score(*experiment.test) >= 0.9333


def test_raw_wine():
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(BPClassifier(random_state=0), X, y).mean() > 0.96


def test_a_pipeline_step_is_as_accurate_as_the_built_in_one(digits):
    pipeline = make_pipeline(Standardizer(), BPClassifier(standardize=False, random_state=0))
    scores = [cross_val_score(m, *digits).mean() for m in (pipeline, BPClassifier(random_state=0))]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


def test_xor_from_four_rows():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert all(BPClassifier(random_state=seed).fit(X, y).score(X, y) == 1 for seed in range(5))


@pytest.mark.parametrize("batch_size", [1, 5, 500, None])
def test_the_default_rate_suits_any_batch_size(digits, batch_size):
    X, X_test, y, y_test = train_test_split(*digits, random_state=0)
    model = BPClassifier(32, batch_size=batch_size, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > 0.96


def test_rare_positives():
    X, y = make_classification(12_000, n_informative=5, weights=[0.99], flip_y=0, random_state=0)
    model = BPClassifier(random_state=0).fit(X[:6000], y[:6000])
    assert roc_auc_score(y[6000:], model.decision_function(X[6000:])) > 0.85


def test_small_unstandardised_inputs_such_as_tf_idf_still_learn():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=1500)
    rates = 0.01 + 0.04 * (np.arange(2000) % 10 == y[:, None])
    X = normalize(sparse.csr_array(rng.poisson(rates).astype(float)))
    model = BPClassifier(standardize=False, random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.85


def test_the_auto_budget_follows_the_size_of_the_data(iris, digits):
    rows = np.arange(5000)
    wide = sparse.csr_array((np.ones(5000), (rows, rows % 100)), shape=(5000, 30_000))
    tables = iris, digits, (wide, rows % 2)
    few_rows, more_rows, many_weights = (BPClassifier().fit(*table).n_iter_ for table in tables)
    assert few_rows > more_rows > many_weights > 1


def test_a_few_very_wide_rows_do_not_run_on_over_a_flat_loss():
    X, y = np.random.default_rng(0).normal(size=(20, 20_000)), np.arange(20) % 2
    model = BPClassifier(random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert model.n_iter_ < 300


def test_the_auto_penalty_is_stronger_on_noisy_labels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    y = X[:, 0] * X[:, 1] > 0
    flipped = y ^ (rng.random(1500) < 0.35)
    clean, noisy = (BPClassifier(random_state=0).fit(X, labels).l2_ for labels in (y, flipped))
    assert noisy > 2 * clean > 0
    assert BPClassifier(l2=0.25, max_iter=1).fit(X, y).l2_ == 0.25


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_the_auto_penalty_lets_every_activation_learn_a_curved_border(activation):
    X = np.random.default_rng(1).uniform(-5, 5, (2000, 2))
    inside = (X**2).sum(axis=1) < 9
    model = BPClassifier(activation=activation, random_state=0).fit(X[::2], inside[::2])
    assert model.score(X[1::2], inside[1::2]) >= 0.93


def test_balanced_weights_generalise_from_a_few_rows_of_each_rare_class():
    rng = np.random.default_rng(1)

    def draw(sizes):
        y = np.repeat(range(4), sizes)
        X = rng.normal(size=(len(y), 6))
        X[y > 0, y[y > 0]] += 3
        return X, y

    model = BPClassifier(class_weight="balanced", random_state=0).fit(*draw([5900, 30, 30, 30]))
    assert model.score(*draw([1000] * 4)) >= 0.78


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_signal_in_one_column_is_not_lost(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(3000, 1))
    y = rng.random(3000) < 1 / (1 + np.exp(-0.3 * X[:, 0]))
    scores = BPClassifier(random_state=seed).fit(X, y).decision_function(X)
    assert roc_auc_score(y, scores) > roc_auc_score(y, X[:, 0]) - 0.01


def test_sigmoid_units_find_an_interaction():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    y = X[:, 0] * X[:, 1] > 0
    model = BPClassifier(activation="sigmoid", random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.9


def test_dozens_of_classes_get_a_wide_network():
    X, y = make_classification(
        4000, 50, n_informative=30, n_classes=40, n_clusters_per_class=1, random_state=0
    )
    model = BPClassifier(random_state=0).fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > 0.44  # narrow networks get a third right
