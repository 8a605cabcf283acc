"""Pass new rows through a fitted model, a chunk at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._encoding import Source, TableEncoder
from .._encoding.scaling import stored_values
from .._kernels import PAD
from .._kernels.records import IDENTITY, SOFTMAX, RawInputs, SparseInputs
from .._kernels.tiles import padded, unit_values
from .._parallel import for_each_chunk
from .._typing import Array, FloatType
from .model import Model, layout_for
from .network import Network, row_work

CHUNK_CELLS = 2**18  # so that a chunk's inputs stay in the second cache
CHUNK_WORK = 2**32  # multiplications, so that Ctrl-C need not wait
_MOST_CHUNK_ROWS, _SPARSE_CHUNK_ROWS = 8192, 4096
_ROWS_FOR_BLOCKS = 128  # for fewer, to check the zeros takes longer than to multiply them
_OWN_SHARE = 0.54  # of the caller's thread, which has a head start
WORK_FOR_A_THREAD = 2**23  # less takes about as long as waking one


def network_inputs(model: Model, source: Source) -> Array:
    """Return the input units' values."""
    if isinstance(source.parts, list):
        return layer_values(_multiplying(model), source, 0)
    inputs = model.encoder.inputs(source, np.float64)
    assert isinstance(inputs, SparseInputs)
    values: Array = stored_values(inputs).toarray()
    values[:, inputs.offset_indices[:-1]] += inputs.offsets[:-1]
    return values


def _multiplying(model: Model) -> Model:
    """Return the model with nothing looked up, so that each input gets its value."""
    if not isinstance(model.encoder, TableEncoder):
        return model
    encoder = replace(model.encoder, plan=replace(model.encoder.plan, n_looked_up=0))
    layout = layout_for(encoder, (), model.activation, model.head)
    return Model(
        encoder,
        model.head,
        Network.of(layout, np.zeros(layout.weight_starts[-1])),
        model.activation,
        (),
    )


def layer_values(model: Model, source: Source, layer: int) -> Array:
    """Return the inputs (layer 0), a hidden layer's outputs or the output units' sums.

    They are computed in float64, so that a calculation by hand gives the same digits.
    """
    layout, weights, *_ = model.network
    if weights.dtype != np.float64:
        model = model._replace(network=Network.of(layout, weights, np.float64))
    out = np.empty((source.n_rows, layout.sizes[layer]))
    return _fill(out, model, source, layer, IDENTITY, out.shape[1], None)


def predictions(model: Model, source: Source) -> Array:
    """Return what ``predict`` does."""
    head = model.head
    example = head.decode(np.zeros((1, head.n_outputs)))
    out = np.empty((source.n_rows, *example.shape[1:]), example.dtype)
    return _fill(
        out, model, source, len(model.network.coefs), IDENTITY, head.n_outputs, head.decode
    )


def probabilities(model: Model, source: Source) -> Array:
    """Return each class's probability, which is never exactly zero."""
    head, layout = model.head, model.network.layout
    # One unit for two classes is a softmax over its sum and zero.
    function = SOFTMAX if head.n_outputs == 1 else layout.link
    finish = _normalised if head.exclusive and function != SOFTMAX else None
    out = np.empty((source.n_rows, max(2, head.n_outputs)))
    return _fill(out, model, source, len(model.network.coefs), function, out.shape[1], finish)


def _normalised(outputs: Array) -> Array:
    return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))


def _fill(
    out: Array,
    model: Model,
    source: Source,
    layer: int,
    function: int,
    width: int,
    finish: Callable[[Array], Array] | None,
) -> Array:
    """Fill ``out`` with a function of a layer's ``width`` values, after any ``finish``."""
    layout, weights, *_ = model.network
    dtype: FloatType = weights.dtype.type
    if model.block_sizes and source.n_rows >= _ROWS_FOR_BLOCKS:
        layout = model.network.blocked(model.block_sizes)

    def fill(chunk: slice) -> None:
        inputs, n_rows = model.encoder.passing(source, dtype, chunk), chunk.stop - chunk.start
        values = np.empty((n_rows, width)) if finish else out[chunk]
        unit_values(layout, weights, inputs, np.arange(n_rows), layer, function, values)
        if isinstance(inputs, RawInputs) and not inputs.all_finite[0]:
            model.encoder.check_finite(inputs.values)
        if finish:
            out[chunk] = finish(values)

    if source.n_rows <= PAD:  # to plan chunks would take a tenth of the time
        fill(slice(0, source.n_rows))
    else:
        for_each_chunk(fill, source.n_rows, *_chunking(model, source, width))
    return out


def _chunking(model: Model, source: Source, width: int) -> tuple[int, int]:
    """Return the rows in a chunk, and the number of threads that the work is worth."""
    work = row_work(model.network.layout, model.encoder.header.n_features)
    n_threads, n_rows = source.n_rows * work // WORK_FOR_A_THREAD, _SPARSE_CHUNK_ROWS
    if isinstance(source.parts, list):
        n_cells = max(width, len(model.encoder.feature_scales.tails))
        n_rows = min(max(256, CHUNK_CELLS // n_cells), CHUNK_WORK // work, _MOST_CHUNK_ROWS)
    if n_threads > 1 and source.n_rows >= 128:
        n_rows = min(n_rows, padded(int(source.n_rows * _OWN_SHARE)))
    return n_rows, n_threads
