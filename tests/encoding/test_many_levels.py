"""A category keeps the signal of levels that have no flag."""

import numpy as np
import pandas as pd
import pytest
from helpers import reopened
from sklearn.metrics import r2_score

from sk_bpnet import BPRegressor


def shops(n_levels, n_rows=4000):
    """Return a table of one category, and a target of which it explains 92%."""
    rng = np.random.default_rng(0)
    k = rng.integers(n_levels, size=n_rows)
    y = rng.normal(size=n_levels)[k] + 0.3 * rng.normal(size=n_rows)
    return pd.DataFrame({"shop": [f"s{i}" for i in k]}), y


def later_score(X, y):
    return BPRegressor(random_state=0).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:])


def test_a_large_category_may_be_the_only_column():
    assert later_score(*shops(200)) > 0.88


@pytest.mark.parametrize("n_levels", [70, 80])
def test_a_few_levels_more_than_flags_are_learned_too(n_levels):
    X, y = shops(n_levels)
    best = r2_score(y, pd.Series(y).groupby(X["shop"]).transform("mean"))
    assert later_score(X, y) > best - 0.02


def test_a_level_keeps_its_signal_beside_a_date_of_its_own():
    X, y = shops(200)
    days = np.random.default_rng(1).integers(900, size=200)[X["shop"].factorize()[0]]
    assert later_score(X.assign(opened=np.datetime64("2020-01-01") + days), y) > 0.88


def test_a_small_category_decides_together_with_a_large_one():
    rng = np.random.default_rng(0)
    month, shop = rng.integers(6, size=4000), rng.integers(80, size=4000)
    X = pd.DataFrame({"month": month, "shop": shop}).astype("category")
    assert later_score(X, rng.normal(size=(6, 80))[month, shop] + 0.3 * rng.normal(size=4000)) > 0.8


def test_pairs_are_found_alike_in_a_list_and_in_a_hash_table(monkeypatch):
    rng = np.random.default_rng(0)
    a, b = rng.integers(80, size=(2, 12_000))
    X, y = pd.DataFrame({"a": a, "b": b}, dtype="category"), rng.normal(size=(80, 80))[a, b]
    model = BPRegressor(max_iter=1, random_state=0).fit(X[:9000], y[:9000])
    assert "a with b, mean target" in model.input_names_
    new = X[9000:].astype(float)
    new.iloc[::7, 0], new.iloc[::5, 1] = np.nan, 999
    listed = model.predict(new)
    monkeypatch.setattr("sk_bpnet._encoding.level_means._MOST_LISTED", 0)
    assert np.array_equal(reopened(model).predict(new), listed)


def errors_beside_noise(n_rows, seed):
    """Return the RMSE on new rows without three categories of noise, and with them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows + 3000, 4)), columns=list("abcd"))
    y = X.a * X.b + np.sin(2 * X.c) + X.d + rng.normal(0, 0.5, len(X))
    noise = pd.DataFrame(rng.integers(150, size=(len(X), 3)), columns=list("xyz"), dtype="category")
    for own in X, X.join(noise):
        model = BPRegressor(random_state=0).fit(own[:n_rows], y[:n_rows])
        yield np.std(model.predict(own[n_rows:]) - y[n_rows:])


@pytest.mark.parametrize("n_rows", [600, 3000])
def test_levels_of_pure_noise_cost_next_to_nothing(n_rows):
    without, beside = np.mean([[*errors_beside_noise(n_rows, seed)] for seed in range(6)], axis=0)
    assert beside < 1.04 * without
