"""The table that a learner works on."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends.preparing.options import as_rows
from rulekit.base.errors import RulekitError, unknown
from rulekit.engine.bin_mappers import LARGEST
from rulekit.engine.criterion import Criterion
from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.thresholds import thresholds
from rulekit.engine.totals import Floats, Ints, Mask, read_only
from rulekit.learners.evidence import Evidence
from rulekit.learners.rounding import plain_thresholds
from rulekit.model.base import Task
from rulekit.model.columns import Column, Value, anonymous
from rulekit.model.conditions import Condition, merged
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.model.values import Reader

if TYPE_CHECKING:  # these import Numba
    from rulekit.backends.preparing.prepared import PreparedTable
    from rulekit.backends.preparing.training import PreparedInMemory

_PLAIN_TOTALS = Criterion("totals", lambda splits: splits.weights[0])  # it scores nothing


@attrs.frozen(eq=False)
class BinnedTable:
    """The rows that have a target and a weight, with each feature's values replaced by the numbers of bins.

    Bin 0 holds the missing values. The bins of an ordered feature rise with its values.
    """

    prepared: "PreparedTable"
    share: float = 1  # of a large table's rows, where these are a sample
    _sample_evidence: Evidence | None = None

    @property
    def rows(self) -> "PreparedInMemory":
        from rulekit.backends.preparing.training import PreparedInMemory

        assert isinstance(self.prepared, PreparedInMemory), "a learner that works on totals gets no rows"
        return self.prepared

    @property
    def task(self) -> Task:
        return self.prepared.target.task

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.prepared.target.classes

    @property
    def features(self) -> tuple[Column, ...]:
        return self.prepared.mappers.columns

    @property
    def n_bins(self) -> Ints:
        return self.prepared.mappers.widths

    @property
    def ordered(self) -> Mask:
        return self.prepared.mappers.ordered

    @property
    def seed(self) -> int:
        return self.prepared.options.seed

    @property
    def bins(self) -> NDArray[np.uint16]:
        """Of shape (feature, row)."""
        return read_only(self.rows.codes)

    @property
    def y(self) -> NDArray[Any]:
        """The position of each row's class, or its number."""
        return read_only(self.rows.target.values)

    @functools.cached_property
    def weights(self) -> Floats:
        return read_only(np.ones(self.rows.n_rows) if self.rows.weights is None else self.rows.weights)

    @property
    def has_exposure(self) -> bool:
        """Whether `y` is a rate, and the weights hold the exposure."""
        return bool(self.prepared.options.exposure)

    @property
    def event(self) -> int:
        """The position of the positive class."""
        positive = self._builder.positive
        return self.classes.index(max(self.classes) if positive is None else positive)

    def with_rarer_event(self) -> "BinnedTable":
        """The rarer of two classes becomes the event, unless the user or the labels say which it is."""
        if len(self.classes) != 2 or self._builder.scorer.setup.positive is not None:
            return self
        sizes = np.bincount(self.y, self.weights, minlength=2)
        if sizes[self.event] <= sizes[1 - self.event]:
            return self
        options = attrs.evolve(self.prepared.options, positive=self.classes[1 - self.event])
        return attrs.evolve(self, prepared=attrs.evolve(self.rows, options=options))

    @functools.cached_property
    def response(self) -> Floats:
        """Each row's number or, with classes, 1 for the event and 0 for any other."""
        return read_only((self.y == self.event if self.classes else self.y).astype(float))

    @property
    def event_threshold(self) -> float:
        """With two classes, the probability beyond which predicting the event costs least."""
        stakes = self._builder.scorer.setup.class_weights
        return 0.5 if stakes is None else float(1 - stakes[self.event] / stakes.sum())

    @functools.cached_property
    def evidence(self) -> Evidence:
        return self._sample_evidence or Evidence.of(self.rows)

    def sampled(self, n_rows: int) -> "BinnedTable":
        """At most about that many rows. Rare classes are kept whole, and weights make up for the rest."""
        from rulekit.backends.preparing.training import filtered

        rows = self.rows
        if rows.n_rows <= n_rows:
            return self
        slots = self.y if self.classes else np.zeros(rows.n_rows, np.uint16)
        counts = np.bincount(slots)
        ascending = np.sort(counts)
        quota = ((n_rows - (ascending.cumsum() - ascending)) / np.arange(len(counts), 0, -1)).max()
        chances = np.minimum(quota / counts.clip(1), 1)
        drawn = np.random.default_rng(self.seed).random(rows.n_rows) < chances[slots]
        kept = np.flatnonzero(drawn)
        sample = attrs.evolve(
            rows,
            frame=filtered(rows.frame, drawn),
            target=attrs.evolve(rows.target, values=self.y[kept]),
            weights=self.weights[kept] / chances[slots[kept]],
            codes=rows.codes.take(kept, axis=1),
        )
        evidence = attrs.evolve(self.evidence, per_weight=self.evidence.per_weight * chances.max())
        return BinnedTable(sample, self.share, evidence)

    def amounts(self, name: str) -> Floats:
        """A column of amounts, such as of money, which need not be a feature. A missing one is 0."""
        frame = self.rows.frame
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
        if frame.schema[name].is_numeric():
            numbers = anonymous(frame.get_column(name)).cast(pl.Float64).to_numpy()
            if not (np.isinf(numbers) | (numbers < 0)).any() and (numbers > 0).any():
                return np.where(np.isnan(numbers), 0, numbers)
        raise RulekitError(f"The amounts in {name!r} must be finite numbers, none negative and not all zero.")

    def least_weight(self, least: float) -> float:
        """A user's least size as a weight of these rows. Below 1, it is a share."""
        return as_rows(least, float(self.weights.sum())) if least < 1 else max(least * self.share, 1)

    def condition(self, feature: int, bins: Iterable[int]) -> Condition:
        """The test that these bins pass. Those of an ordered feature must be neighbours, or bin 0."""
        chosen = set(map(int, bins))
        missing, named = 0 in chosen, sorted(chosen - {0})
        others = sorted(set(range(1, self.n_bins[feature])) - chosen)
        if not (self.ordered[feature] and named and others):
            negated = len(others) < len(named)
            return self._builder.set_condition(feature, others if negated else named, negated, missing)
        if named[-1] - named[0] >= len(named):
            raise ValueError(f"the bins {named} of an ordered feature are not neighbours")
        low = self._threshold(feature, named[0] - 1) if named[0] > 1 else None
        high = self._threshold(feature, named[-1]) if named[-1] < self.n_bins[feature] - 1 else None
        return self._builder.range_condition(feature, low, high, missing)

    def rows_near_cut(self, feature: int, passing: Mask) -> Ints:
        """The rows in the bins beside a threshold, given whether each bin passes. A set has none."""
        if not (last := self._last_below(feature, passing)):
            return np.empty(0, np.int64)
        bins = self.bins[feature]
        return np.flatnonzero((bins >= max(last - 1, 1)) & (bins <= last + 2))

    def rounded_condition(
        self, feature: int, passing: Mask, rows: Ints, gains: Floats, slack: float
    ) -> Condition:
        """As `condition`, for a set or one threshold. That becomes the plainest number within `slack` of the
        best, where `rows` near the cut have these `gains` from passing."""
        missing = bool(passing[0] and not self.bins[feature].all())
        if not (last := self._last_below(feature, passing)):
            return self.condition(feature, np.flatnonzero(np.append(missing, passing[1:])))
        mappers, below = self.prepared.mappers, bool(passing[1])
        series = anonymous(self.rows.frame.get_column(self.features[feature].name))
        numbers = mappers[feature].numbers(series.gather(rows.astype(np.uint32)))
        number = plain_thresholds(
            mappers, feature, last, numbers, gains if below else -gains, slack, exact_if_clean=True
        )[0]
        return self._builder.range_condition(
            feature, None if below else number, number if below else None, missing
        )

    def passes(self, conditions: Sequence[Condition]) -> Mask:
        """Whether each row meets all the conditions."""
        columns, met = {column.name: column for column in self.features}, np.ones(self.rows.n_rows, bool)
        for condition in conditions:
            reader = Reader(columns[condition.column], condition.constants)
            met &= reader.read(self.rows.frame.get_column(condition.column)).matches(condition)
        return met

    def rule_set(self, rules: Iterable[Sequence[Condition]]) -> RuleSet:
        """These rules in order, and a default. Each predicts what suits the rows that take it."""
        paths = [*map(merged, rules), ()]
        unfitted = Outcome(self.classes[0] if self.classes else 0.0)
        model = RuleSet(
            **self.schema(itertools.chain.from_iterable(paths)),
            members=tuple(Rule(rule_id, path, unfitted) for rule_id, path in enumerate(paths, 1)),
        )
        rows, builder = self.rows, self._builder
        positions = model.rule_ids(rows.frame).to_numpy() - 1
        stats = rows.backend(builder.scorer).totals(np.arange(rows.n_rows), positions, len(paths))
        fitted = zip(model.members, builder.outcomes(stats), strict=True)
        return attrs.evolve(model, members=tuple(attrs.evolve(rule, outcome=own) for rule, own in fitted))

    def schema(self, conditions: Iterable[Condition]) -> dict[str, Any]:
        """The fields that every model has, for one that makes these tests."""
        builder, features = self._builder, self._builder.features(conditions)
        return {
            "target": builder.target,
            "classes": self.classes,
            "features": features,
            "positive": builder.positive,
        }

    @functools.cached_property
    def _builder(self) -> ModelBuilder:
        return self.prepared.builder(self.prepared.scorer(_PLAIN_TOTALS, None, min_leaf=1))

    def _last_below(self, feature: int, passing: Mask) -> int:
        """The last bin below a threshold; 0 if the test has none."""
        changes = np.flatnonzero(passing[2:] != passing[1:-1])
        return int(changes[0]) + 1 if self.ordered[feature] and len(changes) else 0

    def _threshold(self, feature: int, last: int) -> float:
        """The plainest number between the values of the bins up to `last` and those of the later ones."""
        mapper, bins = self.prepared.mappers[feature], self.bins[feature]
        numbers = mapper.numbers(self.rows.frame.get_column(mapper.column.name)).clip(-LARGEST, LARGEST)
        below, above = numbers[(bins > 0) & (bins <= last)], numbers[bins > last]
        if not (len(below) and len(above)):
            return float(mapper.edges[last - 1])
        gap = below.max(keepdims=True), above.min(keepdims=True)
        return float(thresholds(self.prepared.mappers, np.array([feature]), *gap)[0])
