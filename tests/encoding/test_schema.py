"""Reading a raw table into numbers."""

import tracemalloc
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from sk_bpnet._encoding.column import Column
from sk_bpnet._encoding.learning import learn_schema
from sk_bpnet._encoding.schema import Schema
from sk_bpnet._validation.cells import Kind
from sk_bpnet._validation.frames import as_table, shape

pytestmark = pytest.mark.filterwarnings("error")
# Short and long columns are read in different ways.
both_lengths = pytest.mark.parametrize("repeats", [3, 100])


def joined(schema, blocks):
    used = [j for j, column in enumerate(schema.features) if column.kind != Kind.LEFT_OUT]
    positions = np.concatenate([block.columns for block in blocks])
    assert sorted(positions) == used
    return np.hstack([block.values.astype(float) for block in blocks])[:, positions.argsort()]


def learn(X, counts=None, named=()):
    table = as_table(X)
    counts = np.ones(shape(table)[0]) if counts is None else np.array(counts, float)
    schema, blocks = learn_schema(table, counts, named)
    return schema, joined(schema, blocks)


def read(schema, X):
    rebuilt = Schema([Column(name, str(kind), *rest) for name, kind, *rest in schema.columns])
    return joined(schema, rebuilt.read(as_table(X)))


def in_pandas(dtype=None):
    return lambda cells: pd.DataFrame({"a": pd.Series(cells, dtype=dtype)})


def in_polars(dtype=None):
    return lambda cells: pl.DataFrame({"a": pl.Series(cells, dtype=dtype)})


def in_arrow(dtype=None):
    return lambda cells: pa.table({"a": pa.chunked_array([cells[:2], cells[2:]], dtype)})


def in_lists(cells):
    return [[cell] for cell in cells]


frame = in_pandas()
ANY = [frame, in_pandas(object), in_polars(), lambda cells: pa.table({"a": cells}), in_lists]
DICTIONARY = pa.dictionary(pa.int8(), pa.string())
TEXT = [
    *ANY,
    *map(in_pandas, ["string", "category", pd.ArrowDtype(pa.string()), pd.ArrowDtype(DICTIONARY)]),
    in_pandas(pd.CategoricalDtype(["unused", "b", "", "a"])),
    *map(in_polars, [pl.Categorical, pl.Enum(["unused", "b", "", "a"])]),
    *map(in_arrow, [DICTIONARY, pa.large_string(), pa.string_view(), pa.binary()]),
    lambda cells: in_polars(pl.Categorical)(cells).to_arrow(),
    lambda cells: np.array([[cell or ""] for cell in cells]),
]


@both_lengths
@pytest.mark.parametrize("form", TEXT)
def test_text_is_matched_by_value(form, repeats):
    X = form(["b", None, "a", ""] * repeats)
    schema, values = learn(X)
    assert schema.columns[0].levels == ("a", "b")
    assert_array_equal(values[:, 0], [1, nan, 0, nan] * repeats)
    assert_array_equal(read(schema, X), values)
    assert_array_equal(read(schema, frame(["new", "b"])), [[2], [1]])


MOMENT = datetime(2001, 9, 9, 1, 46, 40, 123000)
ZONED = MOMENT.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=9)))
SPAN = timedelta(seconds=-1.25)
DATES = [in_pandas("M8[ns]"), in_polars(pl.Datetime("ms")), in_arrow(pa.timestamp("ns", "UTC"))]
CELLS = [
    (2.5, Kind.NUMBER, 2.5, [in_pandas("Float32"), in_pandas("Sparse[float]")]),
    (7, Kind.NUMBER, 7, [in_pandas("Int8"), in_pandas("int64[pyarrow]"), in_polars(pl.Int128)]),
    (Decimal("0.1"), Kind.NUMBER, 0.1, []),
    (True, Kind.BOOLEAN, 1, [in_pandas("boolean"), in_pandas("bool[pyarrow]")]),
    (MOMENT, Kind.DATE, 1e9 + 0.123, [*DATES, in_pandas("timestamp[ms][pyarrow]")]),
    (ZONED, Kind.DATE, 1e9 + 0.123, [in_pandas(pd.ArrowDtype(pa.timestamp("ms", "Asia/Tokyo")))]),
    (
        date(1969, 12, 30),
        Kind.DATE,
        -172800,
        [in_pandas("period[D]"), in_pandas("date32[pyarrow]")],
    ),
    (time(1, 0, 1, 500000), Kind.TIME, 3601.5, []),
    (SPAN, Kind.DURATION, -1.25, [in_pandas("m8[ns]"), in_polars(pl.Duration("ms"))]),
]


@both_lengths
@pytest.mark.parametrize(
    ("cell", "kind", "number", "form"),
    [(*case, form) for *case, forms in CELLS for form in ANY + forms],
)
def test_a_cell_is_the_same_number_in_any_container(cell, kind, number, form, repeats):
    X = form([cell, None] * repeats)
    schema, values = learn(X)
    assert schema.columns[0].kind is kind
    assert_array_equal(values[:, 0], [number, nan] * repeats)
    assert_array_equal(read(schema, X), values)


def test_every_mark_of_a_missing_value_is_one():
    missing = [None, nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")]
    assert_array_equal(learn(in_lists([3, *missing]))[1][:, 0], [3] + [nan] * 6)
    for cells, first in [([3, 4], 3), (["a", "b"], 0), (np.array([3, 4], "M8[s]"), 3)]:
        assert_array_equal(learn(np.ma.array(cells, mask=[0, 1])[:, None])[1], [[first], [nan]])


def test_unlike_numeric_dtypes_are_read_together():
    X = pl.DataFrame({"a": [-1, 2], "b": [True, None], "c": pl.Series([3, 4], dtype=pl.UInt64)})
    for table in (X, X.to_arrow(), X.to_pandas()):
        assert_array_equal(learn(table)[1], [[-1, 1, 3], [2, nan, 4]])
    for table in (X[:, :2], X[:, :2].to_arrow()):
        schema, values = learn(table)
        assert [column.kind for column in schema.columns] == ["number", "boolean"]
        assert_array_equal(values, [[-1, 1], [2, nan]])


def test_a_mixed_list_keeps_its_numbers():
    schema, values = learn([[1.5, "b", True], [2, "a", False]])
    assert [column.kind for column in schema.columns] == ["number", "category", "boolean"]
    assert_array_equal(values, [[1.5, 1, 1], [2, 0, 0]])


def test_common_levels_come_first_and_ties_go_by_value():
    [column] = learn(frame(["z"] * 95 + ["b"] * 3 + ["c"] * 2 + ["a"]))[0].columns
    assert (column.levels, column.n_common) == (("b", "z", "a", "c"), 2)
    names = [f"n{i:03}" for i in range(100)]
    schema, values = learn(frame(names[::-1] * 3 + ["n099"]))
    assert schema.columns[0].levels == (*names[:63], "n099", *names[63:99])
    assert schema.columns[0].n_common == 64
    assert_array_equal(values[:2, 0], [63, 99])
    assert_array_equal(read(schema, frame(["n063", "new", None])), [[64], [100], [nan]])


def test_counts_equal_repeats_in_any_order():
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 4, 300)
    X = pd.DataFrame({"town": [f"t{i}" for i in rng.integers(0, 120, 300)]})
    X["text in dropped rows"] = [i if count else "?" for i, count in enumerate(counts)]
    X["infinite in dropped rows"] = np.where(counts, 1, np.inf)
    X["only in dropped rows"] = np.where(counts, nan, 1)
    X["repeated identifier"] = [f"id{i}" for i in range(300)]
    repeated = X.iloc[rng.permutation(np.repeat(np.arange(300), counts))]
    assert learn(X, counts)[0].columns == learn(repeated)[0].columns


def test_fractional_counts_do_not_depend_on_their_order():
    for counts in ([0.3, 2.4, 0.3], [0.3, 0.3, 2.4]):
        assert learn(frame([*"aaab"]), [*counts, 99])[0].columns[0].levels == ("a", "b")


@pytest.mark.parametrize("named", [["b"], [1], np.array([False, True, False])])
def test_named_numbers_are_categories(named):
    schema, values = learn(pd.DataFrame({"a": [1, 2], "b": [7.0, 0.5], "c": [3, 4]}), named=named)
    assert repr(schema.columns[1].levels) == "(0.5, 7)"
    assert_array_equal(values, [[1, 1, 3], [2, 0, 4]])
    assert_array_equal(read(schema, np.array([[0, 7, 5], [0, 8, 6]])), [[0, 1, 5], [0, 2, 6]])


@both_lengths
def test_a_categorical_dtype_may_hold_more_than_text(repeats):
    numbers = pa.table({"a": pa.array([5, None, 2] * repeats).dictionary_encode()})
    for X in (numbers, numbers.to_pandas()):
        assert learn(X)[0].columns[0].levels == (2, 5)
    assert learn(frame(pd.cut([1, 3] * repeats, [0, 2, 4])))[0].columns[0].levels[0] == "(0, 2]"


@pytest.mark.parametrize("named", [["z"], [1], [-1], [0.0], [True, False], ["a", 0]])
def test_bad_categorical_features_are_refused(named):
    with pytest.raises(ValueError, match="categorical_features"):
        learn(frame([1, 2]), named=named)


@pytest.mark.parametrize(
    ("pattern", "last", "shown"),
    [("{}.5", odd, odd) for odd in ["#DIV/0!", "?"]]
    + [(p, p.format(11), p.format(10)) for p in ["{}", "{},5", "{},000.5", "${}", "{} €", "{}%"]]
    + [(p, p.format(11), p.format(10)) for p in ["{}kg", "{}g", "USD {}", "{} months", "{}°C"]],
)
def test_numbers_held_as_text_are_refused(pattern, last, shown):
    cells = [pattern.format(i) for i in range(10, 23)] * 20 + [last]
    for form in ANY:
        with pytest.raises(ValueError, match=r"Column '(a|x0)'.*categorical_features") as error:
            learn(form(cells))
        assert repr(shown) in str(error.value)
    assert learn(frame(cells), named=[0])[0].columns[0].n_common == 13
    assert learn(in_pandas("category")(cells))[0].columns[0].n_common == 13


def test_few_numbers_and_codes_are_categories():
    tickets = [f"PC {i}" if i % 4 == 0 else str(i) for i in range(100)]
    for cells in (["2", "4", "more"], [2, 4, "more"], [*map(str, range(12)), "?"], tickets):
        assert learn(frame(cells * 3))[0].columns[0].kind is Kind.CATEGORY


def test_distinct_text_is_left_out_with_one_warning():
    X = pd.DataFrame({"id": [f"u{i}" for i in range(20)], "n": range(20)})
    X["code"] = [f"{i:05}" for i in range(20)]
    with pytest.warns(UserWarning, match="'id', 'code'") as caught:
        schema, values = learn(X)
    assert len(caught) == 1
    assert_array_equal(values[:, 0], range(20))
    assert_array_equal(read(schema, X.assign(id=1.5)), values)
    assert learn(X[:19])[1].shape == (19, 3)
    with pytest.raises(ValueError, match=r"no column.*'id'"):
        learn(X[["id"]])


KINDS = [2.5, "x", MOMENT, time(1), SPAN]


@pytest.mark.parametrize("before", [*KINDS, True])
def test_another_kind_is_refused_but_missing_values_are_not(before):
    schema, _ = learn(frame([before]))
    for now in (cell for cell in KINDS if cell is not before):
        with pytest.raises(ValueError, match=r"Column 'a' (held|is one of dates)"):
            read(schema, frame([now]))
    forms = [*ANY, *map(in_pandas, [float, "string", "M8[s]", "category"]), in_polars(pl.String)]
    for form in forms:
        for n_rows in (1, 200):
            assert np.isnan(read(schema, form([None] * n_rows))).all()


def test_booleans_may_come_back_as_numbers():
    assert_array_equal(read(learn(frame([True]))[0], frame([0, 1, nan])), [[0], [1], [nan]])


def test_a_column_of_missing_values_takes_any_kind_later():
    schema, _ = learn([[1, nan, 2]])
    for cell in KINDS:
        assert_array_equal(read(schema, [[3, cell, 4]]), [[3, 4]])


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([1, 2], ValueError, "Reshape your data"),
        (np.ones((2, 2, 2)), ValueError, "dim 3"),
        (np.ones((2, 0)), ValueError, r"0 feature\(s\) \(shape="),
        (pl.DataFrame({"a": []}), ValueError, r"0 sample\(s\)"),
        ([[1j]], ValueError, "Complex data not supported"),
        (frame([1j]), ValueError, "Complex data not supported"),
        ([[1, {}]], TypeError, "'x1'.*argument must be .* string.* number"),
        *[(form([[1]] * 200), TypeError, "'a'.*list") for form in ANY[:4]],
        (pl.LazyFrame({"a": [1]}), TypeError, "collect"),
        (frame([1, MOMENT]), ValueError, "'a' mixes dates and numbers"),
        (frame([nan]), ValueError, "no column"),
        *[(form([nan, -np.inf]), ValueError, "infinity in column '(a|x0)'") for form in ANY],
    ],
)
def test_what_cannot_be_read_is_refused(X, error, message):
    with pytest.raises(error, match=message):
        learn(X)


def test_names_need_not_be_strings_or_distinct():
    X = pd.DataFrame([[1, "a", 2]], columns=[0, "b", "b"])
    schema, values = learn(X)
    assert [column.name for column in schema.columns] == ["0", "b", "b"]
    assert_array_equal(values, [[1, 0, 2]])


@pytest.mark.parametrize(
    ("form", "n_blocks"),
    [
        (np.asarray, 1),
        (pd.DataFrame, 1),
        (lambda X: pd.DataFrame(X).astype({3: np.float32}), 20),
        (pl.DataFrame, 20),
        (lambda X: pl.DataFrame(X).to_arrow(), 20),
    ],
)
def test_large_numeric_tables_are_not_copied(form, n_blocks):
    X = np.arange(400_000.0).reshape(-1, 20)
    table, counts = form(X), np.ones(len(X))
    learn(table)  # libraries import some of their parts on first use
    tracemalloc.start()
    schema, blocks = learn_schema(table, counts, ())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * X.nbytes
    assert len(blocks) == n_blocks
    assert_array_equal(joined(schema, blocks), X)
