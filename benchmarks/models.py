"""The models that the accuracy benchmark runs."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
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
    "lightgbm": "LightGBM",
    "bp020": "sk_bpnet 0.2.0",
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


def boosting_on_raw_tables(suite):
    return make_pipeline(ForBoosting(), boosting(suite))


def for_boosting(X):
    return ForBoosting().fit_transform(X)


class ForBoosting(TransformerMixin, BaseEstimator):
    """Prepare a table as a practised user would: the commonest levels, and calendar columns."""

    def fit(self, X, y=None):
        text = X.select_dtypes(exclude=["number", "bool", "datetime"])
        self.levels_ = {name: list(X[name].value_counts().index[:MOST_LEVELS]) for name in text}
        return self

    def transform(self, X):
        X = X.copy()
        for name, levels in self.levels_.items():
            X[name] = X[name].astype("category").cat.set_categories(levels)
        for name in X.select_dtypes("datetime"):
            when = X[name].dt
            X[f"{name} hour"] = when.hour + when.minute / 60
            for part in "day_of_week", "day", "month":
                X[f"{name} {part}"] = getattr(when, part)
            X[name] = (X[name] - pd.Timestamp(0)).dt.total_seconds()
        return X
