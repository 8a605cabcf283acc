"""The compiled search finds the neighbours that plain NumPy does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_bpnet._kernels.neighbours import Likeness, nearest_in_hands


@pytest.mark.parametrize("n_columns", [1, 5])
def test_each_hand_gives_its_nearest_row_but_never_the_probe(n_columns):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(192, n_columns)).round(1).astype(np.float32)
    weights, bonuses = rng.uniform(1, 9, (2, n_columns)).astype(np.float32)
    rows, probes = np.column_stack([cells, np.arange(192)]).astype(np.float32), [0, 70, 191]
    least, places = np.full((3, 64), np.inf, np.float32), np.zeros((3, 64), np.float32)
    nearest_in_hands(rows[probes], rows.T.copy(), Likeness(2.0, weights, bonuses), least, places)

    steps = cells[probes, None] - cells
    distances = 2 * np.log(1 + steps**2 @ weights) - (steps == 0) @ bonuses
    distances[np.arange(3), probes] = np.inf
    expected = distances.reshape(3, 3, 64).min(axis=1)
    found = np.take_along_axis(distances, places.astype(int) + np.arange(64), 1)
    assert_allclose(found, expected, atol=0.13)  # twice the error of the logarithm
    assert np.ptp(least - expected) < 0.13
