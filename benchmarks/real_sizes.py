"""Score the defaults on TabArena and on the large tables, which have one fixed split each."""

import warnings

import elo
import models
import numpy as np
import pandas as pd
import pictures
import tables
from machine import print_table
from models import NAMES
from protocol import SHIFT, geometric_mean, timed_fit
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

SEEDS = 0, 1, 2
OURS, BOOSTING = NAMES["ours"], NAMES["hgb"]


def tabarena(folder, out):
    data = tables.with_splits(folder / "tabarena") if folder else tables.tabarena_from_openml()
    runs = _run(data, [1])
    losses, times = _losses(runs), _time_ratios(runs)
    figures = losses.assign(**{"our time ÷ boosting's": times})
    print_table(("table", *figures), figures.map("{:.4g}".format).itertuples())
    print(f"\nFit time ÷ boosting's: {geometric_mean(times):.2f}.")
    if not folder:
        return
    published = pd.read_csv(folder / "tabarena" / "published.csv", index_col="dataset")
    header = "tables", "Elo", "Elo by seed", "error ÷ CatBoost's", "fit time ÷ boosting's"
    print_table(("ours on", *header), _elo_rows(losses, times, published))
    run_here = losses.apply(elo.rating, errors=published)
    run_here = pd.Series({OURS: run_here.drop(BOOSTING).mean(), BOOSTING: run_here[BOOSTING]})
    board = pd.concat([elo.ratings(published), run_here]).sort_values(ascending=False)
    print_table(("entry", "Elo"), board.map("{:.0f}".format).items())
    if out:
        _save(runs, folder, "tabarena", out)
        board.round().rename_axis("entry").rename("elo").to_csv(out / "results/tabarena_elo.csv")
        pictures.tabarena(board, len(losses), geometric_mean(times), out)


def _elo_rows(losses, times, published):
    for label, names in _portions(losses.index).items():
        own = losses.loc[names].drop(columns=BOOSTING)
        by_seed = own.apply(elo.rating, errors=published)
        error = geometric_mean(own.div(published.loc[names, "CatBoost default"], axis=0).stack())
        seeds = ", ".join(by_seed.map("{:.0f}".format))
        time = geometric_mean(times[names])
        yield label, len(names), f"{by_seed.mean():.0f}", seeds, f"{error:.3f}", f"{time:.2f}"


def large(folder, out):
    runs = _run(tables.with_splits(folder / "large"), [1, 2])
    shifted = _losses(runs.assign(loss=runs.loss / runs.unit)) + SHIFT
    by_seed = shifted.drop(columns=BOOSTING).div(shifted[BOOSTING], axis=0)
    ours = pd.DataFrame({"loss": by_seed.apply(geometric_mean, axis=1), "time": _time_ratios(runs)})
    each = ours.assign(**{"speed-up on two cores": _seconds(runs, OURS) / _seconds(runs, OURS, 2)})
    print("\nLoss and fit time are ratios to boosting's.")
    print_table(("table", *each), each.map("{:.3f}".format).itertuples())
    peers = _stored_ratios(folder, ours.index)
    rows = {f"{OURS}, {label}": ours.loc[names] for label, names in _portions(ours.index).items()}
    rows |= {f"{OURS}, {seed}": ours.assign(loss=by_seed[seed]) for seed in by_seed}
    rows |= {f"{name}, stored": ratios for name, ratios in peers.items()}
    header = "model", "tables", "mean loss", "median", "worst table", "fit time"
    print_table(header, ((name, *_summary(ratios)) for name, ratios in rows.items()))
    print(f"\nA second core: {geometric_mean(each.iloc[:, -1]):.2f} times as fast.")
    if out:
        _save(runs, folder, "large", out)
        pictures.large({OURS: ours, **peers}, out)


def _stored_ratios(folder, names):
    """Return each peer's loss and time over those of boosting in the same stored run."""
    stored = pd.read_csv(folder / "large" / "baselines.csv", index_col=["model", "data"])
    stored = pd.DataFrame({"loss": stored.loss + SHIFT, "time": stored.seconds})
    return {
        NAMES[model]: (stored.loc[model] / stored.loc["hgb"]).reindex(names).dropna()
        for model in stored.index.unique("model").drop("hgb")
    }


def _summary(ratios):
    loss, time = ratios.loss, geometric_mean(ratios.time)
    means = f"{geometric_mean(loss):.3f}", f"{loss.median():.3f}"
    return len(loss), *means, f"{loss.max():.2f} ({loss.idxmax()})", f"{time:.2f}"


def _portions(names):
    aside = tables.set_aside(names)
    return {"all tables": names, "two thirds": names.drop(aside), "every third, set aside": aside}


def _run(data, thread_counts):
    """Return a row for each fit: boosting once, and ours for each seed and number of threads."""
    rows = []
    for name, table in data:
        suite = "regression" if table.kind == "regression" else "classification"
        fits = [(BOOSTING, 0, 1, models.boosting_on_raw_tables(suite))]
        fits += [(OURS, s, n, models.ours(suite, s)) for n in thread_counts for s in SEEDS]
        for label, seed, n_threads, model in fits:
            with threadpool_limits(n_threads), warnings.catch_warnings(action="ignore"):
                rows.append((name, label, seed, n_threads, *score(model, table)))
    columns = "table", "model", "seed", "threads", "loss", "seconds", "unit"
    return pd.DataFrame(rows, columns=columns)


def score(model, table):
    """Return the test loss, the fit's seconds and the target's spread, or 1 for classes."""
    kind, X, y, is_test = table
    fitted, seconds = timed_fit(model, X[~is_test], y[~is_test])
    X, y = X[is_test], y[is_test]
    if kind == "regression":
        return root_mean_squared_error(y, fitted.predict(X)), seconds, y.std()
    proba = fitted.predict_proba(X)
    if kind == "binary":
        return 1 - roc_auc_score(y, proba[:, 1]), seconds, 1
    return -np.log(np.maximum(proba[np.arange(len(y)), y], 1e-7)).mean(), seconds, 1


def _losses(runs):
    """Return a row for each table, with a column for boosting and for each of our seeds."""
    runs = runs[runs.threads == 1]
    labels = runs.model.where(runs.model != OURS, runs.seed.map("seed {}".format))
    return runs.assign(label=labels).pivot(index="table", columns="label", values="loss")


def _seconds(runs, model, n_threads=1):
    """Take the median over the seeds, which leaves out a fit that had to compile."""
    chosen = runs[(runs.model == model) & (runs.threads == n_threads)]
    return chosen.groupby("table").seconds.median()


def _time_ratios(runs):
    return _seconds(runs, OURS) / _seconds(runs, BOOSTING)


def _save(runs, folder, suite, out):
    (out / "results").mkdir(parents=True, exist_ok=True)
    runs = runs.assign(set_aside=runs.table.isin(tables.set_aside(sorted(set(runs.table)))))
    runs.to_csv(out / "results" / f"{suite}.csv", index=False, float_format="%.6g")
    manifest = pd.read_csv(folder / suite / "MANIFEST.csv", index_col="name")
    manifest[tables.CREDITS].sort_index().to_csv(out / "results" / f"{suite}_sources.csv")
