"""Compare the regressor's 5% to 95% interval with boosting's, on the regression suite."""

import warnings

import models
import numpy as np
import pandas as pd
import tables
from machine import print_table
from models import NAMES
from protocol import SHIFT, folds_of, geometric_mean
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import cross_val_predict
from threadpoolctl import threadpool_limits

QUANTILES = [0.05, 0.95]


def intervals(folder, out):
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        scores = {
            name: _scores(*table) for name, table in tables.load(folder, "regression").items()
        }
    results = pd.concat(scores, names=["table", "model"])
    ours, boosting = (results.xs(NAMES[model], level="model") for model in ("ours", "hgb"))
    each = pd.DataFrame(
        {
            "coverage": ours.coverage,
            "boosting's coverage": boosting.coverage,
            "pinball ratio": (ours.pinball + SHIFT) / (boosting.pinball + SHIFT),
            f"without the {SHIFT}": ours.pinball / boosting.pinball,
        }
    )
    print_table(("table", *each), each.map("{:.3f}".format).itertuples())
    summary = each.agg(["min", "median", "max"])
    summary.loc["geometric mean"] = geometric_mean(each)
    summary.loc["the same, set aside"] = geometric_mean(each.loc[tables.set_aside(each.index)])
    print_table(("over the tables", *each), summary.map("{:.3f}".format).itertuples())
    if out:
        (out / "results").mkdir(parents=True, exist_ok=True)
        results.round(5).to_csv(out / "results" / "intervals.csv")


def _scores(X, y):
    def predicted(model, X, quantile):
        model.set_params(loss="quantile", quantile=quantile)
        return cross_val_predict(model, X, y, cv=folds_of(model, y))

    prepared = models.for_boosting(X)
    bounds = {
        NAMES["ours"]: predicted(models.ours("regression"), X, QUANTILES).T,
        NAMES["hgb"]: [predicted(models.boosting("regression"), prepared, q) for q in QUANTILES],
    }
    return pd.DataFrame({name: _figures(y, *pair) for name, pair in bounds.items()}).T


def _figures(y, low, high):
    """Return the coverage, and the mean pinball loss over the target's standard deviation."""
    pairs = zip((low, high), QUANTILES, strict=True)
    pinball = np.mean([mean_pinball_loss(y, bound, alpha=q) for bound, q in pairs])
    return {"coverage": np.mean((low <= y) & (y <= high)), "pinball": pinball / y.std()}
