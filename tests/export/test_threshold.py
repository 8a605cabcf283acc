import numpy as np
import onnx
import pandas as pd
import pytest
from helpers import small
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier as Fixed
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.model_selection import TunedThresholdClassifierCV as Tuned
from sklearn.pipeline import make_pipeline

from sk_bpnet import Standardizer
from sk_bpnet.export import to_onnx

X = np.random.default_rng(0).normal(size=(400, 3))
NOISY = X[:, 0] + X[:, 2] > 0.5
X = X[:, :2].copy()


def assert_same_answers(model, rows=X):
    """Export on two rows, so that the export's own check cannot stand in for this one."""
    graph = to_onnx(model, rows[:2])
    onnx.checker.check_model(graph, full_check=True)
    assert [output.name for output in graph.graph.output] == ["label", "probabilities"]
    is_frame = isinstance(rows, pd.DataFrame)
    feed = {name: rows[[name]].to_numpy() for name in rows} if is_frame else {"X": rows}
    labels, proba = InferenceSession(graph.SerializeToString()).run(None, feed)
    assert_allclose(proba, model.predict_proba(rows), atol=1e-4)
    assert_array_equal(labels, model.predict(rows))
    return labels, proba


def assert_the_threshold_counts(model, rows=X):
    labels, proba = assert_same_answers(model, rows)
    assert (labels != model.classes_[proba.argmax(axis=1)]).any()


@pytest.mark.parametrize("classes", [(False, True), (-1, 7), (1.0, 2.0), ("é", "花")], ids=str)
@pytest.mark.parametrize("method", ["auto", "decision_function"])
@pytest.mark.parametrize("positive", [0, 1])
def test_each_kind_of_label_score_and_positive_class(classes, method, positive):
    y, label = np.array(classes)[NOISY.astype(int)], classes[positive]
    fixed = Fixed(small(), threshold=0.8, pos_label=label, response_method=method)
    assert_the_threshold_counts(fixed.fit(X, y))
    scorer = make_scorer(fbeta_score, beta=3, pos_label=label)
    tuned = Tuned(small(), scoring=scorer, response_method=method, cv=2).fit(X, y)
    assert_the_threshold_counts(tuned, np.float32(X))


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_the_automatic_threshold(method):
    assert_same_answers(Fixed(small(), response_method=method).fit(X, NOISY))


def test_a_threshold_on_scores_beyond_the_digits_of_a_probability():
    network = small(dtype="float64")  # float32 would round such large sums differently
    model = Fixed(network, threshold=150, response_method="decision_function").fit(X, NOISY)
    model.estimator_.coefs_ = [20 * coef for coef in model.estimator_.coefs_]
    assert_the_threshold_counts(model, np.float32(X))


def low(inner, **params):
    return Fixed(inner, threshold=0.2, **params)


NESTED = {
    "frozen": lambda y: low(FrozenEstimator(small().fit(X, y))),
    "prefit": lambda y: Tuned(small().fit(X, y), cv="prefit", refit=False),
    "pipeline inside": lambda y: low(make_pipeline(Standardizer(), small())),
    "scores of a pipeline": lambda y: Fixed(
        make_pipeline(Standardizer(), small()), threshold=-1, response_method="decision_function"
    ),
    "pipeline outside": lambda y: make_pipeline(Standardizer(), low(small())),
    "search inside": lambda y: low(RandomizedSearchCV(small(), {"mc": [0.5]}, n_iter=1, cv=2)),
    "search outside": lambda y: GridSearchCV(low(small()), {"threshold": [0.1, 0.2]}, cv=2),
    "calibrated": lambda y: low(CalibratedClassifierCV(small(), cv=2)),
    "voting": lambda y: low(VotingClassifier([("a", small()), ("b", small(mc=0))], voting="soft")),
}


@pytest.mark.parametrize("make", NESTED.values(), ids=NESTED)
def test_inside_and_around_other_models(make):
    y = np.where(NOISY, "yes", "no")
    assert_the_threshold_counts(make(y).fit(X, y))


def test_a_soft_vote_takes_only_the_probabilities():
    members = [("a", low(small())), ("b", Tuned(small(), cv=2))]
    assert_same_answers(VotingClassifier(members, voting="soft").fit(X, NOISY.astype(int)))


def test_a_table_with_text():
    table = pd.DataFrame({"spend": X[:, 0], "plan": np.where(X[:, 1] > 0, "pro", "basic")})
    assert_the_threshold_counts(low(small()).fit(table, NOISY), table)


def test_a_row_on_the_threshold_may_tip_either_way():
    model = low(small()).fit(X, NOISY)
    for row in range(8):
        to_onnx(model.set_params(threshold=model.predict_proba(X)[row, 1]), np.float32(X))


def test_an_ensembles_scores_are_refused_with_the_remedy():
    model = low(BaggingClassifier(small(), 2), response_method="decision_function").fit(X, NOISY)
    with pytest.raises(ValueError, match='use "predict_proba"'):
        to_onnx(model, X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("y", [X[:, 0] > 0, np.digitize(X[:, 0], [-1, 1]), X > 0], ids=np.shape)
def test_small_probabilities_keep_their_digits_and_are_never_zero(y, loss, dtype):
    model, rows = small(loss=loss, dtype="float64").fit(X, y), X.astype(dtype)
    model.coefs_ = [30 * coef for coef in model.coefs_]
    proba, expected = assert_same_answers(model, rows)[1], model.predict_proba(rows)
    assert expected.min() < 1e-100
    assert proba.min() > 0
    assert_allclose(proba, expected, rtol=1e-4, atol=1e-37)


def test_a_calibrated_probability_is_never_zero():
    rows = np.float32(X)
    model = CalibratedClassifierCV(small(squash=None, encoding="plain"), cv=3).fit(rows, NOISY)
    # Two members that are each sure could tie, and rounding would then pick the label.
    assert assert_same_answers(model, rows * 1000)[1].min() > 0
