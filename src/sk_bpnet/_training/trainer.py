"""Run the compiled trainer from a resumable state. Nothing here knows of labels or columns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .. import _kernels
from .._kernels import records
from .._kernels.records import DenseInputs, Layout, Rows, Rule, Run, Team, Watch, Workspace
from .._kernels.tiles import aligned_zeros, make_tile, padded
from .._parallel import Threads, held_locks
from .._typing import Array
from .penalty import Stages, Tuning, decay_spans, revised

_EPOCHS_PER_CALL = 4096  # so that a huge max_iter allocates no huge curves
_QUICK_WORK = 4e9  # multiplications: so few that Ctrl-C can wait for them
# A batch is halved if that saves much more time than handing over its gradient takes.
_ROWS_TO_SHARE, _WORK_TO_SHARE = 64, 1e6


class State(NamedTuple):
    """All that the next update depends on."""

    parameters: Array  # weights, velocity and averaged weights
    seed: int
    epochs: int = 0
    steps: int = 0
    at_rest: bool = True  # whether the next step is a first one, without momentum behind it
    rate_factor: float = 1.0
    tuning: Tuning = Tuning()

    @classmethod
    def starting_at(cls, weights: Array, seed: int) -> "State":
        """Return the state before the first update."""
        return cls(np.array([weights, np.zeros_like(weights), weights]), seed)

    @property
    def model(self) -> Array:
        """The weights to predict with."""
        return self.parameters[records.AVERAGE, :]


_COUNTERS = "seed", "epochs", "steps", "at_rest", "rate_factor"  # both in State and in PROGRESS


class Job(NamedTuple):
    """What to train on, by which rule, and for how long."""

    layout: Layout
    rule: Rule
    decay: float  # the penalty per row, before any tuning
    watch: Watch
    data: Rows
    validation: Rows  # without sample_indices if there is none
    max_epochs: int
    verbose: bool
    n_rows: float  # the n of the penalty's l2 / n
    stages: Stages | None = None  # if the penalty is tuned

    @property
    def validates(self) -> bool:
        """Whether there are validation rows."""
        return len(self.validation.sample_indices) > 0


class Result(NamedTuple):
    """The outcome of a job."""

    state: State
    curves: Array
    stop_reason: str
    best_epoch: int  # 0 if no epoch did better on the validation rows than the start


class _Teammate(NamedTuple):
    team: Team
    work: Workspace


def train(job: Job, state: State) -> Result:
    """Train on from ``state``, which is left as it was."""
    run = _make_run(job, state)
    with Threads(_n_parts(job)) as threads, _progress_bar(job, run) as show:
        curves, status, tuning = _run_stages(job, run, state.tuning, threads, show)
        reason = _stop_reason(job, status)
        show(reason)
    if status == records.DIVERGED or not np.isfinite(run.parameters).all():
        raise ValueError(
            f"Training diverged in epoch {state.epochs + len(curves)}: the loss or the weights "
            f"are no longer finite with alpha={job.rule.alpha:g} and mc={job.rule.mc:g}. Lower "
            "alpha, or l2 if that is large, and make sure that X is standardised."
        )
    progress = dict(zip(records.PROGRESS.names or (), run.progress.item(), strict=True))
    counters = {name: progress[name] for name in _COUNTERS}
    after = State(run.best if job.validates else run.parameters, tuning=tuning, **counters)
    return Result(after, curves, reason, progress["best_epoch"])


def _stop_reason(job: Job, status: int) -> str:
    if status == records.NO_CHANGE:
        return "early_stopping" if job.validates else "no_improvement"
    return {records.SSE_GOAL: "sse_goal", records.DIVERGED: "diverged"}.get(status, "max_iter")


def watched_loss(job: Job, state: State) -> float:
    """Return the loss on the validation rows if there are any, else on the training rows."""
    rows = job.validation if job.validates else job.data
    with Threads(1) as threads:
        work = _make_workspace(job, state.parameters.dtype, threads.cancelled)
        task = partial(_kernels.mean_loss, job.layout, state.model, rows, work)
        return threads.run([task], on_tick=lambda: None)[0]


def _run_stages(
    job: Job, run: Run, tuning: Tuning, threads: Threads, show: Callable[[], None]
) -> tuple[Array, int, Tuning]:
    """Train in curves, which end where the penalty is revised."""
    curves, status, left, stages = [], records.RUNNING, job.max_epochs, job.stages
    team = _make_team(job, threads, run.parameters.dtype)
    while left and status == records.RUNNING:
        before, length = int(run.progress["epochs"][0]), min(left, _EPOCHS_PER_CALL)
        sample_indices, watch = job.data.sample_indices, job.watch
        if stages:
            length = min(length, stages.epochs - before % stages.epochs)
            if before < stages.n_holdout_stages * stages.epochs and not job.validates:
                # The fit may not end for want of progress while it holds rows back.
                sample_indices, watch = stages.sample_indices, watch._replace(patience=np.inf)
                run.progress["lowest_watched"] = np.inf
        run = run._replace(curves=np.full((length, 3), np.nan))
        penalty = decay_spans(job.layout, job.decay, tuning)
        call = partial(
            _kernels.train,
            job.layout,
            job.rule,
            penalty,
            watch,
            job.data,
            sample_indices,
            job.validation,
        )
        is_long = job.verbose or _work(job) * length > _QUICK_WORK
        status = threads.run(_team_tasks(call, run, team), show if is_long else None)[0]
        after = int(run.progress["epochs"][0])
        curves.append(run.curves[: after - before])
        left -= after - before
        if stages and after % stages.epochs == 0 and status == records.RUNNING:
            model = run.parameters[records.AVERAGE]
            tuning = revised(tuning, stages, after // stages.epochs, job.layout, model, job.decay)
    return np.concatenate(curves), status, tuning


def _team_tasks(
    call: Callable[[Run, Workspace, Team], int], run: Run, team: list[_Teammate]
) -> list[Callable[[], int]]:
    """Let each thread make the call, with a progress record of its own."""
    runs = [run, *(run._replace(progress=run.progress.copy()) for _ in team[1:])]
    return [partial(call, own, mate.work, mate.team) for own, mate in zip(runs, team, strict=True)]


def _work(job: Job) -> int:
    """Estimate an epoch's cost in multiplications, counting overheads as such."""
    n_rows = len(job.data.sample_indices) + len(job.validation.sample_indices)
    passes = n_rows + 30 * (n_rows // job.rule.batch_size + 1)
    return passes * (int(job.layout.weight_starts[-1]) + 500)


def _make_run(job: Job, state: State) -> Run:
    progress = np.zeros(1, records.PROGRESS)
    record = progress[0]
    for name in _COUNTERS:
        record[name] = getattr(state, name)
    record["lowest_watched"] = np.inf
    # A resumed model may be better than any epoch to come.
    record["best_loss"] = watched_loss(job, state) if job.validates and state.epochs else np.inf

    parameters = aligned_zeros(state.parameters.shape, state.parameters.dtype)
    parameters[:] = state.parameters
    before_epoch = parameters.copy() if job.watch.adaptive else parameters[:0]
    best = parameters.copy() if job.validates else parameters[:0]
    return Run(parameters, before_epoch, best, progress, np.empty((0, 3)))


def _n_parts(job: Job) -> int:
    n_rows, n_weights = job.rule.batch_size, int(job.layout.weight_starts[-1])
    is_dense = isinstance(job.data.inputs, DenseInputs)
    return (
        2 if is_dense and n_rows >= _ROWS_TO_SHARE and n_rows * n_weights >= _WORK_TO_SHARE else 1
    )


def _make_team(job: Job, threads: Threads, dtype: DTypeLike) -> list[_Teammate]:
    n_parts, size, cancelled = _n_parts(job), threads.size, threads.cancelled
    gradients = aligned_zeros((n_parts, int(job.layout.weight_starts[-1])), dtype)
    locks = held_locks((2, size)) if size > 1 else np.empty((0, 0), np.intp)
    shared = gradients, np.zeros((n_parts, 2)), locks, cancelled
    teams = (Team(thread, size, np.zeros(2, np.int64), *shared) for thread in range(size))
    return [_Teammate(team, _make_workspace(job, dtype, cancelled)) for team in teams]


def _make_workspace(job: Job, dtype: DTypeLike, cancelled: Array) -> Workspace:
    n_rows = job.rule.batch_size if _n_parts(job) == 1 else padded(job.rule.batch_size // 2)
    tile = make_tile(job.layout, job.data.inputs, n_rows, dtype)
    deltas = aligned_zeros((int(job.layout.unit_starts[0]), tile.units.shape[1]), dtype)
    wanted = aligned_zeros((1 + job.data.targets.shape[1], tile.units.shape[1]), dtype)
    held, order = np.zeros(2, np.intp), np.empty_like(job.data.sample_indices)
    return Workspace(tile, deltas, wanted, held, order, cancelled)


@contextmanager
def _progress_bar(job: Job, run: Run) -> Iterator[Callable[..., None]]:
    """Yield a function that brings the bar up to date, if there is one, and may say why it ends."""
    if not job.verbose:
        yield lambda *_: None
        return
    from tqdm.auto import tqdm

    progress = run.progress[0]
    first = int(progress["epochs"])
    with tqdm(total=job.max_epochs, unit="epoch") as bar:

        def refresh(reason: str = "max_iter") -> None:
            shown = ("loss", "validation_loss") if job.validates else ("loss",)
            notes = {name: f"{progress[name]:.4g}" for name in shown}
            bar.set_postfix(
                notes | ({} if reason == "max_iter" else {"stopped": reason}), refresh=False
            )
            bar.update(int(progress["epochs"]) - first - bar.n)

        yield refresh
