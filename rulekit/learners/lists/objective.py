"""Set the loss that a list is judged by, from the target and the user's steering."""

import math
from typing import Self

import attrs
import numpy as np

from rulekit.backends.preparing.training import PreparedInMemory
from rulekit.backends.preparing.weights import class_position
from rulekit.base.errors import RulekitError
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.totals import Floats, divide
from rulekit.learners.lists.cover_index import CoverIndex
from rulekit.learners.lists.evidence import design_effects, observations
from rulekit.learners.lists.losses import ClassLoss, Loss, OneClassLoss, SkewedLoss, SquaredLoss
from rulekit.learners.lists.options import RuleOptions
from rulekit.model.base import class_name

# Nats. In a large table every trifle is significant, so its evidence is scaled down to this.
_MOST_EVIDENCE = 8000
_LIGHTEST_RULE = 1e-9
_TAMED, _EXACT = 1, 2  # the statistics that hold the two versions of a numeric target


@attrs.frozen(eq=False)
class Objective:
    scorer: BoundCriterion
    options: RuleOptions
    for_class: int | None
    observations: float  # the independent rows that the table is worth, for the column that has most
    markups: Floats  # how many times fewer each column has
    version: int = _TAMED

    @classmethod
    def of(cls, training: PreparedInMemory, scorer: BoundCriterion, options: RuleOptions) -> Self:
        effects = design_effects(training)
        least = effects.min() if len(effects) else 1
        evidence = observations(training) / least, effects / least
        if options.for_class is None:
            return cls(scorer, options, None, *evidence)
        classes = scorer.setup.classes
        if len(classes) < 2:
            raise RulekitError(
                f"Rules for one class need a target with several classes, which {scorer.setup.target!r} is "
                "not. Leave out `for_class`, or set the task."
            )
        for_class = class_position(options.for_class, classes)
        share = training.slot_weights()[for_class] / scorer.setup.weight
        if share >= options.precision:
            raise RulekitError(
                f"{share:.1%} of all rows are already {class_name(classes[for_class])!r}, so a precision of "
                f"{options.precision:g} needs no rules. Set `min_precision` above that share."
            )
        return cls(scorer, options, for_class, *evidence)

    def cover_index(self, training: PreparedInMemory) -> CoverIndex:
        values, n_classes = training.target.values, len(training.target.classes)
        weights = np.ones(len(values)) if training.weights is None else training.weights
        if self.for_class is not None:
            return CoverIndex(training, (values == self.for_class).astype(np.uint16), weights[:, None], 2)
        if n_classes:
            return CoverIndex(training, values.astype(np.uint16), weights[:, None], n_classes)
        exact = _standardised(values.astype(float), weights)
        amounts = weights[:, None] * np.column_stack([np.ones(len(values)), _tamed(exact, weights), exact])
        return CoverIndex(training, np.zeros(len(values), np.uint16), amounts, 3)

    def loss(self, cover_index: CoverIndex, by_shares: float) -> Loss:
        counts = np.bincount(cover_index.slots, cover_index.amounts[:, 0], cover_index.n_stats).astype(float)
        weight, least = float(counts.sum()), max(self.options.min_support * (1 - 1e-12), _LIGHTEST_RULE)
        if not self.scorer.setup.classes:
            loss = SquaredLoss(weight, min(self.observations, _MOST_EVIDENCE) / weight, least, self.version)
            return SkewedLoss.of(loss, cover_index.amounts) if self.version == _TAMED else loss
        surprise = float(counts @ (math.log(weight) - np.log(counts.clip(1e-300))))
        n_rivals = max(math.exp(surprise / weight) - 1, 1)  # more classes need more rules
        per_row = min(self.observations / weight, _MOST_EVIDENCE * n_rivals / max(surprise, 1))
        costs = self._costs(counts)
        costs = costs * weight / (counts @ costs.max(axis=1))
        per_cost = min(per_row, self.observations / float(counts @ costs.max(axis=1) ** 2))
        if self.for_class is None:
            return ClassLoss(costs, weight, per_row, per_cost, by_shares, least)
        return OneClassLoss(costs, weight, per_row, per_cost, by_shares, least, self.options.precision)

    def after(self, totals: Floats) -> Self:
        """Once rules with these totals explain most of a numeric target, its extremes count as real."""
        if self.scorer.setup.classes:
            return self
        explained = divide(totals[:, _EXACT] ** 2, totals[:, 0]).sum() / totals[:, 0].sum()
        return attrs.evolve(self, version=_EXACT) if explained > 0.6 else self

    def _costs(self, counts: Floats) -> Floats:
        """What each prediction (column) costs for each class (row), over the right one."""
        scorer = self.scorer
        if self.for_class is not None:
            # If a rule broke even at the least precision, one that just met it would be worth nothing.
            even = 0.7 * self.options.precision + 0.3 * counts[1] / counts.sum()
            return np.array([[0, even], [1 - even, 0]])
        if scorer.costs is not None:
            return scorer.costs - scorer.costs.diagonal()[:, None]
        weights = scorer.setup.class_weights
        return (1 - np.eye(scorer.setup.n_slots)) * (1 if weights is None else weights[:, None])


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
