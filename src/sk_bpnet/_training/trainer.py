"""Train a committee in stages. Nothing here knows of labels or columns."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

import numpy as np

from .. import _kernels
from .._kernels import records
from .._kernels.records import Rows, Watch
from .._parallel import Threads
from .._typing import Array
from . import defaults, penalty
from .holdout import Holdout
from .job import Committee, Job, Result, Stages, State
from .member import Member, n_parts, new_progress
from .progress import progress_bar

_EPOCHS_PER_CALL = 4096  # so that a huge max_iter allocates no huge curves
_QUICK_WORK = 4e9  # multiplications: so few that Ctrl-C can wait for them
_WORK_FOR_THREADS = 2e7  # less takes about as long as handing it over
_SCORED_ROWS = 2**14  # at a time, so that Ctrl-C need not wait
_HOLDOUT_LOSS = 3  # the column that follows the kernel's curves


def train(job: Job, committee: Committee) -> Result:
    """Train on from a committee, which is left as it was."""
    n_members = len(committee.members)
    is_large = _epoch_work(job) * (job.max_epochs or np.inf) >= _WORK_FOR_THREADS
    with Threads(max(n_members * is_large, n_parts(job, n_members))) as threads:
        return _Training(job, committee, threads).run()


def watched_loss(job: Job, result: Result) -> float:
    """Return the loss on the validation rows if there are any, else on the training rows."""
    members = tuple(State.starting_at(weights, 0) for weights in result.weights)
    committee = result.committee._replace(members=members)
    with Threads(len(committee.members)) as threads:
        return _Training(job, committee, threads).score(
            job.validation if job.validates else job.data
        )[0]


def _epoch_work(job: Job) -> int:
    """Estimate what a member's epoch costs in multiplications, counting overheads as such."""
    n_rows = len(job.data.sample_indices) + len(job.validation.sample_indices)
    passes = n_rows + 30 * (n_rows // job.rule.batch_size + 1)
    return passes * (int(job.layout.weight_starts[-1]) + 500)


class _Training:
    """A job under way."""

    def __init__(self, job: Job, committee: Committee, threads: Threads) -> None:
        self.job, self.threads, self.start, self.tuning = job, threads, committee, committee.tuning
        count = len(committee.members)
        team = n_parts(job, count), threads.size if count == 1 else 1, threads.cancelled
        self.members = [Member(job, state, *team) for state in committee.members]
        self.holdout = Holdout(job, job.stages, count) if job.stages and job.stages.fewest else None
        # A lone network's stops fire in the kernel. A committee meets after each epoch for them.
        has_stops = job.validates or job.watch.mean_sse_goal >= 0 or job.watch.patience < np.inf
        self.meets = count > 1 and has_stops
        own = self.members[0].run.progress
        self.progress = new_progress(committee.members[0]) if self.meets else own
        self.curves: list[Array] = []

    @property
    def epochs(self) -> int:
        """Those of all calls."""
        return int(self.members[0].run.progress["epochs"][0])

    @property
    def holds_out(self) -> bool:
        """Whether the next epoch leaves rows out."""
        stages = self.job.stages
        if not (stages and stages.folds and self.holdout):
            return False
        return self.epochs < self.holdout_stages(stages) * stages.epochs

    def holdout_stages(self, stages: Stages) -> int:
        """Return how many stages hold rows out, as things stand."""
        return stages.fewest if self.tuning.holdout_stages is None else self.tuning.holdout_stages

    def budget(self) -> int:
        """Return the most epochs that this call may run, as things stand."""
        if self.job.max_epochs:
            return self.job.max_epochs
        stages = self.job.stages
        assert stages
        return defaults.staged_epochs(
            stages.epochs, max(self.holdout_stages(stages), stages.fewest)
        )

    def run(self) -> Result:
        """Train until a stop fires or the epochs are spent."""
        job, first, status = self.job, self.epochs, records.RUNNING
        if job.validates and first:  # a resumed model may be better than any epoch to come
            self.progress["best_loss"] = self.score(job.validation)[0]
        bar = partial(progress_bar, self.progress, self.budget, job.validates)
        with bar() if job.verbose else nullcontext(_show_nothing) as show:
            while status == records.RUNNING and (left := first + self.budget() - self.epochs) > 0:
                status = self._advance(left, show)
            reason = _stop_reason(job, status)
            show(reason)
        if status == records.DIVERGED or not all(
            np.isfinite(m.run.parameters).all() for m in self.members
        ):
            raise ValueError(
                f"Training diverged in epoch {self.epochs}: the loss or the weights are no longer "
                f"finite with alpha={job.rule.alpha:g} and mc={job.rule.mc:g}. Lower alpha, or l2 "
                "if that is large, and make sure that X is standardised."
            )
        states = tuple(member.state() for member in self.members)
        committee = self.start._replace(members=states, tuning=self.tuning)
        weights = [state.model for state in states]
        if self.holds_out and len(states) == 1:
            weights = [self._with_held_out_rows()]
        curves, best_epoch = np.concatenate(self.curves), int(self.progress["best_epoch"][0])
        return Result(committee, weights, curves, reason, best_epoch)

    def _advance(self, left: int, show: Callable[[], None]) -> int:
        """Run up to ``left`` epochs, but not past the next meeting; return the stop that fired."""
        job, stages, held_out = self.job, self.job.stages, self.holds_out
        n_epochs, watch = 1 if self.meets else min(left, _EPOCHS_PER_CALL), job.watch
        if stages:
            n_epochs = min(n_epochs, stages.epochs - self.epochs % stages.epochs)
        if held_out:  # the fit may not end for want of progress before it has seen all rows
            watch, self.progress["lowest_watched"] = watch._replace(patience=np.inf), np.inf
        status = self._run_members(n_epochs, watch, show)
        if self.meets and status == records.RUNNING:
            status = self._meet(watch)
        if held_out and status == records.SSE_GOAL:  # it must be met again with all rows
            self.tuning, status = self.tuning._replace(holdout_stages=0), records.RUNNING
        if stages and self.epochs % stages.epochs == 0 and status == records.RUNNING:
            self._revise(stages)
        return status

    def _run_members(self, n_epochs: int, watch: Watch, show: Callable[[], None]) -> int:
        job, before, validation = self.job, self.epochs, self.job.validation
        if self.meets:
            watch = watch._replace(mean_sse_goal=-1.0, patience=np.inf)
            validation = validation._replace(sample_indices=validation.sample_indices[:0])
        folds = job.stages.folds if job.stages and self.holds_out else None
        spans = penalty.decay_spans(job, self.tuning)
        tasks = [
            task
            for k, member in enumerate(self.members)
            for task in member.tasks(
                n_epochs,
                spans,
                watch,
                ~folds.held_by(k) if folds else None,
                validation,
            )
        ]
        is_long = job.verbose or _epoch_work(job) * n_epochs > _QUICK_WORK
        status = max(self.threads.run(tasks, show if is_long else None))
        curves = np.full((self.epochs - before, _HOLDOUT_LOSS + 1), np.nan)
        curves[:, :_HOLDOUT_LOSS] = sum(m.run.curves[: len(curves)] for m in self.members)
        self.curves.append(curves / len(self.members))
        return status

    def _meet(self, watch: Watch) -> int:
        """Do for the whole committee what the kernel does after a lone network's epoch."""
        job, record, curve = self.job, self.progress[0], self.curves[-1][-1]
        record["epochs"], record["loss"] = self.epochs, (loss := curve[records.LOSS])
        if job.validates:
            loss = self.score(job.validation)[0]
            record["validation_loss"] = curve[records.VALIDATION_LOSS] = loss
            if loss < record["best_loss"]:
                record["best_loss"], record["best_epoch"] = loss, self.epochs
                for member in self.members:
                    member.run.best[:] = member.run.parameters
        mean_sse = self.score(job.data)[1] if watch.mean_sse_goal >= 0 else np.inf
        return _kernels.stop_after(watch, self.progress, loss, mean_sse)

    def score(self, data: Rows) -> tuple[float, float]:
        """Return the committee's loss and SSE per row."""
        samples, totals = data.sample_indices, np.zeros(2)
        for start in range(0, len(samples), _SCORED_ROWS):
            rows = samples[start : start + _SCORED_ROWS]
            sums = self.threads.run([partial(m.output_sums, data, rows) for m in self.members])
            totals += np.multiply(
                self.members[0].score(data, rows, np.mean(sums, 0))[:2], len(rows)
            )
        return totals[0] / len(samples), totals[1] / len(samples)

    def _revise(self, stages: Stages) -> None:
        """Move the penalty, and perhaps the length, at the end of a stage."""
        job, tuning, stage = self.job, self.tuning, self.epochs // stages.epochs
        if self.holdout and (job.validates or stage <= self.holdout_stages(stages)):
            score = self.holdout.score(self.members, self.threads)
            strength = penalty.strength_after(score, tuning.strength, stage, stages, job.decay)
            tuning = tuning._replace(strength=strength)
            if not job.validates:
                self.curves[-1][-1, _HOLDOUT_LOSS], losses = (
                    score.loss,
                    (*tuning.losses, score.loss),
                )
                planned = self.holdout_stages(stages)
                if stage == planned:
                    planned = min(defaults.holdout_stages_after(losses, stage), stages.most)
                tuning = tuning._replace(losses=losses, holdout_stages=planned)
        shares = penalty.input_shares(job.layout, [m.model for m in self.members], stages)
        self.tuning = tuning._replace(shares=shares)

    def _with_held_out_rows(self) -> Array:
        """Return a lone network's weights after one pass over the rows that it still holds out.

        A copy makes that pass, so that the training can be resumed as if it had not ended.
        """
        job = self.job
        assert job.stages
        assert job.stages.folds
        copy = Member(job, self.members[0].state(), 1, 1, self.threads.cancelled)
        spans = penalty.decay_spans(job, self.tuning)
        watch = job.watch._replace(mean_sse_goal=-1.0)
        tasks = copy.tasks(1, spans, watch, job.stages.folds.held_by(0), job.validation)
        self.threads.run(tasks, _show_nothing if _epoch_work(job) > _QUICK_WORK else None)
        return copy.model


def _show_nothing(reason: str = "") -> None:
    """Stand in for the progress bar."""


def _stop_reason(job: Job, status: int) -> str:
    if status == records.NO_CHANGE:
        return "early_stopping" if job.validates else "no_improvement"
    return {records.SSE_GOAL: "sse_goal", records.DIVERGED: "diverged"}.get(status, "max_iter")
