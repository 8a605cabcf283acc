"""The back-propagation network with momentum, as a scikit-learn classifier."""

from ._classifier import BPClassifier
from ._standardizer import Standardizer

__all__ = ["BPClassifier", "Standardizer"]
