"""The nodes that lead from a table to the network's input units."""

from collections.abc import Sequence

import numpy as np

from .._encoding import Encoder, NumberEncoder, TableEncoder
from .._kernels.records import HIGH, INPUT_BOUND, IS_LEVEL, LOW, MISSING, SHIFT, SLOPE, Scales
from .._typing import Array, FloatType
from ._columns import read_columns
from ._graph import Graph, Tensor, Variable
from ._level_means import level_means


def input_units(
    graph: Graph, inputs: Sequence[Variable], encoder: Encoder, dtype: FloatType
) -> Tensor:
    """Return what the first layer sees, in ``dtype``."""
    if isinstance(encoder, TableEncoder):
        return _table_units(graph, inputs, encoder, dtype)
    assert isinstance(encoder, NumberEncoder)
    x = graph.read(inputs)
    scaled = _scaled(graph, x, encoder.scales, dtype)
    if encoder.takes_missing:
        return graph.node("Where", graph.node("IsNaN", x), dtype(0), scaled)
    return scaled


def _table_units(
    graph: Graph, inputs: Sequence[Variable], encoder: TableEncoder, dtype: FloatType
) -> Tensor:
    x, columns = _features(graph, inputs, encoder)
    scaled = _scaled(graph, x, Scales(*(part[columns] for part in encoder.feature_scales)), dtype)
    place = {column: i for i, column in enumerate(columns)}
    sources = [place[column] for column in encoder.plan.sources.tolist()]
    # With a row for each unit, whole rows are gathered, which is far quicker than single cells.
    shapes = encoder.plan.shapes.T.astype(dtype)[..., None]
    units = _expand(graph, graph.node("Gather", graph.node("Transpose", scaled), sources), shapes)
    # NaN is found before any arithmetic, since runtimes differ on whether Clip keeps it.
    missing = graph.node("Gather", graph.node("Transpose", graph.node("IsNaN", x)), sources)
    return graph.node("Transpose", graph.node("Where", missing, shapes[MISSING], units))


def _features(
    graph: Graph, inputs: Sequence[Variable], encoder: TableEncoder
) -> tuple[Tensor, list[int]]:
    """Return a float64 matrix, and the feature that each of its columns is."""
    x, places = read_columns(graph, inputs, encoder.schema)
    wanted = sorted({j for means in encoder.means for j in means.features})
    codes = {j: graph.node("Gather", x, [places.index(j)], axis=1) for j in wanted}
    x = graph.node(
        "Concat", x, *(level_means(graph, codes, means) for means in encoder.means), axis=1
    )
    if encoder.ramps:
        copied = [places.index(j) for j in encoder.ramps.features.tolist()]
        x = graph.node("Concat", x, graph.node("Gather", x, copied, axis=1), axis=1)
    return x, [*places, *range(len(encoder.schema.features), len(encoder.features))]


def _expand(graph: Graph, scaled: Tensor, shapes: Array) -> Tensor:
    """Give each unit its value, a flag for one level or a ramp, from its own copy of a cell."""
    own = graph.node("Min", graph.node("Max", scaled, shapes[LOW]), shapes[HIGH])
    if shapes[IS_LEVEL].any():
        flags = graph.cast(graph.node("Equal", scaled, own), shapes.dtype)
        own = graph.node("Where", shapes[IS_LEVEL] != 0, flags, own)
    return graph.node("Add", graph.node("Mul", own, shapes[SLOPE]), shapes[SHIFT])


def _scaled(graph: Graph, x: Tensor, scales: Scales, dtype: FloatType) -> Tensor:
    """Scale in float64, which dates and values far from zero need, and squash in ``dtype``."""
    z = graph.cast(graph.node("Clip", _heights(graph, x, scales), -INPUT_BOUND, INPUT_BOUND), dtype)
    if not scales.bends.any():
        return z
    bend = graph.node("Mul", graph.node("Mul", z, z), scales.bends.astype(dtype))
    return graph.node("Div", z, graph.node("Sqrt", graph.node("Add", bend, dtype(1))))


def _heights(graph: Graph, x: Tensor, scales: Scales) -> Tensor:
    """Follow each column's broken line."""
    parts: Sequence[Tensor | Array] = scales.knots[:, 0], scales.tails, scales.bases
    if scales.n_knots.max() > 1:
        tables = _segments(scales)
        found = _find_segment(graph, x, tables[0])
        parts = [graph.node("Gather", table.ravel(), found) for table in tables]
    start, slope, height = parts
    return graph.node("Add", graph.node("Mul", graph.node("Sub", x, start), slope), height)


def _segments(scales: Scales) -> Array:
    """Return the start, slope and height at the start of each column's segments, tails included.

    NaN, which no value reaches, pads their number to a power of two.
    """
    width = 2 ** int(scales.n_knots.max()).bit_length()
    tables = np.full((3, len(scales.knots), width), np.nan)
    for j, count in enumerate(scales.n_knots):
        knots, gains, tail = scales.knots[j, :count], scales.gains[j, : count - 1], scales.tails[j]
        heights = scales.bases[j] + np.cumsum([0, 0, *(gains * np.diff(knots))])
        tables[:, j, : count + 1] = [knots[0], *knots], [tail, *gains, tail], heights
    return tables


def _find_segment(graph: Graph, x: Tensor, starts: Array) -> Tensor:
    """Bisect in all cells at once; to compare each with every knot would take far more memory."""
    n_columns, width = starts.shape
    found: Tensor | Array = width * np.arange(n_columns, dtype=np.int32)
    for power in reversed(range(width.bit_length() - 1)):
        step = np.int32(2**power)
        further = graph.node("Gather", starts.ravel(), graph.node("Add", found, step))
        reached = graph.cast(graph.node("GreaterOrEqual", x, further), np.int32)
        found = graph.node("Add", found, graph.node("Mul", reached, step))
    return str(found)
