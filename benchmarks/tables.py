"""Read the benchmark's data folder: its tables, the peers' stored figures and the sources."""

import numpy as np
import pandas as pd

MOST_ROWS = 8000
SUITES = "classification", "mixed", "regression"


def paths(folder, pattern="*.csv.gz"):
    found = sorted(folder.glob(pattern))
    if not found:
        raise SystemExit(f"{folder} holds no {pattern} file.")
    return {path.name.split(".")[0]: path for path in found}


def load(folder, suite):
    """Return ``{name: (X, y)}`` in the order of the file names, with ``X`` as pandas reads it."""
    return {
        name: _read(path, suite != "regression") for name, path in paths(folder / suite).items()
    }


def _read(path, labelled):
    X = pd.read_csv(path, converters={"target": str} if labelled else None)
    if len(X) > MOST_ROWS:
        X = X.iloc[sorted(np.random.RandomState(0).permutation(len(X))[:MOST_ROWS])]
    y = X.pop("target").to_numpy(str if labelled else float)
    return X, np.unique(y, return_inverse=True)[1] if labelled else y


def set_aside(names):
    """Return every third of a suite's tables, which are kept out of the tuning."""
    return list(names)[2::3]


def baselines(folder, suite):
    """Return ``{model: figures by table}``, without the seconds, which are other machines'."""
    stored = pd.read_csv(folder / ("" if suite == "classification" else suite) / "baselines.csv")
    stored = stored[stored["data"].isin(list(paths(folder / suite)))].set_index("data")
    return {model: rows[["error", "log_loss"]] for model, rows in stored.groupby("model")}


def sources(folder):
    """Return the manifest's credits for the tables of the suites and for the texts."""
    files = [
        f"{kind}/{p.name}" for kind in (*SUITES, "text") for p in paths(folder / kind).values()
    ]
    manifest = pd.read_csv(folder / "MANIFEST.csv", index_col="file")
    return manifest.loc[files, ["credit", "source", "licence", "changes"]]


def proben1(path):
    """Return the training and the test part of a PROBEN1 file."""
    lines = path.read_text().splitlines()
    counts = {name: int(count) for name, count in (line.split("=") for line in lines[:7])}
    rows, n_inputs = np.loadtxt(lines[7:]), counts["bool_in"] + counts["real_in"]
    X, y = rows[:, :n_inputs], rows[:, n_inputs:].argmax(axis=1)
    train, test = slice(counts["training_examples"]), slice(-counts["test_examples"], None)
    return X[train], y[train], X[test], y[test]
