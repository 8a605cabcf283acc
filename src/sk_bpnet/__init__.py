"""The back-propagation network with momentum, as scikit-learn estimators."""

from ._classifier import BPClassifier
from ._regressor import BPRegressor
from ._standardizer import Standardizer

__all__ = ["BPClassifier", "BPRegressor", "Standardizer"]
