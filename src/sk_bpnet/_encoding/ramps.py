"""Untamed inputs, on which a regressor's trend goes on past the data."""

from typing import NamedTuple

import numpy as np

from .._kernels.records import Scales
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

    def as_scales(self, n_knots: int) -> Scales:
        """Return the broken lines that do the same, with room for ``n_knots``."""
        count = len(self.features)
        knots, gains = np.tile(self.highs[:, None], n_knots), np.zeros((count, n_knots - 1))
        knots[:, 0], gains[:, 0] = self.lows, 1 / self.scales
        bases, flat = (self.lows - self.centres) / self.scales, np.zeros(count)
        return Scales(knots, np.full(count, 2, np.intp), gains, bases, flat, flat)
