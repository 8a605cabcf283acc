"""The output units against their targets."""

import numpy as np

from .._typing import Array
from .arithmetic import exp, log
from .jit import helper, inlined
from .lanes import Lanes, at_least, full, keep_first, lane_count, load, store, total, where
from .matmul import pick
from .records import ABSOLUTE_ERROR, LOG_LOSS, SOFTMAX, SQUARED_ERROR, Layout, Rows
from .units import output, slope
from .views import view


@helper
def subtract_normaliser(sums: Array) -> None:
    """Turn a softmax's sums into the logarithms of its outputs."""
    for b in range(0, sums.shape[1], lane_count(sums)):
        top, size = load(sums, (0, b)), full(sums, 0)
        for j in range(len(sums)):
            top = at_least(top, load(sums, (j, b)))
        for j in range(len(sums)):
            size += exp(load(sums, (j, b)) - top)
        size = log(size)
        for j in range(len(sums)):
            store(sums, (j, b), load(sums, (j, b)) - top - size)


@inlined
def _judge(layout: Layout, a: Lanes, y: Lanes, t: Lanes) -> tuple[Lanes, Lanes]:
    """Return a unit's loss, and its derivative by the summed input ``a``."""
    error = y - t
    if layout.loss == SQUARED_ERROR:
        return error * error * 0.5, error * slope(layout.link, y)
    if layout.loss == ABSOLUTE_ERROR:
        return abs(error), where(error > 0, 1, where(error < 0, -1, 0))
    if layout.link == SOFTMAX:
        return -t * a, error
    if layout.loss == LOG_LOSS:  # from the likelier outcome, which keeps the digits
        return at_least(a, 0) - t * a - log(at_least(y, 1 - y)), error
    return t * (log(at_least(t, 1e-30)) - a) + error, error  # half of Poisson's deviance


@inlined
def compare(
    layout: Layout, data: Rows, rows: Array, sums: Array, deltas: Array
) -> tuple[float, float]:
    """Return a tile's loss and SSE, and set the deltas of its output units."""
    if layout.link == SOFTMAX:
        subtract_normaliser(sums)
    weights = view(data.weights, 0, len(data.weights), 1, 1)
    loss = sse = full(sums, 0)
    for b in range(0, sums.shape[1], lane_count(sums)):
        weight = keep_first(pick(weights, rows, 0, b), len(rows) - b)
        first = pick(data.targets, rows, 0, b)
        for j in range(len(sums)):
            if layout.exclusive:
                t = where(first == j, 1, 0)
            else:
                t = pick(data.targets, rows, j, b) if j else first
            a = load(sums, (j, b))
            y = output(layout.link, a)
            own_loss, delta = _judge(layout, a, y, t)
            loss += weight * own_loss
            sse += weight * (y - t) * (y - t) * data.sse_weights[j]
            store(deltas, (j, b), weight * delta)
    return np.float64(total(loss)), np.float64(total(sse))
