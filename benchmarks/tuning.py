"""Measure what a departure from the classifier's defaults gains or costs."""

import numpy as np
import pandas as pd
import pictures
import tables
from joblib import Parallel, delayed
from machine import print_table
from protocol import MEASURES, geometric_mean, ratios, score

from sk_bpnet import BPClassifier

MCS, ALPHAS = [0, 0.5, 0.8, 0.9, 0.99], [0.1, 0.3, 1, 3]
CHANGES = [
    {"random_state": 1},  # the noise, against which to read the others
    {"l2": 0},
    {"l2": 3},
    {"dropout": 0.1},
    {"n_networks": 8},
    {"hidden_layer_sizes": (128, 80)},
    {"early_stopping": True},
    {"momentum": "classic", "alpha": 0.2},
    {"momentum": "nesterov", "alpha": 0.2},
    {"average_steps": 0},
    {"max_grad_norm": None},
    {"squash": None},
]


def tuning(folder, out):
    data = {
        f"{suite}/{name}": table
        for suite in ("classification", "mixed")
        for name, table in list(tables.load(folder, suite).items())[::3]
    }
    print(f"\nSeed 0 on every third table, none of them set aside: {', '.join(data)}.")
    default = _run(data, {name: {} for name in data})
    _grid(data, default, out)
    header = "change", "tables", "error", "log-loss", "error gains over 2%", "log-loss does"
    rows = (_row(name, _run(data, params), default) for name, params in _changes(data, default))
    print_table(header, rows)


def _run(data, params):
    """Score each table that ``params`` names with its settings there."""
    jobs = (delayed(_score)(own, *data[name]) for name, own in params.items())
    return pd.DataFrame(Parallel(2)(jobs), index=list(params))


def _score(params, X, y):
    try:
        return score(BPClassifier(random_state=0).set_params(**params), X, y)
    except ValueError as error:
        if "diverged" not in str(error):
            raise
        return dict.fromkeys(MEASURES, np.nan)


def _grid(data, default, out):
    def cost(**params):
        own = _run(data, dict.fromkeys(data, params))
        return np.nan if own.error.hasnans else geometric_mean(ratios(own, default).error) - 1

    costs = pd.DataFrame([[cost(mc=mc, alpha=a) for a in ALPHAS] for mc in MCS], MCS, ALPHAS)
    cells = costs.map(lambda cost: "diverges" if np.isnan(cost) else f"{cost:+.1%}")
    print_table(("change in error: mc, alpha", *map(str, ALPHAS)), cells.itertuples())
    if out:
        pictures.mc_alpha(costs, out)


def _changes(data, default):
    """Yield a name, and the settings for each table to which the change applies."""
    for change in CHANGES:
        name = ", ".join(f"`{key}={value!r}`" for key, value in change.items())
        yield name, dict.fromkeys(data, change)
    longer = {name: {"max_iter": round(3 * epochs)} for name, epochs in default.epochs.items()}
    yield "`max_iter` at three times `n_iter_`", longer
    numeric = [name for name in data if name.startswith("classification/")]
    yield "`encoding='plain'`, numeric tables", {name: {"encoding": "plain"} for name in numeric}


def _row(name, own, default):
    each, diverged = ratios(own, default), own.error.isna().sum()
    return (
        name,
        f"{len(each)}, and {diverged} diverged" if diverged else len(each),
        *(f"{ratio - 1:+.1%}" for ratio in geometric_mean(each)),
        *(f"{share:.0%}" for share in (each < 0.98).mean()),
    )
