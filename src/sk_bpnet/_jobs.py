"""Translate settings and data into a job, in the types that the kernels are compiled for."""

import math
from typing import NamedTuple

import numpy as np

from . import _defaults, _network, _rows
from ._data import require_some_weight
from ._encoding import Encoder, Source
from ._heads import Head
from ._kernels.records import Layout, Rows, Rule, SparseInputs, Watch
from ._model import Tally
from ._penalty import Stages
from ._settings import Settings, Structure
from ._training import Job
from ._typing import Array


class Table(NamedTuple):
    """Checked rows."""

    source: Source
    targets: Array
    weights: Array


class Draft(NamedTuple):
    """The parts of a model that are settled before training."""

    seed: int
    encoder: Encoder
    head: Head
    tally: Tally


def layout_for(structure: Structure, encoder: Encoder, head: Head) -> Layout:
    """Lay out the network between an encoder and a head."""
    sizes = encoder.n_inputs, *structure.hidden_layer_sizes, head.n_outputs
    return _network.make_layout(sizes, structure.activation, head.link, head.loss, head.exclusive)


def table_job(settings: Settings, draft: Draft, table: Table, held_out: Table | None) -> Job:
    """Return the job of a ``fit``."""
    weights, _ = weigh(settings, draft, table)
    require_some_weight(weights, "sample_weight times class_weight")
    counts, data = _rows.as_counts(weights), _all_rows(settings, draft, table)
    keys = _rows.content_keys(data.inputs) if settings.shuffle or settings.l2 == "auto" else None
    data = _rows.for_fit(data, counts, keys if settings.shuffle else None)
    job = _job(settings, draft, data, float(weights.sum()), float(counts.sum()))
    del weights, counts  # on a long, narrow table each is a fair part of the memory
    if held_out:
        same = held_out.source is table.source
        job = job._replace(validation=_validation(settings, draft, held_out, data, same))
    if keys is None or settings.l2 != "auto":
        return job
    return _with_tuning(settings, draft, job, keys)


def chunk_job(
    settings: Settings, draft: Draft, table: Table, weighed: tuple[Array, float], rate_factor: float
) -> Job:
    """Return one epoch on rows that are only part of the data; ``weighed`` is from ``weigh``."""
    (weights, total), n_rows = weighed, draft.tally.n_rows
    require_some_weight(weights, "sample_weight times class_weight")
    # Against the whole stream's mean, so that a weight counts even in a chunk of one row.
    data = _rows.in_given_order(_all_rows(settings, draft, table), weights * (n_rows / total))
    job = _job(settings, draft, data, total, n_rows)
    rule = job.rule._replace(full_step_rows=settings.full_step_rows)
    # A chunk's own loss nearly always falls, so it may not raise the adaptive rate further.
    watch = job.watch._replace(max_rate_factor=max(1.0, rate_factor))
    return job._replace(max_epochs=1, rule=rule, watch=watch)


def weigh(settings: Settings, draft: Draft, table: Table) -> tuple[Array, float]:
    """Return the rows' weights with their classes', and that total over all the rows seen."""
    factors = draft.head.group_weights(settings.class_weight, draft.tally.group_totals)
    weights = table.weights * factors[draft.head.groups(table.targets)]
    return weights, float(draft.tally.group_totals @ factors)


def input_scale(settings: Settings, data: Rows) -> float:
    """Return how small the inputs are; the defaults are set for z-scores, whose scale is 1."""
    if settings.standardize:
        return 1.0
    return min(1.0, _rows.root_mean_square(data.inputs, data.visits))


def _all_rows(settings: Settings, draft: Draft, table: Table) -> Rows:
    """Return the inputs and the targets, with the weights and the visits still to come."""
    inputs = draft.encoder.inputs(table.source, settings.dtype)
    nothing = np.empty(0)
    return Rows(
        inputs, table.targets.astype(settings.dtype), nothing, nothing, draft.head.sse_weights
    )


def _validation(settings: Settings, draft: Draft, table: Table, data: Rows, same: bool) -> Rows:
    rows = data if same else _all_rows(settings, draft, table)
    if type(rows.inputs) is not type(data.inputs):
        raise ValueError("X and X_val must be both sparse or both dense.")
    weights, _ = weigh(settings, draft, table)
    require_some_weight(weights, "The validation rows' weight times class_weight")
    return _rows.for_fit(rows, _rows.as_counts(weights), None)


def _job(settings: Settings, draft: Draft, data: Rows, total_weight: float, evidence: float) -> Job:
    """``evidence`` is how many rows the data is worth, whatever the scale of its weights."""
    layout = layout_for(settings.structure, draft.encoder, draft.head)
    n_rows = float(max(total_weight, draft.tally.n_rows))  # weights may sum to 1
    if settings.l2 == "auto":
        shape = evidence, draft.encoder.header.n_features, draft.head.n_outputs
        decay = _defaults.auto_decay(*shape, input_scale(settings, data))
    else:
        decay = settings.l2 / n_rows
    unit = draft.head.largest_unit
    goal = -1.0 if settings.sse_goal is None else settings.sse_goal / n_rows / unit / unit
    adaptive = settings.schedule == "adaptive"
    watch = Watch(adaptive, np.inf, goal, *_defaults.patience_and_tol(settings))
    nothing, rule = data._replace(visits=data.visits[:0]), _rule(settings, data)
    epochs = _defaults.epoch_budget(settings, _needed_epochs(rule, layout, data, draft.head))
    return Job(layout, rule, decay, watch, data, nothing, epochs, bool(settings.verbose), n_rows)


def _rule(settings: Settings, data: Rows) -> Rule:
    n_visits = len(data.visits)
    return Rule(
        alpha=float(settings.alpha),
        mc=float(settings.mc),
        damped=settings.momentum == "damped",
        nesterov=settings.momentum == "nesterov",
        batch_size=_defaults.batch_rows(settings, n_visits, isinstance(data.inputs, SparseInputs)),
        shuffle=settings.shuffle,
        dropout=float(settings.dropout),
        max_grad_norm=float(settings.max_grad_norm or np.inf),
        full_step_rows=min(settings.full_step_rows, n_visits),
        warmup_steps=settings.warmup_steps,
        average_steps=settings.average_steps,
    )


def _needed_epochs(rule: Rule, layout: Layout, data: Rows, head: Head) -> int:
    n_weights = _network.n_weights(layout)
    return _defaults.auto_epochs(rule, len(data.visits), n_weights, head.evidence_per_row)


def _with_tuning(settings: Settings, draft: Draft, job: Job, keys: Array) -> Job:
    """Plan the stages in which ``l2="auto"`` is fitted to the table."""
    head, data = draft.head, job.data
    needed = _needed_epochs(job.rule, job.layout, data, head)
    if job.validates:
        judges, visits, n_judged = job.validation, data.visits, math.inf
        groups = np.arange(len(judges.visits))
    else:
        held, groups, visits = _rows.set_aside(data.visits, keys, head.strata(data.targets))
        judges = data._replace(visits=held)
        n_judged = _defaults.judged_stages(needed, groups.max(initial=-1) + 1)
    stages = Stages(
        epochs=_defaults.stage_epochs(needed),
        n_judged=n_judged,
        visits=visits,
        judges=judges,
        groups=groups,
        enough_judges=_defaults.enough_judges(head.evidence_per_row),
        least_noise=head.least_noise,
        start=_defaults.start_strength(settings.activation),
        sharing=_defaults.sharing(len(data.visits), draft.encoder.header.n_features),
    )
    imbalance = _rows.imbalance(data, keys, head.groups(data.targets))
    return job._replace(stages=stages, decay=_defaults.decay_for_imbalance(job.decay, imbalance))
