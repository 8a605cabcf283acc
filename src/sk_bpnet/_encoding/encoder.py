"""The way from a table to the network's inputs."""

from typing import NamedTuple, TypeAlias

import numpy as np

from .._data import Header, check_finite, check_numbers
from .._inputs import Conditioner
from .._kernels import SparseInputs
from .._settings import Settings
from .._standardizer import Standardizer, with_rows
from .._typing import Array, FloatType, Matrix
from .frames import as_table, shape_and_names

Source: TypeAlias = Matrix


def open_table(X: object, encoding: str) -> tuple[Matrix, Header, int]:
    table = check_numbers(X)
    names = shape_and_names(as_table(X))[1] if isinstance(table, np.ndarray) else None
    return table, Header(table.shape[1], names), table.shape[0]


class Encoder(NamedTuple):
    header: Header
    standardizer: Standardizer | None
    squash: float | None

    @property
    def n_inputs(self) -> int:
        return self.header.n_features

    def attributes(self) -> dict[str, object]:
        return self.header.attributes() | {
            "standardizer_": self.standardizer,
            "squash_": self.squash,
        }

    def read(self, table: Matrix) -> Source:
        check_finite(table, self.header, allow_nan=False)
        return table

    def after(self, source: Source, weights: Array) -> "Encoder":
        if self.standardizer is None:
            return self
        return self._replace(
            standardizer=with_rows(self.standardizer, source, weights, self.header)
        )

    def inputs(self, source: Source, dtype: FloatType, n_threads: int = 1) -> Array | SparseInputs:
        return Conditioner.of(self.standardizer, self.squash, self.n_inputs).inputs(
            source, dtype, n_threads
        )


def learn_encoder(
    settings: Settings, table: Matrix, header: Header, weights: Array
) -> tuple[Encoder, Source]:
    check_finite(table, header, allow_nan=False)
    standardizer = with_rows(None, table, weights, header) if settings.standardize else None
    return Encoder(header, standardizer, settings.squash), table
