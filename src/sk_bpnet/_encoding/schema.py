"""Learn what each column of a table holds, and read tables into numbers accordingly."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .._validation import frames
from .._validation.arrays import INFINITY
from .._validation.frames import Coded, Kind, Level, Numeric, Raw, shape_and_names
from . import categories

_NUMERIC = frozenset({Kind.NUMBER, Kind.BOOLEAN})


class Column(NamedTuple):
    """What a fit found in one column."""

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    # Pooled values that look like a level. The fit saw them, so they earn no warning later.
    spellings: tuple[str, ...] = ()
    is_empty: bool = False  # whether it is left out for having only missing values


class Block(NamedTuple):
    """Some neighbouring columns of a table as numbers. ``values`` may be the caller's memory."""

    columns: Array
    values: Array


class Schema:
    """The columns of a fit, which reads any table that has the same ones in the same order."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = tuple(c if type(c.kind) is Kind else _with_kind(c) for c in columns)
        self.is_category = np.array([feature.kind is Kind.CATEGORY for feature in self.features])
        self._names = [column.name for column in columns]
        self._used = self._positions(set(Kind) - {Kind.LEFT_OUT})
        self._not_numeric = self._positions(set(Kind) - _NUMERIC - {Kind.LEFT_OUT})
        self._booleans = self._positions({Kind.BOOLEAN})
        self._runs = _runs(self._positions(_NUMERIC))
        self._lookups = {
            j: categories.Lookup(columns[j].name, columns[j].levels, columns[j].spellings)
            for j in self._positions({Kind.CATEGORY})
        }

    @property
    def columns(self) -> tuple[Column, ...]:
        """One entry for each column of the table."""
        return self._columns

    @property
    def features(self) -> tuple[Column, ...]:
        """What ``read`` numbers its blocks by: the columns, then anything derived from them."""
        return self._columns

    def _positions(self, kinds: set[Kind] | frozenset[Kind]) -> list[int]:
        return [j for j, column in enumerate(self._columns) if column.kind in kinds]

    def read(self, X: object) -> list[Block]:
        """Return the columns that are not left out as numbers; ``X`` is from ``as_table``."""
        matrix = frames.numeric_matrix(X)
        if matrix is None:
            return self._read_columns(X, self._used)
        if self._booleans and not _is_binary(matrix[:, self._booleans]):
            return self._read_columns(X, self._used)  # finds the column to blame
        blocks = self._slices(matrix)
        return blocks + self._read_columns(X, self._not_numeric) if self._not_numeric else blocks

    def _slices(self, matrix: Array) -> list[Block]:
        return [Block(positions, matrix[:, span]) for positions, span in self._runs]

    def _read_columns(self, X: object, positions: list[int]) -> list[Block]:
        raws = frames.raw_columns(X, positions, self._names)
        return [
            _block(j, self._read_column(j, raw)) for j, raw in zip(positions, raws, strict=True)
        ]

    def _read_column(self, j: int, raw: Raw) -> Array:
        column = self._columns[j]
        if column.kind is not Kind.CATEGORY:
            return _read_numbers(column, raw)
        coded, lookup = frames.as_coded(raw), self._lookups[j]
        _check_levels_can_match(column, coded)
        lookup.warn_of_spelling(coded)
        return lookup.encode(coded)


def _with_kind(column: Column) -> Column:
    return column._replace(kind=Kind(column.kind))  # it may have been stored as a plain string


def _runs(positions: list[int]) -> list[tuple[Array, slice]]:
    """Group neighbouring columns, which one slice of an array shows without a copy."""
    array = np.array(positions, np.intp)
    array.flags.writeable = False
    runs = np.split(array, np.flatnonzero(np.diff(array) > 1) + 1)
    return [(run, slice(int(run[0]), int(run[-1]) + 1)) for run in runs if run.size]


def _block(position: int, values: Array) -> Block:
    return Block(np.array([position], np.intp), values[:, None])


def _is_binary(values: Array) -> bool:
    return values.dtype.kind == "b" or bool(
        ((values == 0) | (values == 1) | np.isnan(values)).all()
    )


def _numbers(raw: Raw) -> Array:
    if isinstance(raw, Numeric):
        return raw.values
    distinct = [None if isinstance(value, str) else value for value in raw.values]
    values: Array = np.array(distinct, np.float64)[raw.codes]
    return values


def _read_numbers(column: Column, raw: Raw) -> Array:
    values = _numbers(raw)
    if isinstance(raw, Numeric) and (raw.kind is column.kind or np.isnan(values).all()):
        return values
    kinds = {raw.kind} if isinstance(raw, Numeric) else set(filter(None, raw.kinds))
    strange = kinds - (_NUMERIC if column.kind in _NUMERIC else {column.kind})
    if strange:
        raise _changed(column.name, _plural(column.kind), _plural(min(strange)))
    if column.kind is Kind.BOOLEAN and not _is_binary(values):
        raise _changed(column.name, "booleans", "numbers other than 0 and 1")
    return values


def _check_levels_can_match(column: Column, coded: Coded) -> None:
    kinds = set(filter(None, coded.kinds))
    if not kinds or not column.levels:
        return
    # Numbers are sorted before text, so the two ends show which of them there are.
    if isinstance(column.levels[0], str) and Kind.CATEGORY not in kinds:
        raise _changed(column.name, "text", _plural(min(kinds)))
    if not isinstance(column.levels[-1], str) and kinds == {Kind.CATEGORY}:
        raise _changed(column.name, "categories that are not text", "text")


def _plural(kind: Kind) -> str:
    return "text" if kind is Kind.CATEGORY else f"{kind}s"


def _changed(name: str, before: str, now: str) -> ValueError:
    return ValueError(
        f"Column {name!r} held {before} in training, but now holds {now}. "
        "Read or convert it as the training data was."
    )


def learn_schema(
    X: object, counts: Array, categorical_features: object
) -> tuple[Schema, list[Block]]:
    """Learn the columns of ``X``, which is from ``as_table``, and read it.

    Each row stands for as many as ``counts`` says; one with a count of 0 has no say.
    A column of nothing but missing values is left out, since nothing tells its kind.
    """
    names = frames.column_names(X)
    named = _named_categories(categorical_features, X)
    live = counts > 0
    matrix = frames.numeric_matrix(X)
    columns = {} if matrix is None else _learn_matrix(X, matrix, names, live, named)
    rest = [j for j in range(len(names)) if j not in columns]
    blocks, identifiers = [], []
    for j, raw in zip(rest, frames.raw_columns(X, rest, names), strict=True):
        kind = Kind.CATEGORY if j in named else _kind(raw, live, names[j])
        if kind is Kind.CATEGORY:
            columns[j], values = _learn_category(frames.as_coded(raw), counts, names[j], j in named)
        else:
            columns[j], values = _plain_column(names[j], kind), _numbers(raw)
        if columns[j].kind is not Kind.LEFT_OUT:
            blocks.append(_block(j, values))
        elif kind is Kind.CATEGORY:
            identifiers.append(names[j])
    schema = Schema([columns[j] for j in range(len(names))])
    blocks = blocks if matrix is None else schema._slices(matrix) + blocks
    _report_left_out(identifiers, any_left=bool(blocks))
    return schema, blocks


def _learn_matrix(
    X: object, matrix: Array, names: list[str], live: Array, named: set[int]
) -> dict[int, Column]:
    """Learn all the columns of a numeric table at once, but for the named categories."""
    has_numbers = _has_numbers(matrix, live, names, named).tolist()
    kinds = [Kind.BOOLEAN if letter == "b" else Kind.NUMBER for letter in frames.dtype_letters(X)]
    return {
        j: _plain_column(name, kinds[j] if has_numbers[j] else Kind.LEFT_OUT)
        for j, name in enumerate(names)
        if j not in named
    }


def _plain_column(name: str, kind: Kind) -> Column:
    return Column(name, kind, is_empty=kind is Kind.LEFT_OUT)


def _has_numbers(matrix: Array, live: Array, names: list[str], skip: Iterable[int] = ()) -> Array:
    """Tell which columns have more than gaps, and refuse infinity, without a copy."""
    with np.errstate(all="ignore"):
        if matrix.dtype.kind != "f" or np.isfinite(matrix.sum()):
            return np.ones(len(names), bool)
    rows = True if live.all() else live[:, None]
    low, high = (f.reduce(matrix, 0, where=rows, initial=np.nan) for f in (np.fmin, np.fmax))
    if infinite := set(np.flatnonzero(np.isinf(low) | np.isinf(high)).tolist()).difference(skip):
        raise ValueError(INFINITY.format(repr(names[min(infinite)])))
    has_numbers: Array = ~np.isnan(low)
    return has_numbers


def _kind(raw: Raw, live: Array, name: str) -> Kind:
    if isinstance(raw, Numeric):
        kinds = {raw.kind}
    else:
        occurs = np.zeros(len(raw.values), bool)
        occurs[raw.codes[live]] = True
        kinds = set(filter(None, compress(raw.kinds, occurs.tolist())))
        if raw.declared or Kind.CATEGORY in kinds:
            return Kind.CATEGORY
    if not kinds or not _has_numbers(_numbers(raw)[:, None], live, [name])[0]:
        return Kind.LEFT_OUT
    if len(kinds) > 1 and kinds != _NUMERIC:
        mixture = " and ".join(map(_plural, sorted(kinds)))
        raise ValueError(f"Column {name!r} mixes {mixture}. Convert it to one of them.")
    return Kind.NUMBER if kinds == _NUMERIC else kinds.pop()


def _learn_category(coded: Coded, counts: Array, name: str, named: bool) -> tuple[Column, Array]:
    seen = categories.count_values(coded, counts)
    if not (named or coded.declared):
        categories.refuse_measurement(seen, name)
        if categories.is_nearly_all_distinct(seen):
            return Column(name, Kind.LEFT_OUT), np.empty(0)
    levels = categories.choose_levels(seen)
    lookup = categories.Lookup(name, levels)
    spellings = tuple(lookup.other_spellings(seen.values))
    return Column(name, Kind.CATEGORY, levels, spellings), lookup.encode(coded)


def _report_left_out(identifiers: list[str], any_left: bool) -> None:
    advice = (
        "Text that is nearly all distinct, as identifiers, prose and unparsed dates are, is left "
        f"out: {', '.join(map(repr, identifiers))}. Drop such a column, parse its dates, encode it "
        "(for example with skrub), or name it in categorical_features."
    )
    if not any_left:
        reason = advice if identifiers else "Every cell is a missing value (NaN or missing)."
        raise ValueError(f"X has no column to learn from. {reason}")
    if identifiers:
        warnings.warn(advice, stacklevel=3)


def _named_categories(features: object, X: object) -> set[int]:
    """Return the positions that ``categorical_features`` stands for."""
    if features is None or (isinstance(features, str) and features == "from_dtype"):
        return set()
    (_, n_columns), names = shape_and_names(X)
    listed = list(features) if np.iterable(features) and not isinstance(features, str) else [None]
    if all(isinstance(entry, str) for entry in listed):
        if unknown := sorted(map(str, set(listed).difference(names or ()))):
            hint = "" if names else " It has no column names, so give positions."
            raise ValueError(f"categorical_features names {unknown}, which X lacks.{hint}")
        return {j for j, name in enumerate(names or ()) if name in listed}
    if all(isinstance(entry, bool | np.bool_) for entry in listed):
        if len(listed) == n_columns:
            return set(compress(range(n_columns), listed))
    elif all(isinstance(entry, int | np.integer) and 0 <= entry < n_columns for entry in listed):
        return set(np.array(listed).tolist())
    raise ValueError(
        "categorical_features must be 'from_dtype', None, or a list of column names, of positions "
        f"from 0 to {n_columns - 1} or of {n_columns} booleans; got {features!r}."
    )
