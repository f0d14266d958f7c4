"""The table that a learner works on."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.backends.preparing.options import as_rows
from rulekit.engine.bin_mappers import LARGEST
from rulekit.engine.criterion import Criterion
from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.thresholds import thresholds
from rulekit.engine.totals import Floats, Ints, Mask, read_only
from rulekit.model.base import Task
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, merged
from rulekit.model.rule import Outcome, Rule
from rulekit.model.ruleset import RuleSet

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

    def _threshold(self, feature: int, last: int) -> float:
        """The plainest number between the values of the bins up to `last` and those of the later ones."""
        mapper, bins = self.prepared.mappers[feature], self.bins[feature]
        numbers = mapper.numbers(self.rows.frame.get_column(mapper.column.name)).clip(-LARGEST, LARGEST)
        below, above = numbers[(bins > 0) & (bins <= last)], numbers[bins > last]
        if not (len(below) and len(above)):
            return float(mapper.edges[last - 1])
        gap = below.max(keepdims=True), above.min(keepdims=True)
        return float(thresholds(self.prepared.mappers, np.array([feature]), *gap)[0])
