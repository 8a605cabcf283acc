"""The number and the names of a table's columns."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data


class Header(NamedTuple):
    """The columns of a table, as scikit-learn sees them."""

    n_features: int
    names: list[str] | None

    def attributes(self) -> dict[str, object]:
        """Return the fitted attributes that record the columns."""
        named = {} if self.names is None else {"feature_names_in_": np.array(self.names, object)}
        return {"n_features_in_": self.n_features, **named}

    def check(self, found: "Header", X: object, owner: str) -> None:
        """Compare the header ``found`` in ``X``, with scikit-learn's errors and warnings."""
        if found != self:  # it is asked only then, since it takes longer than a small prediction
            stand_in = type(owner, (BaseEstimator,), self.attributes())()
            validate_data(stand_in, X, reset=False, skip_check_array=True)

    def name(self, column: int) -> str:
        """Return a column's name or number, for a message."""
        return str(column) if self.names is None else repr(self.names[column])
