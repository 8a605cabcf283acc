import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from helpers import small
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sk_bpnet import Standardizer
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
@pytest.mark.parametrize("params", [{}, {"squash": None}, {"hidden_layer_sizes": ()}])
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


@pytest.mark.parametrize("marker", [np.nan, -1])
@pytest.mark.parametrize("add_indicator", [False, True])
def test_an_imputer_keeps_its_digits_and_its_indicators(iris, add_indicator, marker):
    X = iris[0] + 1e6
    X[::7, 2] = marker
    imputer = SimpleImputer(missing_values=marker, add_indicator=add_indicator)
    assert_agrees(make_pipeline(imputer, small()).fit(X, iris[1]), X)


def test_a_polars_frame_with_imputed_text(iris):
    size = np.where(iris[0][:, 2] > 4, "large", np.where(iris[0][:, 2] > 2, "?", "small"))
    frame = pl.DataFrame({"size": size, "width": iris[0][:, 3]})
    text = make_pipeline(
        SimpleImputer(missing_values="?", strategy="most_frequent"), OneHotEncoder()
    )
    columns = make_column_transformer((text, ["size"]), remainder="passthrough")
    feed = {name: frame[name].to_numpy()[:, None] for name in frame.columns}
    assert_agrees(make_pipeline(columns, small()).fit(frame, iris[1]), frame, feed)


def test_refusals(iris):
    with pytest.raises(NotFittedError):
        to_onnx(small(), iris[0])
    with pytest.raises(ValueError, match="X has 2 features"):
        to_onnx(small().fit(*iris), iris[0][:, :2])
    with pytest.raises(ValueError, match="Pipeline that ends in one; got LogisticRegression"):
        to_onnx(LogisticRegression(max_iter=500).fit(*iris), iris[0])
