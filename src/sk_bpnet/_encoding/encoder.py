"""The way from a table to the network's inputs, and its simplest form."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from .._kernels.records import DenseInputs, Inputs, RawInputs, Scales, SparseInputs
from .._parameters.settings import Settings
from .._typing import Array, Csr, FloatType, Matrix
from .._validation.arrays import check_finite, check_numbers
from .._validation.frames import numeric_matrix
from .._validation.header import Header
from . import scaling
from .inputs import ONE_TO_ONE
from .moments import Moments
from .scales import SparseSizes, straight, unscaled
from .schema import Block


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

    @abstractmethod
    def check_finite(self, values: Matrix) -> None:
        """Refuse infinity, and missing values unless they are taken."""

    def scaled(self, source: Source, dtype: FloatType) -> Inputs:
        """Return a table's scaled features as if each were an input, with no level means."""
        if not isinstance(source.parts, list):
            return self._stored(source.parts, slice(0, source.n_rows), dtype)
        values = scaling.dense(source.parts, self.scales, dtype, self.check_finite)
        return DenseInputs(values, *ONE_TO_ONE.rules(dtype))

    def inputs(self, source: Source, dtype: FloatType) -> Inputs:
        """Return the inputs of rows that pass many times."""
        return self.scaled(source, dtype)

    def passing(self, source: Source, dtype: FloatType, rows: slice) -> RawInputs | SparseInputs:
        """Return the inputs of rows that pass once. Raw ones are still to be checked."""
        if not isinstance(source.parts, list):
            return self._stored(source.parts, rows, dtype)
        return scaling.raw(source.parts, rows, self.scales, dtype, ONE_TO_ONE.rules(dtype))

    @property
    def feature_scales(self) -> Scales:
        """The scales of all that the inputs are made from."""
        return self.scales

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
    def n_looked_up(self) -> int:
        """How many of the first inputs are looked up."""
        return 0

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
        is_sparse = not isinstance(table, np.ndarray) and sparse.issparse(table)  # which is slow
        matrix = cast("Csr", table) if is_sparse else numeric_matrix(table)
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

    def check_finite(self, values: Matrix) -> None:
        check_finite(values, self.header, allow_nan=self.takes_missing)

    @property
    def input_names(self) -> list[str]:
        return self.header.names or [f"x{j}" for j in range(self.n_inputs)]


def learn_numbers(
    settings: Settings, table: object, header: Header, weights: Array
) -> tuple[NumberEncoder, Source]:
    """Learn the columns of a table of numbers, and read it."""
    if settings.categorical_features:
        raise ValueError(
            "categorical_features does not apply to a sparse X, whose columns keep one input each."
        )
    scales, is_auto = unscaled(header.n_features, settings.squash), settings.encoding == "auto"
    encoder = NumberEncoder(header, settings.squash, scales, None, takes_missing=is_auto)
    source = encoder.read(table)
    if not settings.standardize:
        return encoder, source
    if is_auto and not isinstance(source.parts, list):
        return encoder.with_statistics(SparseSizes.of(source.parts, weights)), source
    unseen = replace(encoder, statistics=Moments.empty(header.n_features))
    return unseen.after(source, weights), source
