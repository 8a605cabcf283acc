"""Export to ONNX. Importing this module registers both estimators with skl2onnx."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from ._classifier import BPClassifier
from ._final_step import fitted_network
from ._standardizer import Standardizer
from ._typing import Array

try:
    import skl2onnx
    from onnx import TensorProto, helper
    from skl2onnx.common import data_types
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
    sample = X[:1] if not sparse.issparse(X) else X.tocsr()[:1].toarray()
    model.predict(sample)  # so that wrong columns get the usual error, and now
    if not (hasattr(X, "columns") and _picks_columns(model)):
        sample = np.asarray(sample)
        sample = sample if sample.dtype == np.float32 else sample.astype(np.float64)
    exported = skl2onnx.to_onnx(model, sample, target_opset={"": 18, "ai.onnx.ml": 3})
    nodes = [new for node in exported.graph.node for new in _in_any_precision(node)]
    exported.graph.ClearField("node")
    exported.graph.node.extend(nodes)
    return exported


def _in_any_precision(node: Any) -> list[Any]:
    """Spell out a ``SimpleImputer``'s node, which onnxruntime only has for float32."""
    if node.op_type != "Imputer":
        return [node]
    settings = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    if not np.isnan(settings.get("replaced_value_float", 0)):
        return [node]
    (x,), (y,) = node.input, node.output
    return [
        helper.make_node(
            "Constant", [], [f"{y}_f32"], value_floats=settings["imputed_value_floats"]
        ),
        helper.make_node("CastLike", [f"{y}_f32", x], [f"{y}_fill"]),
        helper.make_node("IsNaN", [x], [f"{y}_gaps"]),
        helper.make_node("Where", [f"{y}_gaps", f"{y}_fill", x], [y]),
    ]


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
    x = graph.node("Clip", x, -1e100, 1e100)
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
    if len(model.classes_) > 2 and not model.multilabel_:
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


def _matrix_type(operator: Any, n_columns: int) -> Any:
    single = all(isinstance(x.type, data_types.FloatTensorType) for x in operator.inputs)
    return (data_types.FloatTensorType if single else data_types.DoubleTensorType)(
        [None, n_columns]
    )


def _shape_standardizer(operator: Any) -> None:
    operator.outputs[0].type = _matrix_type(operator, operator.raw_operator.n_features_in_)


def _shape_classifier(operator: Any) -> None:
    model, (label, probabilities) = operator.raw_operator, operator.outputs
    label.type = _label_type(model)([None, len(model.classes_)] if model.multilabel_ else [None])
    probabilities.type = _matrix_type(operator, len(model.classes_))


def _label_type(model: BPClassifier) -> Any:
    return {
        "U": data_types.StringTensorType,
        "O": data_types.StringTensorType,
        "b": data_types.BooleanTensorType,
        "f": data_types.DoubleTensorType,
    }.get(model.classes_.dtype.kind, data_types.Int64TensorType)


def _parse_classifier(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Declare a plain probability matrix, where skl2onnx would make a list of dicts."""
    operator = scope.declare_local_operator("SkBpnetBPClassifier", model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("label", _label_type(model)()))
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
