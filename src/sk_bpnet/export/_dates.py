"""The nodes that give a column of dates its seconds and its calendar."""

import numpy as np

from .._encoding.column import Column
from .._encoding.dates import DAY, HOUR, WAVE_DIGITS, Part, is_local, parts_of
from .._validation.zones import clock_changes
from ._graph import Graph, Tensor, Variable, is_text
from ._iso import parse_iso
from ._lookups import count_reached


def date_features(graph: Graph, x: Tensor, variable: Variable, column: Column) -> list[Tensor]:
    """Return what ``DateReader`` does, from seconds or from ISO text."""
    seconds, own = parse_iso(graph, x) if is_text(variable) else (graph.cast(x, np.float64), None)
    if (calendar := column.calendar) is None:
        return [seconds]
    local = seconds
    if calendar.zone:
        changes, offsets = clock_changes(calendar.zone)
        ahead = graph.node("Gather", offsets, count_reached(graph, seconds, changes))
        local = graph.node("Add", seconds, ahead)
    elif calendar.offsets:
        local = graph.node("Add", seconds, _unnamed_offsets(graph, own, column, *calendar.offsets))
    return [seconds, *(_values(graph, part, local) for part in parts_of(calendar))]


def _unnamed_offsets(
    graph: Graph, own: Tensor | None, column: Column, low: float, high: float
) -> Tensor | float:
    if own is None:
        if low != high:
            raise ValueError(
                f"Column {column.name!r} had UTC offsets but no named zone in training, so seconds "
                "do not tell its local time. Give it as ISO text"
            )
        return low
    # Offsets are whole quarters of an hour, so the model's rule can be a table.
    quarters = np.arange(-DAY, DAY, HOUR / 4)
    table = np.where(is_local(quarters, low, high), quarters, low)
    return graph.node("Gather", np.append(low, table), count_reached(graph, own, quarters))


def _values(graph: Graph, part: Part, local: Tensor) -> Tensor:
    moved = graph.node("Add", local, part.start)
    turns = graph.node("Floor", graph.node("Div", moved, part.period))
    rest = graph.node("Sub", moved, graph.node("Mul", turns, part.period))
    place = graph.node("Div", rest, part.unit)
    if not part.is_wave:
        return graph.node("Floor", place) if part.levels else place
    digits = graph.node("Round", graph.node("Mul", graph.node("Sin", place), 10.0**WAVE_DIGITS))
    return graph.node("Div", digits, 10.0**WAVE_DIGITS)
