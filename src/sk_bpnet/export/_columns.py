"""The nodes that read a table's columns as numbers, as ``Schema.read`` does."""

from collections.abc import Sequence

import numpy as np

from .._encoding.column import Column
from .._encoding.schema import Schema
from .._validation.cells import Kind
from ._dates import date_features
from ._graph import Graph, Tensor, Variable, is_text
from ._levels import level_codes
from ._lookups import missing_as


def read_columns(
    graph: Graph, inputs: Sequence[Variable], schema: Schema
) -> tuple[Tensor, list[int]]:
    """Return a float64 matrix with NaN where missing, and the feature that each column is.

    ``inputs`` are one matrix, or a variable for each of the table's columns.
    """
    used = [j for j, column in enumerate(schema.columns) if column.kind is not Kind.LEFT_OUT]
    is_matrix = len(inputs) < len(schema.columns)
    places = [j for j in used if is_matrix and _is_plain(schema.columns[j])]
    parts = [graph.node("Gather", graph.read(inputs), places, axis=1)] if places else []
    for j in sorted(set(used).difference(places)):
        variable = inputs[0 if is_matrix else j]
        x = variable.full_name
        x = graph.node("Gather", x, [j], axis=1) if is_matrix else x
        parts += _features(graph, x, variable, schema.columns[j])
        places += schema.places[j]
    return graph.node("Concat", *parts, axis=1), places


def _is_plain(column: Column) -> bool:
    return column.kind is not Kind.CATEGORY and column.calendar is None


def _features(graph: Graph, x: Tensor, variable: Variable, column: Column) -> list[Tensor]:
    if column.kind is Kind.CATEGORY:
        return [level_codes(graph, x, variable, column)]
    if column.kind is Kind.DATE:
        return date_features(graph, x, variable, column)
    return [graph.cast(missing_as(graph, x, "nan")[0] if is_text(variable) else x, np.float64)]
