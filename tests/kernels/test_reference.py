"""The compiled arithmetic against calculus, NumPy and scikit-learn's networks.

CI runs this file again with bounds checks on, and for a processor without AVX.
"""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import reference
from helpers import answers, flat, layers_of
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from sk_bpnet import BPClassifier, BPRegressor

# Random tiny networks do die now and then.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


OUTPUTS = [  # the kind of target, the loss and the link
    ("binary", "log_loss", "sigmoid"),
    ("binary", "squared_error", "sigmoid"),
    ("multiclass", "log_loss", "softmax"),
    ("multiclass", "squared_error", "sigmoid"),
    ("multilabel", "log_loss", "sigmoid"),
    ("multilabel", "squared_error", "sigmoid"),
    ("real", "squared_error", "identity"),
    ("real", "absolute_error", "identity"),
    ("real", "quantile", "identity"),
    ("real", "poisson", "exp"),
]
for_each_output = pytest.mark.parametrize("output", OUTPUTS, ids="-".join)
# On both sides of what counts as a narrow layer, and of a whole vector.
widths = st.sampled_from([1, 2, 3, 4, 5, 6, 9, 17])


def make_targets(kind, n_rows, n_outputs, rng):
    """Return ``y``, and a column of targets for each output unit."""
    if kind == "real":
        T = rng.gamma(2, size=(n_rows, n_outputs))
        T[2::5] = 0
        return T[:, 0] if n_outputs == 1 else T, T
    if kind == "multilabel":
        return (rng.integers(2, size=(n_rows, 3)),) * 2
    y = np.arange(n_rows) % (2 if kind == "binary" else max(3, n_outputs))
    return y, y[:, None] if kind == "binary" else np.eye(y.max() + 1)[y]


@st.composite
def problems(draw, outputs=OUTPUTS):
    """Draw data, start weights and a textbook model for them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_features = draw(st.integers(3, 40)), draw(widths)
    kind, loss, link = draw(st.sampled_from(outputs))
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.8)
    y, T = make_targets(kind, n_rows, draw(st.sampled_from([1, 3, 6])), rng)
    hidden = draw(st.lists(widths, max_size=3))
    layers = [
        rng.uniform(-0.7, 0.7, (below + 1, above)) / max(1, below / 4) ** 0.5
        for below, above in pairwise([n_features, *hidden, T.shape[1]])
    ]
    model = (BPRegressor if kind == "real" else BPClassifier).textbook(
        hidden_layer_sizes=hidden,
        activation=draw(st.sampled_from(list(reference.UNITS))),
        alpha=0.02 if kind == "real" else 0.2,
        loss=loss,
        init=split(layers),
        standardize=False,
        shuffle=False,
        sse_goal=None,
        max_iter=3,
        random_state=0,
    )
    if loss == "quantile":
        model.set_params(quantile=reference.QUANTILE)
    return SimpleNamespace(X=X, y=y, T=T, layers=layers, model=model, link=link, rng=rng)


def split(layers):
    return [W[:-1] for W in layers], [W[-1] for W in layers]


batch_sizes = st.none() | st.integers(1, 41)


@for_each_output
@settings(max_examples=25)
@given(data=st.data(), dropout=st.sampled_from([0, 0.4]))
def test_gradients_equal_finite_differences(output, data, dropout):
    """One step at rate 1 is minus the gradient; a seed fixes which units drop out."""
    problem = data.draw(problems([output]))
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
        "momentum": st.sampled_from(list(reference.RULES)),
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
    T = problem.T
    if isinstance(model, BPRegressor):
        T = (T - model.target_center_) / model.target_scale_
    layers, curve = reference.train(model, problem.layers, problem.X, T, weights, problem.link)
    for ours, expected in zip(layers_of(model), layers, strict=True):
        assert_allclose(ours, expected, atol=tolerance)
    assert_allclose(model.loss_curve_, curve, atol=tolerance)


containers = st.sampled_from([np.asarray, sparse.csr_array])


@for_each_output
@pytest.mark.parametrize("momentum", reference.RULES)
@settings(max_examples=15)
@given(data=st.data(), params=extras, container=containers, weighted=st.booleans())
def test_training_equals_the_reference(output, momentum, data, params, container, weighted):
    problem = data.draw(problems([output]))
    problem.model.set_params(**params | {"momentum": momentum})
    weights = problem.rng.uniform(0.1, 2, len(problem.X)) if weighted else np.ones(len(problem.X))
    assert_follows_reference(problem, container, weights, 1e-10)


@settings(max_examples=100)
@given(problems(), extras, containers)
def test_float32_follows_the_reference_up_to_rounding(problem, params, container):
    problem.model.set_params(**params, dtype="float32", alpha=problem.model.alpha / 2)
    assert_follows_reference(problem, container, np.ones(len(problem.X)), 2e-5)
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
    problem = SimpleNamespace(X=X, y=y, T=np.eye(3)[y], layers=layers, model=model, link="softmax")
    with threadpool_limits(n_threads):
        assert_follows_reference(problem, np.asarray, np.ones(1401), 1e-10)


def as_mlp(kind, model, n_rows):
    return kind(
        hidden_layer_sizes=model.hidden_layer_sizes,
        activation=model.activation.replace("sigmoid", "logistic"),
        solver="sgd",
        momentum=model.mc,
        nesterovs_momentum=model.momentum == "nesterov",
        alpha=0,
        learning_rate_init=model.alpha,
        batch_size=min(model.batch_size or n_rows, n_rows),
        shuffle=False,
    )


def train_from_the_same_start(mlp, model, X, y, **first_call):
    mlp.partial_fit(X, y, **first_call)
    coefs, intercepts = model.init
    for theirs, ours in zip(mlp.coefs_ + mlp.intercepts_, coefs + intercepts, strict=True):
        theirs[...] = ours
    del mlp._optimizer  # with the momentum of the call that made the arrays
    for _ in range(model.max_iter):
        mlp.partial_fit(X, y)
    model.fit(X, y)


shared_rules = st.sampled_from([("damped", 0), ("classic", 0.7), ("nesterov", 0.7)])


@given(problems([own for own in OUTPUTS if "log_loss" in own]), batch_sizes, shared_rules)
def test_mlp_classifier_agrees(problem, batch_size, rule):
    X, y = problem.X, problem.y
    model = problem.model.set_params(momentum=rule[0], mc=rule[1], batch_size=batch_size)
    mlp = as_mlp(MLPClassifier, model, len(X))
    train_from_the_same_start(mlp, model, X, y, classes=range(3) if y.ndim == 2 else np.unique(y))
    assert_allclose(flat(model), flat(mlp), atol=1e-10)
    assert_allclose(model.loss_curve_, mlp.loss_curve_[1:], atol=1e-10)
    assert_allclose(model.predict_proba(X), mlp.predict_proba(X), atol=1e-10)


@given(problems([("real", "squared_error", "identity")]), batch_sizes, shared_rules)
def test_mlp_regressor_agrees(problem, batch_size, rule):
    X, y = problem.X, (problem.y - problem.y.mean(axis=0)) / problem.y.std(axis=0, ddof=1)
    model = problem.model.set_params(momentum=rule[0], mc=rule[1], batch_size=batch_size)
    mlp = as_mlp(MLPRegressor, model, len(X))
    train_from_the_same_start(mlp, model, X, y)
    assert_allclose(flat(model), flat(mlp), atol=1e-10)
    # It follows the sum over the outputs, as we do, but reports their mean.
    assert_allclose(np.divide(model.loss_curve_, y[0].size), mlp.loss_curve_[1:], atol=1e-10)
    assert_allclose(model.predict(X), mlp.predict(X), atol=1e-10)


@given(problems(), containers)
def test_predictions_equal_the_reference(problem, container):
    model, X = problem.model.fit(problem.X, problem.y), container(problem.X)
    _, *hidden, y = reference.forward(layers_of(model), problem.X, model.activation, problem.link)
    assert model.out_activation_ == problem.link
    if isinstance(model, BPRegressor):
        y = (model.target_center_ + model.target_scale_ * y).reshape(problem.y.shape)
    elif not model.multilabel_:
        y = np.hstack([1 - y, y]) if y.shape[1] == 1 else y / y.sum(axis=1, keepdims=True)
    assert_allclose(answers(model, X), y, atol=1e-12)
    for layer, expected in enumerate(hidden):
        assert_allclose(model.hidden_activations(X, layer), expected, atol=1e-12)


@pytest.mark.parametrize("held_as", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [1, 17, 70])
def test_rows_scaled_on_their_way_into_a_tile_equal_numpys(held_as, n_columns):
    X = np.random.default_rng(0).normal(5, 3, (300, n_columns)).astype(held_as)
    model = BPClassifier(9, encoding="plain", squash=None, max_iter=1, random_state=0)
    scaler = model.fit(X, np.arange(300) % 3).standardizer_
    z = (X - scaler.mean_) / scaler.scale_
    expected = reference.forward(layers_of(model), z, "relu", "softmax")[-1]
    for n_rows in 1, 3, 17, 300:
        assert_allclose(model.predict_proba(X[:n_rows]), expected[:n_rows], atol=1e-5)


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
        "momentum": st.sampled_from(list(reference.RULES)),
        "encoding": st.sampled_from(["auto", "plain"]),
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
