"""Columns that are one number a row: numbers, booleans, times of day and durations."""

from collections.abc import Iterable, Sequence

import numpy as np

from .._typing import Array
from .._validation.arrays import INFINITY
from .._validation.cells import Kind
from .._validation.columns import Coded, Numeric, Raw
from .._validation.text import parse_number
from .column import FILLED_SHARE, Column, Reader, changed

NUMERIC = frozenset({Kind.NUMBER, Kind.BOOLEAN})


def learn(name: str, position: int, kind: Kind, share: float) -> Column:
    """Return a column that has values in this share of its rows. Without any it is left out."""
    if not share:
        return Column(name, Kind.LEFT_OUT, (position,), is_empty=True)
    return Column(name, kind, (position,), is_filled=share >= FILLED_SHARE)


def filled_shares(
    matrix: Array, counts: Array, names: Sequence[str], skip: Iterable[int] = ()
) -> list[float]:
    """Return each column's share of rows with a value, and refuse infinity, without a copy."""
    shares = [1.0] * len(names)
    with np.errstate(all="ignore"):
        if matrix.dtype.kind != "f" or np.isfinite(matrix.sum()):
            return shares
        odd = set(np.flatnonzero(~np.isfinite(matrix.sum(axis=0))).tolist())
    for j in sorted(odd.difference(skip)):
        values = np.ascontiguousarray(matrix[:, j])
        if counts[np.isinf(values)].any():
            raise ValueError(INFINITY.format(repr(names[j])))
        shares[j] = float(counts[~np.isnan(values)].sum() / counts.sum())
    return shares


def is_binary(values: Array) -> bool:
    """Tell whether all values are 0, 1 or missing."""
    return values.dtype.kind == "b" or bool(
        ((values == 0) | (values == 1) | np.isnan(values)).all()
    )


def as_numeric(raw: Raw, name: str, kind: Kind) -> Numeric:
    """Return a column of this kind as numbers, and refuse any other kind."""
    allowed = NUMERIC if kind in NUMERIC else {kind}
    if isinstance(raw, Coded):
        if kind is Kind.NUMBER and Kind.CATEGORY in raw.kinds:
            raw = _with_text_parsed(raw, name)
        strange = set(filter(None, raw.kinds)) - allowed
    else:
        strange = set() if raw.kind in allowed or np.isnan(raw.values).all() else {raw.kind}
    if strange:
        raise changed(name, kind.plural, min(strange).plural)
    if isinstance(raw, Numeric):
        return raw
    distinct = [value if own else None for value, own in zip(raw.values, raw.kinds, strict=True)]
    return Numeric(kind, np.array(distinct, np.float64)[raw.codes])


def _with_text_parsed(column: Coded, name: str) -> Coded:
    values, kinds = list(column.values), list(column.kinds)
    for i, kind in enumerate(column.kinds):
        if kind is Kind.CATEGORY:
            text = str(values[i])
            values[i], kinds[i] = parse_number(text), Kind.NUMBER
            if values[i] is None:
                raise changed(name, "numbers", f"text such as {text[:40]!r}")
    return column._replace(values=values, kinds=kinds)


class NumberReader(Reader):
    """Gives the numbers themselves; for times and durations, seconds."""

    def read(self, raw: Raw) -> list[Array]:
        name, kind = self.column.name, self.column.kind
        if isinstance(raw, Numeric) and raw.kind is kind:
            return [raw.values]
        values = as_numeric(raw, name, kind).values
        if kind is Kind.BOOLEAN and not is_binary(values):
            raise changed(name, "booleans", "numbers other than 0 and 1")
        return [values]
