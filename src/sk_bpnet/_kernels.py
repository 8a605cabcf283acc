"""All compiled code.

It stays in one module because numba's cache only notices changes in the file
of the cached function: a callee or constant kept elsewhere would go stale.

Two layouts run through everything:

- The weights are one flat array. A layer takes ``(inputs + 1) x units`` of it,
  and its last row is the biases.
- Rows pass through the network in *tiles*, stored ``units x rows`` so that
  loops run along the rows and vectorise however narrow a layer is. A row of
  ones under each layer lets the matrix products take care of the biases.

In numba, float32 times a Python float is float64, hence the ``real(...)`` casts. An
index cast to ``np.uint64`` spares the test for a negative one, which stops vectorising.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import carray, njit, types
from numba.extending import intrinsic, overload

from ._typing import Array

SIGMOID, TANH, RELU = range(3)
RUNNING, SSE_GOAL, NO_CHANGE, DIVERGED = range(4)  # what ``train`` returns
INPUT_BOUND = 1e100  # keeps every later sum and square finite
COUNT, MEAN, SQUARES = range(3)  # rows of a ``moments`` array
WEIGHTS, VELOCITY, AVERAGE = range(3)  # rows of a ``parameters`` array
LOSS, RATE, VALIDATION_LOSS = range(3)  # columns of a ``curves`` array


class Layout(NamedTuple):
    """The network's structure."""

    sizes: Array  # units per layer, inputs first
    weight_starts: Array  # where each layer begins in the flat weights
    unit_starts: Array  # and at which row of a tile
    activation: int
    exclusive: bool  # one output unit per class, of which exactly one is right
    squared_error: bool


class SparseInputs(NamedTuple):
    """A CSR matrix plus one dense row that is added to all of its rows."""

    data: Array
    indices: Array
    indptr: Array
    offset: Array  # 1 x (columns + 1); it ends in the 1 that feeds the biases


class Rows(NamedTuple):
    """A data set."""

    inputs: Array | SparseInputs
    targets: Array  # a class number if the outputs are exclusive, else 0/1 per unit
    weights: Array  # of each row at one visit; they average 1 over the visits
    visits: Array  # the row numbers that make up an epoch


class Dropout(NamedTuple):
    """Which hidden units one pass silences."""

    share: float
    key: int


class Rule(NamedTuple):
    """How a batch changes the weights."""

    alpha: float
    mc: float
    batch_size: int
    shuffle: bool
    decay: float
    dropout: float
    max_grad_norm: float
    full_step_rows: int
    warmup_steps: int
    average_steps: int


class Watch(NamedTuple):
    """What is judged after each epoch. A negative goal or patience is none."""

    adaptive: bool
    max_rate_factor: float
    mean_sse_goal: float
    patience: int
    tol: float


class Run(NamedTuple):
    """What training changes."""

    parameters: Array
    before_epoch: Array  # a copy, for the adaptive schedule's undo
    best: Array  # a copy, from the epoch with the lowest validation loss
    progress: Array  # one PROGRESS record
    curves: Array  # a row for each epoch to run


PROGRESS = np.dtype(
    [
        *[(name, np.int64) for name in ("seed", "epochs", "steps", "best_epoch", "stale_epochs")],
        *[(name, np.float64) for name in ("rate_factor", "loss", "best_loss", "loss_to_beat")],
    ]
)


class Team(NamedTuple):
    """One or two threads that run the same training on shared parameters.

    A large step comes in two parts: half of the batch, then half of the weights. A
    lone thread takes both parts, so the model does not depend on the team's size.
    """

    member: int
    size: int
    sleeps: Array  # how many of this member's waits in a row have outlasted its polling
    gradients: Array  # a row for each part
    totals: Array  # each part's loss and squared gradient norm
    locks: Array  # addresses of held CPython locks, by meeting and member
    cancelled: Array  # another thread sets its one element to end the run


class Workspace(NamedTuple):
    """One thread's memory, allocated once per fit."""

    tile_rows: int
    units: Array
    deltas: Array
    per_row: Array
    tile_gradient: Array
    order: Array


_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {
    # Full fastmath would assume away the NaN by which divergence shows.
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    # Kernels allocate nothing, and counting references would double a small fit's time.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def _kernel(function: _Function) -> _Function:
    """Compile a function on its first call from Python, and cache it on disk."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # raised where no folder is writable
        compiled.enable_caching()
    return cast(_Function, compiled)


def _helper(function: _Function, **options: bool) -> _Function:
    """Compile a function for other compiled code. Python must never call it."""
    own = {"no_cpython_wrapper": True, "forceinline": False}
    return cast(_Function, njit(**_OPTIONS | own | options)(function))


def _inlined(function: _Function) -> _Function:
    """Compile a helper into its caller's body: on every step, its tuples are slow to pass."""
    return _helper(function, forceinline=True)


def _view(function: _Function) -> _Function:
    """Compile a helper that returns an array, which numba allows only with its runtime."""
    return _helper(function, forceinline=True, _nrt=True)


# Arithmetic without library calls, which would stop the loops from vectorising.


@_helper
def _expm1(x: Any) -> Any:
    """Return ``exp(x) - 1`` for ``x >= 0``, capped so that it cannot overflow.

    A Taylor series on a halved argument, then ``e(2x) = e(x) * (e(x) + 2)``.
    """
    real = type(x)
    cap, halvings = (40, 5) if isinstance(x, np.float32) else (700, 12)
    x = (real(cap) if x > real(cap) else x) * real(1 / (1 << halvings))
    e = real(1 / 6) + x * (real(1 / 24) + x * real(1 / 120))
    e = x + x * x * (real(1 / 2) + x * e)
    for _ in range(halvings):
        e *= e + real(2)
    return e


@_helper
def _log(x: Any) -> Any:
    """Return ``log(x)`` as ``k log(2) + log(m)``, with ``m`` close to 1."""
    bits = np.float64(x).view(np.int64)
    k = (bits - 0x3FE6A09E667F3BCD) >> 52  # the bits of sqrt(1/2)
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    series = 0.0
    for power in range(15, 0, -2):
        series = series * (s * s) + 2 / power
    return np.int32(k) * 0.6931471805599453 + s * series + (x - x)  # keeps a NaN


@_helper
def _random_key(key: int, index: int) -> Any:
    """Return number ``index`` of the SplitMix64 stream ``key``.

    Randomness is a pure function of seed and counters, so a run can resume
    exactly and the backward pass can redraw what the forward pass drew.
    """
    z = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))


@_helper
def _uniform(key: int, index: int) -> Any:
    """Return a cheaper 32-bit draw, as a float32 in [-1, 1]."""
    z = np.uint32(np.uint32(key + index) * np.uint32(0x9E3779B1))
    z = np.uint32((z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    z = np.uint32((z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32(z)) * np.float32(2.0**-31)


@_helper
def _copy(source: Array, target: Array) -> None:
    # Slice assignment takes numba seconds to compile.
    for i in range(len(source)):
        target[i] = source[i]


@_inlined
def _fill(values: Array, value: float) -> None:
    for i in range(len(values)):
        values[i] = value


@_helper
def _add_scaled(target: Array, factor: Any, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@_inlined
def _sum_of_squares(values: Array) -> Any:
    total = values.dtype.type(0)
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@partial(_helper, _nrt=True)
def _dot(a: Array, b: Array, out: Array) -> None:
    np.dot(a, b, out)


# Views.


@intrinsic  # type: ignore[untyped-decorator]
def _address(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])

    return types.CPointer(array.dtype)(array, index), generate


@_view
def _block(flat: Array, start: int, height: int, width: int) -> Array:
    """View part of a flat array as a matrix, at a tenth of the cost of ``reshape``."""
    flat[start + height * width - 1]  # for NUMBA_BOUNDSCHECK; otherwise it compiles away
    block: Array = carray(_address(flat, start), (height, width))
    return block


@_view
def _flat(matrix: Array) -> Array:
    flat: Array = carray(_address(matrix, 0), matrix.size)
    return flat


# Units.


@_inlined
def _activate(activation: int, values: Array) -> None:
    real = values.dtype.type
    if activation == RELU:
        for i in range(len(values)):
            values[i] = real(0) if values[i] < real(0) else values[i]
    elif activation == SIGMOID:
        for i in range(len(values)):
            e = _expm1(abs(values[i]))
            values[i] = (e + real(1) if values[i] > 0 else real(1)) / (e + real(2))
    else:
        for i in range(len(values)):
            e = _expm1(real(2) * abs(values[i]))
            values[i] = (e if values[i] > 0 else -e) / (e + real(2))


@_inlined
def _times_slope(activation: int, outputs: Array, kept: float, deltas: Array) -> None:
    """Multiply by ``s'(a)``, given outputs that dropout divided by ``kept``."""
    real = outputs.dtype.type
    if activation == RELU:
        for i in range(len(deltas)):
            deltas[i] *= real(outputs[i] > real(0))
    elif activation == SIGMOID:
        for i in range(len(deltas)):
            y = outputs[i] * real(kept)
            deltas[i] *= y * (real(1) - y)
    else:
        for i in range(len(deltas)):
            y = outputs[i] * real(kept)
            deltas[i] *= real(1) - y * y


@_helper
def _drop(values: Array, share: float, key: int) -> None:
    real = values.dtype.type
    threshold, gain = real(2 * share - 1), real(1 / (1 - share))
    for i in range(len(values)):
        values[i] *= real(0) if _uniform(key, i) < threshold else gain


@_helper
def _softmax(table: Array, per_row: Array) -> None:
    flat, real = _flat(table), table.dtype.type
    n_units, width = table.shape
    _copy(table[0], per_row)
    for j in range(1, n_units):
        for b in range(width):
            per_row[b] = table[j, b] if table[j, b] > per_row[b] else per_row[b]
    for j in range(n_units):
        for b in range(width):
            table[j, b] = per_row[b] - table[j, b]
    for i in range(len(flat)):
        flat[i] = real(1) / (real(1) + _expm1(flat[i]))
    _fill(per_row[:width], 0.0)
    for j in range(n_units):
        for b in range(width):
            per_row[b] += table[j, b]
    for j in range(n_units):
        for b in range(width):
            table[j, b] /= per_row[b]


# The first layer, which is all that differs between dense and sparse inputs.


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


# One tile through the network and back.


@_inlined
def _forward(
    layout: Layout, weights: Array, inputs: Any, rows: Array, tile: Array, dropout: Dropout
) -> None:
    """Fill ``tile`` with the hidden units' outputs and the output units' sums."""
    width, sizes, starts = len(rows), layout.sizes, layout.unit_starts
    for layer in range(len(sizes) - 1):
        W = _block(weights, layout.weight_starts[layer], sizes[layer] + 1, sizes[layer + 1])
        below = _block(tile, starts[layer] * width, starts[layer + 1] - starts[layer], width)
        sums = _block(tile, starts[layer + 1] * width, sizes[layer + 1], width)
        if layer == 0:
            _first_sums(inputs, rows, below, W, sums)
            continue
        values = _flat(below)[:-width]
        _activate(layout.activation, values)
        if dropout.share:
            _drop(values, dropout.share, _random_key(dropout.key, layer))
        _fill(below[-1], 1.0)
        _dot(W.T, below, sums)


@_inlined
def _activate_outputs(layout: Layout, Y: Array, per_row: Array) -> None:
    if layout.exclusive and not layout.squared_error:
        _softmax(Y, per_row)
    else:
        _activate(SIGMOID, _flat(Y))


@_inlined
def _surprise(weight: Array, likelihood: Array) -> float:
    total = 0.0
    for b in range(len(weight)):
        total -= weight[b] * _log(likelihood[b])
    return total


@_inlined
def _compare(layout: Layout, data: Rows, rows: Array, work: Workspace) -> tuple[float, float]:
    """Return a tile's loss and SSE, and set the deltas of its output units."""
    width, real = len(rows), work.units.dtype.type
    Y = _block(work.units, layout.unit_starts[-2] * width, layout.sizes[-1], width)
    D = _block(work.deltas, layout.unit_starts[-2] * width, layout.sizes[-1], width)
    _activate_outputs(layout, Y, work.per_row)
    weight, likelihood = work.per_row[:width], work.per_row[width:]
    for b in range(width):
        weight[b] = data.weights[np.uint64(rows[b])]
    log_loss, sse = 0.0, real(0)
    if layout.exclusive:  # D holds the targets at first
        _fill(_flat(D), 0.0)
        for b in range(width):
            label = np.uint64(data.targets[np.uint64(rows[b]), 0])
            D[label, b], likelihood[b] = 1, Y[label, b]
        log_loss = _surprise(weight, likelihood)
    else:
        for j in range(len(Y)):
            for b in range(width):
                D[j, b] = data.targets[np.uint64(rows[b]), j]
            for b in range(width):
                not_y = real(1) - Y[j, b] if Y[j, b] != 1 else np.finfo(real).epsneg  # never 0
                likelihood[b] = Y[j, b] if D[j, b] else not_y
            log_loss += _surprise(weight, likelihood)
    for j in range(len(Y)):
        for b in range(width):
            error = Y[j, b] - D[j, b]
            D[j, b] = weight[b] * error
            sse += D[j, b] * error
    if not layout.squared_error:  # under log-loss the outputs' slope cancels out
        return log_loss, np.float64(sse)
    _times_slope(SIGMOID, _flat(Y), 1.0, _flat(D))
    return sse / 2, np.float64(sse)


@_inlined
def _backward(
    layout: Layout,
    weights: Array,
    inputs: Any,
    rows: Array,
    work: Workspace,
    dropout: Dropout,
    gradient: Array,
) -> None:
    """Pass the output errors back, and write the gradient summed over the tile."""
    width, sizes, starts = len(rows), layout.sizes, layout.unit_starts
    for layer in range(len(sizes) - 2, -1, -1):
        W = _block(weights, layout.weight_starts[layer], sizes[layer], sizes[layer + 1])
        G = _block(gradient, layout.weight_starts[layer], sizes[layer] + 1, sizes[layer + 1])
        below = _block(work.units, starts[layer] * width, starts[layer + 1] - starts[layer], width)
        above = _block(work.deltas, starts[layer + 1] * width, sizes[layer + 1], width)
        spare = _block(work.units, starts[layer + 1] * width, width, sizes[layer + 1])
        if layer == 0:
            _first_gradient(inputs, rows, below, above, spare, G)
            break
        _layer_gradient(below, above, spare, G)
        deltas = _block(work.deltas, starts[layer] * width, sizes[layer], width)
        _dot(W, above, deltas)
        _times_slope(layout.activation, _flat(below), 1 - dropout.share, _flat(deltas))
        if dropout.share:
            _drop(_flat(deltas), dropout.share, _random_key(dropout.key, layer))


@_inlined
def _sweep(
    layout: Layout,
    weights: Array,
    data: Rows,
    rows: Array,
    work: Workspace,
    dropout: Dropout,
    gradient: Array,
    cancelled: Array,
) -> tuple[float, float]:
    """Sum the loss, the SSE and, unless that array is empty, the gradient over ``rows``."""
    loss = sse = 0.0
    if not len(rows):
        _fill(gradient, 0.0)
    for start in range(0, len(rows), work.tile_rows):
        if cancelled[0]:
            return np.nan, np.nan
        tile = rows[start : start + work.tile_rows]
        dropout = Dropout(dropout.share, _random_key(dropout.key, start))
        _forward(layout, weights, data.inputs, tile, work.units, dropout)
        tile_loss, tile_sse = _compare(layout, data, tile, work)
        loss, sse = loss + tile_loss, sse + tile_sse
        if len(gradient):
            part = work.tile_gradient if start else gradient
            _backward(layout, weights, data.inputs, tile, work, dropout, part)
            if start:
                _add_scaled(gradient, np.float32(1), part)
    return loss, sse


# One batch.

# CPython's locks work without the GIL, and on every platform.
_release = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))
_acquire = types.ExternalFunction(
    "PyThread_acquire_lock_timed", types.intc(types.intp, types.int64, types.intc)
)


@_inlined
def _meet(team: Team, meeting: int) -> None:
    """Wait for the other thread: first by polling, since waking from sleep is slow."""
    if team.size == 1 or team.cancelled[0]:
        return
    _release(team.locks[meeting, 1 - team.member])
    # Polling in vain means that the two share a core, and then it only delays the other.
    polls = 20_000 if team.sleeps[0] % 128 < 2 else 50
    tries = 0
    while not _acquire(team.locks[meeting, team.member], 0 if tries < polls else 10_000, 0):
        tries += 1
        if team.cancelled[0]:
            return
    if tries:
        team.sleeps[0] = 0 if tries < polls else team.sleeps[0] + 1


@_inlined
def _part(size: int, part: int, n_parts: int) -> tuple[int, int]:
    return (0, size) if n_parts == 1 else (size * part // 2, size * (part + 1) // 2)


@_inlined
def _combine(team: Team) -> tuple[float, float]:
    """Sum the parts' gradients into the first one; return the batch's loss and that norm."""
    n_parts, loss, squares = len(team.gradients), 0.0, 0.0
    _meet(team, 0)
    for part in range(n_parts):
        loss += team.totals[part, 0]
    for part in range(team.member, n_parts, team.size):
        start, stop = _part(team.gradients.shape[1], part, n_parts)
        gradient = team.gradients[0][start:stop]
        if n_parts > 1:
            _add_scaled(gradient, np.float32(1), team.gradients[1][start:stop])
        team.totals[part, 1] = _sum_of_squares(gradient)
    _meet(team, 1)
    for part in range(n_parts):
        squares += team.totals[part, 1]
    return loss, np.sqrt(squares)


@_inlined
def _descend(
    parameters: Array, gradient: Array, start: int, stop: int, factors: tuple[Any, Any, Any, Any]
) -> None:
    real = gradient.dtype.type
    mc, descent, decay, share = factors
    for i in range(np.uint64(start), np.uint64(stop)):
        w, mean = parameters[WEIGHTS, i], parameters[AVERAGE, i]
        dw = real(mc) * parameters[VELOCITY, i] - real(descent) * gradient[i] - real(decay) * w
        # A dead unit's numbers would shrink into denormals, which are slow.
        dw = real(0) if abs(dw) < real(1e-25) else dw
        w += dw
        parameters[VELOCITY, i], parameters[WEIGHTS, i] = dw, w
        parameters[AVERAGE, i] = w if share == 1 else mean + real(share) * (w - mean)


@_inlined
def _update(
    layout: Layout,
    rule: Rule,
    parameters: Array,
    progress: Any,
    team: Team,
    n_rows: int,
    norm: float,
) -> None:
    """Apply ``dw = -alpha * (1 - mc) * g + mc * dw``, undamped at the first step."""
    gradient = team.gradients[0]
    progress.steps += 1
    rate = rule.alpha * progress.rate_factor * (1 - rule.mc if progress.steps > 1 else 1)
    if progress.steps < rule.warmup_steps:
        rate *= progress.steps / rule.warmup_steps
    divisor = max(n_rows, rule.full_step_rows)
    descent = rate * min(1 / divisor, rule.max_grad_norm / norm)
    share = max(4 / (progress.steps + 3), 1 / rule.average_steps) if rule.average_steps else 1.0
    for part in range(team.member, len(team.gradients), team.size):
        start, stop = _part(len(gradient), part, len(team.gradients))
        for layer in range(len(layout.sizes) - 1):
            for is_bias in range(2):
                end = layout.weight_starts[layer + 1] - (0 if is_bias else layout.sizes[layer + 1])
                end = min(max(start, end), stop)
                decay = 0.0 if is_bias else rate * rule.decay * n_rows / divisor
                _descend(parameters, gradient, start, end, (rule.mc, descent, decay, share))
                start = end
    _meet(team, 2)


# Epochs.


@_helper
def _shuffle(visits: Array, order: Array, key: int) -> None:
    for i in range(len(visits)):  # Fisher-Yates, inside out
        j = ((_random_key(key, i) >> 32) * (i + 1)) >> 31
        order[i] = order[j]
        order[j] = visits[i]


@_inlined
def _run_epoch(
    layout: Layout, rule: Rule, run: Run, data: Rows, work: Workspace, team: Team
) -> float:
    """Return the mean loss per row, each batch's taken before its update."""
    progress, weights = run.progress[0], run.parameters[WEIGHTS]
    key, order = _random_key(progress.seed, progress.epochs), data.visits
    progress.epochs += 1
    if rule.shuffle and rule.batch_size < len(order):
        order = work.order
        _shuffle(data.visits, order, key)
    total = 0.0
    for first in range(0, len(order), rule.batch_size):
        rows = order[first : first + rule.batch_size]
        for part in range(team.member, len(team.gradients), team.size):
            start, stop = _part(len(rows), part, len(team.gradients))
            dropout = Dropout(rule.dropout, _random_key(~key, first + start))
            gradient, share = team.gradients[part], rows[start:stop]
            sums = _sweep(layout, weights, data, share, work, dropout, gradient, team.cancelled)
            team.totals[part, 0] = sums[0]
        loss, norm = _combine(team)
        total += loss
        if not np.isfinite(total):
            break
        _update(layout, rule, run.parameters, progress, team, len(rows), norm)
    return total / len(order)


@_helper
def _score(
    layout: Layout, weights: Array, data: Rows, work: Workspace, cancelled: Array
) -> tuple[float, float]:
    """Return the loss and the SSE per row, without dropout."""
    loss, sse = _sweep(
        layout, weights, data, data.visits, work, Dropout(0.0, 0), weights[:0], cancelled
    )
    return loss / len(data.visits), sse / len(data.visits)


@_helper
def _penalty(layout: Layout, weights: Array, decay: float) -> float:
    total = 0.0
    for layer in range(len(layout.sizes) - 1):
        biases = layout.weight_starts[layer + 1] - layout.sizes[layer + 1]
        total += _sum_of_squares(weights[layout.weight_starts[layer] : biases])
    return decay * total / 2


@_helper
def _adapt(watch: Watch, run: Run, team: Team, steps: int, before: float, after: float) -> float:
    """Judge an epoch by the objective before and after it; return the one that stands."""
    progress = run.progress[0]
    if after < before:
        progress.rate_factor = min(progress.rate_factor * 1.05, watch.max_rate_factor)
    if after <= 1.04 * before:
        return after
    _meet(team, 0)
    if team.member == 0:
        _copy(_flat(run.before_epoch), _flat(run.parameters))
        _fill(run.parameters[VELOCITY], 0.0)
    _meet(team, 1)
    progress.steps = steps
    progress.rate_factor *= 0.7
    return before


@_inlined
def _out_of_patience(watch: Watch, progress: Any, loss: float) -> bool:
    progress.stale_epochs += 1
    if loss < progress.loss_to_beat:
        progress.loss_to_beat, progress.stale_epochs = loss - watch.tol, 0
    return bool(0 <= watch.patience <= progress.stale_epochs)


@_kernel
def train(
    layout: Layout,
    rule: Rule,
    watch: Watch,
    data: Rows,
    validation: Rows,
    run: Run,
    work: Workspace,
    team: Team,
) -> int:
    """Run an epoch for each row of ``run.curves``, unless a stop fires; return which."""
    progress, raw, model = run.progress[0], run.parameters[WEIGHTS], run.parameters[AVERAGE]
    objective = 0.0
    if watch.adaptive:
        objective = _score(layout, raw, data, work, team.cancelled)[0]
        objective += _penalty(layout, raw, rule.decay)
    for epoch in range(len(run.curves)):
        record, steps = run.curves[epoch], progress.steps
        record[RATE] = rule.alpha * progress.rate_factor
        if watch.adaptive and team.member == 0:
            _copy(_flat(run.parameters), _flat(run.before_epoch))
        loss = record[LOSS] = progress.loss = _run_epoch(layout, rule, run, data, work, team)
        if not np.isfinite(loss):
            return DIVERGED
        if watch.adaptive:
            after = _score(layout, raw, data, work, team.cancelled)[0]
            after += _penalty(layout, raw, rule.decay)
            objective = _adapt(watch, run, team, steps, objective, after)
        if len(validation.visits):
            loss = _score(layout, model, validation, work, team.cancelled)[0]
            record[VALIDATION_LOSS] = loss
            if loss < progress.best_loss and team.member == 0:
                progress.best_loss, progress.best_epoch = loss, progress.epochs
                _copy(_flat(run.parameters), _flat(run.best))
        if watch.mean_sse_goal >= 0:  # noqa: SIM102
            if _score(layout, model, data, work, team.cancelled)[1] <= watch.mean_sse_goal:
                return SSE_GOAL
        if _out_of_patience(watch, progress, loss):
            return NO_CHANGE
    return RUNNING


@_kernel
def mean_loss(
    layout: Layout, weights: Array, data: Rows, work: Workspace, cancelled: Array
) -> float:
    """Return the loss per row."""
    return _score(layout, weights, data, work, cancelled)[0]


@_kernel
def propagate(
    layout: Layout,
    weights: Array,
    inputs: Any,
    rows: Array,
    tile: Array,
    per_row: Array,
    first_unit: int,
    activate_outputs: bool,
    out: Array,
) -> None:
    """Write to each row of ``out`` the values of the units from ``first_unit`` on."""
    for start in range(0, len(rows), len(per_row)):
        part = rows[start : start + len(per_row)]
        width = len(part)
        _forward(layout, weights, inputs, part, tile, Dropout(0.0, 0))
        if activate_outputs:
            Y = _block(tile, layout.unit_starts[-2] * width, layout.sizes[-1], width)
            _activate_outputs(layout, Y, per_row)
        wanted = _block(tile, first_unit * width, out.shape[1], width)
        for j in range(len(wanted)):
            for b in range(width):
                out[np.uint64(start + b), j] = wanted[j, b]


# Columns: their statistics, and their way into the network.


@partial(_helper, fastmath=False)  # reordered, a product of two weights could overflow
def _observe(moments: Array, j: int, x: float, weight: float) -> None:
    """Add a value to column ``j`` by Welford's update, which loses no digits to a large mean."""
    if weight == 0 or np.isnan(x):
        return
    count = moments[COUNT, j] + weight
    step = x - moments[MEAN, j]
    moments[MEAN, j] += step * (weight / count)
    moments[SQUARES, j] += step * (weight * (moments[COUNT, j] / count)) * step
    moments[COUNT, j] = count


@_kernel
def observe_rows(moments: Array, X: Array, weights: Array) -> None:
    """Add dense rows to ``moments``."""
    for i in range(len(X)):
        for j in range(X.shape[1]):
            _observe(moments, j, X[i, j], weights[i])


@_kernel
def observe_cells(moments: Array, columns: Array, values: Array, weights: Array) -> None:
    """Add single cells to ``moments``."""
    for i in range(len(values)):
        _observe(moments, columns[i], values[i], weights[i])


@_kernel
def condition(X: Array, mean: Array, factor: Array, squash: float, out: Array) -> None:
    """Write ``z / sqrt(1 + (z / squash)**2)`` for ``z = (x - mean) * factor``."""
    bend = 1 / squash**2
    for i in range(len(X)):
        for j in range(X.shape[1]):
            z = min(max((X[i, j] - mean[j]) * factor[j], -INPUT_BOUND), INPUT_BOUND)
            out[i, j] = z / np.sqrt(1 + bend * z * z) if bend else z


@_kernel
def project(X: Array, direction: Array, out: Array) -> None:
    """Write ``X @ direction`` such that equal rows round alike, which BLAS does not promise."""
    for i in range(len(X)):
        total = 0.0
        for j in range(X.shape[1]):
            total += X[i, j] * direction[j]
        out[i] = total
