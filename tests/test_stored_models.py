"""Models that were pickled with a release open, whole, in every later one."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

RELEASES = ["0.1.0"]


@pytest.mark.parametrize("release", RELEASES)
def test_stored_models_predict_and_train_on_as_they_did(release):
    cases = pickle.loads((Path(__file__).parent / "stored" / f"{release}.pickle").read_bytes())
    assert len(cases) == 3
    for case in cases:
        model, X, y = case["model"], case["X"], case["y"]
        assert_allclose(model.predict_proba(X), case["proba"], atol=1e-12)
        assert model.predict(X).tolist() == case["labels"]
        assert clone(model).get_params().items() >= case["params"].items()
        assert_allclose(model.partial_fit(X, y).predict_proba(X), case["proba_resumed"], atol=1e-4)
