"""Store fitted models of this release, for every later release to open.

Run it once at a release, and commit the file. The file holds no frame, since a frame's pickle
belongs to one version of its library.
"""

import pickle
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sk_bpnet import BPClassifier, BPRegressor

FORMS = {"array": np.array, "frame": pd.DataFrame, "sparse": sparse.csr_array}


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X).tolist()


def case(estimator, form, cells, y, **params):
    params = {"hidden_layer_sizes": (6, 5), "max_iter": 12, "random_state": 0} | params
    X = FORMS[form](cells)
    model = estimator(**params).fit(X, y)
    stored = {"model": pickle.dumps(model), "params": params, "form": form, "X": cells, "y": y}
    stored |= {"inputs": model.input_names_.tolist(), "answers": answers(model, X)}
    return stored | {"resumed": answers(model.partial_fit(X, y), X)}


def cases():
    rng, n = np.random.default_rng(0), 240
    x = rng.normal(size=(n, 3)).round(2)
    raw = {
        "size": np.where(x[:, 1] > 1, np.nan, np.exp(x[:, 0])).tolist(),
        "colour": ["teal", *rng.choice(np.array(["red", "green", None]), n - 1)],
        "new": (x[:, 2] > 0).tolist(),
        "day": (np.datetime64("2024-01-01", "s") + 86_400 * rng.integers(400, size=n)).tolist(),
    }
    thin = (x * (rng.random((n, 3)) < [1, 0.3, 0.1])).tolist()
    labels, amounts = np.digitize(x[:, 0], [-0.5, 0.5]).tolist(), np.exp(x[:, :2])
    shop, item = rng.integers(80, size=n), rng.integers(3, size=n)
    shops = {
        "shop": [f"s{k}" for k in shop],
        "item": [f"i{k}" for k in item],
        "x": x[:, 0].tolist(),
    }
    sales = (rng.normal(size=80)[shop] + 10 * x[:, 0]).tolist()
    auto = {"hidden_layer_sizes": "auto", "n_networks": 2}
    return {
        "committee": case(BPClassifier, "frame", shops, (shop % 2).tolist(), n_networks=2),
        "trend": case(BPRegressor, "frame", shops, sales, **auto),
        "quantiles": case(BPRegressor, "array", thin, sales, loss="quantile", quantile=[0.1, 0.9]),
        "frame": case(BPClassifier, "frame", raw, labels),
        "sparse": case(BPClassifier, "sparse", thin, labels, momentum="nesterov", alpha=0.1),
        "regressor": case(BPRegressor, "frame", raw, amounts.tolist()),
        "absolute": case(BPRegressor, "sparse", thin, labels, loss="absolute_error"),
        "poisson": case(BPRegressor, "array", thin, labels, loss="poisson", encoding="plain"),
    }


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    project = tomllib.loads((here.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    data = pickle.dumps(cases())
    with (here / f"{project['version']}.pickle").open("xb") as file:  # never over an earlier one
        file.write(data)
