"""Turn the caller's labels into the targets that training takes."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ._typing import Array


def check_labels(y: Any, n_rows: int, name: str = "y") -> Array:
    """Return a vector of labels, or a 0/1 matrix if the target is multilabel."""
    if y is None:
        raise ValueError(f"BPClassifier requires {name} to be passed, but the target y is None.")
    labels = np.asarray(y.toarray() if sparse.issparse(y) else y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and "nan" in labels:
        labels = np.array(y, object)  # NumPy may have spelled out a missing label
    if labels.dtype.kind in "OST":  # objects, bytes and NumPy's StringDType
        labels = _from_objects(labels.astype(object), name)
    if is_matrix(labels):
        _check_indicators(labels, name)
    elif labels.ndim != 1 or labels.dtype.kind not in "biuUO":
        labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise ValueError(f"{name} contains NaN or infinity. Drop the rows without a label.")
        check_classification_targets(labels)
    if len(labels) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_rows} rows, but {len(labels)} in {name}."
        )
    return labels


def is_matrix(y: Any) -> bool:
    """Tell whether ``y`` has the shape of a multilabel target."""
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def _from_objects(labels: Array, name: str) -> Array:
    """Leave text as it is, and give numbers a numeric dtype."""
    kinds = set(map(type, labels.flat))
    if all(issubclass(kind, str) for kind in kinds):
        return labels
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        return np.array(labels.tolist())
    found = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise ValueError(
        f"Unknown label type: {name} must be all text or all numbers, with no missing label "
        f"(None or NaN), but it holds {found}."
    )


def _check_indicators(labels: Array, name: str) -> None:
    if labels.dtype.kind not in "biuf" or ((labels != 0) & (labels != 1)).any():
        raise ValueError(
            f"{name} has {labels.shape[1]} columns, so it must be a multilabel matrix of 0 and 1. "
            "For several multiclass targets, use sklearn.multioutput.MultiOutputClassifier."
        )


def find_classes(labels: Array) -> Array:
    """Return the sorted classes, or the column numbers of a multilabel target."""
    classes = np.arange(labels.shape[1]) if labels.ndim == 2 else np.unique(labels)
    if len(classes) < 2:
        raise ValueError(
            f"Training needs at least 2 classes, but got one class or none: {classes.tolist()}."
        )
    return classes


def is_multiclass(model: Any) -> bool:
    """Tell whether the model has one output unit for each of several rival classes."""
    return len(model.classes_) > 2 and not model.multilabel_


def given_classes(classes: Any, fitted: Array | None) -> Array:
    """Check the ``classes`` of a stream, against the ``fitted`` ones if there are any."""
    listed = np.atleast_1d(list(classes) if isinstance(classes, Set) else classes)
    found = find_classes(check_labels(listed, len(listed), "classes"))
    if fitted is not None and found.tolist() != fitted.tolist():
        raise ValueError(f"classes={found.tolist()} differs from the model's {fitted.tolist()}.")
    return found


def encode(labels: Array, classes: Array, multilabel: bool, used: Array, name: str = "y") -> Array:
    """Return a column of class numbers, or the 0/1 matrix; rows not ``used`` may hold anything."""
    if labels.shape[1:] != ((len(classes),) if multilabel else ()):
        expected = f"{len(classes)} label columns" if multilabel else "one label per row"
        raise ValueError(f"{name} has shape {labels.shape}, but the model takes {expected}.")
    if multilabel:
        return np.array(labels, np.int32, order="C")
    numbers = np.zeros(len(labels), np.intp)
    if (labels.dtype.kind in "UO") == (classes.dtype.kind in "UO"):
        numbers = classes[:-1].searchsorted(labels)
    unknown = (classes[numbers] != labels) & used
    if unknown.any():
        raise ValueError(
            f"{name} has new classes {np.unique(labels[unknown])[:10].tolist()}; the model's "
            f"classes are {classes.tolist()}. To add a class, fit a new model from scratch."
        )
    return numbers.astype(np.int32)[:, None]


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    """Return the weight of each class, given their totals of ``sample_weight``."""
    if class_weight is None:
        return np.ones(len(classes))
    if not isinstance(class_weight, Mapping):
        present, factors = totals > 0, np.ones(len(totals))
        factors[present] = totals[present].mean() / totals[present]
        return factors
    known = classes.tolist()
    strangers = [label for label in class_weight if label not in known]
    # As in scikit-learn, a fold may lack a class as long as none of its own is left out.
    if strangers and any(label not in class_weight for label in known):
        raise ValueError(f"class_weight names {strangers}, but the classes are {known}.")
    return np.array([class_weight.get(label, 1) for label in known], np.float64)
