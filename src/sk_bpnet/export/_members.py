"""Find the estimators inside a fitted model."""

from collections.abc import Iterator

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from .._base import BaseNetwork

THRESHOLD_CLASSIFIERS = FixedThresholdClassifier, TunedThresholdClassifierCV


def unwrapped(model: BaseEstimator) -> BaseEstimator:
    """Return the estimator that a search chose or that was frozen, at any depth."""
    if isinstance(model, FrozenEstimator):
        return unwrapped(model.estimator)
    return unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def networks(holder: object) -> Iterator[BaseNetwork]:
    """Yield the fitted networks at any depth."""
    if isinstance(holder, BaseNetwork):
        yield from [holder] if holder.__sklearn_is_fitted__() else []
    elif isinstance(holder, list | tuple):
        for item in holder:
            yield from networks(item)
    elif isinstance(holder, BaseEstimator):
        yield from networks([*vars(holder).values(), *calibrated_members(holder)])


def calibrated_members(model: BaseEstimator) -> list[BaseEstimator]:
    """Return the classifiers that ``model`` calibrates, if any."""
    return [pair.estimator for pair in getattr(model, "calibrated_classifiers_", ())]


def members(model: BaseEstimator) -> list[BaseEstimator]:
    """Return the estimators to which a wrapper or an ensemble hands its rows."""
    if unwrapped(model) is not model:
        return [unwrapped(model)]
    if isinstance(model, THRESHOLD_CLASSIFIERS):  # a fixed one may hold a fitted classifier as is
        return [unwrapped(getattr(model, "estimator_", model.estimator))]
    return calibrated_members(model) or list(getattr(model, "estimators_", ()))


def first_steps(model: BaseEstimator) -> list[BaseEstimator]:
    """Return the estimators that read the caller's table."""
    inner = [model[0]] if isinstance(model, Pipeline) else members(model)
    return [step for member in inner for step in first_steps(member)] or [model]


def final_step(model: BaseEstimator) -> BaseEstimator:
    """Return the estimator that answers for a Pipeline or a search."""
    model = unwrapped(model)
    return final_step(model[-1]) if isinstance(model, Pipeline) else model
