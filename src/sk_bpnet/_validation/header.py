"""The number and the names of a table's columns."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple, Self, cast

import numpy as np

_MOST_LISTED = 5


class Header(NamedTuple):
    """The columns of a table."""

    n_features: int
    names: list[str] | None  # as scikit-learn has them: only if all labels are text
    other_labels: list[int] | list[str] | None = None

    @classmethod
    def of(cls, n_features: int, labels: Sequence[object] | None) -> Self:
        """Return the header of a frame with these labels, or of an array without any."""
        if labels is None:
            return cls(n_features, None)
        types = set(map(type, labels))
        if types == {int}:
            return cls(n_features, None, cast("list[int]", labels))
        texts = cast("list[str]", labels) if types == {str} else list(map(str, labels))
        if all(issubclass(kind, str) for kind in types):
            return cls(n_features, texts)
        return cls(n_features, None, texts)

    def attributes(self) -> dict[str, object]:
        """Return the fitted attributes that record the columns."""
        named = {} if self.names is None else {"feature_names_in_": np.array(self.names, object)}
        return {"n_features_in_": self.n_features, **named}

    def name(self, column: int) -> str:
        """Return a column's name or number, for a message."""
        return str(column) if self.names is None else repr(self.names[column])

    def check(self, found: Header, owner: str) -> None:
        """Compare a later table's header with this one, in scikit-learn's words."""
        if found == self:
            return
        fitted, given = self._labels(), found._labels()
        # pandas numbers the columns of an array. Those are no names, unless they were reordered.
        is_numbered = self._is_numbered() or found._is_numbered()
        if fitted and given and (not is_numbered or set(fitted) == set(given)):
            if fitted != given:
                raise ValueError(_difference(fitted, given))
        elif found.names:
            message = f"X has feature names, but {owner} was fitted without feature names"
            warnings.warn(message, stacklevel=4)
        elif self.names:
            message = f"X does not have valid feature names, but {owner} was fitted with"
            warnings.warn(f"{message} feature names", stacklevel=4)
        if found.n_features != self.n_features:
            raise ValueError(
                f"X has {found.n_features} features, but {owner} is expecting {self.n_features} "
                "features as input."
            )

    def _labels(self) -> list[str]:
        """As text, which is how a label such as 2024 comes back from a file."""
        return self.names or list(map(str, self.other_labels or ()))

    def _is_numbered(self) -> bool:
        return self.other_labels == list(range(self.n_features))


def _difference(fitted: list[str], given: list[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    if unseen := sorted(set(given) - set(fitted)):
        lines += ["Feature names unseen at fit time:", *_listed(unseen)]
    if absent := sorted(set(fitted) - set(given)):
        lines += ["Feature names seen at fit time, yet now missing:", *_listed(absent)]
    if not unseen and not absent:
        lines += ["Feature names must be in the same order as they were in fit."]
    return "\n".join(lines) + "\n"


def _listed(names: list[str]) -> list[str]:
    shown = names if len(names) <= _MOST_LISTED else [*names[:_MOST_LISTED], "..."]
    return [f"- {name}" for name in shown]
