"""scikit-learn's conventions, and the parameters."""

import doctest
import inspect
import pickle

import numpy as np
import pytest
from helpers import assert_same_weights, flat, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sk_bpnet import BPClassifier, Standardizer

PARAMETERS = list(inspect.signature(BPClassifier).parameters)


@parametrize_with_checks([BPClassifier(), Standardizer(), Standardizer(with_mean=False)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [BPClassifier, Standardizer])
def test_docstrings_run_and_cover_the_parameters(estimator):
    outcome = doctest.testmod(inspect.getmodule(estimator))
    assert outcome.attempted
    assert not outcome.failed
    assert all(f"{name} : " in estimator.__doc__ for name in estimator().get_params())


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


@pytest.mark.parametrize("name", PARAMETERS)
@pytest.mark.parametrize("value", [-1, "nonsense", np.nan, np.inf, [[1.5]]])
def test_a_bad_value_is_refused_by_name(iris, name, value):
    with pytest.raises(ValueError, match=f"^{name} must be .+; got ") as raised:
        BPClassifier(**{name: value}).fit(*iris)
    assert repr(value) in str(raised.value)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"mc": 1}, r"mc must be a number in \[0, 1\); got 1"),
        ({"alpha": 0}, "alpha must be a number > 0"),
        ({"max_iter": True}, "max_iter must be"),
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes must be"),
        ({"dtype": np.float16}, "dtype must be"),
        (
            {"init": ([np.ones((4, 2))], [np.ones(2)])},
            r"init must have coefs of shapes \[\(4, 128\)",
        ),
        ({"init": (1, 2)}, r"init must be \(coefs, intercepts\)"),
        ({"init": ([np.full((4, 3), np.nan)], [[0] * 3]), "hidden_layer_sizes": ()}, "finite"),
        ({"init": ([], []), "n_init": 2}, "n_init=2 .* init"),
        ({"dropout": 0.5, "hidden_layer_sizes": ()}, "dropout .* hidden_layer_sizes"),
        ({"validation_fraction": 0.3}, "validation_fraction .* early_stopping"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "hidden_layer_sizes.* limit of 200,000,000"),
    ],
)
def test_refusals(iris, params, message):
    with pytest.raises(ValueError, match=message):
        BPClassifier(**params).fit(*iris)


CHANGES = {
    "hidden_layer_sizes": 5,
    "activation": "tanh",
    "alpha": 0.5,
    "mc": 0.5,
    "loss": "squared_error",
    "batch_size": 10,
    "schedule": "adaptive",
    "max_iter": 11,
    "sse_goal": 30,
    "l2": 0,
    "dropout": 0.1,
    "class_weight": {0: 2},
    "early_stopping": True,
    "n_iter_no_change": 1,
    "tol": 1,
    "standardize": False,
    "squash": None,
    "max_grad_norm": 0.1,
    "full_step_rows": 1,
    "warmup_steps": 0,
    "average_steps": 0,
    "init": "uniform",
    "n_init": 8,
    "dtype": np.float64,
    "shuffle": False,
    "random_state": 1,
}


@pytest.mark.parametrize(
    "name", sorted({*PARAMETERS} - {"validation_fraction", "warm_start", "verbose"})
)
def test_no_parameter_is_ignored(iris, name):
    before = small(max_iter=30).fit(*iris)
    after = clone(before).set_params(**{name: CHANGES[name]}).fit(*iris)
    assert not np.array_equal(flat(before), flat(after))


def test_numpy_scalars_and_arrays_serve_as_parameters(iris):
    model = small(hidden_layer_sizes=np.array([16]), alpha=np.float32(1), max_iter=np.int32(10))
    model.set_params(shuffle=np.True_, random_state=np.int64(0), dtype=np.dtype("float32"))
    assert_same_weights(model.fit(*iris), small().fit(*iris))


def test_predictions_ignore_parameters_set_after_fitting(iris):
    model = small().fit(*iris)
    before = model.predict_proba(iris[0])
    model.set_params(activation="tanh", squash=1, loss="squared_error", standardize=False)
    assert_array_equal(model.predict_proba(iris[0]), before)


def test_a_prediction_does_not_depend_on_the_rows_around_it(digits):
    model, X = small().fit(*digits), np.tile(digits[0], (6, 1))
    together = model.predict_proba(X)
    for row in (0, 1000, len(X) - 1):
        assert_allclose(model.predict_proba(X[[row]])[0], together[row], rtol=1e-12)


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
