"""Run a graph on the sample, and compare its answers with the model's."""

import numpy as np
import onnxruntime  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier

from .._model.real_head import Real
from .._typing import Array
from ._members import THRESHOLD_CLASSIFIERS, final_step, networks
from ._sample import Sample
from ._threshold import Threshold

_TOLERANCE = 1e-4
_FATAL_ONLY = 4  # onnxruntime would log each error as well as raise it


def answers(model: BaseEstimator, X: object) -> list[Array]:
    """Return what the graph's outputs should be, each as a matrix."""
    methods = ["predict", "predict_proba"] if hasattr(model, "predict") else ["transform"]
    return [_as_matrix(getattr(model, name)(X)) for name in methods if hasattr(model, name)]


def check(graph: ModelProto, sample: Sample, model: BaseEstimator, expected: list[Array]) -> None:
    """Raise unless the graph loads, runs and gives the ``expected`` answers."""
    actual = _run(graph, sample)
    if not is_classifier(model):
        error = _TOLERANCE * _sizes(model, expected[0])
        _compare("values", actual[0], expected[0], _within(actual[0], expected[0], error))
        return
    right = actual[0] == expected[0]
    if len(expected) > 1:
        close = _within(actual[1], expected[1], _TOLERANCE)
        _compare("probabilities", actual[1], expected[1], close)
        right |= _is_close_call(final_step(model), expected[1])[:, None]
    _compare("labels", actual[0], expected[0], right)


def _run(graph: ModelProto, sample: Sample) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    names = [node.name for node in session.get_inputs()]
    runs = [session.run(None, dict(zip(names, batch, strict=True))) for batch in sample.batches()]
    return [np.vstack([_as_matrix(part) for part in parts]) for parts in zip(*runs, strict=True)]


def _as_matrix(output: object) -> Array:
    if isinstance(output, list):  # a matrix for each target
        return np.hstack(output)
    values = sparse.coo_array(output).toarray() if sparse.issparse(output) else np.asarray(output)
    return np.reshape(values, (len(values), -1))


def _sizes(model: BaseEstimator, expected: Array) -> Array:
    """Return what an error is relative to: the targets' spread, or more for a far-out value."""
    heads = [network._current_model().head for network in networks(model)]
    scales = [(head.centres, head.spreads) for head in heads if isinstance(head, Real)]
    sizes = [spread + abs(expected - centre) for centre, spread in scales]
    return np.asarray(np.max(sizes or [1 + abs(expected)], axis=0))


def _within(actual: Array, expected: Array, error: Array | float) -> Array:
    if actual.shape != expected.shape:
        raise ValueError(f"the graph gives shape {actual.shape}, and the model {expected.shape}")
    # The last digit of a float64 counts for targets whose spread is tiny beside their size.
    close = abs(actual - expected) <= error + abs(np.spacing(expected.astype(np.float64)))
    return np.asarray(close | ((actual != actual) & (expected != expected)))


def _is_close_call(classifier: BaseEstimator, probabilities: Array) -> Array:
    """Tell in which rows rounding may tip the label."""
    if isinstance(classifier, THRESHOLD_CLASSIFIERS):
        cut = Threshold.of(classifier)
        return np.asarray(abs(probabilities[:, cut.positive] - cut.probability) <= _TOLERANCE)
    best = np.sort(probabilities, axis=1)[:, -2:]
    margins = np.column_stack([np.ptp(best, axis=1) / 2, abs(probabilities - 0.5)])
    return np.asarray(margins.min(axis=1) <= _TOLERANCE)


def _compare(what: str, actual: Array, expected: Array, right: Array) -> None:
    if not right.all():
        row, column = np.argwhere(~right)[0]
        raise ValueError(
            f"the graph's {what} differ from the model's in {(~right).any(axis=1).sum()} of "
            f"{len(right)} rows, as in row {row}: {actual[row, column]} for {expected[row, column]}"
        )
