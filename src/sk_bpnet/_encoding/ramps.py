"""Untamed inputs, on which a regressor's trend goes on past the data."""

from typing import NamedTuple

import numpy as np

from .._typing import Array


class Ramps(NamedTuple):
    """Each is ``(clip(x, low, high) - centre) / scale``, or 0 for a missing value."""

    features: Array
    lows: Array
    highs: Array
    centres: Array
    scales: Array

    def of(self, values: Array) -> Array:
        """Return the inputs, given the values of ``features``."""
        inputs: Array = (values.clip(self.lows, self.highs) - self.centres) / self.scales
        inputs[np.isnan(inputs)] = 0
        return inputs
