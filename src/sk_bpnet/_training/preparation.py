"""From a table that has been read to the rows that training takes."""

from typing import NamedTuple

import numpy as np

from .._encoding import Encoder, Source, TableEncoder
from .._encoding.level_means import Outcomes
from .._kernels.records import DenseInputs, Inputs
from .._model.heads import Head
from .._parameters.settings import Settings
from .._typing import Array
from .._validation.cells import Kind
from .._validation.weights import repeats_of
from . import folds, sampling
from .checkpoint import Seen
from .copies import find_copies
from .folds import Folds
from .trend import Trend


class Table(NamedTuple):
    """Checked rows."""

    source: Source
    y: Array
    targets: Array  # what the members are to learn of it
    weights: Array
    groups: Array | None = None


class Setup(NamedTuple):
    """The parts of a model that are settled before training."""

    seed: int
    encoder: Encoder
    head: Head
    seen: Seen
    trend: Trend | None = None  # which the encoder and the head above know nothing of
    published_head: Head | None = None  # under a trend, that of the whole targets


class Sampled(NamedTuple):
    """A scaled table, and its samples: each row as often as it was seen, in content order."""

    features: Inputs
    targets: Array
    weights: Array  # of one sample of each row
    samples: Array
    given_order: Array  # the rows, if they are not to be shuffled
    folds: Folds | None = None
    evidence: float = 0.0  # the number of distinct rows


def sampled(settings: Settings, setup: Setup, table: Table) -> Sampled:
    """Scale a table and order its rows; and deal them into folds if anything needs that."""
    features, repeats = (
        setup.encoder.scaled(table.source, settings.dtype),
        repeats_of(table.weights),
    )
    keys = sampling.content_keys(features)
    samples = sampling.by_content(keys, table.targets, table.groups, repeats)
    weights = table.weights / np.maximum(repeats, 1)
    given_order = samples[:0] if settings.shuffle else repeats.nonzero()[0]
    rows = Sampled(features, table.targets, weights, samples, given_order, None, len(samples))
    if "auto" not in (settings.l2, settings.hidden_layer_sizes) and not isinstance(
        setup.encoder, TableEncoder
    ):
        return rows
    groups = _groups(setup.encoder, rows, keys, table.groups)
    del keys  # on a long, narrow table they are a fair part of the memory
    strata, times = setup.head.strata(table.targets)[samples], _times(setup.encoder, rows)
    evidence = float(len(samples))
    if groups.max() + 1 < len(samples):
        evidence = folds.evidence_in(groups, _unit_targets(setup.head, table.targets[samples]))
    return rows._replace(folds=folds.deal(groups, strata, times, setup.seed), evidence=evidence)


def _groups(encoder: Encoder, rows: Sampled, keys: Array, given: Array | None) -> Array:
    """Return the number of each sample's group."""
    if given is not None:
        return folds.in_order_of_appearance(given[rows.samples])
    if not isinstance(rows.features, DenseInputs):
        return np.asarray(sampling.starts_of_runs(keys[rows.samples]).cumsum() - 1)
    scaled = rows.features.values
    is_category, n_derived = np.zeros(scaled.shape[1], bool), 0
    if isinstance(encoder, TableEncoder):
        is_category = encoder.schema.is_category
        n_derived = len(is_category) - len(encoder.schema.columns)
    copies = find_copies(scaled, is_category, rows.targets, rows.samples, n_derived)
    return np.arange(len(rows.samples), dtype=np.int32) if copies is None else copies


def _times(encoder: Encoder, rows: Sampled) -> Array | None:
    """Return the samples' values in the first column of dates."""
    if isinstance(encoder, TableEncoder) and isinstance(rows.features, DenseInputs):
        for j, column in enumerate(encoder.schema.columns):
            if column.kind is Kind.DATE:
                return np.asarray(rows.features.values[rows.samples, j])
    return None


def _unit_targets(head: Head, targets: Array) -> Array:
    """Return a column of targets for each output unit."""
    return np.asarray(targets == np.arange(head.n_outputs)) if head.exclusive else targets


def with_level_means(setup: Setup, rows: Sampled) -> tuple[Setup, Sampled]:
    """Append the level means. Repeats of a row may get different ones, so each becomes a row."""
    encoder, samples = setup.encoder, rows.samples
    if not (isinstance(encoder, TableEncoder) and encoder.wants_level_means):
        return setup, rows
    assert isinstance(rows.features, DenseInputs)
    assert rows.folds
    scaled, targets, weights = rows.features.values, rows.targets[samples], rows.weights[samples]
    # Not in blocks of time, or a level that lives in one block would never see a mean.
    numbers = folds.deal(rows.folds.groups, setup.head.strata(targets), None, setup.seed).numbers
    outcomes = Outcomes(_unit_targets(setup.head, targets), weights, numbers)
    encoder, means = encoder.with_level_means(scaled, samples, outcomes)
    features = rows.features._replace(
        values=np.hstack([scaled.take(samples, axis=0), *means], dtype=scaled.dtype)
    )
    given_order = samples.argsort(kind="stable") if len(rows.given_order) else rows.given_order
    own = Sampled(features, targets, weights, np.arange(len(samples)), given_order)
    return setup._replace(encoder=encoder), own._replace(folds=rows.folds, evidence=rows.evidence)
