"""Each rule's figures in training and on newer data."""

import functools
import math
from typing import Any, Self

import attrs
import numpy as np

from rulekit.evaluation import Evaluation, IntervalOptions
from rulekit.evaluation.measures import measure
from rulekit.evaluation.totals import ClassTotals, rule_totals
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleModel
from rulekit.report.newer import Newer
from rulekit.report.ranking import Ranked


@attrs.frozen
class RuleFigures:
    """`score` is the precision, the rate of an outcome, or the mean of the target."""

    rows: float | None
    share: float | None
    score: float | None = None


@attrs.frozen
class RuleRow:
    rule: Rule
    then: RuleFigures
    now: RuleFigures | None = None
    share_drifted: bool = False
    score_drifted: bool = False

    @classmethod
    def compared(cls, rule: Rule, drift: dict[str, Any]) -> Self:
        then, now = (
            RuleFigures(drift[f"rows_{when}"], drift[f"share_{when}"], drift[f"outcome_{when}"])
            for when in ("then", "now")
        )
        return cls(rule, then, now, drift["share_drifted"], drift["outcome_drifted"])

    @property
    def drifted(self) -> bool:
        return self.share_drifted or self.score_drifted


@attrs.frozen(eq=False, slots=False)
class Figures:
    model: RuleModel
    newer: Newer | None
    event: int | None  # its position among the classes
    trained_rows: float | None  # None where a rule has no statistics

    @classmethod
    def of(cls, model: RuleModel, newer: Newer | None, event: int | None) -> Self:
        supports = [outcome.support for outcome in model.outcomes.values()]
        return cls(model, newer, event, None if None in supports else sum(filter(None, supports)) or None)

    @functools.cached_property
    def training(self) -> Evaluation | None:
        return measure(self.model, self._totals, IntervalOptions().level) if self._totals else None

    @property
    def ranked(self) -> Ranked | None:
        return Ranked.of("training rows", self._totals.ranking, self.training) if self._totals else None

    @functools.cached_property
    def _totals(self) -> ClassTotals | None:
        """A classifier's own counts are enough to evaluate it on the rows that it learned from."""
        if not (self.model.classes and self.trained_rows):
            return None
        counts = np.array([outcome.counts for outcome in self.model.outcomes.values()], float)
        return rule_totals(self.model, self.model.classes, counts, self.event)

    @property
    def spread(self) -> float | None:
        """Of a regression's target within its rules, in training."""
        reached = [outcome for outcome in self.model.outcomes.values() if outcome.support]
        if not self.trained_rows or any(outcome.spread is None for outcome in reached):
            return None
        return math.sqrt(
            sum((one.support or 0) * (one.spread or 0) ** 2 for one in reached) / self.trained_rows
        )

    @property
    def n_drifted(self) -> int:
        return sum(row.drifted for row in self._rows)

    def rule_rows(self, most: int) -> list[RuleRow]:
        """In the rules' order. If there are too many, those that drifted and then the largest."""
        by_interest = sorted(self._rows, key=lambda row: (row.drifted, row.then.rows or 0), reverse=True)
        kept = {row.rule.id for row in by_interest[:most]}
        return [row for row in self._rows if row.rule.id in kept]

    @functools.cached_property
    def _rows(self) -> list[RuleRow]:
        rules = self.model.rules_by_id.values()
        if self.newer is None or self.newer.drift is None:
            return [RuleRow(rule, self._in_training(rule.outcome)) for rule in rules]
        return list(map(RuleRow.compared, rules, self.newer.drift.rules.iter_rows(named=True)))

    def _in_training(self, outcome: Outcome) -> RuleFigures:
        rows, classes = outcome.support, self.model.classes
        share = rows / self.trained_rows if rows is not None and self.trained_rows else None
        precision = outcome.counts[classes.index(outcome.prediction)] / rows if rows and classes else None
        return RuleFigures(rows, share, precision)
