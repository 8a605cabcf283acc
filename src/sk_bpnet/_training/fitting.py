"""From the caller's data, and perhaps an earlier model, to a new ``Checkpoint``.

Nothing that the earlier model holds is changed until the last line, so a step may fail at
any point.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from .._encoding import learn_encoder
from .._model.heads import Head
from .._model.model import Model
from .._model.network import Network
from .._parameters.settings import Settings, check_same_structure
from .._typing import Array
from .._validation.table import open_table
from .._validation.weights import check_weights, require_some_weight
from . import plan, sampling
from .checkpoint import Checkpoint, Curves, Report, Seen
from .defaults import start_strength
from .diagnostics import Problem, diagnose
from .initialization import start_weights
from .penalty import Tuning
from .plan import Setup, Table
from .trainer import Job, Result, State, train, watched_loss

# In a shuffled stream, the chance that a class with this many rows then stays away for as long
# as it took to bring them is about one in a million.
_MISSED_ROWS = 20


class Examples(NamedTuple):
    """Rows as the caller gave them."""

    X: object
    y: object
    weights: object


class Call(NamedTuple):
    """Who asks for a training."""

    owner: str  # the estimator's name, for messages
    settings: Settings
    head_type: type[Head]
    earlier: Checkpoint | None  # the model to go on from


def fit(call: Call, examples: Examples, validation: Examples) -> Checkpoint:
    """Train on a whole table."""
    settings = call.settings
    _check_validation(settings, validation)
    splits = settings.early_stopping and validation.X is None
    setup, table, held_out = _read(call, examples, splits=splits)
    if validation.X is not None:
        held_out = _read_validation(call, setup, validation)
    setup = setup._replace(seen=_counted(_no_rows(setup.head), setup.head, table))
    job = plan.table_job(settings, setup, table, held_out)
    return _train(call, setup, job, call.earlier.curves.copy() if call.earlier else Curves())


def partial_fit(call: Call, examples: Examples, classes: Array | None) -> Checkpoint:
    """Train for one epoch on a chunk of a stream."""
    settings, earlier = call.settings, call.earlier
    setup, table, _ = _read(call, examples, classes=classes, streams=True)
    if not earlier and setup.encoder.empty_columns:
        warnings.warn(
            f"The first chunk has only missing values in {setup.encoder.empty_columns}, so the "
            "stream leaves that out for good. Begin with a chunk that shows every column.",
            stacklevel=3,
        )
    seen = _counted(setup.seen, setup.head, table)
    setup = setup._replace(seen=_warn_if_sorted(seen, setup.head, table))
    weighed = plan.weigh(settings, setup, table)
    if earlier and not weighed[0].any():
        return earlier._replace(
            model=earlier.model._replace(encoder=setup.encoder), seen=setup.seen
        )
    rate_factor = earlier.state.rate_factor if earlier else 1.0
    job = plan.chunk_job(settings, setup, table, weighed, rate_factor)
    return _train(call, setup, job, earlier.curves if earlier else Curves())


# Reading.


def _check_validation(settings: Settings, validation: Examples) -> None:
    X, y, weights = validation
    if (X is None) != (y is None) or (X is None and weights is not None):
        raise ValueError(
            "X_val and y_val must be given together, and sample_weight_val needs both."
        )
    if X is not None and not settings.early_stopping:
        raise ValueError("X_val and y_val are only used with early_stopping=True.")


def _read(
    call: Call,
    examples: Examples,
    *,
    classes: Array | None = None,
    splits: bool = False,
    streams: bool = False,
) -> tuple[Setup, Table, Table | None]:
    """Check the data, to begin a model or against the earlier one; perhaps hold rows out."""
    settings, earlier = call.settings, call.earlier
    X, header, n_rows = open_table(examples.X)
    y, weights = _read_outcomes(call, examples, n_rows, "")
    if earlier:
        check_same_structure(settings, earlier.structure)
        earlier.model.encoder.header.check(header, examples.X, call.owner)
        seed, head = earlier.seed, _resumed_head(earlier.model.head, y, weights, streams)
    else:
        require_some_weight(weights)
        seed, head = _seed(settings), call.head_type.begin(settings, y, weights, classes)
    targets, held = head.encode(y, weights > 0, "y"), np.zeros(len(y), bool)
    if splits:
        held = sampling.hold_out(head.strata(targets), weights, settings.validation_fraction, seed)
    own = weights * ~held if splits else weights
    if earlier:
        source = earlier.model.encoder.read(X)
        encoder = earlier.model.encoder.after(source, own) if streams else earlier.model.encoder
    else:
        encoder, source = learn_encoder(settings, X, header, own, head.evidence_per_row)
    setup = Setup(seed, encoder, head, earlier.seen if earlier else _no_rows(head))
    held_out = Table(source, targets, weights * held) if splits else None
    return setup, Table(source, targets, own), held_out


def _resumed_head(earlier: Head, y: Array, weights: Array, streams: bool) -> Head:
    """Keep the targets' scales in a warm fit, unless one that was constant now varies."""
    if earlier.target_scales.all() and not streams:
        return earlier
    later = earlier.after(y, weights)
    return later if streams or later.target_scales[earlier.target_scales == 0].any() else earlier


def _read_outcomes(call: Call, examples: Examples, n_rows: int, suffix: str) -> tuple[Array, Array]:
    y = call.head_type.check(examples.y, f"y{suffix}")
    if len(y) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_rows} rows, but {len(y)} in y{suffix}."
        )
    return y, check_weights(examples.weights, len(y), f"sample_weight{suffix}")


def _read_validation(call: Call, setup: Setup, validation: Examples) -> Table:
    try:
        X, header, n_rows = open_table(validation.X)
        setup.encoder.header.check(header, validation.X, call.owner)
        source = setup.encoder.read(X)
    except ValueError as error:
        raise ValueError(f"X_val cannot be used: {error}") from error
    y, weights = _read_outcomes(call, validation, n_rows, "_val")
    require_some_weight(weights, "sample_weight_val")
    return Table(source, setup.head.encode(y, weights > 0, "y_val"), weights)


def _seed(settings: Settings) -> int:
    if isinstance(settings.random_state, int):
        return settings.random_state
    return int(check_random_state(settings.random_state).randint(2**31 - 1))


def _no_rows(head: Head) -> Seen:
    return Seen(0, np.zeros(head.n_groups))


def _counted(seen: Seen, head: Head, table: Table) -> Seen:
    totals = np.bincount(head.groups(table.targets), table.weights, head.n_groups)
    n_rows = seen.n_rows + int(np.count_nonzero(table.weights))
    return seen._replace(n_rows=n_rows, group_totals=seen.group_totals + totals)


def _warn_if_sorted(seen: Seen, head: Head, table: Table) -> Seen:
    """Warn once if a class that was common has stayed away too long for chance."""
    if head.n_groups == 1 or seen.warned_of_order:
        return seen
    counts = np.bincount(head.groups(table.targets), table.weights > 0, head.n_groups)
    came, absent = np.zeros((2, head.n_groups)) if seen.order is None else seen.order
    if counts.all():
        return seen._replace(order=np.array([came + counts, 0 * absent]))
    came, absent = came + counts, (absent + counts.sum()) * (counts == 0)
    share_before = came / np.maximum(came.sum() - absent, 1)
    missed = np.minimum(came, absent * share_before)  # the rows that it should have brought since
    if warned := bool(missed.max() >= _MISSED_ROWS):
        warnings.warn(
            "The stream seems sorted by class: a class that was common has not come for "
            f"{absent[missed.argmax()]:.0f} rows, and the network forgets it. Shuffle the rows.",
            stacklevel=4,
        )
    return seen._replace(order=np.array([came, absent]), warned_of_order=warned)


# Training.


def _train(call: Call, setup: Setup, job: Job, curves: Curves) -> Checkpoint:
    start, result = _best_run(call, setup, job)
    problem = diagnose(job, setup.head, start, result, call.settings.standardize)
    seen = _warn_if_troubled(setup.seen, problem, len(job.data.sample_indices))
    report = _report(call, job, result, len(curves.loss))
    network = Network.of(job.layout, result.state.model)
    model = Model(setup.encoder, setup.head, network, call.settings.activation)
    curves.extend(result.curves, job.validates)
    return Checkpoint(
        model, call.settings.structure, setup.seed, result.state, seen, curves, report
    )


def _report(call: Call, job: Job, result: Result, earlier_epochs: int) -> Report:
    best_iter, l2 = None, call.settings.l2
    if job.validates:  # if no epoch did better, the one that a warm fit started from
        incoming = call.earlier.report.best_iter if call.earlier else None
        best_iter = result.best_epoch or incoming or earlier_epochs
    if l2 == "auto":
        l2 = job.decay * result.state.tuning.strength * job.n_rows
    return Report(len(result.curves), result.stop_reason, best_iter, float(l2))


def _best_run(call: Call, setup: Setup, job: Job) -> tuple[State, Result]:
    if call.earlier:
        state = _resumed_state(call.settings, call.earlier, job)
        return state, train(job, state)
    runs = ((state, train(job, state)) for state in _start_states(call.settings, setup, job))
    if call.settings.n_init == 1:
        return next(runs)
    return min(runs, key=lambda run: watched_loss(job, run[1].state))


def _start_states(settings: Settings, setup: Setup, job: Job) -> Iterator[State]:
    rng, scale = np.random.default_rng(setup.seed), plan.input_scale(settings, job.data)
    tuning = Tuning(start_strength(settings.activation)) if settings.l2 == "auto" else Tuning()
    for _ in range(settings.n_init):
        weights = start_weights(job.layout, settings.init, settings.dtype, rng, scale)
        yield State.starting_at(weights, int(rng.integers(2**62)))._replace(tuning=tuning)


def _resumed_state(settings: Settings, earlier: Checkpoint, job: Job) -> State:
    state, published = earlier.state, earlier.model.network.weights
    if not np.array_equal(published, state.model):  # the user has set coefs_ or intercepts_
        state = state._replace(parameters=State.starting_at(published, state.seed).parameters)
    if settings.l2 != "auto":
        state = state._replace(tuning=Tuning())
    return state if job.watch.adaptive else state._replace(rate_factor=1.0)


def _warn_if_troubled(seen: Seen, problem: Problem | None, n_rows: int) -> Seen:
    """Warn once, when a symptom has shown on enough rows in a run of calls."""
    troubled = seen.troubled_rows + n_rows if problem else 0
    if problem and seen.troubled_rows < problem.rows_needed <= troubled:
        warnings.warn(problem.message, ConvergenceWarning, stacklevel=5)
    return seen._replace(troubled_rows=troubled)
