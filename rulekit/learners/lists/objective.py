"""Set the loss that a list is judged by, from the target and the user's steering."""

import math
from typing import Self

import attrs
import numpy as np

from rulekit.backends.preparing.weights import class_position
from rulekit.base.errors import RulekitError
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.totals import Floats, divide
from rulekit.learners.binned import BinnedTable
from rulekit.learners.lists.cover_index import CoverIndex
from rulekit.learners.lists.losses import ClassLoss, Loss, SkewedLoss, SquaredLoss
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.smoothing import Smoothed
from rulekit.model.base import class_name

# Nats. In a large table every trifle is significant, so its evidence is scaled down to this.
_MOST_EVIDENCE = 8000
_FEW_ROWS = 200  # in fewer rows little can be proved, and a likely rule is more use than none
_REGRESSION_MARKUP = 1.4  # errors are seldom as even, or as normal, as the loss takes them to be
_LIGHTEST_RULE = 1e-9
_TAMED, _EXACT = 1, 2  # the statistics that hold the two versions of a numeric target


@attrs.frozen(eq=False)
class Objective:
    scorer: BoundCriterion
    for_class: int | None
    min_support: float
    observations: float  # the independent rows that the table is worth
    event: int  # the position of the positive class
    version: int = _TAMED

    @classmethod
    def of(cls, table: BinnedTable, scorer: BoundCriterion, options: RuleOptions) -> Self:
        least = max(table.least_weight(options.min_support) * (1 - 1e-12), _LIGHTEST_RULE)
        observations = table.evidence.per_weight * float(table.weights.sum())
        for_class = None if options.for_class is None else _flagged_class(table, options)
        return cls(scorer, for_class, least, observations, table.event if len(table.classes) == 2 else 0)

    @property
    def price_scale(self) -> float:
        scale = math.sqrt(min(self.observations / _FEW_ROWS, 1))
        return scale if self.scorer.setup.classes else scale * _REGRESSION_MARKUP

    def cover_index(self, table: BinnedTable) -> CoverIndex:
        values, weights = table.y, table.weights
        if table.classes:
            return CoverIndex(table.rows, values.astype(np.uint16), weights[:, None], len(table.classes))
        exact = _standardised(values.astype(float), weights)
        tamed = (
            exact if table.has_exposure else _tamed(exact, weights)
        )  # a rate's rank depends on its exposure
        return _index_of_amounts(table, [np.ones(len(values)), tamed, exact])

    def loss(self, cover_index: CoverIndex, by_shares: float) -> Loss:
        counts = cover_index.totals
        if not self.scorer.setup.classes:
            per_row = min(self.observations, _MOST_EVIDENCE) / counts[0]
            loss = SquaredLoss(counts[0], per_row, self.min_support, self.version)
            return SkewedLoss.of(loss, cover_index.amounts) if self.version == _TAMED else loss
        surprise = _surprise(counts)
        n_rivals = max(math.exp(surprise / counts.sum()) - 1, 1)  # more classes need more rules
        per_row = min(self.observations / counts.sum(), _MOST_EVIDENCE * n_rivals / max(surprise, 1))
        return self.class_loss(cover_index, by_shares, per_row)

    def class_loss(
        self, cover_index: CoverIndex, by_shares: float, per_row: float, steered: bool = True
    ) -> Loss:
        counts = cover_index.totals
        weight, costs = float(counts.sum()), self._costs() if steered else 1 - np.eye(len(counts))
        costs = costs * weight / (counts @ costs.max(axis=1))
        per_cost = min(per_row, self.observations / float(counts @ costs.max(axis=1) ** 2))
        return ClassLoss(costs, weight, per_row, per_cost, by_shares, self.min_support, self.event)

    def after(self, totals: Floats) -> Self:
        """Once rules with these totals explain most of a numeric target, its extremes count as real."""
        if self.scorer.setup.classes:
            return self
        explained = divide(totals[:, _EXACT] ** 2, totals[:, 0]).sum() / totals[:, 0].sum()
        return attrs.evolve(self, version=_EXACT) if explained > 0.6 else self

    def _costs(self) -> Floats:
        """What each prediction (column) costs for each class (row), over the right one."""
        scorer = self.scorer
        if scorer.costs is not None:
            return scorer.costs - scorer.costs.diagonal()[:, None]
        weights = scorer.setup.class_weights
        return (1 - np.eye(scorer.setup.n_slots)) * (1 if weights is None else weights[:, None])


def event_index(table: BinnedTable, risks: Floats, event: int) -> CoverIndex:
    """Two classes, of which each row is the one at position `event` by its risk."""
    return _index_of_amounts(table, [1 - risks, risks] if event else [risks, 1 - risks])


def alert_index(table: BinnedTable, smoothed: Smoothed, raw_share: float, value: str | None) -> CoverIndex:
    """The statistics that alerts.py names."""
    events, risks = smoothed.y, smoothed.blended(raw_share)
    amounts = table.amounts(value) if value else np.ones(len(events))
    expected = risks * amounts
    if not amounts[events == 0].any():  # the amount is an outcome, known only once the event has happened
        usual = smoothed.means * np.average(amounts, weights=table.weights * events)
        expected = usual + raw_share * (amounts - usual)
    return _index_of_amounts(table, [np.ones(len(events)), expected, events * amounts, risks, events])


def explained_share(totals: Floats) -> float:
    """The share of the classes' entropy that rules with these counts explain."""
    return 1 - sum(map(_surprise, totals)) / (_surprise(totals.sum(axis=0)) or 1)


def _surprise(counts: Floats) -> float:
    return float(counts @ (math.log(counts.sum() or 1) - np.log(counts.clip(1e-300))))


def _index_of_amounts(table: BinnedTable, amounts: list[Floats]) -> CoverIndex:
    weighted = table.weights[:, None] * np.column_stack(amounts)
    return CoverIndex(table.rows, np.zeros(len(weighted), np.uint16), weighted, len(amounts))


def _flagged_class(table: BinnedTable, options: RuleOptions) -> int:
    if len(table.classes) < 2:
        raise RulekitError(
            "Rules for one class need a target with several classes. Leave out `for_class`, or set the task."
        )
    flagged = class_position(options.for_class, table.classes)
    share = np.average(table.y == flagged, weights=table.weights)
    if share >= options.precision and (options.min_precision or not options.budget):
        raise RulekitError(
            f"{share:.1%} of all rows are already {class_name(table.classes[flagged])!r}, so a precision of "
            f"{options.precision:g} needs no rules. Set `min_precision` above that share."
        )
    if options.value:
        table.amounts(options.value)  # so that a bad column is refused even where no rule is found
    return flagged


def _standardised(numbers: Floats, weights: Floats) -> Floats:
    offsets = numbers - np.average(numbers, weights=weights)
    standard: Floats = offsets / (math.sqrt(np.average(offsets**2, weights=weights)) or 1)
    return standard


def _tamed(standard: Floats, weights: Floats) -> Floats:
    """The target with its tails drawn in, mostly by going on ranks, or each outlier would earn a rule."""
    _, groups, counts = np.unique(standard, return_inverse=True, return_counts=True)
    below = counts.cumsum() - counts / 2
    bell = _standardised(np.log(below / (len(standard) - below))[groups], weights)
    return _standardised(2 * bell + standard.clip(-4, 4), weights)
