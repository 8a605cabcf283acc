"""A category keeps the signal of levels that have no flag."""

import numpy as np
import pandas as pd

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
