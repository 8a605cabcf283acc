"""Every ``"auto"`` formula with its reason."""

import math
from typing import NamedTuple

from .._kernels.records import Rule
from .._parameters.settings import Settings

_USUAL_EPOCHS = 45
# Planned at first, and at most. One network's holdout is too noisy to stop early on.
_COMMITTEE_EPOCHS, _LONE_EPOCHS = (10, 40), (_USUAL_EPOCHS, 50)
HOLDOUT_STAGES = 5
STAGES_PER_HOLDOUT_STAGE = 1.8  # the others train on all rows
_GAIN = 0.01  # by which the held-out loss must still fall for training to go on
_STEPS = 900  # what a small table needs, however few epochs that is
_MOST_STEPS = 3600  # and what its held-out rows can ask for
_AFFORDABLE = 2e11  # rows times work per row times epochs: some seconds
# With more weights than _STEP_WORK / _STEPS, a small table is learned in fewer steps.
_STEP_WORK, _FEWEST_STEPS = 2e8, 100
PATIENT_FACTOR = 5  # how much longer a fit may run if early stopping is there to end it
_LARGEST_START_DECAY = 0.1  # with few rows or very many columns, more would outweigh the data
FEWEST_HELD, _ENOUGH_HELD = 10, 200
# Telling useful inputs from idle ones begins at this many rows per column, and is sure at four
# times as many.
_ROWS_TO_SHARE = 5


def batch_rows(settings: Settings, n_rows: int, is_sparse: bool) -> int:
    """Return the batch size. A large table has steps to spare, and large batches run faster.

    On sparse rows a step costs mostly its update, which touches every weight.
    """
    if settings.batch_size is None:
        return n_rows
    if settings.batch_size != "auto":
        return min(n_rows, settings.batch_size)
    fewest_steps = 16 if is_sparse else 256
    size = next((size for size in (32, 64) if n_rows <= fewest_steps * size), 128)
    return min(n_rows, size if n_rows <= 256 * 128 else 256)


class Lengths(NamedTuple):
    """Epochs."""

    planned: int  # at first, where rows are held out
    usual: int
    longest: int  # that held-out rows can ask for


def lengths(
    rule: Rule, n_samples: int, n_weights: int, row_work: int, evidence_per_row: int, is_lone: bool
) -> Lengths:
    """Give a large table some epochs and a small one enough steps, as far as time allows."""
    epochs_per_step = max(rule.batch_size, rule.full_step_rows) / n_samples
    affordable_epochs = _AFFORDABLE / (n_samples * row_work)
    affordable_steps = evidence_per_row * max(_FEWEST_STEPS, _STEP_WORK / n_weights)

    def length(epochs: float, steps: float) -> int:
        for_steps = min(steps, affordable_steps) * epochs_per_step
        return math.ceil(max(min(epochs, affordable_epochs), for_steps))

    first, last = _LONE_EPOCHS if is_lone else _COMMITTEE_EPOCHS
    steps = evidence_per_row * _STEPS
    return Lengths(length(first, steps), length(_USUAL_EPOCHS, steps), length(last, _MOST_STEPS))


def staged_epochs(stage_epochs: int, holdout_stages: int) -> int:
    """Return the length of a fit in which so many stages hold rows out."""
    return stage_epochs * round(STAGES_PER_HOLDOUT_STAGE * holdout_stages)


def holdout_stages_after(losses: tuple[float, ...], stage: int) -> int:
    """Return a third more stages if the last third still lowered the held-out loss."""
    earlier = losses[: len(losses) * 2 // 3]
    return stage + stage // 3 if earlier and losses[-1] < (1 - _GAIN) * min(earlier) else stage


def enough_rows(evidence_per_row: int) -> float:
    """Return how many held-out rows it takes to be sure that the penalty is too strong."""
    return _ENOUGH_HELD / evidence_per_row**2


def sharing(n_rows: float, n_features: int) -> float:
    """Return how far, from 0 to 1, the inputs' shares of the penalty may differ."""
    return min(max(math.log(n_rows / n_features / _ROWS_TO_SHARE, 4), 0), 1)


def start_strength(activation: str) -> float:
    """Return the first factor on ``auto_decay``. A sigmoid's slope of 1/4 needs large weights."""
    return 1 / 8 if activation == "sigmoid" else 1.0


def auto_decay(n_rows: float, n_features: int, n_outputs: int, input_scale: float) -> float:
    """Return where ``l2="auto"`` starts, per row.

    More columns invite overfitting, and more outputs need room.
    """
    l2 = input_scale * 3.4 * math.pow(n_features, 0.4) / min(max(n_outputs, 2), 10)
    return min(min(l2, 20) / max(n_rows, 100), _LARGEST_START_DECAY)


def decay_for_imbalance(decay: float, imbalance: float) -> float:
    """Raise a decay where the weight rests on a few rows, which would be learned by heart."""
    return min(decay * math.pow(imbalance, 1.5), _LARGEST_START_DECAY)


def patience_and_tol(settings: Settings) -> tuple[float, float]:
    """Return how many epochs may pass without which gain; no end of them unless asked."""
    patience, tol = settings.n_iter_no_change, settings.tol
    if not settings.early_stopping and patience is None and tol is None:
        return math.inf, 0.0
    return float(patience or 10), 1e-4 if tol is None else float(tol)
