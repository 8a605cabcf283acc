"""How many test rows a search's splits have for each training row."""

from collections.abc import Iterable
from itertools import count
from math import comb, nan
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import (
    BaseShuffleSplit,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    LeavePGroupsOut,
    LeavePOut,
    PredefinedSplit,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

type Splits = Iterable[tuple[ArrayLike, ArrayLike]]
# These test each row once.
_PARTITIONS = (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    StratifiedGroupKFold,
    StratifiedKFold,
)


def counted_ratio(splits: Splits, n_splits: int) -> float:
    """Return the ratio of splits that are given as row numbers or masks."""
    sizes = [(_n_rows(train), _n_rows(test)) for train, test in splits]
    if len(sizes) != n_splits:
        raise ValueError(f"splits must hold the search's {n_splits} splits; got {len(sizes)}.")
    n_train, n_test = np.sum(sizes, axis=0)
    return float(n_test / n_train)


def _n_rows(selection: ArrayLike) -> int:
    rows = np.asarray(selection)
    return int(rows.sum() if rows.dtype == bool else rows.size)


def implied_ratio(cv: object, n_splits: int) -> float:
    """Return the ratio that a search's ``cv`` implies, or NaN if that depends on the data.

    A search keeps neither its splits nor its number of rows.
    """
    if cv is None or isinstance(cv, (Integral, *_PARTITIONS)):
        return 1 / (n_splits - 1)
    if isinstance(cv, RepeatedKFold | RepeatedStratifiedKFold):
        return float(1 / (n_splits / cv.n_repeats - 1))
    if isinstance(cv, LeavePOut | LeavePGroupsOut):
        p = cv.p if isinstance(cv, LeavePOut) else cv.n_groups
        return float(p / next(kept for kept in count(1) if comb(kept + p, p) >= n_splits))
    if isinstance(cv, BaseShuffleSplit):
        return _shuffled_ratio(cv)
    if isinstance(cv, TimeSeriesSplit):  # it trains on half of the rows on average
        return nan if cv.test_size or cv.max_train_size or cv.gap else 2 / (n_splits + 1)
    if isinstance(cv, PredefinedSplit):
        return counted_ratio(cv.split(), n_splits)
    return counted_ratio(cv, n_splits) if isinstance(cv, list | tuple | np.ndarray) else nan


def _shuffled_ratio(cv: BaseShuffleSplit) -> float:
    test, train = cv.test_size, cv.train_size
    if test is None and train is None:
        test = 0.2 if isinstance(cv, GroupShuffleSplit) else 0.1
    if isinstance(test, Integral) != isinstance(train, Integral):  # a count, beside a share
        return nan
    return float((1 - train if test is None else test) / (1 - test if train is None else train))
