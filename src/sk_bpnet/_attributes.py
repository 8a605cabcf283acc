"""The estimators' public fitted attributes. Only edits of the weights are ever read back."""

from typing import Any

import numpy as np

from ._encoding.encoder import Encoder, NumberEncoder
from ._encoding.moments import Moments
from ._standardizer import Standardizer, standardizer_of
from ._training.checkpoint import Checkpoint


def fitted_attributes(checkpoint: Checkpoint) -> dict[str, Any]:
    """Return them by name."""
    model, curves, report = checkpoint.model, checkpoint.curves, checkpoint.report
    return {
        **model.encoder.header.attributes(),
        **model.head.attributes(),
        "standardizer_": _standardizer(model.encoder),
        "squash_": model.encoder.squash,
        "coefs_": list(model.network.coefs),
        "intercepts_": list(model.network.intercepts),
        "activation_": model.activation,
        "out_activation_": model.head.link,
        "l2_": report.l2,
        "loss_curve_": curves.loss,
        "learning_rate_curve_": curves.learning_rate,
        "validation_loss_curve_": curves.validation_loss,
        "holdout_loss_curve_": curves.holdout_loss,
        "n_networks_": len(checkpoint.committee.members),
        "best_iter_": report.best_iter,
        "n_iter_": report.n_iter,
        "stop_reason_": report.stop_reason,
    }


def with_fitted_attributes(loaded: dict[str, Any]) -> dict[str, Any]:
    """Tie a loaded estimator's attributes to its checkpoint, but for weights that the user set."""
    fitted = loaded | fitted_attributes(loaded["_checkpoint"])
    for name in "coefs_", "intercepts_":
        shown, own = loaded[name], fitted[name]
        if len(shown) != len(own) or not all(map(np.array_equal, shown, own, strict=True)):
            fitted[name] = list(shown)
    return fitted


def _standardizer(encoder: Encoder) -> Standardizer | None:
    if isinstance(encoder, NumberEncoder) and isinstance(encoder.statistics, Moments):
        return standardizer_of(encoder.statistics, encoder.header)
    return None
