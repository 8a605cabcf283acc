import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import peak_bytes, small, small_regressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from stored import make
from threadpoolctl import threadpool_limits

from sk_bpnet import BPClassifier, BPRegressor

ACTIVATIONS = {"relu": lambda a: np.maximum(a, 0), "sigmoid": expit, "tanh": np.tanh}


@pytest.fixture(scope="module")
def raw():
    """Return a table with every kind of column, and what each adds to a real target."""
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame(
        {
            "plan": rng.choice(np.array(["basic", "pro", "gold", None]), n),
            "empty": np.nan,
            "spend": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "idle": rng.normal(size=n),
            "shop": pd.Categorical(rng.integers(200, size=n)),
            "new": rng.random(n) < 0.5,
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10**7, size=n), "s"),
        }
    )
    effects = pd.DataFrame(0.0, X.index, X.columns).assign(
        plan=2.0 * X["plan"].isna(),
        spend=np.sin(2 * X["spend"]).fillna(1),
        shop=rng.normal(size=200)[X["shop"].cat.codes],
        new=1.0 * X["new"],
        when=1.5 * (X["when"].dt.day_of_week > 4),
    )
    return X, effects


def explained(model, X):
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return np.log(model.predict(X)) if model.loss == "poisson" else model.predict(X)


def assert_adds_up(model, X, digits=5):
    shares, expected = model.contributions(X), explained(model, X)
    assert shares.shape == (len(expected), model.n_features_in_ + 1, *expected.shape[1:])
    error = 10.0**-digits * abs(expected - np.median(expected, axis=0)).max(axis=0)
    assert (abs(shares.sum(axis=1) - expected) <= error + 4 * np.spacing(abs(expected))).all()
    return shares


def reference(model, X):
    """Return each input's share by the rescale rule, from the public attributes."""
    activation, inputs = ACTIVATIONS[model.activation_], model.network_inputs(X)
    base = model.intercepts_[0].astype(float)
    shares = inputs[:, :, None] * model.coefs_[0]
    for W, b in zip(model.coefs_[1:], model.intercepts_[1:], strict=True):
        change = shares.sum(axis=1, keepdims=True)
        shares = shares * (activation(base + change) - activation(base)) / change @ W
        base = activation(base) @ W + b
    return shares, base


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(), 3, 21, (9, 2, 17), "auto"], ids=str)
def test_a_columns_share_is_that_of_its_inputs_by_the_rescale_rule(raw, activation, hidden):
    X, y = raw[0][:600], np.digitize(raw[1][:600].sum(axis=1), [1, 2])
    model = small(hidden_layer_sizes=hidden, activation=activation).fit(X, y)
    shares, (by_input, base) = assert_adds_up(model, X[:75]), reference(model, X[:75])
    sides = [name.split(" with ") for name in model.input_names_]  # a pair has two
    owned = np.array([[np.mean([s.startswith(c) for s in own]) for c in X] for own in sides])
    assert_array_equal(owned.sum(axis=1), 1)
    assert_allclose(shares[:, :-1], np.einsum("nik,ic->nck", by_input, owned), atol=3e-4)
    assert_allclose(shares[:, -1], np.tile(base, (75, 1)))


def test_with_one_hidden_layer_they_are_integrated_gradients(iris):
    model = small(encoding="plain", activation="tanh", dtype="float64").fit(*iris)
    inputs, (W, V), b = model.network_inputs(iris[0]), model.coefs_, model.intercepts_[0]
    path = (np.arange(500) + 0.5) / 500
    slopes = np.mean([1 - np.tanh(t * inputs @ W + b) ** 2 for t in path], axis=0)
    expected = np.einsum("ni,ih,nh,hk->nik", inputs, W, slopes, V)
    assert_allclose(assert_adds_up(model, iris[0], digits=12)[:, :-1], expected, atol=1e-4)


def test_each_column_gets_the_effect_that_it_has(raw):
    X, effects = raw
    model = BPRegressor(random_state=0).fit(X, 100 + 10 * effects.sum(axis=1))
    shares = pd.DataFrame(assert_adds_up(model, X)[:, :-1], columns=X.columns)
    errors = abs(shares / 10 - (effects - effects.mean())).mean()
    assert (errors < 0.08 + 0.25 * effects.std()).all()  # the model has its own error
    assert not shares["empty"].any()


def test_a_pairs_share_is_split():
    rng = np.random.default_rng(0)
    codes = rng.integers(20, size=(6000, 2))
    X = pd.DataFrame(codes, columns=["a", "b"]).astype("category").assign(c=rng.normal(size=6000))
    model = BPRegressor(random_state=0).fit(X, rng.normal(size=(20, 20))[*codes.T])
    is_pair = np.array([" with " in name for name in model.input_names_])
    model.coefs_[0][~is_pair] = 0
    shares = assert_adds_up(model, X)
    assert shares[:, 0].std() > 0.2
    assert_array_equal(shares[:, 0], shares[:, 1])
    assert not shares[:, 2].any()


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (small(), lambda y: y > 1),
        (small(loss="squared_error"), lambda y: np.digitize(y, [1, 2])),
        (small(), lambda y: np.column_stack([y > 0, y > 1])),
        (small_regressor(), lambda y: 1e9 + y),
        (small_regressor(), lambda y: y[:, None]),
        (small_regressor(loss="absolute_error"), lambda y: np.column_stack([1e-20 * y, 0 * y + 3])),
        (small_regressor(loss="poisson"), np.exp),
        (small_regressor(loss="poisson"), lambda y: np.column_stack([1000 + y, abs(y)])),
        (BPRegressor(loss="quantile", quantile=[0.9, 0.1], random_state=0), lambda y: y),
        (BPClassifier(n_networks=3, max_iter=3, random_state=0), lambda y: y > 1),
    ],
)
def test_they_add_up_for_every_kind_of_output(raw, model, target):
    X, y = raw[0][:500], target(raw[1][:500].sum(axis=1).to_numpy())
    assert_adds_up(model.fit(X, y), X)


def test_they_follow_quantiles_that_cross(iris):
    model = small_regressor(loss="quantile", quantile=[0.6, 0.4, 0.5]).fit(*iris)
    model.coefs_[-1][:] = np.random.default_rng(0).normal(size=model.coefs_[-1].shape)
    assert len(np.unique(assert_adds_up(model, iris[0])[:, -1, 0])) > 1


def test_they_follow_a_trend_past_the_data():
    X = np.random.default_rng(0).uniform(0, 100, (300, 2))
    model = BPRegressor(random_state=0).fit(X, 3 * X[:, 0] + np.sin(X[:, 1] / 9))
    assert_adds_up(model, np.vstack([X, 3 * X]))


@pytest.mark.parametrize("hidden", [(), 2, (20, 5)], ids=str)
@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_sparse_rows(digits, encoding, hidden):
    X = sparse.csr_array(digits[0][:300])
    model = small(encoding=encoding, hidden_layer_sizes=hidden).fit(X, digits[1][:300])
    shares = assert_adds_up(model, X)
    assert_allclose(shares[:, :-1], reference(model, X)[0], atol=1e-4)
    assert_allclose(model.contributions(digits[0][:300]), shares, atol=1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_columns_that_cancel_each_other_keep_their_shares(activation):
    X = np.array([[1.0, 1], [-1, -1], [1, 1 + 1e-6], [0, 0]])
    model = small_regressor(
        hidden_layer_sizes=1,
        activation=activation,
        encoding="plain",
        standardize=False,
        squash=None,
    ).fit(X, [1, -1, 1, -1])
    model.coefs_ = [np.array([[1.0], [-1]]), np.array([[1.0]])]
    model.intercepts_ = [np.array([0.3]), np.array([0.0])]
    function = ACTIVATIONS[activation]
    slope = (function(0.301) - function(0.299)) / 0.002 * model.target_scale_
    assert_allclose(model.contributions(X)[:, :2], X * [1, -1] * slope, atol=1e-4)


def test_a_stream_that_has_learned_a_new_level():
    X = pd.DataFrame({"shop": np.tile(list("abcd"), 100), "size": np.arange(400.0) % 7})
    y, model = (X["shop"] == "d") + X["size"] / 7, BPRegressor(random_state=0)
    model.partial_fit(X[X["shop"] != "d"], y[X["shop"] != "d"])
    for _ in range(20):
        model.partial_fit(X, y)
    shop = assert_adds_up(model, X)[:, 0]
    assert shop[3] - shop[0] == pytest.approx(1, abs=0.2)


def test_models_of_0_2_0():
    stored = Path(make.__file__).with_name("0.2.0.pickle")
    for case in pickle.loads(stored.read_bytes()).values():
        assert_adds_up(pickle.loads(case["model"]), make.FORMS[case["form"]](case["X"]))


def test_a_rows_shares_depend_on_neither_the_other_rows_nor_the_threads(raw):
    X = raw[0].drop(columns="shop")
    model = BPClassifier(max_iter=2, random_state=0).fit(X, raw[1].sum(axis=1) > 1)
    many = model.contributions(pd.concat([X] * 4))
    with threadpool_limits(1):
        assert_array_equal(many[-3000:], model.contributions(pl.from_pandas(X)))
    assert_allclose(many[70:71], model.contributions(X[70:71]), atol=1e-5)


def test_memory_beyond_the_result_does_not_grow_with_the_rows():
    X = np.random.default_rng(0).normal(size=(100_000, 10))
    model = BPClassifier(max_iter=1, random_state=0).fit(X[:5000], X[:5000, 0] > 0)
    model.contributions(X[:1])
    assert peak_bytes(lambda: model.contributions(X)) < 100_000 * 11 * 8 + 6e6


def test_bad_input_gets_the_errors_of_predict(iris):
    with pytest.raises(NotFittedError):
        small().contributions(iris[0])
    model = small().fit(*iris)
    with pytest.raises(ValueError, match="X has 2 features"):
        model.contributions(iris[0][:, :2])
    with pytest.raises(ValueError, match="infinity"):
        model.contributions([[1, 2, np.inf, 4]])
