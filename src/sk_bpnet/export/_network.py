"""The nodes of the layers, and of what each kind of head makes of their output."""

from collections.abc import Sequence

import numpy as np

from .._kernels.records import INPUT_BOUND
from .._model.heads import Binary, Labels, Multilabel
from .._model.model import Model
from .._model.real_head import Real
from .._typing import Array
from ._encoder import input_units
from ._graph import Graph, Tensor, Variable

_ACTIVATIONS = {"relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh"}


def output_sums(graph: Graph, inputs: Sequence[Variable], model: Model) -> Tensor:
    """Run the layers in the model's own type, and return the output units' sums in float64."""
    network, dtype = model.network, model.network.weights.dtype.type
    x = input_units(graph, inputs, model.encoder, dtype)
    for layer, (coef, intercept) in enumerate(zip(network.coefs, network.intercepts, strict=True)):
        x = graph.node(_ACTIVATIONS[model.activation], x) if layer else x
        # Not MatMul, which onnxruntime 1.20 fuses into a node that has no float64.
        x = graph.node("Gemm", x, coef, intercept)
    return graph.cast(x, np.float64)


def scores(graph: Graph, sums: Tensor, head: Labels) -> Tensor:
    """Return ``decision_function``, but with a column for each class as skl2onnx expects."""
    return graph.node("Mul", sums, [-1.0, 1.0]) if isinstance(head, Binary) else sums


def probabilities(graph: Graph, sums: Tensor, head: Labels) -> Tensor:
    """Return ``predict_proba``."""
    if not head.exclusive:
        return sigmoid(graph, scores(graph, sums, head))
    if head.link == "sigmoid":  # normalised by way of logarithms, lest all be 0
        tail = graph.node("Exp", graph.node("Neg", graph.node("Abs", sums)))
        logarithm = graph.node("Log", graph.node("Add", tail, 1.0))
        sums = graph.node("Sub", graph.node("Min", sums, 0.0), logarithm)
    return graph.node("Softmax", sums, axis=1)


def sigmoid(graph: Graph, x: Tensor) -> Tensor:
    """Keep the digits of small values, which onnxruntime's own Sigmoid rounds to zero."""
    return graph.node("Div", 1.0, graph.node("Add", graph.node("Exp", graph.node("Neg", x)), 1.0))


def labels(graph: Graph, sums: Tensor, head: Labels) -> Tensor:
    """Return a classifier's ``predict``."""
    if head.exclusive:
        winners = graph.node("ArgMax", sums, axis=1, keepdims=0)
    else:
        winners = graph.cast(graph.node("GreaterOrEqual", sums, 0.0), np.int64)
        if isinstance(head, Multilabel):
            return winners
        winners = graph.node("Reshape", winners, [-1])
    return graph.node("Gather", label_values(head.classes), winners)


def label_values(classes: Array) -> Array:
    """Return the classes as text, booleans, float64 or int64."""
    return np.array(classes.tolist())


def real_values(graph: Graph, sums: Tensor, head: Real) -> Tensor:
    """Return a regressor's ``predict``, with a column for each target or quantile."""
    if head.link == "exp":
        sums = graph.node("Exp", graph.node("Min", sums, np.log(INPUT_BOUND)))
    elif head.ranks is not None:
        sums = graph.node("Gather", graph.sort(sums, head.n_outputs), head.ranks, axis=1)
    return graph.node("Add", graph.node("Mul", sums, head.spreads), head.centres)
