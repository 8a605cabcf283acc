"""Measure the estimators' accuracy beside their peers', and print Markdown tables.

The folder holds classification/, mixed/, regression/ and text/, whose .csv.gz tables have a
column "target"; proben1/ with .dt files; MANIFEST.csv with the sources; and the peers' stored
figures in baselines.csv, mixed/baselines.csv and regression/baselines.csv.
"""

import argparse
import warnings
from pathlib import Path

from compare import compare, seeds
from machine import describe
from splits import edges, proben1, text
from tuning import tuning

if __name__ == "__main__":
    parts = {part.__name__: part for part in (compare, seeds, tuning, text, proben1, edges)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the data, which edges does not read")
    parser.add_argument("--part", choices=parts, default="compare")
    parser.add_argument("--out", type=Path, help="where compare and tuning save their files")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    print(describe())
    parts[arguments.part](arguments.folder, arguments.out)
