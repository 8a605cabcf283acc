"""The nodes that find a cell in a table of constants."""

from collections.abc import Sequence

import numpy as np

from .._typing import Array
from ._graph import Graph, Tensor

# Blank text, and what onnxruntime prints for None, NaN, NA and NaT when it makes strings of them.
MISSING_TEXTS = *(" " * n for n in range(9)), "None", "nan", "<NA>", "NaT"


def look_up(
    graph: Graph, x: Tensor, keys: Sequence[str] | Sequence[int], values: Array, other: float
) -> Tensor:
    """Return the value of each text or int64, in float32."""
    sort = "keys_strings" if isinstance(keys[0], str) else "keys_int64s"
    return graph.node(
        "LabelEncoder",
        x,
        op_domain="ai.onnx.ml",
        op_version=2,
        values_floats=values.astype(np.float64).tolist(),
        default_float=float(other),
        **{sort: list(keys)},
    )


def missing_as(graph: Graph, text: Tensor, stand_in: str) -> tuple[Tensor, Tensor]:
    """Return text with a stand-in for each missing value, and where those are."""
    found = look_up(graph, text, MISSING_TEXTS, np.ones(len(MISSING_TEXTS)), 0)
    is_missing = graph.cast(found, bool)
    return graph.node("Where", is_missing, np.array([stand_in]), text), is_missing


def count_reached(graph: Graph, x: Tensor, rising: Array) -> Tensor:
    """Return how many of the ``rising`` numbers each cell has reached, by bisection."""
    n_steps = len(rising).bit_length()
    padded = np.full(2**n_steps, np.nan)  # which no value reaches
    padded[1 : len(rising) + 1] = rising
    table = graph.node("Identity", padded)  # so that the steps share one constant
    count = graph.cast(graph.node("Less", x, x), np.int64)  # zeros
    for power in reversed(range(n_steps)):
        further = graph.node("Add", count, np.int64(2**power))
        is_reached = graph.node("GreaterOrEqual", x, graph.node("Gather", table, further))
        count = graph.node("Where", is_reached, further, count)
    return count
