"""From the caller's data, and perhaps an earlier model, to a new ``Checkpoint``.

Nothing that the earlier model holds is changed until the last lines, so a step may fail at
any point.
"""

import warnings

import numpy as np

from .._encoding import TableEncoder
from .._model.real_head import Real
from .._parameters.settings import Settings
from .._typing import Array
from . import plan, preparation, streams
from .checkpoint import Checkpoint, Curves, Output, Report
from .detrending import targets_of, with_ramp_features, with_trend
from .diagnostics import diagnose
from .growth import with_inputs_of
from .initialization import new_committees
from .job import Committee, Job, Result, Shape, State, Tuning
from .preparation import Sampled, Setup, Table
from .publishing import converted, publish, published_encoder, published_layout
from .reach import with_reach
from .reading import Call, Examples, check_validation, read, read_validation
from .shape import shape_for
from .totals import Totals, totals_to_meet
from .trainer import train, watched_loss

# Most chunks move the targets' scale by less than this share, which training absorbs at no cost.
_NEGLIGIBLE_DRIFT = 0.003


def fit(call: Call, examples: Examples, validation: Examples) -> Checkpoint:
    """Train on a whole table."""
    check_validation(call.settings, validation)
    call = _with_edits(call)
    setup, job, shape, totals = _table_job(call, examples, validation)
    if not call.earlier:
        return _train(call, setup, job, shape, Curves(), totals)
    committee = _resumed(call.settings, call.earlier.committee)
    committee = converted(committee, job.layout, call.earlier.output.head, setup.head)
    return _train(call, setup, job, committee, call.earlier.curves.copy(), totals)


def _table_job(
    call: Call, examples: Examples, validation: Examples
) -> tuple[Setup, Job, Shape, Totals | None]:
    """Do all that comes before training, whose memory is then free again."""
    settings = call.settings
    splits = settings.early_stopping and validation.X is None
    setup, table, watched = read(call, examples, splits=splits)
    if validation.X is not None:
        watched = read_validation(call, setup, validation)
    setup = setup._replace(seen=streams.counted(streams.no_rows(setup.head), setup.head, table))
    rows = preparation.sampled(settings, setup, table)
    if not call.earlier and isinstance(setup.head, Real):
        setup, rows = _with_members_targets(settings, setup, table, rows)
        watched = watched and watched._replace(targets=targets_of(setup, watched, "y_val"))
    totals, given = totals_to_meet(settings, table, rows), rows.samples
    setup, rows = preparation.with_level_means(setup, rows)
    if isinstance(setup.encoder, TableEncoder) and setup.encoder.ramps:
        rows = with_ramp_features(setup.encoder, table.source, given, rows)
    del table, given  # on a long, narrow table they are a fair part of the memory
    if call.earlier:
        shape = Shape.of(call.earlier.committee)
    else:
        shape = shape_for(settings, setup, rows)
        setup = plan.with_inputs(settings, setup, rows, shape)
    return setup, plan.table_job(settings, setup, rows, shape, watched), shape, totals


def _with_members_targets(
    settings: Settings, setup: Setup, table: Table, rows: Sampled
) -> tuple[Setup, Sampled]:
    """Settle what a new regressor's members learn, and on which scale."""
    setup, left = with_trend(settings, setup, table, rows)
    setup = with_reach(setup, rows, left)
    return setup, rows._replace(targets=setup.head.encode(left, table.weights > 0, "y"))


def partial_fit(call: Call, examples: Examples, classes: Array | None) -> Checkpoint:
    """Train for one epoch on a chunk of a stream."""
    call = _with_edits(call)
    settings, earlier = call.settings, call.earlier
    setup, table, _ = read(call, examples, classes=classes, streams=True)
    seen = streams.counted(setup.seen, setup.head, table)
    setup = setup._replace(
        seen=streams.warn_if_sorted(seen, setup.published_head or setup.head, table)
    )
    if not earlier:
        setup, shape = _begin_stream(call, setup, table)
        return _train(
            call, setup, plan.chunk_job(settings, setup, table, shape, 1.0), shape, Curves()
        )
    earlier = with_inputs_of(earlier, setup)
    if not plan.row_weights(settings, setup, table).any():
        model = earlier.model._replace(encoder=published_encoder(setup))
        return earlier._replace(model=model, seen=setup.seen)
    committee = _resumed(settings, earlier.committee)
    rate_factor = max(member.rate_factor for member in committee.members)
    job = plan.chunk_job(settings, setup, table, Shape.of(committee), rate_factor)
    negligible = _NEGLIGIBLE_DRIFT if earlier.output.shifts is None else 0
    committee = converted(
        committee, job.layout, earlier.output.settled.head, setup.head, negligible
    )
    return _train(call, setup, job, committee, earlier.curves)


def _begin_stream(call: Call, setup: Setup, table: Table) -> tuple[Setup, Shape]:
    if setup.encoder.empty_columns:
        warnings.warn(
            f"The first chunk has only missing values in {setup.encoder.empty_columns}, so the "
            "stream leaves that out for good. Begin with a chunk that shows every column.",
            stacklevel=4,
        )
    shape = shape_for(call.settings, setup, None)
    rows = plan.first_chunk(call.settings, setup, table)
    return plan.with_inputs(call.settings, setup, rows, shape), shape


def _with_edits(call: Call) -> Call:
    """Go on with one network if the user has set weights, which no members could share out."""
    earlier = call.earlier
    if not earlier or np.array_equal(earlier.model.network.weights, earlier.published):
        return call
    network, (_, members, tuning) = earlier.model.network, earlier.committee
    lone = members[0]._replace(parameters=State.starting_at(network.weights, 0).parameters)
    if earlier.output.settled.trend:  # whose inputs have no share yet
        tuning = tuning._replace(shares=None)
    committee = Committee(tuple(network.layout.sizes[1:-1].tolist()), (lone,), tuning)
    edited = earlier._replace(committee=committee, output=Output(earlier.model.head))
    return call._replace(earlier=edited)


def _resumed(settings: Settings, committee: Committee) -> Committee:
    """Forget what was tuned by a rule that no longer applies."""
    if settings.l2 != "auto":
        committee = committee._replace(tuning=Tuning())
    if settings.schedule == "adaptive":
        return committee
    return committee._replace(members=tuple(m._replace(rate_factor=1.0) for m in committee.members))


def _train(
    call: Call,
    setup: Setup,
    job: Job,
    origin: Committee | Shape,
    curves: Curves,
    totals: Totals | None = None,
) -> Checkpoint:
    """Train on from a committee, or from new ones of some shape."""
    settings = call.settings
    shape = origin if isinstance(origin, Shape) else Shape.of(origin)
    published_layout(setup, shape, settings.activation)  # refuses too large a network in time
    start, result = _best_run(call, setup, job, origin)
    problem = diagnose(job, setup.head, start, result)
    seen = streams.warn_if_troubled(setup.seen, problem, len(job.data.sample_indices))
    report = _report(call, job, result, len(curves.loss))
    model, output = publish(settings, setup, job.layout, result, totals)
    curves.extend(result.curves)
    published, committee = model.network.weights.copy(), result.committee
    return Checkpoint(
        model, published, settings.structure, setup.seed, committee, output, seen, curves, report
    )


def _best_run(
    call: Call, setup: Setup, job: Job, origin: Committee | Shape
) -> tuple[Committee, Result]:
    if isinstance(origin, Committee):
        return origin, train(job, origin)
    starts = new_committees(call.settings, job, origin.n_networks, setup.seed)
    if not isinstance(call.settings.init, str):  # given as ``coefs_`` shows them
        starts = (converted(own, job.layout, setup.head.published, setup.head) for own in starts)
    runs = ((start, train(job, start)) for start in starts)
    if call.settings.n_init == 1:
        return next(runs)
    return min(runs, key=lambda run: watched_loss(job, run[1]))


def _report(call: Call, job: Job, result: Result, earlier_epochs: int) -> Report:
    best_iter, l2 = None, call.settings.l2
    if job.validates:  # if no epoch did better, the one that a warm fit started from
        incoming = call.earlier.report.best_iter if call.earlier else None
        best_iter = result.best_epoch or incoming or earlier_epochs
    if l2 == "auto":
        l2 = job.decay * result.committee.tuning.strength * job.n_rows
    return Report(len(result.curves), result.stop_reason, best_iter, float(l2))
