"""The models that the accuracy benchmark runs."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sk_bpnet import BPClassifier, BPRegressor

NAMES = {
    "ours": "sk_bpnet",
    "catboost": "CatBoost",
    "realmlp": "RealMLP",
    "hgb": "Gradient boosting",
    "mlp": "MLP",
    "bp010": "sk_bpnet 0.1.0",
}
REFERENCE = {"classification": "mlp", "mixed": "hgb", "regression": "hgb"}
MOST_LEVELS = 250


def ours(suite, seed=0):
    return (BPRegressor if suite == "regression" else BPClassifier)(random_state=seed)


def scaled_mlp(seed=0):
    by_rows = FunctionTransformer(np.ascontiguousarray)  # a frame's layout slows its batches
    return make_pipeline(by_rows, StandardScaler(), MLPClassifier(random_state=seed))


def boosting(suite):
    real = suite == "regression"
    kind = HistGradientBoostingRegressor if real else HistGradientBoostingClassifier
    return kind(random_state=0)


def for_boosting(X):
    """Turn text into categories of the commonest levels, and the other levels into gaps."""
    X = X.copy()
    for name in X.select_dtypes(exclude=["number", "bool"]):
        levels = X[name].value_counts().index[:MOST_LEVELS]
        X[name] = pd.Categorical(X[name].where(X[name].isin(levels)))
    return X
