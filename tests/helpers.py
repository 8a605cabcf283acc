"""Small tools that several test files use."""

import os
import pickle
import subprocess
import sys
import textwrap
import tracemalloc

import numpy as np
from numpy.testing import assert_array_equal

from sk_bpnet import BPClassifier, BPRegressor

_QUICK = {"hidden_layer_sizes": 16, "max_iter": 10, "random_state": 0}


def small(**params):
    """Return a quick, seeded model with every default extra on."""
    return BPClassifier(**_QUICK | params)


def small_regressor(**params):
    return BPRegressor(**_QUICK | params)


def plain(**params):
    """Return ``small`` with one z-score per column."""
    return small(encoding="plain", **params)


def flat(model):
    return np.concatenate([part.ravel() for part in (*model.coefs_, *model.intercepts_)])


def layers_of(model):
    return [np.vstack(pair) for pair in zip(model.coefs_, model.intercepts_, strict=True)]


def assert_same_weights(first, second):
    assert_array_equal(flat(first), flat(second))


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def train_on_chunk(model, X, y, classes=(0, 1, 2), **others):
    """Call ``partial_fit`` of either estimator."""
    if isinstance(model, BPClassifier):
        others["classes"] = classes
    return model.partial_fit(X, y, **others)


def reopened(model):
    return pickle.loads(pickle.dumps(model))


def peak_bytes(task):
    tracemalloc.start()
    try:
        task()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(code, **variables):
    """Return what code prints in a new process. A variable that is None is unset there."""
    env = {name: str(text) for name, text in (os.environ | variables).items() if text is not None}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    process = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()
