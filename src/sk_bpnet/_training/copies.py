"""Recognise rows that repeat one observation, and so count once as evidence.

Copies share their target, and are more alike than independent draws would be. Rows that are equal
by chance, as in a table of a few categories, each count.
"""

from dataclasses import replace

import numpy as np

from .._typing import Array
from .distinct_rows import BLOCK_CELLS, MISSING, MOST_COLUMNS, DistinctRows, draw, varied_columns
from .near_copies import group_near_copies


def find_copies(
    scaled: Array, is_category: Array, targets: Array, samples: Array, n_derived: int = 0
) -> Array | None:
    """Return each sample's group number, or None if every sample is an observation of its own.

    ``samples`` are row numbers, sorted by content. Only their cells, targets and positions count,
    so the order of the rows is nothing and weights equal repeats. The last ``n_derived`` features
    follow from the others, as a calendar does, so that they agree proves nothing.
    """
    columns = varied_columns(scaled, samples)
    first_column = np.fmax(scaled[samples, columns[0]], MISSING)
    same_cells = _equal_previous(scaled, samples, first_column[1:] == first_column[:-1])
    is_repeat = _equal_previous(targets, samples, same_cells[1:])
    rows = DistinctRows(scaled, targets, samples[~is_repeat], columns, is_category[columns])
    if (groups := group_near_copies(rows)) is not None:
        return np.asarray(groups[(~is_repeat).cumsum() - 1])
    if not is_repeat.any():
        return None
    is_repeated = np.append(is_repeat[1:], False)[~is_repeat]
    if len(own := columns[columns < scaled.shape[1] - n_derived]):
        rows = replace(rows, columns=own, is_category=is_category[own])
    is_copied = _are_copied(rows, is_repeated, same_cells[~is_repeat])
    is_copy = is_repeat & is_copied[(~is_repeat).cumsum() - 1]
    return (~is_copy).cumsum() - 1 if is_copy.any() else None


def _equal_previous(values: Array, samples: Array, may_equal: Array) -> Array:
    """Mark the samples that equal the one before, of the neighbouring pairs that may."""
    equal, pairs = np.zeros(len(samples), bool), np.flatnonzero(may_equal)
    step = 1 + BLOCK_CELLS // values.shape[1]
    for start in range(0, len(pairs), step):
        block = pairs[start : start + step]
        these, those = values.take(samples[block], 0), values.take(samples[block + 1], 0)
        equal[block + 1] = ((these == those) | (np.isnan(these) & np.isnan(those))).all(axis=1)
    return equal


def _are_copied(rows: DistinctRows, is_repeated: Array, same_cells: Array) -> Array:
    """Mark the rows whose repeats are no coincidence."""
    is_disputed = same_cells | np.append(same_cells[1:], False)  # equal cells, another target
    suspects = np.flatnonzero(is_repeated | is_disputed)
    chances = np.full(len(rows), np.inf, np.float32)
    chances[suspects] = _chances(rows, suspects)
    if is_repeated.mean() > 0.9 and (chances < 0.02).mean() > 0.1:
        is_copied = is_repeated  # chance would have left the rare rows single
    else:
        is_copied = chances < 1e-3  # so low because columns are seldom independent
    # Independent draws would dispute their targets about as often as any two rows do.
    drawn = draw(len(rows), 256)
    by_chance = np.count_nonzero(rows.errors(drawn[1:], drawn[:-1])) / len(drawn)
    are_draws = np.count_nonzero(is_disputed & is_copied) > by_chance / 2 * is_copied.sum()
    return np.zeros_like(is_copied) if are_draws else is_copied


def _chances(rows: DistinctRows, suspects: Array) -> Array:
    """Return how many rows would equal each suspect if the columns were independent."""
    known = np.sort(rows.cells(draw(len(rows), 1024)), axis=0).T
    # A value that no other row has is proof if it was measured, and none if it names a level.
    alone = np.where(_are_continuous(known), 0, 1 / known.shape[1])
    alone[rows.is_category] = 1
    chances = np.full(len(suspects), float(len(rows)))
    step = BLOCK_CELLS // MOST_COLUMNS
    for start in range(0, len(suspects), step):
        cells = rows.cells(suspects[start : start + step]).T
        for own, values, least in zip(cells, known, alone, strict=True):
            counts = values.searchsorted(own, "right") - values.searchsorted(own)
            chances[start : start + step] *= np.where(counts > 1, counts / len(values), least)
    return chances


def _are_continuous(ordered: Array) -> list[bool]:
    """Tell measurements, whose values are unevenly spaced, from counts and grids."""
    spacings = (np.sort(steps[steps > 0]) for steps in np.diff(ordered))
    return [len(s) >= 10 and s[len(s) // 10] < s[len(s) // 2] / 3 for s in spacings]
