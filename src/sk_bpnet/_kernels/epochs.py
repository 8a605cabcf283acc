"""Epochs, and what is judged after each."""

from typing import Any

import numpy as np

from .._typing import Array
from .arithmetic import _block, _copy, _fill, _flat, _random_key, _sum_of_squares
from .jit import _helper, _inlined, _kernel
from .passes import _activate_outputs, _forward, _sweep
from .records import (
    AVERAGE,
    DIVERGED,
    LOSS,
    NO_CHANGE,
    RATE,
    RUNNING,
    SSE_GOAL,
    VALIDATION_LOSS,
    VELOCITY,
    WEIGHTS,
    Dropout,
    Layout,
    Rows,
    Rule,
    Run,
    Team,
    Watch,
    Workspace,
)
from .team import _combine, _meet, _part
from .update import _update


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
