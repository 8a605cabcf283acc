"""What a fit knows of one column, and the interface that reads it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from .._typing import Array
from .._validation.cells import Kind, Level
from .._validation.columns import Raw

# A column counts as filled if at least this share of its rows told something.
FILLED_SHARE = 0.5


class Calendar(NamedTuple):
    """The cycles that a column of dates shows, and the clock on which they are read."""

    cycles: tuple[str, ...]  # of "day", "week" and "year"
    zone: str | None = None
    # Without a zone's name, the least and greatest seconds ahead of UTC. Naive dates have none.
    offsets: tuple[float, ...] = ()


class Column(NamedTuple):
    """What a fit found in one column of the table, or a feature that derives from columns."""

    name: str
    kind: Kind
    sources: tuple[int, ...]  # the positions of the table's columns that it comes from
    levels: tuple[Level, ...] = ()  # a level's place here is its code
    n_common: int = 0  # how many of the first levels have a flag of their own
    # Other spellings that training had, each with its level; with None if it is to have none.
    spellings: tuple[tuple[Level, Level | None], ...] = ()
    calendar: Calendar | None = None
    is_filled: bool = False  # whether most rows had a value, and in a category one that recurs
    is_empty: bool = False  # whether it is left out for having only missing values


class Reader(ABC):
    """Turns one column of any later table into numbers. Each kind of column has its own."""

    def __init__(self, column: Column) -> None:
        self.column = column

    @property
    def derived(self) -> tuple[Column, ...]:
        """The features that the column gives besides itself."""
        return ()

    @abstractmethod
    def read(self, raw: Raw) -> list[Array]:
        """Return the column's values and then each derived feature's, with NaN where missing."""


def changed(name: str, before: str, now: str) -> ValueError:
    """Return the error for a column that is not what it was in training."""
    return ValueError(
        f"Column {name!r} held {before} in training, but now holds {now}. "
        "Read or convert it as the training data was."
    )
