"""The momentum rule."""

from typing import Any

import numpy as np

from .._typing import Array
from .jit import _inlined
from .records import AVERAGE, VELOCITY, WEIGHTS, Layout, Rule, Team
from .team import _meet, _part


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
