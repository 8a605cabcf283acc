"""Which input units each column of a raw table gets."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .._validation.cells import Kind
from .column import Column
from .schema import Block
from .sketch import Sketch

# A piece lets the first layer bend a column at a place of its own. It needs rows to learn from,
# and it takes as much time as a column.
_ROWS_PER_PIECE = 100  # of one column
_ROWS_PER_ANY_PIECE, _MOST_PIECES = 12, 288  # of all columns together
_MOST_CUT_COLUMNS = _MOST_PIECES // 3  # two pieces each would treble the work for little
_PIECE_SIZE = 3.0  # the length of the vector that a column's pieces climb together
_END_PIECE = 0.25  # the least share of a column's range that an open-ended piece spans
_NARROWEST = 1e-3  # a steeper piece would magnify the rounding of float32 cells
_RAREST = 1e-3  # added to a flag's variance, which bounds the size of a very rare one


class Input(NamedTuple):
    """One input: ``clip(cell, low, high) * slope + shift``, or ``gap`` for a missing value.

    For a level, ``low <= cell <= high`` takes the place of the clipped cell.
    """

    name: str
    source: int
    low: float = -np.inf
    high: float = np.inf
    slope: float = 1.0
    shift: float = 0.0
    gap: float = 0.0
    is_level: bool = False


class InputPlan(NamedTuple):
    """All the inputs, by field."""

    names: list[str]
    sources: Array
    shapes: Array


class Distributions(NamedTuple):
    """What is known of each numeric column."""

    heights: Array  # its cells at the sketch's knots
    shares: Array  # of the rows, at each knot
    sizes: Array  # a factor on its inputs
    n_bins: Array


def count_bins(sketch: Sketch, n_rows: float) -> Array:
    """Return how many pieces each column can afford."""
    n_segments = np.count_nonzero(np.diff(sketch.knots), axis=1)
    n_columns = max(1, int(np.count_nonzero(n_segments > 1)))
    if n_columns > _MOST_CUT_COLUMNS:
        return np.zeros(len(n_segments), np.intp)
    in_all = min(round(n_rows) // _ROWS_PER_ANY_PIECE, _MOST_PIECES)
    most = min(round(n_rows) // _ROWS_PER_PIECE, in_all // n_columns)
    return np.asarray(np.minimum(n_segments, most))


def plan_inputs(
    columns: Sequence[Column], blocks: Sequence[Block], weights: Array, numbers: Distributions
) -> InputPlan:
    """Plan the inputs, column by column."""
    gaps, first_columns, units = np.zeros(len(columns)), {}, list[Input]()
    for block in blocks:
        gaps[block.columns] = _gap_weights(block.values, weights) / weights.sum()
        first_columns[int(block.columns[0])] = block.values[:, 0]
    for j, column in enumerate(columns):
        if column.kind is Kind.CATEGORY:
            units += _levels(column, j, first_columns[j], weights)
        elif column.kind is not Kind.LEFT_OUT:
            units.append(Input(column.name, j, slope=numbers.sizes[j]))
        if numbers.n_bins[j] > 1:
            units += _pieces(column.name, j, numbers)
        if gaps[j] and column.sources == (j,):  # a derived feature shares its column's flag
            off, on = _flag_values(gaps[j])
            units.append(Input(f"{column.name} is missing", j, 0, 0, 0, shift=off, gap=on))
    names, sources, *shapes = zip(*units, strict=True)
    return InputPlan(list(names), np.array(sources, np.intp), np.array(shapes, np.float64).T.copy())


def _gap_weights(values: Array, weights: Array) -> Array:
    totals = np.zeros(values.shape[1])
    if values.dtype.kind == "f":
        for j in np.flatnonzero(np.isnan(values.max(axis=0))):
            totals[j] = weights[np.isnan(values[:, j])].sum()
    return totals


def _flag_values(share: float) -> tuple[float, float]:
    """Return a flag's values when off and on: centred, and half way to a z-score in size.

    A full z-score would let the network learn the few rows of a rare level by heart.
    """
    size = math.sqrt(2) * math.pow(share * (1 - share) + _RAREST / 4, -0.25)
    return -size * share, size * (1 - share)


def _levels(column: Column, j: int, codes: Array, weights: Array) -> Iterator[Input]:
    """Give a flag to each level, and one to the pooled ones if training has any."""
    known = ~np.isnan(codes)
    common = column.levels[: column.n_common]
    pooled = np.minimum(codes[known], len(common)).astype(np.intp)
    totals = np.bincount(pooled, weights[known], len(common) + 1)
    names = [f"{column.name} = {level}" for level in common] + [f"{column.name} is rare"]
    for code, share in enumerate((totals / weights.sum()).tolist()):
        if share or not common:
            off, on = _flag_values(share)
            high = code if code < len(common) else np.inf
            yield Input(names[code], j, code, high, on - off, off, gap=off, is_level=True)


def _pieces(name: str, j: int, numbers: Distributions) -> Iterator[Input]:
    """Cut a column at some of its knots, with an input that rises over each part.

    The outer two go on rising, so that a trend continues past the data.
    """
    used = numbers.shares[j] > 0
    heights, shares = numbers.heights[j, used], numbers.shares[j, used]
    places = np.rint(np.linspace(0, len(heights) - 1, numbers.n_bins[j] + 1)).astype(np.intp)
    cuts = np.unique(heights[places])
    if (count := len(cuts) - 1) < 2:
        return
    lows, highs, least = cuts[:-1].copy(), cuts[1:].copy(), _END_PIECE * (cuts[-1] - cuts[0])
    highs[0], lows[-1] = max(highs[0], cuts[0] + least), min(lows[-1], cuts[-1] - least)
    slopes = (
        numbers.sizes[j] * _PIECE_SIZE / math.sqrt(count) / np.maximum(highs - lows, _NARROWEST)
    )
    shifts = -slopes * (shares @ heights[:, None].clip(lows, highs))
    lows[0], highs[-1] = -np.inf, np.inf
    for k, shape in enumerate(np.column_stack([lows, highs, slopes, shifts]).tolist(), 1):
        yield Input(f"{name}, piece {k} of {count}", j, *shape)
