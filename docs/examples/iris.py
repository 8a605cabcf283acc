"""The classic iris experiment, then a search over momentum and learning rate."""

import json
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sk_bpnet import BPClassifier, Standardizer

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

    network = BPClassifier(standardize=False, random_state=0)
    pipeline = Pipeline([("scale", Standardizer()), ("net", network)])
    grid = {"net__mc": [0, 0.5, 0.9], "net__alpha": [0.1, 0.3, 1]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X, y)
    print("\nalpha   mc  cross-validated log-loss")
    results = search.cv_results_
    for point, score in zip(results["params"], results["mean_test_score"], strict=True):
        print(f"{point['net__alpha']:5} {point['net__mc']:4}  {-score:.4f}")
    accuracy = search.best_estimator_.score(X_test, y_test)
    print(f"best: {search.best_params_}, accuracy {accuracy:.4f}")
