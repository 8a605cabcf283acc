"""The part of the first layer that is looked up.

A feature's inputs are its bins, or its levels' flags. Together they add to the first layer's sums
a function of that one feature, which a table holds at each knot or level. So a row reads two table
rows for a number and one for a level, however many inputs there are.

A number with ``n`` inputs, its score and its bins, has ``n + 3`` table rows: one for each knot,
one beyond each end, along which only the score goes on rising, and one for a missing value.
A category has a row for each flag, and one for no flag. The last row of all is what centring adds.
"""

from typing import cast

import numpy as np

from .._typing import Array
from .jit import NO, YES, helper, inlined, kernel
from .records import FEATURE, FIRST_INPUT, FIRST_ROW, LAST_PLACE, Lookup, Table
from .simd.arithmetic import between, climb
from .simd.lanes import Lanes, floor, full, lane_count, load, load_line, store, where
from .simd.matmul import transpose
from .simd.views import subvector, view, whole_vectors

# Not literals, for each of which numba would compile the callee again.
_FIRST, _AT_ONCE = cast(int, np.intp(0)), cast(int, np.intp(4))
_at = np.uint64  # an unsigned index spares the test for a negative one


@helper
def to_places(lookup: Lookup, values: Array) -> None:
    """Replace the binned features' scaled values, which lie in rows, by their places.

    A place is the number of the knot below, plus how far the value is towards the next.
    """
    for j in range(lookup.n_binned):
        feature, first = lookup.features[j, FEATURE], lookup.features[j, FIRST_ROW]
        count = lookup.features[j, LAST_PLACE] + 1
        knots, gains = (
            subvector(lookup.knots, first, count + 1),
            subvector(lookup.gains, first, count),
        )
        for b in range(0, values.shape[1], lane_count(values)):
            x = load(values, (feature, b))
            beyond = x - between(x, knots[0], knots[count])  # the outer segments have a gain of 1
            store(values, (feature, b), climb(x, knots, gains) + beyond)


@kernel
def locate(lookup: Lookup, values: Array, room: Array, counting: Array) -> None:
    """Do that for a whole table, which training then need not search in each epoch."""
    n_features, most_rows = room.shape
    for first in range(0, len(values), most_rows):
        n_rows = min(most_rows, len(values) - first)
        rows = view(values, first * n_features, n_rows, n_features, n_features)
        transposed = view(room, 0, n_features, n_rows, most_rows)
        transpose(rows, counting, transposed)
        to_places(lookup, view(room, 0, n_features, whole_vectors(n_rows, room), most_rows))
        transpose(transposed, counting, rows)


@helper
def find_rows(lookup: Lookup, places: Array, table: Table) -> None:
    """Split each place into a table row, and the share of the next row."""
    for j in range(len(table.rows)):
        feature, last = lookup.features[j, FEATURE], lookup.features[j, LAST_PLACE]
        first, missing = lookup.features[j, FIRST_ROW], lookup.features[j + 1, FIRST_ROW] - 1
        for b in range(0, places.shape[1], lane_count(places)):
            x = load(places, (feature, b))
            low = floor(between(x, 0, last))
            store(table.rows, (j, b), where(x == x, low + first, missing))
            store(table.fractions, (j, b), where(x == x, x - low, 0))


@helper
def tabulate(lookup: Lookup, W: Array, sums: Array) -> None:
    """Fill the table from the first layer's weights."""
    rises, bases = lookup.rises, lookup.bases
    for k in range(0, W.shape[1], lane_count(load_line(W, (0, 0)))):
        centring = zero = full(load_line(W, (0, k)), 0)
        for j in range(len(lookup.features) - 1):
            first, end = lookup.features[j, FIRST_INPUT], lookup.features[j + 1, FIRST_INPUT]
            row, own = lookup.features[j, FIRST_ROW], zero
            if j < lookup.n_binned:
                score, climbed = load_line(W, (first, k)) * rises[first], zero
                store(sums, (row, k), score * lookup.knots[row])
                for i in range(first + 1, end):
                    row, w = row + 1, load_line(W, (i, k))
                    store(sums, (row, k), score * lookup.knots[_at(row)] + climbed)
                    climbed, own = climbed + w * rises[_at(i)], own + w * bases[_at(i)]
                for outer in range(row + 1, row + 3):
                    store(sums, (outer, k), score * lookup.knots[outer] + climbed)
                store(sums, (row + 3, k), -own)  # a missing value leaves each input at zero
            else:
                for i in range(first, end):
                    w = load_line(W, (i, k))
                    store(sums, (row + i - first, k), w * rises[_at(i)])
                    own += w * bases[_at(i)]
                store(sums, (row + end - first, k), zero)
            centring += own
        store(sums, (len(sums) - 1, k), centring)


@inlined
def _add_rows(table: Table, out: Array, k: int, first: int, count: int, is_binned: bool) -> None:
    """Add ``count`` features' sums to a cache line of each row of ``out``, from column ``k``."""
    stride, one = table.sums.shape[1], table.sums.dtype.type(1)
    lows = subvector(table.sums, k, table.sums.size - k)
    highs = subvector(table.sums, k + stride, table.sums.size - k - stride)
    for b in range(len(out)):
        total = load_line(out, (b, k))
        for step in range(count):
            j = _at(first + step)
            at, fraction = table.rows[j, b] * stride, table.fractions[j, b]
            if is_binned:
                total += load_line(lows, at) * (one - fraction)
                total += load_line(highs, at) * fraction
            else:
                total += load_line(lows, at)
        store(out, (b, k), total)


@inlined
def _add_features(table: Table, out: Array, k: int, first: int, end: int, is_binned: bool) -> None:
    """Take four at a time: their loop unrolls, and their table rows stay in the first cache."""
    rest = end - (end - first) % _AT_ONCE
    for j in range(first, rest, _AT_ONCE):
        _add_rows(table, out, k, j, _AT_ONCE, is_binned)
    if rest < end:
        _add_rows(table, out, k, rest, end - rest, is_binned)


@helper
def read(table: Table, n_binned: int, out: Array) -> None:
    """Write the looked-up sums of each of a tile's rows to a row of ``out``."""
    sums = table.sums
    for k in range(0, out.shape[1], lane_count(load_line(sums, (0, 0)))):
        centring = load_line(sums, (len(sums) - 1, k))
        for b in range(len(out)):
            store(out, (b, k), centring)
        _add_features(table, out, k, n_binned, len(table.rows), NO)
        _add_features(table, out, k, _FIRST, n_binned, YES)


@helper
def scatter(table: Table, n_binned: int, deltas: Array) -> None:
    """Add each row's deltas to the table rows that it read."""
    totals = table.deltas
    for b in range(len(deltas)):
        for k in range(0, deltas.shape[1], lane_count(load_line(totals, (0, 0)))):
            delta = load_line(deltas, (b, k))
            for j in range(n_binned):
                row, upper = np.intp(table.rows[j, b]), delta * table.fractions[j, b]
                store(totals, (row, k), load_line(totals, (row, k)) + (delta - upper))
                store(totals, (row + 1, k), load_line(totals, (row + 1, k)) + upper)
            for j in range(_at(n_binned), _at(len(table.rows))):
                row = np.intp(table.rows[j, b])
                store(totals, (row, k), load_line(totals, (row, k)) + delta)


@inlined
def _take(totals: Array, row: int, k: int) -> Lanes:
    """Return a table row's deltas, and clear it for the next batch."""
    delta = load_line(totals, (row, k))
    store(totals, (row, k), full(delta, 0))
    return delta


@helper
def table_gradient(lookup: Lookup, totals: Array, G: Array) -> None:
    """Run ``tabulate`` backwards. The last row of ``G``, the biases', is the sum of all deltas."""
    rises, bases = lookup.rises, lookup.bases
    for k in range(0, G.shape[1], lane_count(load_line(G, (0, 0)))):
        whole = load_line(G, (len(G) - 1, k))
        for j in range(len(lookup.features) - 1):
            first, end = lookup.features[j, FIRST_INPUT], lookup.features[j + 1, FIRST_INPUT]
            row = lookup.features[j + 1, FIRST_ROW] - 1
            missing = _take(totals, row, k)
            if j < lookup.n_binned:
                row, known, above = row - 1, whole - missing, _take(totals, row - 1, k)
                score = above * lookup.knots[row]
                for i in range(end - 1, first - 2, -1):
                    row, delta = row - 1, _take(totals, row - 1, k)
                    above, score = above + delta, score + delta * lookup.knots[_at(row)]
                    if i > first:
                        store(G, (i, k), above * rises[_at(i)] + known * bases[_at(i)])
                store(G, (first, k), score * rises[first])
            else:
                for i in range(first, end):
                    delta = _take(totals, row + i - end, k)
                    store(G, (i, k), delta * rises[_at(i)] + whole * bases[_at(i)])
