"""How 0.1.0-more.pickle was made: with release 0.1.0, on NumPy 1.26 and scikit-learn 1.6.1.

Newer libraries open the pickles of older ones, but not the other way round.
"""

import pickle
from pathlib import Path

import pandas as pd
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sk_bpnet import BPClassifier, Standardizer

X, y = (part[::3] for part in load_iris(return_X_y=True))
FORMS = {
    "array": X,
    "frame": pd.DataFrame(X, columns=list("abcd")),
    "sparse": sparse.csr_array(X),
}


def network(**params):
    return BPClassifier(5, max_iter=8, random_state=0, **params)


def case(model, form="array", y=y):
    rows, stored = FORMS[form], {"model": pickle.dumps(model), "form": form, "y": y}
    inner = model[-1] if hasattr(model, "steps") else getattr(model, "best_estimator_", model)
    public = {name: value for name, value in vars(inner).items() if not name.startswith("_")}
    stored["attributes"] = pickle.loads(pickle.dumps(public))
    if not hasattr(inner, "coefs_"):
        return stored
    stored["proba"] = model.predict_proba(rows)
    inner.partial_fit(model[0].transform(rows) if hasattr(model, "steps") else rows, y)
    return stored | {"proba_resumed": model.predict_proba(rows)}


edited = network().fit(X, y)
edited.coefs_[0][1] = 0
edited.intercepts_ = [bias + 0.25 for bias in edited.intercepts_]
labels = (X.mean(axis=0) < X).astype(int)
cases = {
    "unfitted": case(network(mc=0.5, l2=0.1)),
    "pipeline": case(make_pipeline(Standardizer(), network(standardize=False)).fit(X, y)),
    "search": case(GridSearchCV(network(), {"mc": [0, 0.9]}, cv=2).fit(X, y)),
    "multilabel": case(network().fit(X, labels), y=labels),
    "frame": case(network(early_stopping=True).fit(FORMS["frame"], y), "frame"),
    "sparse": case(network(class_weight="balanced").fit(FORMS["sparse"], y), "sparse"),
    "edited": case(edited),
}
with Path(__file__).with_name("0.1.0-more.pickle").open("xb") as file:
    pickle.dump({"X": X, "cases": cases}, file)
