"""Learn what each column of a table holds."""

import warnings
from collections.abc import Sequence
from itertools import compress

import numpy as np

from .._typing import Array
from .._validation import frames
from .._validation.cells import Kind
from .._validation.columns import Coded, Raw, as_coded, raw_columns
from .._validation.header import Header
from . import categories, dates, numbers
from .column import Column
from .counts import count_values, without_idle_values
from .detection import kind_of_text
from .schema import Block, Schema, reader_of


def learn_schema(
    X: object, counts: Array, categorical_features: Sequence[object]
) -> tuple[Schema, list[Block]]:
    """Learn the columns of ``X``, which is from ``as_table``, and read it.

    Each row stands for as many as ``counts`` says; one with a count of 0 has no say.
    A column of nothing but missing values is left out, since nothing tells its kind.
    """
    names = frames.column_names(X)
    named = _named_categories(categorical_features, Header.of(len(names), frames.labels(X)))
    matrix = frames.numeric_matrix(X)
    columns = {} if matrix is None else _learn_matrix(X, matrix, names, counts, named)
    rest, values = [j for j in range(len(names)) if j not in columns], {}
    for j, raw in zip(rest, raw_columns(X, rest, names), strict=True):
        columns[j], raw = _learn_column(raw, counts, names[j], j, j in named)
        if columns[j].kind is not Kind.LEFT_OUT:
            values[j] = reader_of(columns[j]).read(raw)
    schema = Schema([columns[j] for j in range(len(names))])
    blocks = [] if matrix is None else schema.slices(matrix)
    blocks += [block for j, own in values.items() for block in schema.blocks(j, own)]
    _report_left_out(schema, any_left=bool(blocks))
    return schema, blocks


def _learn_matrix(
    X: object, matrix: Array, names: list[str], counts: Array, named: set[int]
) -> dict[int, Column]:
    """Learn all the columns of a numeric table at once, but for the named categories."""
    shares = numbers.filled_shares(matrix, counts, names, named)
    kinds = [Kind.BOOLEAN if letter == "b" else Kind.NUMBER for letter in frames.dtype_letters(X)]
    return {
        j: numbers.learn(name, j, kinds[j], shares[j])
        for j, name in enumerate(names)
        if j not in named
    }


def _learn_column(
    raw: Raw, counts: Array, name: str, position: int, is_named: bool
) -> tuple[Column, Raw]:
    """Return what a column is, and its cells with any text parsed."""
    if is_named or (isinstance(raw, Coded) and raw.declared):
        raw = without_idle_values(as_coded(raw), counts)
        return categories.learn(name, position, count_values(raw, counts)), raw
    if isinstance(raw, Coded):
        raw = without_idle_values(raw, counts)
        kinds = set(filter(None, raw.kinds))
        if Kind.CATEGORY in kinds:
            seen = count_values(raw, counts)
            kind = kind_of_text(seen, kinds, name)
            if kind is Kind.CATEGORY:
                return categories.learn(name, position, seen), raw
            if kind is Kind.LEFT_OUT:
                return Column(name, kind, (position,)), raw
        else:
            kind = _common_kind(kinds, name)
        raw = (
            dates.as_dates(raw, name) if kind is Kind.DATE else numbers.as_numeric(raw, name, kind)
        )
    [share] = numbers.filled_shares(raw.values[:, None], counts, [name])
    column = numbers.learn(name, position, raw.kind, share)
    if column.kind is Kind.DATE:
        column = column._replace(calendar=dates.learn_calendar(raw, counts, name))
    return column, raw


def _common_kind(kinds: set[Kind], name: str) -> Kind:
    if len(kinds) > 1 and kinds != numbers.NUMERIC:
        mixture = " and ".join(kind.plural for kind in sorted(kinds))
        raise ValueError(f"Column {name!r} mixes {mixture}. Convert it to one of them.")
    return min(kinds) if len(kinds) == 1 else Kind.NUMBER


def _report_left_out(schema: Schema, any_left: bool) -> None:
    distinct = [c.name for c in schema.columns if c.kind is Kind.LEFT_OUT and not c.is_empty]
    advice = (
        "Text that is nearly all distinct, as identifiers and prose are, is left out: "
        f"{', '.join(map(repr, distinct))}. Drop such a column, encode it (for example with "
        "skrub), or name it in categorical_features."
    )
    if not any_left:
        reason = advice if distinct else "Every cell is a missing value (NaN or missing)."
        raise ValueError(f"X has no column to learn from. {reason}")
    if distinct:
        warnings.warn(advice, stacklevel=3)


def _named_categories(listed: Sequence[object], header: Header) -> set[int]:
    """Return the positions that ``categorical_features`` stands for."""
    n_columns, names = header.n_features, header.names or header.other_labels or []
    if all(isinstance(entry, str) for entry in listed):
        if unknown := sorted(map(str, set(listed).difference(names))):
            hint = "" if header.names else " It has no column names, so give positions."
            raise ValueError(f"categorical_features names {unknown}, which X lacks.{hint}")
        return {j for j, name in enumerate(names) if name in listed}
    if all(isinstance(entry, bool | np.bool_) for entry in listed):
        if len(listed) == n_columns:
            return set(compress(range(n_columns), listed))
    elif all(isinstance(entry, int | np.integer) and 0 <= entry < n_columns for entry in listed):
        return set(np.array(listed).tolist())
    raise ValueError(
        "categorical_features must be 'from_dtype', None, or a list of column names, of positions "
        f"from 0 to {n_columns - 1} or of {n_columns} booleans; got {list(listed)}."
    )
