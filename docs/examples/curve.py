"""Fit a noisy curve with a few wild targets, under two losses.

Usage: python curve.py PICTURE
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from sk_bpnet import BPRegressor


def truth(X):
    return 50 + 10 * np.sin(X[:, 0]) + 2 * X[:, 0]


rng = np.random.default_rng(0)
X, grid = rng.uniform(0, 10, (300, 1)), np.linspace(0, 10, 400)[:, None]
clean = truth(X) + rng.normal(0, 2, len(X))
wild = clean + (rng.random(len(X)) < 0.08) * rng.uniform(30, 60, len(X))

figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for ax, y, title in zip(axes, (clean, wild), ("Noise", "Noise and wild targets"), strict=True):
    ax.scatter(X, y, s=8, color="0.7")
    for loss in ("squared_error", "absolute_error"):
        curve = BPRegressor(loss=loss, random_state=0).fit(X, y).predict(grid)
        ax.plot(grid, curve, label=f'loss="{loss}"')
        print(f"{title}, {loss}: RMSE {np.sqrt(np.mean((curve - truth(grid)) ** 2)):.2f}")
    ax.plot(grid, truth(grid), "k:", label="the true curve")
    ax.set(title=title, xlabel="x")
axes[0].set_ylabel("y")
axes[0].legend(loc="upper left")
figure.savefig(sys.argv[1], dpi=90)
