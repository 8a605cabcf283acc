"""Which inputs of the network each feature of a raw table gets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._kernels.records import HIGH, IS_LEVEL, LOW, NARROW, SLOPE, Lookup
from .._typing import Array, FloatType
from .._validation.cells import Kind
from .bins import Bins, plan_bins
from .column import Column
from .lookup import lookup_of

_RAREST = 1e-3  # added to a flag's variance, which bounds the size of a very rare one
# The only level of a stream's first chunk is not on for good, and must not be huge when off.
_COMMONEST = 0.99
# From so many inputs, a feature is quicker to look up than to multiply.
_FEWEST_BINS_LOOKED_UP, _FEWEST_FLAGS_LOOKED_UP = 8, 4


@dataclass(frozen=True)
class InputPlan:
    """All the inputs. Those that are looked up come first, and among them the numbers'.

    An input is ``clip(x, low, high) * slope + shift`` of its feature's scaled value, or has a value
    of its own where that is missing. For a level, ``low <= x <= high`` replaces the clipped value.
    """

    names: list[str]
    sources: Array  # the feature of each
    shapes: Array  # a row for each: low, high, slope, shift, missing, is_level
    n_looked_up: int

    def rules(self, dtype: FloatType) -> tuple[Array, Array, Lookup]:
        """Return the sources and the shapes of the multiplied inputs, and the others' lookup."""
        n = self.n_looked_up
        if dtype not in self._lookups:
            self._lookups[dtype] = lookup_of(self.sources[:n], self.shapes[:n], dtype)
        return self.sources[n:], self.shapes[n:], self._lookups[dtype]

    @cached_property
    def _lookups(self) -> dict[FloatType, Lookup]:
        return {}

    def with_multiplied(self, names: list[str], sources: Array, shapes: Array) -> InputPlan:
        """Return the plan with other multiplied inputs, which leaves its lookups as they are."""
        plan = InputPlan(names, sources, shapes, self.n_looked_up)
        plan._lookups.update(self._lookups)
        return plan

    def places_of(self, earlier: InputPlan) -> Array:
        """Return where each input of an earlier plan is in this one."""
        places = {
            key: i for i, key in enumerate(zip(self.sources.tolist(), self.names, strict=True))
        }
        keys = zip(earlier.sources.tolist(), earlier.names, strict=True)
        return np.array([places[key] for key in keys])

    @cached_property
    def is_bin(self) -> Array:
        """Which of the inputs are bins."""
        lows, highs = self.shapes[:, LOW], self.shapes[:, HIGH]
        return np.asarray((lows < highs) & np.isfinite(highs - lows))

    @property
    def kindred(self) -> Array:
        """A number that a feature's bins share, and another that its other inputs do."""
        return np.asarray(2 * self.sources + self.is_bin)

    @property
    def typical_size(self) -> float:
        """The root mean square of the features' first inputs, counting none above a z-score."""
        slopes = self.shapes[np.unique(self.sources, return_index=True)[1], SLOPE]
        return float(np.sqrt(np.mean(np.minimum(slopes, 1) ** 2)))


ONE_TO_ONE = InputPlan([], np.empty(0, np.intp), np.empty((0, 6)), 0)


class Budget(NamedTuple):
    """What decides how finely numbers are cut."""

    evidence: float  # distinct rows, times what each target tells
    n_classes: int  # with weights of their own
    width: int  # of the first layer


class _Inputs(NamedTuple):
    """Some inputs of one feature."""

    names: list[str]
    source: int
    shapes: Array


def plan_inputs(
    features: Sequence[Column],
    scaled: Array,
    samples: Array,
    sizes: Array,
    varied: Array,
    budget: Budget,
) -> InputPlan:
    """Plan the inputs from the ``samples`` of a scaled table; ``sizes`` are factors on them.

    ``varied`` are the features that have enough values to be cut into bins.
    """
    counts = np.bincount(samples, minlength=len(scaled)) / len(samples)
    missing = _missing_shares(scaled, counts)
    bins = plan_bins(scaled, samples, varied, *budget)
    binned, flagged, multiplied = list[_Inputs](), list[_Inputs](), list[_Inputs]()
    can_look_up = budget.width > NARROW
    for j, feature in enumerate(features):
        if feature.kind is Kind.CATEGORY:
            own = _flags(feature, j, scaled[:, j], counts, sizes[j])
            is_many = can_look_up and len(own.names) >= _FEWEST_FLAGS_LOOKED_UP
            (flagged if is_many else multiplied).append(own)
        elif feature.kind is not Kind.LEFT_OUT:
            own = _score_and_bins(feature.name, j, bins.get(j), sizes[j])
            is_many = can_look_up and len(own.names) > _FEWEST_BINS_LOOKED_UP
            (binned if is_many else multiplied).append(own)
        # A derived feature shares its column's flag.
        if missing[j] and feature.kind is not Kind.LEFT_OUT and feature.sources == (j,):
            off, on = _flag_values(missing[j])
            shapes = np.array([[0, 0, 0, off, on, False]])
            multiplied.append(_Inputs([f"{feature.name} is missing"], j, shapes))
    return _joined(binned + flagged, multiplied)


def _joined(looked_up: list[_Inputs], multiplied: list[_Inputs]) -> InputPlan:
    parts = looked_up + multiplied
    sources = np.repeat([part.source for part in parts], [len(part.names) for part in parts])
    return InputPlan(
        [name for part in parts for name in part.names],
        sources.astype(np.intp),
        np.vstack([part.shapes for part in parts]),
        sum(len(part.names) for part in looked_up),
    )


def with_more_flags(plan: InputPlan, feature: Column, j: int, width: int) -> InputPlan:
    """Add a flag for each of a category's common levels that lacks one.

    They are zero when off, since nothing tells yet how common their levels will be.
    """
    is_own = (plan.sources == j) & (plan.shapes[:, IS_LEVEL] != 0)
    own, others = np.flatnonzero(is_own), np.flatnonzero(~is_own)
    n_before = int(np.isfinite(plan.shapes[own, HIGH]).sum())
    off, on = _flag_values(np.array(1 / (feature.n_common + 1)))
    added = [[code, code, on - off, 0, 0, True] for code in range(n_before, feature.n_common)]
    shapes = np.vstack([plan.shapes, np.array(added)])
    shapes[own[n_before:], LOW] = feature.n_common  # of the flag for all the rest
    names = [*plan.names, *_flag_names(feature)[n_before:]]
    flags = [*own[:n_before], *range(len(plan.names), len(names)), *own[n_before:]]
    n_others = int(np.count_nonzero(others < plan.n_looked_up))
    order = np.insert(others, n_others, flags)
    is_many = width > NARROW and len(flags) >= _FEWEST_FLAGS_LOOKED_UP
    sources = np.append(plan.sources, [j] * len(added))
    n_looked_up = n_others + len(flags) * is_many
    return InputPlan([names[i] for i in order], sources[order], shapes[order], n_looked_up)


def _missing_shares(scaled: Array, counts: Array) -> Array:
    shares = np.zeros(scaled.shape[1])
    for j in np.flatnonzero(np.isnan(np.einsum("ij->j", scaled))):
        shares[j] = counts[np.isnan(scaled[:, j])].sum()
    return shares


def _flag_values(share: Array) -> tuple[Array, Array]:
    """Return a flag's values when off and on: centred, and half way to a z-score in size.

    A full z-score would let the network learn the few rows of a rare level by heart.
    """
    capped = np.minimum(share, _COMMONEST)
    size = math.sqrt(2) * (capped * (1 - capped) + _RAREST / 4) ** -0.25
    return -size * share, size * (1 - share)


def _flag_names(feature: Column) -> list[str]:
    return [f"{feature.name} = {level}" for level in feature.levels[: feature.n_common]]


def _flags(feature: Column, j: int, codes: Array, counts: Array, size: float) -> _Inputs:
    """Give a flag to each common level, and one to all the others if training has any."""
    n_common = feature.n_common
    pooled = np.fmin(np.minimum(codes, n_common), n_common + 1)  # the last is for NaN
    shares = np.bincount(pooled.astype(np.intp), counts, n_common + 2)[:-1]
    names = _flag_names(feature)
    if shares[-1] or not n_common:
        names.append(f"{feature.name} is rare")
    lows, (off, on) = np.arange(len(names)), np.multiply(size, _flag_values(shares[: len(names)]))
    highs = np.where(lows < n_common, lows, np.inf)
    return _Inputs(names, j, np.column_stack([lows, highs, on - off, off, off, np.ones(len(lows))]))


def _score_and_bins(name: str, j: int, bins: Bins | None, size: float) -> _Inputs:
    count = len(bins.lows) if bins else 0
    shapes = np.zeros((1 + count, 6))
    shapes[0, :3] = -np.inf, np.inf, size
    if bins:
        shapes.T[:4, 1:] = bins.lows, bins.highs, size * bins.slopes, size * bins.shifts
    return _Inputs([name, *(f"{name}, bin {k + 1} of {count}" for k in range(count))], j, shapes)
