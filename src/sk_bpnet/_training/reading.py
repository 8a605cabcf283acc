"""Check the caller's data, to begin a model or against an earlier one."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._encoding import Source, TableEncoder, learn_numbers, learn_table
from .._model.heads import Head
from .._parameters.settings import Settings, check_same_structure
from .._typing import Array
from .._validation.groups import check_groups
from .._validation.table import open_table
from .._validation.weights import check_weights, require_some_weight
from .checkpoint import Checkpoint
from .detrending import without_trend
from .folds import validation_split
from .preparation import Setup, Table
from .streams import no_rows


class Examples(NamedTuple):
    """Rows as the caller gave them."""

    X: object
    y: object
    weights: object
    groups: object = None


class Call(NamedTuple):
    """Who asks for a training."""

    owner: str  # the estimator's name, for messages
    settings: Settings
    head_type: type[Head]
    earlier: Checkpoint | None  # the model to go on from


def check_validation(settings: Settings, validation: Examples) -> None:
    """Refuse validation rows that are incomplete or would not be used."""
    X, y, weights, _ = validation
    if (X is None) != (y is None) or (X is None and weights is not None):
        raise ValueError(
            "X_val and y_val must be given together, and sample_weight_val needs both."
        )
    if X is not None and not settings.early_stopping:
        raise ValueError("X_val and y_val are only used with early_stopping=True.")


def read(
    call: Call,
    examples: Examples,
    *,
    classes: Array | None = None,
    splits: bool = False,
    streams: bool = False,
) -> tuple[Setup, Table, Table | None]:
    """Return what is settled, the rows to train on, and any that ``splits`` sets aside."""
    settings, earlier = call.settings, call.earlier
    X, header, n_rows = open_table(examples.X)
    y, weights = _read_outcomes(call, examples, n_rows, "")
    groups = check_groups(examples.groups, n_rows)
    if not (earlier and streams):
        require_some_weight(weights)
    if earlier:
        check_same_structure(settings, earlier.structure)
        earlier.model.encoder.header.check(header, call.owner)
        setup, source = _resumed_setup(earlier, streams), earlier.model.encoder.read(X)
        left = without_trend(setup.head, setup.trend, source, y, "y")
        seed, head = setup.seed, _resumed_head(setup.head, left, weights, streams)
    else:
        seed, head, left = _seed(settings), call.head_type.begin(settings, y, weights, classes), y
    targets, held = head.encode(left, weights > 0, "y"), np.zeros(len(y), bool)
    if splits:
        held = validation_split(
            head.strata(targets), weights, groups, settings.validation_fraction, seed
        )
    own = weights * ~held if splits else weights
    if earlier:
        setup = setup._replace(head=head)
        if streams:
            setup, source = _after_chunk(setup, earlier, X, source, own)
    else:
        is_raw = settings.encoding == "auto" and not sparse.issparse(X)
        encoder, source = (learn_table if is_raw else learn_numbers)(settings, X, header, own)
        setup = Setup(seed, encoder, head, no_rows(head))
    held_out = Table(source, y, targets, weights * held) if splits else None
    return setup, Table(source, y, targets, own, groups), held_out


def _resumed_setup(earlier: Checkpoint, streams: bool) -> Setup:
    """Return the earlier model as its members know it. A ``fit`` meets its totals anew."""
    model, output = earlier.model, earlier.output.settled if streams else earlier.output
    encoder, head = output.members_encoder(model.encoder), model.head if output.trend else None
    return Setup(earlier.seed, encoder, output.head, earlier.seen, output.trend, head)


def _after_chunk(
    setup: Setup, earlier: Checkpoint, X: object, source: Source, weights: Array
) -> tuple[Setup, Source]:
    """Let a stream's chunk add levels, which changes their codes, and move the scales."""
    encoder = setup.encoder
    if isinstance(encoder, TableEncoder):
        width = (*earlier.committee.hidden_sizes, setup.head.n_outputs)[0]
        encoder, source = encoder.with_new_levels(X, source, weights, width)
    return setup._replace(encoder=encoder.after(source, weights)), source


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


def read_validation(call: Call, setup: Setup, validation: Examples) -> Table:
    """Read the rows that ``early_stopping`` is to watch."""
    try:
        X, header, n_rows = open_table(validation.X)
        setup.encoder.header.check(header, call.owner)
        source = setup.encoder.read(X)
    except ValueError as error:
        raise ValueError(f"X_val cannot be used: {error}") from error
    y, weights = _read_outcomes(call, validation, n_rows, "_val")
    require_some_weight(weights, "sample_weight_val")
    left = without_trend(setup.head, setup.trend, source, y, "y_val")
    return Table(source, y, setup.head.encode(left, weights > 0, "y_val"), weights)


def _seed(settings: Settings) -> int:
    if isinstance(settings.random_state, int):
        return settings.random_state
    return int(check_random_state(settings.random_state).randint(2**31 - 1))
