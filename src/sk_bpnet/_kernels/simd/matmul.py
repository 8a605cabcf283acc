"""The one matrix product, and the one transposition, for every vector width and float type."""

import itertools
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from ..._typing import Array
from ..jit import helper
from ..records import NO_FLOOR
from .lanes import BYTES, Emitter, LanesType, lane_count, lanes_like, nothing, primitive, store

# A block of sums, two vectors wide, stays in registers: 16 of AVX-512's 32, or 12 of 16.
_TALL = 8 if BYTES == 64 else 6
# Fewer than eight sums would only wait for each other's additions.
_SHORT = 4
# This many rows of the right operand stay in the first cache while the blocks pass over them.
_DEPTH = 128


def _lesser(to: Emitter, a: ir.Value, b: ir.Value) -> ir.Value:
    return to.select(to.icmp_signed("<", a, b), a, b)


def _clamped(to: Emitter, first: ir.Value, count: int, end: ir.Value) -> list[ir.Value]:
    """Count on from ``first``, repeating the last index. So an edge needs no code of its own."""
    last = to.sub(end, end.type(1))
    return [_lesser(to, to.add(first, first.type(offset)), last) for offset in range(count)]


def _block(height: int, n_vectors: int) -> Callable[..., None]:
    """Make the code for the block of ``out`` at ``(i, j)``, summed over ``start <= k < stop``."""

    def emit(
        to: Emitter,
        a: ir.Value,
        b: ir.Value,
        out: ir.Value,
        place: ir.Value,
        add: ir.Value,
        floor: ir.Value,
    ) -> None:
        i, j, start, stop = cgutils.unpack_tuple(to, place)
        lanes = LanesType(to.types[2].dtype)
        rows = _clamped(to, i, height, to.extract_value(to.array(2, out).shape, 0))
        columns = [to.add(j, j.type(v * lanes.count)) for v in range(n_vectors)]
        cells = [to.address(2, out, [r, c], lanes.count) for r in rows for c in columns]
        sums = [cgutils.alloca_once_value(to, ir.Constant(lanes.vector, None)) for _ in cells]
        with to.if_then(add):
            for cell, own in zip(cells, sums, strict=True):
                to.store(to.load(cell, align=1), own)
        with to.each(start, stop) as k:
            right = [to.vector_at(1, b, [k, c], lanes.count) for c in columns]
            left = [to.splat(to.load(to.address(0, a, [r, k])), lanes.count) for r in rows]
            for (x, y), own in zip(itertools.product(left, right), sums, strict=True):
                to.store(to.llvm("fmuladd", x, y, to.load(own)), own)
        least = to.splat(to.numba.cast(to, floor, to.types[5], lanes.dtype), lanes.count)
        for cell, own in zip(cells, sums, strict=True):
            x = to.load(own)
            to.store(to.select(to.fcmp_ordered("<", x, least), least, x), cell, align=1)

    return primitive(nothing, emit)


_tall_pair, _short_pair, _tall_single = _block(_TALL, 2), _block(_SHORT, 2), _block(8, 1)


@helper
def product(a: Array, b: Array, out: Array, add: bool, floor: float) -> None:
    """Write ``a @ b`` to ``out``, or add it; then raise each cell to at least ``floor``.

    Rows of ``b`` and ``out`` are whole vectors. Each sum runs in one order whatever the
    shapes, so a row's result does not depend on the rows around it.
    """
    (height, width), depth, lanes = out.shape, len(b), lane_count(out)
    paired, start = width & -(2 * lanes), 0
    while start < depth:
        stop = depth if depth - start < 2 * _DEPTH else start + _DEPTH
        i, least = 0, floor if stop == depth else NO_FLOOR
        while i < height:
            # Two short blocks may waste less than a tall one and its remainder.
            is_tall, j = height - i > 2 * _SHORT or _SHORT < height - i <= _TALL, 0
            while j < paired:
                if is_tall:
                    _tall_pair(a, b, out, (i, j, start, stop), add, least)
                else:
                    _short_pair(a, b, out, (i, j, start, stop), add, least)
                j += 2 * lanes
            i += _TALL if is_tall else _SHORT
        i = 0
        while paired < width and i < height:
            _tall_single(a, b, out, (i, paired, start, stop), add, least)
            i += 8
        start, add = stop, True


def _dots(
    to: Emitter, a: ir.Value, b: ir.Value, out: ir.Value, i: ir.Value, j: ir.Value, add: ir.Value
) -> None:
    """Find several cells of a column at once, so that no sum waits for its last addition."""
    height, depth = cgutils.unpack_tuple(to, to.array(0, a).shape)
    lanes, rows = LanesType(to.types[2].dtype), _clamped(to, i, _SHORT, height)
    sums = [cgutils.alloca_once_value(to, ir.Constant(lanes.vector, None)) for _ in rows]
    with to.each(i.type(0), depth, lanes.count) as k:
        right = to.vector_at(1, b, [j, k], lanes.count)
        for row, own in zip(rows, sums, strict=True):
            left = to.vector_at(0, a, [row, k], lanes.count)
            to.store(to.llvm("fmuladd", left, right, to.load(own)), own)
    cells = [to.address(2, out, [row, j]) for row in rows]
    totals = [to.total(to.load(own)) for own in sums]
    before = [to.load(cell) for cell in cells]  # all before any store, as the last may repeat
    for cell, old, x in zip(cells, before, totals, strict=True):
        to.store(to.select(add, to.fadd(old, x), x), cell)


_short_dots = primitive(nothing, _dots)


@helper
def dot_product(a: Array, b: Array, out: Array, add: bool) -> None:
    """Write ``a @ b.T`` to ``out``, or add it, for a ``b`` with too few rows to fill a vector."""
    for i in range(0, len(a), _SHORT):
        for j in range(len(b)):
            _short_dots(a, b, out, i, j, add)


def _chosen_rows(to: Emitter, rows: ir.Value, first: ir.Value, count: int) -> list[ir.Value]:
    places = _clamped(to, first, count, to.array(1, rows).nitems)
    return [to.load(to.address(1, rows, [place])) for place in places]


def _interleaved(to: Emitter, vectors: list[ir.Value]) -> list[ir.Value]:
    """Transpose two squares that lie side by side, one in each half of the vectors."""
    half, step = len(vectors), len(vectors) // 2
    lower = [side + k // 2 + k % 2 * 2 * half for side in (0, half) for k in range(half)]
    for _ in range(step.bit_length()):
        pairs = zip(vectors[:step], vectors[step:], strict=True)
        vectors = [to.mix(*pair, [k + n for k in lower]) for pair in pairs for n in (0, step)]
    return vectors


def _transpose_strip(
    to: Emitter, source: ir.Value, rows: ir.Value, out: ir.Value, b: ir.Value
) -> None:
    """Write ``source[rows[b:]].T`` to one vector of each row of ``out``, from column ``b``.

    Loading half vectors saves the shuffles across halves, which are the slow ones.
    """
    lanes, height = LanesType(to.types[2].dtype), to.extract_value(to.array(2, out).shape, 0)
    half, chosen = lanes.count // 2, _chosen_rows(to, rows, b, lanes.count)
    last = to.sub(height, b.type(half))
    with to.each(b.type(0), height, half) as first:
        j = _lesser(to, first, last)  # the last square overlaps
        halves = [to.vector_at(0, source, [row, j], half) for row in chosen]
        joined = [to.mix(halves[r], halves[r + half], range(lanes.count)) for r in range(half)]
        for r, vector in enumerate(_interleaved(to, joined)):
            to.store(vector, to.address(2, out, [to.add(j, j.type(r)), b], lanes.count), align=1)


def _pick_cells(
    to: Emitter, source: ir.Value, rows: ir.Value, j: ir.Value, b: ir.Value
) -> ir.Value:
    """Return ``source[rows[b:], j]``, with the last row repeated to fill the lanes."""
    lanes = LanesType(to.types[0].dtype)
    vector = ir.Constant(lanes.vector, None)
    for lane, row in enumerate(_chosen_rows(to, rows, b, lanes.count)):
        cell = to.load(to.address(0, source, [row, j]))
        vector = to.insert_element(vector, cell, cgutils.int32_t(lane))
    return vector


_transpose = primitive(nothing, _transpose_strip)
_pick = primitive(lanes_like, _pick_cells)


@helper
def gather(source: Array, rows: Array, out: Array) -> None:
    """Write ``source[rows].T`` to ``out``, repeating the last row to fill its whole vectors."""
    (height, width), lanes = out.shape, lane_count(out)
    for b in range(0, width, lanes):
        if 2 * height >= lanes:
            _transpose(source, rows, out, b)
            continue
        for j in range(height):
            store(out, (j, b), _pick(source, rows, j, b))


@helper
def transpose(source: Array, counting: Array, out: Array) -> None:
    """Write ``source.T`` to ``out`` and nothing beyond it; ``counting`` is 0, 1, 2 and so on."""
    (height, width), lanes = out.shape, lane_count(out)
    if height < lanes or width < lanes:
        for j in range(height):
            b = 0
            while b < width:
                out[np.uint64(j), np.uint64(b)] = source[np.uint64(b), np.uint64(j)]
                b += 1
        return
    for b in range(0, width, lanes):
        _transpose(source, counting, out, min(b, width - lanes))
