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

from . import _jobs, _network, _rows
from ._data import check_weights, require_some_weight
from ._defaults import start_strength
from ._diagnosis import Problem, diagnose
from ._encoding import learn_encoder, open_table
from ._heads import Head
from ._jobs import Draft, Table
from ._model import Curves, Model, Report, Tally
from ._network import Network
from ._penalty import Tuning
from ._settings import Settings, check_same_structure
from ._training import Job, Result, State, train, watched_loss
from ._typing import Array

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
    earlier: Model | None  # the model to go on from


def fit(call: Call, examples: Examples, validation: Examples) -> Model:
    """Train on a whole table."""
    settings = call.settings
    _check_validation(settings, validation)
    splits = settings.early_stopping and validation.X is None
    draft, table, held_out = _read(call, examples, splits=splits)
    if validation.X is not None:
        held_out = _read_validation(call, draft, validation)
    draft = draft._replace(tally=_counted(_no_rows(draft.head), draft.head, table))
    job = _jobs.table_job(settings, draft, table, held_out)
    return _train(call, draft, job, call.earlier.curves.copy() if call.earlier else Curves())


def partial_fit(call: Call, examples: Examples, classes: Array | None) -> Model:
    """Train for one epoch on a chunk of a stream."""
    settings, earlier = call.settings, call.earlier
    draft, table, _ = _read(call, examples, classes=classes, streams=True)
    if not earlier and draft.encoder.empty_columns:
        warnings.warn(
            f"The first chunk has only gaps in {draft.encoder.empty_columns}, so the stream leaves "
            "that out for good. Begin with a chunk that shows every column.",
            stacklevel=3,
        )
    tally = _counted(draft.tally, draft.head, table)
    draft = draft._replace(tally=_warn_if_sorted(tally, draft.head, table))
    weighed = _jobs.weigh(settings, draft, table)
    if earlier and not weighed[0].any():
        return earlier._replace(encoder=draft.encoder, tally=draft.tally)
    rate_factor = earlier.state.rate_factor if earlier else 1.0
    job = _jobs.chunk_job(settings, draft, table, weighed, rate_factor)
    return _train(call, draft, job, earlier.curves if earlier else Curves())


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
) -> tuple[Draft, Table, Table | None]:
    """Check the data, to begin a model or against the earlier one; perhaps hold rows out."""
    settings, earlier = call.settings, call.earlier
    X, header, n_rows = open_table(examples.X)
    y, weights = _read_outcomes(call, examples, n_rows, "")
    if earlier:
        check_same_structure(settings, earlier.structure)
        earlier.encoder.header.check(header, examples.X, call.owner)
        seed, head = earlier.seed, _resumed_head(earlier.head, y, weights, streams)
    else:
        require_some_weight(weights)
        seed, head = _seed(settings), call.head_type.begin(settings.loss, y, weights, classes)
    targets, held = head.encode(y, weights > 0, "y"), np.zeros(len(y), bool)
    if splits:
        held = _rows.hold_out(head.strata(targets), weights, settings.validation_fraction, seed)
    own = weights * ~held if splits else weights
    if earlier:
        source = earlier.encoder.read(X)
        encoder = earlier.encoder.after(source, own) if streams else earlier.encoder
    else:
        encoder, source = learn_encoder(settings, X, header, own, head.evidence_per_row)
    draft = Draft(seed, encoder, head, earlier.tally if earlier else _no_rows(head))
    held_out = Table(source, targets, weights * held) if splits else None
    return draft, Table(source, targets, own), held_out


def _resumed_head(earlier: Head, y: Array, weights: Array, streams: bool) -> Head:
    """Keep the targets' scales in a warm fit, unless one that was constant now varies."""
    if earlier.units.all() and not streams:
        return earlier
    later = earlier.after(y, weights)
    return later if streams or later.units[earlier.units == 0].any() else earlier


def _read_outcomes(call: Call, examples: Examples, n_rows: int, suffix: str) -> tuple[Array, Array]:
    y = call.head_type.check(examples.y, f"y{suffix}")
    if len(y) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_rows} rows, but {len(y)} in y{suffix}."
        )
    return y, check_weights(examples.weights, len(y), f"sample_weight{suffix}")


def _read_validation(call: Call, draft: Draft, validation: Examples) -> Table:
    try:
        X, header, n_rows = open_table(validation.X)
        draft.encoder.header.check(header, validation.X, call.owner)
        source = draft.encoder.read(X)
    except ValueError as error:
        raise ValueError(f"X_val cannot be used: {error}") from error
    y, weights = _read_outcomes(call, validation, n_rows, "_val")
    require_some_weight(weights, "sample_weight_val")
    return Table(source, draft.head.encode(y, weights > 0, "y_val"), weights)


def _seed(settings: Settings) -> int:
    if isinstance(settings.random_state, int):
        return settings.random_state
    return int(check_random_state(settings.random_state).randint(2**31 - 1))


def _no_rows(head: Head) -> Tally:
    return Tally(0, np.zeros(head.n_groups))


def _counted(tally: Tally, head: Head, table: Table) -> Tally:
    totals = np.bincount(head.groups(table.targets), table.weights, head.n_groups)
    n_rows = tally.n_rows + int(np.count_nonzero(table.weights))
    return tally._replace(n_rows=n_rows, group_totals=tally.group_totals + totals)


def _warn_if_sorted(tally: Tally, head: Head, table: Table) -> Tally:
    """Warn once if a class that was common has stayed away too long for chance."""
    if head.n_groups == 1 or tally.warned_of_order:
        return tally
    counts = np.bincount(head.groups(table.targets), table.weights > 0, head.n_groups)
    seen, absent = np.zeros((2, head.n_groups)) if tally.order is None else tally.order
    if counts.all():
        return tally._replace(order=np.array([seen + counts, 0 * absent]))
    seen, absent = seen + counts, (absent + counts.sum()) * (counts == 0)
    missed = np.minimum(seen, absent * seen / np.maximum(seen.sum() - absent, 1))
    if warned := bool(missed.max() >= _MISSED_ROWS):
        warnings.warn(
            "The stream seems sorted by class: a class that was common has not come for "
            f"{absent[missed.argmax()]:.0f} rows, and the network forgets it. Shuffle the rows.",
            stacklevel=4,
        )
    return tally._replace(order=np.array([seen, absent]), warned_of_order=warned)


# Training.


def _train(call: Call, draft: Draft, job: Job, curves: Curves) -> Model:
    start, result = _best_run(call, draft, job)
    problem = diagnose(job, draft.head, start, result, call.settings.standardize)
    tally = _warn_if_troubled(draft.tally, problem, len(job.data.visits))
    report = _report(call, job, result, len(curves.loss))
    network = Network.of(job.layout, result.state.model)
    seed, encoder, head, _ = draft
    curves.extend(result.curves, job.validates)
    return Model(
        call.settings.structure, seed, encoder, head, network, result.state, tally, curves, report
    )


def _report(call: Call, job: Job, result: Result, earlier_epochs: int) -> Report:
    best_iter, l2 = None, call.settings.l2
    if job.validates:  # if no epoch did better, the one that a warm fit started from
        incoming = call.earlier.report.best_iter if call.earlier else None
        best_iter = result.best_epoch or incoming or earlier_epochs
    if l2 == "auto":
        l2 = job.decay * result.state.tuning.strength * job.n_rows
    return Report(len(result.curves), result.stop_reason, best_iter, float(l2))


def _best_run(call: Call, draft: Draft, job: Job) -> tuple[State, Result]:
    if call.earlier:
        state = _resumed_state(call.settings, call.earlier, job)
        return state, train(job, state)
    runs = ((state, train(job, state)) for state in _start_states(call.settings, draft, job))
    if call.settings.n_init == 1:
        return next(runs)
    return min(runs, key=lambda run: watched_loss(job, run[1].state))


def _start_states(settings: Settings, draft: Draft, job: Job) -> Iterator[State]:
    rng, scale = np.random.default_rng(draft.seed), _jobs.input_scale(settings, job.data)
    tuning = Tuning(start_strength(settings.activation)) if settings.l2 == "auto" else Tuning()
    for _ in range(settings.n_init):
        weights = _network.start_weights(job.layout, settings.init, settings.dtype, rng, scale)
        yield State.starting_at(weights, int(rng.integers(2**62)))._replace(tuning=tuning)


def _resumed_state(settings: Settings, earlier: Model, job: Job) -> State:
    state, published = earlier.state, earlier.network.weights
    if not np.array_equal(published, state.model):  # the user has set coefs_ or intercepts_
        state = state._replace(parameters=State.starting_at(published, state.seed).parameters)
    if settings.l2 != "auto":
        state = state._replace(tuning=Tuning())
    return state if job.watch.adaptive else state._replace(rate_factor=1.0)


def _warn_if_troubled(tally: Tally, problem: Problem | None, n_rows: int) -> Tally:
    """Warn once, when a symptom has shown on enough rows in a run of calls."""
    troubled = tally.troubled_rows + n_rows if problem else 0
    if problem and tally.troubled_rows < problem.rows_needed <= troubled:
        warnings.warn(problem.message, ConvergenceWarning, stacklevel=5)
    return tally._replace(troubled_rows=troubled)
