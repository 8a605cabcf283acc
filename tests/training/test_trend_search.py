"""The search for a linear trend, by itself. test_trend.py has it within the regressor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from sk_bpnet._training.trend import Sample, find_trend


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def trend_of(X, y, codes=(), logarithmic=False):
    X, codes = X.reshape(len(y), -1), np.array(codes, np.intp).reshape(-1, len(y)).T
    sample = Sample(X, np.ones(X.shape[1], bool), codes, y[:, None], np.ones(len(y)))
    return find_trend(sample, logarithmic)


def rise(trend, start, end):
    """Return what the trend adds between two rows."""
    rows = np.array([start, end], float).reshape(2, -1)[:, trend.ramps.features]
    return np.diff(trend.ramps.of(rows) @ trend.slopes[:, 0])[0]


@pytest.mark.parametrize("n_rows", [8, 30, 1000])
def test_noise_seldom_has_a_trend(rng, n_rows):
    found = [trend_of(rng.normal(size=(n_rows, 3)), rng.normal(size=n_rows)) for _ in range(40)]
    assert sum(trend is not None for trend in found) <= 2


@pytest.mark.parametrize(("n_rows", "noise"), [(6, 0), (20, 5), (50, 20), (1000, 100)])
def test_a_noisy_line_is_seldom_taken_to_level_off(rng, n_rows, noise):
    x = np.linspace(0, 100, n_rows)
    trends = [trend_of(x, 3 * x + rng.normal(0, noise, n_rows)) for _ in range(40)]
    assert sum(abs(rise(trend, 100, 200) - 300) > 50 for trend in trends) <= 1


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("n_rows", [40, 600])
@pytest.mark.parametrize(
    "curve", [lambda x: np.minimum(x, 8) / 8, lambda x: np.tanh(x / 4), lambda x: x / (1 + x)]
)
def test_a_line_ends_where_its_curve_levels_off(rng, curve, n_rows, noise):
    x = np.linspace(0, 10, n_rows)
    y = curve(x) + rng.normal(0, noise, n_rows)
    for sign in 1, -1:
        trend = trend_of(sign * x, y)
        assert trend is None or rise(trend, sign * 10, sign * 20) == 0


@pytest.mark.parametrize("phase", range(6))
def test_a_cycle_that_ends_on_its_way_down_has_not_levelled_off(rng, phase):
    x = np.linspace(0, 10, 300)
    y = x + 2 * np.sin(3 * x + phase) + rng.normal(0, 0.3, 300)
    assert rise(trend_of(x, y), 10, 20) == pytest.approx(10, rel=0.2)


def test_a_count_that_grows_by_a_line_is_not_continued_by_a_factor(rng):
    x = rng.uniform(0, 10, 1000)
    trend = trend_of(x, rng.poisson(10 + 3 * x) * 1.0, logarithmic=True)
    assert rise(trend, 10, 20) == 0


@pytest.mark.parametrize("wild", [1e3, -1e9, 1e100])
@pytest.mark.parametrize("every", [8, 500])
def test_wild_targets_bend_nothing(rng, wild, every):
    X = rng.normal(size=(500, 4))
    y = 2 * X[:, 0] + rng.normal(0, 0.1, 500)
    y[::every] = wild
    assert rise(trend_of(X, y), [0, 0, 0, 0], [5, 0, 0, 0]) == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize("wild", [-999, 9999, 1e300])
@pytest.mark.parametrize("every", [4, 500])
def test_wild_cells_bend_nothing_and_count_as_the_centre(rng, wild, every):
    x = rng.uniform(0, 100, 500)
    y = 3 * x + rng.normal(0, 1, 500)
    x[::every] = wild
    trend = trend_of(x, y)
    assert rise(trend, -50, 150) == pytest.approx(600, rel=0.02)
    assert rise(trend, np.nan, wild) == pytest.approx(0, abs=1e-6)


def test_a_real_tail_is_followed_beside_wild_cells(rng):
    x = rng.lognormal(2, 1.5, 1000)
    y = x + rng.normal(size=1000)
    x[:10] = 999999
    assert rise(trend_of(x, y), 0, 3000) == pytest.approx(3000, rel=0.01)


def test_a_slope_is_not_confused_with_levels_that_come_late(rng):
    t = rng.uniform(0, 10, 1000)
    shop = (t / 3 + rng.random(1000)).astype(int)
    trend = trend_of(t, 2 * t - 10 * shop + rng.normal(size=1000), [shop])
    assert rise(trend, 10, 20) == pytest.approx(20, rel=0.05)


def test_a_slope_is_found_beside_far_larger_effects_of_levels_and_curves(rng):
    (t, x), shop = rng.uniform(0, 10, (2, 3000)), rng.integers(200, size=3000)
    y = t + rng.normal(0, 30, 200)[shop] + 20 * np.cos(x) + rng.normal(size=3000)
    assert rise(trend_of(np.c_[t, x], y, [shop]), [10, 5], [20, 5]) == pytest.approx(10, rel=0.1)


def test_counts_grow_in_their_logarithm_even_among_zeros(rng):
    t = rng.uniform(0, 10, 2000)
    trend = trend_of(t, rng.poisson(0.3 * np.exp(0.3 * t)) * 1.0, logarithmic=True)
    assert rise(trend, 5, 15) == pytest.approx(3, rel=0.07)


def test_columns_that_add_up_exactly_get_no_cancelling_slopes(rng):
    parts = rng.lognormal(0, 0.5, (800, 3))
    trend = trend_of(np.c_[parts, parts.sum(axis=1)], parts.sum(axis=1) + rng.normal(0, 0.3, 800))
    assert abs(trend.slopes).max() < 1


@pytest.mark.parametrize("n_columns", [30, 112, 1000])
def test_the_bits_do_not_depend_on_the_threads(rng, n_columns):
    X = rng.normal(size=(2000, n_columns)).cumsum(axis=1)
    y, codes = X[:, -20] + rng.normal(size=2000), rng.integers(15, size=(3, 2000))
    with threadpool_limits(1):
        alone = trend_of(X, y, codes)
    with threadpool_limits(4):
        assert_array_equal(trend_of(X, y, codes).slopes, alone.slopes)


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1e11)])
def test_the_units_do_not_matter(rng, scale, shift):
    x = rng.uniform(0, 100, 200)
    trend = trend_of(scale * x + shift, scale * (3 * x + rng.normal(size=200)) + shift)
    assert_allclose(rise(trend, shift, 200 * scale + shift) / scale, 600, rtol=0.01)
