"""The textbook's settings, and every ``"auto"`` formula with its reason."""

import math

from ._settings import Settings

TEXTBOOK: dict[str, object] = {
    "hidden_layer_sizes": (3,),
    "activation": "sigmoid",
    "alpha": 0.3,
    "mc": 0.8,
    "loss": "squared_error",
    "batch_size": None,
    "schedule": "constant",
    "max_iter": 2000,
    "sse_goal": 0.01,
    "init": "uniform",
    "dtype": "float64",
    "encoding": "plain",
    "standardize": True,
    "l2": 0.0,
    "dropout": 0.0,
    "squash": None,
    "max_grad_norm": None,
    "full_step_rows": 1,
    "warmup_steps": 0,
    "average_steps": 0,
}


def batch_rows(settings: Settings, n_rows: int) -> int:
    """Return the batch size. A large table has steps to spare, and large batches run faster."""
    if settings.batch_size is None:
        return n_rows
    if settings.batch_size == "auto":
        return min(n_rows, next((size for size in (32, 64, 128) if n_rows <= 256 * size), 256))
    return min(n_rows, settings.batch_size)


def epoch_budget(settings: Settings, n_rows: int, n_weights: int) -> int:
    """Return the most epochs that ``fit`` may run."""
    if settings.max_iter != "auto":
        return settings.max_iter
    step_rows = max(batch_rows(settings, n_rows), min(settings.full_step_rows, n_rows))
    epochs = auto_epochs(n_rows, step_rows, n_weights)
    return 5 * epochs if settings.early_stopping else epochs


def auto_epochs(n_rows: int, step_rows: int, n_weights: int) -> int:
    """Return the epochs that a table needs."""
    affordable = math.ceil(2e11 / (n_rows * n_weights))
    steps = min(900, max(100, 2e8 / n_weights))
    return max(min(45, affordable), math.ceil(steps / max(1, n_rows / step_rows)))


def auto_decay(n_rows: float, n_features: int, n_classes: int, input_scale: float) -> float:
    """Return ``l2="auto"`` per row. More columns invite overfitting; more classes need room."""
    l2 = input_scale * 3.4 * math.pow(n_features, 0.4) / min(n_classes, 10)
    # With few rows or very many columns, the penalty would outweigh the data.
    return min(min(l2, 20) / max(n_rows, 100), 0.1)


def patience_and_tol(settings: Settings) -> tuple[float, float]:
    """Return how many epochs may pass without which gain; no end of them unless asked."""
    patience, tol = settings.n_iter_no_change, settings.tol
    if not settings.early_stopping and patience is None and tol is None:
        return math.inf, 0.0
    return float(patience or 10), 1e-4 if tol is None else float(tol)
