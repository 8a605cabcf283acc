"""Translate settings and data into a job, in the types that the kernels are compiled for."""

import math
from typing import NamedTuple

import numpy as np

from .._encoding import Encoder, Source
from .._kernels.records import Layout, Rows, Rule, SparseInputs, Watch
from .._model import network
from .._model.heads import Head
from .._parameters.settings import Settings, Structure
from .._typing import Array
from .._validation.weights import as_counts, require_some_weight
from . import defaults, sampling
from .checkpoint import Seen
from .penalty import Stages
from .trainer import Job


class Table(NamedTuple):
    """Checked rows."""

    source: Source
    targets: Array
    weights: Array


class Setup(NamedTuple):
    """The parts of a model that are settled before training."""

    seed: int
    encoder: Encoder
    head: Head
    seen: Seen


def layout_for(structure: Structure, encoder: Encoder, head: Head) -> Layout:
    """Lay out the network between an encoder and a head."""
    sizes = encoder.n_inputs, *structure.hidden_layer_sizes, head.n_outputs
    return network.make_layout(sizes, structure.activation, head.link, head.loss, head.exclusive)


def table_job(settings: Settings, setup: Setup, table: Table, held_out: Table | None) -> Job:
    """Return the job of a ``fit``."""
    weights, _ = weigh(settings, setup, table)
    require_some_weight(weights, "sample_weight times class_weight")
    counts, data = as_counts(weights), _all_rows(settings, setup, table)
    keys = sampling.content_keys(data.inputs) if settings.shuffle or settings.l2 == "auto" else None
    data = sampling.for_fit(data, counts, keys if settings.shuffle else None)
    job = _job(settings, setup, data, float(weights.sum()), float(counts.sum()))
    del weights, counts  # on a long, narrow table each is a fair part of the memory
    if held_out:
        same = held_out.source is table.source
        job = job._replace(validation=_validation(settings, setup, held_out, data, same))
    if keys is None or settings.l2 != "auto":
        return job
    return _with_tuning(settings, setup, job, keys)


def chunk_job(
    settings: Settings, setup: Setup, table: Table, weighed: tuple[Array, float], rate_factor: float
) -> Job:
    """Return one epoch on rows that are only part of the data; ``weighed`` is from ``weigh``."""
    (weights, total), n_rows = weighed, setup.seen.n_rows
    require_some_weight(weights, "sample_weight times class_weight")
    # Against the whole stream's mean, so that a weight counts even in a chunk of one row.
    data = sampling.in_given_order(_all_rows(settings, setup, table), weights * (n_rows / total))
    job = _job(settings, setup, data, total, n_rows)
    rule = job.rule._replace(full_step_rows=settings.full_step_rows)
    # A chunk's own loss nearly always falls, so it may not raise the adaptive rate further.
    watch = job.watch._replace(max_rate_factor=max(1.0, rate_factor))
    return job._replace(max_epochs=1, rule=rule, watch=watch)


def weigh(settings: Settings, setup: Setup, table: Table) -> tuple[Array, float]:
    """Return the rows' weights with their classes', and that total over all the rows seen."""
    factors = setup.head.group_weights(settings.class_weight, setup.seen.group_totals)
    weights = table.weights * factors[setup.head.groups(table.targets)]
    return weights, float(setup.seen.group_totals @ factors)


def input_scale(settings: Settings, data: Rows) -> float:
    """Return how small the inputs are; the defaults are set for z-scores, whose scale is 1."""
    if settings.standardize:
        return 1.0
    return min(1.0, sampling.root_mean_square(data.inputs, data.sample_indices))


def _all_rows(settings: Settings, setup: Setup, table: Table) -> Rows:
    """Return the inputs and the targets, with the weights and the sample_indices still to come."""
    inputs = setup.encoder.inputs(table.source, settings.dtype)
    nothing = np.empty(0)
    targets, head = table.targets.astype(settings.dtype), setup.head
    return Rows(inputs, targets, nothing, nothing, head.sse_weights, head.loss_parameters)


def _validation(settings: Settings, setup: Setup, table: Table, data: Rows, same: bool) -> Rows:
    rows = data if same else _all_rows(settings, setup, table)
    if type(rows.inputs) is not type(data.inputs):
        raise ValueError("X and X_val must be both sparse or both dense.")
    weights, _ = weigh(settings, setup, table)
    require_some_weight(weights, "The validation rows' weight times class_weight")
    return sampling.for_fit(rows, as_counts(weights), None)


def _job(settings: Settings, setup: Setup, data: Rows, total_weight: float, evidence: float) -> Job:
    """``evidence`` is how many rows the data is worth, whatever the scale of its weights."""
    layout = layout_for(settings.structure, setup.encoder, setup.head)
    n_rows = float(max(total_weight, setup.seen.n_rows))  # weights may sum to 1
    if settings.l2 == "auto":
        shape = evidence, setup.encoder.header.n_features, setup.head.n_outputs
        decay = defaults.auto_decay(*shape, input_scale(settings, data))
    else:
        decay = settings.l2 / n_rows
    unit = setup.head.largest_scale
    goal = -1.0 if settings.sse_goal is None else settings.sse_goal / n_rows / unit / unit
    adaptive = settings.schedule == "adaptive"
    watch = Watch(adaptive, np.inf, goal, *defaults.patience_and_tol(settings))
    nothing, rule = data._replace(sample_indices=data.sample_indices[:0]), _rule(settings, data)
    epochs = defaults.epoch_budget(settings, _needed_epochs(rule, layout, data, setup.head))
    return Job(layout, rule, decay, watch, data, nothing, epochs, bool(settings.verbose), n_rows)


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


def _needed_epochs(rule: Rule, layout: Layout, data: Rows, head: Head) -> int:
    n_weights = network.n_weights(layout)
    return defaults.auto_epochs(rule, len(data.sample_indices), n_weights, head.evidence_per_row)


def _with_tuning(settings: Settings, setup: Setup, job: Job, keys: Array) -> Job:
    """Plan the stages in which ``l2="auto"`` is fitted to the table."""
    head, data = setup.head, job.data
    needed = _needed_epochs(job.rule, job.layout, data, head)
    if job.validates:
        holdout, sample_indices, n_holdout_stages = job.validation, data.sample_indices, math.inf
        groups = np.arange(len(holdout.sample_indices))
    else:
        held, groups, sample_indices = sampling.set_aside(
            data.sample_indices, keys, head.strata(data.targets)
        )
        holdout = data._replace(sample_indices=held)
        n_holdout_stages = defaults.holdout_stages(needed, groups.max(initial=-1) + 1)
    stages = Stages(
        epochs=defaults.stage_epochs(needed),
        n_holdout_stages=n_holdout_stages,
        sample_indices=sample_indices,
        holdout=holdout,
        groups=groups,
        enough_rows=defaults.enough_rows(head.evidence_per_row),
        deltas=head.deltas,
        least_noise=head.least_noise,
        start=defaults.start_strength(settings.activation),
        sharing=defaults.sharing(len(data.sample_indices), setup.encoder.header.n_features),
    )
    imbalance = sampling.imbalance(data, keys, head.groups(data.targets))
    return job._replace(stages=stages, decay=defaults.decay_for_imbalance(job.decay, imbalance))
