"""What the calls of a stream remember of each other, and warn of."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._model.heads import Head
from .._model.real_head import Real
from .._typing import Array
from .checkpoint import Seen
from .diagnostics import Problem
from .preparation import Table

# In a shuffled stream, the chance that a class with this many rows then stays away for as long
# as it took to bring them is about one in a million.
_MISSED_ROWS = 20
# A run of real targets on one side must be this far from chance, so it has at least 25 rows.
_STANDARD_ERRORS, _LARGEST_Z = 10, 2


def no_rows(head: Head) -> Seen:
    """Return what a new model has seen."""
    return Seen(0, np.zeros(head.n_groups))


def counted(seen: Seen, head: Head, table: Table) -> Seen:
    """Add the rows of a table."""
    totals = np.bincount(head.groups(table.targets), table.weights, head.n_groups)
    n_rows = seen.n_rows + int(np.count_nonzero(table.weights))
    return seen._replace(n_rows=n_rows, group_totals=seen.group_totals + totals)


def warn_if_sorted(seen: Seen, head: Head, table: Table) -> Seen:
    """Warn once if the targets come in an order that chance cannot explain."""
    if seen.warned_of_order:
        return seen
    if isinstance(head, Real):
        order, message = _runs_on_one_side(seen.order, head.z_scores(table.y)[table.weights > 0])
    elif head.n_groups > 1:
        order, message = _absent_classes(seen.order, head, table)
    else:
        return seen
    if message:
        warnings.warn(f"The stream seems sorted by {message}. Shuffle the rows.", stacklevel=4)
    return seen._replace(order=order, warned_of_order=bool(message))


def _runs_on_one_side(order: Array | None, z: Array) -> tuple[Array | None, str]:
    """Count each target's rows, and add up their z-scores, while all lie on one side."""
    lengths, sums = np.zeros((2, z.shape[1])) if order is None else order
    if not len(z):
        return order, ""
    more = z.clip(-_LARGEST_Z, _LARGEST_Z).sum(axis=0)
    one_sided, goes_on = (z * more).min(axis=0) > 0, sums * more > 0
    order = np.array([lengths * goes_on + len(z), sums * goes_on + more]) * one_sided
    if not (is_sorted := order[1] ** 2 > _STANDARD_ERRORS**2 * order[0]).any():
        return order, ""
    length, total = order[:, is_sorted.argmax()]
    return order, (
        f"its target: the last {length:.0f} rows all lie {'above' if total > 0 else 'below'} the "
        "usual value, and the network forgets the others"
    )


def _absent_classes(order: Array | None, head: Head, table: Table) -> tuple[Array, str]:
    """Count each class's rows, and the rows since its last one."""
    counts = np.bincount(head.groups(table.targets), table.weights > 0, head.n_groups)
    came, absent = np.zeros((2, head.n_groups)) if order is None else order
    if counts.all():
        return np.array([came + counts, 0 * absent]), ""
    came, absent = came + counts, (absent + counts.sum()) * (counts == 0)
    share_before = came / np.maximum(came.sum() - absent, 1)
    missed = np.minimum(came, absent * share_before)  # the rows that it should have brought since
    if missed.max() < _MISSED_ROWS:
        return np.array([came, absent]), ""
    return np.array([came, absent]), (
        f"class: a class that was common has not come for {absent[missed.argmax()]:.0f} rows, and "
        "the network forgets it"
    )


def warn_if_troubled(seen: Seen, problem: Problem | None, n_rows: int) -> Seen:
    """Warn once, when a symptom has shown on enough rows more than it has not."""
    troubled = seen.troubled_rows + n_rows if problem else max(seen.troubled_rows - n_rows, 0)
    if problem and seen.troubled_rows < problem.rows_needed <= troubled:
        warnings.warn(problem.message, ConvergenceWarning, stacklevel=5)
    return seen._replace(troubled_rows=troubled)
