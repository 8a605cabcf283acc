"""Frames with text, missing values and dates go straight in, and keep every guarantee."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from helpers import (
    answers,
    assert_same_weights,
    layers_of,
    peak_bytes,
    reopened,
    run_python,
    small,
    small_regressor,
    train_on_chunk,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sk_bpnet import BPClassifier, BPRegressor

either_estimator = pytest.mark.parametrize("make", [small, small_regressor])
START = np.datetime64("2021-03-01", "us")


@pytest.fixture
def parcels():
    """Return a frame, and a class of 0 to 2 that counts two causes of delay."""
    rng, n = np.random.default_rng(0), 900
    carriers = np.array(["road", "rail", "air", "mule", None])
    frame = pd.DataFrame(
        {
            "carrier": rng.choice(carriers, n, p=[0.4, 0.3, 0.147, 0.003, 0.15]),
            "mass (kg)": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(1, 1.5, n)),
            "fragile": rng.random(n) < 0.3,
            "items": rng.integers(1, 6, n),
            "sent": START + rng.integers(700, size=n).astype("timedelta64[D]"),
        }
    )
    return frame, (1 * frame["carrier"].isna() + (frame["mass (kg)"] > 5)).to_numpy()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator", [BPClassifier, BPRegressor])
def test_the_defaults_learn_from_text_and_missing_values(parcels, estimator):
    X, y = parcels
    score = estimator(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:])
    assert score > (0.95 if estimator is BPClassifier else 0.85)


@either_estimator
def test_a_stream_of_frames_is_learned(parcels, make):
    (X, y), model = parcels, make(hidden_layer_sizes=64)
    for start in [*range(0, 600, 100)] * 15:
        train_on_chunk(model, X[start : start + 100], y[start : start + 100])
    assert model.score(X[600:], y[600:]) > (0.92 if make is small else 0.75)


@either_estimator
def test_whole_weights_equal_repeated_rows(parcels, make):
    X, y = parcels
    counts = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.random.default_rng(1).permutation(np.arange(len(y)).repeat(counts))
    weighted, repeated = make(max_iter=30).fit(X, y, counts), make(max_iter=30)
    repeated.fit(X.iloc[rows], y[rows])
    assert_array_equal(weighted.input_names_, repeated.input_names_)
    assert_allclose(answers(weighted, X), answers(repeated, X), rtol=1e-7, atol=1e-9)


@either_estimator
def test_the_order_of_the_rows_does_not_matter(parcels, make):
    X, y = parcels
    rows = np.random.default_rng(0).permutation(len(y))
    assert_same_weights(make(max_iter=30).fit(X, y), make(max_iter=30).fit(X.iloc[rows], y[rows]))


@pytest.mark.parametrize("seed", range(3))
def test_nor_does_it_when_equal_rows_have_different_labels(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.choice(list("abcdef"), 600) for name in "uvw"})
    y, rows = rng.integers(3, size=600), rng.permutation(600)
    assert_same_weights(small(max_iter=30).fit(X, y), small(max_iter=30).fit(X.iloc[rows], y[rows]))


@either_estimator
@pytest.mark.parametrize("epochs", [1, 7])
def test_resuming_through_pickles_is_exact(parcels, make, epochs):
    """The run is long enough to pass the stages in which the penalty is tuned."""
    whole, parts = make(max_iter=42).fit(*parcels), make(max_iter=epochs, warm_start=True)
    for _ in range(42 // epochs):
        parts = reopened(parts.fit(*parcels))
    assert_same_weights(parts, whole)
    assert (parts.loss_curve_, parts.l2_) == (whole.loss_curve_, whole.l2_)


@either_estimator
def test_a_stream_goes_on_exactly_after_pickling(parcels, make):
    (X, y), kept, stored = parcels, make(), make()
    for rows in np.split(np.arange(900), [200, 201, 500, 510]):
        train_on_chunk(kept, X.iloc[rows], y[rows])
        stored = reopened(train_on_chunk(stored, X.iloc[rows], y[rows]))
    assert_array_equal(answers(stored, X), answers(kept, X))


def test_a_pickle_opens_in_a_new_process(parcels, tmp_path):
    X, y = parcels
    model, path = small().fit(X, y), tmp_path / "model.pickle"
    pd.to_pickle((model, X[:20]), path)
    script = f"""
        import pandas
        model, X = pandas.read_pickle({str(path)!r})
        print(model.predict_proba(X).tolist())
    """
    assert run_python(script) == str(model.predict_proba(X[:20]).tolist())


LIBRARIES = {
    "pandas categories": lambda X: X.astype(
        {"carrier": pd.CategoricalDtype(["road", "unused", "mule", "rail", "air"])}
    ),
    "pandas nullable": lambda X: X.convert_dtypes(),
    "pandas on Arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "polars categories": lambda X: pl.from_pandas(X).cast({"carrier": pl.Categorical}),
    "Arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_every_library_gives_the_same_model(parcels, convert):
    X, y = parcels
    ours, other = small().fit(X, y), small().fit(convert(X), y)
    assert_same_weights(ours, other)
    assert_array_equal(other.feature_names_in_, X.columns)
    assert_array_equal(ours.predict_proba(convert(X)), other.predict_proba(X))


@pytest.mark.parametrize("container", [lambda X: X, lambda X: X.iloc[:, 1:4].to_numpy(float)])
def test_a_prediction_by_hand(parcels, container):
    X, y = container(parcels[0]), parcels[1]
    model = small(hidden_layer_sizes=(9, 5)).fit(X, y)
    inputs = model.network_inputs(X)
    assert inputs.shape[1] == len({*model.input_names_}) == len(model.coefs_[0]) > X.shape[1]
    assert model.n_features_in_ == X.shape[1]
    *_, hidden, sums = reference.forward(layers_of(model), inputs, "relu", "identity")
    assert_allclose(model.hidden_activations(X), hidden, atol=1e-12)
    assert_allclose(model.decision_function(X), sums, atol=1e-12)
    assert_allclose(model.predict_proba(X), reference.LINKS["softmax"](sums), atol=1e-5)


@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_a_prediction_by_hand_from_sparse_rows(digits, encoding):
    X = sparse.csr_array(digits[0])
    model = small(encoding=encoding).fit(X, digits[1])
    sums = reference.forward(layers_of(model), model.network_inputs(X), "relu", "identity")[-1]
    assert_allclose(model.decision_function(X), sums, atol=1e-10)
    assert len(model.input_names_) == 64


def test_each_input_is_named_after_the_column_that_moves_it(parcels):
    X, y = parcels
    model = small().fit(X, y)
    for column in X:
        moved = X.assign(**{column: X[column].to_numpy()[::-1]})
        changes = (model.network_inputs(moved) != model.network_inputs(X)).any(axis=0)
        assert changes.tolist() == [name.startswith(column) for name in model.input_names_]


def test_rare_and_unseen_levels_are_pooled_and_differ_from_a_missing_value(parcels):
    X, y = parcels
    model = small().fit(X, y)
    rows = X.iloc[[0] * 4].assign(carrier=["mule", "drone", None, "road"])
    rare, unseen, missing, common = model.network_inputs(rows).tolist()
    assert rare == unseen
    assert missing != rare != common != missing


@either_estimator
def test_missing_values_may_come_in_columns_that_had_none(parcels, make):
    X, y = parcels
    model = make().fit(X, y)
    holes = X.assign(fragile=None, items=np.nan, sent=pd.NaT)
    assert np.isfinite(answers(model, holes)).all()
    assert np.isfinite(answers(train_on_chunk(model, holes, y), X)).all()


def test_masked_cells_are_missing_values(iris):
    X, y = iris
    hidden = np.random.default_rng(0).random(X.shape) < 0.2
    masked, missing = np.ma.array(X, mask=hidden), np.where(hidden, np.nan, X)
    model = small().fit(masked, y)
    assert_same_weights(model, small().fit(missing, y))
    assert_array_equal(model.predict_proba(masked), model.predict_proba(missing))


def test_a_moment_is_the_same_in_any_unit_or_zone(parcels):
    X = parcels[0][["sent"]]
    y, zoned = X["sent"] > X["sent"].median(), X["sent"].dt.tz_localize("UTC")
    model = small().fit(zoned.to_frame(), y)
    assert model.score(zoned.to_frame(), y) > 0.97
    frames = [zoned.dt.tz_convert("America/Lima").to_frame(), zoned.dt.as_unit("s").to_frame()]
    frames += [
        pl.from_pandas(X).cast(kind) for kind in (pl.Datetime("ns"), pl.Datetime("ms"), pl.Date)
    ]
    for frame in frames:
        assert_allclose(
            model.network_inputs(frame), model.network_inputs(zoned.to_frame()), atol=1e-9
        )
    for frame in frames[1:]:
        assert_allclose(small().fit(frame, y).predict_proba(X), model.predict_proba(X), atol=1e-6)


def test_categories_of_pure_noise_do_not_drown_the_signal():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(3000, 5)), columns=list("abcde"))
    y = X["a"] * X["b"] + X["c"] / 2 > rng.normal(0, 0.2, 3000)
    for name in ("shop", "clerk"):
        X[name] = pd.Series(rng.integers(100, size=3000)).map("no. {}".format)
    model = BPClassifier(random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) >= 0.87


def test_any_number_of_levels_stays_cheap():
    codes = np.arange(60_000) % 3000
    X = pd.DataFrame({"shop": pd.Categorical(codes)})
    assert len(small(max_iter=1).fit(X, codes % 2).input_names_) < 1000


@pytest.mark.parametrize("odd", ["#DIV/0!", "n/a", "1,5"])
def test_measurements_held_as_text_are_refused(parcels, odd):
    X, y = parcels
    X["price"] = [odd, *(f"{k / 7:.2f}" for k in range(len(y) - 1))]
    with pytest.raises(ValueError, match="'price'") as raised:
        small().fit(X, y)
    assert odd in str(raised.value)
    assert "categorical_features" in str(raised.value)


def test_an_identifier_is_left_out_with_one_warning(parcels):
    X, y = parcels
    tagged = X.assign(tag=[f"P-{k:x}" for k in range(len(y))])
    with pytest.warns(UserWarning, match="'tag'") as caught:
        model = small().fit(tagged, y)
    assert len(caught) == 1
    assert_array_equal(model.input_names_, small().fit(X, y).input_names_)
    assert_array_equal(model.predict_proba(tagged.assign(tag="?")), model.predict_proba(tagged))


def test_what_predict_says_of_a_changed_column(parcels):
    X, y = parcels
    model = small().fit(X, y)
    for column, cell in [("items", "many"), ("sent", 3.5), ("mass (kg)", np.inf)]:
        with pytest.raises(ValueError, match=column[:4]):
            model.predict(X.assign(**{column: cell}))


def test_given_start_weights_imply_one_input_for_each_column(iris):
    start = [np.zeros((4, 3))], [np.zeros(3)]
    model = small(hidden_layer_sizes=(), init=start, squash=None).fit(*iris)
    assert_allclose(model.network_inputs(iris[0]), model.standardizer_.transform(iris[0]))


@either_estimator
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_large_raw_frame_takes_less_memory_than_a_copy_in_float64(make, library):
    rng, n_rows, n_columns = np.random.default_rng(0), 60_000, 100
    columns = {f"x{j}": rng.normal(size=n_rows) for j in range(n_columns - 4)}
    columns["x0"][::7] = np.nan
    columns |= {name: rng.choice(list("abcdefgh"), n_rows) for name in ("p", "q", "r")}
    X, y = library(columns | {"flag": rng.random(n_rows) < 0.5}), np.arange(n_rows) % 2
    model = make(max_iter=1).fit(X[:100], y[:100])
    model.predict(X[:1])
    assert peak_bytes(lambda: model.fit(X, y)) < 0.75 * 8 * n_rows * n_columns


def test_relative_weights_do_not_turn_identifiers_into_levels():
    y = np.arange(300) % 10 == 0
    frame = pd.DataFrame({"id": [f"c{i}" for i in range(300)], "x": y + np.sin(np.arange(300))})
    with pytest.warns(UserWarning, match="left out: 'id'"):
        model = small().fit(frame, y, sample_weight=np.where(y, 5, 0.55))
    assert all(name.startswith("x") for name in model.input_names_)


def test_numbers_with_a_unit_do_not_become_levels():
    frame = pd.DataFrame({"mass": [f"{50 + i % 40} kg" for i in range(300)]})
    with pytest.raises(ValueError, match="'mass' holds numbers as text"):
        small().fit(frame, np.arange(300) % 2)


def test_a_stream_names_a_column_that_its_first_chunk_leaves_empty():
    frame = pd.DataFrame({"a": [1.0, 2.0], "later": np.nan})
    with pytest.warns(UserWarning, match=r"only missing values in \['later'\]"):
        small().partial_fit(frame, [0, 1], classes=[0, 1])


def test_other_categorical_features_are_refused_on_a_later_call(iris):
    model = small().fit(*iris).set_params(categorical_features=[0])
    with pytest.raises(ValueError, match="categorical_features changed"):
        model.partial_fit(*iris)
