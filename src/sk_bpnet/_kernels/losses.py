"""The output units against their targets."""

import numpy as np

from .._typing import Array
from .jit import inlined
from .records import LOG_LOSS, PINBALL, SOFTMAX, SQUARED_ERROR, Layout, Rows, Workspace
from .simd.arithmetic import exp, log
from .simd.lanes import Lanes, at_least, full, keep_first, lane_count, load, store, total, where
from .simd.matmul import gather
from .simd.views import flat_units, layer_units, view, whole_vectors
from .units import activate, slope, softmax


@inlined
def _loss_and_delta(
    layout: Layout, a: Lanes, y: Lanes, t: Lanes, parameter: float
) -> tuple[Lanes, Lanes, Lanes]:
    """Return a unit's loss, its derivative by the summed input ``a``, and its error."""
    error = y - t
    if layout.loss == SQUARED_ERROR:
        return error * error * 0.5, error * slope(layout.link, y), error
    if layout.loss == PINBALL:  # doubled, so that the median's is the absolute error
        delta = where(error > 0, 2 - 2 * parameter, where(error < 0, -2 * parameter, 0))
        return error * delta, delta, error
    if layout.link == SOFTMAX:
        return -t * a, error, error
    if layout.loss == LOG_LOSS:  # from the likelier outcome, which keeps the digits
        return at_least(a, 0) - t * a - log(at_least(y, 1 - y)), error, error
    return _poisson(a, t, parameter)


@inlined
def _poisson(a: Lanes, t: Lanes, gain: float) -> tuple[Lanes, Lanes, Lanes]:
    """Take half of the deviance of ``exp(gain * a)``, divided by the square of the gain."""
    error = exp(a * gain) - t
    deviance = t * (log(at_least(t, 1e-30)) - a * gain) + error
    delta = error * (1 / gain)
    return deviance * (1 / gain**2), delta, delta


@inlined
def enter_targets(data: Rows, rows: Array, work: Workspace) -> None:
    """Put the weights and the targets of a tile's rows into the workspace."""
    wanted, (n_rows, n_columns) = work.wanted, data.targets.shape
    width, stride = whole_vectors(len(rows), wanted), wanted.shape[1]
    gather(view(data.weights, 0, n_rows, 1, 1), rows, view(wanted, 0, 1, width, stride))
    targets = view(data.targets, 0, n_rows, n_columns, n_columns)
    gather(targets, rows, view(wanted, stride, n_columns, width, stride))


@inlined
def compare(layout: Layout, data: Rows, rows: Array, work: Workspace) -> tuple[float, float]:
    """Return a tile's loss and SSE, and set the deltas of its output units."""
    top = len(layout.sizes) - 1
    sums = layer_units(layout, work.tile.units, top, layout.sizes[top], len(rows))
    deltas = layer_units(layout, work.deltas, top, layout.sizes[top], len(rows))
    # The outputs first, in a loop of their own: one long chain would leave the processor waiting.
    if layout.link == SOFTMAX:
        softmax(sums, deltas)
    else:
        outputs = flat_units(layout, work.deltas, top)
        activate(layout.link, flat_units(layout, work.tile.units, top), outputs)
    loss = sse = full(sums, 0)
    for b in range(0, sums.shape[1], lane_count(sums)):
        weight = keep_first(load(work.wanted, (0, b)), len(rows) - b)
        for j in range(len(sums)):
            if layout.exclusive:
                t = where(load(work.wanted, (1, b)) == j, 1, 0)
            else:
                t = load(work.wanted, (1 + j, b))
            a, y = load(sums, (j, b)), load(deltas, (j, b))
            own_loss, delta, error = _loss_and_delta(layout, a, y, t, data.loss_parameters[j])
            loss += weight * own_loss
            sse += weight * error * error * data.sse_weights[j]
            store(deltas, (j, b), weight * delta)
    return np.float64(total(loss)), np.float64(total(sse))
