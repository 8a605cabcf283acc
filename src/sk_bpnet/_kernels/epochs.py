"""Epochs, and what is watched after each."""

from typing import cast

import numpy as np

from .._typing import Array
from .jit import helper, inlined, kernel
from .passes import sweep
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
    Penalty,
    Rows,
    Rule,
    Run,
    Team,
    Watch,
    Workspace,
)
from .simd.arithmetic import random_key
from .team import copy_parameters, train_on_batch
from .update import penalty_of

# The variable rate, with the constants of MATLAB's traingdx.
_GROWTH, _SHRINKAGE, _TOLERATED_RISE = 1.05, 0.7, 1.04
# As an argument, a literal would compile the callee a second time.
_NO_ROW, _VELOCITY = cast(int, np.intp(-1)), cast(int, np.intp(VELOCITY))


@helper
def _shuffle(sample_indices: Array, order: Array, key: int) -> None:
    for i in range(len(sample_indices)):  # Fisher-Yates, inside out
        j = ((random_key(key, i) >> 32) * (i + 1)) >> 31
        order[i] = order[j]
        order[j] = sample_indices[i]


@inlined
def _adapt(watch: Watch, run: Run, team: Team, steps: int, before: float, after: float) -> float:
    """Judge an epoch by the objective before and after it; return the one that stands."""
    progress = run.progress[0]
    if after < before:
        progress.rate_factor = min(progress.rate_factor * _GROWTH, watch.max_rate_factor)
    if after <= _TOLERATED_RISE * before:
        return after
    copy_parameters(team, run.before_epoch, run.parameters, _VELOCITY)
    progress.steps, progress.at_rest = steps, True
    progress.rate_factor *= _SHRINKAGE
    return before


@kernel
def stop_after(watch: Watch, progress: Array, loss: float, mean_sse: float) -> int:
    """Return which stop an epoch fires, if any. Stale epochs count as in ``MLPClassifier``."""
    now = progress[0]
    if mean_sse <= watch.mean_sse_goal:
        return SSE_GOAL
    now.stale_epochs = now.stale_epochs + 1 if loss > now.lowest_watched - watch.tol else 0
    now.lowest_watched = min(loss, now.lowest_watched)
    return NO_CHANGE if now.stale_epochs > watch.patience else RUNNING


@inlined
def _score(
    layout: Layout, weights: Array, data: Rows, rows: Array, work: Workspace
) -> tuple[float, float]:
    """Return the loss and the SSE per row, without dropout."""
    loss, sse = sweep(layout, weights, data, rows, work, Dropout(0.0, 0), weights[:0])
    return loss / len(rows), sse / len(rows)


@kernel
def train(
    layout: Layout,
    rule: Rule,
    penalty: Penalty,
    watch: Watch,
    data: Rows,
    sample_indices: Array,
    validation: Rows,
    run: Run,
    work: Workspace,
    team: Team,
) -> int:
    """Run an epoch for each row of ``run.curves``, until a stop fires; return which.

    An epoch takes the ``sample_indices``, which may leave some of the data's own out.
    """
    progress, raw, model = run.progress[0], run.parameters[WEIGHTS], run.parameters[AVERAGE]
    objective = 0.0
    if watch.adaptive:
        objective = _score(layout, raw, data, sample_indices, work)[0] + penalty_of(penalty, raw)
    for epoch in range(len(run.curves)):
        record, steps = run.curves[epoch], progress.steps
        record[RATE] = rule.alpha * progress.rate_factor
        if watch.adaptive:
            copy_parameters(team, run.parameters, run.before_epoch, _NO_ROW)
        loss = _run_epoch(layout, rule, penalty, run, data, sample_indices, work, team)
        record[LOSS] = progress.loss = loss
        if not np.isfinite(loss):
            return DIVERGED
        if watch.adaptive:
            after = _score(layout, raw, data, sample_indices, work)[0] + penalty_of(penalty, raw)
            objective = _adapt(watch, run, team, steps, objective, after)
        if len(validation.sample_indices):
            loss = _score(layout, model, validation, validation.sample_indices, work)[0]
            record[VALIDATION_LOSS] = progress.validation_loss = loss
            if loss < progress.best_loss:
                progress.best_loss, progress.best_epoch = loss, progress.epochs
                copy_parameters(team, run.parameters, run.best, _NO_ROW)
        mean_sse = np.inf
        if watch.mean_sse_goal >= 0:
            mean_sse = _score(layout, model, data, data.sample_indices, work)[1]
        status = stop_after(watch, run.progress, loss, mean_sse)
        if status != RUNNING:
            return status
    return RUNNING


@inlined
def _run_epoch(
    layout: Layout,
    rule: Rule,
    penalty: Penalty,
    run: Run,
    data: Rows,
    sample_indices: Array,
    work: Workspace,
    team: Team,
) -> float:
    """Return the mean loss per row, each batch's taken before its update."""
    progress = run.progress[0]
    key, order, loss = random_key(progress.seed, progress.epochs), sample_indices, 0.0
    progress.epochs += 1
    if rule.shuffle and rule.batch_size < len(order):
        order = work.order[: len(order)]
        _shuffle(sample_indices, order, key)
    for first in range(0, len(order), rule.batch_size):
        rows = order[first : first + rule.batch_size]
        loss += train_on_batch(layout, rule, penalty, run, data, rows, work, team, ~key, first)
        if not np.isfinite(loss):
            break
    return loss / len(order)
