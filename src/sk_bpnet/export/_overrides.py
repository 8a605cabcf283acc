"""What ``to_onnx`` puts in place of skl2onnx's own handling of some scikit-learn estimators."""

from copy import copy
from numbers import Real

import numpy as np
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from skl2onnx.operator_converters.imputer_op import convert_sklearn_imputer
from skl2onnx.operator_converters.voting_classifier import convert_voting_classifier
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from ._graph import Container, Graph, Operator, Scope, Tensor, is_text, matrix_type, set_width
from ._threshold import convert_threshold, shape_threshold


def _convert_imputer(scope: Scope, operator: Operator, container: Container) -> None:
    """Impute numbers. skl2onnx's own node knows neither float64 nor ``add_indicator``."""
    if is_text(operator.inputs[0]):
        convert_sklearn_imputer(scope, operator, container)
        return
    graph, imputer = Graph(scope, container), operator.raw_operator
    x, fill = graph.read(operator.inputs), imputer.statistics_.astype(np.float64)
    missing = _marked_cells(graph, x, operator)
    kept = np.flatnonzero(~np.isnan(fill))  # a column that was all missing values is dropped
    parts = [graph.node("Gather", graph.node("Where", missing, fill, x), kept, axis=1)]
    if imputer.add_indicator and len(imputer.indicator_.features_):
        flags = graph.cast(missing, np.float64)
        parts.append(graph.node("Gather", flags, imputer.indicator_.features_, axis=1))
    graph.write(graph.node("Concat", *parts, axis=1), operator.outputs[0])


def _marked_cells(graph: Graph, x: Tensor, operator: Operator) -> Tensor:
    marker = operator.raw_operator.missing_values
    if not isinstance(marker, Real) or np.isnan(float(marker)):
        return graph.node("IsNaN", x)
    # Among float32 cells a marker such as -999.9 has been rounded.
    single = isinstance(operator.outputs[0].type, FloatTensorType)
    return graph.node("Equal", x, float(np.float32(float(marker)) if single else marker))


def _shape_imputer(operator: Operator) -> None:
    n_columns = len(operator.raw_operator.get_feature_names_out())
    text, numbers = StringTensorType([None, n_columns]), matrix_type(operator.inputs, n_columns)
    operator.outputs[0].type = text if is_text(operator.inputs[0]) else numbers


def _convert_voting(scope: Scope, operator: Operator, container: Container) -> None:
    """Hide what skl2onnx trips over: weights in a list, and a default of ``transform``."""
    voting = operator.raw_operator = copy(operator.raw_operator)
    voting.flatten_transform = False
    voting.weights = None if voting.weights is None else np.asarray(voting.weights)
    convert_voting_classifier(scope, operator, container)


def _shape_holder(operator: Operator) -> None:
    """Shape the outputs of an ensemble or its Pipeline, whatever the inputs' number and types."""
    if not is_classifier(operator.raw_operator):
        set_width(operator.outputs[0], 1)
        return
    classes, (label, probabilities) = operator.raw_operator.classes_, operator.outputs
    label.type = (StringTensorType if isinstance(classes[0], str) else Int64TensorType)([None])
    set_width(probabilities, len(classes))


CONVERTERS = {
    SimpleImputer: _convert_imputer,
    VotingClassifier: _convert_voting,
    TunedThresholdClassifierCV: convert_threshold,
}
# skl2onnx's converters for these hand on an input per column, but its shapes assume one matrix.
_HOLDERS = CalibratedClassifierCV, Pipeline, VotingClassifier, VotingRegressor
SHAPE_CALCULATORS = {
    SimpleImputer: _shape_imputer,
    TunedThresholdClassifierCV: shape_threshold,
    **dict.fromkeys(_HOLDERS, _shape_holder),
}
