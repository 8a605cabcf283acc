"""Read the benchmark's data folder: its tables, the peers' stored figures and the sources."""

from typing import NamedTuple

import numpy as np
import pandas as pd

MOST_ROWS = 8000
SUITES = "classification", "mixed", "regression"
CREDITS = ["credit", "source", "licence", "changes"]


class SplitTable(NamedTuple):
    kind: str  # "regression", "binary" (scored by AUC), or any other word for classes
    X: pd.DataFrame
    y: np.ndarray
    is_test: np.ndarray

    @classmethod
    def of(cls, kind, X, y, is_test):
        """Give the labels numbers in the order of their texts."""
        y = y.to_numpy(float) if kind == "regression" else pd.factorize(y.astype(str), sort=True)[0]
        return cls(kind, X, y, np.asarray(is_test, bool))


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


def with_splits(folder):
    """Yield the name and the table for each file, one at a time since they are large."""
    manifest = pd.read_csv(folder / "MANIFEST.csv", index_col="name", dtype=str).fillna("")
    for name, path in paths(folder).items():
        entry = manifest.loc[name]
        dates, codes = (
            [column for column in cell.split("|") if column]
            for cell in (entry.date_columns, entry.categorical_columns)
        )
        types = dict.fromkeys(codes, "category")
        X = pd.read_csv(path, parse_dates=dates, dtype=types, low_memory=False)
        y, is_test = X.pop("target"), X.pop("is_test")
        yield name, SplitTable.of(entry.kind, X, y, is_test)


def tabarena_from_openml():
    """Yield the same for TabArena's tasks, each with its first split."""
    import openml

    for number in openml.study.get_suite("tabarena-v0.1").tasks:
        task = openml.tasks.get_task(number)
        dataset = task.get_dataset()
        X, y, *_ = dataset.get_data(target=task.target_name)
        is_test = np.isin(np.arange(len(y)), task.get_train_test_split_indices(fold=0, repeat=0)[1])
        if task.task_type_id == openml.tasks.TaskType.SUPERVISED_REGRESSION:
            kind = "regression"
        else:
            kind = "binary" if y.nunique() == 2 else "multiclass"
        yield dataset.name, SplitTable.of(kind, X, y, is_test)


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
    return manifest.loc[files, CREDITS]


def proben1(path):
    """Return the training and the test part of a PROBEN1 file."""
    lines = path.read_text().splitlines()
    counts = {name: int(count) for name, count in (line.split("=") for line in lines[:7])}
    rows, n_inputs = np.loadtxt(lines[7:]), counts["bool_in"] + counts["real_in"]
    X, y = rows[:, :n_inputs], rows[:, n_inputs:].argmax(axis=1)
    train, test = slice(counts["training_examples"]), slice(-counts["test_examples"], None)
    return X[train], y[train], X[test], y[test]
