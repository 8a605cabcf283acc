"""Export to ONNX. Importing this module registers both estimators with skl2onnx."""

from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from ._classifier import BPClassifier
from ._final_step import fitted_network
from ._kernels.records import INPUT_BOUND
from ._standardizer import Standardizer
from ._typing import Array

try:
    import skl2onnx
    from onnx import TensorProto, helper
    from skl2onnx.common import data_types
    from skl2onnx.operator_converters.imputer_op import convert_sklearn_imputer
except ImportError as error:
    raise ImportError(
        "sk_bpnet.export needs skl2onnx, which comes with the extra sk-bpnet[onnx]."
    ) from error

__all__ = ["to_onnx"]

_ACTIVATIONS = {"relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh"}


def to_onnx(model: Any, X: Any) -> Any:
    """Convert a fitted ``BPClassifier``, or a ``Pipeline`` that ends in one.

    Parameters
    ----------
    model : BPClassifier or Pipeline
        The fitted model. skl2onnx must know the Pipeline's other steps.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Sample rows, of which only the columns and types matter. The graph takes one
        dense matrix named ``X``, in float32 if the sample is, else in float64. If a
        frame goes into a ``ColumnTransformer``, it takes one ``(n, 1)`` input per column.

    Returns
    -------
    onnx_model : onnx.ModelProto
        A graph with the outputs ``label`` and ``probabilities``, which are those of
        ``predict`` and ``predict_proba``.
    """
    fitted_network(model)
    sample = X.tocsr()[:1].toarray() if sparse.issparse(X) else X[:1]
    model.predict(sample)  # so that wrong columns get the usual error, and now
    if hasattr(X, "columns") and _picks_columns(model):
        inputs = [(name, _column_type(X[name].to_numpy())([None, 1])) for name in X.columns]
    else:
        sample = np.asarray(sample)
        single = sample.dtype == np.float32
        matrix = data_types.FloatTensorType if single else data_types.DoubleTensorType
        inputs = [("X", matrix([None, sample.shape[1]]))]
    return skl2onnx.convert_sklearn(
        model,
        initial_types=inputs,
        target_opset={"": 18, "ai.onnx.ml": 3},
        custom_conversion_functions={SimpleImputer: _convert_imputer},
        custom_shape_calculators={SimpleImputer: _shape_imputer},
    )


def _picks_columns(model: Any) -> bool:
    while isinstance(model, Pipeline):
        model = model[0]
    return isinstance(model, ColumnTransformer)


class _Graph:
    """Adds one estimator's nodes. All arithmetic is in float64, as in ``predict_proba``."""

    def __init__(self, scope: Any, container: Any) -> None:
        self.scope, self.container = scope, container

    def node(self, kind: str, *inputs: Any, into: Any = None, **attributes: Any) -> str:
        """Add a node on other nodes' outputs or on constants, and name its output."""
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        output: str = into.full_name if into else self.scope.get_unique_variable_name(kind.lower())
        name, version = self.scope.get_unique_operator_name(kind), self.container.target_opset
        self.container.add_node(kind, names, output, name=name, op_version=version, **attributes)
        return output

    def read(self, variables: Any) -> str:
        """Join the operator's inputs into one float64 matrix."""
        columns = [self.node("Cast", x.full_name, to=TensorProto.DOUBLE) for x in variables]
        return self.node("Concat", *columns, axis=1)

    def write(self, values: str, variable: Any) -> None:
        """Make ``values`` an output of the operator."""
        self.node("Cast", values, into=variable, to=data_types.guess_proto_type(variable.type))

    def _constant(self, values: Array) -> str:
        name: str = self.scope.get_unique_variable_name("constant")
        if values.dtype.kind in "UO":
            kind, content = TensorProto.STRING, [text.encode() for text in values.flat]
        else:
            kind, content = helper.np_dtype_to_tensor_dtype(values.dtype), values.ravel().tolist()
        self.container.add_initializer(name, kind, list(values.shape), content)
        return name


def _z_scores(graph: _Graph, x: str, standardizer: Standardizer) -> str:
    centred = graph.node("Sub", x, standardizer.mean_) if standardizer.with_mean else x
    return graph.node("Div", centred, standardizer.scale_)


def _output_sums(graph: _Graph, x: str, model: BPClassifier) -> str:
    if model.standardizer_ is not None:
        x = _z_scores(graph, x, model.standardizer_)
    x = graph.node("Clip", x, -INPUT_BOUND, INPUT_BOUND)
    if model.squash_ is not None:
        bend = graph.node("Div", graph.node("Mul", x, x), model.squash_**2)
        x = graph.node("Div", x, graph.node("Sqrt", graph.node("Add", bend, 1.0)))
    for layer, (coef, intercept) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        x = graph.node(_ACTIVATIONS[model.activation_], x) if layer else x
        x = graph.node("Add", graph.node("MatMul", x, np.float64(coef)), np.float64(intercept))
    return x


def _probabilities(graph: _Graph, sums: str, model: BPClassifier) -> str:
    if model.multilabel_:
        return graph.node("Sigmoid", sums)
    if len(model.classes_) == 2:
        return graph.node("Sigmoid", graph.node("Mul", sums, [-1.0, 1.0]))
    if model.out_activation_ == "sigmoid":  # normalised by way of logarithms, lest all be 0
        tail = graph.node("Exp", graph.node("Neg", graph.node("Abs", sums)))
        logarithm = graph.node("Log", graph.node("Add", tail, 1.0))
        sums = graph.node("Sub", graph.node("Min", sums, 0.0), logarithm)
    return graph.node("Softmax", sums, axis=1)


def _labels(graph: _Graph, sums: str, model: BPClassifier) -> str:
    if model._model.head.exclusive:
        winners = graph.node("ArgMax", sums, axis=1, keepdims=0)
    else:
        winners = graph.node("Cast", graph.node("GreaterOrEqual", sums, 0.0), to=TensorProto.INT64)
        winners = winners if model.multilabel_ else graph.node("Reshape", winners, [-1])
    return graph.node("Gather", model.classes_, winners)


def _convert_standardizer(scope: Any, operator: Any, container: Any) -> None:
    graph = _Graph(scope, container)
    z = _z_scores(graph, graph.read(operator.inputs), operator.raw_operator)
    graph.write(z, operator.outputs[0])


def _convert_classifier(scope: Any, operator: Any, container: Any) -> None:
    graph, model = _Graph(scope, container), operator.raw_operator
    sums = _output_sums(graph, graph.read(operator.inputs), model)
    graph.write(_labels(graph, sums, model), operator.outputs[0])
    graph.write(_probabilities(graph, sums, model), operator.outputs[1])


def _imputes_text(operator: Any) -> bool:
    return isinstance(operator.inputs[0].type, data_types.StringTensorType)


def _convert_imputer(scope: Any, operator: Any, container: Any) -> None:
    """Impute numbers. skl2onnx's own node knows neither float64 nor ``add_indicator``."""
    graph, imputer = _Graph(scope, container), operator.raw_operator
    if _imputes_text(operator):
        convert_sklearn_imputer(scope, operator, container)
        return
    x, fill = graph.read(operator.inputs), imputer.statistics_.astype(np.float64)
    marker = imputer.missing_values
    is_number = isinstance(marker, Real) and not np.isnan(float(marker))
    gaps = graph.node("Equal", x, float(marker)) if is_number else graph.node("IsNaN", x)
    kept = np.flatnonzero(~np.isnan(fill))  # a column that was all gaps is dropped
    parts = [graph.node("Gather", graph.node("Where", gaps, fill, x), kept, axis=1)]
    if imputer.add_indicator and len(imputer.indicator_.features_):
        flags = graph.node("Cast", gaps, to=TensorProto.DOUBLE)
        parts.append(graph.node("Gather", flags, imputer.indicator_.features_, axis=1))
    graph.write(graph.node("Concat", *parts, axis=1), operator.outputs[0])


def _shape_imputer(operator: Any) -> None:
    n_columns = len(operator.raw_operator.get_feature_names_out())
    text = data_types.StringTensorType([None, n_columns])
    operator.outputs[0].type = (
        text if _imputes_text(operator) else _matrix_type(operator, n_columns)
    )


def _matrix_type(operator: Any, n_columns: int) -> Any:
    single = all(isinstance(x.type, data_types.FloatTensorType) for x in operator.inputs)
    return (data_types.FloatTensorType if single else data_types.DoubleTensorType)(
        [None, n_columns]
    )


def _shape_standardizer(operator: Any) -> None:
    operator.outputs[0].type = _matrix_type(operator, operator.raw_operator.n_features_in_)


def _shape_classifier(operator: Any) -> None:
    model, (label, probabilities) = operator.raw_operator, operator.outputs
    label.type = _column_type(model.classes_)(
        [None, len(model.classes_)] if model.multilabel_ else [None]
    )
    probabilities.type = _matrix_type(operator, len(model.classes_))


def _column_type(values: Array) -> Any:
    if values.dtype == np.float32:
        return data_types.FloatTensorType
    return {
        "U": data_types.StringTensorType,
        "O": data_types.StringTensorType,
        "b": data_types.BooleanTensorType,
        "f": data_types.DoubleTensorType,
    }.get(values.dtype.kind, data_types.Int64TensorType)


def _parse_classifier(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Declare a plain probability matrix, where skl2onnx would make a list of dicts."""
    operator = scope.declare_local_operator("SkBpnetBPClassifier", model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("label", _column_type(model.classes_)()))
    operator.outputs.append(
        scope.declare_local_variable("probabilities", data_types.FloatTensorType())
    )
    return operator.outputs


skl2onnx.update_registered_converter(
    Standardizer, "SkBpnetStandardizer", _shape_standardizer, _convert_standardizer
)
skl2onnx.update_registered_converter(
    BPClassifier,
    "SkBpnetBPClassifier",
    _shape_classifier,
    _convert_classifier,
    parser=_parse_classifier,
    options={"zipmap": [False]},
)
