"""The nodes that read a table's columns as numbers, as ``Schema.read`` does."""

from collections.abc import Sequence

import numpy as np
from skl2onnx.common.data_types import Int64TensorType

from .._encoding.schema import Column
from .._validation.frames import Kind
from ._graph import Graph, Tensor, Variable, is_text


def read_columns(
    graph: Graph, inputs: Sequence[Variable], columns: Sequence[Column]
) -> tuple[Tensor, list[int]]:
    """Return a float64 matrix with NaN where missing, and the column that each of its own is.

    ``inputs`` are one matrix, or a variable for each column.
    """
    coded = [j for j, column in enumerate(columns) if column.kind is Kind.CATEGORY]
    measured = [j for j, c in enumerate(columns) if c.kind not in (Kind.CATEGORY, Kind.LEFT_OUT)]
    parts = [_numbers(graph, inputs, measured)] if measured else []
    for j in coded:
        variable = inputs[j if len(inputs) > 1 else 0]
        x = variable.full_name
        x = x if len(inputs) > 1 else graph.node("Gather", x, [j], axis=1)
        parts.append(_codes(graph, x, variable, columns[j]))
    return graph.node("Concat", *parts, axis=1), measured + coded


def has_text_levels(column: Column) -> bool:
    """Tell whether a column must be sent as strings."""
    return any(isinstance(level, str) for level in column.levels)


def _numbers(graph: Graph, inputs: Sequence[Variable], positions: list[int]) -> Tensor:
    if len(inputs) > 1:
        return graph.read([inputs[j] for j in positions])
    return graph.node("Gather", graph.read(inputs), positions, axis=1)


def _codes(graph: Graph, x: Tensor, variable: Variable, column: Column) -> Tensor:
    """Return the number of each cell's level; rare and unseen ones share the next number."""
    levels = column.levels
    if is_text(variable):
        codes = {str(level): float(code) for code, level in enumerate(levels)} | {"": np.nan}
        return _look_up(graph, x, list(codes.values()), len(levels), keys_strings=list(codes))
    if has_text_levels(column):
        raise ValueError(f"Column {column.name!r} holds text, so its input must be of strings.")
    if isinstance(variable.type, Int64TensorType) and {type(level) for level in levels} == {int}:
        # float64 would merge neighbouring codes of more than 15 digits.
        return _look_up(graph, x, range(len(levels)), len(levels), keys_int64s=list(levels))
    return _match(graph, graph.cast(x, np.float64), column)


def _look_up(graph: Graph, x: Tensor, codes: Sequence[float], other: int, **keys: object) -> Tensor:
    found = graph.node(
        "LabelEncoder",
        x,
        op_domain="ai.onnx.ml",
        op_version=2,
        values_floats=[float(code) for code in codes],
        default_float=float(other),
        **keys,
    )
    return graph.cast(found, np.float64)


def _match(graph: Graph, x: Tensor, column: Column) -> Tensor:
    """Compare with every level, since a ``LabelEncoder`` would round them to float32."""
    hits = graph.node("Equal", x, np.array([*column.levels, np.nan], np.float64))
    otherwise = np.append(np.zeros(len(column.levels)), 0.5).astype(np.float32)
    scores = graph.node("Add", graph.cast(hits, np.float32), otherwise)
    codes = graph.cast(graph.node("ArgMax", scores, axis=1), np.float64)
    return graph.node("Where", graph.node("IsNaN", x), x, codes)
