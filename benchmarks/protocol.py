"""Score a model on a table by one fixed protocol, and compare such scores."""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits

MEASURES = ["error", "log_loss"]
SHIFT = 0.01  # keeps easy tables from dominating a ratio


def timed_fit(model, X, y):
    """Return a fitted copy of the model, and the seconds that ``fit`` took."""
    model, start = clone(model), time.perf_counter()
    model.fit(X, y)
    return model, time.perf_counter() - start


def folds_of(model, y):
    splitter = StratifiedKFold if is_classifier(model) else KFold
    return splitter(5 if len(y) < 2000 else 3, shuffle=True, random_state=0)


def score(model, X, y):
    """Return the figures of the pooled out-of-fold predictions, with one thread."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tiny classes, and MLPClassifier's epoch limit
        folds = list(folds_of(model, y).split(X, y))
        fits = [timed_fit(model, X.iloc[train], y[train]) for train, _ in folds]
        tests = [(fitted, test) for (fitted, _), (_, test) in zip(fits, folds, strict=True)]
        figures = (_class_figures if is_classifier(model) else _real_figures)(tests, X, y)
    epochs = np.mean([getattr(fitted, "n_iter_", np.nan) for fitted, _ in fits])
    return figures | {"seconds": sum(seconds for _, seconds in fits), "epochs": epochs}


def _class_figures(tests, X, y):
    proba = np.zeros((len(y), y.max() + 1))
    for fitted, rows in tests:
        proba[np.ix_(rows, fitted.classes_)] = fitted.predict_proba(X.iloc[rows])
    log_loss = -np.log(np.maximum(proba[np.arange(len(y)), y], 1e-7)).mean()
    return {"error": np.mean(proba.argmax(axis=1) != y), "log_loss": log_loss}


def _real_figures(tests, X, y):
    misses = np.concatenate([fitted.predict(X.iloc[rows]) - y[rows] for fitted, rows in tests])
    return {"error": np.sqrt(np.mean(misses**2)) / y.std(), "log_loss": np.nan}


def score_all(model, data):
    """Return a frame of figures with one row for each table."""
    return pd.DataFrame([score(model, X, y) for X, y in data.values()], index=list(data))


def ratios(own, peer):
    """Return the ratios of error and log-loss on each table for which both have figures."""
    return ((own[MEASURES] + SHIFT) / (peer[MEASURES] + SHIFT)).dropna(subset="error")


def geometric_mean(values):
    return np.exp(np.log(values).mean())
