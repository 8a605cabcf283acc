"""BPClassifier inside other tools, each the real one."""

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import skrub
from distributed import Client, LocalCluster, get_task_stream
from helpers import small
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, cross_val_score

from sk_bpnet import BPClassifier
from sk_bpnet.plot import SearchDisplay

plt.switch_backend("agg")
GRID = {"mc": [0, 0.9], "alpha": [0.1, 1]}


def test_a_dask_cluster_gives_the_same_scores(digits):
    model = BPClassifier(max_iter=3, batch_size=128, random_state=0)
    search = GridSearchCV(model, GRID, scoring="neg_log_loss", cv=3)
    local = search.fit(*digits).cv_results_["mean_test_score"]
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster), get_task_stream() as tasks, joblib.parallel_config("dask"):
        search.set_params(n_jobs=-1).fit(*digits)
    assert_array_equal(search.cv_results_["mean_test_score"], local)
    assert tasks.data


def test_halving_search_spends_epochs(digits):
    search = HalvingGridSearchCV(
        BPClassifier(16, random_state=0),
        GRID,
        resource="max_iter",
        max_resources=12,
        factor=2,
        cv=3,
    ).fit(*digits)
    assert search.best_estimator_.n_iter_ == search.n_resources_[-1] > search.n_resources_[0]
    assert search.best_score_ > 0.9
    display = SearchDisplay.from_search(search)
    assert display.scores[display.best_index] == search.best_score_
    plt.close(display.figure_)


@pytest.mark.parametrize("wrap", [CalibratedClassifierCV, BaggingClassifier, AdaBoostClassifier])
def test_meta_estimators(iris, wrap):
    model = wrap(small(max_iter=40))
    if "random_state" in model.get_params():
        model.set_params(random_state=0, n_estimators=5)
    assert cross_val_score(model, *iris).mean() > 0.92


def test_boosting_improves_on_one_weak_network(digits):
    weak = small(hidden_layer_sizes=4, activation="tanh", max_iter=3)
    boosted = AdaBoostClassifier(weak, n_estimators=20, random_state=0).fit(*digits)
    assert boosted.score(*digits) > weak.fit(*digits).score(*digits) + 0.03


def test_decision_boundary_display(iris):
    X, y = iris[0][:, 2:], iris[1]
    model = small().fit(X, y)
    display = DecisionBoundaryDisplay.from_estimator(model, X, response_method="predict")
    assert set(display.response.ravel()) == {0, 1, 2}
    plt.close(display.figure_)


def test_skrub_on_text_gaps_and_dates():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": rng.choice(["Köln", "Oslo", None], 600),
            "spend": np.where(rng.random(600) < 0.1, np.nan, rng.normal(size=600)),
            "joined": pd.date_range("2020-01-01", periods=600).strftime("%Y-%m-%d"),
        }
    )
    y = np.where((frame["town"] == "Oslo") ^ (frame["spend"] > 0), "stays", "leaves")
    pipeline = skrub.tabular_pipeline(BPClassifier(random_state=0))
    assert pipeline.fit(frame[::2], y[::2]).score(frame[1::2], y[1::2]) > 0.85
