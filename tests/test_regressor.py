"""BPRegressor. Its arithmetic is in kernels/test_reference.py."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from helpers import assert_same_weights, flat, layers_of, reopened, small_regressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score

from sk_bpnet import BPRegressor

for_each_loss = pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])


@pytest.fixture
def hill():
    """Return a smooth positive function of two out of three columns."""
    X = np.random.default_rng(0).uniform(-1, 1, (600, 3))
    return X, 5 + 2 * X[:, 0] - 2 * X[:, 1] ** 2


@pytest.mark.parametrize("seed", range(3))
def test_a_sine_is_met_between_its_points(seed):
    x = np.linspace(0, 2 * np.pi, 399)[:, None]
    model = BPRegressor(random_state=seed).fit(x[::2], np.sin(x[::2, 0]))
    assert model.score(x[1::2], np.sin(x[1::2, 0])) > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_a_line_goes_on_rising_past_the_data(seed):
    x = np.linspace(0, 10, 200)[:, None]
    model = BPRegressor(random_state=seed).fit(x, 3 * x[:, 0] + 1)
    assert (np.diff(model.predict([[10], [11], [13], [16], [20]])) > 0.3).all()
    assert (np.diff(model.predict([[-10], [-6], [-3], [-1], [0]])) > 0.3).all()
    assert model.score(x, 3 * x[:, 0] + 1) > 0.99


@pytest.mark.parametrize(("n_rows", "n_columns"), [(200, 1), (300, 10), (2000, 5)])
def test_pure_noise_gives_about_the_mean(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X, fresh = rng.normal(size=(2, n_rows, n_columns))
    y = rng.normal(50, 10, n_rows)
    predicted = BPRegressor(random_state=0).fit(X, y).predict(fresh)
    assert np.sqrt(np.mean((predicted - y.mean()) ** 2)) < 3


@for_each_loss
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_each_loss_learns_several_targets_in_unlike_units(hill, loss, container):
    X, y = hill
    Y = np.column_stack([1e6 * y, 1e-6 * np.exp(X[:, 2])])
    model = BPRegressor(32, loss=loss, random_state=0).fit(container(X[:400]), Y[:400])
    scores = r2_score(Y[400:], model.predict(container(X[400:])), multioutput="raw_values")
    assert (scores > 0.97).all()


@pytest.mark.parametrize(
    ("loss", "expected"), [("squared_error", 4), ("absolute_error", 1), ("poisson", 4)]
)
def test_each_loss_finds_its_own_middle(loss, expected):
    X, y = np.zeros((500, 1)), np.tile([0, 1, 1, 2, 16], 100)
    model = BPRegressor(8, loss=loss, random_state=0).fit(X, y)
    assert model.predict([[0]])[0] == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_predictions_have_the_shape_of_the_targets(hill, shape):
    X, y = hill
    model = small_regressor().fit(X, np.multiply.outer(y, np.ones(shape)))
    assert model.predict(X[:7]).shape == (7, *shape)
    assert model.n_outputs_ == len(model.target_scale_) == np.prod(shape)


def test_each_target_is_standardised_by_itself(hill):
    X, y = hill
    Y = np.column_stack([y, 1000 * X[:, 2]])
    model = small_regressor().fit(X, Y)
    assert_allclose(model.target_center_, Y.mean(axis=0))
    assert_allclose(model.target_scale_, Y.std(axis=0, ddof=1))


@for_each_loss
def test_a_prediction_by_hand(hill, loss):
    X, y = hill
    model = small_regressor(loss=loss).fit(X, y)
    inputs, link = model.network_inputs(X), "exp" if loss == "poisson" else "identity"
    _, hidden, outputs = reference.forward(layers_of(model), inputs, "relu", link)
    assert_allclose(model.hidden_activations(X), hidden, atol=1e-12)
    by_hand = model.target_center_ + model.target_scale_ * outputs[:, 0]
    assert_allclose(model.predict(X), by_hand, rtol=1e-5)


@for_each_loss
@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-20, 0), (1, 1e9), (1e-23, 1e-20)])
def test_the_units_of_the_target_do_not_matter(hill, loss, scale, shift):
    X, y = hill
    shift *= loss != "poisson"  # counts have a true zero
    model = small_regressor(loss=loss, max_iter=30)
    moved = (model.fit(X, scale * y + shift).predict(X) - shift) / scale
    assert r2_score(y, moved) > 0.9
    assert_allclose(moved, model.fit(X, y).predict(X), atol=0.1)


FORMS = {
    "int64": lambda y: y.astype(int),
    "uint8": lambda y: y.astype(np.uint8),
    "float32": lambda y: y.astype(np.float32),
    "list": lambda y: y.tolist(),
    "objects": lambda y: y.astype(object),
    "nullable": lambda y: pd.Series(y).astype("Int64"),
    "polars": pl.Series,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_whole_numbers_in_any_form_give_real_predictions(hill, form):
    X, y = hill[0], np.rint(10 * hill[1])
    predicted = small_regressor().fit(X, form(y)).predict(X)
    assert_array_equal(predicted, small_regressor().fit(X, y).predict(X))
    assert (predicted != np.rint(predicted)).any()


@pytest.mark.filterwarnings("error")
@for_each_loss
@pytest.mark.parametrize("value", [0, 0.1, 1e9, 1e-20])
def test_a_constant_target(hill, loss, value):
    X, y = hill
    for targets in np.full(len(y), value), np.column_stack([y, np.full(len(y), value)]):
        model = small_regressor(loss=loss, max_iter="auto").fit(X, targets)
        predicted = model.predict(X).reshape(len(y), -1)[:, -1]
        assert_allclose(predicted, value, rtol=0.05 if loss == "poisson" else 1e-12)


@pytest.mark.parametrize(("wild", "every"), [(1e3, 80), (-1e9, 80), (1e30, 80), (1e6, 5)])
def test_wild_targets_change_little_under_absolute_error(hill, wild, every):
    X, y = hill
    spoiled = y[:400].copy()
    spoiled[::every] = wild
    model = BPRegressor(32, loss="absolute_error", random_state=0).fit(X[:400], spoiled)
    assert model.score(X[400:], y[400:]) > 0.98


def test_poisson_finds_the_rate_behind_counts_that_are_mostly_zero():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 2))
    rates = np.exp(1.5 * X[:, 0] - 1.5)
    model = BPRegressor(32, loss="poisson", random_state=0).fit(X, rng.poisson(rates))
    assert model.score(X, rates) > 0.9
    assert (model.predict(1e6 * X) > 0).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1.0, np.nan], "missing target"),
        ([1.0, None], "missing target"),
        (pd.Series([1, None], dtype="Int64"), "missing target"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), "missing target"),
        ([1.0, -np.inf], "infinity"),
        (["low", "high"], "text.*'low'.*BPClassifier"),
        (["1.5", "2"], "text"),
        (pd.Series(["a", "b"], dtype="category"), "text"),
        ([1j, 2], "real numbers"),
        ([1.0, 2.0, 3.0], "inconsistent numbers of samples"),
        ([1.0, -0.5], "poisson.* negative .*-0.5"),
    ],
)
def test_bad_targets_are_refused_wherever_they_come_in(y, message):
    X, model = [[0.0], [1.0]], small_regressor(loss="poisson")
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.fit(X, [1, 2]).partial_fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.set_params(early_stopping=True).fit(X, [1, 2], X_val=X, y_val=y)


def test_the_number_of_targets_cannot_change(hill):
    X, y = hill
    with pytest.raises(ValueError, match=r"shape \(600, 3\), but the model takes 1"):
        small_regressor().fit(X, y).partial_fit(X, X)


@for_each_loss
@pytest.mark.parametrize("scales", [[1], [1e-20], [1e9], [1, 30]], ids=str)
def test_sse_goal_is_in_the_units_of_the_target(hill, loss, scales):
    X, Y = hill[0], np.multiply.outer(hill[1], scales)
    goal = 0.02 * ((Y - Y.mean(axis=0)) ** 2).sum()
    model = small_regressor(loss=loss, sse_goal=goal, alpha=0.1, l2=0, max_iter=500).fit(X, Y)
    assert model.stop_reason_ == "sse_goal"
    assert ((model.predict(X) - Y) ** 2).sum() <= goal
    model.set_params(max_iter=model.n_iter_ - 1).fit(X, Y)
    assert ((model.predict(X) - Y) ** 2).sum() > goal


def test_the_textbook_is_sigmoid_units_under_linear_outputs_and_nothing_else(hill):
    X, y = hill
    rng = np.random.default_rng(0)
    layers = [rng.uniform(-1, 1, shape) for shape in [(4, 3), (4, 1)]]
    start = [W[:-1] for W in layers], [W[-1] for W in layers]
    model = BPRegressor.textbook(init=start, max_iter=50).fit(X, y)
    z, t = ((values - values.mean(0)) / values.std(0, ddof=1) for values in (X, y[:, None]))
    v = [None, None]
    for _ in range(50):
        outputs = reference.forward(layers, z, "sigmoid", "identity")
        g = reference.summed_gradients(layers, outputs, (t - outputs[-1]) / len(t), "sigmoid")
        v = [reference.damped(V, G, 0.3, 0.8)[0] for V, G in zip(v, g, strict=True)]
        layers = [W + V for W, V in zip(layers, v, strict=True)]
    for ours, expected in zip(layers_of(model), layers, strict=True):
        assert_allclose(ours, expected, atol=1e-10)
    assert type(model) is BPRegressor


@for_each_loss
def test_a_zero_weight_drops_a_row_and_a_whole_one_repeats_it(hill, loss):
    X, y = hill
    counts = np.arange(600) % 3
    y[counts == 0] = 1e30
    weighted = small_regressor(loss=loss).fit(X, y, counts)
    repeated = small_regressor(loss=loss).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict(X), repeated.predict(X), rtol=1e-7)


def test_early_stopping_restores_the_best_epoch_on_the_given_rows(hill):
    X, y = hill
    y = y + np.random.default_rng(0).normal(size=600)
    params = {"l2": 0, "loss": "absolute_error"}  # whose biases no total moves afterwards
    model = small_regressor(early_stopping=True, max_iter=1000, **params)
    model.fit(X[:60], y[:60], X_val=X[60:], y_val=y[60:])
    curve = model.validation_loss_curve_
    assert model.stop_reason_ == "early_stopping"
    assert model.best_iter_ == np.argmin(curve) + 1 < model.n_iter_
    errors = (model.predict(X[60:]) - y[60:]) / model.target_scale_
    assert_allclose(min(curve), np.mean(abs(errors)), rtol=1e-4)
    assert_same_weights(
        model, small_regressor(max_iter=model.best_iter_, **params).fit(X[:60], y[:60])
    )


def test_more_restarts_never_fit_worse(hill):
    models = (small_regressor(max_iter=1, n_init=n).fit(*hill) for n in range(1, 13))
    scores = [model.score(*hill) for model in models]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]


@for_each_loss
def test_resuming_is_exact(hill, loss):
    params = {"loss": loss, "dropout": 0.1, "schedule": "adaptive"}
    whole = small_regressor(max_iter=12, **params).fit(*hill)
    parts = small_regressor(max_iter=4, warm_start=True, **params)
    for _ in range(3):
        parts = reopened(parts.fit(*hill))
    assert_array_equal(flat(parts), flat(whole))
    assert_array_equal(parts.predict(hill[0]), whole.predict(hill[0]))


@for_each_loss
@pytest.mark.parametrize(("chunk", "passes"), [(1, 2), (20, 10), (400, 20)])
def test_a_stream_in_raw_units_is_learned(hill, loss, chunk, passes):
    X, y = hill[0], 1e6 * hill[1]
    model = BPRegressor(32, loss=loss, random_state=0)
    for start in [*range(0, 400, chunk)] * passes:
        model.partial_fit(X[start : start + chunk], y[start : start + chunk])
    assert model.score(X[400:], y[400:]) > (0.7 if chunk == 1 else 0.95)


@for_each_loss
@pytest.mark.parametrize("params", [{}, {"l2": 0, "max_grad_norm": None}, {"max_iter": 1}])
def test_a_wild_rate_never_passes_quietly_and_leaves_the_earlier_model(hill, loss, params):
    model = small_regressor(loss=loss).fit(*hill).set_params(alpha=1e4, **params)
    before = pickle.dumps(model)
    with pytest.raises((ValueError, ConvergenceWarning), match="alpha=10000"):
        model.fit(*hill)
    assert pickle.dumps(model) == before


@for_each_loss
@pytest.mark.parametrize("squash", [4, None])
def test_predictions_are_finite_for_any_finite_input(hill, loss, squash):
    model = small_regressor(loss=loss, squash=squash).fit(*hill)
    for factor in (1e5, -1e40, 1e308):
        assert np.isfinite(model.predict(factor * hill[0])).all()


def test_poisson_keeps_the_mean_of_rare_events():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = rng.poisson(0.015 * np.exp(X[:, 0] / 2))
    predicted = BPRegressor(loss="poisson", random_state=0).fit(X, y).predict(X)
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.2)


def test_absolute_error_ignores_wild_targets_among_few_distinct_values():
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = (X[:, 0] > 0) * 1.0
    model = BPRegressor(loss="absolute_error", random_state=0).fit(X, np.r_[1e6, 2e6, y[2:]])
    assert model.score(X, y) > 0.85


def test_small_chunks_learn_a_column_and_a_target_that_were_constant_at_first():
    X = 1e-3 * np.random.default_rng(0).normal(size=(5000, 2))
    X[:400, 0] = 0
    model = BPRegressor(loss="absolute_error", random_state=0)
    for chunk in np.split(X, 500):
        model.partial_fit(chunk, chunk[:, 0])
    assert model.score(X[400:], X[400:, 0]) > 0.9


@for_each_loss
def test_a_warm_fit_learns_a_target_that_was_constant_before(hill, loss):
    X, y = hill
    model = BPRegressor(loss=loss, l2=0.01, warm_start=True, random_state=0).fit(X[:9], np.zeros(9))
    assert model.fit(X, y).score(X, y) > 0.9


def test_heavy_tailed_targets_are_not_taken_for_a_blow_up(recwarn):
    X = np.random.default_rng(0).normal(size=(600, 4))
    BPRegressor(loss="absolute_error", random_state=0).fit(X, np.exp(4 * X[:, 0]))
    assert not recwarn


@pytest.mark.parametrize("centre", [30, 1e3, 1e9])
@pytest.mark.parametrize("sizes", ["auto", 32])
def test_poisson_learns_a_curve_that_varies_little(hill, centre, sizes):
    X, y = hill[0], centre + hill[1]
    model = BPRegressor(sizes, loss="poisson", random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.97
    again = BPRegressor(32, loss="poisson", encoding="plain", max_iter=20, random_state=0).fit(X, y)
    before = again.score(X, y)
    again.set_params(init=(again.coefs_, again.intercepts_), max_iter=1, alpha=1e-3)
    assert again.fit(X, y).score(X, y) == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize("edge", [0.4, 0.85])
def test_absolute_error_reaches_targets_beside_near_zeros(hill, edge):
    X = hill[0]
    y = np.where(X[:, 0] > edge, 1000 + 50 * X[:, 1], 1e-6 * X[:, 2])
    model = BPRegressor(loss="absolute_error", random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9
    for _ in range(30):
        model.partial_fit(X, y)
    assert model.target_scale_ > 100
    assert model.score(X, y) > 0.9


@for_each_loss
@pytest.mark.parametrize("sizes", ["auto", 32])
def test_predictions_stay_when_a_stream_moves_the_scale(hill, loss, sizes):
    X, y = hill
    model = BPRegressor(sizes, loss=loss, mc=0, random_state=0).fit(X, 50 + y)
    before = model.predict(X)
    model.set_params(alpha=1e-12, average_steps=10**9).partial_fit(X[:12], 100 * y[:12])
    assert_allclose(model.predict(X), before, atol=0.05)


@for_each_loss
def test_a_stream_still_learns_after_one_wild_target(hill, loss):
    X, y = hill
    model = BPRegressor(32, loss=loss, random_state=0).partial_fit(X, y).partial_fit(X[:1], [1e9])
    for _ in range(30):
        model.partial_fit(X, y)
    assert model.score(X, y) > 0.97


@for_each_loss
@pytest.mark.parametrize(("chunk", "direction"), [(1, 1), (50, -1)])
def test_a_stream_sorted_by_its_target_is_warned_of_once(hill, loss, chunk, direction):
    X, y = hill
    model = small_regressor(loss=loss)
    with pytest.warns(UserWarning, match="sorted by its target") as caught:
        [
            model.partial_fit(X[rows], y[rows])
            for rows in y.argsort()[::direction].reshape(-1, chunk)
        ]
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
@for_each_loss
@pytest.mark.parametrize("share", [0.01, 0.2, 1])
def test_a_shuffled_stream_of_skewed_targets_is_not_taken_for_sorted(loss, share):
    rng, model = np.random.default_rng(0), small_regressor(loss=loss)
    for _ in range(400):
        model.partial_fit(rng.normal(size=(3, 2)), (rng.random(3) < share) * rng.lognormal(0, 2, 3))


def test_the_textbook_takes_any_units():
    x = np.linspace(0, 1000, 21)[:, None]
    assert BPRegressor.textbook(random_state=0).fit(x, 1e-6 * x).score(x, 1e-6 * x) > 0.99
    assert BPRegressor.textbook(sse_goal=1).sse_goal == 1


def test_no_message_speaks_of_classes():
    X, y = [[0], [1], [2]], [0, 1, 2]
    for call in (
        lambda: small_regressor(early_stopping=True).fit(X, y),
        lambda: small_regressor().fit(X, y, [0, 0, 0]),
        lambda: small_regressor(warm_start=True).fit(X, y).fit(X, y, [0, 0, 0]),
        lambda: small_regressor().partial_fit(X, y, [0, 0, 0]),
    ):
        with pytest.raises(ValueError, match=r"^(?!.*class).*(weight|early_stopping)"):
            call()
