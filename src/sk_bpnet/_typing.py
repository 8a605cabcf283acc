"""Names for the types that the package passes around."""

from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type FloatType = type[np.float32] | type[np.float64]


class Csr(Protocol):
    """What we use of SciPy's CSR matrices and arrays, which ship no types."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]
    dtype: np.dtype[Any]

    def __getitem__(self, rows: slice) -> Self: ...

    def toarray(self) -> Array:
        """Return the cells as a dense array."""


type Matrix = Array | Csr
