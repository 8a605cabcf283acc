"""A few weighted values that stand in for each column, and the scale that follows from them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .. import _kernels
from .._parallel import for_each_chunk
from .._typing import Array
from .schema import Block

N_KNOTS = 33
_TIE_SHARE = 1 / 8
# No segment may be more than this many times as long as it would be in a normal column.
_LONGEST = 4
_RANK_SHARE = 0.5  # in a column that has segments of twice that length
_SORTED_CELLS = 2**15  # at a time, unless one column has more
_CELLS_FOR_A_THREAD = 2**17
# A stream's chunk moves the sketch while few rows have been seen, if it is a fair share of
# them, or if it goes beyond them. Others could hardly move a quantile, and would take longer to
# add than to learn.
_SETTLING_ROWS, _TELLING_SHARE = 256, 1 / 16


class Line(NamedTuple):
    """For each column, a rising broken line with mean 0 and standard deviation 1."""

    heights: Array  # at the knots
    slopes: Array  # of a typical segment


class Sketch(NamedTuple):
    """For each column, rising knots with the weight of the rows around each; 0 in spare places."""

    knots: Array
    masses: Array
    n_rows: int

    @classmethod
    def empty(cls, n_columns: int) -> Sketch:
        """Return the sketch of no rows."""
        return cls(np.zeros((n_columns, 0)), np.zeros((n_columns, 0)), 0)

    def after(self, blocks: Sequence[Block], weights: Array) -> Sketch:
        """Return the sketch once it has seen these rows too. Missing values are skipped."""
        n_rows = int(np.count_nonzero(weights))
        is_slight = self.n_rows >= _SETTLING_ROWS and n_rows < _TELLING_SHARE * self.n_rows
        if is_slight and all(map(self._covers, blocks)):
            return self
        knots, masses = np.zeros((2, len(self.knots), N_KNOTS))
        parts, is_even = list(_few_columns(blocks)), weights.min() == weights.max()

        def summarise(which: slice) -> None:
            for columns, values in parts[which]:
                own = np.zeros((2, len(columns), N_KNOTS))
                _kernels.summarise(
                    *self._sorted(columns, values, weights, is_even), _TIE_SHARE, 1.0, *own
                )
                knots[columns], masses[columns] = own

        for_each_chunk(summarise, len(parts), 1, len(weights) * len(knots) // _CELLS_FOR_A_THREAD)
        return Sketch(knots, masses, self.n_rows + n_rows)

    def _covers(self, block: Block) -> bool:
        low, high = self.knots[block.columns, 0], self.knots[block.columns, -1]
        return not ((block.values < low) | (block.values > high)).any()

    def _sorted(
        self, columns: Array, values: Array, weights: Array, is_even: bool
    ) -> tuple[Array, Array]:
        """Return each column's knots and new values in order, in a row, and their masses."""
        values, masses = (
            np.array(values.T, np.float64, order="C"),
            np.tile(weights, (len(columns), 1)),
        )
        if is_even and not self.n_rows:
            values.sort()  # several times as fast as finding the order
            return values, masses
        values = np.hstack([self.knots[columns], values])
        masses, order = np.hstack([self.masses[columns], masses]), values.argsort()
        return np.take_along_axis(values, order, 1), np.take_along_axis(masses, order, 1)

    @property
    def shares(self) -> Array:
        """The masses as parts of their column."""
        return _ratio(self.masses, self.masses.sum(axis=1, keepdims=True))

    def moments(self, heights: Array) -> tuple[Array, Array]:
        """Return the mean and standard deviation of a function with these values at the knots."""
        mean = (self.shares * heights).sum(axis=1, keepdims=True)
        return mean, np.sqrt((self.shares * (heights - mean) ** 2).sum(axis=1, keepdims=True))

    def line(self) -> Line:
        """Keep each column's own spacing, unless that would hide its ordinary values.

        A segment between two knots is compared with what it would be in a normal column. One
        that is far too long, as up to a wild cell or along a heavy tail, is shortened, and such
        a column's values are blended with their ranks.
        """
        shares, lengths = self.shares, np.diff(self.knots)
        ranks = np.clip(shares.cumsum(axis=1) - shares / 2, 1e-6, 1 - 1e-6)
        normal = np.diff(ndtri(ranks)) * (lengths > 0)
        with np.errstate(over="ignore"):
            spreads = _ratio(lengths, normal)
            # Between two values so rare that their ranks were clipped, there is no spread to see.
            typical = _median(spreads, np.minimum(shares[:, :-1], shares[:, 1:]) * (spreads > 0))
            own = spreads / typical
        blend = _RANK_SHARE * np.clip(own.max(axis=1, keepdims=True) / _LONGEST - 1, 0, 1)
        rises = normal * (blend + (1 - blend) * np.minimum(own, _LONGEST))
        heights = np.hstack([np.zeros((len(rises), 1)), rises.cumsum(axis=1)])
        mean, sd = self.moments(heights)
        sd[sd == 0] = 1
        return Line((heights - mean) / sd, (1 / typical / sd)[:, 0])

    def centre_and_spread(self) -> tuple[Array, Array]:
        """Return the median, and a spread that wild cells hardly move; 0 if constant."""
        medians = _median(self.knots, self.masses)[:, 0] * self.masses.any(axis=1)
        return medians, (self.knots[:, -1] > self.knots[:, 0]) / self.line().slopes


def _few_columns(blocks: Sequence[Block]) -> Iterator[Block]:
    """Yield as many columns at a time as are sorted together."""
    for columns, values in blocks:
        step = max(1, _SORTED_CELLS // len(values))
        for start in range(0, len(columns), step):
            yield Block(columns[start : start + step], values[:, start : start + step])


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def _median(values: Array, weights: Array) -> Array:
    """Return each row's weighted lower median, as a column; 1 if it has no weight."""
    order = values.argsort()
    passed = np.take_along_axis(weights, order, 1).cumsum(axis=1)
    middle = (passed >= passed[:, -1:] * (0.5 - 1e-9)).argmax(axis=1, keepdims=True)
    return np.where(
        passed[:, -1:] > 0, np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1), 1.0
    )
