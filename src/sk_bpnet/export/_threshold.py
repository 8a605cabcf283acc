"""scikit-learn's threshold classifiers. skl2onnx lacks one, and ignores the other's threshold."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit
from skl2onnx._parse import _parse_sklearn
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

from .._classifier import BPClassifier
from ._graph import Container, Graph, Operator, Scope, set_width, tensor_type
from ._members import final_step, members
from ._network import label_values, sigmoid


class Threshold(NamedTuple):
    """A row gets the class in place ``positive`` if its score for it is at least ``value``."""

    positive: int
    value: float
    on_probability: bool  # or else on ``decision_function``

    @classmethod
    def of(cls, model: BaseEstimator) -> Self:
        """Read either kind of threshold classifier."""
        [inner], method = members(model), model.response_method
        on_probability = method != "decision_function" and hasattr(inner, "predict_proba")
        if isinstance(model, FixedThresholdClassifier):
            label = inner.classes_[1] if model.pos_label is None else model.pos_label
            value = 0.5 * on_probability if model.threshold == "auto" else model.threshold
        else:
            label, value = _tuned_positive_label(model), model.best_threshold_
        return cls(int(label == inner.classes_[1]), float(value), on_probability)

    @property
    def probability(self) -> float:
        """The probability of the positive class at which the label tips."""
        return self.value if self.on_probability else float(expit(self.value))


def _tuned_positive_label(model: BaseEstimator) -> object:
    """No attribute tells the scorer's ``pos_label``. It is the answer when every score passes."""
    lenient = copy(model)
    lenient.estimator_ = LogisticRegression().fit([[0], [1]], model.classes_)
    lenient.best_threshold_ = -np.inf
    return lenient.predict([[0]])[0]


def shape_threshold(operator: Operator) -> None:
    """Give the label the classes' type."""
    [inner], (label, probabilities) = members(operator.raw_operator), operator.outputs
    label.type = tensor_type(label_values(inner.classes_))
    set_width(probabilities, 2)


def convert_threshold(scope: Scope, operator: Operator, container: Container) -> None:
    """Label the rows by the inner classifier's scores, and pass its probabilities on."""
    graph, threshold = Graph(scope, container), Threshold.of(operator.raw_operator)
    [inner] = members(operator.raw_operator)
    scope.add_options(id(inner), {"zipmap": False})
    if not threshold.on_probability:
        if not isinstance(network := final_step(inner), BPClassifier):
            raise ValueError('only a network\'s own scores can be cut, so use "predict_proba"')
        scope.add_options(id(network), {"raw_scores": True})
    scores = graph.read(_parse_sklearn(scope, inner, operator.inputs)[1:])
    score = graph.node("Gather", scores, np.int64(threshold.positive), axis=1)
    passes = graph.cast(graph.node("GreaterOrEqual", score, threshold.value), np.int64)
    choices = label_values(inner.classes_)[[1 - threshold.positive, threshold.positive]]
    graph.write(graph.node("Gather", choices, passes), operator.outputs[0])
    graph.write(scores if threshold.on_probability else sigmoid(graph, scores), operator.outputs[1])
