"""Draw the accuracy benchmark's pictures."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from models import NAMES, REFERENCE
from protocol import geometric_mean, ratios

SHOWN = "ours", "catboost", "realmlp", "hgb", "mlp"


def accuracy(results, out):
    figure, axes = plt.subplots(2, 3, figsize=(10.5, 5), sharey=True, layout="constrained")
    for (top, bottom), (suite, scores) in zip(axes.T, results.items(), strict=True):
        reference = REFERENCE[suite]
        each = {m: ratios(scores[m], scores[reference]) for m in SHOWN if m in scores}
        shared = pd.concat(each, axis=1, join="inner")  # the tables that every model finished
        means, total = geometric_mean(shared).unstack().reindex(SHOWN), len(each["ours"])
        count = total if len(shared) == total else f"{len(shared)} of {total}"
        top.set_title(f"{suite.capitalize()}, {count} tables")
        if suite == "regression":
            _bars(top, means.error, f"RMSE ÷ {NAMES[reference]}'s")
            bottom.axis("off")
        else:
            _bars(top, means.error, f"error ÷ {NAMES[reference]}'s")
            _bars(bottom, means.log_loss, f"log-loss ÷ {NAMES[reference]}'s")
    axes[0, 0].set_yticks(range(len(SHOWN)), [NAMES[model] for model in SHOWN])
    axes[0, 0].set_ylim(len(SHOWN) - 0.4, -0.6)
    figure.suptitle("Default settings; further left is better")
    _save(figure, out, "accuracy.png")


def _bars(ax, means, label):
    """Draw ratios as bars that start from the reference's 1."""
    colours = ["tab:orange" if model == "ours" else "tab:blue" for model in means.index]
    bars = ax.barh(range(len(means)), means.fillna(1) - 1, left=1, height=0.6, color=colours)
    ax.bar_label(bars, ["not run" if np.isnan(m) else f"{m:.3f}" for m in means], padding=3)
    ax.axvline(1, color="black", linewidth=0.8)
    room = 0.3 * (means.max() - means.min())
    ax.set(xlabel=label, xlim=(means.min() - room, means.max() + room))
    ax.spines[["top", "right"]].set_visible(False)


def tabarena(board, n_tables, time_ratio, out):
    """Rank the untuned entries. Their fit times come from other machines, so none is drawn."""
    run_here = NAMES["ours"], NAMES["hgb"]
    shown = board[board.index.str.endswith(" default") | board.index.isin(run_here)]
    names = shown.index.str.removesuffix(" default")
    colours = [{run_here[0]: "tab:orange", run_here[1]: "0.4"}.get(n, "tab:blue") for n in names]
    notes = {
        run_here[0]: f", in {time_ratio:.2f} of boosting's time",
        run_here[1]: ", scikit-learn's, one model",
    }
    figure, ax = plt.subplots(figsize=(7.5, 6), layout="constrained")
    ax.scatter(shown, names, color=colours, zorder=2)
    for name, value in zip(names, shown, strict=True):
        style = {"va": "center", "size": "small", "weight": "bold" if name == run_here[0] else None}
        text = f"{value:.0f}{notes.get(name, '')}"
        ax.annotate(text, (value, name), (6, 0), textcoords="offset points", **style)
    ax.set(xlabel=f"Elo on {n_tables} of TabArena's tables; further right is better")
    ax.margins(x=0.08, y=0.03)
    ax.invert_yaxis()
    ax.grid(axis="y", color="0.93")
    ax.spines[["top", "right"]].set_visible(False)
    figure.suptitle("Default settings: published entries in blue, and two unofficial runs")
    _save(figure, out, "tabarena.png")


def large(ratios_by_model, out):
    shared = pd.concat(ratios_by_model, axis=1, join="inner")  # the tables that all finished
    means = geometric_mean(shared).unstack()
    means.loc[NAMES["hgb"]] = 1
    figure, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
    for name, mean in means.iterrows():
        ax.plot(mean.time, mean.loss, "o", color="C1" if name == NAMES["ours"] else "C0")
        offset, side = ((-6, 0), "right") if name == NAMES["lightgbm"] else ((6, 0), "left")
        place = mean.time, mean.loss
        ax.annotate(name, place, offset, textcoords="offset points", ha=side, va="center")
    ax.set(xscale="log", xlabel="fit time ÷ boosting's, on one thread", ylabel="loss ÷ boosting's")
    ax.set_title(f"Default settings on {len(shared)} large tables; lower left is better")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(0.25, 0.1)
    ax.spines[["top", "right"]].set_visible(False)
    _save(figure, out, "large.png")


def mc_alpha(costs, out):
    figure, ax = plt.subplots(figsize=(5.5, 4), layout="constrained")
    ax.imshow(costs, cmap="Oranges", vmin=0, vmax=1.5 * costs.max(axis=None), aspect="auto")
    for (i, j), cost in np.ndenumerate(costs):
        ax.text(j, i, "diverges" if np.isnan(cost) else f"{cost:+.1%}", ha="center", va="center")
    ax.set_xticks(range(costs.shape[1]), [f"{alpha:g}" for alpha in costs.columns])
    ax.set_yticks(range(costs.shape[0]), [f"{mc:g}" for mc in costs.index])
    ax.set(xlabel="alpha", ylabel="mc", title="Errors compared with the defaults'")
    _save(figure, out, "mc_alpha.png")


def _save(figure, out, name):
    (out / "images").mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "images" / name, dpi=110)
