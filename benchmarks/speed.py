"""Time BPClassifier beside its peers, and print Markdown tables.

Usage: python benchmarks/speed.py [PART ...]

The parts are fit, shapes, interfaces, predict, frames, levels, process and scale.
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from importlib.util import find_spec

import numpy as np
from joblib import parallel_config
from machine import describe, print_table
from serving import frames, levels, predict
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from synthetic import synthetic, synthetic_text
from threadpoolctl import threadpool_limits
from timing import MC, ms, pair, peer_rate, seconds

from sk_bpnet import BPClassifier

HAS_JAX = find_spec("jax") is not None


def operations(model, X):
    """Count a fit's: three products a layer, but no errors flow back into the inputs."""
    weights = 3 * sum(coef.size for coef in model.coefs_) - model.coefs_[0].size
    return 2 * weights * len(X) * model.n_iter_


def race(X, y, hidden, activation, batch_size, epochs):
    """Return a table row for one network."""
    ours, mlp = pair(hidden, activation, batch_size, epochs)
    tasks = [lambda: ours.fit(X, y), lambda: mlp.fit(X, y)]
    if HAS_JAX:
        from jax_peer import JaxNetwork

        jax = JaxNetwork(X, y, hidden, activation, batch_size, epochs, peer_rate(batch_size), MC)
        tasks.append(jax.fit)
    times = seconds(*tasks)
    scores = [ours.score(X, y), mlp.score(X, y), *([jax.accuracy()] if HAS_JAX else [])]
    sizes = [X.shape[1], *map(len, ours.intercepts_)]
    return (
        f"{len(X)}, {'-'.join(map(str, sizes))} {activation}, {batch_size}, {epochs}",
        " / ".join(map(ms, times)),
        " / ".join(f"{other / times[0]:.1f}" for other in times[1:]),
        " / ".join(f"{score:.3f}" for score in scores),
        f"{operations(ours, X) / times[0] / 1e9:.0f}",
    )


RACE_HEADER = (
    "rows, network, batch, epochs",
    "ms: ours / MLP / JAX",
    "times faster than MLP / JAX",
    "training accuracy: ours / MLP / JAX",
    "our GFLOP/s",
)


def fit():
    iris, species = datasets.load_iris(return_X_y=True)
    digits = datasets.load_digits(return_X_y=True)
    cases = [
        (iris[:, 2:], (species < 2).astype(int), (3,), "logistic", 150, 2000),
        (*datasets.load_breast_cancer(return_X_y=True), (16,), "logistic", 32, 200),
        (*digits, (100,), "logistic", 32, 30),
        (*digits, (100,), "relu", 200, 50),
        (*synthetic(5000, 48, 5), (128, 80), "relu", 32, 10),
        (*synthetic(30_000, 100, 10), (256, 256), "relu", 256, 2),
    ]
    print_table(RACE_HEADER, (race(*case) for case in cases))
    X, y, *network = cases[-2]
    ours, square = pair(*network)[0], np.ones((2000, 2000), np.float32)
    with threadpool_limits(1):
        own, product = seconds(lambda: ours.fit(X, y), lambda: square @ square)
    rate, limit = operations(ours, X) / own / 1e9, 2 * 2000**3 / product / 1e9
    print(
        f"\nOn one core 48-128-80-5 trains at {rate:.0f} GFLOP/s: {rate / limit:.0%} of "
        f"the {limit:.0f} of a large float32 product in BLAS."
    )


def shapes():
    cases = [
        ((2000, 48, 5), (128, 80), "relu", 1, 3),
        ((1000, 7, 3), (13,), "relu", 7, 30),
        ((3001, 37, 5), (53, 29), "relu", 45, 20),
        ((2000, 20, 4), (33,) * 6, "relu", 50, 20),
        ((5000, 12, 2), (64,), "logistic", 5000, 100),
        ((4000, 50, 100), (101,), "relu", 129, 10),
        ((1000, 2000, 2), (10,), "relu", 32, 20),
        ((4000, 30, 3), (2000,), "relu", 64, 4),
        ((4000, 200, 10), (1024, 1024), "relu", 64, 1),
        ((20_000, 300, 10), (513, 257), "relu", 1000, 2),
    ]
    print_table(RACE_HEADER, (race(*synthetic(*shape), *rest) for shape, *rest in cases))


def searches():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    ours, mlp = pair((16,), "logistic", 32, 200)
    points = [(alpha, mc) for alpha in (0.1, 0.3) for mc in (0.5, 0.8, 0.9)]
    our_search = GridSearchCV(ours, [{"alpha": [a], "mc": [mc]} for a, mc in points], cv=3)
    rate, momentum = "mlpclassifier__learning_rate_init", "mlpclassifier__momentum"
    grid = [{rate: [a * (1 - mc)], momentum: [mc]} for a, mc in points]
    mlp_search = GridSearchCV(mlp, grid, cv=3)
    times = seconds(lambda: our_search.fit(X, y), lambda: mlp_search.fit(X, y), rounds=3)
    yield "`GridSearchCV`, 569 rows, 30-16-1", times, our_search.best_score_, mlp_search.best_score_
    runs = [lambda model=model: cross_val_score(model, X, y).mean() for model in (ours, mlp)]
    yield "`cross_val_score`, the same", seconds(*runs, rounds=3), runs[0](), runs[1]()


def streaming():
    X, y = datasets.load_digits(return_X_y=True)
    ours, (scaler, mlp) = pair((100,), "relu", 50, 1)
    chunks = (ours, X[:50]), (mlp, scaler.fit_transform(X[:50]))
    for model, chunk in chunks:
        model.partial_fit(chunk, y[:50], classes=np.arange(10))
    tasks = [lambda m=model, chunk=chunk: m.partial_fit(chunk, y[:50]) for model, chunk in chunks]
    times = seconds(*tasks)
    yield (
        "`partial_fit`, 50 × 64 (MLP's already scaled)",
        times,
        *(model.score(chunk, y[:50]) for model, chunk in chunks),
    )


def options():
    X, y = datasets.load_digits(return_X_y=True)
    labels = np.column_stack([y % 2, y > 4, y % 3 == 0]).astype(int)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    net, stop = ((100,), "relu", 32, 20), {"early_stopping": True, "n_iter_no_change": 20}
    petals, species = datasets.load_iris(return_X_y=True)
    textbook = BPClassifier.textbook(random_state=0), pair((3,), "logistic", 150, 2000)[1]
    text = synthetic_text(5000, 20_000, 10)
    cases = {
        "online, digits": (pair((100,), "relu", 1, 3), X, y, None),
        "float64": (pair(*net, ours={"dtype": "float64"}), X, y, None),
        "multilabel": (pair(*net), X, labels, None),
        "`sample_weight`": (pair(*net), X, y, weights),
        "early stopping": (pair(*net, ours=stop, theirs=stop), X, y, None),
        "adaptive rate": (
            pair(*net, ours={"schedule": "adaptive"}, theirs={"learning_rate": "adaptive"}),
            *(X, y, None),
        ),
        "sparse TF-IDF, 5,000 × 20,000": (
            pair((100,), "relu", 200, 3, with_mean=False),
            *(*text, None),
        ),
        "`textbook()`, iris": (textbook, petals[:, 2:], species < 2, None),
    }
    for name, ((ours, mlp), X, y, w) in cases.items():
        times = seconds(
            lambda m=ours, X=X, y=y, w=w: m.fit(X, y, w),
            lambda m=mlp, X=X, y=y, w=w: m.fit(X, y, mlpclassifier__sample_weight=w),
            rounds=3,
        )
        yield f"`fit`: {name}", times, ours.score(X, y), mlp.score(X, y)


def interfaces():
    rows = (
        (name, f"{ms(ours)} / {ms(mlp)}", f"{mlp / ours:.1f}", f"{score:.3f} / {mlp_score:.3f}")
        for group in (searches, streaming, options)
        for name, (ours, mlp), score, mlp_score in group()
    )
    print_table(("interface", "ms: ours / MLP", "times faster", "accuracy: ours / MLP"), rows)
    X, y = synthetic(2000, 20, 4)
    grid = {"mc": [0.5, 0.8, 0.9], "alpha": [0.3, 1.0]}
    both = [GridSearchCV(BPClassifier(), grid, n_jobs=n_jobs) for n_jobs in (1, 2)]
    with parallel_config(backend="threading"):
        one, two = seconds(*(lambda search=search: search.fit(X, y) for search in both))
    print(f"\nA search on 2,000 rows: {ms(one)} ms on one job, {ms(two)} on two: {one / two:.2f}×.")


SCRIPT = """
import time
from sklearn.datasets import load_iris
from {} import {} as Model
X, y = load_iris(return_X_y=True)
start = time.perf_counter()
model = Model().fit(X, y)
fitted = time.perf_counter()
model.predict(X)
print(fitted - start, time.perf_counter() - fitted)
"""


def process():
    with tempfile.TemporaryDirectory() as cache:

        def run(*model):
            command = [sys.executable, "-W", "ignore", "-c", SCRIPT.format(*model)]
            return subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})

        first_fit, first_predict = map(float, run("sk_bpnet", "BPClassifier").split())
        ours, mlp = seconds(
            lambda: run("sk_bpnet", "BPClassifier"),
            lambda: run("sklearn.neural_network", "MLPClassifier"),
        )
    print(f"\nAfter installing: first fit {first_fit:.1f} s, first predict {first_predict:.1f} s.")
    print(f"A later process on iris: {ours:.2f} s, with MLP {mlp:.2f} s, ratio {ours / mlp:.2f}.")


def peak_memory(task):
    """Return the bytes that a task takes at most. NumPy makes, and reports, every buffer."""
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scale():
    def measure(X, y):
        fixed, default = BPClassifier(max_iter=2, batch_size=256), BPClassifier()
        times = seconds(lambda: fixed.fit(X, y), lambda: default.fit(X, y), rounds=3)
        fitting = peak_memory(lambda: fixed.fit(X, y)) / X.nbytes
        predicting = peak_memory(lambda: fixed.predict_proba(X)) - len(X) * 10 * 8
        return f"{len(X):,}", *map(ms, times), f"{fitting:.2f}", f"{predicting / 1e6:.1f}"

    X, y = synthetic(1_000_000, 100, 10)
    header = (
        "rows of 100 columns",
        "ms: 2 epochs, batch 256",
        "ms: default `fit`",
        "peak memory of `fit` ÷ `X`",
        "MB in `predict_proba` beyond its output",
    )
    print_table(header, (measure(X[:n], y[:n]) for n in (10_000, 100_000, 1_000_000)))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Stochastic Optimizer", ConvergenceWarning)
    parts = {
        part.__name__: part
        for part in (fit, shapes, interfaces, predict, frames, levels, process, scale)
    }
    print(describe(*["jax"] * HAS_JAX))
    for name in sys.argv[1:] or parts:
        parts[name]()
