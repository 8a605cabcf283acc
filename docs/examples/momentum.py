"""Draw the pictures of "What momentum does", and print its figures.

Usage: python momentum.py FOLDER
"""

import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sk_bpnet import BPClassifier, BPRegressor

COLOURS = {"none": "#555555", "damped": "#0072B2", "classic": "#D55E00", "nesterov": "#009E73"}
RULES = "damped", "classic", "nesterov"
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])

# One linear unit on these rows has a quadratic loss. Its curvature is 0.02 along the first
# weight and 1 along the second. The targets are z-scores, so the regressor leaves them alone.
CURVATURES, BOTTOM = np.array([0.02, 1]), np.array([0, 0.75**0.5])
ROWS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * CURVATURES**0.5
VALLEY = ROWS, ROWS @ BOTTOM
# One sigmoid unit on these has a loss that is nearly flat where its weight is far below zero.
PLATEAU = np.repeat([[-1.0], [1.0]], 5, axis=0), np.array([0, 0, 0, 0, 1, 0, 1, 1, 1, 1])


def one_unit(estimator, start, rule, mc, alpha, **params):
    momentum = {"mc": 0} if rule == "none" else {"momentum": rule, "mc": mc}
    init = [np.reshape(start, (-1, 1))], [np.zeros(1)]
    bare = {"hidden_layer_sizes": (), "standardize": False, "sse_goal": None, "init": init}
    return estimator.textbook(alpha=alpha, **bare, **momentum, **params)


def weights_by_epoch(model, rows, epochs):
    path = [model.init[0][0].ravel()]
    model.set_params(max_iter=1, warm_start=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        path += [model.fit(*rows).coefs_[0].ravel().copy() for _ in range(epochs)]
    return np.array(path)


def cross_valley(rule, alpha):
    """Return the path as seen from the bottom, until it is within 0.1 of it for good."""
    model = one_unit(BPRegressor, np.add(BOTTOM, [-10, 1]), rule, 0.7, alpha)
    path = weights_by_epoch(model, VALLEY, 150) - BOTTOM
    return path[: np.flatnonzero(np.hypot(*path.T) > 0.1)[-1] + 2]


def cross_plateau(rule):
    """Return the weight by epoch, until it has passed 1, near the bottom."""
    path = weights_by_epoch(one_unit(BPClassifier, [-5.0], rule, 0.9, 1.0), PLATEAU, 300)[:, 0]
    return path[: np.flatnonzero(path > 1)[0] + 1]


def largest_stable_rate(rule, mc):
    """Find by bisection the rate beyond which the loss in the valley grows."""
    low, high = 0.5, 200
    for _ in range(12):
        alpha = (low * high) ** 0.5
        model = one_unit(BPRegressor, np.add(BOTTOM, [0, 1]), rule, mc, alpha, max_iter=2000)
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                curve = model.fit(*VALLEY).loss_curve_
            stable = curve[-1] < curve[0]
        except ValueError:  # it diverged
            stable = False
        low, high = (alpha, high) if stable else (low, alpha)
    return low


def on_xor(**params):
    """Return, of 20 seeds: how many get every row right, how many reach the goal; median epochs."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = [BPClassifier.textbook(random_state=seed, **params).fit(*XOR) for seed in range(20)]
    right = sum(fit.score(*XOR) == 1 for fit in fits)
    at_goal = sum(fit.stop_reason_ == "sse_goal" for fit in fits)
    return right, at_goal, float(np.median([fit.n_iter_ for fit in fits]))


def four_panels(title, xlabel, ylabel):
    figure, axes = plt.subplots(2, 2, figsize=(10, 6), sharex=True, sharey=True)
    figure.suptitle(title)
    figure.supxlabel(xlabel, fontsize="medium")
    figure.supylabel(ylabel, fontsize="medium")
    return figure, axes.ravel()


def draw_path(ax, rule, x, y, note="", every=1):
    name = "no momentum" if rule == "none" else rule
    ax.plot(x, y, "o-", color=COLOURS[rule], linewidth=1, markersize=4, markevery=every)
    ax.set_title(f"{name}{note}: {len(x) - 1} epochs", color=COLOURS[rule], weight="bold")
    ax.annotate("start", (x[0], y[0]), (-12, 7), textcoords="offset points")
    print(f"  {ax.get_title()}")


def mark_end(ax, name, x, y):
    ax.plot(x, y, "*", color="gold", markeredgecolor="black", markersize=14)
    ax.annotate(name, (x, y), (-8, 11), textcoords="offset points")


def draw_valley():
    title = "A narrow valley, from above (mc = 0.7, a dot for each epoch)"
    figure, axes = four_panels(title, "the weight along the valley", "the weight across it")
    grid = np.stack(np.meshgrid(np.linspace(-11, 2, 200), np.linspace(-3.4, 3.4, 200)))
    height = np.sqrt(np.tensordot(CURVATURES, grid**2, 1))
    for ax, rule, alpha in zip(axes, COLOURS, (1.95, 4, 1.2, 1.2), strict=True):
        ax.contourf(*grid, height, 14, cmap="Greys", vmax=12)
        ax.contour(*grid, height, 14, colors="#cccccc", linewidths=0.5)
        draw_path(ax, rule, *cross_valley(rule, alpha).T, f", alpha = {alpha}")
        mark_end(ax, "bottom", 0, 0)
    return figure


def draw_plateau():
    def loss(weights):
        return ((PLATEAU[1] - 1 / (1 + np.exp(-np.outer(weights, PLATEAU[0])))) ** 2).mean(1) / 2

    title = "A plateau, from the side (alpha = 1, mc = 0.9, a dot every 10 epochs)"
    figure, axes = four_panels(title, "the weight", "the loss")
    ground = np.linspace(-6, 3, 200)
    for ax, rule in zip(axes, COLOURS, strict=True):
        ax.fill_between(ground, loss(ground), color="#e8e8e8")
        path = cross_plateau(rule)
        draw_path(ax, rule, path, loss(path), every=10)
        mark_end(ax, "goal", 1, loss([1])[0])
        ax.set(xlim=(-6, 3), ylim=(0, 0.46))
    return figure


def draw_against_mc(ax, mcs, measure, ticks):
    for rule, style in zip(RULES, ("o-", "s-", "^--"), strict=True):
        values = [measure(rule, mc) for mc in mcs]
        ax.plot(mcs, values, style, color=COLOURS[rule], label=rule)
        print(f"  {rule}:", dict(zip(mcs, np.round(values, 2).tolist(), strict=True)))
    ax.set(xlabel="mc", yscale="log")
    ax.set_yticks(ticks, map(str, ticks))
    ax.minorticks_off()
    ax.grid(alpha=0.3)
    ax.legend()


def draw_epochs_and_rates():
    def epochs(rule, mc):
        return on_xor(momentum=rule, mc=mc, batch_size=1, max_iter=10_000)[2]

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
    mcs = 0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95
    draw_against_mc(left, mcs, epochs, [100, 200, 500, 1000, 2000])
    left.set(title="Epochs to learn XOR online, at alpha = 0.3", ylabel="median of 20 seeds")
    draw_against_mc(right, mcs, largest_stable_rate, [1, 2, 5, 10, 20, 50, 100])
    right.set(title="The largest stable rate in the valley", ylabel="alpha")
    right.text(0.5, 35, "above its line,\na rule diverges", ha="center")
    return figure


if __name__ == "__main__":
    plt.rcParams["figure.constrained_layout.use"] = True
    pictures = {"valley": draw_valley, "plateau": draw_plateau, "mc": draw_epochs_and_rates}
    for name, draw in pictures.items():
        print(name)
        draw().savefig(Path(sys.argv[1]) / f"momentum_{name}.png", dpi=90)
    print("XOR from 20 seeds: every row right, goal reached, median epochs")
    for params in ({}, {"mc": 0}, {"momentum": "classic"}, {"schedule": "adaptive"}):
        print(f"  {params}:", *on_xor(**params))
    print("  20,000 epochs:", *on_xor(max_iter=20_000))
