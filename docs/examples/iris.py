"""The classic iris experiment, then a search over the momentum factor and its rule."""

import json
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV

from sk_bpnet import BPClassifier

STORED = json.loads(Path(__file__).with_name("iris_experiment.json").read_text())
START = STORED["start_coefs"], STORED["start_intercepts"]


def load_split():
    """Return petal length and width, with virginica as class 0: 120 rows to train, 30 to test."""
    X, species = load_iris(return_X_y=True)
    X, y, test = X[:, 2:], (species < 2).astype(int), STORED["test_rows"]
    return np.delete(X, test, axis=0), np.delete(y, test), X[test], y[test]


if __name__ == "__main__":
    X, y, X_test, y_test = load_split()
    print("The first run compiles the trainer, which takes some seconds.\n", flush=True)
    for mc in (0.5, 0.8):
        model = BPClassifier.textbook(mc=mc, init=START).fit(X, y)
        sse, accuracy = 2 * len(y) * model.loss_curve_[-1], model.score(X_test, y_test)
        print(f"textbook, mc={mc}: SSE {sse:.3f} at epoch {model.n_iter_}, accuracy {accuracy:.4f}")

    print("\nAll three species, 200 epochs: cross-validated accuracy\n\n  mc  classic  damped")
    grid = {"mc": [0, 0.5, 0.8, 0.95], "momentum": ["classic", "damped"]}
    search = GridSearchCV(BPClassifier.textbook(max_iter=200, random_state=0), grid)
    scores = search.fit(*load_iris(return_X_y=True)).cv_results_["mean_test_score"]
    for mc, (classic, damped) in zip(grid["mc"], scores.reshape(-1, 2), strict=True):
        print(f"{mc:4}  {classic:7.2f}  {damped:6.2f}")
    print(f"\nbest: {search.best_params_}")
    print("Classic momentum lengthens the steps; damped momentum only smooths them.")
