"""Draw the pictures of the inspection page, and that of a search.

Usage: python displays.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, load_wine
from sklearn.inspection import PartialDependenceDisplay
from sklearn.model_selection import GridSearchCV, train_test_split

from sk_bpnet import BPClassifier
from sk_bpnet.plot import ContributionDisplay, LossCurveDisplay, NetworkDisplay, SearchDisplay


def save(figure, name):
    figure.savefig(Path(sys.argv[1]) / f"{name}.png", dpi=90)


rng, n = np.random.default_rng(0), 4000
X = pd.DataFrame(
    {
        "contract": rng.choice(["monthly", "one year", "two years"], n),
        "tenure": rng.integers(1, 73, n),
        "charge": np.where(rng.random(n) < 0.1, np.nan, rng.normal(65, 20, n).round()),
        "payment": rng.choice(["card", "cheque", "transfer", None], n),
        "calls": rng.poisson(1.5, n),
        "age": rng.integers(18, 80, n),
    }
)
risk = 1.5 * (X["contract"] == "monthly") - np.log(X["tenure"]) + X["charge"].fillna(65) / 30
risk += 0.7 * (X["payment"] == "cheque") + 0.4 * X["calls"]
y = np.where(risk + rng.logistic(size=n) > 1, "leaves", "stays")
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = BPClassifier(random_state=0).fit(X_train, y_train)

figure, (left, right) = plt.subplots(1, 2, figsize=(10.5, 3.2), layout="constrained")
ContributionDisplay.from_estimator(model, X_test[:1], target="leaves", ax=left)
ContributionDisplay.from_estimator(model, X_test, target="leaves", ax=right)
save(figure, "contributions")

drawn = ["tenure", "charge", "payment"]
rows = X_test.dropna(subset=drawn).astype({"tenure": float})
figure, axes = plt.subplots(1, 3, figsize=(10.5, 3.2), layout="constrained")
PartialDependenceDisplay.from_estimator(
    model, rows, drawn, categorical_features=["payment"], ax=axes
)
save(figure, "partial_dependence")

ax = None
for mc in (0.5, 0.95):
    stopped = BPClassifier(mc=mc, alpha=0.1, early_stopping=True, random_state=0)
    ax = LossCurveDisplay.from_estimator(stopped.fit(X_train, y_train), ax=ax).ax_
save(ax.figure, "loss_curves")

iris = load_iris(as_frame=True)
classic = BPClassifier.textbook(random_state=0).fit(iris.data, iris.target_names[iris.target])
save(NetworkDisplay.from_estimator(classic).figure_, "network")

grid = {"mc": [0, 0.5, 0.8, 0.95], "alpha": [0.01, 0.1, 1, 3, 1e5]}
search = GridSearchCV(BPClassifier(random_state=0), grid, scoring="neg_log_loss")
save(SearchDisplay.from_search(search.fit(*load_wine(return_X_y=True))).figure_, "search")
