"""The rows of an epoch: how often each is taken, and with what weight."""

from typing import NamedTuple

import numpy as np

from .._kernels.records import DenseInputs, Inputs, Rows
from .._model.heads import Head
from .._model.real_head import Real
from .._parameters.settings import Settings
from .._typing import Array
from .._validation.weights import as_counts
from .folds import Folds
from .preparation import Sampled


class Epoch(NamedTuple):
    """The rows of an epoch."""

    data: Rows
    folds: Folds | None  # of its samples
    mean_count: float  # the mean weight, where a typical row has 1


def epoch_of(rows: Sampled, head: Head, factors: Array, settings: Settings) -> Epoch:
    """Weigh the rows, with ``factors`` on their classes."""
    weights = rows.weights * factors[head.groups(rows.targets)]
    if settings.shuffle:
        samples, folds, mean_count = _in_parts(rows, weights, head, settings)
    else:
        samples, folds, mean_count = _in_given_order(rows, weights)
    weights /= weights[samples].mean()
    return Epoch(as_rows(rows.features, rows.targets, weights, samples, head), folds, mean_count)


def _in_parts(
    rows: Sampled, weights: Array, head: Head, settings: Settings
) -> tuple[Array, Folds | None, float]:
    """Take a heavy row or a huge target in parts, lest it swamp a batch; share out its weight."""
    counts = as_counts(weights[rows.samples])
    repeats, mean_count = _repeats(counts, rows, head, settings), float(counts.mean())
    weights[rows.samples] = counts / np.maximum(repeats, 1)
    del counts  # on a long, narrow table they are a fair part of the memory
    if (repeats == 1).all():
        return rows.samples, rows.folds, mean_count
    return *_taken(rows, np.arange(len(repeats)).repeat(repeats)), mean_count


def _in_given_order(rows: Sampled, weights: Array) -> tuple[Array, Folds | None, float]:
    """Take each row once, and give it the weight of all its samples."""
    counts, position_of = as_counts(weights[rows.samples]), np.zeros(len(weights), np.intp)
    weights[:] = np.bincount(rows.samples, counts, len(weights))
    position_of[rows.samples] = np.arange(len(rows.samples))
    positions = position_of[rows.given_order[weights[rows.given_order] > 0]]
    return *_taken(rows, positions), float(counts.mean())


def _taken(rows: Sampled, positions: Array) -> tuple[Array, Folds | None]:
    return rows.samples[positions], rows.folds and rows.folds.take(positions)


def _repeats(counts: Array, rows: Sampled, head: Head, settings: Settings) -> Array:
    repeats: Array = np.maximum(np.rint(counts), counts > 0)
    if settings.max_grad_norm and isinstance(head, Real):
        repeats *= head.n_parts(rows.targets)[rows.samples]
    return repeats.astype(np.int32)


def as_rows(inputs: Inputs, targets: Array, weights: Array, samples: Array, head: Head) -> Rows:
    """Put rows into the types that the kernels are compiled for."""
    dtype = (inputs.values if isinstance(inputs, DenseInputs) else inputs.data).dtype
    samples = np.ascontiguousarray(samples)
    return Rows(
        inputs,
        targets.astype(dtype),
        weights.astype(dtype),
        samples,
        head.sse_weights,
        head.loss_parameters,
    )
