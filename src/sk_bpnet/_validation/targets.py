"""Check the caller's ``y``, and never change it."""

import warnings
from collections.abc import Set

import numpy as np
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from .._typing import Array
from .arrays import check_sparse

# In fewer rows, real classes may well be nearly all distinct. Both values are scikit-learn's.
_ROWS_TO_TELL = 20
_DISTINCT_SHARE = 0.5
_LARGEST_TARGET = 1e145  # so that a sum of squares stays finite


def check_labels(y: object, name: str) -> Array:
    """Return a vector of labels, or a 0/1 matrix if the target is multilabel."""
    labels = _as_array(y, name)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and "nan" in labels:
        labels = np.array(y, object)  # NumPy may have spelled out a missing label
    if labels.dtype.kind in "OST":  # objects, bytes and NumPy's StringDType
        labels = _from_objects(labels.astype(object), name)
    if labels.ndim == 2 and labels.shape[1] > 1:
        _check_indicators(labels, name)
    elif labels.ndim != 1 or labels.dtype.kind not in "biuUO":
        labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind == "f":
            _check_whole(labels, name)
    return labels


def _as_array(y: object, name: str) -> Array:
    if y is None:
        raise ValueError(f"The model requires {name} to be passed, but the target y is None.")
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise ValueError(f"{name} has masked cells. Drop the rows with a missing target.")
    return check_sparse(y).toarray() if sparse.issparse(y) else np.asarray(y)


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


def _check_whole(labels: Array, name: str) -> None:
    if not np.isfinite(labels).all():
        raise ValueError(f"{name} contains NaN or infinity. Drop the rows without a label.")
    if (labels != np.rint(labels)).any():
        raise ValueError(
            f"Unknown label type: continuous. {name} holds fractions, which are no classes. "
            "To predict real values, use BPRegressor."
        )


def _check_indicators(labels: Array, name: str) -> None:
    if labels.dtype.kind not in "biuf" or ((labels != 0) & (labels != 1)).any():
        raise ValueError(
            f"{name} has {labels.shape[1]} columns, so it must be a multilabel matrix of 0 and 1. "
            "For several multiclass targets, use sklearn.multioutput.MultiOutputClassifier; "
            "for real values, BPRegressor."
        )


def find_classes(labels: Array) -> Array:
    """Return the sorted classes, or the column numbers of a multilabel target."""
    classes = np.arange(labels.shape[1]) if labels.ndim == 2 else np.unique(labels)
    if len(classes) < 2:
        raise ValueError(
            f"Training needs at least 2 classes, but got one class or none: {classes.tolist()}."
        )
    return classes


def warn_if_regression(classes: Array, n_rows: int) -> None:
    """Warn of numbers that hardly repeat, such as prices."""
    numeric = classes.dtype.kind in "iuf"
    if numeric and n_rows > _ROWS_TO_TELL and len(classes) > _DISTINCT_SHARE * n_rows:
        warnings.warn(
            f"The number of unique classes is greater than {_DISTINCT_SHARE:.0%} of the number of "
            "samples. y could represent a regression problem, for which there is BPRegressor.",
            stacklevel=2,
        )


def given_classes(classes: object, fitted: Array | None) -> Array:
    """Check the ``classes`` of a stream, against the ``fitted`` ones if there are any."""
    listed = np.atleast_1d(np.asarray(list(classes) if isinstance(classes, Set) else classes))
    found = find_classes(check_labels(listed, "classes"))
    if fitted is not None and found.tolist() != fitted.tolist():
        raise ValueError(f"classes={found.tolist()} differs from the model's {fitted.tolist()}.")
    return found


def check_real_values(y: object, name: str) -> Array:
    """Return finite float64 targets, as a vector or with a column for each."""
    cells = _as_array(y, name)
    if cells.dtype.kind not in "biuf":
        cells = _from_non_numbers(cells, name)
    if cells.ndim not in (1, 2) or 0 in cells.shape[1:]:
        raise ValueError(f"{name} must have one or more values for each row; got {cells.shape}.")
    values = cells.astype(np.float64)
    if np.isnan(values).any():
        raise ValueError(f"{name} contains NaN. Drop the rows with a missing target.")
    if np.isinf(values).any():
        raise ValueError(f"{name} contains infinity, but every target must be finite.")
    if np.abs(values).max(initial=0) > _LARGEST_TARGET:
        raise ValueError(f"{name} has values beyond {_LARGEST_TARGET:g}. Rescale it.")
    return values


def _from_non_numbers(cells: Array, name: str) -> Array:
    if cells.dtype.kind in "cMm":
        raise ValueError(f"{name} must hold real numbers; got dtype {cells.dtype}.")
    return np.reshape([_real_value(cell, name) for cell in cells.flat], cells.shape)


def _real_value(cell: object, name: str) -> float:
    if cell is None or type(cell).__name__ == "NAType":
        return np.nan
    if isinstance(cell, str | bytes) or not hasattr(cell, "__float__"):
        raise ValueError(
            f"{name} contains text or other objects, such as {str(cell)[:40]!r}. Convert it to "
            "numbers or, to predict labels, use BPClassifier."
        )
    return float(cell)
