"""The kinds of output. A head turns ``y`` into targets, and output units into answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from .._kernels.records import Rows
from .._parameters.settings import ClassWeight, Settings
from .._typing import Array
from .._validation.targets import check_labels, find_classes, warn_if_regression


@dataclass(frozen=True)
class Head(ABC):
    """What training, prediction, diagnosis and export ask about the output."""

    loss: str

    losses: ClassVar[tuple[str, ...]]
    evidence_per_row: ClassVar[int] = 1  # how much a target tells, where a label tells 1
    least_noise: ClassVar[float] = 0.15  # labels leave a boundary unsure even if all are right
    exclusive: ClassVar[bool] = False  # whether a target is the number of the one right unit

    @staticmethod
    @abstractmethod
    def check(y: object, name: str) -> Array:
        """Return the caller's ``y`` as an array."""

    @staticmethod
    @abstractmethod
    def begin(settings: Settings, y: Array, weights: Array, classes: Array | None) -> Head:
        """Return the head for a new model."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The number of output units."""

    @property
    @abstractmethod
    def link(self) -> str:
        """The output units' function."""

    @abstractmethod
    def encode(self, y: Array, used: Array, name: str) -> Array:
        """Return a row of targets for each row; those not ``used`` may hold anything."""

    @abstractmethod
    def decode(self, outputs: Array) -> Array:
        """Return what ``predict`` does, given the output units' sums."""

    @abstractmethod
    def loss_of_guessing(self, rows: Rows) -> float:
        """Return the loss of a network whose output sums are all about zero."""

    @abstractmethod
    def attributes(self) -> dict[str, object]:
        """Return the public fitted attributes that describe the output."""

    def after(self, y: Array, weights: Array) -> Self:
        """Return the head once a stream has shown these rows too."""
        return self

    @property
    def target_scales(self) -> Array:
        """What a step of 1 in each target is in the user's units."""
        return np.ones(self.n_outputs)

    @cached_property
    def largest_scale(self) -> float:
        """The unit of the SSE in training, lest float32 overflow."""
        return float(self.target_scales.max()) or 1.0

    @cached_property
    def sse_weights(self) -> Array:
        """What each output's squared errors count for in that SSE."""
        return (self.target_scales / self.largest_scale) ** 2

    @cached_property
    def loss_parameters(self) -> Array:
        """Each unit's quantile under such a loss, and otherwise the gain on its sum."""
        return np.ones(self.n_outputs)

    @property
    def published(self) -> Self:
        """The head that the fitted attributes describe."""
        return self

    @property
    def n_groups(self) -> int:
        """The number of rival classes, or 1 if there are none."""
        return 1

    def groups(self, targets: Array) -> Array:
        """Return the number of each row's rival class."""
        return np.zeros(len(targets), np.int32)

    def strata(self, targets: Array) -> Array:
        """Return the part of the table in which each row counts when rows are held out."""
        return self.groups(targets)

    def group_weights(self, class_weight: ClassWeight, totals: Array) -> Array:
        """Return the weight of each group, given their totals of ``sample_weight``."""
        return np.ones(self.n_groups)


@dataclass(frozen=True)
class Labels(Head):
    """A classifier's output."""

    classes: Array

    losses = ("log_loss", "squared_error")
    check = staticmethod(check_labels)

    @staticmethod
    def begin(settings: Settings, y: Array, weights: Array, classes: Array | None) -> Head:
        """Choose among the three kinds by the shape of ``y`` and the number of classes."""
        if y.ndim == 2:
            columns = find_classes(y)
            if classes is not None and classes.tolist() != columns.tolist():
                raise ValueError("For a multilabel y, classes must be the column numbers or None.")
            return Multilabel(settings.loss, columns)
        if classes is None:
            classes = find_classes(y[weights > 0])
            warn_if_regression(classes, int(np.count_nonzero(weights)))
        return (Binary if len(classes) == 2 else Multiclass)(settings.loss, classes)

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @property
    def link(self) -> str:
        return "sigmoid"

    def loss_of_guessing(self, rows: Rows) -> float:
        return self.n_outputs * (1 / 8 if self.loss == "squared_error" else float(np.log(2)))

    def attributes(self) -> dict[str, object]:
        return {"classes_": self.classes, "multilabel_": isinstance(self, Multilabel)}

    def _check_shape(self, y: Array, row: tuple[int, ...], name: str) -> None:
        if y.shape[1:] != row:
            expected = f"{row[0]} label columns" if row else "one label per row"
            raise ValueError(f"{name} has shape {y.shape}, but the model takes {expected}.")


class _Rivals(Labels):
    """Classes of which each row has exactly one."""

    def encode(self, y: Array, used: Array, name: str) -> Array:
        self._check_shape(y, (), name)
        numbers = np.zeros(len(y), np.intp)
        if (y.dtype.kind in "UO") == (self.classes.dtype.kind in "UO"):
            numbers = self.classes[:-1].searchsorted(y)
        unknown = (self.classes[numbers] != y) & used
        if unknown.any():
            raise ValueError(
                f"{name} has new classes {np.unique(y[unknown])[:10].tolist()}; the model's "
                f"classes are {self.classes.tolist()}. To add a class, fit a new model from "
                "scratch."
            )
        return numbers.astype(np.int32)[:, None]

    @property
    def n_groups(self) -> int:
        return len(self.classes)

    def groups(self, targets: Array) -> Array:
        return targets[:, 0].astype(np.int32, copy=False)

    def group_weights(self, class_weight: ClassWeight, totals: Array) -> Array:
        if class_weight is None:
            return np.ones(len(totals))
        if not isinstance(class_weight, Mapping):
            present, factors = totals > 0, np.ones(len(totals))
            factors[present] = totals[present].mean() / totals[present]
            return factors
        known = self.classes.tolist()
        strangers = [label for label in class_weight if label not in known]
        # As in scikit-learn, a fold may lack a class as long as none of its own is left out.
        if strangers and any(label not in class_weight for label in known):
            raise ValueError(f"class_weight names {strangers}, but the classes are {known}.")
        return np.array([class_weight.get(label, 1) for label in known], np.float64)


class Binary(_Rivals):
    """Two classes on one unit, which stands for the second."""

    @property
    def n_outputs(self) -> int:
        return 1

    def decode(self, outputs: Array) -> Array:
        return self.classes.take(outputs[:, 0] >= 0)


class Multiclass(_Rivals):
    """Three or more classes, on a unit each."""

    exclusive = True

    @property
    def link(self) -> str:
        return "softmax" if self.loss == "log_loss" else "sigmoid"

    def decode(self, outputs: Array) -> Array:
        return np.asarray(self.classes[outputs.argmax(axis=1)])

    def loss_of_guessing(self, rows: Rows) -> float:
        n_classes = len(self.classes)
        return float(np.log(n_classes)) if self.loss == "log_loss" else (1 - 1 / n_classes) / 2


class Multilabel(Labels):
    """Labels of which a row may have any number, on a unit each."""

    def encode(self, y: Array, used: Array, name: str) -> Array:
        self._check_shape(y, (len(self.classes),), name)
        return np.array(y, np.int32, order="C")

    def decode(self, outputs: Array) -> Array:
        return (outputs >= 0).astype(self.classes.dtype)

    def strata(self, targets: Array) -> Array:
        """Return each row's rarest label."""
        rarest_first = targets[:, targets.sum(axis=0).argsort(kind="stable")]
        return np.asarray((1 + rarest_first.argmax(axis=1)) * rarest_first.any(axis=1))

    def group_weights(self, class_weight: ClassWeight, totals: Array) -> Array:
        if class_weight is not None:
            raise ValueError("class_weight does not apply to a multilabel y. Use sample_weight.")
        return super().group_weights(class_weight, totals)
