"""A first layer that is looked up equals one that is multiplied."""

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import layers_of
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sk_bpnet import BPClassifier


def table(n_rows, seed=0):
    """Return numbers and levels of every kind that the table has rows for."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 18))).add_prefix("x")
    X["skewed"] = np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(size=n_rows))
    X["few"], X["flag"] = rng.integers(4, size=n_rows), rng.random(n_rows) < 0.3
    X["town"] = rng.choice(np.array([*"abcdefg", None]), n_rows)
    X["plan"] = ["odd", *rng.choice(list("pqrst"), n_rows - 1)]
    return X, rng.integers(3, size=n_rows)


def far_out(n_rows):
    X = table(n_rows, seed=1)[0]
    X.iloc[::3, :18] *= 30
    X.loc[::4, "x1"], X.loc[::5, ["town", "plan"]] = np.nan, "unseen"
    return X


@pytest.mark.filterwarnings("ignore:Training learned next to nothing")  # to get the start weights
@pytest.mark.parametrize("width", [5, 16, 24, 40])
@pytest.mark.parametrize("batch_size", [3, 50, None])
def test_training_equals_the_reference(width, batch_size):
    (X, y), params = table(150), {"l2": 0.5, "shuffle": False, "dtype": "float64", "max_iter": 2}
    model = BPClassifier((width, 6), batch_size=batch_size, random_state=0, **params)
    start = clone(model).set_params(alpha=1e-300).fit(X, y)
    assert model.fit(X, y)._checkpoint.model.encoder.n_looked_up > 500
    inputs, unsquashed = model.network_inputs(X), clone(model).set_params(squash=None)
    targets, weights = np.eye(3)[y], np.ones(len(y))
    layers, curve = reference.train(
        unsquashed, layers_of(start), inputs, targets, weights, "softmax"
    )
    assert_allclose(model.loss_curve_, curve, rtol=1e-8)
    for own, expected in zip(layers_of(model), layers, strict=True):
        assert_allclose(own, expected, atol=1e-8)


@pytest.mark.parametrize("squash", [4, None])
@pytest.mark.parametrize("sizes", ["auto", (20,), (24, 7, 9)])
def test_predictions_equal_the_reference_beyond_the_knots_too(sizes, squash):
    model = BPClassifier(sizes, n_networks=3, squash=squash, max_iter=3, random_state=0)
    model.fit(*table(300))
    X = far_out(200)
    expected = reference.forward(layers_of(model), model.network_inputs(X), "relu", "softmax")[-1]
    assert_allclose(model.predict_proba(X), expected, atol=2e-4 if squash is None else 1e-5)


def test_a_rows_prediction_does_not_depend_on_the_rows_around_it():
    model, X = BPClassifier(max_iter=3, random_state=0).fit(*table(300)), far_out(200)
    together = model.predict_proba(X)
    for n_rows in 1, 3, 9, 49:
        assert_array_equal(model.predict_proba(X[:n_rows]), together[:n_rows])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [7, 8, 17, 225, 9000])
def test_columns_enter_a_tile_as_rows_do(n_rows, dtype):
    X = np.random.default_rng(0).lognormal(size=(9000, 19)).astype(dtype)
    model, X = BPClassifier(max_iter=1, random_state=0).fit(X[:300], X[:300, 0] > 1), X[:n_rows]
    by_columns = np.asfortranarray(X)
    assert_array_equal(model.predict_proba(by_columns), model.predict_proba(X))
    by_columns[-1, 17] = np.inf
    with pytest.raises(ValueError, match="infinity in column 17"):
        model.predict(by_columns)
