"""Ridge regression whose penalty is chosen by leaving each row out.

No bit of it depends on the number of threads: BLAS gets only products that it cannot round, and
LAPACK works by plane rotations alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsbev

from ..._typing import Array

MOST_COLUMNS, MOST_ROWS = 128, 4096
_BITS = 20  # MOST_ROWS products of two such numbers add up exactly in float64
_QUIET_WORK = 2**17  # multiplications
_PENALTIES = np.logspace(-8, 2, 11)  # against columns of variance 1
_RISK = 1.2
_LEAST_SLACK = 1e-4  # a row with a leverage nearer to 1 decides its own fit


class Solution(NamedTuple):
    """A fit to one target."""

    coefficients: Array
    residuals: Array  # each row's, under a fit to the other rows
    gains: Array  # the variance that each column explains and no other could


class Ridge:
    """One design, whose rows' ``shares`` add up to 1, factored once for any number of targets."""

    def __init__(self, design: Array, shares: Array) -> None:
        centred = design - np.einsum("i,ij->j", shares, design)
        weighted = _rounded(centred * np.sqrt(shares)[:, None], axis=0)
        variances, self._axes = _eigen(np.asarray(sum(rows.T @ rows for rows in _few(weighted))))
        axes = _rounded(self._axes, axis=0)
        self._rotated = np.vstack([rows @ axes for rows in _few(_rounded(centred, axis=1))])
        self._inverses = 1 / (np.maximum(variances, 0) + _PENALTIES[:, None])
        self._slack = 1 - shares * (1 + np.einsum("kj,ij->ki", self._inverses, self._rotated**2))
        self._shares = shares

    def fit(self, target: Array) -> Solution:
        """Fit under each penalty, and keep the best on the rows that were left out."""
        shares = self._shares
        centred = target - np.average(target, weights=shares)
        path = np.einsum("ij,i->j", self._rotated, shares * centred) * self._inverses
        errors = centred - np.einsum("kj,ij->ki", path, self._rotated)
        residuals = errors / np.maximum(self._slack, _LEAST_SLACK)
        losses = np.einsum("ki,ki->k", residuals * shares, residuals)
        # Coefficients far larger than the target cancel each other, and must earn that risk.
        plausible = _PENALTIES * np.sum(shares * centred**2) >= losses * np.sum(shares**2)
        known = self._slack.min(axis=1) > _LEAST_SLACK
        scores = np.where(known, losses * np.where(plausible, 1, _RISK), np.inf)
        best = scores.argmin() if known.any() else -1
        coefficients = np.einsum("ij,j->i", self._axes, path[best])
        inflation = np.einsum("ij,j->i", self._axes**2, self._inverses[best])
        return Solution(coefficients, residuals[best], coefficients**2 / inflation)


def _few(matrix: Array) -> list[Array]:
    """Split the rows for products too small to wake BLAS's threads, which spin beside training."""
    step = _QUIET_WORK // matrix.shape[1] ** 2
    return [matrix[start : start + step] for start in range(0, len(matrix), step)]


def _eigen(symmetric: Array) -> tuple[Array, Array]:
    """Treat the matrix as one wide band, since ``eigh`` shares its sums out among threads."""
    size = len(symmetric)
    offsets, columns = np.ogrid[:size, :size]
    values, vectors, _ = dsbev(symmetric[(offsets + columns) % size, columns], lower=1)
    return values, vectors


def _rounded(matrix: Array, axis: int) -> Array:
    step = np.ldexp(1.0, np.frexp(abs(matrix).max(axis, keepdims=True))[1] - _BITS)
    return np.asarray(np.rint(matrix / step) * step)
