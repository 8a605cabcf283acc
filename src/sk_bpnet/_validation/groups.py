"""Check ``groups``."""

import numpy as np

from .._typing import Array


def check_groups(groups: object, n_rows: int) -> Array | None:
    """Return a number for each row's group, which does not depend on the order of the rows."""
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"groups must have shape ({n_rows},), one per row; got {labels.shape}.")
    try:
        distinct, numbers = np.unique(labels.ravel(), return_inverse=True)
        is_missing = any(label is None or label != label for label in distinct.tolist())
    except TypeError as error:
        raise ValueError(
            f"groups must be all text or all numbers, with no missing value: {error}"
        ) from error
    if is_missing:
        raise ValueError("groups has missing values. Give each such row a group of its own.")
    return numbers
