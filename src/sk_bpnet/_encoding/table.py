"""The encoder of raw tables.

It is learned in three steps: the columns and their scales; level means, which need the rows'
folds; and the inputs, which depend on the evidence and on the network's width.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self, cast

import numpy as np
from scipy import sparse

from .._kernels.records import DenseInputs, RawInputs, Scales
from .._parallel import Threads
from .._parameters.settings import Settings
from .._typing import Array, Csr, FloatType, Matrix
from .._validation.arrays import check_finite
from .._validation.cells import Kind
from .._validation.header import Header
from .._validation.weights import repeats_of
from . import level_means, new_levels, scaling
from .column import Column
from .encoder import Encoder, Source
from .inputs import ONE_TO_ONE, Budget, InputPlan, plan_inputs, with_more_flags
from .learning import learn_schema
from .level_means import LevelMeans, Outcomes
from .new_levels import Waiting
from .ramps import Ramps
from .scales import broken, with_unscaled
from .schema import Block, Schema
from .sketch import N_KNOTS, Sketch

_SAMPLES_FOR_A_THREAD = 2**12
# Of the flags of a category that seems to be noise. Its levels may yet matter beside other columns.
_IDLE_SIZE = 0.15
_UNCHANGED = -np.inf, np.inf, 1, 0, 0, False  # the shape of an input that is its feature


@dataclass(frozen=True)
class TableEncoder(Encoder):
    """Any number of inputs for each column of any kind."""

    schema: Schema
    sketch: Sketch
    means: tuple[LevelMeans, ...]
    plan: InputPlan
    waiting: Waiting | None  # None if the levels are fixed, as in a model of release 0.2.0
    ramps: Ramps | None = None  # a regressor's trend has the last features and inputs

    @cached_property
    def features(self) -> tuple[Column, ...]:
        """What the inputs are made from: the schema's features, level means and ramps."""
        own = self.schema.features
        means = (feature for means in self.means for feature in means.described(own))
        ramps = (
            Column(f"{own[j].name}, trend", Kind.NUMBER, own[j].sources)
            for j in (self.ramps.features if self.ramps else ())
        )
        return (*own, *means, *ramps)

    @cached_property
    def feature_scales(self) -> Scales:
        """The scales of all those. Level means are stored as scaled already."""
        n_means = sum(means.values.shape[1] for means in self.means)
        scales = with_unscaled(self.scales, n_means) if n_means else self.scales
        if self.ramps is None:
            return scales
        more = self.ramps.as_scales(scales.knots.shape[1])
        return Scales(*map(np.concatenate, zip(scales, more, strict=True)))

    @property
    def _copies(self) -> Array | None:
        return self.ramps.features if self.ramps else None

    @cached_property
    def _slots(self) -> list[Array]:
        return [means.slots() for means in self.means]

    def read(self, table: object) -> Source:
        blocks = self.schema.read(_dense(table))
        return Source(len(blocks[0].values), blocks)

    def after(self, source: Source, weights: Array) -> Self:
        assert isinstance(source.parts, list)
        sketch = self.sketch.after(_measurements(self.schema, source.parts), weights)
        if sketch is self.sketch:
            return self
        scales = broken(sketch, self.schema.is_category, self.squash)
        return replace(self, sketch=sketch, scales=scales)

    def with_new_levels(
        self, table: object, source: Source, weights: Array, width: int
    ) -> tuple[Self, Source]:
        """Flag the levels that a stream's chunk makes common, and read the chunk by them.

        ``width`` is that of the first layer.
        """
        assert isinstance(source.parts, list)
        if self.waiting is None or not self.schema.is_category.any():
            return self, source
        schema, counts = self.schema, repeats_of(weights)
        arrivals = list(new_levels.unflagged_levels(schema, _dense(table), source.parts, counts))
        if not arrivals:
            return self, source
        with_means = {own.features[0] for own in self.means if len(own.features) == 1}
        waiting, admitted = new_levels.admit(schema, self.waiting, arrivals, with_means)
        if not admitted:
            return replace(self, waiting=waiting), source
        columns, means, plan = list(schema.columns), self.means, self.plan
        for j, levels in admitted.items():
            columns[j], earlier_codes = new_levels.with_common(columns[j], levels)
            means = tuple(new_levels.recoded(own, j, earlier_codes) for own in means)
            plan = with_more_flags(plan, columns[j], j, width)
        grown = replace(self, schema=Schema(columns), means=means, plan=plan, waiting=waiting)
        return grown, grown.read(table)

    def with_level_means(
        self, scaled: Array, samples: Array, outcomes: Outcomes
    ) -> tuple[Self, list[Array]]:
        """Learn the level means, and return the samples' own, which leave out their folds.

        Once the inputs are planned, the same categories and pairs get means again.
        """
        is_new = self.plan is ONE_TO_ONE
        wanted = list(level_means.candidates(self.schema.features) if is_new else self.means)
        codes = {j: scaled[samples, j] for j in {j for means in wanted for j in means.features}}
        fit = partial(level_means.cross_fitted, outcomes=level_means.standardised(outcomes))
        with Threads(min(len(wanted), len(samples) // _SAMPLES_FOR_A_THREAD)) as threads:
            fitted = threads.run([partial(fit, means, codes, may_drop=is_new) for means in wanted])
        # In C order: beside a lone column they decide that of the table, and the kernels need it.
        kept = [(means, np.ascontiguousarray(own)) for means, own in fitted if own.size]
        return replace(self, means=tuple(means for means, _ in kept)), [own for _, own in kept]

    @property
    def varied(self) -> Array:
        """The features that have enough values to be cut into bins."""
        is_varied = np.ones(len(self.features), bool)
        is_varied[: len(self.schema.features)] = np.count_nonzero(self.sketch.masses, axis=1) > 2
        return np.flatnonzero(is_varied)

    @property
    def even_share(self) -> float:
        """The share of features that are measurements without skew, wild cells or few values."""
        is_continuous = np.count_nonzero(self.sketch.masses, axis=1) >= N_KNOTS - 1
        return float(np.mean(is_continuous & (self.scales.n_knots == 1)))

    @property
    def wants_level_means(self) -> bool:
        """Whether ``with_level_means`` has anything to do."""
        if self.plan is ONE_TO_ONE:
            return any(level_means.candidates(self.schema.features))
        return bool(self.means)

    @property
    def idle_categories(self) -> list[int]:
        """The large categories whose level means did no better than chance."""
        told = {means.features for means in self.means if means.has_means}
        tried = (means.features for means in level_means.candidates(self.schema.features))
        return [own[0] for own in tried if len(own) == 1 and own not in told]

    def with_inputs(
        self, scaled: Array, samples: Array, budget: Budget, standardize: bool, idle: list[int]
    ) -> Self:
        """Plan the inputs from the ``samples`` of a table's scaled features."""
        sizes = np.ones(len(self.features))
        if not standardize:
            sizes[: len(self.schema.features)] = _own_sizes(self.sketch)
        sizes[idle] = _IDLE_SIZE
        plan = plan_inputs(self.features, scaled, samples, sizes, self.varied, budget)
        return replace(self, plan=plan)

    def with_ramps(self, ramps: Ramps) -> Self:
        """Add an input for each ramp."""
        plan, first, columns = self.plan, len(self.features), ramps.features.tolist()
        own, counts = self.schema.features, Counter[int]()
        names = list(plan.names)
        for j in columns:
            counts[j] += 1
            names.append(f"{own[j].name}, trend" + (f" {counts[j]}" if counts[j] > 1 else ""))
        sources = np.append(plan.sources, first + np.arange(len(columns)))
        shapes = np.vstack([plan.shapes, np.tile(_UNCHANGED, (len(columns), 1))])
        return replace(self, plan=plan.with_multiplied(names, sources, shapes), ramps=ramps)

    def without_ramps(self) -> Self:
        """Undo ``with_ramps``."""
        assert self.ramps
        plan, kept = self.plan, slice(-len(self.ramps.features))
        plan = plan.with_multiplied(plan.names[kept], plan.sources[kept], plan.shapes[kept])
        return replace(self, plan=plan, ramps=None)

    def located(self, scaled: Array) -> DenseInputs:
        """Return the inputs for a table's scaled features, which this overwrites."""
        inputs = DenseInputs(scaled, *self.plan.rules(scaled.dtype.type))
        scaling.locate(inputs)
        return inputs

    def inputs(self, source: Source, dtype: FloatType) -> DenseInputs:
        blocks = self._features_of(source, slice(0, source.n_rows))
        return self.located(
            scaling.dense(blocks, self.feature_scales, dtype, self.check_finite, self._copies)
        )

    def passing(self, source: Source, dtype: FloatType, rows: slice) -> RawInputs:
        blocks, own = self._features_of(source, rows), slice(0, rows.stop - rows.start)
        return scaling.raw(
            blocks, own, self.feature_scales, dtype, self.plan.rules(dtype), self._copies
        )

    def _features_of(self, source: Source, rows: slice) -> list[Block]:
        assert isinstance(source.parts, list)
        blocks = [Block(columns, values[rows]) for columns, values in source.parts]
        if self.means:
            codes = {int(columns[0]): values[:, 0] for columns, values in blocks}
            first = len(self.schema.features)
            for means, slots in zip(self.means, self._slots, strict=True):
                values = means.look_up(codes, slots)
                blocks.append(Block(np.arange(first, first + values.shape[1]), values))
                first += values.shape[1]
        return blocks

    def check_finite(self, values: Matrix) -> None:
        check_finite(values, self.header, allow_nan=True)

    @property
    def input_names(self) -> list[str]:
        return self.plan.names

    @property
    def n_inputs(self) -> int:
        return len(self.plan.names)

    @property
    def n_looked_up(self) -> int:
        return self.plan.n_looked_up

    @property
    def empty_columns(self) -> list[str]:
        return [column.name for column in self.schema.columns if column.is_empty]

    def lost_columns(self, source: Source) -> list[str]:
        assert isinstance(source.parts, list)
        return self.schema.lost_columns(source.parts)


def learn_table(
    settings: Settings, table: object, header: Header, weights: Array
) -> tuple[TableEncoder, Source]:
    """Take the first step, and read the table."""
    schema, blocks = learn_schema(table, repeats_of(weights), settings.categorical_features)
    sketch = Sketch.empty(len(schema.features)).after(_measurements(schema, blocks), weights)
    scales = broken(sketch, schema.is_category, settings.squash)
    encoder = TableEncoder(header, settings.squash, scales, schema, sketch, (), ONE_TO_ONE, {})
    return encoder, Source(len(weights), blocks)


def _dense(table: object) -> object:
    return cast("Csr", table).toarray() if sparse.issparse(table) else table


def _measurements(schema: Schema, blocks: list[Block]) -> list[Block]:
    """Leave out the categories, each of which is a block by itself."""
    return [b for b in blocks if not schema.is_category[b.columns[0]]]


def _own_sizes(sketch: Sketch) -> Array:
    """Leave narrow columns narrow. The margin of 2 lets standardised ones pass as they are."""
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = 2 * sketch.moments(sketch.knots)[1][:, 0]
    return np.where((sizes > 0) & (sizes < 1), sizes, 1)
