"""Write nodes into skl2onnx's graph, and name the types of its variables."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import GraphProto, TensorProto, ValueInfoProto, helper, numpy_helper
from skl2onnx.common import data_types
from skl2onnx.common._container import ModelComponentContainer as Container
from skl2onnx.common._topology import Operator, Scope, Variable
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, TensorType

from .._typing import Array

__all__ = ["Container", "Graph", "Operator", "Scope", "Tensor", "Variable"]

type Tensor = str  # the name of an input, a constant or a node's output


class Graph:
    """Adds one operator's nodes."""

    def __init__(self, scope: Scope, container: Container) -> None:
        self._scope, self._container = scope, container

    def node(self, kind: str, *inputs: Tensor | ArrayLike, **attributes: object) -> Tensor:
        """Add a node on tensors or constants, and return its output."""
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        output: Tensor = self._scope.get_unique_variable_name(kind.lower())
        self._add(kind, names, [output], attributes)
        return output

    def cast(self, x: Tensor, dtype: DTypeLike) -> Tensor:
        """Convert a tensor to a NumPy type."""
        return self.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def sort(self, x: Tensor, n_columns: int) -> Tensor:
        """Put each row of a matrix in rising order."""
        outputs: list[Tensor] = list(map(self._scope.get_unique_variable_name, ["sorted", "order"]))
        self._add("TopK", [x, self._constant(np.array([n_columns]))], outputs, {"largest": 0})
        return outputs[0]

    def split(self, text: Tensor, delimiter: str) -> Tensor:
        """Cut strings into parts along a new last axis; at white space if the delimiter is ""."""
        outputs: list[Tensor] = list(map(self._scope.get_unique_variable_name, ["parts", "count"]))
        self._add("StringSplit", [text], outputs, {"delimiter": delimiter})
        return outputs[0]

    def read(self, variables: Sequence[Variable]) -> Tensor:
        """Join variables into one float64 matrix."""
        return self.node("Concat", *(self.cast(x.full_name, np.float64) for x in variables), axis=1)

    def write(self, values: Tensor, variable: Variable) -> None:
        """Make ``values`` an output of the operator."""
        to = data_types.guess_proto_type(variable.type)
        self._add("Cast", [values], [variable.full_name], {"to": to})

    def _add(
        self, kind: str, inputs: list[Tensor], outputs: list[Tensor], attributes: dict[str, object]
    ) -> None:
        settings = {"op_version": self._container.target_opset} | attributes
        name = self._scope.get_unique_operator_name(kind)
        self._container.add_node(kind, inputs, outputs, name=name, **settings)

    def _constant(self, values: Array) -> Tensor:
        name: Tensor = self._scope.get_unique_variable_name("constant")
        if values.dtype.kind in "UO":
            kind, content = TensorProto.STRING, [text.encode() for text in values.flat]
        else:
            content = numpy_helper.from_array(values)
            kind = content.data_type
        self._container.add_initializer(name, kind, list(values.shape), content)
        return name


def keep_above_zero(graph: GraphProto, output: ValueInfoProto) -> None:
    """Raise a finished graph's output to its type's least normal number, so its log is finite."""
    dtype = helper.tensor_dtype_to_np_dtype(output.type.tensor_type.elem_type)
    before, floor = f"{output.name}.unbounded", f"{output.name}.floor"  # no input's name has a dot
    for node in graph.node:
        for names in node.input, node.output:
            names[:] = [before if name == output.name else name for name in names]
    graph.initializer.append(numpy_helper.from_array(np.array(np.finfo(dtype).tiny), floor))
    graph.node.append(helper.make_node("Max", [before, floor], [output.name]))


def tensor_type(values: Array) -> TensorType:
    """Return the type of any number of rows like these."""
    example = values[:1].astype(str) if values.dtype == object else values[:1]
    [(_, guessed)] = data_types.guess_data_type(example)
    return type(guessed)([None, *values.shape[1:]])


def matrix_type(inputs: Sequence[Variable], n_columns: int) -> TensorType:
    """Return the type of a result: float32 if all the inputs are, and otherwise float64."""
    single = all(isinstance(x.type, FloatTensorType) for x in inputs)
    return (FloatTensorType if single else DoubleTensorType)([None, n_columns])


def set_width(output: Variable, n_columns: int) -> None:
    """Make an output a matrix. It keeps its precision, on which an ensemble's nodes count."""
    double = isinstance(output.type, DoubleTensorType)
    output.type = (DoubleTensorType if double else FloatTensorType)([None, n_columns])


def is_text(variable: Variable) -> bool:
    """Tell whether a variable holds strings."""
    return isinstance(variable.type, data_types.StringTensorType)
