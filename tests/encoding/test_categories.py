"""A level is the same however it is spelled, and however it travels."""

from io import StringIO

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import reopened, small
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan

from sk_bpnet._encoding.learning import learn_schema
from sk_bpnet._validation.cells import Kind
from sk_bpnet._validation.frames import as_table

pytestmark = pytest.mark.filterwarnings("error")


def frame(cells, dtype=None):
    return pd.DataFrame({"a": pd.Series(cells, dtype=dtype)})


def learn(X, counts=None):
    counts = np.ones(len(X)) if counts is None else np.array(counts, float)
    return learn_schema(as_table(X), counts, [0])[0]


def levels_of(schema, X):
    """Return the level of each row: "?" if it is unseen, and None if it is missing."""
    levels = [*schema.columns[0].levels, "?"]
    [codes] = (block.values[:, 0] for block in schema.read(as_table(X)) if block.columns[0] == 0)
    return [None if np.isnan(code) else levels[int(code)] for code in codes]


def test_a_number_and_its_text_are_one_level():
    schema = learn(frame([1, "1", "1.0", 2.5, "2.5", "4+", "07"] * 5))
    assert schema.columns[0].levels == (1, 2.5, "07", "4+")
    assert levels_of(schema, frame([1.0, 2.5, 7, 9, nan])) == [1, 2.5, "07", "?", None]
    assert levels_of(schema, frame(["1.00", " 2.50", "5+", " "])) == [1, 2.5, "?", None]


@pytest.mark.parametrize(
    "cells",
    [
        pd.cut([1, 3, 5, 9], [0, 2, 4, 6, 10]),
        pd.cut([1, 3, 5, nan], [0, 2, 4, 6]),
        pd.Series([True, False, None, "maybe"]),
        pd.Series([0.1, 0.7, nan, 3], dtype=np.float32),
        pd.Series(["01234", "10115", None, "00501"]),
        pd.to_datetime(["2020-01-01", "2020-02-01", None, "2021-01-01"]),
        pd.PeriodIndex(["2020Q1", "2020Q4", None, "2021Q2"], freq="Q"),
        pd.to_timedelta(["0h", "90min", None, "-30h"]),
        pd.to_datetime(["09:00", "17:30", "00:00", "23:59"], format="%H:%M").time,
    ],
)
def test_levels_survive_a_file_and_a_record(cells):
    X = frame(cells).assign(b=1.0)
    schema = learn(X)
    expected = levels_of(schema, X)
    assert "?" not in expected
    for rows in (slice(4), slice(2)):
        for other in (pd.read_csv(StringIO(X[rows].to_csv(index=False))), X[rows].values.tolist()):
            assert levels_of(schema, other) == expected[rows]


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize(
    "cells",
    [
        pd.cut([1, 3, 5, nan], [0, 2, 4, 6]),
        pd.cut([1, 3, 5, nan], [0, 2.5, 4, np.inf], right=False),
        pd.IntervalIndex.from_tuples([(0, 1), (1, 2.5), (3, 4), None], closed="both"),
        pd.cut(pd.date_range("2021-01-02", periods=4), pd.date_range("2021-01-01", periods=5)),
        pd.cut(pd.to_timedelta([-9, 5, 30, 60], "h"), pd.to_timedelta([-10, 0, 24, 50, 72], "h")),
    ],
)
def test_an_interval_is_the_same_level_in_arrow_and_polars(cells, repeats):
    X = pd.concat([frame(cells)] * repeats, ignore_index=True)
    table, expected = pa.Table.from_pandas(X), levels_of(learn(X), X)
    assert expected[0] == str(X["a"][0]).replace(".0", "")
    for other in table, table.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(table):
        assert levels_of(learn(X), other) == expected
        assert levels_of(learn(other), X) == expected


def test_a_rare_or_unseen_spelling_is_its_one_level():
    schema = learn(frame(["Zürich", "m", "M"] * 30 + ["ZÜRICH", "m ", "oslo", "Oslo", "Oslo"]))
    column = schema.columns[0]
    assert (column.levels, column.n_common) == (("M", "Oslo", "Zürich", "m", "m "), 4)
    typed = ["Zu\u0308rich ", "ZÜRICH", "\uff2fslo", "m", "M", " m"]
    assert levels_of(schema, frame(typed)) == ["Zürich", "Zürich", "Oslo", "m", "M", "?"]


def test_numbers_in_place_of_words_are_refused():
    with pytest.raises(ValueError, match="'a' held text in training, but now holds numbers"):
        levels_of(learn(frame(["north", "south"])), frame([0]))


VALUES = ["a", "A", " a", "b", "1", 1, "1.0", "01", 2.5, "2.50", "", None]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(VALUES), st.integers(0, 30)), max_size=14), st.randoms())
def test_counts_equal_repeats_in_any_order(pairs, random):
    cells, counts = zip(("z", 1), *pairs, strict=True)
    repeated = [cell for cell, count in zip(cells, counts, strict=True) for _ in range(count)]
    random.shuffle(repeated)
    weighted = learn(frame(cells, object), counts)
    assert repr(weighted.columns) == repr(learn(frame(repeated, object)).columns)


LARGE = [2**60, 2**60 + 1, 2**61 + 12345]


@pytest.mark.parametrize(
    "form",
    [
        lambda cells: frame(cells, "Int64"),
        lambda cells: frame(cells, "uint64[pyarrow]"),
        lambda cells: frame(cells, "Int64").astype("category"),
        lambda cells: pl.DataFrame({"a": cells}),
        lambda cells: pa.table({"a": cells}),
        lambda cells: [[nan if cell is None else cell] for cell in cells],
        lambda cells: frame([cell and str(cell) for cell in cells]),
    ],
)
@pytest.mark.parametrize("repeats", [1, 100])
def test_64_bit_codes_stay_exact_beside_a_missing_value(form, repeats):
    schema = learn(form([*LARGE, None] * repeats))
    assert schema.columns[0].levels == tuple(LARGE)
    assert levels_of(schema, form([*LARGE, LARGE[2] + 1, None] * repeats))[:5] == [
        *LARGE,
        "?",
        None,
    ]


def test_codes_that_floats_have_rounded_match_unless_that_is_ambiguous():
    exact, rounded = learn(frame(LARGE)), learn(frame([LARGE[2], nan], float))
    assert levels_of(exact, frame([LARGE[2], nan], float)) == [LARGE[2], None]
    assert levels_of(rounded, frame(LARGE)) == ["?", "?", float(LARGE[2])]
    with pytest.raises(ValueError, match=r"'a' holds its codes as floats.*Int64"):
        levels_of(exact, frame([LARGE[1], nan], float))


def test_every_level_of_a_large_category_keeps_its_code():
    cells = [f"k{k}" for k in np.random.default_rng(0).integers(150_000, size=30_000)]
    model = reopened(small(max_iter=1).fit(frame(cells), np.arange(30_000) % 2))
    schema = model._current_model().encoder.schema
    assert schema.columns[0].kind is Kind.CATEGORY  # though nine values in ten are distinct
    assert levels_of(schema, frame(cells)) == cells


def test_a_lost_column_is_named_once():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice(["a", "b"], 200), "gauge": rng.normal(size=200)})
    X["seldom"] = np.where(np.arange(200) < 20, X["gauge"], nan)
    model = small().fit(X, X["gauge"] > 0)
    lost = X.assign(plan=["a"] + ["new"] * 199, gauge=nan, seldom=nan)
    with pytest.warns(UserWarning, match=r"in \['plan', 'gauge'\]") as caught:
        model.predict(lost)
    assert [warning.filename for warning in caught] == [__file__]
    model.predict(lost[:10])
    model.predict(pd.concat([lost, X[:50]]))


def test_a_lost_column_of_an_array_is_named(iris):
    X, y = iris
    with pytest.warns(UserWarning, match=r"\['x2'\]"):
        small().fit(X, y).predict_proba(X * [1, 1, nan, 1])
