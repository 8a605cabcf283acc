"""Columns of levels: which a category has, and the code of each row's."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from .._typing import Array
from .._validation.cells import Kind, Level
from .._validation.columns import Coded, Raw, as_coded
from .column import FILLED_SHARE, Column, Reader, changed
from .counts import ValueCounts
from .spellings import canonical, folded, is_large

# Each flag is an input, so this bounds what one column can cost in training.
MAX_FLAGS = 64
_MAX_LEVELS = 2**20
# One or two rows teach nothing about a level, unless they are a fair part of a tiny table.
RARE_COUNT = 3
_RARE_SHARE = 0.05
_AMBIGUOUS = -1  # in place of a code, for what several levels share


def learn(name: str, position: int, seen: ValueCounts) -> Column:
    """Return a category with its common levels first, and each of the two parts sorted."""
    least = min(RARE_COUNT, _RARE_SHARE * seen.n_rows)
    totals, spellings = _merge_spellings(seen, least)
    ordered = in_order(totals)
    counts = np.fromiter(map(totals.__getitem__, ordered), np.float64, len(ordered))
    ranks = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    n_common = min(MAX_FLAGS, int(np.count_nonzero(counts >= least)))
    places = np.concatenate([np.sort(ranks[:n_common]), np.sort(ranks[n_common:])])
    return Column(
        name,
        Kind.CATEGORY,
        (position,),
        levels=tuple(map(ordered.__getitem__, places.tolist())),
        n_common=n_common,
        spellings=tuple((other, spellings[other]) for other in in_order(spellings)),
        is_filled=bool(counts[counts >= 2].sum() >= FILLED_SHARE * seen.n_rows),
    )


def in_order(values: Collection[Level]) -> list[Level]:
    """Sort levels; numbers before text, with which they do not compare."""
    numbers = sorted(value for value in values if not isinstance(value, str))
    return [*numbers, *sorted(value for value in values if isinstance(value, str))]


def _merge_spellings(
    seen: ValueCounts, least: float
) -> tuple[dict[Level, float], dict[Level, Level]]:
    """Return each level's rows, and the level of each spelling that is none itself."""
    forms, counts = list(map(canonical, seen.values)), seen.counts.tolist()
    totals = dict(zip(forms, counts, strict=True))
    if len(totals) < len(forms):
        for form, places in _repeated(forms).items():
            totals[form] = math.fsum(counts[i] for i in places)
    forms, spellings = list(totals), dict[Level, Level]()
    for places in _repeated(list(map(folded, forms))).values():
        alike = in_order([forms[i] for i in places])
        if sum(totals[form] >= least for form in alike) <= 1:  # common spellings stay apart
            level = max(alike, key=totals.__getitem__)
            totals[level] = math.fsum([totals.pop(form) for form in alike])
            spellings |= {form: level for form in alike if form != level}
    return totals, spellings


def _repeated(keys: Sequence[Level]) -> dict[Level, list[int]]:
    """Return the places of each key that occurs more than once."""
    counts, places = Counter(keys), defaultdict(list)
    for i, key in enumerate(keys if len(counts) < len(keys) else ()):
        if counts[key] > 1:
            places[key].append(i)
    return places


def _codes_of(keys: Sequence[Level]) -> dict[Level, int]:
    return dict(zip(keys, range(len(keys)), strict=True)) | dict.fromkeys(
        _repeated(keys), _AMBIGUOUS
    )


class CategoryReader(Reader):
    """Gives each row's code: its level's place, or ``len(levels)`` if that is unseen.

    The tables are made when they are first needed, since a million levels take a moment.
    """

    @cached_property
    def _codes(self) -> dict[Level | None, float]:
        levels = self.column.levels
        codes: dict[Level | None, float] = dict(zip(levels, range(len(levels)), strict=True))
        for spelling, level in self.column.spellings:
            codes[spelling] = codes.get(level, len(levels))
        codes[None] = np.nan
        return codes

    @cached_property
    def _folded_codes(self) -> dict[Level, int]:
        return _codes_of(list(map(folded, self.column.levels)))

    @cached_property
    def _rounded_codes(self) -> dict[Level, int]:
        """The code of each large number once it has passed through float64."""
        large = list(filter(is_large, self.column.levels))
        places = _codes_of(list(map(float, large)))
        return {
            number: place if place == _AMBIGUOUS else int(self._codes[large[place]])
            for number, place in places.items()
        }

    @cached_property
    def _has_only_words(self) -> bool:
        return bool(self._folded_codes) and set(map(type, self._folded_codes)) == {str}

    def read(self, raw: Raw) -> list[Array]:
        column = as_coded(raw)
        values = column.values
        codes = np.fromiter(map(self._codes.get, values, repeat(-1)), np.float32, len(values))
        if unknown := np.flatnonzero(codes < 0).tolist():
            self._check_kinds(column)
            codes[unknown] = [self._code_of(values[i], column.kinds[i]) for i in unknown]
        if float in set(map(type, values)):
            self._refuse_rounded(values)
        return [codes.take(column.codes)]

    def _code_of(self, value: Level | None, kind: Kind | None) -> float:
        """Return the code of a value that is no level as it stands."""
        if value is None or kind is None:
            return np.nan
        value, levels = canonical(value), self.column.levels
        if value in self._codes:
            return self._codes[value]
        if is_large(value):
            code = self._rounded_codes.get(float(value), _AMBIGUOUS)
            # Two exact numbers that merely round alike are different codes.
            if code != _AMBIGUOUS and float in (type(value), type(levels[code])):
                return code
        code = self._folded_codes.get(folded(value), _AMBIGUOUS)
        return len(levels) if code == _AMBIGUOUS else code

    def _check_kinds(self, column: Coded) -> None:
        kinds = set(filter(None, column.kinds))
        if kinds and Kind.CATEGORY not in kinds and self._has_only_words:
            raise changed(self.column.name, "text", min(kinds).plural)

    def _refuse_rounded(self, values: Sequence[Level | None]) -> None:
        for value in values if self._rounded_codes else ():
            if isinstance(value, float) and self._rounded_codes.get(value) == _AMBIGUOUS:
                raise ValueError(
                    f"Column {self.column.name!r} holds its codes as floats, and {value!r} could "
                    "be any of several. Read it as text, or with a dtype such as pandas' 'Int64'."
                )
