"""Find the network in what a user hands to a Display or to the exporter."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._classifier import BPClassifier


def fitted_network(estimator: Any) -> BPClassifier:
    """Return the estimator, or the last step of its Pipeline."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    if not isinstance(estimator, BPClassifier):
        raise ValueError(
            "Expected a BPClassifier or a Pipeline that ends in one; got "
            f"{type(estimator).__name__}. For a search, pass its best_estimator_."
        )
    check_is_fitted(estimator)
    return estimator
