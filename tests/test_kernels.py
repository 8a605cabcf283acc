"""The compiled arithmetic against calculus, NumPy and MLPClassifier.

CI runs this file again with bounds checks on.
"""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import reference
from helpers import assert_same_weights, flat
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from sk_bpnet import BPClassifier

# Random tiny networks do die now and then.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@st.composite
def problems(draw, losses=("log_loss", "squared_error")):
    """Draw data, start weights and a textbook model for them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_features = draw(st.integers(3, 40)), draw(st.integers(1, 5))
    kind = draw(st.sampled_from(["binary", "multiclass", "multilabel"]))
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.8)
    y = np.arange(n_rows) % (2 if kind == "binary" else 3)
    T = y[:, None] if kind == "binary" else np.eye(3)[y]
    if kind == "multilabel":
        y = T = rng.integers(2, size=(n_rows, 3))
    hidden = draw(st.lists(st.integers(1, 6), max_size=3))
    sizes = [n_features, *hidden, T.shape[1]]
    layers = [rng.uniform(-0.7, 0.7, (below + 1, above)) for below, above in pairwise(sizes)]
    model = BPClassifier.textbook(
        hidden_layer_sizes=hidden,
        activation=draw(st.sampled_from(list(reference.UNITS))),
        loss=draw(st.sampled_from(losses)),
        init=split(layers),
        standardize=False,
        shuffle=False,
        sse_goal=None,
        max_iter=3,
        random_state=0,
    )
    softmax = kind == "multiclass" and model.loss == "log_loss"
    return SimpleNamespace(X=X, y=y, T=T, layers=layers, model=model, softmax=softmax, rng=rng)


def split(layers):
    return [W[:-1] for W in layers], [W[-1] for W in layers]


def layers_of(model):
    return [np.vstack(pair) for pair in zip(model.coefs_, model.intercepts_, strict=True)]


batch_sizes = st.none() | st.integers(1, 41)


@given(problems(), st.sampled_from([0, 0.4]))
def test_gradients_equal_finite_differences(problem, dropout):
    """One step at rate 1 is minus the gradient; a seed fixes which units drop out."""
    model = problem.model.set_params(alpha=1, max_iter=1)
    model.set_params(dropout=dropout if model.hidden_layer_sizes else 0)
    after = layers_of(model.fit(problem.X, problem.y))
    for i, W in enumerate(problem.layers):
        direction, losses = problem.rng.normal(size=W.shape), []
        for step in (1e-7, -1e-7):
            moved = [*problem.layers[:i], W + step * direction, *problem.layers[i + 1 :]]
            losses += model.set_params(init=split(moved)).fit(problem.X, problem.y).loss_curve_
        slope = (losses[0] - losses[1]) / 2e-7
        assert_allclose(((W - after[i]) * direction).sum(), slope, rtol=1e-5, atol=1e-7)


extras = st.fixed_dictionaries(
    {
        "mc": st.sampled_from([0, 0.5, 0.9]),
        "batch_size": batch_sizes,
        "l2": st.sampled_from([0, 0.5]),
        "squash": st.sampled_from([None, 2]),
        "max_grad_norm": st.sampled_from([None, 0.2]),
        "full_step_rows": st.sampled_from([1, 8]),
        "warmup_steps": st.sampled_from([0, 4]),
        "average_steps": st.sampled_from([0, 3, 500]),
    }
)


def assert_follows_reference(problem, container, weights, tolerance):
    model = problem.model.fit(container(problem.X), problem.y, weights)
    arrays = problem.layers, problem.X, problem.T, weights
    layers, curve = reference.train(model, *arrays, problem.softmax)
    for ours, expected in zip(layers_of(model), layers, strict=True):
        assert_allclose(ours, expected, atol=tolerance)
    assert_allclose(model.loss_curve_, curve, atol=tolerance)


@settings(max_examples=200)
@given(problems(), extras, st.sampled_from([np.asarray, sparse.csr_array]), st.booleans())
def test_training_equals_the_reference(problem, params, container, weighted):
    problem.model.set_params(**params)
    weights = problem.rng.uniform(0.1, 2, len(problem.X)) if weighted else np.ones(len(problem.X))
    assert_follows_reference(problem, container, weights, 1e-10)


@given(problems(), extras)
def test_float32_follows_the_reference_up_to_rounding(problem, params):
    problem.model.set_params(**params, dtype="float32", alpha=0.1)
    assert_follows_reference(problem, np.asarray, np.ones(len(problem.X)), 2e-5)
    assert problem.model.coefs_[0].dtype == np.float32


@pytest.mark.parametrize("batch_size", [33, 200, 700, 1400, None])
@pytest.mark.parametrize("n_threads", [1, 2])
def test_batches_that_span_tiles_and_threads_equal_the_reference(batch_size, n_threads):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1401, 40)), rng.integers(3, size=1401)
    layers = [rng.uniform(-0.2, 0.2, shape) for shape in [(41, 70), (71, 45), (46, 3)]]
    model = BPClassifier(
        (70, 45), init=split(layers), batch_size=batch_size, max_iter=2, l2=1, dtype="float64"
    ).set_params(standardize=False, shuffle=False)
    problem = SimpleNamespace(X=X, y=y, T=np.eye(3)[y], layers=layers, model=model, softmax=True)
    with threadpool_limits(n_threads):
        assert_follows_reference(problem, np.asarray, np.ones(1401), 1e-10)


@pytest.mark.parametrize(
    "params",
    [{}, {"dropout": 0.2}, {"schedule": "adaptive", "alpha": 20}, {"early_stopping": True}],
)
def test_the_number_of_threads_does_not_change_the_model(digits, params):
    models = [BPClassifier(batch_size=179, max_iter=12, random_state=0, **params) for _ in "12"]
    for n_threads, model in enumerate(models, 1):
        with threadpool_limits(n_threads):
            model.fit(*digits)
    assert_same_weights(*models)
    assert models[0].loss_curve_ == models[1].loss_curve_


@given(problems(losses=["log_loss"]), batch_sizes)
def test_mlp_classifier_agrees_without_momentum(problem, batch_size):
    X, y, model = problem.X, problem.y, problem.model.set_params(mc=0, batch_size=batch_size)
    mlp = MLPClassifier(
        model.hidden_layer_sizes,
        activation=model.activation.replace("sigmoid", "logistic"),
        solver="sgd",
        momentum=0,
        alpha=0,
        learning_rate_init=model.alpha,
        batch_size=min(batch_size or len(X), len(X)),
        shuffle=False,
    )
    mlp.partial_fit(X, y, classes=np.arange(3) if y.ndim == 2 else np.unique(y))
    coefs, intercepts = model.init
    for theirs, ours in zip(mlp.coefs_ + mlp.intercepts_, coefs + intercepts, strict=True):
        theirs[...] = ours
    for _ in range(3):
        mlp.partial_fit(X, y)
    model.fit(X, y)
    assert_allclose(flat(model), flat(mlp), atol=1e-10)
    assert_allclose(model.loss_curve_, mlp.loss_curve_[1:], atol=1e-10)
    assert_allclose(model.predict_proba(X), mlp.predict_proba(X), atol=1e-10)


@given(problems(), st.sampled_from([np.asarray, sparse.csr_array]))
def test_predictions_equal_the_reference(problem, container):
    model, X = problem.model.fit(problem.X, problem.y), container(problem.X)
    _, *hidden, y = reference.forward(
        layers_of(model), problem.X, model.activation, problem.softmax
    )
    if not model.multilabel_:
        y = np.hstack([1 - y, y]) if y.shape[1] == 1 else y / y.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(X), y, atol=1e-12)
    for layer, expected in enumerate(hidden):
        assert_allclose(model.hidden_activations(X, layer), expected, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_tiny_probabilities_keep_their_digits(n_classes):
    model = BPClassifier.textbook(hidden_layer_sizes=(), loss="log_loss", standardize=False)
    model.fit(np.arange(n_classes)[:, None] - 0.5, np.arange(n_classes))
    X = np.linspace(-1, 1, 999)[:, None] * 100 / np.abs(model.coefs_[0]).max()
    z = model.decision_function(X)
    expected = log_softmax(z, axis=1) if n_classes > 2 else log_expit(np.column_stack([-z, z]))
    assert_allclose(model.predict_log_proba(X), expected, atol=1e-6)
    if n_classes == 2:
        assert_allclose(model.predict_proba(X)[:, 1], expit(z), atol=1e-15)


any_params = st.fixed_dictionaries(
    {
        "hidden_layer_sizes": st.lists(st.sampled_from([1, 2, 17, 70]), min_size=1, max_size=3),
        "activation": st.sampled_from(["relu", "logistic", "tanh"]),
        "loss": st.sampled_from(["log_loss", "squared_error"]),
        "batch_size": st.sampled_from([None, "auto", 1, 2, 7]),
        "schedule": st.sampled_from(["constant", "adaptive"]),
        "dropout": st.sampled_from([0, 0.3]),
        "sse_goal": st.sampled_from([None, 1.0]),
        "early_stopping": st.booleans(),
        "n_init": st.integers(1, 2),
        "standardize": st.booleans(),
        "shuffle": st.booleans(),
        "class_weight": st.sampled_from([None, "balanced", {1: 3}]),
    }
)


@settings(max_examples=150)
@given(any_params, st.sampled_from([2, 3, 15, 33]), st.integers(1, 3), st.booleans())
def test_any_combination_trains_on_awkward_shapes(params, n_rows, n_features, is_sparse):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(n_rows, n_features)), np.arange(n_rows) % 3
    X = sparse.csr_array(X) if is_sparse else X
    model = BPClassifier(max_iter=3, warm_start=True, random_state=0, **params)
    validation = {"X_val": X[:1], "y_val": y[:1]} if params["early_stopping"] else {}
    model.fit(X, y, rng.uniform(0.1, 3, n_rows), **validation)
    model.fit(X[:1], y[:1], **validation).partial_fit(X[1:2], y[1:2])
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.predict(X[:1]).shape == (1,)
    assert np.isfinite(model.loss_curve_).all()
