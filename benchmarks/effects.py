"""Measure what each part of the automatic rules gives, by taking it out."""

import warnings
from contextlib import ExitStack
from unittest.mock import patch

import elo
import models
import pandas as pd
import tables
from joblib import Parallel, delayed
from machine import print_table
from protocol import SHIFT, geometric_mean
from real_sizes import score

from sk_bpnet._training.job import Shape

# Parameters, and values to put in place of the package's own.
CHANGES = {
    "nothing": ({}, {}),
    "one network": ({"n_networks": 1}, {}),
    "always narrow": ({}, {"_training.shape._automatic": lambda *_: Shape((16, 16), 4)}),
    "a length that is never extended": ({}, {"_training.defaults._GAIN": 1}),
    "a penalty that is never revised": ({}, {"_training.penalty._step": lambda *_: 0}),
    "one penalty for all inputs": ({}, {"_training.penalty.input_shares": lambda *_: None}),
    "the whole penalty on the upper layers": (
        {},
        {f"_training.initialization._UPPER_PENALTY{end}": 1.0 for end in ("", "_OF_CLASSES")},
    ),
    "no bins": ({}, {"_encoding.bins._MOST_BINS": 0}),
    "no level means": ({}, {"_encoding.level_means.candidates": lambda _: []}),
    "no blocks of time": ({}, {"_training.folds._FEWEST_TIMES": float("inf")}),
}


def effects(folder, out):
    published = pd.read_csv(folder / "tabarena" / "published.csv", index_col="dataset")
    found = Parallel(2)(delayed(_scores)(folder, *change) for change in CHANGES.values())

    def row(name, own):
        losses = (own["large"].loss + SHIFT) / (found[0]["large"].loss + SHIFT)
        rating = elo.rating(own["tabarena"].raw, errors=published)
        worst = f"{losses.max() - 1:+.0%} ({losses.idxmax()})" if losses.max() > 1 else ""
        return name, f"{rating:.0f}", f"{geometric_mean(losses) - 1:+.1%}", worst

    header = "change", "TabArena Elo", "mean loss on `large`", "its worst table"
    print_table(header, map(row, CHANGES, found, strict=True))


def _scores(folder, params, patches):
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        for name, value in patches.items():
            stack.enter_context(patch(f"sk_bpnet.{name}", value))
        return {suite: _suite(folder / suite, params) for suite in ("tabarena", "large")}


def _suite(folder, params):
    rows = {}
    for name, table in tables.with_splits(folder):
        loss, _, unit = score(models.ours(table.kind).set_params(**params), table)
        rows[name] = {"raw": loss, "loss": loss / unit}
    return pd.DataFrame(rows).T
