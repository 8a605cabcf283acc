"""Models that were pickled with a release open, whole, in every later one."""

import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import answers, assert_same_weights, plain, reopened, small
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from stored import make

import sk_bpnet
from sk_bpnet import Standardizer

STORED = Path(__file__).parents[1] / "stored"
# scikit-learn says so of its own classes, such as the Pipeline around a model.
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator (Pipeline|GridSearch)")


def read(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


def test_models_of_0_1_0_predict_and_train_on_as_they_did():
    cases = read("0.1.0")
    assert len(cases) == 3
    for case in cases:
        model, X, y = case["model"], case["X"], case["y"]
        assert_allclose(model.predict_proba(X), case["proba"], atol=1e-5)
        assert model.predict(X).tolist() == case["labels"]
        assert clone(model).get_params().items() >= case["params"].items()
        assert_allclose(model.partial_fit(X, y).predict_proba(X), case["proba_resumed"], atol=1e-4)


def assert_has_attributes(model, attributes):
    for name, value in attributes.items():
        if isinstance(value, Standardizer):
            assert_equal(vars(getattr(model, name)), vars(value), name)
        else:
            assert_equal(getattr(model, name), value, name)
    assert (model.encoding, model.momentum) == ("plain", "damped")


@pytest.mark.parametrize("name", ["pipeline", "search", "multilabel", "frame", "sparse", "edited"])
@pytest.mark.parametrize("again", [False, True], ids=["opened", "stored again"])
def test_every_kind_of_model_of_0_1_0_opens_whole(name, again):
    stored = read("0.1.0-more")
    X, case = stored["X"], stored["cases"][name]
    forms = {"frame": pd.DataFrame(X, columns=list("abcd")), "sparse": sparse.csr_array(X)}
    X, model = forms.get(case["form"], X), pickle.loads(case["model"])
    model = reopened(model) if again else model
    is_pipeline = isinstance(model, Pipeline)
    network = model[-1] if is_pipeline else getattr(model, "best_estimator_", model)
    assert_has_attributes(network, case["attributes"])
    assert_allclose(model.predict_proba(X), case["proba"], atol=1e-5)
    network.partial_fit(model[0].transform(X) if is_pipeline else X, case["y"])
    assert_allclose(model.predict_proba(X), case["proba_resumed"], atol=1e-4)


def test_an_unfitted_model_of_0_1_0_fits_as_it_would_have(iris):
    case = read("0.1.0-more")["cases"]["unfitted"]
    model = pickle.loads(case["model"])
    assert_has_attributes(model, case["attributes"])
    assert model.get_params().keys() == vars(model).keys()
    assert_same_weights(model.fit(*iris), plain(**case["attributes"]).fit(*iris))


@pytest.fixture(scope="module")
def todays():
    return make.cases()


LATER_RELEASES = sorted(path.stem for path in STORED.glob("*.pickle") if "0.1.0" not in path.stem)


@pytest.mark.parametrize("release", [*LATER_RELEASES, "today"])
def test_models_of_later_releases_predict_and_train_on_as_they_did(release, todays):
    cases = todays if release == "today" else read(release)
    assert len(cases) >= 5
    for case in cases.values():
        model, X = pickle.loads(case["model"]), make.FORMS[case["form"]](case["X"])
        assert clone(model).get_params().items() >= case["params"].items()
        assert model.input_names_.tolist() == case["inputs"]
        assert_allclose(answers(model, X), case["answers"], atol=1e-5)
        assert_allclose(answers(model.partial_fit(X, case["y"]), X), case["resumed"], atol=1e-4)


def test_a_pickle_names_no_class_of_ours_but_the_estimators(todays, iris, multilabel):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module.partition(".")[0], name))
            return super().find_class(module, name)

    others = small().fit(*multilabel), small().partial_fit(iris[0], iris[1] % 2, [0, 1])
    for data in [*(case["model"] for case in todays.values()), *map(pickle.dumps, others)]:
        Recorder(io.BytesIO(data)).load()
    assert {name for package, name in named if package == "sk_bpnet"} == {*sk_bpnet.__all__}
    assert {package for package, _ in named} <= {"sk_bpnet", "numpy", "builtins"}


@pytest.mark.parametrize("model", [small(), Standardizer()], ids=["network", "standardizer"])
def test_a_newer_format_gets_a_clear_error(iris, monkeypatch, model):
    with monkeypatch.context() as patch:
        patch.setattr("sk_bpnet._format.FORMAT", 99)
        data = pickle.dumps(clone(model).fit(*iris))
    with pytest.raises(ValueError, match=r"format 99 by a newer sk-bpnet.*Upgrade"):
        pickle.loads(data)


@pytest.mark.parametrize("in_place", [False, True])
def test_edited_weights_act_and_survive_pickling(iris, in_place):
    model = small().fit(*iris)
    if in_place:
        model.coefs_[-1][:], model.intercepts_[-1][:] = 0, np.log([1, 2, 5])
    else:
        model.coefs_[-1], model.intercepts_[-1] = np.zeros((16, 3)), np.log([1, 2, 5])
    for same in model, reopened(model):
        assert_allclose(same.predict_proba(iris[0][:1]), [[1 / 8, 2 / 8, 5 / 8]], rtol=1e-6)


@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_a_read_only_memory_map_predicts_and_trains_on(iris, tmp_path, encoding):
    model = small(encoding=encoding).fit(*iris)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(mapped.predict_proba(iris[0]), model.predict_proba(iris[0]))
    assert_same_weights(mapped.partial_fit(*iris), model.partial_fit(*iris))
