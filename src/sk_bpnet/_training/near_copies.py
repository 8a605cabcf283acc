"""Group rows that nearly repeat one observation: jittered copies, or a customer's snapshots.

A few probe rows look for their nearest neighbours, which show how far copies differ in each column:
not at all in a customer's own columns (the key), a little under jitter, freely in the rest. Rows of
one target within those tolerances form a group, provided that such matches are no coincidence,
stand apart from the other rows, and tell more about the target than the next neighbours do.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._typing import Array
from .distinct_rows import BLOCK_CELLS, MISSING, DistinctRows, draw

_NEIGHBOURS = 64  # of each probe, which must reach beyond its copies
_FEW_PROBES, _MANY_PROBES = 32, 160  # to clear most tables cheaply, and to measure the others
_WIDEST_DIFFERENCE = 0.12  # in z-scores; a column in which copies differ more is free to change
_MOST_DISPUTED = 0.4  # of the disagreement on the target that rows other than copies show
_LEAST_LEAK = 0.03  # what copies give away: an error rate, or a share of the target's variance


class _Neighbours(NamedTuple):
    """Probe rows, and for each one its neighbours, nearest first."""

    probes: Array
    positions: Array
    distances: Array
    errors: Array


def group_near_copies(rows: DistinctRows) -> Array | None:
    """Return each row's group number, if near-copies give the target away."""
    if len(rows) <= _NEIGHBOURS:
        return None
    random_pairs = rows.differences(*np.random.default_rng(0).integers(len(rows), size=(2, 512)))
    for n_probes in (_FEW_PROBES, _MANY_PROBES):
        near = _find_neighbours(rows, _choose_probes(rows, n_probes), _shares(random_pairs, 0))
        if (usual := _usual_differences(rows, near)) is None:
            return None
        tolerances = 3 * usual
        shares = _shares(random_pairs, tolerances)
        least_gap = _least_gap(rows, tolerances, shares)
        differences = rows.differences(near.probes[:, None], near.positions)
        inside = np.asarray((differences <= tolerances).all(axis=2))
        may_join = (differences[..., usual == 0] == 0).all(axis=2) & (near.errors == 0)
        if not (
            any(_beat_chance(rows, differences, random_pairs, box) for box in (tolerances, usual))
            and _leaks(near, inside, may_join, least_gap, is_rough=n_probes == _FEW_PROBES)
        ):
            return None
    groups = _link(rows, tolerances, shares)
    joined = groups[near.positions] == groups[near.probes, None]
    inside &= joined.any(axis=1, keepdims=True) | (near.errors > 0)  # less the broken-up chains
    return groups if _leaks(near, inside, joined, least_gap, is_rough=False) else None


def _beat_chance(rows: DistinctRows, differences: Array, random_pairs: Array, box: Array) -> bool:
    """Tell whether far more neighbours match than on a grid, whose columns are independent."""
    shares = _shares(random_pairs, box)
    # A large category may fix the smaller ones, as a shop does its region.
    is_one_category = rows.is_category[box < np.inf].all() and shares.min() < 0.02
    expected = len(rows) * (shares.min() if is_one_category else shares.prod())
    return bool((differences <= box).all(axis=2).sum() / len(differences) >= 8 * expected)


def _least_gap(rows: DistinctRows, tolerances: Array, shares: Array) -> float:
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
    near: _Neighbours, inside: Array, joined: Array, least_gap: float, is_rough: bool
) -> bool:
    """Tell whether neighbours inside the tolerances stand apart, and tell more than the next ones.

    A rough answer, from few probes, rests on more neighbours and errs towards yes.
    """
    matched, outside = np.asarray(inside.any(axis=1)), ~(inside | joined)
    are_next = outside & (outside.cumsum(axis=1) <= (8 if is_rough else 1)) & matched[:, None]
    if not are_next.any():
        return False
    inner, outer = _first(near.errors, inside)[matched], near.errors[are_next]
    gap = np.median((_first(near.distances, outside) - near.distances[:, 0])[matched])
    by_chance = min((outer > 0).mean(), (near.errors[matched, _NEIGHBOURS // 2 :] > 0).mean())
    lenience = 1.5 if is_rough else 1
    return bool(
        (inner > 0).mean() <= _MOST_DISPUTED * by_chance * lenience
        and gap * lenience >= least_gap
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
    n, cells, hands = len(rows), rows.cells(probes), np.arange(_NEIGHBOURS)
    nearest = np.zeros((len(probes), _NEIGHBOURS), np.intp)
    least = np.full(nearest.shape, np.inf, np.float32)
    step = BLOCK_CELLS // len(probes) // _NEIGHBOURS * _NEIGHBOURS
    for start in range(0, n, step):
        stop = min(start + step, n + -n % _NEIGHBOURS)
        block = np.arange(start, stop).reshape(-1, _NEIGHBOURS).T % n
        positions = block.ravel()
        distances = _distances(cells, rows.cells(positions), rows.is_category, tie_shares)
        own = np.flatnonzero(np.isin(positions, probes, kind="table"))
        distances[probes.searchsorted(positions[own]), own] = np.inf
        distances = distances.reshape(len(probes), *block.shape)
        places = distances.argmin(axis=2)
        found = np.take_along_axis(distances, places[..., None], 2)[..., 0]
        nearest = np.where(found < least, block[hands, places], nearest)
        least = np.minimum(found, least)
    order = least.argsort(axis=1, kind="stable")
    nearest, least = np.take_along_axis(nearest, order, 1), np.take_along_axis(least, order, 1)
    return _Neighbours(probes, nearest, least, rows.errors(probes[:, None], nearest))


def _distances(these: Array, those: Array, is_category: Array, tie_shares: Array) -> Array:
    """Return about the log of the chance that two rows are so alike, up to a constant.

    That is the log volume of the ball that spans their numbers, less a bonus for each equal cell.
    """
    those = those.T.copy()
    bonuses = np.where(tie_shares < 0.005, 5, 3).astype(np.uint8)  # halved, so that sums fit bytes
    ties = np.zeros((len(these), those.shape[1]), np.uint8)
    for own, other, bonus in zip(these.T, those, bonuses, strict=True):
        ties += (own[:, None] == other).view(np.uint8) * bonus
    # Sums of these whole numbers are exact in float32, in whatever order BLAS adds them.
    these, those = np.rint(64 * these[:, ~is_category]), np.rint(64 * those[~is_category])
    squares = (-2 * these) @ those
    squares += np.square(those).sum(axis=0)
    squares += np.square(these).sum(axis=1, keepdims=True) + 1
    distances: Array = np.log(squares, out=squares)
    distances *= len(those) / 2
    distances -= np.float32(2) * ties
    return distances


def _link(rows: DistinctRows, tolerances: Array, shares: Array) -> Array:
    """Return the number of each row's group: rows of one target, joined within the tolerances."""
    n, keys = len(rows), np.zeros(len(rows))
    exact = [rows.scaled[:, j] for j in rows.columns[tolerances == 0]] + list(rows.targets.T)
    for j, column in enumerate(exact, 1):
        keys += np.sin(j) * np.nan_to_num(column[rows.numbers].astype(np.float64), nan=MISSING)
    # A k-d tree is slow in many dimensions. Take the fewest that leave no matches to chance.
    loose = np.flatnonzero((tolerances > 0) & (tolerances < np.inf))
    loose = loose[shares[loose].argsort(kind="stable")]
    loose = loose[: 1 + np.count_nonzero(n * shares[loose].cumprod() > 1e-4)]
    cells = np.fmax(rows.scaled[rows.numbers[:, None], rows.columns[loose]], MISSING)
    points = np.c_[2.0 * np.unique(keys, return_inverse=True)[1], cells / tolerances[loose]]
    found = KDTree(points).query(points, 5, p=np.inf, distance_upper_bound=1)[1]
    these, ranks = np.nonzero(found < n)
    links = coo_array((np.ones(len(these), bool), (these, found[these, ranks])), shape=(n, n))
    groups = connected_components(links, directed=False)[1]
    # A chain through a dense region is no group.
    is_chain = np.bincount(groups)[groups] > max(_NEIGHBOURS, n // 100)
    firsts = np.unique(groups, return_index=True)[1][groups]
    return np.unique(np.where(is_chain, np.arange(n), firsts), return_inverse=True)[1]
