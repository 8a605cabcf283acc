"""Our estimators as skl2onnx operators, each with a parser, a shape calculator and a converter."""

from collections.abc import Sequence

from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType, Int64TensorType
from sklearn.model_selection import FixedThresholdClassifier

from .._classifier import BPClassifier
from .._regressor import BPRegressor
from .._standardizer import Standardizer
from . import _network
from ._graph import Container, Graph, Operator, Scope, Variable, matrix_type, set_width, tensor_type
from ._members import calibrated_members, final_step
from ._threshold import convert_threshold, shape_threshold


def register() -> None:
    """Make the estimators known to skl2onnx."""
    update_registered_converter(
        Standardizer, "SkBpnetStandardizer", _shape_standardizer, _convert_standardizer
    )
    update_registered_converter(
        BPRegressor, "SkBpnetBPRegressor", _shape_regressor, _convert_regressor, parser=_parse_real
    )
    update_registered_converter(
        BPClassifier,
        "SkBpnetBPClassifier",
        _shape_classifier,
        _convert_classifier,
        parser=_parse_labels,
        # A Pipeline hands its own zipmap to its last step, so True must pass, though unheeded.
        options={"zipmap": [False, True], "raw_scores": [False, True]},
    )
    update_registered_converter(
        FixedThresholdClassifier,
        "SkBpnetFixedThresholdClassifier",
        shape_threshold,
        convert_threshold,
        options={"zipmap": [False, True], "output_class_labels": [False, True]},
    )


def _parse_labels(
    scope: Scope, model: BPClassifier, inputs: Sequence[Variable], custom_parsers: object = None
) -> list[Variable]:
    """Declare a plain probability matrix, where skl2onnx would make a list of dicts."""
    operator = scope.declare_local_operator("SkBpnetBPClassifier", model)
    operator.inputs = inputs
    matrix = matrix_type(inputs, len(model.classes_))
    operator.outputs.append(scope.declare_local_variable("label", Int64TensorType()))
    operator.outputs.append(scope.declare_local_variable("probabilities", matrix))
    return list(operator.outputs)


def _parse_real(
    scope: Scope, model: BPRegressor, inputs: Sequence[Variable], custom_parsers: object = None
) -> list[Variable]:
    """Declare float64 whatever the input, since targets far from zero need its digits."""
    operator = scope.declare_local_operator("SkBpnetBPRegressor", model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("variable", DoubleTensorType()))
    return list(operator.outputs)


def _shape_standardizer(operator: Operator) -> None:
    operator.outputs[0].type = matrix_type(operator.inputs, operator.raw_operator.n_features_in_)


def _shape_regressor(operator: Operator) -> None:
    set_width(operator.outputs[0], operator.raw_operator.n_outputs_)


def _shape_classifier(operator: Operator) -> None:
    model, (label, probabilities) = operator.raw_operator, operator.outputs
    values = _network.label_values(model._current_model().head.classes)
    label.type = tensor_type(values[None] if model.multilabel_ else values)
    set_width(probabilities, len(values))


def _convert_standardizer(scope: Scope, operator: Operator, container: Container) -> None:
    graph, standardizer = Graph(scope, container), operator.raw_operator
    x = graph.read(operator.inputs)
    centred = graph.node("Sub", x, standardizer.mean_) if standardizer.with_mean else x
    graph.write(graph.node("Div", centred, standardizer.scale_), operator.outputs[0])


def _convert_regressor(scope: Scope, operator: Operator, container: Container) -> None:
    graph, model = Graph(scope, container), operator.raw_operator._current_model()
    sums = _network.output_sums(graph, operator.inputs, model)
    graph.write(_network.real_values(graph, sums, model.head), operator.outputs[0])


def _convert_classifier(scope: Scope, operator: Operator, container: Container) -> None:
    graph, model = Graph(scope, container), operator.raw_operator._current_model()
    sums = _network.output_sums(graph, operator.inputs, model)
    raw = _wants_raw_scores(scope, operator.raw_operator, container)
    finish = _network.scores if raw else _network.probabilities
    graph.write(_network.labels(graph, sums, model.head), operator.outputs[0])
    graph.write(finish(graph, sums, model.head), operator.outputs[1])


def _wants_raw_scores(scope: Scope, classifier: BPClassifier, container: Container) -> bool:
    """Heed the option, and a calibration, whose request a Pipeline or search does not pass on."""
    return any(
        options.get_options(classifier, {"raw_scores": False})["raw_scores"]
        for options in (container, scope)
    ) or any(
        final_step(member) is classifier
        for other in scope.operators.values()
        for member in calibrated_members(other.raw_operator)
    )
