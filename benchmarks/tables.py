"""Load benchmark tables, and score a model on them by one fixed protocol."""

import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

MOST_ROWS = 8000


class Score(NamedTuple):
    error: float
    log_loss: float
    seconds: float


def load(folder):
    """Return ``{name: (X, y)}`` for a folder of CSV files with the class in the last column."""
    if folder is None:
        names = "iris", "wine", "breast_cancer", "digits"
        return {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    paths = sorted([*Path(folder).glob("*.csv"), *Path(folder).glob("*.csv.gz")])
    if not paths:
        raise SystemExit(f"{folder} holds no .csv or .csv.gz file.")
    return {path.name.split(".")[0]: _read(path) for path in paths}


def _read(path):
    target = pd.read_csv(path, nrows=0).columns[-1]
    table = pd.read_csv(path, converters={target: str})
    if len(table) > MOST_ROWS:
        table = table.iloc[sorted(np.random.RandomState(0).permutation(len(table))[:MOST_ROWS])]
    y = np.unique(table.pop(target).to_numpy(str), return_inverse=True)[1]
    return np.ascontiguousarray(table.to_numpy(float)), y


def score(model, X, y):
    """Return the figures of the pooled out-of-fold predictions, with one thread."""
    proba, seconds = np.zeros((len(y), y.max() + 1)), 0.0
    folds = StratifiedKFold(5 if len(y) < 2000 else 3, shuffle=True, random_state=0)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tiny classes, and MLPClassifier's epoch limit
        for train, test in folds.split(X, y):
            fitted, start = clone(model), time.perf_counter()
            fitted.fit(X[train], y[train])
            seconds += time.perf_counter() - start
            proba[np.ix_(test, fitted.classes_)] = fitted.predict_proba(X[test])
    log_loss = -np.log(np.maximum(proba[np.arange(len(y)), y], 1e-7)).mean()
    return Score(np.mean(proba.argmax(axis=1) != y), log_loss, seconds)


def ratios(scores, baseline):
    """Return the geometric means of error, log-loss and time against a baseline's.

    ``scores`` has the shape (..., tables, 3). The 0.01 keeps easy tables from dominating.
    """
    shift = [0.01, 0.01, 0]
    logs = np.log(np.add(scores, shift) / np.add(baseline, shift))
    return Score(*np.exp(logs.reshape(-1, 3).mean(axis=0)))


def proben1(path):
    """Return the training and the test part of a PROBEN1 file."""
    lines = Path(path).read_text().splitlines()
    counts = {name: int(count) for name, count in (line.split("=") for line in lines[:7])}
    rows, n_inputs = np.loadtxt(lines[7:]), counts["bool_in"] + counts["real_in"]
    X, y = rows[:, :n_inputs], rows[:, n_inputs:].argmax(axis=1)
    train, test = slice(counts["training_examples"]), slice(-counts["test_examples"], None)
    return X[train], y[train], X[test], y[test]
