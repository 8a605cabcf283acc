"""The names of a model's columns and outputs, as a Display shows them."""

from collections.abc import Sequence

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._model.heads import Head, Labels
from .._model.real_head import Real
from .._typing import Array

type Names = Sequence[str] | Array


def column_names(estimator: BaseEstimator, names: Names | None = None) -> Names | None:
    """Follow the column names through a Pipeline, unless a step cannot name its own."""
    if not isinstance(estimator, Pipeline):
        return getattr(estimator, "feature_names_in_", names)
    try:
        names = estimator[:-1].get_feature_names_out(names)
    except AttributeError:
        names = None
    return column_names(estimator[-1], names)


def output_names(head: Head, given: Names | None = None) -> list[str]:
    """Return a name for each output unit."""
    own: Names = [f"y{k}" for k in range(head.n_outputs)] if head.n_outputs > 1 else ["y"]
    if isinstance(head, Labels):
        own = head.classes
    elif isinstance(head, Real) and head.ranks is not None:
        own = [f"quantile {quantile:g}" for quantile in head.quantiles]
    names = checked(own if given is None else given, len(own), "class_names")
    return names[-head.n_outputs :]  # two classes share one unit, which stands for the second


def checked(names: Names, count: int, parameter: str) -> list[str]:
    """Return names that a user gave as text, if there are as many as needed."""
    if len(names) != count:
        raise ValueError(f"{parameter} must have {count} names; got {len(names)}.")
    return [str(name) for name in names]


def shortened(name: str, length: int = 40) -> str:
    """Cut the middle out of a long name."""
    half = length // 2
    return name if len(name) <= length else f"{name[: half - 1]}…{name[-half:]}"
