"""The ways to bring a column's values to about the size of z-scores."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels.records import Scales
from .._typing import Array, Csr
from .schema import Block
from .sketch import Sketch

# Sparse columns whose cells are within this factor of the matrix's typical one keep their
# proportions, which in TF-IDF carry meaning.
_SAME_SIZE = 3.0
_CELL_SIZE = 3.0  # of a typical non-zero cell, which like a rare flag may exceed a z-score


def straight(centres: Array, factors: Array, squash: float | None) -> Scales:
    """Return ``(x - centre) * factor`` for each column."""
    n = len(centres)
    knots, bends = np.array(centres)[:, None], np.full(n, _bend(squash))
    return Scales(knots, np.ones(n, np.intp), np.zeros((n, 0)), np.zeros(n), factors, bends)


def unscaled(n_columns: int, squash: float | None) -> Scales:
    """Return scales that only squash."""
    return straight(np.zeros(n_columns), np.ones(n_columns), squash)


def with_unscaled(scales: Scales, n_columns: int) -> Scales:
    """Append columns that pass unchanged."""
    more = unscaled(n_columns, None)._replace(
        knots=np.zeros((n_columns, scales.knots.shape[1])),
        gains=np.zeros((n_columns, scales.gains.shape[1])),
    )
    return Scales(*map(np.concatenate, zip(scales, more, strict=True)))


def broken(sketch: Sketch, is_code: Array, squash: float | None) -> Scales:
    """Return the sketch's lines. A category's code has no knots there, and passes unchanged."""
    (heights, slopes), lengths = sketch.line(), np.diff(sketch.knots)
    gains = np.divide(np.diff(heights), lengths, out=np.zeros_like(lengths), where=lengths > 0)
    # Most columns keep their own spacing throughout, and one knot describes that.
    is_bent = ((lengths > 0) & (abs(gains - slopes[:, None]) > 1e-9 * gains)).any(axis=1)
    n_knots = 1 + np.count_nonzero(lengths, axis=1) * is_bent
    bends = np.where(is_code, 0.0, _bend(squash))
    return Scales(
        np.array(sketch.knots), n_knots, gains, heights[:, 0].copy(), slopes.copy(), bends
    )


def _bend(squash: float | None) -> float:
    return 0.0 if squash is None else 1 / squash**2


class SparseSizes(NamedTuple):
    """How large the cells of a sparse matrix are.

    A z-score would inflate rare words, so a column is only divided by the size of its non-zero
    cells. The few that are mostly filled are measurements, and are centred as well.
    """

    weights: Array  # of each column's non-zero cells
    log_sums: Array  # of their sizes, so that a wild one counts for little
    filled: Array
    sketch: Sketch  # of the filled columns

    @classmethod
    def of(cls, X: Csr, weights: Array) -> SparseSizes:
        """Measure a first matrix, which decides what columns count as filled."""
        own, log_sums = _measure(X, weights)
        filled = np.flatnonzero(own > weights.sum() / 2)
        sketch = Sketch.empty(len(filled)).after(_dense(X, filled), weights)
        return cls(own, log_sums, filled, sketch)

    def after(self, X: Csr, weights: Array) -> SparseSizes:
        """Return the sizes once they have seen these rows too."""
        own, log_sums = _measure(X, weights)
        sketch = self.sketch.after(_dense(X, self.filled), weights)
        return SparseSizes(self.weights + own, self.log_sums + log_sums, self.filled, sketch)

    def scales(self, squash: float | None) -> Scales:
        """Return the scale of each column."""
        seen, centres = self.weights > 0, np.zeros(len(self.weights))
        logs = self.log_sums[seen] / self.weights[seen]
        typical = float(np.median(logs)) if seen.any() else 0.0
        factors = np.full(len(seen), np.exp(-typical))
        near = np.clip(logs - typical, -np.log(_SAME_SIZE), np.log(_SAME_SIZE))
        factors[seen] = np.exp(near - logs)
        factors *= _CELL_SIZE
        centres[self.filled], spreads = self.sketch.centre_and_spread()
        factors[self.filled[spreads > 0]] = 1 / spreads[spreads > 0]
        return straight(centres, factors, squash)


def _measure(X: Csr, weights: Array) -> tuple[Array, Array]:
    sizes = np.abs(X.data, dtype=np.float64)
    counted = weights.repeat(np.diff(X.indptr)) * (sizes > 0)
    logs = np.log(sizes, out=np.zeros_like(sizes), where=sizes > 0)
    return np.bincount(X.indices, counted, X.shape[1]), np.bincount(
        X.indices, counted * logs, X.shape[1]
    )


def _dense(X: Csr, columns: Array) -> list[Block]:
    return [Block(np.arange(len(columns)), sparse.csr_array(X)[:, columns].toarray())]
