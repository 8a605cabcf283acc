"""Generated problems of any size."""

import numpy as np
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
