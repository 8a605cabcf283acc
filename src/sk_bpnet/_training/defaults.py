"""Every ``"auto"`` formula with its reason."""

import math

from .._kernels.records import Rule
from .._parameters.settings import Settings

_EPOCHS, _N_STAGES, _HOLDOUT_STAGES = 45, 9, 5
_STEPS = 900  # what a small table needs, however few epochs that is
_AFFORDABLE = 2e11  # rows times weights times epochs: some seconds
# With more weights than _STEP_WORK / _STEPS, a small table is learned in fewer steps.
_STEP_WORK, _FEWEST_STEPS = 2e8, 100
_PATIENT_FACTOR = 5  # how much longer a fit may run if early stopping is there to end it
_LARGEST_START_DECAY = 0.1  # with few rows or very many columns, more would outweigh the data
_FEWEST_HELD, _ENOUGH_HELD = 10, 200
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


def auto_epochs(rule: Rule, n_rows: int, n_weights: int, evidence_per_row: int) -> int:
    """Return the epochs that a table needs."""
    affordable = math.ceil(_AFFORDABLE / (n_rows * n_weights))
    steps = evidence_per_row * min(_STEPS, max(_FEWEST_STEPS, _STEP_WORK / n_weights))
    steps_per_epoch = n_rows / max(rule.batch_size, rule.full_step_rows)
    return max(min(_EPOCHS, affordable), math.ceil(steps / steps_per_epoch))


def epoch_budget(settings: Settings, needed: int) -> int:
    """Return the most epochs that ``fit`` may run."""
    if settings.max_iter != "auto":
        return settings.max_iter
    return _PATIENT_FACTOR * needed if settings.early_stopping else needed


def stage_epochs(needed: int) -> int:
    """Return the length of a stage. It ignores ``max_iter``, so that resuming stays exact."""
    return max(1, needed // _N_STAGES)


def holdout_stages(needed: int, n_held_out: int) -> int:
    """Return how many stages hold rows back, which leaves about half of the epochs all rows."""
    return min(_HOLDOUT_STAGES, needed // 2) if n_held_out >= _FEWEST_HELD else 0


def enough_rows(evidence_per_row: int) -> float:
    """Return how many held-out rows it takes to be sure that the penalty is too strong."""
    return _ENOUGH_HELD / evidence_per_row**2


def sharing(n_rows: int, n_features: int) -> float:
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
    return min(decay * math.pow(imbalance, 1.2), _LARGEST_START_DECAY)


def patience_and_tol(settings: Settings) -> tuple[float, float]:
    """Return how many epochs may pass without which gain; no end of them unless asked."""
    patience, tol = settings.n_iter_no_change, settings.tol
    if not settings.early_stopping and patience is None and tol is None:
        return math.inf, 0.0
    return float(patience or 10), 1e-4 if tol is None else float(tol)
