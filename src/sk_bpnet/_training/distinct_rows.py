"""The distinct rows of a table, as the search for copies sees them."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array

MISSING = -5.0  # neither a z-score nor a code
BLOCK_CELLS = 2**17
MOST_COLUMNS = 32  # so many tell rows apart, whatever the table's width


@dataclass(frozen=True)
class DistinctRows:
    """A view of the distinct rows, by position, in the columns that are examined."""

    scaled: Array
    targets: Array
    numbers: Array
    columns: Array
    is_category: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def cells(self, positions: Array) -> Array:
        if len(self.columns) < self.scaled.shape[1]:
            cells = self.scaled[self.numbers[positions, None], self.columns]
        else:  # several times as fast
            cells = self.scaled.take(self.numbers[positions], axis=0)
        return np.asarray(np.fmax(cells, MISSING), np.float32)

    def differences(self, these: Array, those: Array) -> Array:
        """Return how far the cells differ. Two levels differ by 1 or more: beyond tolerance."""
        differences = np.abs(self.cells(these) - self.cells(those))
        return np.where(differences > 1e-6, differences, 0)  # less is rounding

    def errors(self, these: Array, those: Array) -> Array:
        """Return the loss of taking one target for the other: squared, and 1 for a wrong class."""
        own, other = self.targets[self.numbers[these]], self.targets[self.numbers[those]]
        misses = np.subtract(own, other, dtype=np.float64)
        return np.asarray(np.minimum(np.square(misses).sum(axis=-1), 1))


def draw(n: int, size: int) -> Array:
    """Return distinct positions below ``n`` in random order, the same at every call."""
    return np.random.default_rng(0).choice(n, min(size, n), replace=False)


def varied_columns(scaled: Array, samples: Array) -> Array:
    """Choose the columns to examine: any that are not mostly one value, then the next best."""
    n_columns = scaled.shape[1]
    if n_columns <= MOST_COLUMNS:
        return np.arange(n_columns)
    cells = np.fmax(scaled[samples[draw(len(samples), 32)]], MISSING)
    ties = np.maximum(np.count_nonzero(cells[1:] == cells[:-1], axis=0), len(cells) // 2)
    return np.sort(np.lexsort((draw(n_columns, n_columns), ties))[:MOST_COLUMNS])
