"""The steps of ``fit`` and ``partial_fit``, from the caller's data to the fitted attributes.

``model`` is always a working copy of the estimator, so a step may fail at any point.
"""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from . import _kernels, _labels, _network, _params, _rows
from ._data import check_features, check_weights, require_some_weight
from ._diagnosis import Problem, diagnose
from ._estimator import working_copy
from ._inputs import Conditioner
from ._kernels import Layout, Rows, Rule, Watch
from ._standardizer import Standardizer
from ._threads import single_threaded_blas
from ._training import Job, Result, State, train, watched_loss
from ._typing import Array, Matrix


class _Table(NamedTuple):
    X: Matrix
    targets: Array
    weights: Array

    def weighted(self, class_factors: Array) -> Array:
        return np.asarray(self.weights * class_factors[self.targets[:, 0]])


def fit(model: Any, X: Any, y: Any, sample_weight: Any, given_validation: tuple[Any, ...]) -> None:
    """Train on a whole table."""
    _params.check_params(model)
    _params.check_validation_params(model, *given_validation)
    fresh = not (model.warm_start and hasattr(model, "coefs_"))
    table = _read(model, X, y, sample_weight, fresh)
    layout = _layout(model, table.X)
    table, held_out = _split(model, table, *given_validation)
    if fresh:
        _standardize(model, table, reset=True)
    factors = _count_classes(model, table, reset=True)
    weights = _weigh(table, factors)
    counts = _rows.as_counts(weights)
    with single_threaded_blas() as n_threads:
        inputs = _inputs(model, table.X, n_threads)
        data = _rows.for_fit(inputs, table.targets, counts, model.dtype, model.shuffle)
        job = _job(model, layout, data, float(weights.sum()), float(counts.sum()), n_threads)
        if held_out:
            inputs = inputs if held_out.X is table.X else _inputs(model, held_out.X, n_threads)
            counts = _rows.as_counts(_weigh(held_out, factors))
            rows = _rows.for_fit(inputs, held_out.targets, counts, model.dtype, shuffle=False)
            job = job._replace(validation=rows)
        model._troubled_rows = 0
        result = _train(model, job, fresh)
    for name in ("loss_curve_", "learning_rate_curve_", "validation_loss_curve_"):
        if getattr(model, name) is not None:  # the caller may hold on to the earlier lists
            setattr(model, name, list(getattr(model, name)))
    _record(model, job, result)


def partial_fit(model: Any, X: Any, y: Any, classes: Any, sample_weight: Any) -> None:
    """Train for one epoch on a chunk of a stream."""
    _params.check_params(model)
    fresh = not hasattr(model, "coefs_")
    if fresh:
        _params.check_stream_params(model)
        if classes is None and not _labels.is_matrix(y):
            raise ValueError("classes must be passed on the first call to partial_fit.")
    if classes is not None:
        classes = _labels.given_classes(classes, None if fresh else model.classes_)
    table = _read(model, X, y, sample_weight, fresh, classes)
    layout = _layout(model, table.X)
    _standardize(model, table, reset=fresh)
    factors = _count_classes(model, table, reset=fresh)
    if not (fresh or table.weighted(factors).any()):
        return
    # Against the whole stream's mean, so that a weight counts even in a chunk of one row.
    total = float(model._class_totals @ factors)
    weights = _weigh(table, factors) * (model._rows_seen / total)
    with single_threaded_blas() as n_threads:
        inputs = _inputs(model, table.X, n_threads)
        data = _rows.in_given_order(inputs, table.targets, weights, model.dtype)
        job = _job(model, layout, data, total, model._rows_seen, n_threads)
        result = _train(model, _for_chunk(model, job, fresh), fresh)
    _record(model, job, result)


def _read(
    model: Any, X: Any, y: Any, sample_weight: Any, fresh: bool, classes: Array | None = None
) -> _Table:
    """Check the data: against the fitted model or, if ``fresh``, to begin a new one."""
    X = check_features(model, X, reset=fresh)
    labels = _labels.check_labels(y, X.shape[0])
    weights = check_weights(sample_weight, X.shape[0])
    used = weights > 0
    if fresh:
        require_some_weight(weights)
        if classes is None:
            classes = _labels.find_classes(labels[used])
        elif labels.ndim == 2 and classes.tolist() != list(range(labels.shape[1])):
            raise ValueError("For a multilabel y, classes must be the column numbers or None.")
        _begin(model, classes, multilabel=labels.ndim == 2)
    _params.check_same_structure(model, model._structure)
    if model.multilabel_ and model.class_weight is not None:
        raise ValueError("class_weight does not apply to a multilabel y. Use sample_weight.")
    return _Table(X, _labels.encode(labels, model.classes_, model.multilabel_, used), weights)


def _begin(model: Any, classes: Array, multilabel: bool) -> None:
    model._structure = _params.structure(model)
    model._seed = model.random_state
    if not isinstance(model._seed, int | np.integer):
        model._seed = check_random_state(model.random_state).randint(2**31 - 1)
    model.classes_, model.multilabel_ = classes, multilabel
    model.activation_, model.squash_ = model._structure["activation"], model._structure["squash"]
    softmax = _labels.is_multiclass(model) and model.loss == "log_loss"
    model.out_activation_ = "softmax" if softmax else "sigmoid"
    model.loss_curve_, model.learning_rate_curve_, model._troubled_rows = [], [], 0
    model.validation_loss_curve_ = model.best_iter_ = model.standardizer_ = None


def _layout(model: Any, X: Matrix) -> Layout:
    n_outputs = len(model.classes_) if model.multilabel_ or _labels.is_multiclass(model) else 1
    return _network.make_layout(
        [X.shape[1], *model._structure["hidden_layer_sizes"], n_outputs],
        model.activation_,
        exclusive=_labels.is_multiclass(model),
        squared_error=bool(model.loss == "squared_error"),
        sparse=sparse.issparse(X),
    )


def _split(
    model: Any, table: _Table, X_val: Any, y_val: Any, weights_val: Any
) -> tuple[_Table, _Table | None]:
    """Return the training and the validation rows."""
    if not model.early_stopping:
        return table, None
    if X_val is None:
        X, targets, weights = table
        held = _rows.hold_out(targets, weights, model.validation_fraction, model._seed)
        return _Table(X, targets, weights * ~held), _Table(X, targets, weights * held)
    try:
        X_val = check_features(model, X_val, reset=False)
    except ValueError as error:
        raise ValueError(f"X_val cannot be used: {error}") from error
    if sparse.issparse(X_val) != sparse.issparse(table.X):
        raise ValueError("X and X_val must be both sparse or both dense.")
    labels = _labels.check_labels(y_val, X_val.shape[0], "y_val")
    weights = check_weights(weights_val, len(labels), "sample_weight_val")
    require_some_weight(weights, "sample_weight_val")
    targets = _labels.encode(labels, model.classes_, model.multilabel_, weights > 0, "y_val")
    return table, _Table(X_val, targets, weights)


def _standardize(model: Any, table: _Table, reset: bool) -> None:
    if not model.standardize:
        return
    standardizer = Standardizer() if reset else working_copy(model.standardizer_)
    standardizer._observe(table.X, table.weights, reset)
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(standardizer, name, getattr(model, name))
    model.standardizer_ = standardizer


def _count_classes(model: Any, table: _Table, reset: bool) -> Array:
    """Add the rows to the running totals, and return each class's weight.

    A multilabel target has no class weights, so only the sum of its totals matters.
    """
    if reset:
        model._rows_seen, model._class_totals = 0, np.zeros(len(model.classes_))
    totals = np.bincount(table.targets[:, 0], table.weights, len(model.classes_))
    model._rows_seen += int(np.count_nonzero(table.weights))
    model._class_totals = model._class_totals + totals
    return _labels.class_factors(model.class_weight, model.classes_, model._class_totals)


def _weigh(table: _Table, factors: Array) -> Array:
    weights = table.weighted(factors)
    require_some_weight(weights, "sample_weight times class_weight")
    return weights


def _inputs(model: Any, X: Matrix, n_threads: int) -> Any:
    conditioner = Conditioner.of(model.standardizer_, model.squash_, X.shape[1])
    return conditioner.inputs(X, model.dtype, n_threads)


def _job(
    model: Any, layout: Layout, data: Rows, total_weight: float, evidence: float, n_threads: int
) -> Job:
    """Translate the parameters, in the exact types that the kernels are compiled for.

    ``evidence`` is how many rows the data is worth, whatever the scale of its weights.
    """
    n_visits = len(data.visits)
    n_rows = float(max(total_weight, model._rows_seen))  # weights may sum to 1
    if model.l2 == "auto":
        shape = evidence, model.n_features_in_, len(model.classes_)
        decay = _params.auto_decay(*shape, _input_scale(model, data))
    else:
        decay = float(model.l2) / n_rows
    model.l2_ = decay * n_rows if model.l2 == "auto" else float(model.l2)
    rule = Rule(
        alpha=float(model.alpha),
        mc=float(model.mc),
        batch_size=_params.batch_rows(model, n_visits),
        shuffle=bool(model.shuffle),
        decay=decay,
        dropout=float(model.dropout),
        max_grad_norm=float(model.max_grad_norm or np.inf),
        full_step_rows=min(int(model.full_step_rows), n_visits),
        warmup_steps=int(model.warmup_steps),
        average_steps=int(model.average_steps),
    )
    goal = -1.0 if model.sse_goal is None else float(model.sse_goal) / n_rows
    adaptive = bool(model.schedule == "adaptive")
    watch = Watch(adaptive, np.inf, goal, *_params.patience_and_tol(model))
    epochs = _params.epoch_budget(model, n_visits, _network.n_weights(layout))
    nothing = data._replace(visits=data.visits[:0])
    return Job(layout, rule, watch, data, nothing, epochs, n_threads, bool(model.verbose))


def _input_scale(model: Any, data: Rows) -> float:
    """Return how small the inputs are; the defaults are set for z-scores, whose scale is 1."""
    return 1.0 if model.standardize else min(1.0, _rows.root_mean_square(data))


def _for_chunk(model: Any, job: Job, fresh: bool) -> Job:
    """Adapt a job to one epoch on rows that are only part of the data."""
    rule = job.rule._replace(full_step_rows=int(model.full_step_rows))
    # A chunk's own loss nearly always falls, so it may not raise the adaptive rate further.
    reached = 1.0 if fresh else max(1.0, model._state["rate_factor"])
    return job._replace(max_epochs=1, rule=rule, watch=job.watch._replace(max_rate_factor=reached))


def _train(model: Any, job: Job, fresh: bool) -> Result:
    states = _start_states(model, job) if fresh else [_resumed_state(model, job)]
    runs = ((state, train(job, state)) for state in states)
    if fresh and model.n_init > 1:
        start, result = min(runs, key=lambda run: watched_loss(job, run[1].state))
    else:
        start, result = next(runs)
    _warn_if_troubled(model, diagnose(job, start, result), len(job.data.visits))
    return result


def _warn_if_troubled(model: Any, problem: Problem | None, n_rows: int) -> None:
    """Warn once, when a symptom has shown on enough rows in a run of calls."""
    before = model._troubled_rows
    model._troubled_rows = before + n_rows if problem else 0
    if problem and before < problem.rows_needed <= model._troubled_rows:
        warnings.warn(problem.message, ConvergenceWarning, stacklevel=5)


def _start_states(model: Any, job: Job) -> Iterator[State]:
    rng, scale = np.random.default_rng(model._seed), _input_scale(model, job.data)
    for _ in range(model.n_init):
        weights = _network.start_weights(job.layout, model.init, model.dtype, rng, scale)
        yield State.starting_at(weights, int(rng.integers(2**62)))


def _resumed_state(model: Any, job: Job) -> State:
    state = State(**model._state)
    published = _network.pack(job.layout, model.coefs_, model.intercepts_, model.dtype, "The model")
    if not np.array_equal(published, state.model):  # the user has set coefs_ or intercepts_
        state = state._replace(parameters=State.starting_at(published, state.seed).parameters)
    return state if job.watch.adaptive else state._replace(rate_factor=1.0)


def _record(model: Any, job: Job, result: Result) -> None:
    """Publish a result. The curves grow in place, so that a stream's calls take constant time."""
    earlier_epochs, validated = len(model.loss_curve_), len(job.validation.visits) > 0
    model._state = result.state._asdict()
    model.coefs_, model.intercepts_ = _network.unpack(job.layout, result.state.model)
    model.n_iter_ = len(result.curves)
    model.stop_reason_ = {
        _kernels.RUNNING: "max_iter",
        _kernels.SSE_GOAL: "sse_goal",
        _kernels.NO_CHANGE: "early_stopping" if validated else "no_improvement",
    }[result.status]
    incoming = model.best_iter_ or earlier_epochs  # the epoch that a warm fit started from
    model.best_iter_ = (result.best_epoch or incoming) if validated else None
    if validated and model.validation_loss_curve_ is None:
        model.validation_loss_curve_ = [np.nan] * earlier_epochs
    losses, rates, validation_losses = result.curves.T.tolist()
    model.loss_curve_ += losses
    model.learning_rate_curve_ += rates
    if model.validation_loss_curve_ is not None:
        model.validation_loss_curve_ += validation_losses
