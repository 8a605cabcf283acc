from datetime import time

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skl2onnx
from helpers import small
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sk_bpnet import BPRegressor, Standardizer
from sk_bpnet.export import to_onnx

TARGETS = {
    "binary": lambda y: y % 2,
    "boolean": lambda y: y == 1,
    "multiclass": lambda y: np.int16(10 * y - 5),
    "floats": lambda y: 2.0 * y,
    "text": lambda y: np.array(["é", "花", "b"])[y],
    "objects": lambda y: pd.Series(np.where(y == 1, "yes", "no")),
    "multilabel": lambda y: np.column_stack([y > 0, y > 1]),
}


def regressor(**params):
    return BPRegressor(hidden_layer_sizes=16, max_iter=10, random_state=0, **params)


def run(graph, *values):
    session = InferenceSession(graph.SerializeToString())
    names = [node.name for node in session.get_inputs()]
    return session.run(None, dict(zip(names, values, strict=True)))


def by_column(frame):
    return [frame[[name]].to_numpy() for name in frame]


def assert_agrees(model, X, feed=None):
    graph = to_onnx(model, X)
    onnx.checker.check_model(graph, full_check=True)
    assert [output.name for output in graph.graph.output] == ["label", "probabilities"]
    labels, proba = InferenceSession(graph.SerializeToString()).run(None, feed or {"X": X})
    assert_allclose(proba, model.predict_proba(X), atol=1e-4)
    assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh"])
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_every_activation_loss_and_target(iris, activation, loss, target):
    X, y = iris
    model = small(hidden_layer_sizes=(8, 5), activation=activation, loss=loss).fit(X, target(y))
    assert_agrees(model, X)
    assert_agrees(model, np.float32(X))


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize(
    "params",
    [{}, {"squash": None}, {"hidden_layer_sizes": ()}, {"encoding": "plain"}, {"dtype": "float64"}],
)
def test_large_values(iris, loss, params):
    X = iris[0] + 1e9
    model = small(loss=loss, **params).fit(X, iris[1])
    assert_agrees(model, np.vstack([X, X + 30, X * 1e200]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("with_mean", [True, False])
def test_a_pipeline(iris, dtype, with_mean):
    X, y = iris[0].astype(dtype), iris[1]
    pipeline = make_pipeline(Standardizer(with_mean=with_mean), PCA(3), small(standardize=False))
    assert_agrees(pipeline.fit(X, y), X)


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.coo_array, np.int32, np.ndarray.tolist])
def test_other_samples_give_one_float64_matrix(iris, form):
    X = np.rint(10 * iris[0])
    assert_agrees(small().fit(form(X), iris[1]), form(X), {"X": X})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_frame_with_text_and_gaps(iris, dtype):
    frame = pd.DataFrame(iris[0].astype(dtype), columns=list("abcd"))
    frame["size"], frame["count"] = np.where(frame["c"] > 4, "large", "small"), np.arange(150) % 7
    frame.loc[::9, "a"] = np.nan
    columns = make_column_transformer(
        (OneHotEncoder(), ["size"]), (SimpleImputer(), list("abcd")), (Standardizer(), ["count"])
    )
    feed = {name: frame[[name]].to_numpy() for name in frame}
    assert_agrees(make_pipeline(columns, small()).fit(frame, iris[1]), frame, feed)


@pytest.mark.parametrize(
    ("marker", "dtype", "offset"),
    [(np.nan, np.float64, 1e6), (-999.9, np.float64, 1e6), (-999.9, np.float32, 0)],
)
@pytest.mark.parametrize("add_indicator", [False, True])
def test_an_imputer_keeps_its_digits_and_its_indicators(iris, add_indicator, marker, dtype, offset):
    X = (iris[0] + offset).astype(dtype)
    X[::7, 2] = marker
    imputer = SimpleImputer(missing_values=marker, add_indicator=add_indicator)
    assert_agrees(make_pipeline(imputer, small()).fit(X, iris[1]), X)


def test_a_polars_frame_with_imputed_text(iris):
    size = np.where(iris[0][:, 2] > 4, "large", np.where(iris[0][:, 2] > 2, "?", "small"))
    frame = pl.DataFrame({"size": size, "width": iris[0][:, 3]})
    text = make_pipeline(
        SimpleImputer(missing_values="?", strategy="most_frequent"),
        OneHotEncoder(sparse_output=False),
    )
    columns = make_column_transformer((text, ["size"]), remainder="passthrough")
    feed = {name: frame[name].to_numpy()[:, None] for name in frame.columns}
    assert_agrees(make_pipeline(columns, small()).fit(frame, iris[1]), frame, feed)


def test_refusals(iris):
    with pytest.raises(NotFittedError):
        to_onnx(small(), iris[0])
    with pytest.raises(ValueError, match="X has 2 features"):
        to_onnx(small().fit(*iris), iris[0][:, :2])
    with pytest.raises(ValueError, match="model that holds one; got LogisticRegression"):
        to_onnx(LogisticRegression(max_iter=500).fit(*iris), iris[0])


@pytest.fixture
def raw():
    """Return a table with every kind of column, and a real-valued target."""
    rng, n = np.random.default_rng(0), 400
    seconds = rng.integers(0, 3600, n)
    table = pd.DataFrame(
        {
            "plan": rng.choice(np.array(["basic", "prö", None]), n),
            "spend": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(3, 1, n)),
            "new": rng.random(n) < 0.5,
            "agreed": pd.array(rng.choice(np.array([True, False, None]), n), "boolean"),
            "visits": rng.poisson(3, n).astype(np.int16),
            "joined": pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(seconds, "s"),
            "waited": pd.to_timedelta(rng.integers(0, 10**6, n), "ms"),
            "called": [time(hour, 30) for hour in rng.integers(0, 24, n)],
            "shop": pd.Categorical(2**60 + rng.integers(0, 3, n)),
            "rate": pd.Categorical(rng.choice([0.1, 0.1 + 1e-12, 2, np.nan], n)),
            "doors": rng.choice(np.array([2, 4, "more"], object), n),
            "empty": np.nan,
            "id": [f"c{i}" for i in range(n)],
        }
    )
    table.loc[0, "plan"], table.loc[::11, ["joined", "waited", "called"]] = "gold", None
    return table, seconds / 1000 + table["plan"].isna() + table["shop"].cat.codes


def as_documented(table):
    return by_column(
        table.assign(
            plan=table["plan"].fillna(""),
            agreed=table["agreed"].astype(float),
            joined=(table["joined"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds(),
            waited=table["waited"].dt.total_seconds(),
            called=[t.hour * 3600 + t.minute * 60 if t else np.nan for t in table["called"]],
            shop=table["shop"].astype(np.int64),
            rate=table["rate"].astype(float),
            doors=table["doors"].map(str),
        )
    )


WRAPPERS = {
    "alone": lambda model: model,
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "calibrated pipeline": lambda model: CalibratedClassifierCV(make_pipeline(model), cv=2),
    "voting": lambda model: VotingClassifier(
        [("a", model), ("b", small(mc=0))], voting="soft", weights=[1, 3]
    ),
    "search": lambda model: RandomizedSearchCV(model, {"mc": [0, 0.5]}, n_iter=2, cv=2),
    "search as a step": lambda model: make_pipeline(GridSearchCV(model, {"mc": [0.5]}, cv=2)),
}


@pytest.mark.filterwarnings("ignore:Text that is nearly all distinct")
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_raw_table_with_gaps_and_levels_that_the_sample_lacks(raw, wrap):
    table, y = raw
    model = wrap(small()).fit(table, np.where(y > 3, "left", "stayed"))
    graph = to_onnx(model, table)
    assert [node.name for node in graph.graph.input] == list(table)
    table.loc[:20, "plan"], table.loc[10:30, "spend"] = "platinum", -1e12
    table["shop"] = table["shop"].cat.rename_categories({2**60: 7})
    table["rate"] = table["rate"].cat.rename_categories({2: 3})
    labels, proba = run(graph, *as_documented(table))
    assert_allclose(proba, model.predict_proba(table), atol=1e-4)
    assert_array_equal(labels, model.predict(table))


@pytest.mark.filterwarnings("ignore:Text that is nearly all distinct")
@pytest.mark.parametrize("voting", [False, True])
def test_a_regressor_on_a_raw_table(raw, voting):
    model = VotingRegressor([("a", regressor()), ("b", regressor(mc=0))]) if voting else regressor()
    [values] = run(to_onnx(model.fit(*raw), raw[0]), *as_documented(raw[0]))
    assert_allclose(values[:, 0], model.predict(raw[0]), atol=1e-4)


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_give_the_same_inputs(raw, form):
    table = raw[0].drop(columns=["shop", "rate", "doors", "id"])
    model = regressor().fit(table, raw[1])
    assert to_onnx(model, form(table)).graph.input == to_onnx(model, table).graph.input


def test_text_stays_text_though_the_sample_shows_only_gaps(raw):
    table = raw[0][["plan", "spend"]]
    model = regressor().fit(table, raw[1])
    graph = to_onnx(model, table[table["plan"].isna()])
    [values] = run(graph, *by_column(table.fillna({"plan": ""})))
    assert_allclose(values[:, 0], model.predict(table), atol=1e-4)


def test_the_spelling_of_names(iris):
    names = ["spend (EUR)", "größe", "花", "2nd", "a b", "a-b", "c++", "", "label"]
    frame = pd.DataFrame(iris[0][:, [0, 1, 2, 3, 0, 1, 2, 3, 0]], columns=names).assign(text="a")
    graph = to_onnx(small().fit(frame, iris[1]), frame).graph
    spelled = ["spend__EUR_", "größe", "花", "_2nd", "a_b", "a_b1", "c++", "_", "label1", "text"]
    assert [node.name for node in graph.input] == spelled
    assert [node.name for node in graph.output] == ["label", "probabilities"]


def test_a_matrix_with_gaps_categories_and_an_empty_column(iris):
    X = np.column_stack([np.full(150, np.nan), np.arange(150) % 4 / 10, iris[0]])
    X[::7, 1:3] = np.nan
    model = small(categorical_features=[1]).fit(X, iris[1])
    X[::5, 1], X[::9, 4] = 9, np.nan
    assert_agrees(model, X)


def test_a_model_of_sparse_rows_takes_gaps(iris):
    X = iris[0].copy()
    X[::7, 2] = np.nan
    assert_agrees(small().fit(sparse.csr_array(X), iris[1]), X)


def test_edited_weights_are_exported(iris):
    model = small().fit(*iris)
    model.coefs_ = [-coef for coef in model.coefs_]
    assert_agrees(model, iris[0])


def test_a_wide_table_takes_no_more_nodes_and_its_layers_stay_float32():
    X = np.tile(np.random.default_rng(0).lognormal(size=(300, 2)), 50)  # scaled in the same way
    models = [regressor(dtype="float32").fit(X[:, :n], X[:, 0]) for n in (2, 100)]
    narrow, wide = (to_onnx(m, X[:, : m.n_features_in_]).graph for m in models)
    assert len(wide.node) == len(narrow.node)
    weights = {node.input[1] for node in wide.node if node.op_type == "Gemm"}
    assert {t.data_type for t in wide.initializer if t.name in weights} == {onnx.TensorProto.FLOAT}


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("targets", [3, [3], [2, 3]], ids=str)
@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-20), (1e9, 1)])
def test_every_loss_and_shape_of_a_regressor(iris, loss, targets, offset, unit):
    X = np.float32(iris[0][:, :2])
    y = iris[0][:, targets] * unit + (0 if loss == "poisson" else offset)
    model = regressor(loss=loss).fit(X, y)
    graph = to_onnx(model, X[:1])
    onnx.checker.check_model(graph, full_check=True)
    assert_allclose(run(graph, X)[0], model.predict(X).reshape(150, -1), rtol=0, atol=1e-4 * unit)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "wrap",
    [*WRAPPERS.values(), lambda model: BaggingClassifier(model, 2, random_state=0)],
    ids=[*WRAPPERS, "bagging"],
)
def test_a_model_that_holds_a_classifier(iris, wrap, dtype):
    X = iris[0].astype(dtype)
    model = wrap(small()).fit(X, iris[1])
    labels, proba = run(to_onnx(model, X), X)
    assert_allclose(proba, model.predict_proba(X), atol=1e-4)
    assert_array_equal(labels, model.predict(X))


def test_documents_go_in_as_one_column_of_text():
    texts = ["free prize", "meeting at noon", "a prize at noon"] * 10
    model = make_pipeline(CountVectorizer(lowercase=False), small()).fit(texts, [0, 1, 2] * 10)
    proba = run(to_onnx(model, texts), np.array(texts, object)[:, None])[1]
    assert_allclose(proba, model.predict_proba(texts), atol=1e-4)


def test_a_stack_of_regressors(iris):
    X = np.float32(iris[0])
    model = StackingRegressor([("a", regressor()), ("b", Ridge())], cv=2).fit(X, iris[1])
    assert_allclose(run(to_onnx(model, X), X)[0][:, 0], model.predict(X), atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("steps", [None, [Standardizer()]])
def test_skl2onnx_itself_converts_a_calibrated_model(iris, n_classes, steps):
    X, inner = np.float32(iris[0]), make_pipeline(*steps, small()) if steps else small()
    model = CalibratedClassifierCV(inner, cv=2).fit(X, iris[1] % n_classes)
    graph = skl2onnx.to_onnx(model, X, options={"zipmap": False}, target_opset=18)
    assert_allclose(run(graph, X)[1], model.predict_proba(X), atol=1e-4)


def test_raw_scores_on_request(iris):
    model = small().fit(*iris)
    graph = skl2onnx.to_onnx(model, iris[0], options={"raw_scores": True}, target_opset=18)
    assert_allclose(run(graph, iris[0])[1], model.decision_function(iris[0]), atol=1e-4)


class Shifted(Standardizer):
    """A step whose converter, which is its parent's, is wrong."""

    def transform(self, X, copy=None):
        return super().transform(X) + 1


@pytest.mark.parametrize("last", [small(), regressor()], ids=["classifier", "regressor"])
def test_a_graph_that_disagrees_is_refused_and_the_step_named(iris, last, monkeypatch):
    aliases = skl2onnx._supported_operators.sklearn_operator_name_map
    monkeypatch.setitem(aliases, Shifted, aliases[Standardizer])
    model = make_pipeline(StandardScaler(), Shifted(), last).fit(*iris)
    with pytest.raises(ValueError, match=r"Pipeline > Shifted 'shifted': the graph's \w+ differ"):
        to_onnx(model, iris[0])


def test_a_step_without_a_converter_is_named_at_any_depth(iris):
    frame = pd.DataFrame(iris[0], columns=list("abcd"))
    columns = make_column_transformer((Standardizer(), ["a"]), (FunctionTransformer(abs), ["b"]))
    model = CalibratedClassifierCV(make_pipeline(columns, small()), cv=2).fit(frame, iris[1])
    with pytest.raises(ValueError, match=r"Pipeline > ColumnTransformer .* > FunctionTransformer"):
        to_onnx(model, frame)


def test_an_encoder_that_would_score_a_gap_as_unseen_is_refused(raw):
    table = raw[0][["plan", "visits"]]
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["plan"]))
    with pytest.raises(ValueError, match="> OneHotEncoder"):
        to_onnx(make_pipeline(columns, regressor()).fit(table, raw[1]), table)
