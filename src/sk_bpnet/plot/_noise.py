"""Which differences between cross-validated scores are more than noise."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

# The customary level. The test is two-sided because the winner is picked after the fact.
SIGNIFICANCE = 0.05
# Scores that agree to this share of their size differ by rounding alone.
ROUNDING = 1e-12


def noise_margins(
    fold_scores: NDArray[np.float64], best: NDArray[np.float64], test_train_ratio: float | None
) -> NDArray[np.float64]:
    """Return how far each row's mean may lie from that of ``best`` by chance.

    This is the corrected resampled t-test. Training sets overlap, so the plain paired test,
    which lacks the ratio, would take much noise for a difference.
    """
    n_splits = len(best)
    if n_splits == 1:
        return np.full(len(fold_scores), np.nan)
    ratio = 1 / (n_splits - 1) if test_train_ratio is None else test_train_ratio
    error = (fold_scores - best).std(axis=1, ddof=1) * np.sqrt(1 / n_splits + ratio)
    critical = stats.t.isf(SIGNIFICANCE / 2, n_splits - 1)
    return np.asarray(critical * error + ROUNDING * np.abs(best).max())
