"""Copies of an observation are grouped, and rows that are alike by chance are not."""

import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from sk_bpnet._training.copies import find_copies


def sorted_samples(X, y, weights=1):
    keys = np.einsum("ij,j->i", np.nan_to_num(X), np.sin(np.arange(1.0, X.shape[1] + 1)))
    rows = np.lexsort((y.reshape(len(y), -1)[:, 0], keys))
    return rows.repeat(np.broadcast_to(weights, len(X))[rows])


def search(X, y, categories=(), weights=1, dtype=np.float32):
    """Return the samples, and their groups."""
    is_category = np.isin(np.arange(X.shape[1]), categories)
    X = np.ascontiguousarray(np.where(is_category, X, X.clip(-4, 4)), dtype)
    samples = sorted_samples(X, y, weights)
    return samples, find_copies(X, is_category, y.reshape(len(y), -1).astype(dtype), samples)


def assert_finds(owners, X, y, slack=0.0, **options):
    """Check that hardly any owner's rows are parted, or joined to another's."""
    samples, groups = search(X, y, **options)
    assert groups is not None
    firsts = np.unique(groups, return_index=True)[1]
    assert_array_equal(groups[np.sort(firsts)], np.arange(len(firsts)))
    n_parts = len(np.unique(np.c_[owners[samples], groups], axis=0))
    assert n_parts <= (1 + slack) * min(len(np.unique(owners)), len(firsts))


def noisy_table(n, n_columns, target="class"):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, n_columns))
    y = (X[:, 0] + rng.normal(size=n)) / np.sqrt(2)
    return X, {"class": y > 0.4, "real": y, "labels": np.c_[y > 0, rng.random(n) < 0.3]}[target]


def jittered(X, size):
    return X + size * np.random.default_rng(1).normal(size=X.shape)


def months_of(owners):
    return np.arange(len(owners)) - owners.searchsorted(owners)


@pytest.mark.parametrize("target", ["class", "real", "labels"])
@pytest.mark.parametrize("n_columns", [1, 5, 300])
def test_a_weighted_row_is_one_group(n_columns, target):
    assert_finds(np.arange(200), *noisy_table(200, n_columns, target), weights=50)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bootstrap_sample_with_missing_values(dtype):
    X, y = noisy_table(6000, 30)
    X[np.random.default_rng(1).random(X.shape) < 0.2] = np.nan
    owners = np.random.default_rng(2).integers(6000, size=6000)
    assert_finds(owners, X[owners], y[owners], dtype=dtype)


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_an_oversampled_minority(jitter):
    X, y = noisy_table(2000, 8, "real")
    y = y > 1.7
    owners = np.arange(2000).repeat(np.where(y, 10, 1))
    assert_finds(owners, jittered(X[owners], jitter), y[owners], slack=0.02)


@pytest.mark.parametrize("target", ["class", "real", "labels"])
@pytest.mark.parametrize(
    ("n_columns", "n_copies", "jitter"),
    [(5, 10, 0.01), (5, 10, 0.05), (5, 10, 1e-8), (3, 2, 0.01), (90, 3, 0.05)],
)
def test_jittered_copies(n_columns, n_copies, jitter, target):
    X, y = noisy_table(200, n_columns, target)
    owners = np.arange(200).repeat(n_copies)
    assert_finds(owners, jittered(X[owners], jitter), y[owners], slack=0.2)


@pytest.mark.parametrize("target", ["class", "real"])
@pytest.mark.parametrize("n_changing", [0, 6, 50])
@pytest.mark.parametrize("counts", [[2], [6], [1, 1, 1, 3], range(2, 31)], ids=str)
def test_snapshots_that_share_some_columns(counts, n_changing, target):
    X, y = noisy_table(400, 10, target)
    owners = np.arange(400).repeat(np.resize(counts, 400))
    changing = np.random.default_rng(1).normal(size=(len(owners), n_changing))
    assert_finds(owners, np.c_[X[owners], months_of(owners) / 8, changing], y[owners])


@pytest.mark.parametrize("drift", [0, 0.03])
def test_snapshots_of_categories_and_advancing_numbers(drift):
    rng, owners = np.random.default_rng(0), np.arange(2000).repeat(3)
    plans, (tenure, charge) = rng.integers(3, size=(2000, 8)), rng.normal(size=(2, 2000))
    y = plans[:, 0] - tenure + 2 * rng.normal(size=2000) > 2
    tenure, charge = tenure[owners] + months_of(owners) / 24, jittered(charge[owners], drift)
    X = np.c_[plans[owners], tenure, charge]
    assert_finds(owners, X, y[owners], slack=0.05, categories=range(8))


def test_a_chain_through_a_dense_region_is_no_group():
    X, y = noisy_table(300, 5)
    owners = np.arange(300).repeat(8)
    line = np.linspace(-1, 1, 400)[:, None] * np.ones(5)
    samples, groups = search(
        np.r_[jittered(X[owners], 0.02), line], np.r_[y[owners], np.zeros(400)]
    )
    assert np.bincount(groups).max() <= 16
    assert len(np.unique(groups[samples < len(owners)])) <= 330


def independent_tables():
    rng = np.random.default_rng(0)
    yield "continuous", *noisy_table(3000, 6), ()
    yield "wide", *noisy_table(100, 2000), ()
    yield "one row", *noisy_table(1, 3), ()
    yield "constant", np.zeros((500, 3)), rng.random(500) < 0.5, ()
    X = rng.integers(4, size=(5000, 5))
    yield "few categories", X, rng.random(5000) < 0.2 + 0.15 * X[:, 0], range(5)
    yield "few categories, no noise", X, X.sum(axis=1) % 2, range(5)
    X = (X[:, :1] + (rng.random((5000, 12)) < 0.1) * rng.integers(4, size=(5000, 12))) % 4
    yield "correlated categories", X, rng.random(5000) < 0.2 + 0.15 * X[:, 0], range(12)
    shop = np.arange(200).repeat(20)
    y, noise = rng.normal(size=200)[shop], rng.normal(size=(4000, 3))
    yield "shop", shop[:, None], y, [0]
    yield "shop, one-hot", np.eye(200)[shop], y, ()
    yield "shop and region", np.c_[shop, shop // 4], y, [0, 1]
    yield "shop and noise", np.c_[shop, noise], y, [0]
    yield "shop, region and noise", np.c_[shop, shop // 4, noise], y > 0, [0, 1]
    for n_columns in (1, 2, 3):
        X = rng.uniform(-1.7, 1.7, (4000, n_columns)).round(5)
        X = np.unique(X, axis=0)
        yield f"checkerboard in {n_columns}", X, np.sin(5 * X).prod(axis=1) > 0, ()
        yield f"rounded in {n_columns}", X.round(1), np.sin(3 * X.round(1)).mean(axis=1), ()
    x = rng.permutation(np.linspace(-1.7, 1.7, 3000))
    yield "curve", np.c_[x, x**2, np.sin(2 * x)], np.sin(50 * x) > 0, ()
    X = np.array(list(itertools.product(np.linspace(-1.4, 1.4, 5), repeat=5)))
    yield "grid with idle columns", X, np.sin(3 * X[:, :3]).prod(axis=1), ()
    centres = rng.integers(10, size=2000)
    yield "clusters", jittered(rng.normal(size=(10, 6))[centres], 0.05), centres, ()


@pytest.mark.parametrize(
    ("X", "y", "categories"),
    [pytest.param(*table, id=name) for name, *table in independent_tables()],
)
def test_independent_draws_are_not_grouped(X, y, categories):
    assert search(X, y, categories)[1] is None


def test_successes_and_failures_at_one_point_are_trials():
    X = noisy_table(100, 4)[0].repeat(2, axis=0)
    weights = np.random.default_rng(1).integers(2, 30, size=200)
    assert search(X, np.tile([0, 1], 100), weights=weights)[1] is None


@pytest.mark.parametrize("jitter", [0, 0.03])
def test_weights_equal_repeats_in_any_order_on_any_threads(jitter):
    rng, (X, y) = np.random.default_rng(2), noisy_table(500, 6)
    owners = np.arange(500).repeat(4)
    X, y, weights = jittered(X[owners], jitter), y[owners], rng.integers(4, size=2000)
    rows = rng.permutation(np.arange(2000).repeat(weights))
    with threadpool_limits(1):
        weighted = search(X, y, weights=weights)[1]
    assert weighted is not None
    assert_array_equal(search(X[rows], y[rows])[1], weighted)


def test_a_long_table_has_the_same_groups_on_any_threads():
    (X, y), owners = noisy_table(6000, 6), np.arange(6000).repeat(3)
    X, y = jittered(X[owners], 0.01), y[owners]
    assert_finds(owners, X, y, slack=0.05)
    with threadpool_limits(1):
        alone = search(X, y)[1]
    assert_array_equal(search(X, y)[1], alone)


def test_memory_does_not_follow_the_table():
    X, y = noisy_table(200_000, 20)
    X = X.clip(-4, 4).astype(np.float32)
    arguments = X, np.zeros(20, bool), y[:, None].astype(np.float32), sorted_samples(X, y)
    tracemalloc.start()
    try:
        with threadpool_limits(1):  # each thread has a fixed room of its own
            assert find_copies(*arguments) is None
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30 * len(X)
