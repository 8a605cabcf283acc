"""The vector primitives by themselves: ``exp``, ``log``, the products and the transposition.

numba's bounds checks cannot see inside them, so their operands lie among guard values.
"""

from itertools import product as combinations

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_array_equal

from sk_bpnet._kernels import PAD
from sk_bpnet._kernels.simd import arithmetic, matmul
from sk_bpnet._kernels.simd.lanes import lane_count, load, store

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])
GUARD = 12345.0
MARGIN = 2 * PAD + 1  # odd, so that nothing is aligned


def on_arrays(function):
    @njit
    def fill(x, out):
        for i in range(0, len(x), lane_count(x)):
            store(out, i, function(load(x, i)))

    def apply(x):
        whole = np.resize(x, -(-len(x) // PAD) * PAD)
        out = np.empty_like(whole)
        fill(whole, out)
        return out[: len(x)]

    return apply


exp, log = on_arrays(arithmetic.exp), on_arrays(arithmetic.log)
product = njit(lambda a, b, out, add, floor: matmul.product(a, b, out, add, floor))
dot_product = njit(lambda a, b, out, add: matmul.dot_product(a, b, out, add))
gather = njit(lambda source, rows, out: matmul.gather(source, rows, out))
transpose = njit(lambda source, counting, out: matmul.transpose(source, counting, out))


def exp_range(dtype):
    return arithmetic.EXP_RANGE_32 if dtype is np.float32 else arithmetic.EXP_RANGE_64


def worst_error(ours, exact, x):
    """Return the largest relative error, in eps."""
    expected = exact(x.astype(np.longdouble))
    return float(np.abs(ours(x) / expected - 1).max() / np.finfo(x.dtype).eps)


def test_exp_is_within_2_eps_over_its_range(dtype):
    low, high = exp_range(dtype)
    tiny = np.geomspace(1e-30, 1, 1000)
    seams = np.log(2) * (np.arange(-1100, 1100) + 0.5)  # where the power of two changes
    x = np.concatenate([np.linspace(low, high, 500_001), tiny, -tiny, seams.clip(low, high)])
    assert worst_error(exp, np.exp, x.astype(dtype)) < 2
    assert exp(np.zeros(1, dtype)) == 1


def test_exp_levels_off_outside_its_range_and_keeps_nan(dtype):
    (low, high), most = exp_range(dtype), np.finfo(dtype).max
    for edge, beyond in (low, [low - 1, -most, -np.inf]), (high, [high + 1, most, np.inf]):
        assert_array_equal(exp(np.array(beyond, dtype)), exp(np.full(3, edge, dtype)))
    assert np.isnan(exp(np.array([np.nan, -np.nan], dtype))).all()


def test_log_is_within_3_eps_over_its_range(dtype):
    near_one = np.geomspace(np.finfo(dtype).eps, 0.5, 10_000)
    spread = np.geomspace(1e-30, 1e30, 300_000), np.linspace(0.25, 4, 300_000)
    x = np.concatenate([*spread, 1 + near_one, 1 - near_one, 2 ** np.arange(-99, 99, 0.5)])
    x = x.astype(dtype)
    assert worst_error(log, np.log, x[x != 1]) < 3
    assert log(np.ones(1, dtype)) == 0
    assert np.isnan(log(np.array([np.nan, -np.nan], dtype))).all()


def guarded(values, guard):
    """Return a copy of a matrix, as a view into one that has guards all round it."""
    return np.pad(values, MARGIN, constant_values=guard)[MARGIN:-MARGIN, MARGIN:-MARGIN]


def assert_holds_only(out, expected):
    assert_array_equal(out.base, np.pad(expected, MARGIN, constant_values=GUARD))


def whole_numbers(shape, dtype):
    """Return numbers whose sums of products are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def n_lanes(dtype):
    return 4 * PAD // np.dtype(dtype).itemsize


@pytest.mark.parametrize("add", [False, True])
@pytest.mark.parametrize(("turned", "floor"), [(False, -np.inf), (True, -np.inf), (True, 0.0)])
def test_product_at_every_edge(dtype, add, turned, floor):
    heights, depths = [*range(1, 14), 16, 17, 25], [1, 2, 127, 255, 256, 257, 400]
    for height, depth, n_vectors in combinations(heights, depths, range(1, 6)):
        width = n_vectors * n_lanes(dtype)
        a, b = whole_numbers((height, depth), dtype), whole_numbers((depth, width), dtype)
        start = whole_numbers((height, width), dtype) if add else np.full_like(a @ b, np.nan)
        left = guarded(a.T.copy(), np.nan).T if turned else guarded(a, np.nan)
        out = guarded(start, GUARD)
        product(left, guarded(b, np.nan), out, add, floor)
        assert_holds_only(out, np.maximum(start + a @ b if add else a @ b, floor))


def test_a_cell_of_a_product_does_not_depend_on_its_place(dtype):
    rng, lanes = np.random.default_rng(0), n_lanes(dtype)
    a, b = (rng.normal(size=shape).astype(dtype) for shape in [(19, 300), (300, 3 * lanes)])

    def times(a, b):
        out = guarded(np.zeros((len(a), b.shape[1]), dtype), GUARD)
        product(guarded(a, np.nan), guarded(b, np.nan), out, False, -np.inf)
        return out

    whole = times(a, b)
    for row, first in combinations([0, 9, 17], range(0, 3 * lanes, lanes)):
        rows, columns = slice(row, row + 2), slice(first, first + lanes)
        assert_array_equal(times(a[rows], b[:, columns]), whole[rows, columns])


@pytest.mark.parametrize("add", [False, True])
def test_dot_product_at_every_edge(dtype, add):
    for height, width, n_vectors in combinations(range(1, 10), range(1, 6), [1, 2, 5]):
        depth = n_vectors * n_lanes(dtype)
        a, b = whole_numbers((height, depth), dtype), whole_numbers((width, depth), dtype)[::-1]
        start = whole_numbers((height, width), dtype) if add else np.full_like(a @ b.T, np.nan)
        out = guarded(start, GUARD)
        dot_product(guarded(a, np.nan), guarded(b.copy(), np.nan), out, add)
        assert_holds_only(out, start + a @ b.T if add else a @ b.T)


def test_gather_at_every_edge(dtype):
    lanes, rng = n_lanes(dtype), np.random.default_rng(0)
    for n_rows, n_columns in combinations(range(1, 2 * lanes + 2), repeat=2):
        source = rng.normal(size=(50, n_columns)).astype(dtype)
        # Beside the rows lies the number of a row of guards.
        rows = np.pad(rng.integers(50, size=n_rows), MARGIN, constant_values=50)[MARGIN:-MARGIN]
        filled = np.pad(rows, (0, -n_rows % lanes), "edge")
        out = guarded(np.zeros((n_columns, len(filled)), dtype), GUARD)
        gather(guarded(source, np.nan), rows, out)
        assert_holds_only(out, source[filled].T)


def test_transpose_at_every_edge(dtype):
    for height, width in combinations(range(1, 2 * n_lanes(dtype) + 2), repeat=2):
        source = np.arange(height * width, dtype=dtype).reshape(height, width)
        out = guarded(np.full((width, height), np.nan, dtype), GUARD)
        transpose(guarded(source, np.nan), np.arange(height), out)
        assert_holds_only(out, source.T)
