"""Draw the three Displays.

Usage: python displays.py FOLDER
"""

import sys
from pathlib import Path

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV

from sk_bpnet import BPClassifier
from sk_bpnet.plot import LossCurveDisplay, NetworkDisplay, SearchDisplay

folder, wine = Path(sys.argv[1]), load_wine(as_frame=True)
X, y = wine.data, wine.target_names[wine.target]

ax = None
for mc in (0.5, 0.95):
    model = BPClassifier(mc=mc, alpha=0.1, early_stopping=True, validation_fraction=0.3)
    ax = LossCurveDisplay.from_estimator(model.set_params(random_state=0).fit(X, y), ax=ax).ax_
ax.set_yscale("log")
ax.figure.savefig(folder / "loss_curves.png", dpi=90)

grid = {"mc": [0, 0.5, 0.8, 0.95], "alpha": [0.01, 0.1, 1, 3, 1e5]}
search = GridSearchCV(BPClassifier(random_state=0), grid, scoring="neg_log_loss").fit(X, y)
SearchDisplay.from_search(search).figure_.savefig(folder / "search.png", dpi=90)

model = BPClassifier(random_state=0).fit(X, y)
NetworkDisplay.from_estimator(model).figure_.savefig(folder / "network.png", dpi=90)
