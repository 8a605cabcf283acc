"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A 2-d NumPy array or a SciPy CSR matrix, which share no base class.
Matrix: TypeAlias = Any
