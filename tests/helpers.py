"""Small tools that several test files use."""

import numpy as np
from numpy.testing import assert_array_equal

from sk_bpnet import BPClassifier


def small(**params):
    """Return a quick, seeded model with every default extra on."""
    return BPClassifier(**{"hidden_layer_sizes": 16, "max_iter": 10, "random_state": 0} | params)


def flat(model):
    return np.concatenate([part.ravel() for part in (*model.coefs_, *model.intercepts_)])


def assert_same_weights(first, second):
    assert_array_equal(flat(first), flat(second))
