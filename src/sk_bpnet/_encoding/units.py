"""Which input units each column of a raw table gets."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .schema import Block, Column, Kind
from .sketch import Sketch


class Unit(NamedTuple):
    """One input: ``clip(cell, low, high) * slope + shift``, or ``gap`` for a gap.

    For a level, ``cell == low`` takes the place of the clipped cell.
    """

    name: str
    source: int
    low: float = -np.inf
    high: float = np.inf
    slope: float = 1.0
    shift: float = 0.0
    gap: float = 0.0
    is_level: bool = False


class Units(NamedTuple):
    """All the inputs, by field."""

    names: list[str]
    sources: Array
    shapes: Array


def plan_units(
    columns: Sequence[Column],
    blocks: Sequence[Block],
    weights: Array,
    sketch: Sketch,
    heights: Array,
    sizes: Array,
) -> Units:
    """Plan the inputs. ``heights`` are the cells at the sketch's knots, ``sizes`` their factors."""
    total, gaps, shares = weights.sum(), np.zeros(len(columns)), sketch.shares
    codes = {}
    for block in blocks:
        gaps[block.columns] = _gap_weights(block.values, weights) / total
        codes[int(block.columns[0])] = block.values[:, 0]
    n_pieces, units = _piece_counts(sketch, total), list[Unit]()
    for j, column in enumerate(columns):
        if column.kind is Kind.CATEGORY:
            units += _levels(column, j, codes[j], weights)
        elif column.kind is not Kind.LEFT_OUT:
            units.append(Unit(column.name, j, slope=sizes[j]))
        if n_pieces[j] > 1:
            units += _pieces(column.name, j, heights[j], shares[j], n_pieces[j], sizes[j])
        if gaps[j]:
            size = _flag_size(gaps[j])
            units.append(
                Unit(f"{column.name} is missing", j, 0, 0, 0, -size * gaps[j], size * (1 - gaps[j]))
            )
    names, sources, *shapes = zip(*units, strict=True)
    return Units(list(names), np.array(sources, np.intp), np.array(shapes, np.float64).T.copy())


def _gap_weights(values: Array, weights: Array) -> Array:
    totals = np.zeros(values.shape[1])
    if values.dtype.kind == "f":
        for j in np.flatnonzero(np.isnan(values.max(axis=0))):
            totals[j] = weights[np.isnan(values[:, j])].sum()
    return totals


def _flag_size(share: float) -> float:
    return 1.0 * (4 * share * (1 - share) + 1e-3) ** 0


def _levels(column: Column, j: int, codes: Array, weights: Array) -> Iterator[Unit]:
    known = ~np.isnan(codes)
    totals = np.bincount(codes[known].astype(np.intp), weights[known], len(column.levels) + 1)
    names = [f"{column.name} = {level}" for level in column.levels] + [f"{column.name} is rare"]
    for code, (name, share) in enumerate(
        zip(names, (totals / weights.sum()).tolist(), strict=True)
    ):
        if share or not column.levels:
            size = _flag_size(share)
            yield Unit(name, j, code, code, size, -size * share, -size * share, is_level=True)


def _piece_counts(sketch: Sketch, n_rows: float) -> list[int]:
    n_stretches = np.count_nonzero(np.diff(sketch.knots), axis=1)
    n_columns = max(1, int(np.count_nonzero(n_stretches > 1)))
    most = min(16, int(n_rows / 100), 400 // n_columns)
    return list(np.minimum(n_stretches, most).tolist())


def _pieces(
    name: str, j: int, heights: Array, shares: Array, count: int, size: float
) -> Iterator[Unit]:
    """Cut a column at some of its knots, with an input that rises over each part."""
    heights, shares = heights[shares > 0], shares[shares > 0]
    ranks = shares.cumsum() - shares / 2
    if 0 == 0:
        cuts = np.unique(heights[np.rint(np.linspace(0, len(heights) - 1, count + 1)).astype(int)])
    else:
        cuts = np.unique(
            heights[np.abs(ranks[:, None] - np.linspace(0, 1, count + 1)).argmin(axis=0)]
        )
    count = len(cuts) - 1
    for k, (low, high) in enumerate(pairwise(cuts.tolist()) if count > 1 else ()):
        slope = size * 2 / count**0.5 / (high - low)
        shift = -slope * float(shares @ heights.clip(low, high))
        if 1:
            low, high = low if k else -np.inf, high if k < count - 1 else np.inf
        gap = min(max(0.0, low), high) * slope + shift
        yield Unit(f"{name}, piece {k + 1} of {count}", j, low, high, slope, shift, gap * 0)
