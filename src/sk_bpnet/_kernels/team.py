"""Two threads on one batch."""

import numpy as np
from numba import types

from .arithmetic import _add_scaled, _sum_of_squares
from .jit import _inlined
from .records import Team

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
