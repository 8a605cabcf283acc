"""The nodes that look up level means."""

from collections.abc import Mapping

import numpy as np

from .._encoding.level_means import LevelMeans
from ._graph import Graph, Tensor
from ._lookups import look_up


def level_means(graph: Graph, codes: Mapping[int, Tensor], means: LevelMeans) -> Tensor:
    """Return a float64 matrix of the features, given a column of codes for each category."""
    keys: Tensor | np.int64 = np.int64(0)
    for j, n in zip(means.features, means.n_levels, strict=True):
        known = graph.node("Where", graph.node("IsNaN", codes[j]), n + 1.0, codes[j])
        keys = graph.node(
            "Add", graph.node("Mul", keys, np.int64(n + 2)), graph.cast(known, np.int64)
        )
    rows = graph.node("Reshape", keys, [-1])
    if len(means.features) > 1:
        found = look_up(graph, rows, means.pairs.tolist(), np.arange(len(means.pairs)), -1)
        rows = graph.cast(found, np.int64)
    return graph.cast(graph.node("Gather", means.values, rows), np.float64)
