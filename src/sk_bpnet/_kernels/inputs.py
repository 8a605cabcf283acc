"""The first layer."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from .._typing import Array
from .arithmetic import _add_scaled, _block, _copy, _dot, _fill, _flat
from .jit import _OPTIONS, _Function, _inlined
from .records import SparseInputs


def _dense_sums(inputs: Array, rows: Array, below: Array, W: Array, sums: Array) -> None:
    width = len(rows)
    for j in range(inputs.shape[1]):
        for b in range(width):
            below[j, b] = inputs[np.uint64(rows[b]), j]
    _fill(below[-1], 1.0)
    _dot(W.T, below, sums)


@_inlined
def _layer_gradient(below: Array, D: Array, spare: Array, G: Array) -> None:
    """Write ``below @ D.T``. At middling sizes BLAS is faster on a transposed copy."""
    if len(G) < 16 or not 1200 < G.size <= 10**6 // D.shape[1]:
        _dot(below, D.T, G)
        return
    for b in range(D.shape[1]):
        for j in range(len(D)):
            spare[b, j] = D[j, b]
    _dot(below, spare, G)


def _dense_gradient(
    inputs: Array, rows: Array, below: Array, D: Array, spare: Array, G: Array
) -> None:
    _layer_gradient(below, D, spare, G)


def _sparse_sums(inputs: SparseInputs, rows: Array, below: Array, W: Array, sums: Array) -> None:
    shared = _block(_flat(below), 0, 1, len(sums))  # no inputs are kept there
    own = _flat(below)[len(sums) : 2 * len(sums)]
    _dot(inputs.offset, W, shared)
    for b in range(len(rows)):
        _copy(shared[0], own)
        for at in range(inputs.indptr[rows[b]], inputs.indptr[rows[b] + 1]):
            _add_scaled(own, inputs.data[at], W[inputs.indices[at]])
        _copy(own, sums[:, b])


def _sparse_gradient(
    inputs: SparseInputs, rows: Array, below: Array, D: Array, spare: Array, G: Array
) -> None:
    own = _flat(below)[: len(D)]
    _fill(own, 0.0)
    for b in range(len(rows)):
        _add_scaled(own, np.float32(1), D[:, b])
    for i in range(len(G)):
        offset = inputs.offset[0, i]
        for j in range(len(own)):
            G[i, j] = offset * own[j]
    for b in range(len(rows)):
        _copy(D[:, b], own)
        for at in range(inputs.indptr[rows[b]], inputs.indptr[rows[b] + 1]):
            _add_scaled(G[inputs.indices[at]], inputs.data[at], own)


def _by_input_type(dense: _Function, sparse: _Function) -> _Function:
    """Choose while compiling, so that no one waits for the other's code."""

    def choose(inputs: Any, *_: Any) -> _Function:
        return dense if isinstance(inputs, types.Array) else sparse

    overload(dense, jit_options=_OPTIONS | {"forceinline": True}, strict=False)(choose)
    return dense


_first_sums = _by_input_type(_dense_sums, _sparse_sums)
_first_gradient = _by_input_type(_dense_gradient, _sparse_gradient)
