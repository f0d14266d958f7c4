"""Each rule's figures in training and on newer data, and whether they differ by more than chance."""

import functools
import math
from statistics import NormalDist
from typing import Self

import attrs
import numpy as np

from rulekit.evaluation import Evaluation
from rulekit.evaluation.groups import rule_positions
from rulekit.evaluation.measures import measure
from rulekit.evaluation.totals import ClassTotals, rule_totals
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleModel
from rulekit.report.newer import Newer
from rulekit.report.ranking import Ranked

_FALSE_ALARMS = 0.05  # the chance that any rule is flagged when nothing has changed
# With many rows every change is beyond chance, so it must also be large enough to matter.
_LEAST_CHANGE_OF_SHARE = 0.1  # relative
_LEAST_CHANGE_OF_SCORE = 0.1  # in standard deviations of the rule's rows


@attrs.frozen
class Period:
    """`score` is the precision, or the mean of the target; `n_scored` rows are behind it."""

    rows: float | None
    share: float | None
    score: float | None = None
    spread: float | None = None
    n_scored: float = 0


@attrs.frozen
class RuleRow:
    rule: Rule
    then: Period
    now: Period | None = None
    share_drifted: bool = False
    score_drifted: bool = False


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
        return measure(self.model, self._totals, 1 - _FALSE_ALARMS) if self._totals else None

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
        reached = [row.then for row in self._rows if row.then.rows]
        if not self.trained_rows or any(then.spread is None for then in reached):
            return None
        return math.sqrt(sum((then.share or 0) * (then.spread or 0) ** 2 for then in reached))

    @property
    def n_drifted(self) -> int:
        return sum(row.share_drifted or row.score_drifted for row in self._rows)

    def rule_rows(self, most: int) -> list[RuleRow]:
        """In the rules' order. If there are too many, those that drifted and then the largest."""

        def interest(row: RuleRow) -> tuple[bool, float]:
            return row.share_drifted or row.score_drifted, row.then.rows or 0

        kept = {row.rule.id for row in sorted(self._rows, key=interest, reverse=True)[:most]}
        return [row for row in self._rows if row.rule.id in kept]

    @functools.cached_property
    def _rows(self) -> list[RuleRow]:
        rows = [RuleRow(rule, self._then(rule.outcome)) for rule in self.model.rule_list]
        if self.newer is None:
            return rows
        z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (4 * len(rows)))  # two tests a rule, each two-sided
        total = float(self.newer.weights.sum())
        return [
            RuleRow(
                row.rule,
                row.then,
                now,
                _share_drifted(row.then, now, self.trained_rows, total, z),
                _score_drifted(row.then, now, z),
            )
            for row, now in zip(rows, self._now(self.newer, total), strict=True)
        ]

    def _then(self, outcome: Outcome) -> Period:
        rows, classes = outcome.support, self.model.classes
        share = rows / self.trained_rows if rows is not None and self.trained_rows else None
        if not rows:
            return Period(rows, share)
        if not classes:
            return Period(rows, share, float(outcome.prediction), outcome.spread, rows)  # type: ignore[arg-type]
        precision = outcome.counts[classes.index(outcome.prediction)] / rows
        return Period(rows, share, precision, _spread_of_share(precision), rows)

    def _now(self, newer: Newer, total: float) -> list[Period]:
        positions = rule_positions(self.model, self.model.rule_ids(newer.frame)).to_numpy()
        support = np.bincount(positions, newer.weights, self.model.n_rules)
        periods = [Period(rows, rows / total) for rows in support.tolist()]
        if newer.evaluation is None:
            return periods
        for position, found in enumerate(newer.evaluation.rules.iter_rows(named=True)):
            if not found["support"]:
                continue
            if self.model.classes:
                score, spread = found["precision"], _spread_of_share(found["precision"])
            else:
                score = found["mean"]
                spread = math.sqrt(max(found["rmse"] ** 2 - (score - found["prediction"]) ** 2, 0))
            periods[position] = attrs.evolve(
                periods[position], score=score, spread=spread, n_scored=found["support"]
            )
        return periods


def _spread_of_share(share: float) -> float:
    return math.sqrt(max(share * (1 - share), 0))


def _share_drifted(then: Period, now: Period, n_then: float | None, n_now: float, z: float) -> bool:
    if then.share is None or now.share is None or not n_then:
        return False
    pooled = (then.share * n_then + now.share * n_now) / (n_then + n_now)
    chance = z * _spread_of_share(pooled) * math.sqrt(1 / n_then + 1 / n_now) + (1 / n_then + 1 / n_now) / 2
    return abs(now.share - then.share) > max(chance, _LEAST_CHANGE_OF_SHARE * then.share)


def _score_drifted(then: Period, now: Period, z: float) -> bool:
    if then.score is None or now.score is None or then.spread is None or now.spread is None:
        return False
    change, n_then, n_now = abs(now.score - then.score), then.n_scored, now.n_scored
    within = (n_then * then.spread**2 + n_now * now.spread**2) / (n_then + n_now)
    pooled = math.sqrt(within + change**2 * n_then * n_now / (n_then + n_now) ** 2)
    beyond_rounding = not math.isclose(now.score, then.score)
    return beyond_rounding and change > pooled * max(
        z * math.sqrt(1 / n_then + 1 / n_now), _LEAST_CHANGE_OF_SCORE
    )
