"""Time prediction, and raw frames through every method."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
from machine import print_table
from onnx_peer import session_for
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from synthetic import many_levels, raw_frame, synthetic, synthetic_text
from threadpoolctl import threadpool_limits
from timing import ms, pair, seconds

from sk_bpnet import BPClassifier, BPRegressor

STABLE = {"learning_rate_init": 0.02}  # at our rate a deeper MLPClassifier diverges


def _row(name, peer, own, theirs):
    times = seconds(own, theirs)
    return name, peer, " / ".join(map(ms, times)), f"{times[1] / times[0]:.1f}"


def _against_onnxruntime():
    X, y = synthetic(200_000, 48, 5)
    X = X.astype(np.float32)
    model = BPClassifier((128, 80), encoding="plain", max_iter=3).fit(X[:5000], y[:5000])
    run = partial(session_for(model).run, None)
    assert np.allclose(run({"X": X[:99]})[0], model.predict_proba(X[:99]), atol=1e-4)
    for n_rows in (1, 2000, 200_000):
        tasks = partial(model.predict_proba, X[:n_rows]), partial(run, {"X": X[:n_rows]})
        yield _row(f"{n_rows:,} × 48 float32, `plain`", "onnxruntime", *tasks)
    alone = partial(session_for(model, n_threads=1).run, None, {"X": X[:2000]})
    with threadpool_limits(1):
        tasks = partial(model.predict_proba, X[:2000]), alone
        yield _row("2,000 × 48 float32, `plain`, one thread each", "onnxruntime", *tasks)


def _against_mlp():
    X, y = synthetic(200_000, 48, 5)
    text = synthetic_text(5000, 20_000, 10)
    cases = {
        "array": (X, y, (1, 200_000)),
        "frame": (pd.DataFrame(X).add_prefix("x"), y, (1,)),
        "sparse": (*text, (1, 5000)),
    }
    for kind, (X, y, sizes) in cases.items():
        for encoding in ("plain", "auto"):
            network = (128, 80), "relu", 200, 3, {"encoding": encoding}, STABLE
            ours, mlp = pair(*network)
            mlp = mlp[-1] if kind == "sparse" else mlp  # TF-IDF needs no scaler
            models = [model.fit(X[:5000], y[:5000]) for model in (ours, mlp)]
            for n_rows in sizes:
                tasks = [partial(model.predict_proba, X[:n_rows]) for model in models]
                yield _row(f"{n_rows:,} × {X.shape[1]:,} {kind}, `{encoding}`", "MLP", *tasks)


def _default_committee():
    X, y = synthetic(200_000, 48, 5)
    models = (
        BPClassifier(max_iter=3, random_state=0),
        pair((128, 80), "relu", 200, 3, {}, STABLE)[1],
    )
    models = [model.fit(X[:5000], y[:5000]) for model in models]
    for n_rows in 1, 200_000:
        tasks = [partial(model.predict_proba, X[:n_rows]) for model in models]
        yield _row(f"{n_rows:,} × 48 array, the default committee", "MLP", *tasks)


def predict():
    header = "`predict_proba`", "peer", "ms: ours / peer", "times faster"
    parts = _against_onnxruntime, _against_mlp, _default_committee
    print_table(header, (row for rows in parts for row in rows()))


def frames():
    def row(own, peer, n_rows):
        X, y = raw_frame(n_rows)
        y = y > np.median(y) if own is BPClassifier else y
        ours, boosting, categories = (
            own(),
            peer(),
            X.astype({"town": "category", "plan": "category"}),
        )
        # The least that a fit can train, so nearly all of its time is reading and encoding.
        idle = own(hidden_layer_sizes=(), max_iter=1, batch_size=256)
        stream = own().fit(X, y)
        tasks = [
            *(
                partial(ours.fit, X, y),
                partial(boosting.fit, categories, y),
                partial(idle.fit, X, y),
            ),
            *(partial(ours.predict, X), partial(boosting.predict, categories)),
            *(partial(ours.predict, X[:1]), partial(boosting.predict, categories[:1])),
            partial(stream.partial_fit, X, y),
        ]
        times = list(map(ms, seconds(*tasks, rounds=3)))
        pairs = (" / ".join(times[i : i + 2]) for i in (3, 5))
        return f"`{own.__name__}`, {n_rows:,}", " / ".join(times[:2]), times[2], *pairs, times[7]

    peers = (
        (BPClassifier, HistGradientBoostingClassifier),
        (BPRegressor, HistGradientBoostingRegressor),
    )
    header = "rows", "`fit`", "our encoding", "`predict`", "`predict`, one row", "our `partial_fit`"
    print_table(header, (row(*both, n) for both in peers for n in (200, 5000, 200_000)))


def levels():
    def row(n_levels):
        X, y = many_levels(n_levels)
        model = BPRegressor(random_state=0).fit(X, y)
        stored, one = pickle.dumps(model), X[:1]
        times = seconds(partial(model.predict, one), lambda: pickle.loads(stored).predict(one))
        return f"{n_levels:,}", f"{len(X):,}", f"{len(stored) / 1e6:.2f}", *map(ms, times)

    header = "levels", "rows", "pickle, MB", "ms: `predict`, one row", "ms: load, and the first row"
    print_table(header, map(row, (100, 10_000, 1_000_000)))
