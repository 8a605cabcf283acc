"""What both estimators need in order to fit all or nothing."""

from typing import TypeVar

_Estimator = TypeVar("_Estimator")


def working_copy(estimator: _Estimator) -> _Estimator:
    """Return a shallow copy to fit on, so that a failure leaves the original whole."""
    draft = object.__new__(type(estimator))  # copy.copy is slow, through __getstate__
    draft.__dict__.update(estimator.__dict__)
    return draft
