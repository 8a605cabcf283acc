"""No wild cell, sentinel code or skew hides a column's ordinary values."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline

from sk_bpnet import BPClassifier, BPRegressor, Standardizer

MODELS = {
    "alone": lambda: BPClassifier(random_state=0),
    "behind Standardizer": lambda: make_pipeline(
        Standardizer(), BPClassifier(standardize=False, random_state=0)
    ),
}
either_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
TRAIN, TEST = slice(1000), slice(1000, None)


def table(n_columns=5):
    """Return rows whose first two columns decide the class, up to an accuracy of about 0.96."""
    rng = np.random.default_rng(7)
    X = rng.standard_normal((2500, n_columns))
    return X, X[:, 0] - X[:, 1] / 2 > rng.normal(0, 0.14, 2500)


def accuracy(model, X, y):
    return model.fit(X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST])


@either_model
@pytest.mark.parametrize("cells", [[99_999], [-1e12], [1e6, -1e9, 1e3]], ids=str)
def test_wild_cells(make, cells):
    X, y = table()
    X[: len(cells), 0] = cells
    assert accuracy(make(), X, y) >= 0.93


def test_the_largest_floats():
    X, y = table()
    X[0, :2], X[1, :2] = np.finfo(float).max, np.finfo(float).min
    assert accuracy(BPClassifier(random_state=0), X, y) >= 0.93


@either_model
@pytest.mark.parametrize(("code", "share"), [(-999, 0.05), (9999, 0.3), (-999, 0.6)])
def test_a_sentinel_costs_only_its_own_rows(make, code, share):
    X, y = table()
    coded = np.random.default_rng(0).random(len(X)) < share
    X[coded, 0] = code
    model = make().fit(X[TRAIN], y[TRAIN])
    ordinary = ~coded[TEST]
    assert model.score(X[TEST][ordinary], y[TEST][ordinary]) >= 0.92


@either_model
@pytest.mark.parametrize("code", [-999, 1e6])
def test_a_row_of_sentinels_in_a_small_table(iris, make, code):
    X, y = iris
    X[50] = code
    assert make().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) >= 0.9


@either_model
@pytest.mark.parametrize("skew", [lambda X: np.exp(3 * X), lambda X: -np.exp(-3 * X), np.sinh])
def test_skewed_and_heavy_tailed_columns(make, skew):
    X, y = table()
    assert accuracy(make(), skew(X), y) >= 0.93


@either_model
def test_wild_cells_in_a_wide_table(make):
    rng = np.random.default_rng(0)
    y = rng.random(2500) < 0.5
    X = rng.normal(size=(2500, 500)) + 0.3 * y[:, None]
    X[rng.integers(1000, size=500), np.arange(500)] = 99_999
    X[5] = -999
    assert accuracy(make(), X, y) >= 0.97


@pytest.mark.parametrize("filled", [1, 0.3])
@pytest.mark.parametrize("cell", [99_999, -1e12])
def test_a_wild_cell_in_a_sparse_matrix(filled, cell):
    X, _ = table()
    X *= np.random.default_rng(0).random(X.shape) < filled
    y = X[:, 0] - X[:, 1] / 2 > 0.1
    X[0, :2] = cell
    assert accuracy(BPClassifier(random_state=0), sparse.csr_array(X), y) >= 0.95


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("chunk", [1, 10, 250])
@pytest.mark.parametrize("row", [0, 100, 999], ids=["first", "early", "last"])
def test_one_wild_cell_anywhere_in_a_stream(container, chunk, row):
    (X, y), model = table(), BPClassifier(32, random_state=0)
    X[row, 0] = 999_999
    X = container(X)
    for start in [*range(0, 1000, chunk)] * (1 if chunk == 1 else 3):
        model.partial_fit(X[start : start + chunk], y[start : start + chunk], [False, True])
    assert model.score(X[TEST], y[TEST]) >= 0.92


@pytest.mark.parametrize("chunk", [1, 200])
def test_a_wild_row_streamed_into_a_fitted_model(chunk):
    X, y = table()
    model = BPClassifier(random_state=0).fit(X[TRAIN], y[TRAIN])
    X[0] = -1e9
    assert model.partial_fit(X[:chunk], y[:chunk]).score(X[TEST], y[TEST]) >= 0.93


def test_the_regressor_too():
    X, _ = table()
    y = X[:, 0] - X[:, 1] / 2
    X[0, 0], X[1:1000:50, 1] = 99_999, -999
    assert accuracy(BPRegressor(random_state=0), X, y) > 0.97


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rare", [[2, 3, 4], [-2, -3, -4], [2, 3, -2, -3, 4, -4]])
def test_values_rarer_than_one_in_a_million_leave_their_column_whole(container, rare):
    """Tiny weights, as from boosting, stand in for a table of millions of rows."""
    X, y = table()
    X[:, 0], weights = 1, np.ones(len(X))
    X[: len(rare), 0], weights[: len(rare)] = rare, 1e-9
    model = BPClassifier(max_iter=1).fit(container(X), y, weights)
    inputs = model.network_inputs(container(X))[:, list(model.input_names_).index("x0")]
    assert np.array_equal(np.sign(inputs - inputs[-1]), np.sign(X[:, 0] - 1))


def test_without_standardising_narrow_columns_stay_narrow_but_are_centred():
    X, y = table()
    X = 1000 + X * [1, 0.01, 1, 1, 1]
    model = BPClassifier(standardize=False, max_iter=1).fit(X, y)
    inputs = dict(zip(model.input_names_, model.network_inputs(X).T, strict=True))
    assert inputs["x1"].std() < 0.05 < 0.5 < inputs["x0"].std()
    assert abs(inputs["x0"].mean()) < 0.1


def test_sparse_columns_keep_one_input_each_and_a_rare_one_is_not_inflated():
    rng = np.random.default_rng(0)
    X = 250.0 * (rng.random((2000, 4)) < [0.3, 0.1, 0.02, 0.002])
    model = BPClassifier(8, max_iter=1).fit(sparse.csr_array(X), np.arange(2000) % 2)
    inputs = model.network_inputs(sparse.csr_array(X))
    assert np.array_equal(inputs != 0, X != 0)
    assert np.ptp(inputs.max(axis=0)) < 1e-6
    assert 0.2 < inputs.max() < 5
