"""Group rows that nearly repeat one observation: jittered copies, or a customer's snapshots.

A few probe rows look for their nearest neighbours, which show how far copies differ in each column:
not at all in a customer's own columns (the key), a little under jitter, freely in the rest. Rows of
one target within those tolerances form a group, provided that such matches are no coincidence,
stand apart from the other rows, and tell more about the target than the next neighbours do.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.utils import gen_batches

from .._kernels.neighbours import Likeness, nearest_in_hands
from .._parallel import Threads
from .._typing import Array
from .distinct_rows import BLOCK_CELLS, MISSING, DistinctRows, draw

_NEIGHBOURS = 64  # of each probe, which must reach beyond its copies
_FEW_PROBES, _MANY_PROBES = 32, 160  # to clear most tables cheaply, and to measure the others
_BLOCK_ROWS = 63 * _NEIGHBOURS  # with a power of two, the columns would crowd the cache's sets
_RESOLUTION = 1 / 64  # in z-scores; to be nearer than this counts for little
_TIE_BONUS, _RARE_TIE_BONUS, _RARE_TIES = 6, 10, 0.005  # the last is a share of all pairs
_REACH = 3.5  # times what the nearest copies differ by, to take in the others too
_LINKS = 5  # from each row to itself and its nearest copies: enough to hold a group together
_WIDEST_DIFFERENCE = 0.12  # in z-scores; a column in which copies differ more is free to change
_LEAST_DISPUTED = 0.12  # share of other neighbours with another target; below, classes just cluster
_MOST_DISPUTED = 0.4  # the same share among copies, as a part of that one
_LEAST_LEAK = 0.03  # what copies give away: an error rate, or a share of the target's variance


class _Neighbours(NamedTuple):
    """Probe rows, and for each one its neighbours, nearest first."""

    probes: Array
    positions: Array
    distances: Array
    errors: Array


class _Nearest(NamedTuple):
    """For each probe, the nearest row of each hand."""

    positions: Array
    distances: Array


def group_near_copies(rows: DistinctRows) -> Array | None:
    """Return each row's group number, if near-copies give the target away."""
    if len(rows) <= _NEIGHBOURS:
        return None
    random_pairs = rows.differences(*np.random.default_rng(0).integers(len(rows), size=(2, 512)))
    for n_probes in (_FEW_PROBES, _MANY_PROBES):
        near = _find_neighbours(rows, _choose_probes(rows, n_probes), _shares(random_pairs, 0))
        if (usual := _usual_differences(rows, near)) is None:
            return None
        tolerances = _REACH * usual
        shares = _shares(random_pairs, tolerances)
        least_clearance = _least_clearance(rows, tolerances, shares)
        differences = rows.differences(near.probes[:, None], near.positions)
        inside = np.asarray((differences <= tolerances).all(axis=2))
        may_join = (differences[..., usual == 0] == 0).all(axis=2) & (near.errors == 0)
        if not (
            any(_beat_chance(rows, differences, random_pairs, box) for box in (tolerances, usual))
            and _leaks(near, inside, may_join, least_clearance, is_rough=n_probes == _FEW_PROBES)
        ):
            return None
    groups = _link(rows, tolerances, shares)
    joined = groups[near.positions] == groups[near.probes, None]
    inside &= joined.any(axis=1, keepdims=True) | (near.errors > 0)  # less the broken-up chains
    return groups if _leaks(near, inside, joined, least_clearance, is_rough=False) else None


def _beat_chance(rows: DistinctRows, differences: Array, random_pairs: Array, box: Array) -> bool:
    """Tell whether far more neighbours match than on a grid, whose columns are independent."""
    shares = _shares(random_pairs, box)
    # A large category may fix the smaller ones, as a shop does its region.
    is_one_category = rows.is_category[box < np.inf].all() and shares.min() < 0.02
    expected = len(rows) * (shares.min() if is_one_category else shares.prod())
    return bool((differences <= box).all(axis=2).sum() / len(differences) >= 8 * expected)


def _least_clearance(rows: DistinctRows, tolerances: Array, shares: Array) -> float:
    """Return how much farther than its copies a row's other neighbours must lie."""
    if len(rows) * shares[tolerances == 0].prod() >= 1:
        # The equal columns are no key. Only clusters 3.5 times as tight as their spacing count.
        return max(3.0, 1.25 * np.count_nonzero(~rows.is_category))
    # With a key and nothing else, one differing cell is just the next point of a lattice.
    return 3.0 if ((tolerances > 0) & (tolerances < np.inf)).any() else 7.0


def _usual_differences(rows: DistinctRows, near: _Neighbours) -> Array | None:
    """Return how far the likeliest copies differ in each column, if there are enough."""
    nearest, fewest = near.distances[:, 0], len(near.probes) // 10
    # They are near, and far nearer than any row with another target.
    margins = _first(near.distances, near.errors > 0) - nearest
    likely = np.flatnonzero(margins > 4)
    if len(likely) < fewest:
        return None
    best = likely[(nearest - margins)[likely].argsort(kind="stable")]
    best = best[: max(fewest, len(best) // 2)]
    differences = np.sort(rows.differences(near.probes[best], near.positions[best, 0]), axis=0)
    usual = differences[int(0.8 * len(best))]
    return np.where(usual > _WIDEST_DIFFERENCE, np.inf, usual)


def _leaks(
    near: _Neighbours, inside: Array, joined: Array, least_clearance: float, is_rough: bool
) -> bool:
    """Tell whether neighbours inside the tolerances stand apart, and tell more than the next ones.

    A rough answer, from few probes, rests on more neighbours and errs towards yes.
    """
    matched, outside = np.asarray(inside.any(axis=1)), ~(inside | joined)
    are_next = outside & (outside.cumsum(axis=1) <= (8 if is_rough else 1)) & matched[:, None]
    if not are_next.any():
        return False
    inner, outer = _first(near.errors, inside)[matched], near.errors[are_next]
    clearance = np.median((_first(near.distances, outside) - near.distances[:, 0])[matched])
    disputed_afar = (near.errors[matched, _NEIGHBOURS // 2 :] > 0).mean()
    by_chance = min((outer > 0).mean(), disputed_afar)
    lenience = 2 if is_rough else 1
    return bool(
        disputed_afar * lenience >= _LEAST_DISPUTED
        and (inner > 0).mean() <= _MOST_DISPUTED * by_chance * lenience
        and clearance * lenience >= least_clearance
        and matched.mean() * (outer.mean() - inner.mean()) >= _LEAST_LEAK
    )


def _first(values: Array, marked: Array) -> Array:
    """Return each row's first marked value, or just its first if none is marked."""
    return np.asarray(values[np.arange(len(values)), marked.argmax(axis=1)])


def _shares(differences: Array, tolerances: Array | float) -> Array:
    """Return each column's share of pairs within its tolerance, never quite zero."""
    return np.asarray(((differences <= tolerances).sum(axis=0) + 1) / (len(differences) + 1))


def _choose_probes(rows: DistinctRows, size: int) -> Array:
    """Draw half from the rows of unusual targets, as a rare class shows a leak best."""
    drawn = draw(len(rows), 16 * size)
    labels = rows.targets[rows.numbers[drawn], 0]
    is_usual = labels == np.sort(labels)[len(labels) // 2]
    return np.union1d(drawn[-size // 2 :], drawn[is_usual.argsort(kind="stable")[: size // 2]])


def _find_neighbours(rows: DistinctRows, probes: Array, tie_shares: Array) -> _Neighbours:
    """Compare the probes with every row.

    The rows are dealt into hands, and each hand gives its nearest: far cheaper than a partial sort.
    """
    likeness = _likeness(rows.is_category, tie_shares)
    probe_cells = _numbered_cells(rows, probes).T.copy()

    def search(starts: Array) -> _Nearest:
        return reduce(_nearer, (_search(rows, probe_cells, likeness, start) for start in starts))

    starts = np.arange(0, len(rows), _BLOCK_ROWS)
    with Threads(len(starts) // 2) as threads:
        tasks = [partial(search, own) for own in np.array_split(starts, threads.size)]
        found = reduce(_nearer, threads.run(tasks))
    order = found.distances.argsort(axis=1, kind="stable")
    nearest, least = (np.take_along_axis(part, order, 1) for part in found)
    return _Neighbours(probes, nearest, least, rows.errors(probes[:, None], nearest))


def _likeness(is_category: Array, tie_shares: Array) -> Likeness:
    """Measure about the log of the chance that two rows are so alike, up to a constant.

    That is the log volume of the ball that spans their numbers, less a bonus for each equal cell.
    """
    bonuses = np.where(tie_shares < _RARE_TIES, _RARE_TIE_BONUS, _TIE_BONUS).astype(np.float32)
    weights = (~is_category / _RESOLUTION**2).astype(np.float32)
    return Likeness(np.count_nonzero(~is_category) / 2, weights, bonuses)


def _numbered_cells(rows: DistinctRows, positions: Array) -> Array:
    """Return the rows transposed, and last their positions."""
    cells = np.empty((len(rows.columns) + 1, len(positions)), np.float32)
    cells[:-1], cells[-1] = rows.cells(positions).T, positions
    return cells


def _search(rows: DistinctRows, probes: Array, likeness: Likeness, start: int) -> _Nearest:
    """Search the block that begins at ``start``. The last is filled up with the first rows."""
    n, shape = len(rows), (len(probes), _NEIGHBOURS)
    block = np.arange(start, min(start + _BLOCK_ROWS, n + -n % _NEIGHBOURS)) % n
    least, places = np.full(shape, np.inf, np.float32), np.zeros(shape, np.float32)
    nearest_in_hands(probes, _numbered_cells(rows, block), likeness, least, places)
    return _Nearest(block[places.astype(np.intp) + np.arange(_NEIGHBOURS)], least)


def _nearer(first: _Nearest, second: _Nearest) -> _Nearest:
    is_nearer = second.distances < first.distances
    return _Nearest(*(np.where(is_nearer, b, a) for a, b in zip(first, second, strict=True)))


def _link(rows: DistinctRows, tolerances: Array, shares: Array) -> Array:
    """Return the number of each row's group: rows of one target, joined within the tolerances."""
    n, tree = len(rows), KDTree(_points(rows, tolerances, shares))
    found = np.empty((n, _LINKS), np.int32)
    for block in gen_batches(n, BLOCK_CELLS // _LINKS):
        nearest = tree.query(tree.data[block], _LINKS, p=np.inf, distance_upper_bound=1)[1]
        found[block] = np.where(nearest < n, nearest, nearest[:, :1])
    del tree
    starts = np.arange(0, found.size + 1, _LINKS, dtype=np.int32)
    links = csr_array((np.ones(found.size), found.ravel(), starts), (n, n))
    groups = connected_components(links, directed=False)[1]
    # A chain through a dense region is no group.
    is_chain = np.bincount(groups)[groups] > max(_NEIGHBOURS, n // 100)
    firsts = np.unique(groups, return_index=True)[1][groups]
    return np.unique(np.where(is_chain, np.arange(n), firsts), return_inverse=True)[1]


def _points(rows: DistinctRows, tolerances: Array, shares: Array) -> Array:
    """Give the rows coordinates that differ by less than 1 between copies."""
    keys = np.zeros(len(rows))
    exact = [rows.scaled[:, j] for j in rows.columns[tolerances == 0]] + list(rows.targets.T)
    for j, column in enumerate(exact, 1):
        cells = np.nan_to_num(column[rows.numbers].astype(np.float32), nan=MISSING)
        keys += np.sin(j) * cells.astype(np.float64).round(4)
    # A k-d tree is slow in many dimensions. Take the fewest that leave no matches to chance.
    loose = np.flatnonzero((tolerances > 0) & (tolerances < np.inf))
    loose = loose[shares[loose].argsort(kind="stable")]
    loose = loose[: 1 + np.count_nonzero(len(rows) * shares[loose].cumprod() > 1e-4)]
    points = np.empty((len(rows), 1 + len(loose)))
    # Rows of one key are spread out a little, and evenly: equal points would take quadratic time.
    order = keys.argsort(kind="stable")
    is_new = np.diff(keys[order], prepend=0) != 0
    points[order, 0] = 2 * is_new.cumsum() + np.linspace(0, 0.01, len(rows))
    for axis, j in enumerate(loose.tolist(), 1):
        cells = np.fmax(rows.scaled[rows.numbers, rows.columns[j]], MISSING)
        points[:, axis] = cells / tolerances[j]
    return points
