"""Convert a model, and refuse a graph that fails its check, naming the step to blame."""

from collections.abc import Iterator
from contextlib import suppress
from textwrap import shorten

import narwhals.stable.v2 as nw
import skl2onnx
from onnx import ModelProto
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from .._typing import Array
from ._check import answers, check
from ._graph import keep_above_zero, tensor_type
from ._members import members, networks, unwrapped
from ._overrides import CONVERTERS, SHAPE_CALCULATORS
from ._sample import read_sample

_OPSETS = {"": 18, "ai.onnx.ml": 3}
_TEXT_OPSETS = {"": 20}  # the first that can split a string


def to_onnx(model: BaseEstimator, X: object) -> ModelProto:
    """Convert a fitted model to an ONNX graph, and check the graph on a sample.

    Parameters
    ----------
    model : estimator
        A fitted ``BPClassifier`` or ``BPRegressor``, or a Pipeline, search, calibration,
        threshold classifier or ensemble that holds one. skl2onnx must know its other parts.
    X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
        Sample rows, which set the inputs' types and on which the graph must agree with the
        model. Numbers and booleans alone give one dense matrix named ``X``, in float32 if the
        sample is, else in float64. Any other table, and a frame that goes into a
        ``ColumnTransformer``, gives an input of shape ``(n, 1)`` for each column, in order.

    Returns
    -------
    onnx_model : onnx.ModelProto
        A classifier's graph has the outputs ``label`` and ``probabilities``, which are those of
        ``predict`` and ``predict_proba``. A regressor's has one, with a column for each target.

    Raises
    ------
    ValueError
        If the model cannot be converted, or the graph does not load or disagrees on ``X``.
    """
    model = unwrapped(model)  # skl2onnx knows only one kind of search
    expected = answers(model, X)  # first, so that no fit or wrong columns get the usual error
    if not any(networks(model)):
        raise ValueError(
            "Expected a BPClassifier, a BPRegressor or a model that holds one; "
            f"got {type(model).__name__}."
        )
    try:
        return _checked_graph(model, X, expected)
    except Exception as error:  # skl2onnx and onnxruntime raise errors of every type
        culprit = " > ".join([type(model).__name__, *_path_to_fault(model, X)])
        raise ValueError(
            f"The model was not exported. The likely cause is {culprit}: "
            f"{shorten(str(error), 400)} ({type(error).__name__}). A step that only scales, "
            "imputes or encodes categories can be dropped, since the network does that itself."
        ) from error


def _checked_graph(model: BaseEstimator, X: object, expected: list[Array]) -> ModelProto:
    sample = read_sample(model, X)
    graph = skl2onnx.convert_sklearn(
        model,
        initial_types=list(
            zip(sample.names, map(tensor_type, next(sample.batches())), strict=True)
        ),
        target_opset=(_OPSETS | _TEXT_OPSETS) if sample.has_text_dates else _OPSETS,
        options={id(model): {"zipmap": False}} if is_classifier(model) else None,
        custom_conversion_functions=CONVERTERS,
        custom_shape_calculators=SHAPE_CALCULATORS,
    )
    if hasattr(model, "predict_proba"):
        keep_above_zero(graph.graph, graph.graph.output[1])
    check(graph, sample, model, expected)
    return graph


def _path_to_fault(model: BaseEstimator, X: object) -> list[str]:
    """Export each part by itself, and follow the first that fails."""
    with suppress(Exception):  # a part that cannot be tried alone leaves the blame on the whole
        for name, part, rows in _parts(model, X):
            if _fails(part, rows):
                kind = type(part).__name__
                return [f"{kind} {name!r}" if name else kind, *_path_to_fault(part, rows)]
    return []


def _fails(model: BaseEstimator, X: object) -> bool:
    expected = answers(model, X)
    with suppress(Exception):
        _checked_graph(model, X, expected)
        return False
    return True


def _parts(model: BaseEstimator, X: object) -> Iterator[tuple[str, BaseEstimator, object]]:
    """Yield each part's name if it has one, the part, and the rows that reach it."""
    if isinstance(model, Pipeline):
        for name, step in model.steps:
            if hasattr(step, "fit"):
                yield name, step, X
                X = step.transform(X)
    elif isinstance(model, ColumnTransformer):
        table = nw.from_native(X, pass_through=True)
        for name, step, columns in model.transformers_:
            if hasattr(step, "fit") and model.output_indices_[name].stop:
                yield name, step, nw.to_native(table[:, columns], pass_through=True)  # type: ignore[index]
    else:
        yield from (("", member, X) for member in members(model))
