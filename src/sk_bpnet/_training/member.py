"""One network in training, with the memory that the compiled trainer needs for it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import _kernels
from .._kernels import records
from .._kernels.records import DenseInputs, Penalty, Rows, Run, Team, Watch, Workspace
from .._kernels.tiles import aligned_zeros, make_tile, padded, unit_values
from .._parallel import held_locks
from .._typing import Array
from .job import Job, State

# A batch is halved if that saves much more time than handing over its gradient takes.
_ROWS_TO_SHARE, _WORK_TO_SHARE = 64, 1e6
_COUNTERS = State._fields[1:]  # the progress record has these too


def n_parts(job: Job, n_members: int) -> int:
    """Return in how many parts a batch is taken. Several members occupy the threads anyway."""
    n_rows, n_weights = job.rule.batch_size, int(job.layout.weight_starts[-1])
    is_large = n_rows >= _ROWS_TO_SHARE and n_rows * n_weights >= _WORK_TO_SHARE
    return 2 if n_members == 1 and is_large and isinstance(job.data.inputs, DenseInputs) else 1


class Member:
    """A copy of a state, which ``n_threads`` train together."""

    def __init__(
        self, job: Job, state: State, parts: int, n_threads: int, cancelled: Array
    ) -> None:
        self._job, self.run, dtype = job, _make_run(job, state), state.parameters.dtype
        gradients = aligned_zeros((parts, int(job.layout.weight_starts[-1])), dtype)
        locks = held_locks((2, n_threads)) if n_threads > 1 else np.empty((0, 0), np.intp)
        shared = gradients, np.zeros((parts, 2)), locks, cancelled
        self._teams = [Team(k, n_threads, np.zeros(2, np.int64), *shared) for k in range(n_threads)]
        self._works = [_make_workspace(job, parts, dtype, cancelled) for _ in self._teams]

    def tasks(
        self, n_epochs: int, penalty: Penalty, watch: Watch, trained: Array | None, validation: Rows
    ) -> list[Callable[[], int]]:
        """Return each thread's task, which gives the stop that fired.

        ``trained`` marks the samples to train on, unless all are.
        """
        job, self.run = self._job, self.run._replace(curves=np.full((n_epochs, 3), np.nan))

        def task(run: Run, work: Workspace, team: Team) -> int:
            samples = (
                job.data.sample_indices if trained is None else job.data.sample_indices[trained]
            )
            keeps_rows = work.keeps_rows and trained is None
            work = work._replace(order=np.empty_like(samples), keeps_rows=keeps_rows)
            work.is_loaded[0] = False
            rules = job.layout, job.rule, penalty, watch
            return _kernels.train(*rules, job.data, samples, validation, run, work, team)

        # Each thread counts its progress for itself.
        others = (self.run._replace(progress=self.run.progress.copy()) for _ in self._teams[1:])
        threads = zip([self.run, *others], self._works, self._teams, strict=True)
        return [partial(task, *thread) for thread in threads]

    @property
    def model(self) -> Array:
        """The weights to predict with."""
        return self.run.parameters[records.AVERAGE, :]

    def output_sums(self, data: Rows, rows: Array) -> Array:
        """Return the output units' sums for some rows."""
        layout = self._job.layout
        return unit_values(layout, self.model, data.inputs, rows, len(layout.sizes) - 1)

    def score(self, data: Rows, rows: Array, sums: Array) -> tuple[float, float, Array]:
        """Return the loss and the SSE per row of any output sums, and their weighted deltas."""
        deltas = sums.astype(self.model.dtype)
        loss, sse = _kernels.score(self._job.layout, data, rows, self._works[0], deltas)
        return loss / len(rows), sse / len(rows), deltas

    def state(self) -> State:
        """Return the state, with the parameters of the best epoch if there are validation rows."""
        counters = (self.run.progress[name].item() for name in _COUNTERS)
        return State(self.run.best if self._job.validates else self.run.parameters, *counters)


def new_progress(state: State) -> Array:
    """Return the record in which the kernel counts on from a state."""
    progress = np.zeros(1, records.PROGRESS)
    record = progress[0]
    for name in _COUNTERS:
        record[name] = getattr(state, name)
    record["lowest_watched"] = record["best_loss"] = np.inf
    return progress


def _make_run(job: Job, state: State) -> Run:
    parameters = aligned_zeros(state.parameters.shape, state.parameters.dtype)
    parameters[:] = state.parameters
    before_epoch = parameters.copy() if job.watch.adaptive else parameters[:0]
    best = parameters.copy() if job.validates else parameters[:0]
    return Run(parameters, before_epoch, best, new_progress(state), np.empty((0, 3)))


def _make_workspace(
    job: Job, parts: int, dtype: np.dtype[np.floating], cancelled: Array
) -> Workspace:
    n_rows = job.rule.batch_size if parts == 1 else padded(job.rule.batch_size // 2)
    tile = make_tile(job.layout, job.data.inputs, n_rows, dtype)
    deltas = aligned_zeros((int(job.layout.unit_starts[0]), tile.units.shape[1]), dtype)
    wanted = aligned_zeros((1 + job.data.targets.shape[1], tile.units.shape[1]), dtype)
    keeps_rows = parts == 1 and tile.n_rows >= len(job.data.sample_indices) and not job.validates
    no_order = job.data.sample_indices[:0]
    return Workspace(tile, deltas, wanted, keeps_rows, np.zeros(1, bool), no_order, cancelled)
