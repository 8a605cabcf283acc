"""The way from a table to the network's inputs: read it, scale its cells, expand them to units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from .._data import Header, check_finite, check_numbers, check_sparse
from .._kernels.records import DenseInputs, Inputs, RawInputs, Scales, SparseInputs
from .._rows import are_counts
from .._settings import Settings
from .._standardizer import Standardizer, unfitted, with_rows
from .._typing import Array, Csr, FloatType, Matrix
from . import cells, scales
from .frames import numeric_matrix
from .scales import SparseSizes
from .schema import Block, Kind, Schema, as_table, learn_schema, shape_and_names
from .sketch import Sketch
from .units import Numbers, Units, count_pieces, plan_units


class Source(NamedTuple):
    """A table that has been read: blocks of numbers, or one sparse matrix."""

    n_rows: int
    parts: list[Block] | Csr


def open_table(X: object) -> tuple[object, Header, int]:
    """Return a frame, a 2-d array or a sound CSR matrix; its header; and its number of rows."""
    if type(X) is not np.ndarray and sparse.issparse(X):
        matrix = check_sparse(X)
        return matrix, Header(matrix.shape[1], None), matrix.shape[0]
    table = as_table(X)
    (n_rows, n_features), names = shape_and_names(table)
    return table, Header(n_features, names), n_rows


@dataclass(frozen=True)
class Encoder(ABC):
    """What a fit has learned about the columns."""

    header: Header
    squash: float | None

    @abstractmethod
    def read(self, table: object) -> Source:
        """Read a table from ``open_table``."""

    @abstractmethod
    def after(self, source: Source, weights: Array) -> Self:
        """Return the encoder once it has seen these rows too."""

    @cached_property
    def scales(self) -> Scales:
        """How each column's values become cells."""
        return self._scales()

    @abstractmethod
    def _scales(self) -> Scales: ...

    @property
    @abstractmethod
    def _plan(self) -> cells.Plan: ...

    @abstractmethod
    def check_finite(self, values: Matrix) -> None:
        """Refuse infinity, and gaps unless they are taken."""

    def inputs(self, source: Source, dtype: FloatType) -> Inputs:
        """Return the inputs of a table to train on."""
        if not isinstance(source.parts, list):
            return self._stored(source.parts, slice(0, source.n_rows), dtype)
        own = cells.dense(source.parts, self.scales, dtype, self.check_finite)
        return DenseInputs(own, *self._plan)

    def passing(self, source: Source, dtype: FloatType, rows: slice) -> RawInputs | SparseInputs:
        """Return the inputs of rows that pass once. Raw ones are still to be checked."""
        if not isinstance(source.parts, list):
            return self._stored(source.parts, rows, dtype)
        return cells.raw(source.parts, rows, self.scales, dtype, self._plan)

    def _stored(self, X: Csr, rows: slice, dtype: FloatType) -> SparseInputs:
        return cells.stored(X, rows, self.scales, self._zeros, dtype)

    @cached_property
    def _zeros(self) -> cells.Zeros:
        return cells.Zeros.of(self.scales)

    @property
    @abstractmethod
    def input_names(self) -> list[str]:
        """A name for each input unit."""

    @property
    def n_inputs(self) -> int:
        """The number of input units."""
        return self.header.n_features

    @property
    def empty_columns(self) -> list[str]:
        """The names of the columns that are left out for having only gaps."""
        return []

    def attributes(self) -> dict[str, object]:
        """Return the public fitted attributes that describe the inputs."""
        return self.header.attributes() | {"squash_": self.squash, "standardizer_": None}


@dataclass(frozen=True)
class NumberEncoder(Encoder):
    """One input for each column of numbers: under ``"plain"``, and after a fit on sparse rows."""

    statistics: Standardizer | SparseSizes | None
    takes_gaps: bool

    def read(self, table: object) -> Source:
        matrix = cast("Csr", table) if sparse.issparse(table) else numeric_matrix(table)
        matrix = check_numbers(table) if matrix is None else matrix
        if not isinstance(matrix, np.ndarray):
            self.check_finite(matrix)
        elif self.takes_gaps:
            return self.read(sparse.csr_array(matrix, dtype=np.float64))
        parts = [Block(self._positions, matrix)] if isinstance(matrix, np.ndarray) else matrix
        return Source(matrix.shape[0], parts)

    def after(self, source: Source, weights: Array) -> Self:
        if isinstance(self.statistics, Standardizer):
            matrix = source.parts[0].values if isinstance(source.parts, list) else source.parts
            self.check_finite(matrix)
            return replace(self, statistics=with_rows(self.statistics, matrix, weights))
        if self.statistics is None or isinstance(source.parts, list):
            return self
        return replace(self, statistics=self.statistics.after(source.parts, weights))

    def _scales(self) -> Scales:
        if isinstance(self.statistics, SparseSizes):
            return self.statistics.scales(self.squash)
        if self.statistics is None:
            return scales.straight(np.zeros(self.n_inputs), np.ones(self.n_inputs), self.squash)
        return scales.straight(self.statistics.mean_, 1 / self.statistics.scale_, self.squash)

    @cached_property
    def _positions(self) -> Array:
        return np.arange(self.n_inputs)

    @property
    def _plan(self) -> cells.Plan:
        return _ONE_TO_ONE

    def check_finite(self, values: Matrix) -> None:
        check_finite(values, self.header, allow_nan=self.takes_gaps)

    @property
    def input_names(self) -> list[str]:
        return self.header.names or [f"x{j}" for j in range(self.n_inputs)]

    def attributes(self) -> dict[str, object]:
        plain = isinstance(self.statistics, Standardizer)
        return super().attributes() | {"standardizer_": self.statistics if plain else None}


@dataclass(frozen=True)
class TableEncoder(Encoder):
    """Any number of inputs for each column of any kind."""

    schema: Schema
    sketch: Sketch
    units: Units

    def read(self, table: object) -> Source:
        table = cast("Csr", table).toarray() if sparse.issparse(table) else table
        blocks = self.schema.read(table)
        return Source(len(blocks[0].values), blocks)

    def after(self, source: Source, weights: Array) -> Self:
        assert isinstance(source.parts, list)
        sketch = self.sketch.after(_measurements(self.schema, source.parts), weights)
        return self if sketch is self.sketch else replace(self, sketch=sketch)

    def _scales(self) -> Scales:
        return scales.broken(self.sketch, _is_category(self.schema), self.squash)

    @property
    def _plan(self) -> cells.Plan:
        return self.units.sources, self.units.shapes

    def check_finite(self, values: Matrix) -> None:
        check_finite(values, self.header, allow_nan=True)

    @property
    def input_names(self) -> list[str]:
        return self.units.names

    @property
    def n_inputs(self) -> int:
        return len(self.units.names)

    @property
    def empty_columns(self) -> list[str]:
        return [column.name for column in self.schema.columns if column.is_empty]


_ONE_TO_ONE = np.empty(0, np.intp), np.empty((0, 6))


def _is_category(schema: Schema) -> Array:
    return np.array([column.kind is Kind.CATEGORY for column in schema.columns])


def _measurements(schema: Schema, blocks: list[Block]) -> list[Block]:
    """Leave out the categories, each of which is a block by itself."""
    return [b for b in blocks if schema.columns[b.columns[0]].kind is not Kind.CATEGORY]


def learn_encoder(
    settings: Settings, table: object, header: Header, weights: Array, evidence_per_row: int
) -> tuple[Encoder, Source]:
    """Learn the columns of a table from ``open_table``, and read it."""
    if settings.encoding == "auto" and not sparse.issparse(table):
        return _learn_table(settings, table, header, weights, evidence_per_row)
    if settings.categorical_features:
        raise ValueError(
            "categorical_features does not apply to a sparse X, whose columns keep one input each."
        )
    encoder = NumberEncoder(header, settings.squash, None, takes_gaps=settings.encoding == "auto")
    source = encoder.read(table)
    if not settings.standardize:
        return encoder, source
    if settings.encoding == "auto" and not isinstance(source.parts, list):
        return replace(encoder, statistics=SparseSizes.of(source.parts, weights)), source
    return replace(encoder, statistics=unfitted(header)).after(source, weights), source


def _learn_table(
    settings: Settings, table: object, header: Header, weights: Array, evidence_per_row: int
) -> tuple[Encoder, Source]:
    # Relative weights say nothing about how often a value has been seen.
    counts = weights if are_counts(weights) else (weights > 0).astype(np.float64)
    schema, blocks = learn_schema(table, counts, settings.categorical_features or None)
    sketch = Sketch.empty(header.n_features).after(_measurements(schema, blocks), weights)
    lines = scales.broken(sketch, _is_category(schema), settings.squash)
    at_knots = [Block(np.arange(header.n_features), sketch.knots.T)]
    check = partial(check_finite, header=header, allow_nan=True)
    heights = cells.dense(at_knots, lines, settings.dtype, check).T
    sizes = np.ones(header.n_features) if settings.standardize else _own_sizes(sketch)
    n_pieces = count_pieces(sketch, evidence_per_row * counts.sum())
    numbers = Numbers(heights.astype(np.float64), sketch.shares, sizes, n_pieces)
    units = plan_units(schema.columns, blocks, counts, numbers)
    encoder = TableEncoder(header, settings.squash, schema, sketch, units)
    return encoder, Source(len(weights), blocks)


def _own_sizes(sketch: Sketch) -> Array:
    """Leave narrow columns narrow. The margin of 2 lets standardised ones pass as they are."""
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = 2 * sketch.moments(sketch.knots)[1][:, 0]
    return np.where((sizes > 0) & (sizes < 1), sizes, 1)
