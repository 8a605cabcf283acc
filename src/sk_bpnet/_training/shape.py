"""How wide the networks of a committee are, how many, and whether numbers get bins.

On most real tables a narrow network is as accurate as a wide one, and several of them are better.
Width pays where there is much to learn, which a short pilot training shows. A second pilot finds
the tables whose target is smooth, where bins only add noise.
"""

from typing import Any

import numpy as np

from .._encoding import Encoder, TableEncoder
from .._encoding.bins import afforded_bins
from .._kernels.records import DenseInputs
from .._model.heads import Head
from .._model.real_head import Real
from .._parameters.settings import Settings
from . import plan
from .initialization import new_committees
from .job import Shape
from .preparation import Sampled, Setup
from .trainer import train

_NARROW, _MEDIUM, _WIDE = Shape((16, 16), 4), Shape((32, 32), 4), Shape((96, 64), 2)
# For rows that give no pilot: sparse ones, whose steps cost mostly their update, and streams.
_LONE = Shape((128, 80), 1)
_MANY_OUTPUTS = 7
_CROWDED_OUTPUTS = 30  # too many for the pilot's narrow layers, which would seem to have finished
_FEW_ROWS = 2000  # on fewer, width loses as often as it wins
_FEWEST_ROWS = 400  # but a smooth table gains from it from so many on
_MANY_ROWS = 200_000  # they teach far more than the pilot's share of them shows
_PILOT, _PILOT_STAGES, _PILOT_SAMPLES = _NARROW._replace(n_networks=2), 3, 2**14
_STILL_FALLING = 0.08  # the share of the held-out loss that goes after the pilot's first stage
_SMOOTH_FALLING = 0.02  # without bins, width costs little
_SMOOTH_STAGES = 5  # without bins a network starts more slowly, and a stage costs less
_MOSTLY_EVEN = 0.5  # on tables of skewed or stepped columns, the second pilot misleads
# The pilot has its own settings, so that the candidates of a search all get the same shape.
_PILOT_SETTINGS: dict[str, Any] = {
    "activation": "relu",
    "alpha": 0.6,
    "mc": 0.8,
    "momentum": "damped",
    "batch_size": "auto",
    "schedule": "constant",
    "max_iter": "auto",
    "sse_goal": None,
    "l2": "auto",
    "dropout": 0.0,
    "class_weight": None,
    "early_stopping": False,
    "n_iter_no_change": None,
    "tol": None,
    "max_grad_norm": 0.5,
    "full_step_rows": 32,
    "warmup_steps": 10,
    "average_steps": 500,
    "init": "fan_in",
    "shuffle": True,
    "verbose": False,
}


def shape_for(settings: Settings, setup: Setup, rows: Sampled | None) -> Shape:
    """Return what the user has given, and choose the rest; a stream has no ``rows`` to go by."""
    sizes, count = settings.hidden_layer_sizes, settings.n_networks
    shape = _automatic(settings, setup, rows) if sizes == "auto" else Shape(sizes, 1)
    return shape if count == "auto" else shape._replace(n_networks=count)


def _automatic(settings: Settings, setup: Setup, rows: Sampled | None) -> Shape:
    if rows is None or not isinstance(rows.features, DenseInputs):
        return _LONE
    if setup.head.n_outputs >= _CROWDED_OUTPUTS:
        return _LONE
    if _has_many_outputs(setup.head):
        return _by_pilots(settings, setup, rows, _WIDE, rows.evidence >= _FEW_ROWS)
    if rows.evidence >= _FEW_ROWS:
        return _by_pilots(settings, setup, rows, _MEDIUM, rows.evidence >= _MANY_ROWS)
    if rows.evidence >= _FEWEST_ROWS and _may_be_smooth(setup.encoder, _WIDE):
        return _by_pilots(settings, setup, rows, _WIDE, False)
    return _NARROW


def _has_many_outputs(head: Head) -> bool:
    """Two real targets are many, since they seldom share their units as classes do."""
    has_targets = isinstance(head, Real) and head.ranks is None and head.n_outputs > 1
    return has_targets or head.n_outputs >= _MANY_OUTPUTS


def _by_pilots(
    settings: Settings, setup: Setup, rows: Sampled, wider: Shape, has_rows_for_width: bool
) -> Shape:
    """Choose between narrow and ``wider`` networks, with or without bins."""
    may_be_smooth = _may_be_smooth(setup.encoder, wider)
    if has_rows_for_width and not may_be_smooth:
        return wider
    if not (losses := _pilot(settings, setup, rows, wider, _PILOT_STAGES)):
        return _NARROW
    has_bins, least_fall = True, _STILL_FALLING
    if may_be_smooth:
        own = _pilot(settings, setup, rows, wider._replace(has_bins=False), _SMOOTH_STAGES)
        if own[-1] < losses[-1]:
            has_bins, least_fall, losses = False, _SMOOTH_FALLING, own
    learns_on = losses[-1] < (1 - least_fall) * losses[0]
    return (wider if has_rows_for_width or learns_on else _NARROW)._replace(has_bins=has_bins)


def _may_be_smooth(encoder: Encoder, shape: Shape) -> bool:
    """Tell whether there would be bins, on columns that may do better without."""
    return (
        isinstance(encoder, TableEncoder)
        and afforded_bins(len(encoder.varied), shape.hidden_sizes[0]) > 0
        and encoder.even_share > _MOSTLY_EVEN
    )


def _thinned(rows: Sampled) -> Sampled:
    """Return a copy of some samples."""
    features = rows.features
    assert isinstance(features, DenseInputs)
    assert rows.folds
    step = -(-len(rows.samples) // _PILOT_SAMPLES)
    positions = np.arange(0, len(rows.samples), step)
    own, order = rows.samples[positions], np.arange(len(positions))
    parts = (
        features._replace(values=features.values.take(own, axis=0)),
        rows.targets[own],
        rows.weights[own],
    )
    return Sampled(*parts, order, order, rows.folds.take(positions), min(rows.evidence, len(own)))


def _pilot(
    settings: Settings, setup: Setup, rows: Sampled, shape: Shape, n_stages: int
) -> tuple[float, ...]:
    """Return the held-out loss after each stage of narrow networks, on the inputs of a shape."""
    settings, rows = settings._replace(**_PILOT_SETTINGS), _thinned(rows)
    setup = plan.with_inputs(settings, setup, rows, shape)
    job = plan.table_job(settings, setup, rows, _PILOT, None)
    if not (job.stages and job.stages.fewest):
        return ()
    start = next(new_committees(settings, job, _PILOT.n_networks, setup.seed))
    result = train(job._replace(max_epochs=n_stages * job.stages.epochs), start)
    return result.committee.tuning.losses
