"""Give a flag to each level that becomes common during a stream."""

from collections.abc import Collection, Iterator, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .._validation.cells import Kind, Level
from .._validation.columns import as_coded, raw_columns
from .categories import MAX_FLAGS, RARE_COUNT, in_order
from .column import Column
from .counts import count_values
from .level_means import LevelMeans
from .schema import Block, Schema
from .spellings import canonical

# A stream makes no level means, so flags must carry all its levels' signal. But each step updates
# the weights of every flag, so the categories share this many.
_FLAGS = 2048
_ROWS_BESIDE_A_MEAN = 30  # for the flag of a level whose mean target already tells most
_MOST_WAITING = 2**13

# The rows that a stream has had of each level without a flag, by its column's position and itself.
type Waiting = dict[tuple[int, Level], int]


class Arrival(NamedTuple):
    """A chunk's rows of a level that has no flag."""

    position: int  # of its column
    level: Level
    n_rows: float
    is_unseen: bool


def unflagged_levels(
    schema: Schema, table: object, blocks: Sequence[Block], counts: Array
) -> Iterator[Arrival]:
    """Yield each level that has no flag, yet could still get one."""
    most, names = _most_flags(schema), [column.name for column in schema.columns]
    for places, values in blocks:
        column = schema.features[j := int(places[0])]
        if j >= len(names) or column.kind is not Kind.CATEGORY or column.n_common >= most:
            continue
        codes = values[:, 0]
        rows = (codes >= column.n_common) & (counts > 0)
        is_unseen = rows & (codes == len(column.levels))
        if (is_rare := rows & ~is_unseen).any():
            rare, index = np.unique(codes[is_rare].astype(np.intp), return_inverse=True)
            for code, n in zip(rare, np.bincount(index, counts[is_rare]).tolist(), strict=True):
                yield Arrival(j, column.levels[code], n, is_unseen=False)
        if is_unseen.any():  # their codes do not tell them apart
            [raw] = raw_columns(table, [j], names)
            seen = count_values(as_coded(raw), counts * is_unseen)
            for value, n in zip(seen.values, seen.counts.tolist(), strict=True):
                yield Arrival(j, canonical(value), n, is_unseen=True)


def _most_flags(schema: Schema) -> int:
    n_categories = int(schema.is_category[: len(schema.columns)].sum())
    return max(2 * MAX_FLAGS, _FLAGS // max(n_categories, 1))


def admit(
    schema: Schema,
    before: Waiting,
    arrivals: Sequence[Arrival],
    with_means: Collection[int],
) -> tuple[Waiting, dict[int, list[Level]]]:
    """Count the arrivals, and return what still waits and each column's newly common levels."""
    waiting, ready = before.copy(), dict[int, set[Level]]()
    for j, level, n_rows, is_unseen in arrivals:
        waiting[j, level] = waiting.get((j, level), 0) + round(n_rows)
        has_mean = j in with_means and not is_unseen
        if waiting[j, level] >= (_ROWS_BESIDE_A_MEAN if has_mean else RARE_COUNT):
            ready.setdefault(j, set()).add(level)
    admitted = {}
    for j, levels in sorted(ready.items()):
        counts = {level: waiting.pop((j, level)) for level in in_order(levels)}
        room = _most_flags(schema) - schema.columns[j].n_common
        admitted[j] = sorted(counts, key=counts.__getitem__, reverse=True)[:room]
    if len(waiting) > _MOST_WAITING:  # forget the rarer half, since identifiers never end
        middle = median(waiting.values())
        waiting = {key: count for key, count in waiting.items() if count > middle}
    return waiting, admitted


def with_common(column: Column, admitted: Sequence[Level]) -> tuple[Column, Array]:
    """Return a category with more common levels, and the earlier code of each of its codes.

    Those run on past the levels, to one for an unseen level and one for a missing value.
    """
    n_common, unseen = column.n_common, len(column.levels)
    rare = dict(zip(column.levels[n_common:], range(n_common, unseen), strict=True))
    moved = [rare.pop(level, unseen) for level in admitted]
    levels = *column.levels[:n_common], *admitted, *rare
    earlier = np.array([*range(n_common), *moved, *rare.values(), unseen, unseen + 1])
    return column._replace(levels=levels, n_common=n_common + len(admitted)), earlier


def recoded(means: LevelMeans, j: int, earlier: Array) -> LevelMeans:
    """Make level means follow a category to new codes, which stand for ``earlier`` ones."""
    if j not in means.features:
        return means
    axis, sizes = means.features.index(j), [n + 2 for n in means.n_levels]
    n_levels = (*means.n_levels[:axis], len(earlier) - 2, *means.n_levels[axis + 1 :])
    if len(means.features) == 1:
        return means._replace(n_levels=n_levels, values=means.values[earlier])
    later, codes = np.zeros(sizes[axis], np.intp), list(np.unravel_index(means.pairs, sizes))
    np.maximum.at(later, earlier, np.arange(len(earlier)))  # what was unseen stays so
    codes[axis] = later[codes[axis]]
    pairs = np.ravel_multi_index(codes, [n + 2 for n in n_levels])
    order = pairs.argsort()
    values = means.values[np.append(order, -1)]  # the last row is for all other pairs
    return means._replace(n_levels=n_levels, pairs=pairs[order], values=values)
