import numpy as np
import pytest
from helpers import assert_same_weights, plain, small
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline

from sk_bpnet import BPClassifier, Standardizer


@pytest.mark.parametrize("seed", range(5))
def test_iris(iris, seed):
    model = BPClassifier(early_stopping=True, random_state=seed)
    assert model.fit(*iris).score(*iris) > 0.92
    assert cross_val_score(model, *iris).mean() > 0.92


def test_it_restores_the_epoch_with_the_lowest_weighted_validation_loss(digits):
    X, y = digits
    weights = np.random.default_rng(0).uniform(size=500)
    model = small(early_stopping=True, max_iter="auto", n_iter_no_change=7, tol=0, l2=0)
    model.fit(X[:300], y[:300], X_val=X[-500:], y_val=y[-500:], sample_weight_val=weights)
    curve = model.validation_loss_curve_
    assert model.stop_reason_ == "early_stopping"
    assert model.best_iter_ == np.argmin(curve) + 1 == model.n_iter_ - 8  # more than 7 stale
    assert len(curve) == model.n_iter_
    loss = log_loss(y[-500:], model.predict_proba(X[-500:]), sample_weight=weights)
    assert_allclose(min(curve), loss, rtol=1e-4)
    assert_same_weights(model, small(max_iter=model.best_iter_, l2=0).fit(X[:300], y[:300]))


def test_the_split_is_stratified_spares_tiny_classes_and_stays_out_of_the_standardiser():
    y = np.repeat([0, 1, 2, 3], [200, 40, 2, 1])
    model = plain(early_stopping=True, validation_fraction=0.25).fit(np.eye(4)[y], y)
    seen = model.standardizer_
    assert_allclose(seen.mean_ * seen.n_samples_seen_, [150, 30, 2, 1])


def test_multilabel(multilabel):
    model = small(early_stopping=True, max_iter="auto").fit(*multilabel)
    assert (model.predict(multilabel[0]) == multilabel[1]).mean() > 0.85
    seen = plain(early_stopping=True).fit(*multilabel).standardizer_.n_samples_seen_
    assert seen == pytest.approx(360, abs=3)


def test_a_search_may_hold_validation_fraction_while_it_switches_early_stopping(iris):
    grid = {"early_stopping": [True, False]}
    GridSearchCV(small(validation_fraction=0.3), grid, cv=2, error_score="raise").fit(*iris)
    assert_same_weights(small(validation_fraction=0.3).fit(*iris), small().fit(*iris))


def test_a_pipeline_transforms_and_routes_the_validation_rows(iris):
    X, y = iris
    validation = {"X_val": X[1::2], "y_val": y[1::2], "sample_weight_val": np.arange(75.0)}
    with config_context(enable_metadata_routing=True):
        network = small(early_stopping=True, standardize=False, l2=1)
        network.set_fit_request(**dict.fromkeys(validation, True))
        steps = [("scale", Standardizer()), ("net", network)]
        Pipeline(steps, transform_input=["X_val"]).fit(X[::2], y[::2], **validation)
    direct = small(early_stopping=True, l2=1).fit(X[::2], y[::2], **validation)
    assert_allclose(network.validation_loss_curve_, direct.validation_loss_curve_, rtol=0.05)


def test_restarts_are_judged_on_the_validation_rows(digits):
    models = (small(early_stopping=True, n_init=n).fit(*digits) for n in range(1, 21))
    losses = [min(model.validation_loss_curve_) for model in models]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0]


def test_refusals(iris):
    X, y = iris
    model = small(early_stopping=True)
    with pytest.raises(ValueError, match="only used with early_stopping"):
        small().fit(X, y, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="X_val and y_val must be given together"):
        model.fit(X, y, X_val=X)
    with pytest.raises(ValueError, match=r"X_val .* 2 features"):
        model.fit(X, y, X_val=X[:, :2], y_val=y)
    with pytest.raises(ValueError, match=r"y_val has new classes \[3\]"):
        model.fit(X, y, X_val=X, y_val=y + 1)
    with pytest.raises(ValueError, match="early_stopping has no rows to watch"):
        model.fit(X[::25], y[::25])
