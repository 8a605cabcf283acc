"""Learn from a CSV file of any size, a chunk at a time.

Usage: python stream_csv.py FILE TARGET_COLUMN

The file is comma-separated UTF-8 with one header line, its other columns are numbers,
and its rows are in random order.
"""

import sys

import pandas as pd

from sk_bpnet import BPClassifier


def learn(path, target, chunk_rows=1000, passes=5):
    def chunks():
        options = {"chunksize": chunk_rows, "dtype": {target: str}, "skipinitialspace": True}
        with pd.read_csv(path, **options) as reader:
            for chunk in reader:
                if target not in chunk:
                    raise ValueError(f"No column {target!r} among {list(chunk.columns)}.")
                labels = chunk.pop(target).str.strip()
                if labels.isna().any():
                    raise ValueError(f"Row {labels.isna().idxmax() + 1} has no {target!r}.")
                yield chunk, labels

    classes = {label for _, labels in chunks() for label in labels.unique()}
    model = BPClassifier(random_state=0)
    for _ in range(passes):
        for X, y in chunks():
            model.partial_fit(X, y, classes=classes)
    hits = rows = 0
    for X, y in chunks():
        hits, rows = hits + (model.predict(X) == y).sum(), rows + len(y)
    print(f"{rows} rows, classes {model.classes_.tolist()}, training accuracy {hits / rows:.3f}")
    return model


if __name__ == "__main__":
    learn(*sys.argv[1:3])
