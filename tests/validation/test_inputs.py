"""Data as people hold it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_same_weights, flat, peak_bytes, plain, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import cross_val_score

from sk_bpnet import BPClassifier

FORMS = {
    "list": lambda X: X.tolist(),
    "Fortran order": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed strides": lambda X: X[::-1].copy()[::-1],
    "big-endian": lambda X: X.astype(">f8"),
    "uint8": lambda X: X.astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "float32": lambda X: X.astype(np.float32),
    "objects": lambda X: X.astype(object),
    "pandas": lambda X: pd.DataFrame(X, columns=["größe", "幅", "c", "d", "flag"]),
    "nullable": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 4: "boolean"}),
    "boolean column": lambda X: pd.DataFrame(X).astype({4: bool}),
    "polars": lambda X: pl.DataFrame(X).cast({"column_0": pl.Int16, "column_4": pl.Boolean}),
}


@pytest.fixture
def table(iris):
    X, y = iris
    return np.column_stack([np.rint(10 * X), X[:, 0] > 6]), y


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_x_gives_the_same_model(table, form):
    X, y = table
    clean, other = small().fit(X, y), small().fit(form(X), y)
    assert_same_weights(clean, other)
    assert_array_equal(other.predict_proba(form(X)), clean.predict_proba(X))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.longdouble])
@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_every_sparse_dtype_gives_the_same_model(table, dtype, encoding):
    X, y = sparse.csr_array(table[0]), table[1]
    clean, other = (small(encoding=encoding).fit(own, y) for own in (X, X.astype(dtype)))
    assert_same_weights(clean, other)
    assert_array_equal(other.predict_proba(X.astype(dtype)), clean.predict_proba(X))


def test_a_memory_map_works_and_no_array_is_changed(table, tmp_path):
    arrays = []
    for name, values in zip("Xyw", (*table, np.arange(150.0)), strict=True):
        np.save(tmp_path / name, values)
        arrays.append(np.load(tmp_path / f"{name}.npy", mmap_mode="r"))
    writable = [np.array(values) for values in arrays]
    assert_same_weights(*(small(class_weight="balanced").fit(*data) for data in (arrays, writable)))
    for original, used in zip(arrays, writable, strict=True):
        assert_array_equal(original, used)
        assert used.flags.writeable


NAMES = np.array(["a b", "é", "花"])
LABELS = {
    "text": lambda y: NAMES[y],
    "list": lambda y: NAMES[y].tolist(),
    "pandas text": lambda y: pd.Series(NAMES[y], dtype="string"),
    "categorical": lambda y: pd.Series(pd.Categorical(NAMES[y], ["花", "unused", "é", "a b"])),
    "polars categorical": lambda y: pl.Series(NAMES[y], dtype=pl.Categorical),
    "nullable": lambda y: pd.Series(y - 5, dtype="Int64"),
    "objects": lambda y: y.astype(object),
    "whole floats": lambda y: 10.0 * y,
}


@pytest.mark.parametrize("form", LABELS.values(), ids=LABELS)
def test_every_spelling_of_the_labels_gives_the_same_model(iris, form):
    X, y = iris
    clean, other = small().fit(X, y), small().fit(X, form(y))
    assert_same_weights(clean, other)
    assert other.predict(X).tolist() == list(form(clean.predict(X)))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", None] * 50, "no missing label"),
        (["a", "b", np.nan] * 50, "no missing label"),
        (pd.Series(["a", "b", np.nan] * 50), "no missing label"),
        ([0, 1, np.nan] * 50, "NaN"),
        (np.linspace(0, 1, 150), "Unknown label type.*BPRegressor"),
        ([1] * 150, "one class"),
        ([b"a", b"b"] * 75, "all text or all numbers"),
        ([0, 1], "inconsistent numbers of samples"),
        (np.arange(300).reshape(150, 2) % 3, "multilabel matrix of 0 and 1"),
    ],
)
def test_bad_labels_are_refused(iris, y, message):
    with pytest.raises(ValueError, match=message):
        small().fit(iris[0], y)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e60, 0), (1e-60, 0), (1e55, 1e60)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_units_do_not_matter(iris, scale, shift, container, encoding):
    X, y = iris
    model, moved = small(encoding=encoding), container(scale * X + shift)
    # Only "plain" gives sparse and dense rows the same inputs.
    original = container(X) if encoding == "auto" else X
    expected = model.fit(original, y).predict_proba(original)
    assert_allclose(model.fit(moved, y).predict_proba(moved), expected, atol=1e-3)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.0, np.nan], "NaN .* column 'b'.*SimpleImputer.*Pipeline"),
        ([1, None], "NaN .* column 'b'.*SimpleImputer.*Pipeline"),
        ([1.0, -np.inf], "infinity in column 'b'.*Pipeline"),
        (["1", "red"], "text in column 'b'.*'red'.*OneHotEncoder.*Pipeline"),
    ],
)
def test_under_plain_a_bad_column_is_named_with_its_remedy(frame, column, message):
    bad, good = frame({"a": [1.0, 2.0], "b": column}), frame({"a": [1.0, 2.0], "b": [0.0, 1.0]})
    with pytest.raises(ValueError, match=message):
        plain().fit(bad, [0, 1])
    with pytest.raises(ValueError, match=message):
        plain().fit(good, [0, 1]).predict(bad)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, None], [2, 3]], "NaN .* column 1"),
        ([[1, "red"], [2, "blue"]], "text in column 1"),
        (sparse.csr_array([[0, 0, np.nan], [1, 0, 0]]), "NaN .* column 2"),
        (pd.DataFrame({"a": pd.array([True, None]), "b": [1.0, 2]}), "NaN .* column 'a'"),
        (pd.DataFrame({"a": 1.0, "b": pd.date_range("2020", periods=2)}), "dates .* column 'b'"),
        (pd.DataFrame({"a": pd.Categorical(["x", "y"])}), "text in column 'a'"),
    ],
)
def test_other_bad_tables_under_plain(X, message):
    with pytest.raises(ValueError, match=message):
        plain().fit(X, [0, 1])


def test_reordered_columns_are_refused(iris):
    frame = pd.DataFrame(iris[0], columns=list("abcd"))
    with pytest.raises(ValueError, match="must be in the same order"):
        small().fit(frame, iris[1]).predict(frame[list("dcba")])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_multilabel(multilabel, container):
    X, Y = multilabel
    model = BPClassifier(random_state=0).fit(X[:300], container(Y[:300]))
    assert_array_equal(model.predict(X), model.predict_proba(X) >= 0.5)
    assert (model.predict(X[300:]) == Y[300:]).mean() > 0.85


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.dok_array])
def test_sparse_gives_the_textbook_model_up_to_rounding(digits, container):
    X, y = digits[0][:300], digits[1][:300]
    dense, stored = (
        BPClassifier.textbook(max_iter=100, random_state=0).fit(rows, y)
        for rows in (X, container(X))
    )
    assert_allclose(flat(stored), flat(dense), atol=1e-10)
    assert_allclose(stored.predict_proba(container(X)), dense.predict_proba(X), atol=1e-10)


def test_sparse_is_as_accurate_as_dense(digits):
    X, y = digits
    model = BPClassifier(64, random_state=0)
    dense, stored = (cross_val_score(model, rows, y).mean() for rows in (X, sparse.csr_array(X)))
    assert stored == pytest.approx(dense, abs=0.01)


def test_duplicate_sparse_cells_add_up_and_are_left_in_place():
    X = sparse.csr_array(([1.0, 2, 5, 4], [1, 1, 0, 0], [0, 3, 4]), shape=(2, 2))
    assert_same_weights(small().fit(X, [0, 1]), small().fit(sparse.csr_array(X.toarray()), [0, 1]))
    assert X.nnz == 4


def test_a_wide_sparse_table_trains_in_little_memory():
    rng = np.random.default_rng(0)
    cells = np.arange(20_000).repeat(100), rng.integers(50_000, size=2_000_000)
    X = sparse.csr_array((rng.random(2_000_000), cells), shape=(20_000, 50_000))
    model = BPClassifier(max_iter=1, batch_size=1000, early_stopping=True)
    assert peak_bytes(lambda: model.fit(X, np.arange(20_000) % 5).predict(X)) < 0.6e9


@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_a_dense_table_is_not_copied_in_float64(encoding):
    X, y = np.random.default_rng(0).normal(size=(100_000, 100)), np.arange(100_000) % 2
    model = small(max_iter=1, encoding=encoding).fit(X[:10], y[:10])
    model.predict(X[:1])
    assert peak_bytes(lambda: model.fit(X, y)) < 0.75 * X.nbytes
    assert peak_bytes(lambda: model.predict(X)) < 0.1 * X.nbytes
