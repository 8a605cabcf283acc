"""The nodes that give a column of dates its seconds and its calendar."""

import numpy as np

from .._encoding.column import Calendar, Column
from .._encoding.dates import WAVE_DIGITS, Part, parts_of
from .._validation.zones import clock_changes
from ._graph import Graph, Tensor, Variable
from ._lookups import count_reached


def date_features(graph: Graph, x: Tensor, variable: Variable, column: Column) -> list[Tensor]:
    """Return what ``DateReader`` does."""
    seconds = graph.cast(x, np.float64)
    if column.calendar is None:
        return [seconds]
    local = graph.node("Add", seconds, _offsets(graph, seconds, column.calendar))
    return [seconds, *(_values(graph, part, local) for part in parts_of(column.calendar))]


def _offsets(graph: Graph, seconds: Tensor, calendar: Calendar) -> Tensor | float:
    if calendar.zone:
        changes, offsets = clock_changes(calendar.zone)
        return graph.node("Gather", offsets, count_reached(graph, seconds, changes))
    return calendar.offsets[0] if calendar.offsets else 0.0


def _values(graph: Graph, part: Part, local: Tensor) -> Tensor:
    moved = graph.node("Add", local, part.start)
    turns = graph.node("Floor", graph.node("Div", moved, part.period))
    rest = graph.node("Sub", moved, graph.node("Mul", turns, part.period))
    place = graph.node("Div", rest, part.unit)
    if not part.is_wave:
        return graph.node("Floor", place) if part.levels else place
    digits = graph.node("Round", graph.node("Mul", graph.node("Sin", place), 10.0**WAVE_DIGITS))
    return graph.node("Div", digits, 10.0**WAVE_DIGITS)
