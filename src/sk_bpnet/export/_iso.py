"""The nodes that parse ISO dates and timestamps. Their string operators need opset 20."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from .._encoding.dates import DAY, HOUR
from .._typing import Array
from ._graph import Graph, Tensor
from ._lookups import missing_as

_DAYS_TO_1970 = 719469  # from the last day of February in year 0, counting both


def parse_iso(graph: Graph, text: Tensor) -> tuple[Tensor, Tensor]:
    """Return the seconds since 1970, NaN where missing, and each cell's seconds ahead of UTC."""
    text, is_missing = missing_as(graph, text, "1970-01-01")
    date, clock = _date_and_clock(graph, text)
    clock, ahead = _split(graph, clock, "+", ["0"])
    clock, behind = _split(graph, clock, "-", ["0"])
    is_compact = graph.node("RegexFullMatch", text, pattern=r".*[-+]\d{4}\s*")  # as in +0530
    offset = graph.node("Sub", *(_offset(graph, part, is_compact) for part in (ahead, behind)))
    parts = [_days(graph, date), *_numbers(graph, clock, ":", ["0", "0"]), offset]
    seconds = _weighted_sum(graph, parts, [DAY, HOUR, 60, 1, -1])
    return graph.node("Where", is_missing, np.nan, seconds), offset


def _date_and_clock(graph: Graph, text: Tensor) -> tuple[Tensor, Tensor]:
    """Part them at a space or a "T". The clock keeps its offset, and is "0" if there is none."""
    first, second, third = _split(graph, text, "", ["Z", "Z"])  # at any white space
    date, *rest = _split(graph, _join(graph, first, np.array("T"), second, third), "T", ["Z"] * 2)
    clock = _join(graph, np.array("0"), *rest)
    for mark in "ZU":  # of "Z" and "UTC"
        clock, _ = _split(graph, clock, mark, ["0"])
    return date, clock


def _days(graph: Graph, date: Tensor) -> Tensor:
    """Count years from March, so that a leap day comes last."""
    year, month, day = _numbers(graph, date, "-", ["1", "1"])
    is_early = graph.cast(graph.node("Less", month, 3.0), np.float64)
    year = graph.node("Sub", year, is_early)
    month = graph.node("Add", _weighted_sum(graph, [month, is_early], [1, 12]), -3.0)
    in_year = graph.node("Floor", graph.node("Add", graph.node("Mul", month, 30.6), 0.5))
    leaps = [graph.node("Floor", graph.node("Div", year, every)) for every in (4.0, 100.0, 400.0)]
    days = _weighted_sum(graph, [year, *leaps, in_year, day], [365, 1, -1, 1, 1, 1])
    return graph.node("Sub", days, float(_DAYS_TO_1970))


def _offset(graph: Graph, text: Tensor, is_compact: Tensor) -> Tensor:
    first, minutes = _numbers(graph, text, ":", ["0"])
    hours = graph.node("Floor", graph.node("Div", first, 100.0))
    compact = _weighted_sum(graph, [first, hours], [60, HOUR - 100 * 60])
    parted = _weighted_sum(graph, [first, minutes], [HOUR, 60])
    return graph.node("Where", is_compact, compact, parted)


def _split(graph: Graph, text: Tensor, delimiter: str, defaults: Sequence[str]) -> list[Tensor]:
    """Return a first part and one for each default, which are appended so that all exist."""
    tail = np.array((delimiter or " ").join(["", *defaults]))
    parts = graph.split(_join(graph, text, tail), delimiter)
    return [graph.node("Gather", parts, i, axis=2) for i in range(len(defaults) + 1)]


def _numbers(graph: Graph, text: Tensor, delimiter: str, defaults: Sequence[str]) -> list[Tensor]:
    return [graph.cast(part, np.float64) for part in _split(graph, text, delimiter, defaults)]


def _join(graph: Graph, first: Tensor | Array, *others: Tensor | Array) -> Tensor:
    return str(reduce(lambda a, b: graph.node("StringConcat", a, b), others, first))


def _weighted_sum(graph: Graph, parts: Sequence[Tensor], factors: Sequence[float]) -> Tensor:
    terms = (graph.node("Mul", x, float(k)) for x, k in zip(parts, factors, strict=True))
    return graph.node("Sum", *terms)
