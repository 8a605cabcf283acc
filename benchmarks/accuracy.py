"""Measure the estimators' accuracy beside their peers', and print Markdown tables.

The folder holds classification/, mixed/, regression/ and text/, whose .csv.gz tables have a
column "target"; proben1/ with .dt files; MANIFEST.csv with the sources; and the peers' stored
figures in baselines.csv, mixed/baselines.csv and regression/baselines.csv.

The tables in tabarena/ and large/ also have a column "is_test". Each of the two has a MANIFEST.csv
that gives a table's kind, date_columns and categorical_columns, and the peers' figures in
published.csv or baselines.csv.

Without a folder, --part tabarena downloads all of TabArena's tasks from OpenML, and prints each
table's error and fit time beside boosting's. Elo needs the folder's published.csv.
"""

import argparse
import warnings
from pathlib import Path

from compare import compare, seeds
from effects import effects
from intervals import intervals
from machine import describe
from real_sizes import large, tabarena
from splits import edges, proben1, text
from tuning import tuning

PARTS = tabarena, large, compare, seeds, intervals, effects, tuning, text, proben1, edges

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?", help="the data")
    parser.add_argument("--part", choices=parts, default="compare")
    parser.add_argument("--out", type=Path, help="where to save results/ and images/")
    arguments = parser.parse_args()
    if not arguments.folder and (arguments.out or arguments.part not in ("tabarena", "edges")):
        parser.error("only --part tabarena and --part edges run without a folder, and save nothing")
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    print(describe())
    parts[arguments.part](arguments.folder, arguments.out)
