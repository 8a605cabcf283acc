"""The way from a table to the network's inputs: read it, scale its cells, expand them to units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from .._kernels.records import DenseInputs, Inputs, RawInputs, Scales, SparseInputs
from .._parameters.settings import Settings
from .._typing import Array, Csr, FloatType, Matrix
from .._validation.arrays import check_finite, check_numbers
from .._validation.frames import numeric_matrix
from .._validation.header import Header
from .._validation.weights import are_counts
from . import scaling
from .inputs import Distributions, InputPlan, count_bins, plan_inputs
from .learning import learn_schema
from .moments import Moments
from .scales import SparseSizes, broken, straight, unscaled
from .schema import Block, Schema
from .sketch import Sketch


class Source(NamedTuple):
    """A table that has been read: blocks of numbers, or one sparse matrix."""

    n_rows: int
    parts: list[Block] | Csr


@dataclass(frozen=True)
class Encoder(ABC):
    """What a fit has learned about the columns."""

    header: Header
    squash: float | None
    scales: Scales

    @abstractmethod
    def read(self, table: object) -> Source:
        """Read a table from ``open_table``."""

    @abstractmethod
    def after(self, source: Source, weights: Array) -> Self:
        """Return the encoder once it has seen these rows too."""

    @property
    @abstractmethod
    def _plan(self) -> scaling.Plan: ...

    @abstractmethod
    def check_finite(self, values: Matrix) -> None:
        """Refuse infinity, and missing values unless they are taken."""

    def inputs(self, source: Source, dtype: FloatType) -> Inputs:
        """Return the inputs of a table to train on."""
        if not isinstance(source.parts, list):
            return self._stored(source.parts, slice(0, source.n_rows), dtype)
        own = scaling.dense(source.parts, self.scales, dtype, self.check_finite)
        return DenseInputs(own, *self._plan)

    def passing(self, source: Source, dtype: FloatType, rows: slice) -> RawInputs | SparseInputs:
        """Return the inputs of rows that pass once. Raw ones are still to be checked."""
        if not isinstance(source.parts, list):
            return self._stored(source.parts, rows, dtype)
        return scaling.raw(source.parts, rows, self.scales, dtype, self._plan)

    def _stored(self, X: Csr, rows: slice, dtype: FloatType) -> SparseInputs:
        return scaling.stored(X, rows, self.scales, self._zeros, dtype)

    @cached_property
    def _zeros(self) -> scaling.Zeros:
        return scaling.Zeros.of(self.scales)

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
        """The names of the columns that are left out for having only missing values."""
        return []

    def lost_columns(self, source: Source) -> list[str]:
        """Return the columns that training had filled, and in which these rows tell nothing."""
        return []


@dataclass(frozen=True)
class NumberEncoder(Encoder):
    """One input for each column of numbers: under ``"plain"``, and after a fit on sparse rows."""

    statistics: Moments | SparseSizes | None
    takes_missing: bool

    def read(self, table: object) -> Source:
        matrix = cast("Csr", table) if sparse.issparse(table) else numeric_matrix(table)
        matrix = check_numbers(table) if matrix is None else matrix
        if not isinstance(matrix, np.ndarray):
            self.check_finite(matrix)
        elif self.takes_missing:
            return self.read(sparse.csr_array(matrix, dtype=np.float64))
        parts = [Block(self._positions, matrix)] if isinstance(matrix, np.ndarray) else matrix
        return Source(matrix.shape[0], parts)

    def after(self, source: Source, weights: Array) -> Self:
        if isinstance(self.statistics, Moments):
            matrix = source.parts[0].values if isinstance(source.parts, list) else source.parts
            self.check_finite(matrix)
            return self.with_statistics(self.statistics.after(matrix, weights))
        if self.statistics is None or isinstance(source.parts, list):
            return self
        return self.with_statistics(self.statistics.after(source.parts, weights))

    def with_statistics(self, statistics: Moments | SparseSizes) -> Self:
        """Return the encoder that scales by these."""
        if isinstance(statistics, SparseSizes):
            own = statistics.scales(self.squash)
        else:
            own = straight(statistics.mean, 1 / statistics.scale, self.squash)
        return replace(self, statistics=statistics, scales=own)

    @cached_property
    def _positions(self) -> Array:
        return np.arange(self.n_inputs)

    @property
    def _plan(self) -> scaling.Plan:
        return _ONE_TO_ONE

    def check_finite(self, values: Matrix) -> None:
        check_finite(values, self.header, allow_nan=self.takes_missing)

    @property
    def input_names(self) -> list[str]:
        return self.header.names or [f"x{j}" for j in range(self.n_inputs)]


@dataclass(frozen=True)
class TableEncoder(Encoder):
    """Any number of inputs for each column of any kind."""

    schema: Schema
    sketch: Sketch
    plan: InputPlan

    def read(self, table: object) -> Source:
        table = cast("Csr", table).toarray() if sparse.issparse(table) else table
        blocks = self.schema.read(table)
        return Source(len(blocks[0].values), blocks)

    def after(self, source: Source, weights: Array) -> Self:
        assert isinstance(source.parts, list)
        sketch = self.sketch.after(_measurements(self.schema, source.parts), weights)
        if sketch is self.sketch:
            return self
        scales = broken(sketch, self.schema.is_category, self.squash)
        return replace(self, sketch=sketch, scales=scales)

    @property
    def _plan(self) -> scaling.Plan:
        return self.plan.sources, self.plan.shapes

    def check_finite(self, values: Matrix) -> None:
        check_finite(values, self.header, allow_nan=True)

    @property
    def input_names(self) -> list[str]:
        return self.plan.names

    @property
    def n_inputs(self) -> int:
        return len(self.plan.names)

    @property
    def empty_columns(self) -> list[str]:
        return [column.name for column in self.schema.columns if column.is_empty]

    def lost_columns(self, source: Source) -> list[str]:
        assert isinstance(source.parts, list)
        return self.schema.lost_columns(source.parts)


_ONE_TO_ONE = np.empty(0, np.intp), np.empty((0, 6))


def _measurements(schema: Schema, blocks: list[Block]) -> list[Block]:
    """Leave out the categories, each of which is a block by itself."""
    return [b for b in blocks if not schema.is_category[b.columns[0]]]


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
    scales = unscaled(header.n_features, settings.squash)
    encoder = NumberEncoder(
        header, settings.squash, scales, None, takes_missing=settings.encoding == "auto"
    )
    source = encoder.read(table)
    if not settings.standardize:
        return encoder, source
    if settings.encoding == "auto" and not isinstance(source.parts, list):
        return encoder.with_statistics(SparseSizes.of(source.parts, weights)), source
    return replace(encoder, statistics=Moments.empty(header.n_features)).after(
        source, weights
    ), source


def _learn_table(
    settings: Settings, table: object, header: Header, weights: Array, evidence_per_row: int
) -> tuple[Encoder, Source]:
    # Relative weights say nothing about how often a value has been seen.
    counts = weights if are_counts(weights) else (weights > 0).astype(np.float64)
    schema, blocks = learn_schema(table, counts, settings.categorical_features)
    n_features = len(schema.features)
    sketch = Sketch.empty(n_features).after(_measurements(schema, blocks), weights)
    lines = broken(sketch, schema.is_category, settings.squash)
    at_knots = [Block(np.arange(n_features), sketch.knots.T)]
    check = partial(check_finite, header=header, allow_nan=True)
    heights = scaling.dense(at_knots, lines, settings.dtype, check).T
    sizes = np.ones(n_features) if settings.standardize else _own_sizes(sketch)
    n_bins = count_bins(sketch, evidence_per_row * counts.sum())
    numbers = Distributions(heights.astype(np.float64), sketch.shares, sizes, n_bins)
    units = plan_inputs(schema.features, blocks, counts, numbers)
    encoder = TableEncoder(header, settings.squash, lines, schema, sketch, units)
    return encoder, Source(len(weights), blocks)


def _own_sizes(sketch: Sketch) -> Array:
    """Leave narrow columns narrow. The margin of 2 lets standardised ones pass as they are."""
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = 2 * sketch.moments(sketch.knots)[1][:, 0]
    return np.where((sizes > 0) & (sizes < 1), sizes, 1)
