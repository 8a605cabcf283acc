"""Generated problems of any size."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer


def synthetic(n_rows, n_features, n_classes):
    """Return a noisy, curved problem, without the copies that make_classification takes."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    hidden = np.tanh(X @ rng.normal(0, n_features**-0.5, (n_features, 16)))
    scores = hidden @ rng.standard_normal((16, n_classes))
    return X, (scores + rng.normal(0, 0.3, scores.shape)).argmax(axis=1)


def synthetic_text(n_rows, n_words, n_classes):
    """Return TF-IDF of Zipf-distributed words, of which one in five depends on the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    words = (n_words ** rng.random((n_rows, 80))).astype(int)
    words[:, :16] = (words[:, :16] + 97 * y[:, None]) % n_words
    cells = np.ones(words.size), (np.arange(n_rows).repeat(80), words.ravel())
    return TfidfTransformer().fit_transform(sparse.csr_array(cells, (n_rows, n_words))), y


def raw_frame(n_rows):
    """Return eight amounts (some skewed, some partly missing), two text columns and a target."""
    rng = np.random.default_rng(0)
    X, town, plan = (
        rng.normal(size=(n_rows, 8)),
        rng.zipf(1.5, n_rows) % 50,
        rng.integers(3, size=n_rows),
    )
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.cos(town) + plan * X[:, 3]
    X[:, :3] = np.exp(X[:, :3])
    X[::10, 3:5] = np.nan
    text = {"town": np.char.add("town ", town.astype(str)), "plan": np.take(["a", "b", "c"], plan)}
    return pd.DataFrame(X).add_prefix("x").assign(**text), y + rng.normal(0, 0.3, n_rows)


def many_levels(n_levels):
    """Return an amount and a text column whose levels all matter, each in three rows or more."""
    rng, n_rows = np.random.default_rng(0), max(3 * n_levels, 30_000)
    shop, amount = rng.permutation(n_rows) % n_levels, rng.normal(size=n_rows)
    X = pd.DataFrame({"shop": np.char.add("shop ", shop.astype(str)), "amount": amount})
    return X, rng.normal(size=n_levels)[shop] + amount + rng.normal(0, 0.3, n_rows)
