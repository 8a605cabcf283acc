"""scikit-learn's conventions, and what a fitted model shows."""

import doctest
import inspect
import pickle
from itertools import product

import numpy as np
import pytest
from helpers import answers, assert_same_weights, small, small_regressor
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

from sk_bpnet import BPClassifier, BPRegressor, Standardizer


@parametrize_with_checks(
    [BPClassifier(), BPRegressor(), Standardizer(), Standardizer(with_mean=False)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


NOT_FOR_EARLY_STOPPING = {
    # Rows are held out whole, so the copies of a repeated one may fall on both sides.
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
    # These begin a stream, which early stopping refuses.
    "check_estimators_partial_fit_n_features",
    "check_n_features_in_after_fitting",
}


def checks_that_apply(*estimators):
    for estimator in estimators:
        for _, check in estimator_checks_generator(estimator):
            if not (estimator.early_stopping and check.func.__name__ in NOT_FOR_EARLY_STOPPING):
                yield pytest.param(estimator, check, id=check.func.__name__)


@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        *checks_that_apply(
            BPClassifier.textbook(),
            BPRegressor.textbook(),
            BPClassifier(16, early_stopping=True, validation_fraction=0.3),
            BPRegressor(16, early_stopping=True, validation_fraction=0.3),
        )
    ],
)
def test_estimator_checks_on_the_textbook_and_early_stopping(estimator, check):
    check(clone(estimator))


@pytest.mark.parametrize("estimator", [BPClassifier, BPRegressor, Standardizer])
def test_docstrings_run_and_cover_the_parameters(estimator):
    outcome = doctest.testmod(inspect.getmodule(estimator))
    assert outcome.attempted
    assert not outcome.failed
    assert not [name for name in estimator().get_params() if f"{name} : " not in estimator.__doc__]


def test_a_parallel_search_in_which_each_point_changes_the_model(iris):
    pipeline = make_pipeline(Standardizer(), small(standardize=False))
    grid = {"bpclassifier__mc": [0, 0.5, 0.9], "bpclassifier__alpha": [0.1, 1]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, scoring="neg_log_loss", n_jobs=n_jobs).fit(*iris)
        for n_jobs in (1, 2)
    )
    scores = parallel.cv_results_["mean_test_score"]
    assert_array_equal(scores, serial.cv_results_["mean_test_score"])
    assert len(set(scores)) == 6


def test_pickle_and_clone(iris):
    model = small(mc=0.5).fit(*iris)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict_proba(iris[0]), model.predict_proba(iris[0]))
    assert_same_weights(clone(model).fit(*iris), model)
    with pytest.raises(NotFittedError):
        clone(model).predict(iris[0])


def test_predictions_ignore_parameters_set_after_fitting(iris):
    model = small().fit(*iris)
    before = model.predict_proba(iris[0])
    model.set_params(activation="tanh", squash=1, loss="squared_error", standardize=False)
    assert_array_equal(model.predict_proba(iris[0]), before)


@pytest.mark.parametrize("make", [small, small_regressor])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_prediction_does_not_depend_on_the_rows_around_it(digits, make, dtype, container):
    model = make(hidden_layer_sizes=(40, 3, 17), activation="tanh", dtype=dtype, max_iter=2)
    model.fit(container(digits[0]), digits[1])
    X = container(np.tile(digits[0], (6, 1)))
    together = answers(model, X)
    for start, size in product([0, 1001, X.shape[0] - 70], [1, 2, 5, 9, 17, 70]):
        rows = slice(start, start + size)
        assert_array_equal(answers(model, X[rows]), together[rows])


def test_hidden_activations_check_their_layer(iris):
    model = small(hidden_layer_sizes=(5, 4)).fit(*iris)
    assert model.hidden_activations(iris[0]).shape == (150, 4)
    assert model.hidden_activations(iris[0], layer=-2).shape == (150, 5)
    with pytest.raises(ValueError, match="2 hidden layers; got 2"):
        model.hidden_activations(iris[0], layer=2)


def test_verbose_shows_the_loss_and_changes_nothing(iris, capsys):
    quiet = small().fit(*iris)
    assert capsys.readouterr() == ("", "")
    assert_same_weights(small(verbose=True).fit(*iris), quiet)
    shown = capsys.readouterr().err
    assert "10/10" in shown
    assert f"loss={quiet.loss_curve_[-1]:.4g}" in shown
    assert "validation" not in shown
    assert "stopped" not in shown


def test_verbose_shows_the_validation_loss(iris, capsys):
    model = small(verbose=True, early_stopping=True).fit(*iris)
    assert f"validation_loss={model.validation_loss_curve_[-1]:.4g}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"early_stopping": True}, "early_stopping"),
        ({"tol": 0.1}, "no_improvement"),
        ({"sse_goal": 30}, "sse_goal"),
    ],
)
def test_verbose_says_why_it_stopped_early(iris, capsys, params, reason):
    model = small(verbose=True, max_iter=5000, **params).fit(*iris)
    last = capsys.readouterr().err.split("\r")[-1]
    assert model.stop_reason_ == reason
    assert f" {model.n_iter_}/5000" in last
    assert f"stopped={reason}" in last
