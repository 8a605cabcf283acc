import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits, load_iris, make_multilabel_classification

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def iris():
    return load_iris(return_X_y=True)


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    X.flags.writeable = y.flags.writeable = False
    return X, y


@pytest.fixture
def multilabel():
    return make_multilabel_classification(400, 12, n_classes=4, length=200, random_state=0)


@pytest.fixture(scope="session")
def experiment():
    """Return the iris experiment, with the reference values computed in R."""
    path = Path(__file__).parents[1] / "docs" / "examples" / "iris_experiment.json"
    stored = json.loads(path.read_text())
    X, species = load_iris(return_X_y=True)
    X, y = X[:, 2:], (species < 2).astype(int)
    test = stored["test_rows"]
    train = np.setdiff1d(np.arange(150), test)
    start = stored["start_coefs"], stored["start_intercepts"]
    return SimpleNamespace(
        train=(X[train], y[train]), test=(X[test], y[test]), start=start, **stored
    )
