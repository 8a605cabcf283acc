"""Frames of every library: their column labels, and containers that need care."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import peak_bytes, reopened, small
from numpy.testing import assert_array_equal

from sk_bpnet import Standardizer

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "labels",
    [
        list("abcd"),
        list(np.array(list("abcd"))),
        ["age", 2022, 2023, 2024],
        [2021, 2022, 2023, 2024],
        range(4),
        pd.MultiIndex.from_product([list("ab"), list("xy")]),
        pd.date_range("2020-01-01", periods=4),
    ],
)
def test_reordered_columns_are_refused_whatever_their_labels(iris, labels):
    X = pd.DataFrame(iris[0], columns=labels)
    model = reopened(small().fit(X, iris[1]))
    model.predict(X)
    for call in (model.predict, lambda table: model.partial_fit(table, iris[1])):
        with pytest.raises(ValueError, match="same order"):
            call(X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="same order"):
        reopened(Standardizer().fit(X)).transform(X.iloc[:, ::-1])


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table, pa.record_batch])
def test_other_libraries_have_their_names_compared(iris, library):
    columns = dict(zip("abcd", iris[0].T, strict=True))
    model = small().fit(library(columns), iris[1])
    assert model.feature_names_in_.tolist() == list("abcd")
    assert_array_equal(model.predict(library(columns)), model.predict(pd.DataFrame(columns)))
    with pytest.raises(ValueError, match="same order"):
        model.predict(library(columns).select(list("bacd")))
    with pytest.raises(ValueError, match="unseen at fit time:\n- e\n"):
        model.predict(library(columns | {"e": iris[1]}))


def test_labels_may_come_back_as_text_or_be_left_off(iris):
    X = pd.DataFrame(iris[0], columns=["age", 2022, 2023, 2024])
    model = small().fit(X, iris[1])
    for same in (X.rename(columns=str), X.to_numpy(), pd.DataFrame(X.to_numpy())):
        assert_array_equal(model.predict(same), model.predict(X))
    with pytest.raises(ValueError, match="now missing:\n- 2022"):
        model.predict(X.rename(columns={2022: 2025}))


@pytest.mark.parametrize("n_rows", [6, 600])
def test_a_dictionary_of_string_views_in_chunks(n_rows):
    cells = ["p", None, "q"] * (n_rows // 3)
    halves = (pl.DataFrame({"c": pl.Series(part, dtype=pl.Categorical)}) for part in (cells, ["r"]))
    table, y = pa.concat_tables(map(pa.table, halves)), np.arange(n_rows + 1) % 3
    plain = pd.DataFrame({"c": [*cells, "r"]})
    expected = small().fit(plain, y).predict_proba(plain)
    for X in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_array_equal(small().fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("dtype", [float, bool, np.uint8])
def test_sparse_pandas_columns_read_as_dense_ones(dtype):
    codes = pd.Series(np.arange(600) % 3)
    X = pd.get_dummies(codes, sparse=True, dtype=dtype, prefix="w")
    expected = small().fit(X.sparse.to_dense(), codes).predict_proba(X.sparse.to_dense())
    assert_array_equal(small().fit(X, codes).predict_proba(X), expected)


@pytest.mark.parametrize("row", [list, tuple])
def test_one_long_text_in_a_list_takes_little_memory(row):
    rows = [row(["x" * 10_000 if i == 0 else "a", i % 7]) for i in range(2000)]
    model = small(max_iter=1).fit(rows[1:], np.arange(1999) % 2)
    model.predict(rows[1:])
    assert peak_bytes(lambda: model.predict(rows)) < 5e6


def test_an_iterator_of_categorical_features_is_refused(iris):
    with pytest.raises(ValueError, match="categorical_features"):
        small(categorical_features=iter([0])).fit(*iris)
