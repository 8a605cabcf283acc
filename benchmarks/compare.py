"""Compare the defaults with the peers' on the three suites of tables."""

import warnings

import models
import numpy as np
import pandas as pd
import pictures
import tables
from joblib import Parallel, delayed
from machine import print_table
from models import NAMES, REFERENCE
from protocol import MEASURES, geometric_mean, ratios, score_all

RATIOS = "tables", "error ratio", "log-loss ratio"


def compare(folder, out):
    stored = {suite: tables.baselines(folder, suite) for suite in tables.SUITES}
    live = {suite: _run(suite, tables.load(folder, suite)) for suite in tables.SUITES}
    results = {suite: _merge(live[suite], stored[suite]) for suite in tables.SUITES}
    if out:
        _save(results, tables.sources(folder), out)
    print(f"\nRatios are to: {'; '.join(f'{NAMES[m]} on {s}' for s, m in REFERENCE.items())}.")
    _print(_summary, results, "model", *RATIOS, "figures")
    _print(_halves, results, "ours on the tables", *RATIOS)
    _print(_times, live, "peer", "our seconds", "its seconds", "times faster, geometric mean")
    header = "ours against", "error ratio", "median", "worst table", "wins"
    _print(_duels, {"regression": results["regression"]}, *header)
    _print(_against_release, results, "our worst log-loss ratio to 0.1.0")
    both = {suite: (live[suite], stored[suite]) for suite in tables.SUITES}
    _print(_drift, both, "run here ÷ stored", *RATIOS, "furthest error", "furthest log-loss")


def seeds(folder, out):
    cases = [(suite, seed) for suite in tables.SUITES for seed in (1, 2)]
    rows = Parallel(2)(delayed(_seed_row)(folder, *case) for case in cases)
    print_table(("suite", "seed", "ratio to", *RATIOS), rows)


def _seed_row(folder, suite, seed):
    own = score_all(models.ours(suite, seed), tables.load(folder, suite))
    reference = tables.baselines(folder, suite)[REFERENCE[suite]]
    return suite, seed, NAMES[REFERENCE[suite]], *_cells(own, reference)


def _run(suite, data):
    with warnings.catch_warnings(action="ignore"):
        for X, y in data.values():
            models.ours(suite).fit(X, y)  # compiles whatever this table needs
    categorical = {name: (models.for_boosting(X), y) for name, (X, y) in data.items()}
    runs = {"ours": (models.ours(suite), data), "hgb": (models.boosting(suite), categorical)}
    if suite == "classification":  # elsewhere the MLP takes minutes
        runs["mlp"] = models.scaled_mlp(), data
    return {model: score_all(*run).drop(columns="epochs") for model, run in runs.items()}


def _merge(live, stored):
    known = stored | live
    return {model: known[model] for model in NAMES if model in known}


def _save(results, sources, out):
    (out / "results").mkdir(parents=True, exist_ok=True)
    for suite, scores in results.items():
        rows = pd.concat({NAMES[m]: own for m, own in scores.items()}, names=["model", "table"])
        rows = rows.swaplevel().sort_index().dropna(axis=1, how="all").round(5)
        rows["set_aside"] = rows.index.isin(tables.set_aside(scores["ours"].index), level="table")
        rows.to_csv(out / "results" / f"{suite}.csv")
    sources.to_csv(out / "results" / "sources.csv")
    pictures.accuracy(results, out)


def _print(rows_of, by_suite, *header):
    rows = ((suite, *row) for suite, scores in by_suite.items() for row in rows_of(suite, scores))
    print_table(("suite", *header), rows)


def _cells(own, peer):
    each = ratios(own, peer)
    return len(each), *("" if np.isnan(mean) else f"{mean:.3f}" for mean in geometric_mean(each))


def _worst(each):
    return f"{each.max():.3f} ({each.idxmax()})"


def _summary(suite, scores):
    ours, reference = scores["ours"], scores[REFERENCE[suite]]
    for model, own in scores.items():
        yield NAMES[model], *_cells(own, reference), "run here" if "seconds" in own else "stored"
        if len(own) < len(ours):
            name = f"{NAMES['ours']} on {NAMES[model]}'s tables"
            yield name, *_cells(ours.loc[own.index], reference), "run here"


def _halves(suite, scores):
    ours, reference = scores["ours"], scores[REFERENCE[suite]]
    aside = tables.set_aside(ours.index)
    yield "used for tuning", *_cells(ours.drop(aside), reference)
    yield "set aside", *_cells(ours.loc[aside], reference)


def _times(suite, scores):
    ours = scores["ours"].seconds
    for model, peer in scores.items():
        if model != "ours":
            figures = ours.sum(), peer.seconds.sum(), geometric_mean(peer.seconds / ours)
            yield NAMES[model], *(f"{figure:.2f}" for figure in figures)


def _duels(suite, scores):
    for model, peer in scores.items():
        if model != "ours":
            each = ratios(scores["ours"], peer).error
            means = f"{geometric_mean(each):.3f}", f"{each.median():.3f}"
            yield NAMES[model], *means, _worst(each), f"{(each < 1).sum()} of {len(each)}"


def _against_release(suite, scores):
    if "bp010" in scores:
        yield [_worst(ratios(scores["ours"], scores["bp010"]).log_loss)]


def _drift(suite, both):
    live, stored = both
    for model in sorted(live.keys() & stored.keys()):
        each = ratios(live[model], stored[model])
        yield NAMES[model], *_cells(live[model], stored[model]), *(_far(each[m]) for m in MEASURES)


def _far(each):
    if each.isna().all():
        return ""
    table = np.log(each).abs().idxmax()
    return f"{each[table]:.3f} ({table})"
