"""Evidence is counted in distinct rows."""

import numpy as np
import pytest
from helpers import assert_same_weights, small
from sklearn import config_context
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sk_bpnet import BPClassifier


def patients(n, seed, noise=0.0, n_readings=5):
    """Return several readings of each patient, the patient's label, and who it is."""
    rng = np.random.default_rng(seed)
    own = rng.normal(size=(n, 8))
    y, who = own[:, 0] + 1.5 * rng.normal(size=n) > 0, np.arange(n).repeat(n_readings)
    X = own[who] + noise * rng.normal(size=(len(who), 8))
    return np.column_stack([X, np.arange(len(who)) % n_readings]), y[who], who


def loss_on_new(model, noise=0.0):
    X, y, _ = patients(2000, 1, noise)
    return log_loss(y, model.predict_proba(X))


def test_snapshots_are_recognised():
    assert loss_on_new(BPClassifier(random_state=0).fit(*patients(600, 0)[:2])) < 0.63


@pytest.mark.parametrize("early_stopping", [False, True])
def test_groups_keep_noisy_readings_from_being_learned_by_heart(early_stopping):
    X, y, who = patients(600, 0, noise=0.2)
    model = BPClassifier(early_stopping=early_stopping, random_state=0)
    assert loss_on_new(model.fit(X, y, groups=who), 0.2) < 0.63 < loss_on_new(model.fit(X, y), 0.2)


def test_a_few_large_groups_leave_the_rows_their_evidence():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = X[:, 0] * X[:, 1] > 0
    for n_sites in 1, 3, 12:
        model = BPClassifier(random_state=0).fit(
            X[:2000], y[:2000], groups=np.arange(2000) % n_sites
        )
        assert model.score(X[2000:], y[2000:]) > 0.93


def test_neither_the_groups_names_nor_the_order_of_rows_count():
    X, y, who = patients(100, 0, noise=0.2)
    rows, names = np.random.default_rng(0).permutation(500), np.array([f"p{-k}" for k in who])
    assert_same_weights(
        small().fit(X, y, groups=who), small().fit(X[rows], y[rows], groups=names[rows])
    )


def test_groups_that_are_routed_to_a_splitter_reach_the_model():
    X, y, who = patients(100, 0, noise=0.2)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(make_pipeline(StandardScaler(), small()), {}, cv=GroupKFold(2))
        found = search.fit(X, y, groups=who).best_estimator_[-1]
    assert_same_weights(found, small().fit(StandardScaler().fit_transform(X), y, groups=who))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1, 2], r"must have shape \(150,\)"),
        ([np.nan] + [1] * 149, "has missing values"),
        ([None] + ["a"] * 149, "must be all text or all numbers"),
    ],
)
def test_bad_groups_are_refused(iris, groups, message):
    with pytest.raises(ValueError, match=f"groups {message}"):
        small().fit(*iris, groups=groups)
