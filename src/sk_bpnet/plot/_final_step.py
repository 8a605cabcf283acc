"""Find the network in what a user hands to a Display."""

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._base import BaseNetwork


def fitted_network(estimator: BaseEstimator) -> BaseNetwork:
    """Return the estimator, or the last step of its Pipeline."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    if not isinstance(estimator, BaseNetwork):
        raise ValueError(
            "Expected a BPClassifier, a BPRegressor or a Pipeline that ends in one; got "
            f"{type(estimator).__name__}. For a search, pass its best_estimator_."
        )
    check_is_fitted(estimator)
    return estimator
