"""What the calls of a stream remember of each other, and warn of."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._model.heads import Head
from .checkpoint import Seen
from .diagnostics import Problem
from .preparation import Table

# In a shuffled stream, the chance that a class with this many rows then stays away for as long
# as it took to bring them is about one in a million.
_MISSED_ROWS = 20


def no_rows(head: Head) -> Seen:
    """Return what a new model has seen."""
    return Seen(0, np.zeros(head.n_groups))


def counted(seen: Seen, head: Head, table: Table) -> Seen:
    """Add the rows of a table."""
    totals = np.bincount(head.groups(table.targets), table.weights, head.n_groups)
    n_rows = seen.n_rows + int(np.count_nonzero(table.weights))
    return seen._replace(n_rows=n_rows, group_totals=seen.group_totals + totals)


def warn_if_sorted(seen: Seen, head: Head, table: Table) -> Seen:
    """Warn once if a class that was common has stayed away too long for chance."""
    if head.n_groups == 1 or seen.warned_of_order:
        return seen
    counts = np.bincount(head.groups(table.targets), table.weights > 0, head.n_groups)
    came, absent = np.zeros((2, head.n_groups)) if seen.order is None else seen.order
    if counts.all():
        return seen._replace(order=np.array([came + counts, 0 * absent]))
    came, absent = came + counts, (absent + counts.sum()) * (counts == 0)
    share_before = came / np.maximum(came.sum() - absent, 1)
    missed = np.minimum(came, absent * share_before)  # the rows that it should have brought since
    if warned := bool(missed.max() >= _MISSED_ROWS):
        warnings.warn(
            "The stream seems sorted by class: a class that was common has not come for "
            f"{absent[missed.argmax()]:.0f} rows, and the network forgets it. Shuffle the rows.",
            stacklevel=4,
        )
    return seen._replace(order=np.array([came, absent]), warned_of_order=warned)


def warn_if_troubled(seen: Seen, problem: Problem | None, n_rows: int) -> Seen:
    """Warn once, when a symptom has shown on enough rows in a run of calls."""
    troubled = seen.troubled_rows + n_rows if problem else 0
    if problem and seen.troubled_rows < problem.rows_needed <= troubled:
        warnings.warn(problem.message, ConvergenceWarning, stacklevel=5)
    return seen._replace(troubled_rows=troubled)
