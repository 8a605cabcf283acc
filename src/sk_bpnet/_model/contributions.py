"""Split each row's result among the table's columns and a baseline."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import expit

from .._encoding import Encoder, Source, TableEncoder
from .._kernels.records import Layout, RawInputs, SparseInputs, Tile
from .._kernels.shares import Baseline, Ledger, Scratch, explain
from .._kernels.tiles import aligned_zeros, make_tile, padded
from .._parallel import for_each_chunk
from .._typing import Array
from .heads import Head
from .model import Model
from .network import row_work
from .prediction import CHUNK_CELLS, CHUNK_WORK, WORK_FOR_A_THREAD
from .real_head import Real

_ACTIVATIONS: Mapping[str, Callable[[Array], Array]] = {
    "relu": lambda sums: np.maximum(sums, 0),
    "sigmoid": expit,
    "tanh": np.tanh,
}
_GRADIENT_CELLS = 2**16  # of a tile's rows for all outputs, so that they stay in the second cache
_MOST_CHUNK_ROWS = 4096


def contributions(model: Model, source: Source) -> Array:
    """Return each column's share and then the baseline, for each row and output."""
    head, encoder = model.head, model.encoder
    baseline, base_sums = _baseline(model)
    offsets, scales = _line(head)
    shares = np.zeros((source.n_rows, encoder.header.n_features + 1, head.n_outputs))
    _add_shares(model, source, baseline, Ledger(_owners(encoder), scales, shares))
    shares[:, -1] = offsets + scales * base_sums
    if not isinstance(head, Real):
        return shares[..., 0] if head.n_outputs == 1 else shares
    if head.ranks is not None:
        _uncross(shares, head.ranks)
    return shares.reshape(*shares.shape[:2], *head.row_shape)


def _baseline(model: Model) -> tuple[Baseline, Array]:
    """Return the hidden units, and the output sums, when all inputs are zero."""
    layout, weights, coefs, intercepts = model.network
    hidden = np.zeros((2, layout.unit_starts[0]), weights.dtype)
    sums = intercepts[0].astype(np.float64)
    for start, W, biases in zip(layout.unit_starts[1:], coefs[1:], intercepts[1:], strict=False):
        outputs = _ACTIVATIONS[model.activation](sums)
        hidden[:, start : start + len(sums)] = sums, outputs
        sums = np.einsum("i,ij->j", outputs, W) + biases
    # A ReLU's secant is exact. For the others, this balances rounding against their curvature.
    near = 0.0 if model.activation == "relu" else float(np.finfo(weights.dtype).eps) ** (1 / 3)
    return Baseline(hidden[0], hidden[1], near), sums


def _line(head: Head) -> tuple[Array, Array]:
    """Return the offsets and the factors that turn the output sums into what is explained."""
    if not isinstance(head, Real):
        return np.zeros(head.n_outputs), np.ones(head.n_outputs)
    with np.errstate(divide="ignore"):  # a target that is always zero
        offsets = np.log(head.spreads) if head.link == "exp" else head.centres
    return offsets, head.link_units.copy()  # the kernel would compile anew for a read-only array


def _owners(encoder: Encoder) -> Array:
    if isinstance(encoder, TableEncoder):
        return np.array([(f.sources[0], f.sources[-1]) for f in encoder.features], np.intp)
    return np.arange(encoder.n_inputs, dtype=np.intp).repeat(2).reshape(-1, 2)


def _uncross(shares: Array, ranks: Array) -> None:
    """Where quantiles cross, ``predict`` sorts them. Their shares go with them."""
    order = shares.sum(axis=1).argsort(axis=1, kind="stable")[:, ranks]
    for row in np.flatnonzero((order != np.arange(len(ranks))).any(axis=1)):
        shares[row] = shares[row][:, order[row]]


def _add_shares(model: Model, source: Source, baseline: Baseline, ledger: Ledger) -> None:
    layout, weights, *_ = model.network
    n_outputs, n_features = model.head.n_outputs, len(ledger.owners)
    tile_rows = padded(_GRADIENT_CELLS // (n_outputs * int(layout.strides[0])) + 1)

    def fill(chunk: slice) -> None:
        inputs = model.encoder.passing(source, weights.dtype.type, chunk)
        rows, own = (
            np.arange(chunk.stop - chunk.start),
            ledger._replace(shares=ledger.shares[chunk]),
        )
        tile = make_tile(layout, inputs, min(len(rows), tile_rows), weights.dtype)
        scratch = _scratch(layout, tile, 1 if isinstance(inputs, SparseInputs) else n_features)
        explain(layout, weights, inputs, rows, tile, baseline, scratch, own)
        if isinstance(inputs, RawInputs) and not inputs.all_finite[0]:
            model.encoder.check_finite(inputs.values)

    work = row_work(layout, n_features) * (n_outputs + 1)
    n_rows = min(_MOST_CHUNK_ROWS, CHUNK_WORK // work, source.n_rows // 2)
    if isinstance(source.parts, list):
        n_rows = min(n_rows, CHUNK_CELLS // n_features)
    n_threads = source.n_rows * work // WORK_FOR_A_THREAD
    for_each_chunk(fill, source.n_rows, padded(max(n_rows, 64)), n_threads)


def _scratch(layout: Layout, tile: Tile, n_features: int) -> Scratch:
    dtype, stride = tile.units.dtype, tile.units.shape[1]
    n_outputs, width = int(layout.sizes[-1]), padded(int(layout.strides[0]))
    slopes, deltas = aligned_zeros((2, int(layout.unit_starts[0]), stride), dtype)
    terms, centring = aligned_zeros((2, n_features, width), dtype)
    products = np.zeros((n_features, n_outputs), dtype)
    gradients = aligned_zeros((stride, n_outputs, width), dtype)
    return Scratch(slopes, deltas, products, gradients, terms, centring)
