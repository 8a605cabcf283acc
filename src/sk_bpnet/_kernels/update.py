"""The momentum rules, with ``r`` for the rate and ``g`` for the gradient with its penalty.

::

    damped:    v = mc v - r (1 - mc) g,  w += v    (from rest, without the 1 - mc)
    classic:   v = mc v - r g,           w += v
    nesterov:  v = mc v - r g,           w += mc v - r g
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .jit import helper, inlined
from .records import AVERAGE, VELOCITY, WEIGHTS, Penalty, Rule
from .simd.lanes import full, lane_count, load, total

# A dead unit's numbers would shrink into denormals, which are slow.
_NEGLIGIBLE = 1e-25


class Step(NamedTuple):
    """One update's factors."""

    descent: float  # of the summed gradient
    decay: float  # of the penalty
    share: float  # of the new weights in their running mean


@inlined
def plan_step(rule: Rule, progress: Array, n_rows: int, norm: float) -> Step:
    """Count a step, and size it for a batch whose summed gradient has this ``norm``."""
    now = progress[0]
    now.steps += 1
    rate = rule.alpha * now.rate_factor * (1 - rule.mc if rule.damped and not now.at_rest else 1)
    now.at_rest = False
    if now.steps < rule.warmup_steps:
        rate *= now.steps / rule.warmup_steps
    divisor = max(n_rows, rule.full_step_rows)
    share = max(4 / (now.steps + 3), 1 / rule.average_steps) if rule.average_steps else 1.0
    return Step(rate * min(1 / divisor, rule.max_grad_norm / norm), rate * n_rows / divisor, share)


@helper
def descend(
    rule: Rule,
    step: Step,
    penalty: Penalty,
    parameters: Array,
    gradient: Array,
    first: int,
    end: int,
) -> None:
    """Update the flat weights from ``first`` to ``end``."""
    real = gradient.dtype.type  # in numba, float32 times a Python float is float64
    mc, descent, share = real(rule.mc), real(step.descent), real(step.share)
    for span in range(len(penalty.decays)):
        decay = real(step.decay * penalty.decays[span])
        start, stop = max(first, penalty.bounds[span]), min(end, penalty.bounds[span + 1])
        is_shared = span == 0 and len(penalty.shares) > 0
        # An unsigned index spares the test for a negative one, which stops vectorising.
        for i in range(np.uint64(start), np.uint64(stop)):
            w, mean = parameters[WEIGHTS, i], parameters[AVERAGE, i]
            push = descent * gradient[i] + (decay * penalty.shares[i] if is_shared else decay) * w
            v = mc * parameters[VELOCITY, i] - push
            v = real(0) if abs(v) < real(_NEGLIGIBLE) else v
            w += mc * v - push if rule.nesterov else v
            parameters[VELOCITY, i], parameters[WEIGHTS, i] = v, w
            parameters[AVERAGE, i] = w if share == 1 else mean + share * (w - mean)


@helper
def penalty_of(penalty: Penalty, weights: Array) -> float:
    """Return what the penalty adds to the mean loss."""
    squares = 0.0
    for i in range(len(penalty.shares)):
        squares += penalty.decays[0] * penalty.shares[i] * weights[i] * weights[i]
    for span in range(min(len(penalty.shares), 1), len(penalty.decays)):
        if penalty.decays[span]:
            start, stop = penalty.bounds[span], penalty.bounds[span + 1]
            squares += penalty.decays[span] * sum_of_squares(weights, start, stop)
    return squares / 2


@helper
def sum_of_squares(values: Array, start: int, stop: int) -> float:
    """Return the sum of the squares of ``values[start:stop]``."""
    lanes, rest = lane_count(values), 0.0
    a = b = c = d = full(values, 0)  # four sums, so that none waits for its last addition
    while start + 4 * lanes <= stop:
        w, x = load(values, start), load(values, start + lanes)
        y, z = load(values, start + 2 * lanes), load(values, start + 3 * lanes)
        a, b, c, d, start = a + w * w, b + x * x, c + y * y, d + z * z, start + 4 * lanes
    while start + lanes <= stop:
        a, start = a + load(values, start) * load(values, start), start + lanes
    while start < stop:
        rest, start = rest + values[start] * values[start], start + 1
    return total(a + b + c + d) + rest
