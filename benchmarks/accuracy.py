"""Compare BPClassifier's defaults with other classifiers', and print Markdown tables."""

import argparse
import time
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import tables
from joblib import Parallel, delayed
from machine import describe, print_table
from sklearn import datasets, metrics
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from synthetic import synthetic, synthetic_text

from sk_bpnet import BPClassifier

SEEDS = range(3)
MLP = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
MODELS = {
    "BPClassifier": BPClassifier(random_state=0),
    "MLPClassifier": MLP,
    "Gradient boosting": HistGradientBoostingClassifier(random_state=0),
    "Random forest": RandomForestClassifier(random_state=0),
    "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
}


def run(models, data, n_jobs=-1):
    """Return scores of shape (models, tables, 3). Only ``n_jobs=1`` gives times to report."""
    jobs = (delayed(tables.score)(model, X, y) for model in models for X, y in data.values())
    return np.reshape(Parallel(n_jobs)(jobs), (len(models), len(data), 3))


def over_seeds(data, **params):
    return run([BPClassifier(random_state=seed, **params) for seed in SEEDS], data)


def compare(args):
    data = tables.load(args.folder)
    BPClassifier().fit(*datasets.load_iris(return_X_y=True))  # compiles; speed.py times that
    scores = dict(zip(MODELS, run(list(MODELS.values()), data, n_jobs=1), strict=True))
    mlp = scores["MLPClassifier"]

    def summary(name, own):
        ratio, gaps = tables.ratios(own, mlp), own[:, 0] - mlp[:, 0]
        worst = f"{100 * gaps.max():.1f} ({list(data)[gaps.argmax()]})" if gaps.any() else ""
        return (
            name,
            f"{ratio.error:.3f}",
            f"{ratio.log_loss:.3f}",
            f"{1 / ratio.seconds:.1f}",
            worst,
        )

    header = "model", "error ratio", "log-loss ratio", "times faster", "most points behind"
    print_table(header, (summary(*item) for item in scores.items()))
    seeds = run([BPClassifier(random_state=seed) for seed in range(1, 5)], data, n_jobs=1)
    print_table(header, (summary(f"seed {seed}", own) for seed, own in enumerate(seeds, 1)))

    def table_row(i, name):
        (X, y), best = data[name], min(own[i, 0] for own in scores.values())
        bold = ["**" * bool(own[i, 0] == best) for own in scores.values()]
        cells = [
            f"{mark}{100 * own[i, 0]:.1f}{mark} / {own[i, 1]:.3f}"
            for mark, own in zip(bold, scores.values(), strict=True)
        ]
        return name, f"{len(X)} × {X.shape[1]}, {y.max() + 1}", *cells

    print_table(("table", "shape, classes", *MODELS), map(table_row, range(len(data)), data))
    if args.plots:
        plot_error_and_time({name: tables.ratios(own, mlp) for name, own in scores.items()}, args)


def plot_error_and_time(ratios, args):
    figure, ax = plt.subplots(figsize=(6.5, 3.8), layout="constrained")
    for name, ratio in ratios.items():
        point = ratio.seconds, ratio.error
        ax.scatter(*point, s=70, color="tab:orange" if name == "BPClassifier" else "tab:blue")
        offset = 0, -17 if name == "Gradient boosting" else 9  # it has close neighbours
        ax.annotate(name, point, xytext=offset, textcoords="offset points", ha="center")
    ax.set(xscale="log", title="Default settings; lower left is better")
    ax.set(xlabel="fit time ÷ MLPClassifier's", ylabel="error ÷ MLPClassifier's")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(0.16)
    ax.grid(alpha=0.3)
    figure.savefig(args.plots / "error_and_time.png", dpi=110)


def ablation(args):
    data = tables.load(args.folder)
    changes = [
        {"l2": 0},
        {"l2": 2},
        {"average_steps": 0},
        {"squash": None},
        {"max_grad_norm": None},
        {"warmup_steps": 0},
        {"full_step_rows": 1},
        {"alpha": 0.3},
        {"hidden_layer_sizes": 100},
        {"init": "uniform"},
        {"mc": 0.99},
        {"mc": 0.99, "warmup_steps": 0},
        {"alpha": 3},
        {"alpha": 3, "max_grad_norm": None},
        {"batch_size": 8},
        {"batch_size": 8, "full_step_rows": 1},
    ]
    default = over_seeds(data)

    def row(change):
        name = ", ".join(f"`{key}={value!r}`" for key, value in change.items())
        try:
            ratio = tables.ratios(over_seeds(data, **change), default)
        except ValueError as error:
            if "diverged" not in str(error):
                raise
            return name, "diverges on some table", ""
        return name, f"{ratio.error - 1:+.1%}", f"{ratio.log_loss - 1:+.1%}"

    print_table(("change", "error", "log-loss"), map(row, changes))


def grid(args):
    data = tables.load(args.folder)
    alphas, mcs = [0.1, 0.3, 1, 3], [0, 0.5, 0.8, 0.9, 0.99]
    scores = np.array([[over_seeds(data, alpha=a, mc=mc) for a in alphas] for mc in mcs])
    default = scores[mcs.index(0.8), alphas.index(1)]
    costs = np.array([[tables.ratios(cell, default).error - 1 for cell in row] for row in scores])
    rows = ((mc, *(f"{cost:+.1%}" for cost in row)) for mc, row in zip(mcs, costs, strict=True))
    print_table(("mc, alpha", *map(str, alphas)), rows)
    for alpha, cell in zip(alphas, scores[mcs.index(0.8)], strict=True):
        lost = (cell - default)[..., 0].max(axis=0)
        print(f"alpha={alpha}: at most {100 * lost.max():.1f} points ({list(data)[lost.argmax()]})")
    if args.plots:
        figure, ax = plt.subplots(figsize=(5.5, 4), layout="constrained")
        ax.imshow(costs, cmap="Oranges", vmin=0, vmax=1.5 * costs.max(), aspect="auto")
        for (i, j), cost in np.ndenumerate(costs):
            ax.text(j, i, f"{cost:+.1%}", ha="center", va="center")
        ax.set_xticks(range(len(alphas)), alphas)
        ax.set_yticks(range(len(mcs)), mcs)
        ax.set(xlabel="alpha", ylabel="mc", title="Errors compared with the defaults'")
        figure.savefig(args.plots / "mc_alpha.png", dpi=110)


def edge_cases():
    """Yield a name, the rows, their labels and how many of them to train on."""
    make = datasets.make_classification
    yield "30 rows of wine", *datasets.load_wine(return_X_y=True), 30
    yield "30 rows of breast cancer", *datasets.load_breast_cancer(return_X_y=True), 30
    yield "200 × 2,000", *make(2200, 2000, n_redundant=200, n_informative=10, random_state=0), 200
    yield (
        "100 classes, 10,000 × 50",
        *make(15_000, 50, n_informative=30, n_classes=100, n_clusters_per_class=1, random_state=0),
        10_000,
    )
    yield (
        "1% positives, 10,000 × 20",
        *make(50_000, n_informative=8, weights=[0.99], flip_y=0, random_state=0),
        10_000,
    )
    yield "TF-IDF, 5,000 × 20,000", *synthetic_text(8000, 20_000, 20), 5000
    yield "1,000,000 × 20", *synthetic(1_050_000, 20, 4), 1_000_000


def edges(args):
    def cell(model, X, X_test, y, y_test):
        start = time.perf_counter()
        model.fit(X, y)
        seconds, proba = time.perf_counter() - start, model.predict_proba(X_test)
        log_loss = metrics.log_loss(y_test, proba, labels=model.classes_)
        return f"{100 * (1 - model.score(X_test, y_test)):.1f} / {log_loss:.3f} / {seconds:.2f}"

    def row(name, X, y, n_rows):
        split = train_test_split(X, y, train_size=n_rows, stratify=y, random_state=0)
        ours, mlp = BPClassifier(random_state=0), MLPClassifier(random_state=0)
        BPClassifier(max_iter=1).fit(X[:500], y[:500])  # compiles
        scaled = isinstance(X, np.ndarray)  # TF-IDF suits MLPClassifier better as it is
        return name, cell(ours, *split), cell(MLP if scaled else mlp, *split)

    header = "error % / log-loss / seconds", "BPClassifier", "MLPClassifier"
    print_table(header, (row(*case) for case in edge_cases()))


def proben1(args):
    problems = [tables.proben1(path) for path in sorted(Path(args.folder).glob("*.dt"))]

    def row(seed):
        models = BPClassifier(random_state=seed), MLP.set_params(mlpclassifier__random_state=seed)
        errors = [[1 - m.fit(X, y).score(*test) for m in models] for X, y, *test in problems]
        return seed, *(f"{100 * error:.2f}" for error in np.mean(errors, axis=0))

    print_table(("seed", "BPClassifier, % error", "MLPClassifier"), map(row, SEEDS))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compare, ablation, grid, edges, proben1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="CSV tables; by default scikit-learn's own")
    parser.add_argument("--part", choices=parts, default="compare")
    parser.add_argument("--plots", type=Path, help="a folder to save pictures in")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    print(describe())
    parts[arguments.part](arguments)
