"""Translate settings and data into a job."""

import numpy as np

from .._encoding import TableEncoder
from .._encoding.inputs import Budget
from .._kernels.records import DenseInputs, Rows, Rule, SparseInputs, Watch
from .._model import network
from .._model.model import layout_for
from .._parameters.settings import Settings
from .._typing import Array
from .._validation.weights import repeats_of, require_some_weight
from . import defaults, folds, sampling
from .epoch import as_rows, epoch_of
from .folds import Folds
from .job import Job, Shape, Stages
from .preparation import Sampled, Setup, Table

_ALL_WEIGHTS = "sample_weight times class_weight"


def with_inputs(settings: Settings, setup: Setup, rows: Sampled, shape: Shape) -> Setup:
    """Plan a new model's inputs, if its encoder has a choice."""
    encoder, head = setup.encoder, setup.head
    if not isinstance(encoder, TableEncoder):
        return setup
    assert isinstance(rows.features, DenseInputs)
    budget = Budget(
        head.evidence_per_row * rows.evidence if shape.has_bins else 0,
        head.n_outputs if head.exclusive else 1,
        (*shape.hidden_sizes, head.n_outputs)[0],
    )
    idle = encoder.idle_categories if rows.folds else []  # a stream has tried no means
    scaled = rows.features.values
    encoder = encoder.with_inputs(scaled, rows.samples, budget, settings.standardize, idle)
    return setup._replace(encoder=encoder)


def first_chunk(settings: Settings, setup: Setup, table: Table) -> Sampled:
    """Return what a stream's inputs are planned from."""
    samples = np.arange(len(table.weights)).repeat(repeats_of(table.weights).astype(np.intp))
    features = setup.encoder.scaled(table.source, settings.dtype)
    return Sampled(features, table.targets, table.weights, samples, samples, None, len(samples))


def table_job(
    settings: Settings, setup: Setup, rows: Sampled, shape: Shape, validation: Table | None
) -> Job:
    """Return the job of a ``fit``. It overwrites the scaled features."""
    factors, total = _class_factors(settings, setup)
    require_some_weight(np.array([total]), _ALL_WEIGHTS)
    if isinstance(setup.encoder, TableEncoder) and isinstance(rows.features, DenseInputs):
        rows = rows._replace(features=setup.encoder.located(rows.features.values))
    data, own_folds, mean_count = epoch_of(rows, setup.head, factors, settings)
    job = _job(settings, setup, shape, data, total, mean_count * rows.evidence)
    if validation:
        job = job._replace(validation=_validation(settings, setup, validation, data))
    if own_folds and settings.l2 == "auto":
        job = _with_stages(settings, setup, job, shape, own_folds, rows.evidence)
    if settings.max_iter != "auto":
        return job._replace(max_epochs=settings.max_iter)
    if job.stages and job.stages.fewest and not job.validates:
        return job._replace(max_epochs=None)
    needed = _lengths(job, setup, shape).usual
    return job._replace(max_epochs=needed * (defaults.PATIENT_FACTOR if job.validates else 1))


def chunk_job(
    settings: Settings, setup: Setup, table: Table, shape: Shape, rate_factor: float
) -> Job:
    """Return one epoch on rows that are only part of the data."""
    total, n_rows = _class_factors(settings, setup)[1], setup.seen.n_rows
    weights = row_weights(settings, setup, table)
    require_some_weight(weights, _ALL_WEIGHTS)
    # Against the whole stream's mean, so that a weight counts even in a chunk of one row.
    data = _in_given_order(settings, setup, table, weights * (n_rows / total))
    job = _job(settings, setup, shape, data, total, n_rows)
    rule = job.rule._replace(full_step_rows=settings.full_step_rows)
    # A chunk's own loss nearly always falls, so it may not raise the adaptive rate further.
    watch = job.watch._replace(
        max_rate_factor=max(1.0, rate_factor), mean_sse_goal=-1.0, patience=np.inf
    )
    return job._replace(rule=rule, watch=watch)


def row_weights(settings: Settings, setup: Setup, table: Table) -> Array:
    """Return the rows' weights times their classes'."""
    factors = _class_factors(settings, setup)[0]
    return np.asarray(table.weights * factors[setup.head.groups(table.targets)])


def _class_factors(settings: Settings, setup: Setup) -> tuple[Array, float]:
    """Return each class's weight, and with those the total weight of all the rows seen."""
    factors = setup.head.group_weights(settings.class_weight, setup.seen.group_totals)
    return factors, float(setup.seen.group_totals @ factors)


def _in_given_order(settings: Settings, setup: Setup, table: Table, weights: Array) -> Rows:
    inputs = setup.encoder.inputs(table.source, settings.dtype)
    return as_rows(inputs, table.targets, weights, weights.nonzero()[0].copy(), setup.head)


def _validation(settings: Settings, setup: Setup, table: Table, data: Rows) -> Rows:
    weights = row_weights(settings, setup, table)
    require_some_weight(weights, "The validation rows' weight times class_weight")
    rows = _in_given_order(settings, setup, table, weights / weights[weights > 0].mean())
    if type(rows.inputs) is not type(data.inputs):
        raise ValueError("X and X_val must be both sparse or both dense.")
    return rows


def _job(
    settings: Settings, setup: Setup, shape: Shape, data: Rows, total_weight: float, evidence: float
) -> Job:
    """Return one epoch. ``evidence`` is how many rows the data is worth, whatever its weights."""
    encoder, head, input_size = setup.encoder, setup.head, _input_size(settings, setup, data)
    layout = layout_for(encoder, shape.hidden_sizes, settings.activation, head)
    n_rows = float(max(total_weight, setup.seen.n_rows))  # weights may sum to 1
    if settings.l2 == "auto":
        size = min(input_size, 1.0)
        decay = defaults.auto_decay(evidence, encoder.header.n_features, head.n_outputs, size)
    else:
        decay = settings.l2 / n_rows
    scale = head.largest_scale
    goal = -1.0 if settings.sse_goal is None else settings.sse_goal / n_rows / scale / scale
    adaptive = settings.schedule == "adaptive"
    watch = Watch(adaptive, np.inf, goal, *defaults.patience_and_tol(settings))
    is_bin = encoder.plan.is_bin if isinstance(encoder, TableEncoder) else None
    nothing, rule = data._replace(sample_indices=data.sample_indices[:0]), _rule(settings, data)
    return Job(
        layout,
        rule,
        decay,
        watch,
        data,
        nothing,
        1,
        bool(settings.verbose),
        n_rows,
        input_size,
        is_bin,
    )


def _input_size(settings: Settings, setup: Setup, data: Rows) -> float:
    """Return how large the inputs are; the defaults are set for z-scores, whose size is 1."""
    if settings.standardize:
        return 1.0
    if isinstance(setup.encoder, TableEncoder):
        return setup.encoder.plan.typical_size
    return sampling.root_mean_square(data.inputs, data.sample_indices)


def _rule(settings: Settings, data: Rows) -> Rule:
    n_samples = len(data.sample_indices)
    return Rule(
        alpha=float(settings.alpha),
        mc=float(settings.mc),
        damped=settings.momentum == "damped",
        nesterov=settings.momentum == "nesterov",
        batch_size=defaults.batch_rows(settings, n_samples, isinstance(data.inputs, SparseInputs)),
        shuffle=settings.shuffle,
        dropout=float(settings.dropout),
        max_grad_norm=float(settings.max_grad_norm or np.inf),
        full_step_rows=min(settings.full_step_rows, n_samples),
        warmup_steps=settings.warmup_steps,
        average_steps=settings.average_steps,
    )


def _lengths(job: Job, setup: Setup, shape: Shape) -> defaults.Lengths:
    n_weights = shape.n_networks * network.n_weights(job.layout)
    row_work = shape.n_networks * network.row_work(job.layout, setup.encoder.header.n_features)
    n_samples = len(job.data.sample_indices)
    evidence, is_lone = setup.head.evidence_per_row, shape.n_networks == 1
    return defaults.lengths(job.rule, n_samples, n_weights, row_work, evidence, is_lone)


def _with_stages(
    settings: Settings, setup: Setup, job: Job, shape: Shape, own_folds: Folds, evidence: float
) -> Job:
    """Plan the stages. They ignore ``max_iter``, so that resuming stays exact."""
    encoder, head, samples = setup.encoder, setup.head, job.data.sample_indices
    needed, _, longest = _lengths(job, setup, shape)
    epochs = max(1, round(needed / defaults.staged_epochs(1, defaults.HOLDOUT_STAGES)))
    fewest = min(defaults.HOLDOUT_STAGES, (needed + 1) // 2)
    # A user who asks to stop for want of progress is not kept waiting.
    most = (
        longest / defaults.STAGES_PER_HOLDOUT_STAGE / epochs if job.watch.patience == np.inf else 0
    )
    n_held = own_folds.n_groups_to_hold * min(shape.n_networks / folds.N_HOLDOUTS, 1)
    stages = Stages(
        epochs=epochs,
        fewest=fewest if job.validates or n_held >= defaults.FEWEST_HELD else 0,
        most=max(fewest, round(most)),
        folds=None if job.validates else own_folds,
        enough_rows=defaults.enough_rows(head.evidence_per_row),
        least_noise=head.least_noise,
        start=defaults.start_strength(settings.activation),
        sharing=defaults.sharing(evidence, encoder.header.n_features),
        kindred=encoder.plan.kindred if isinstance(encoder, TableEncoder) else None,
    )
    classes = head.groups(job.data.targets)[samples]
    imbalance = folds.imbalance(job.data.weights[samples], own_folds.groups, classes)
    return job._replace(stages=stages, decay=defaults.decay_for_imbalance(job.decay, imbalance))
