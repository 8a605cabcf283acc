"""From the caller's data, and perhaps an earlier model, to a new ``Model``.

Nothing that the earlier model holds is changed until the last line, so a step may fail at
any point.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from . import _defaults, _network, _rows
from ._data import check_weights, require_some_weight
from ._diagnosis import Problem, diagnose
from ._encoding import Encoder, Source, learn_encoder, open_table
from ._heads import Head
from ._kernels import Rows, Rule, Watch
from ._model import Curves, Model, Report, Tally
from ._network import Network
from ._settings import Settings, check_same_structure
from ._threads import single_threaded_blas
from ._training import Job, Result, State, train, watched_loss
from ._typing import Array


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
    earlier: Model | None  # the model to go on from


class _Table(NamedTuple):
    source: Source
    targets: Array
    weights: Array


class _Draft(NamedTuple):
    """The parts of a model that are settled before training."""

    seed: int
    encoder: Encoder
    head: Head
    tally: Tally


def fit(call: Call, examples: Examples, validation: Examples) -> Model:
    """Train on a whole table."""
    settings = call.settings
    _check_validation(settings, validation)
    splits = settings.early_stopping and validation.X is None
    draft, table, held_out = _read(call, examples, splits=splits)
    if validation.X is not None:
        held_out = _read_validation(call, draft, validation)
    draft = draft._replace(tally=_counted(_no_rows(draft.head), draft.head, table))
    with single_threaded_blas() as n_threads:
        job = _table_job(settings, draft, table, held_out, n_threads)
        curves = call.earlier.curves.copy() if call.earlier else Curves()
        return _train(call, draft, job, curves)


def partial_fit(call: Call, examples: Examples, classes: Array | None) -> Model:
    """Train for one epoch on a chunk of a stream."""
    draft, table, _ = _read(call, examples, classes=classes, streams=True)
    draft = draft._replace(tally=_counted(draft.tally, draft.head, table))
    factors = draft.head.group_weights(call.settings.class_weight, draft.tally.group_totals)
    if call.earlier and not factors[draft.head.groups(table.targets)] @ table.weights:
        return call.earlier._replace(encoder=draft.encoder, tally=draft.tally)
    with single_threaded_blas() as n_threads:
        job = _chunk_job(call, draft, table, n_threads)
        return _train(call, draft, job, call.earlier.curves if call.earlier else Curves())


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
) -> tuple[_Draft, _Table, _Table | None]:
    """Check the data, to begin a model or against the earlier one; perhaps hold rows out."""
    settings, earlier = call.settings, call.earlier
    X, header, n_rows = open_table(examples.X, settings.encoding)
    y, weights = _read_outcomes(call, examples, n_rows, "")
    if earlier:
        check_same_structure(settings, earlier.structure)
        earlier.encoder.header.check(header, examples.X, call.owner)
        seed, head = earlier.seed, earlier.head.after(y, weights) if streams else earlier.head
    else:
        require_some_weight(weights)
        seed, head = _seed(settings), call.head_type.begin(settings.loss, y, weights, classes)
    targets, held = head.encode(y, weights > 0, "y"), np.zeros(len(y), bool)
    if splits:
        held = _rows.hold_out(head.strata(targets), weights, settings.validation_fraction, seed)
    own = weights * ~held
    if earlier:
        source = earlier.encoder.read(X)
        encoder = earlier.encoder.after(source, own) if streams else earlier.encoder
    else:
        encoder, source = learn_encoder(settings, X, header, own)
    draft = _Draft(seed, encoder, head, earlier.tally if earlier else _no_rows(head))
    held_out = _Table(source, targets, weights * held) if splits else None
    return draft, _Table(source, targets, own), held_out


def _read_outcomes(call: Call, examples: Examples, n_rows: int, suffix: str) -> tuple[Array, Array]:
    y = call.head_type.check(examples.y, f"y{suffix}")
    if len(y) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_rows} rows, but {len(y)} in y{suffix}."
        )
    return y, check_weights(examples.weights, len(y), f"sample_weight{suffix}")


def _read_validation(call: Call, draft: _Draft, validation: Examples) -> _Table:
    try:
        X, header, n_rows = open_table(validation.X, call.settings.encoding)
        draft.encoder.header.check(header, validation.X, call.owner)
        source = draft.encoder.read(X)
    except ValueError as error:
        raise ValueError(f"X_val cannot be used: {error}") from error
    y, weights = _read_outcomes(call, validation, n_rows, "_val")
    require_some_weight(weights, "sample_weight_val")
    return _Table(source, draft.head.encode(y, weights > 0, "y_val"), weights)


def _seed(settings: Settings) -> int:
    if isinstance(settings.random_state, int):
        return settings.random_state
    return int(check_random_state(settings.random_state).randint(2**31 - 1))


def _no_rows(head: Head) -> Tally:
    return Tally(0, np.zeros(head.n_groups))


def _counted(tally: Tally, head: Head, table: _Table) -> Tally:
    totals = np.bincount(head.groups(table.targets), table.weights, head.n_groups)
    n_rows = tally.n_rows + int(np.count_nonzero(table.weights))
    return tally._replace(n_rows=n_rows, group_totals=tally.group_totals + totals)


# Translating the settings for the trainer.


def _weigh(settings: Settings, draft: _Draft, table: _Table) -> tuple[Array, float]:
    """Return the rows' weights with their classes', and that total over all the rows seen."""
    factors = draft.head.group_weights(settings.class_weight, draft.tally.group_totals)
    weights = table.weights * factors[draft.head.groups(table.targets)]
    require_some_weight(weights, "sample_weight times class_weight")
    return weights, float(draft.tally.group_totals @ factors)


def _table_job(
    settings: Settings, draft: _Draft, table: _Table, held_out: _Table | None, n_threads: int
) -> Job:
    weights, _ = _weigh(settings, draft, table)
    counts = _rows.as_counts(weights)
    inputs = draft.encoder.inputs(table.source, settings.dtype, n_threads)
    data = _rows.for_fit(inputs, table.targets, counts, settings.dtype, settings.shuffle)
    job = _job(settings, draft, data, float(weights.sum()), float(counts.sum()), n_threads)
    if not held_out:
        return job
    if held_out.source is not table.source:
        inputs = draft.encoder.inputs(held_out.source, settings.dtype, n_threads)
        if type(inputs) is not type(data.inputs):
            raise ValueError("X and X_val must be both sparse or both dense.")
    counts = _rows.as_counts(_weigh(settings, draft, held_out)[0])
    rows = _rows.for_fit(inputs, held_out.targets, counts, settings.dtype, shuffle=False)
    return job._replace(validation=rows)


def _chunk_job(call: Call, draft: _Draft, table: _Table, n_threads: int) -> Job:
    """Return one epoch on rows that are only part of the data."""
    settings, n_rows = call.settings, draft.tally.n_rows
    weights, total = _weigh(settings, draft, table)
    inputs = draft.encoder.inputs(table.source, settings.dtype, n_threads)
    # Against the whole stream's mean, so that a weight counts even in a chunk of one row.
    data = _rows.in_given_order(inputs, table.targets, weights * (n_rows / total), settings.dtype)
    job = _job(settings, draft, data, total, n_rows, n_threads)
    rule = job.rule._replace(full_step_rows=settings.full_step_rows)
    # A chunk's own loss nearly always falls, so it may not raise the adaptive rate further.
    reached = max(1.0, call.earlier.state.rate_factor) if call.earlier else 1.0
    return job._replace(max_epochs=1, rule=rule, watch=job.watch._replace(max_rate_factor=reached))


def _job(
    settings: Settings,
    draft: _Draft,
    data: Rows,
    total_weight: float,
    evidence: float,
    n_threads: int,
) -> Job:
    """Translate the settings, in the exact types that the kernels are compiled for.

    ``evidence`` is how many rows the data is worth, whatever the scale of its weights.
    """
    sizes = [draft.encoder.n_inputs, *settings.hidden_layer_sizes, draft.head.n_outputs]
    layout = _network.make_layout(
        sizes,
        settings.activation,
        exclusive=draft.head.exclusive,
        squared_error=draft.head.loss == "squared_error",
        sparse=not isinstance(data.inputs, np.ndarray),
    )
    n_visits = len(data.visits)
    n_rows = float(max(total_weight, draft.tally.n_rows))  # weights may sum to 1
    if settings.l2 == "auto":
        shape = evidence, draft.encoder.n_inputs, max(2, draft.head.n_outputs)
        decay = _defaults.auto_decay(*shape, _input_scale(settings, data))
    else:
        decay = settings.l2 / n_rows
    rule = Rule(
        alpha=float(settings.alpha),
        mc=float(settings.mc),
        batch_size=_defaults.batch_rows(settings, n_visits),
        shuffle=settings.shuffle,
        decay=decay,
        dropout=float(settings.dropout),
        max_grad_norm=float(settings.max_grad_norm or np.inf),
        full_step_rows=min(settings.full_step_rows, n_visits),
        warmup_steps=settings.warmup_steps,
        average_steps=settings.average_steps,
    )
    goal = -1.0 if settings.sse_goal is None else settings.sse_goal / n_rows
    adaptive = settings.schedule == "adaptive"
    watch = Watch(adaptive, np.inf, goal, *_defaults.patience_and_tol(settings))
    epochs = _defaults.epoch_budget(settings, n_visits, _network.n_weights(layout))
    nothing = data._replace(visits=data.visits[:0])
    return Job(
        layout, rule, watch, data, nothing, epochs, n_threads, bool(settings.verbose), n_rows
    )


def _input_scale(settings: Settings, data: Rows) -> float:
    """Return how small the inputs are; the defaults are set for z-scores, whose scale is 1."""
    return 1.0 if settings.standardize else min(1.0, _rows.root_mean_square(data))


# Training.


def _train(call: Call, draft: _Draft, job: Job, curves: Curves) -> Model:
    start, result = _best_run(call, draft, job)
    tally = _warn_if_troubled(draft.tally, diagnose(job, start, result), len(job.data.visits))
    best_iter = None
    if job.validates:  # if no epoch did better, the one that a warm fit started from
        incoming = call.earlier.report.best_iter if call.earlier else None
        best_iter = result.best_epoch or incoming or len(curves.loss)
    l2 = job.rule.decay * job.n_rows if call.settings.l2 == "auto" else float(call.settings.l2)
    report = Report(len(result.curves), result.stop_reason, best_iter, l2)
    network = Network.of(job.layout, result.state.model.copy())
    seed, encoder, head, _ = draft
    curves.extend(result.curves, job.validates)
    return Model(
        call.settings.structure, seed, encoder, head, network, result.state, tally, curves, report
    )


def _best_run(call: Call, draft: _Draft, job: Job) -> tuple[State, Result]:
    if call.earlier:
        state = _resumed_state(call.earlier, job)
        return state, train(job, state)
    runs = ((state, train(job, state)) for state in _start_states(call.settings, draft, job))
    if call.settings.n_init == 1:
        return next(runs)
    return min(runs, key=lambda run: watched_loss(job, run[1].state))


def _start_states(settings: Settings, draft: _Draft, job: Job) -> Iterator[State]:
    rng, scale = np.random.default_rng(draft.seed), _input_scale(settings, job.data)
    for _ in range(settings.n_init):
        weights = _network.start_weights(job.layout, settings.init, settings.dtype, rng, scale)
        yield State.starting_at(weights, int(rng.integers(2**62)))


def _resumed_state(earlier: Model, job: Job) -> State:
    state, published = earlier.state, earlier.network.weights
    if not np.array_equal(published, state.model):  # the user has set coefs_ or intercepts_
        state = state._replace(parameters=State.starting_at(published, state.seed).parameters)
    return state if job.watch.adaptive else state._replace(rate_factor=1.0)


def _warn_if_troubled(tally: Tally, problem: Problem | None, n_rows: int) -> Tally:
    """Warn once, when a symptom has shown on enough rows in a run of calls."""
    troubled = tally.troubled_rows + n_rows if problem else 0
    if problem and tally.troubled_rows < problem.rows_needed <= troubled:
        warnings.warn(problem.message, ConvergenceWarning, stacklevel=6)
    return tally._replace(troubled_rows=troubled)
