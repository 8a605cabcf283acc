"""Run the compiled trainer from a resumable state. Nothing here knows of labels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from . import _kernels
from ._kernels import AVERAGE, Layout, Rows, Rule, Run, SparseInputs, Team, Watch, Workspace
from ._network import aligned_empty, n_weights, tile_rows
from ._threads import held_locks, run_in_threads
from ._typing import Array

_EPOCHS_PER_CALL = 4096  # so that a huge max_iter allocates no huge curves
_QUICK_WORK = 2e9  # multiplications: some tenths of a second at the very most


class State(NamedTuple):
    """All that the next update depends on."""

    parameters: Array  # weights, velocity and averaged weights
    seed: int
    epochs: int = 0
    steps: int = 0
    rate_factor: float = 1.0

    @classmethod
    def starting_at(cls, weights: Array, seed: int) -> "State":
        """Return the state before the first update."""
        return cls(np.array([weights, np.zeros_like(weights), weights]), seed)

    @property
    def model(self) -> Array:
        """The weights to predict with."""
        return self.parameters[AVERAGE, :]


class Job(NamedTuple):
    """What to train on, by which rule, and for how long."""

    layout: Layout
    rule: Rule
    watch: Watch
    data: Rows
    validation: Rows  # without visits if there is none
    max_epochs: int
    n_threads: int
    verbose: bool
    n_rows: float  # the n of the penalty's l2 / n

    @property
    def validates(self) -> bool:
        """Whether there are validation rows."""
        return len(self.validation.visits) > 0


class Result(NamedTuple):
    """The outcome of a job."""

    state: State
    curves: Array
    stop_reason: str
    best_epoch: int  # 0 if no epoch did better on the validation rows than the start


def train(job: Job, state: State) -> Result:
    """Train on from ``state``, which is left as it was."""
    teams = _make_teams(job, state.parameters.dtype)
    run = _make_run(job, state)
    runs = [run, *(run._replace(progress=run.progress.copy()) for _ in teams[1:])]
    tasks = [partial(_run_epochs, job, *own) for own in zip(runs, teams, strict=True)]
    if len(tasks) == 1 and not job.verbose and _work(job) * job.max_epochs < _QUICK_WORK:
        curves, status = tasks[0]()
    else:
        with _progress_bar(job, run) as on_tick:
            curves, status = run_in_threads(tasks, teams[0].cancelled, on_tick)[0]
    if status == _kernels.DIVERGED or not np.isfinite(run.parameters).all():
        raise ValueError(
            f"Training diverged in epoch {state.epochs + len(curves)}: the loss or the weights "
            f"are no longer finite with alpha={job.rule.alpha:g} and mc={job.rule.mc:g}. Lower "
            "alpha, or l2 if that is large, and make sure that X is standardised."
        )
    progress = run.progress[0]
    after = State(
        run.best if len(job.validation.visits) else run.parameters,
        state.seed,
        int(progress["epochs"]),
        int(progress["steps"]),
        float(progress["rate_factor"]),
    )
    return Result(after, curves, _stop_reason(job, status), int(progress["best_epoch"]))


def _stop_reason(job: Job, status: int) -> str:
    if status == _kernels.NO_CHANGE:
        return "early_stopping" if job.validates else "no_improvement"
    return "sse_goal" if status == _kernels.SSE_GOAL else "max_iter"


def watched_loss(job: Job, state: State) -> float:
    """Return the loss on the validation rows if there are any, else on the training rows."""
    rows = job.validation if len(job.validation.visits) else job.data
    work, cancelled = _make_workspace(job, state.parameters.dtype), np.zeros(1, bool)
    task = partial(_kernels.mean_loss, job.layout, state.model, rows, work, cancelled)
    return run_in_threads([task], cancelled, lambda: None)[0]


def _run_epochs(job: Job, run: Run, team: Team) -> tuple[Array, int]:
    work = _make_workspace(job, run.parameters.dtype)
    stretches, status, left = [], _kernels.RUNNING, job.max_epochs
    while left and status == _kernels.RUNNING:
        run = run._replace(curves=np.full((min(left, _EPOCHS_PER_CALL), 3), np.nan))
        before = int(run.progress["epochs"][0])
        status = _kernels.train(
            job.layout, job.rule, job.watch, job.data, job.validation, run, work, team
        )
        stretches.append(run.curves[: run.progress["epochs"][0] - before])
        left -= len(stretches[-1])
    return np.concatenate(stretches), status


def _work(job: Job) -> int:
    """Estimate an epoch's cost in multiplications, counting overheads as such."""
    n_rows = len(job.data.visits) + len(job.validation.visits)
    passes = n_rows + 30 * (n_rows // job.rule.batch_size + 1)
    return passes * (n_weights(job.layout) + 500)


def _make_run(job: Job, state: State) -> Run:
    validating = len(job.validation.visits) > 0
    progress = np.zeros(1, _kernels.PROGRESS)
    for name in ("seed", "epochs", "steps", "rate_factor"):
        progress[name] = getattr(state, name)
    progress["loss_to_beat"] = np.inf
    # A resumed model may be better than any epoch to come.
    progress["best_loss"] = watched_loss(job, state) if validating and state.epochs else np.inf
    parameters, nothing = state.parameters, np.empty((0, 0), state.parameters.dtype)
    before_epoch = parameters.copy() if job.watch.adaptive else nothing
    best = parameters.copy() if validating else nothing
    return Run(parameters.copy(), before_epoch, best, progress, np.empty((0, 3)))


def _n_parts(job: Job) -> int:
    """Halve the steps if that saves much more time than handing over the gradient takes."""
    batch_size = job.rule.batch_size
    is_dense = not isinstance(job.data.inputs, SparseInputs)
    return 2 if is_dense and batch_size >= 64 and batch_size * n_weights(job.layout) >= 1e6 else 1


def _make_teams(job: Job, dtype: np.dtype[np.floating]) -> list[Team]:
    """Return each thread's view of the team."""
    n_parts = _n_parts(job)
    size = min(n_parts, job.n_threads)
    gradients = aligned_empty(n_parts * n_weights(job.layout), dtype).reshape(n_parts, -1)
    locks = held_locks((3, 2)) if size > 1 else np.empty((0, 0), np.intp)
    shared = gradients, np.zeros((n_parts, 2)), locks, np.zeros(1, bool)
    return [Team(member, size, np.zeros(1, np.int64), *shared) for member in range(size)]


def _make_workspace(job: Job, dtype: np.dtype[np.floating]) -> Workspace:
    width = tile_rows(job.layout, -(-job.rule.batch_size // _n_parts(job)))
    tile = width * int(job.layout.unit_starts[-1])
    return Workspace(
        tile_rows=width,
        units=aligned_empty(tile, dtype),
        deltas=aligned_empty(tile, dtype),
        per_row=aligned_empty(2 * width, dtype),
        tile_gradient=aligned_empty(n_weights(job.layout), dtype),
        order=np.empty_like(job.data.visits),
    )


@contextmanager
def _progress_bar(job: Job, run: Run) -> Iterator[Callable[[], None]]:
    """Yield a function that brings the bar up to date, if there is one."""
    if not job.verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    progress = run.progress[0]
    first = int(progress["epochs"])
    with tqdm(total=job.max_epochs, unit="epoch") as bar:

        def refresh() -> None:
            bar.set_postfix(loss=f"{progress['loss']:.4g}", refresh=False)
            bar.update(int(progress["epochs"]) - first - bar.n)

        yield refresh
        refresh()
