"""Compare the classifier with its peers on single splits: texts, PROBEN1 and edge cases."""

import numpy as np
import pandas as pd
import tables
from machine import print_table
from models import scaled_mlp
from protocol import timed_fit
from sklearn import datasets, metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.utils.class_weight import compute_sample_weight
from synthetic import synthetic, synthetic_text

from sk_bpnet import BPClassifier

MOST_MLP_ROWS = 30_000  # a million take it minutes


def text(folder, out):
    models = {
        "BPClassifier": BPClassifier(random_state=0),
        "LogisticRegression(C=10)": LogisticRegression(C=10),
        "MLPClassifier(early_stopping=True)": MLPClassifier(early_stopping=True, random_state=0),
    }
    paths = tables.paths(folder / "text")
    figures = {name: _text_figures(models.values(), path) for name, path in paths.items()}
    figures["mean"] = np.mean(list(figures.values()), axis=0)
    rows = ((name, *(f"{100 * a:.2f} / {s:.2f}" for a, s in own)) for name, own in figures.items())
    print_table(("accuracy % / seconds", *models), rows)


def _text_figures(models, path):
    table, tfidf = pd.read_csv(path, dtype=str, keep_default_na=False), TfidfVectorizer()
    labels = np.unique(table.target, return_inverse=True)[1]
    texts, test_texts, y, y_test = _split(table.text, labels, 0.7)
    X, X_test = tfidf.fit_transform(texts), tfidf.transform(test_texts)
    BPClassifier().fit(X, y)  # compiles
    fits = (timed_fit(model, X, y) for model in models)
    return [(model.score(X_test, y_test), seconds) for model, seconds in fits]


def proben1(folder, out):
    problems = [tables.proben1(path) for path in tables.paths(folder / "proben1", "*.dt").values()]

    def row(seed):
        models = BPClassifier(random_state=seed), scaled_mlp(seed)
        errors = [[1 - m.fit(X, y).score(*test) for m in models] for X, y, *test in problems]
        return seed, *(f"{100 * error:.2f}" for error in np.mean(errors, axis=0))

    print_table(("seed", "BPClassifier, % error", "MLPClassifier"), map(row, range(3)))


def edges(folder, out):
    header = "error % / log-loss / seconds", "BPClassifier", "MLPClassifier"
    print_table(header, (_edge_row(*case) for case in _edge_cases()))
    header = "BPClassifier", 'with `class_weight="balanced"`', "MLPClassifier", "with such weights"
    print_table(("balanced accuracy %", *header), [_imbalanced_row(*_rare_positives())])


def _split(X, y, train_size):
    return train_test_split(X, y, train_size=train_size, stratify=y, random_state=0)


def _rare_positives():
    make = datasets.make_classification
    X, y = make(50_000, n_informative=8, weights=[0.99], flip_y=0, random_state=0)
    return "1% positives, 10,000 × 20", X, y, 10_000


def _edge_cases():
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
    yield _rare_positives()
    yield "TF-IDF, 5,000 × 20,000", *synthetic_text(8000, 20_000, 20), 5000
    for n_rows in MOST_MLP_ROWS, 1_000_000:
        yield f"{n_rows:,} × 20", *synthetic(n_rows + 50_000, 20, 4), n_rows


def _edge_row(name, X, y, n_rows):
    split = _split(X, y, n_rows)
    BPClassifier(max_iter=1).fit(X[:500], y[:500])  # compiles
    dense = isinstance(X, np.ndarray)  # TF-IDF suits MLPClassifier better unscaled
    mlp = scaled_mlp() if dense else MLPClassifier(random_state=0)
    ours = _edge_cell(BPClassifier(random_state=0), *split)
    return name, ours, _edge_cell(mlp, *split) if n_rows <= MOST_MLP_ROWS else "not run"


def _edge_cell(model, X, X_test, y, y_test):
    model, seconds = timed_fit(model, X, y)
    log_loss = metrics.log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
    return f"{100 * (1 - model.score(X_test, y_test)):.1f} / {log_loss:.3f} / {seconds:.2f}"


def _imbalanced_row(name, X, y, n_rows):
    X, X_test, y, y_test = _split(X, y, n_rows)
    fitted = (
        BPClassifier(random_state=0).fit(X, y),
        BPClassifier(class_weight="balanced", random_state=0).fit(X, y),
        scaled_mlp().fit(X, y),
        scaled_mlp().fit(X, y, mlpclassifier__sample_weight=compute_sample_weight("balanced", y)),
    )
    scores = (metrics.balanced_accuracy_score(y_test, model.predict(X_test)) for model in fitted)
    return name, *(f"{100 * score:.1f}" for score in scores)
