"""Replay a widely copied R script for the iris experiment, slips included.

Usage: python r_script.py [picture.png]
"""

import sys

import numpy as np
from iris import START, load_split
from scipy.special import expit as s

from sk_bpnet import BPClassifier


def z_score(X):
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


def with_one(X):
    return np.column_stack([X, np.ones(len(X))])


def replay(mc, X, y, X_test, y_test, alpha=0.3, epochs=2000):
    """Return the script's SSE before each epoch, and its test accuracy."""
    V, W = (np.vstack(layer) for layer in zip(*START, strict=True))
    x, t, sse, before = with_one(z_score(X)), y[:, None], [], None
    for _ in range(epochs):
        hidden = s(x @ V)
        out = s(with_one(hidden) @ W)
        sse.append(((t - out) ** 2).sum())
        d_out = (t - out) * s(out) * (1 - s(out))  # slip 1: the sigmoid is applied twice
        d_hidden = d_out @ W[:-1].T * s(hidden) * (1 - s(hidden))
        descent = x.T @ d_hidden, with_one(hidden).T @ d_out  # 3: summed, not averaged
        for i, weights in enumerate((V, W)):  # slip 2: mc times a raw direction, not a step
            weights += (
                alpha * (1 - mc) * descent[i] + mc * before[i] if before else alpha * descent[i]
            )
        before = descent
    out = s(with_one(s(with_one(z_score(X_test)) @ V)) @ W)  # slip 4: the test rows' own z-score
    return np.array(sse), np.mean((out[:, 0] >= 0.5) == y_test)


def plot(curves, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
    for ax, (mc, (script, textbook)) in zip(axes, curves.items(), strict=True):
        ax.plot(script, ".", markersize=2, color="tab:orange", label="R script")
        ax.plot(textbook, color="tab:blue", label="the method")
        ax.set(title=f"mc = {mc}", xlabel="epoch")
    axes[0].set_ylabel("training SSE")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right", markerscale=4)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    X, y, *test = load_split()
    curves = {}
    print(" mc  R script  textbook  default")
    for mc in (0.5, 0.8):
        sse, accuracy = replay(mc, X, y, *test)
        textbook = BPClassifier.textbook(mc=mc, init=START).fit(X, y)
        default = BPClassifier(mc=mc, random_state=0).fit(X, y)
        print(f"{mc}    {accuracy:.4f}    {textbook.score(*test):.4f}   {default.score(*test):.4f}")
        curves[mc] = sse, 2 * len(y) * np.array(textbook.loss_curve_)
    if len(sys.argv) > 1:
        plot(curves, sys.argv[1])
