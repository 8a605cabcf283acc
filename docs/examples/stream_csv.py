"""Learn from a CSV file of any size and in any order, a chunk at a time.

Usage: python stream_csv.py FILE TARGET_COLUMN

The file is comma-separated UTF-8 with one header line. Its columns hold numbers or text, and
may have gaps; one without a name, such as a saved row index, is skipped. Needs pandas.

A network forgets a class that it has not seen for a while, and a stream fixes its columns'
kinds, levels and gap flags on the first chunk. So the rows are shuffled first, on disk.
"""

import csv
import json
import random
import sqlite3
import sys
from contextlib import closing

import pandas as pd

from sk_bpnet import BPClassifier

GAPS = {"", "?", "na", "n/a", "#n/a", "nan", "null"}


def read_rows(path, target):
    """Yield each row as a dict of text, with None for a gap."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, skipinitialspace=True)
        lines = ([cell.strip() for cell in line] for line in reader if "".join(line).strip())
        header = next(lines, [])
        names = [name for name in header if name]
        if target not in names or len(set(names)) < len(names):
            raise ValueError(f"The header needs distinct names, one of them {target!r}: {header}.")
        for line in lines:
            where = f"Line {reader.line_num}"
            if len(line) != len(header):
                raise ValueError(f"{where} has {len(line)} cells, but the header {len(header)}.")
            if line == header:  # as in files that were joined end to end
                continue
            cells = zip(header, line, strict=True)
            row = {name: None if cell.lower() in GAPS else cell for name, cell in cells if name}
            if row[target] is None:
                raise ValueError(f"{where} has no {target!r}.")
            yield row


def kind_of(cell):
    try:
        float(cell)
    except (TypeError, ValueError):
        return "gap" if cell is None else "text"
    return "number"


def store(rows, target, database):
    """Give each row a random place. Return the columns' dtypes over the whole file, and classes."""
    database.execute("CREATE TABLE rows (place, cells)")
    rng, seen, classes, row = random.Random(0), set(), set(), {}
    for row in rows:
        # A column's first gap, text and number go to the front, however rare they are.
        new = {(name, kind_of(cell)) for name, cell in row.items()} - seen
        place = -1 if new else rng.random()
        database.execute("INSERT INTO rows VALUES (?, ?)", (place, json.dumps([*row.values()])))
        seen |= new
        classes.add(row[target])
    if len(classes) < 2:
        raise ValueError(f"{target!r} needs two classes or more, but has {sorted(classes)}.")
    dtypes = {name: object if name == target or (name, "text") in seen else float for name in row}
    return dtypes, sorted(classes)


def learn(path, target, chunk_rows=5000, passes=5):
    with closing(sqlite3.connect("")) as database:  # a temporary file, which it sorts on disk
        dtypes, classes = store(read_rows(path, target), target, database)

        def chunks():
            cursor = database.execute("SELECT cells FROM rows ORDER BY place")
            while rows := [json.loads(cells) for (cells,) in cursor.fetchmany(chunk_rows)]:
                X = pd.DataFrame(rows, columns=list(dtypes), dtype=object).astype(dtypes)
                yield X.drop(columns=target), X[target]

        model, hits, n_rows = BPClassifier(random_state=0), 0, 0
        for _ in range(passes):
            for X, y in chunks():
                model.partial_fit(X, y, classes=classes)
        for X, y in chunks():
            hits, n_rows = hits + (model.predict(X) == y).sum(), n_rows + len(y)
    print(f"text columns {[name for name in X if dtypes[name] is object]}, classes {classes}")
    print(f"{n_rows} rows, training accuracy {hits / n_rows:.3f}")
    return model


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        learn(*sys.argv[1:])
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
