"""The iris experiment, the variable rate and the stops."""

import numpy as np
import pytest
from helpers import assert_same_weights, small
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sk_bpnet import BPClassifier, Standardizer


def sse(model, X, y):
    return ((model.predict_proba(X)[:, 1] - y) ** 2).sum()


@pytest.mark.parametrize("case", [0, 1])
def test_textbook_follows_the_values_from_r(experiment, case):
    stored = experiment.textbook[case]
    model = BPClassifier.textbook(mc=stored["mc"], init=experiment.start).fit(*experiment.train)
    curve = 2 * 120 * np.array(model.loss_curve_)
    assert_allclose(curve[np.array(stored["epochs"]) - 1], stored["sse"], rtol=1e-8)
    assert_allclose(model.predict_proba(experiment.test[0])[:, 1], stored["test_p1"], atol=1e-8)
    assert_allclose(model.standardizer_.scale_, experiment.train_sd)
    assert round(model.score(*experiment.test), 4) == stored["test_accuracy"]
    assert (model.n_iter_, model.stop_reason_) == (2000, "max_iter")
    assert type(model) is BPClassifier


def test_a_pipeline_step_equals_the_built_in_one(experiment):
    built_in = BPClassifier.textbook(init=experiment.start).fit(*experiment.train)
    network = BPClassifier.textbook(init=experiment.start, standardize=False)
    pipeline = make_pipeline(Standardizer(), network).fit(*experiment.train)
    X = experiment.test[0]
    assert_allclose(pipeline.predict_proba(X), built_in.predict_proba(X), atol=1e-12)


def test_the_adaptive_rate_rises_and_falls_and_ends_lower(experiment):
    model = BPClassifier.textbook(init=experiment.start, schedule="adaptive")
    rates = np.array(model.fit(*experiment.train).learning_rate_curve_)
    assert sse(model, *experiment.train) < 2
    factors = (rates[1:] / rates[:-1]).round(9)
    assert set(factors) == {0.7, 1, 1.05}
    # With the full batch, an epoch's recorded loss is what the previous one left.
    changes = np.divide(model.loss_curve_[1:], model.loss_curve_[:-1])
    assert (changes[factors == 1.05] < 1).all()
    assert (changes[factors == 0.7] == 1).all()
    assert ((changes[factors == 1] >= 1) & (changes[factors == 1] <= 1.04)).all()


def test_the_adaptive_rate_recovers_from_far_too_large_a_start(digits):
    model = small(alpha=1e4, max_iter=45, schedule="adaptive").fit(*digits)
    assert model.score(*digits) > 0.95


@pytest.mark.parametrize("loss", ["squared_error", "log_loss"])
@pytest.mark.parametrize("extras", [{}, {"average_steps": 50, "dropout": 0.1, "batch_size": 50}])
def test_sse_goal_stops_at_the_first_epoch_that_meets_it(experiment, loss, extras):
    model = BPClassifier.textbook(init=experiment.start, loss=loss, random_state=0, **extras)
    model.set_params(sse_goal=10).fit(*experiment.train)
    assert model.stop_reason_ == "sse_goal"
    assert sse(model, *experiment.train) <= 10
    model.set_params(max_iter=model.n_iter_ - 1).fit(*experiment.train)
    assert model.stop_reason_ == "max_iter"
    assert sse(model, *experiment.train) > 10


@pytest.mark.parametrize("max_iter", [1, 7, 5000])
def test_an_int_runs_exactly_so_many_epochs(iris, max_iter):
    model = small(max_iter=max_iter).fit(*iris)
    assert model.n_iter_ == len(model.loss_curve_) == len(model.learning_rate_curve_) == max_iter


def test_a_huge_max_iter_costs_nothing_when_a_stop_fires(iris):
    assert small(max_iter=10**15, sse_goal=20).fit(*iris).n_iter_ < 100


@pytest.mark.parametrize("params", [{"tol": 0.01}, {"n_iter_no_change": 3}])
def test_asking_for_patience_watches_the_training_loss(iris, params):
    model = small(max_iter=10_000, **params).fit(*iris)
    assert model.stop_reason_ == "no_improvement"
    assert model.n_iter_ < 200


@pytest.mark.parametrize("patience", [1, 4])
def test_training_ends_when_more_epochs_than_the_patience_are_stale(iris, patience):
    model = small(l2=0, max_iter=100, tol=np.inf, n_iter_no_change=patience).fit(*iris)
    finite = small(l2=0, max_iter=100, tol=10, n_iter_no_change=patience).fit(*iris)
    assert model.n_iter_ == finite.n_iter_ == 1 + patience + 1
    assert small(max_iter=100, tol=10, n_iter_no_change=np.inf).fit(*iris).n_iter_ == 100


def test_logistic_is_another_name_for_sigmoid(iris):
    assert_same_weights(*(small(activation=name).fit(*iris) for name in ("logistic", "sigmoid")))
