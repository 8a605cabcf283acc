"""From the caller's data, and perhaps an earlier model, to a new ``Checkpoint``.

Nothing that the earlier model holds is changed until the last lines, so a step may fail at
any point.
"""

import warnings

import numpy as np

from .._model.model import Model, layout_for
from .._model.network import Network
from .._typing import Array
from . import plan, preparation, streams
from .checkpoint import Checkpoint, Curves, Report
from .committee import joined
from .diagnostics import diagnose
from .initialization import new_committees
from .job import Committee, Job, Result, Shape, State, Tuning
from .preparation import Setup, Table
from .reading import Call, Examples, check_validation, read, read_validation
from .shape import WIDE, automatic_shape, settled
from .trainer import train, watched_loss


def fit(call: Call, examples: Examples, validation: Examples) -> Checkpoint:
    """Train on a whole table."""
    check_validation(call.settings, validation)
    earlier = _resumed(call)
    setup, job, shape = _table_job(call, examples, validation, earlier)
    return _train(
        call, setup, job, earlier or shape, call.earlier.curves.copy() if call.earlier else Curves()
    )


def _table_job(
    call: Call, examples: Examples, validation: Examples, earlier: Committee | None
) -> tuple[Setup, Job, Shape]:
    """Do all that comes before training, whose memory is then free again."""
    settings = call.settings
    splits = settings.early_stopping and validation.X is None
    setup, table, watched = read(call, examples, splits=splits)
    if validation.X is not None:
        watched = read_validation(call, setup, validation)
    setup = setup._replace(seen=streams.counted(streams.no_rows(setup.head), setup.head, table))
    setup, rows = preparation.with_level_means(setup, preparation.sampled(settings, setup, table))
    del table  # on a long, narrow one its weights are a fair part of the memory
    if earlier:
        shape = Shape.of(earlier)
    else:
        shape = automatic_shape(settings, setup, rows)
        setup = plan.with_inputs(settings, setup, rows, shape)
    return setup, plan.table_job(settings, setup, rows, shape, watched), shape


def partial_fit(call: Call, examples: Examples, classes: Array | None) -> Checkpoint:
    """Train for one epoch on a chunk of a stream."""
    settings, earlier, committee = call.settings, call.earlier, _resumed(call)
    setup, table, _ = read(call, examples, classes=classes, streams=True)
    seen = streams.counted(setup.seen, setup.head, table)
    setup = setup._replace(seen=streams.warn_if_sorted(seen, setup.head, table))
    if not (earlier and committee):
        setup, shape = _begin_stream(call, setup, table)
        return _train(
            call, setup, plan.chunk_job(settings, setup, table, shape, 1.0), shape, Curves()
        )
    if not plan.row_weights(settings, setup, table).any():
        return earlier._replace(
            model=earlier.model._replace(encoder=setup.encoder), seen=setup.seen
        )
    rate_factor = max(member.rate_factor for member in committee.members)
    job = plan.chunk_job(settings, setup, table, Shape.of(committee), rate_factor)
    return _train(call, setup, job, committee, earlier.curves)


def _begin_stream(call: Call, setup: Setup, table: Table) -> tuple[Setup, Shape]:
    if setup.encoder.empty_columns:
        warnings.warn(
            f"The first chunk has only missing values in {setup.encoder.empty_columns}, so the "
            "stream leaves that out for good. Begin with a chunk that shows every column.",
            stacklevel=4,
        )
    shape = settled(call.settings, WIDE)  # a first chunk cannot tell what the stream will need
    rows = plan.first_chunk(call.settings, setup, table)
    return plan.with_inputs(call.settings, setup, rows, shape), shape


def _resumed(call: Call) -> Committee | None:
    """Return the committee to go on from, if there is one."""
    if not call.earlier:
        return None
    committee, network = call.earlier.committee, call.earlier.model.network
    if not np.array_equal(network.weights, call.earlier.published):
        # The user has set coefs_ or intercepts_, and they cannot be shared out among members.
        parameters = State.starting_at(network.weights, 0).parameters
        lone = committee.members[0]._replace(parameters=parameters)
        committee = Committee(tuple(network.layout.sizes[1:-1].tolist()), (lone,), committee.tuning)
    if call.settings.l2 != "auto":
        committee = committee._replace(tuning=Tuning())
    if call.settings.schedule == "adaptive":
        return committee
    return committee._replace(members=tuple(m._replace(rate_factor=1.0) for m in committee.members))


def _train(
    call: Call, setup: Setup, job: Job, origin: Committee | Shape, curves: Curves
) -> Checkpoint:
    """Train on from a committee, or from new ones of some shape."""
    settings = call.settings
    shape = origin if isinstance(origin, Shape) else Shape.of(origin)
    sizes = tuple(shape.n_networks * size for size in shape.hidden_sizes)
    whole = layout_for(setup.encoder, sizes, settings.activation, setup.head)
    start, result = _best_run(call, setup, job, origin)
    problem = diagnose(job, setup.head, start, result)
    seen = streams.warn_if_troubled(setup.seen, problem, len(job.data.sample_indices))
    report = _report(call, job, result, len(curves.loss))
    published = joined(job.layout, result.weights, whole)
    blocks = result.committee.block_sizes
    model = Model(
        setup.encoder, setup.head, Network.of(whole, published), settings.activation, blocks
    )
    curves.extend(result.curves)
    return Checkpoint(
        model, published, settings.structure, setup.seed, result.committee, seen, curves, report
    )


def _best_run(
    call: Call, setup: Setup, job: Job, origin: Committee | Shape
) -> tuple[Committee, Result]:
    if isinstance(origin, Committee):
        return origin, train(job, origin)
    starts = new_committees(call.settings, job, origin.n_networks, setup.seed)
    runs = ((start, train(job, start)) for start in starts)
    if call.settings.n_init == 1:
        return next(runs)
    return min(runs, key=lambda run: watched_loss(job, run[1].committee))


def _report(call: Call, job: Job, result: Result, earlier_epochs: int) -> Report:
    best_iter, l2 = None, call.settings.l2
    if job.validates:  # if no epoch did better, the one that a warm fit started from
        incoming = call.earlier.report.best_iter if call.earlier else None
        best_iter = result.best_epoch or incoming or earlier_epochs
    if l2 == "auto":
        l2 = job.decay * result.committee.tuning.strength * job.n_rows
    return Report(len(result.curves), result.stop_reason, best_iter, float(l2))
