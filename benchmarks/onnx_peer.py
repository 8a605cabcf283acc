"""A fitted plain network as the leanest float32 graph, in onnxruntime."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def session_for(model, n_threads=0):
    """Return a session that z-scores, squashes and applies the layers of a ReLU classifier."""
    nodes, constants = [], []

    def node(kind, *inputs):
        names = [x if isinstance(x, str) else constant(x) for x in inputs]
        nodes.append(helper.make_node(kind, names, [f"v{len(nodes)}"]))
        return nodes[-1].output[0]

    def constant(values):
        constants.append(
            numpy_helper.from_array(np.array(values, np.float32), f"c{len(constants)}")
        )
        return constants[-1].name

    z = node("Mul", node("Sub", "X", model.standardizer_.mean_), 1 / model.standardizer_.scale_)
    x = node(
        "Div", z, node("Sqrt", node("Add", node("Mul", node("Mul", z, z), model.squash_**-2), 1))
    )
    for layer, weights in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        x = node("Gemm", node("Relu", x) if layer else x, *weights)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])]
        for name, width in (("X", model.n_features_in_), (node("Softmax", x), len(model.classes_)))
    ]
    graph = helper.make_graph(nodes, "network", *ends, constants)
    made = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads  # 0 is its default, all cores
    return onnxruntime.InferenceSession(made.SerializeToString(), options)
