"""The columns of a fit, which read any later table into blocks of numbers."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .._validation.cells import Kind
from .._validation.columns import raw_columns
from .._validation.frames import numeric_matrix
from .categories import CategoryReader
from .column import Column, Reader
from .dates import DateReader
from .numbers import NUMERIC, NumberReader, is_binary

# Fewer rows may well all be alike, as one new customer's are.
_SIZEABLE_ROWS = 50
_LOST_SHARE = 0.95
_SAMPLED_ROWS = 16


class Block(NamedTuple):
    """Some neighbouring features as numbers. ``values`` may be the caller's memory."""

    columns: Array
    values: Array


def gather(blocks: Sequence[Block], features: Array, rows: Array | slice) -> Array:
    """Return some rows of some features as one float64 matrix."""
    values = np.empty((len(blocks[0].values[rows, 0]), len(features)))
    for columns, own in blocks:
        inside = (columns[0] <= features) & (features <= columns[-1])
        if inside.any():
            values[:, inside] = own[rows][:, features[inside] - columns[0]]
    return values


def reader_of(column: Column) -> Reader:
    """Return the reader for a column's kind."""
    if column.kind is Kind.CATEGORY:
        return CategoryReader(column)
    return DateReader(column) if column.kind is Kind.DATE else NumberReader(column)


class Schema:
    """The columns of a fit, which reads any table that has the same ones in the same order."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = tuple(c if type(c.kind) is Kind else _with_kind(c) for c in columns)
        self._names = [column.name for column in columns]
        self._used = self._positions(set(Kind) - {Kind.LEFT_OUT})
        self._not_numeric = self._positions(set(Kind) - NUMERIC - {Kind.LEFT_OUT})
        self._booleans = self._positions({Kind.BOOLEAN})
        self._runs = _runs(self._positions(NUMERIC))
        self._readers = {j: reader_of(self._columns[j]) for j in self._used}
        features = list(self._columns)
        self.places: dict[int, list[int]] = {}  # of each used column and what derives from it
        for j, reader in self._readers.items():
            derived = reader.derived
            self.places[j] = [j, *range(len(features), len(features) + len(derived))]
            features += derived
        self._features = tuple(features)
        self._block_columns = np.arange(len(features))[:, None]
        self.is_category = np.array([feature.kind is Kind.CATEGORY for feature in features])

    @property
    def columns(self) -> tuple[Column, ...]:
        """One entry for each column of the table."""
        return self._columns

    @property
    def features(self) -> tuple[Column, ...]:
        """What ``read`` numbers its blocks by: the columns, then anything derived from them."""
        return self._features

    def _positions(self, kinds: Collection[Kind]) -> list[int]:
        return [j for j, column in enumerate(self._columns) if column.kind in kinds]

    def read(self, X: object) -> list[Block]:
        """Return the features that are not left out as numbers; ``X`` is from ``as_table``.

        Each category is a block by itself, and holds its codes.
        """
        matrix = numeric_matrix(X)
        if matrix is None:
            return self._read_columns(X, self._used)
        if self._booleans and not is_binary(matrix[:, self._booleans]):
            return self._read_columns(X, self._used)  # finds the column to blame
        blocks = self.slices(matrix)
        return blocks + self._read_columns(X, self._not_numeric) if self._not_numeric else blocks

    def slices(self, matrix: Array) -> list[Block]:
        """Return the numbers and booleans of a table that is one array, without a copy."""
        return [Block(positions, matrix[:, span]) for positions, span in self._runs]

    def blocks(self, j: int, values: Sequence[Array]) -> list[Block]:
        """Give what a column's reader returned its places among the features."""
        pairs = zip(self.places[j], values, strict=True)
        return [Block(self._block_columns[place], own[:, None]) for place, own in pairs]

    def _read_columns(self, X: object, positions: list[int]) -> list[Block]:
        raws = zip(positions, raw_columns(X, positions, self._names), strict=True)
        return [block for j, raw in raws for block in self.blocks(j, self._readers[j].read(raw))]

    def lost_columns(self, blocks: Sequence[Block]) -> list[str]:
        """Return the columns that training had filled, and in which these rows tell nothing."""
        n_rows = len(blocks[0].values)
        if n_rows < _SIZEABLE_ROWS:
            return []
        lost = []
        for places, values in blocks:
            if places[0] >= len(self._columns) or values.dtype.kind != "f":
                continue
            first = self._columns[places[0]]
            unseen = len(first.levels) if first.kind is Kind.CATEGORY else np.inf
            # A few rows clear nearly every column, so that a large table need not be gone over.
            is_known = values[:: n_rows // _SAMPLED_ROWS] < unseen
            if is_known.all():
                continue
            for k in np.flatnonzero(is_known.mean(axis=0) < 0.5):
                column = self._columns[places[k]]
                if column.is_filled and (values[:, k] < unseen).mean() <= 1 - _LOST_SHARE:
                    lost.append(column.name)
        return lost


def _with_kind(column: Column) -> Column:
    return column._replace(kind=Kind(column.kind))  # it may have been stored as a plain string


def _runs(positions: list[int]) -> list[tuple[Array, slice]]:
    """Group neighbouring columns, which one slice of an array shows without a copy."""
    array = np.array(positions, np.intp)
    array.flags.writeable = False
    runs = np.split(array, np.flatnonzero(np.diff(array) > 1) + 1)
    return [(run, slice(int(run[0]), int(run[-1]) + 1)) for run in runs if run.size]
