"""All that knows of threads: one or two of them train on a batch together.

A large batch comes in two parts: half of the rows, then half of the weights. A lone thread
takes both parts, so the model does not depend on the team's size.
"""

import numpy as np
from numba import types

from .._typing import Array
from .jit import helper, inlined
from .passes import sweep
from .records import WEIGHTS, Dropout, Layout, Penalty, Rows, Rule, Run, Team, Workspace
from .simd.arithmetic import random_key
from .simd.lanes import PAD, lane_count, load, store
from .update import descend, plan_step, sum_of_squares

# CPython's locks work without the GIL, and on every platform.
_release = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))
_acquire = types.ExternalFunction(
    "PyThread_acquire_lock_timed", types.intc(types.intp, types.int64, types.intc)
)
_MEETINGS, _SLEEPS = range(2)  # a thread's counters
# Waking from sleep is slow, so a thread polls first. Polling in vain means that the two share
# a core, and then it only delays the other: poll briefly, and try again at length now and then.
_LONG_POLL, _SHORT_POLL, _RETRY_EVERY = 20_000, 50, 128
_SLEEP_MICROSECONDS = 10_000  # between looks at whether the run was cancelled


@helper
def _meet(team: Team) -> None:
    """Wait for the other thread. Meetings alternate between locks, lest a release be lost."""
    if team.size == 1 or team.cancelled[0]:
        return
    team.counters[_MEETINGS] += 1
    turn, tries = team.counters[_MEETINGS] % 2, 0
    _release(team.locks[turn, 1 - team.thread])
    polls = _LONG_POLL if team.counters[_SLEEPS] % _RETRY_EVERY < 2 else _SHORT_POLL
    while not _acquire(team.locks[turn, team.thread], (tries >= polls) * _SLEEP_MICROSECONDS, 0):
        tries += 1
        if team.cancelled[0]:
            return
    if tries:
        team.counters[_SLEEPS] = 0 if tries < polls else team.counters[_SLEEPS] + 1


@inlined
def _part(size: int, part: int, n_parts: int) -> tuple[int, int]:
    """Return the bounds of a part. Halves meet at a whole number of vectors."""
    middle = size if n_parts == 1 else min(size, (size // 2 + PAD - 1) & -PAD)
    return (middle, size) if part else (0, middle)


@inlined
def _combine(team: Team) -> tuple[float, float]:
    """Sum the parts' gradients into the first one; return the batch's loss and that norm."""
    gradients, (n_parts, size) = team.gradients, team.gradients.shape
    loss = squares = 0.0
    _meet(team)
    for part in range(n_parts):
        loss += team.totals[part, 0]
    for part in range(team.thread, n_parts, team.size):
        start, stop = _part(size, part, n_parts)
        for i in range(start, stop if n_parts > 1 else start, lane_count(gradients)):
            store(gradients, (0, i), load(gradients, (0, i)) + load(gradients, (1, i)))
        team.totals[part, 1] = sum_of_squares(gradients[0], start, stop)
    _meet(team)
    for part in range(n_parts):
        squares += team.totals[part, 1]
    return loss, np.sqrt(squares)


@inlined
def train_on_batch(
    layout: Layout,
    rule: Rule,
    penalty: Penalty,
    run: Run,
    data: Rows,
    rows: Array,
    work: Workspace,
    team: Team,
    dropout_key: int,
    position: int,
) -> float:
    """Update the parameters; return the batch's summed loss before that."""
    weights, (n_parts, size) = run.parameters[WEIGHTS], team.gradients.shape
    for part in range(team.thread, n_parts, team.size):
        start, stop = _part(len(rows), part, n_parts)
        dropout = Dropout(rule.dropout, random_key(dropout_key, position + start))
        sums = sweep(layout, weights, data, rows[start:stop], work, dropout, team.gradients[part])
        team.totals[part, 0] = sums[0]
    loss, norm = _combine(team)
    step = plan_step(rule, run.progress, len(rows), norm)
    for part in range(team.thread, n_parts, team.size):
        start, stop = _part(size, part, n_parts)
        descend(rule, step, penalty, run.parameters, team.gradients[0], start, stop)
    _meet(team)
    return loss


@inlined
def copy_parameters(team: Team, source: Array, target: Array, cleared_row: int) -> None:
    """Copy shared parameters while no thread reads them; one row may be set to zero instead."""
    _meet(team)
    for row in range(team.thread, len(source), team.size):
        for i in range(0, source.shape[1], lane_count(source)):
            store(target, (row, i), load(source, (row, i)) * (1.0 - (row == cleared_row)))
    _meet(team)
