"""What a table's target would be with most of its noise taken out."""

import functools
import math
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from rulekit.engine.totals import Floats, Ints, Mask
from rulekit.learners.additive import Effect, OrderedEffect, additive_scores
from rulekit.learners.binned import BinnedTable
from rulekit.learners.families import LOGISTIC, NORMAL, POISSON, Family

BinRule = Sequence[tuple[int, Mask]]  # for each test, its feature and whether each bin passes

_RAW_NOISE = 10.0  # nats that the best of the thousands of rules which a search tries may gain by chance
_LEAST_EVIDENCE = 7.0  # the log of a Bayes factor. The priors are fitted too, so noise can reach half of it
_DEAREST_TRUTH = 100.0  # nats: rules that cost more to state are unlikely to be the whole truth
_OUTLIER = 4.0  # standard deviations, beyond which a residual earns no rule of its own


def raw_share(price: float, table: BinnedTable) -> float:
    """How much of the raw outcomes a search can bear, where a condition must gain `price` nats."""
    return min(math.sqrt(price / (_RAW_NOISE * table.evidence.design_effects.max(initial=1))), 1)


def passing(table: BinnedTable, rule: BinRule) -> list[Mask]:
    """The rows that pass each test."""
    return [bins.take(table.bins[column]) for column, bins in rule]


@attrs.frozen(eq=False)
class Smoothed:
    """A smooth additive model of a number, or of whether a row is the event, with any rules that it needs."""

    table: BinnedTable
    y: Floats
    rules: Sequence[BinRule]
    effects: Sequence[Floats]  # of each bin of each rule, and then of each feature
    scores: Floats
    complexity: float  # in nats

    @classmethod
    def of(cls, table: BinnedTable, y: Floats, rules: Sequence[BinRule] = ()) -> Self:
        effects = _effects(table, rules)
        scores = additive_scores(effects, y, table.weights * table.evidence.per_weight, _family(table))
        return cls(
            table, y, rules, [effect.values for effect in effects], scores, sum(e.complexity for e in effects)
        )

    def on(self, table: BinnedTable, y: Floats) -> Self:
        """The same model on other rows of the table."""
        if table is self.table:
            return self
        intercept = (self.scores - self._summed(self.table)).mean()
        return attrs.evolve(self, table=table, y=y, scores=intercept + self._summed(table))

    def is_better_than(self, scores: Floats, price: float) -> bool:
        """Whether smooth effects are likelier than rules with these scores and price, or add to them.

        If not, the rules are the whole truth, and smoothing would only blur them.
        """
        design = self.table.evidence.design_effects.max(initial=1)

        def evidence(smooth: Floats, complexity: float) -> float:
            return float((self.likelihood(smooth) - self.likelihood(scores)) / design - complexity)

        if (
            price > _DEAREST_TRUTH * design
            or evidence(self.scores, self.complexity) + price > _LEAST_EVIDENCE
        ):
            return True
        effects, weights = _effects(self.table, ()), self.table.weights * self.table.evidence.per_weight
        fuller = additive_scores(effects, self.y, weights, self.family, offsets=scores)
        return evidence(fuller, sum(effect.complexity for effect in effects)) > _LEAST_EVIDENCE

    def likelihood(self, scores: Floats) -> float:
        """The log likelihood of any scores, less a constant."""
        centre = self.y.mean() if self.family.link == "identity" else 0  # so that no digits are lost
        return float(
            (
                self.weights * ((self.y - centre) * (scores - centre) - self.family.cumulant(scores - centre))
            ).sum()
        )

    def with_rules(self, rules: Sequence[BinRule]) -> Self | None:
        """The model refitted with those of the rules that it misses; None if it misses none."""
        missed = [rule for rule in rules if self._misses(rule)]
        return self.of(self.table, self.y, [*self.rules, *missed]) if missed else None

    @property
    def family(self) -> Family:
        return _family(self.table)

    @functools.cached_property
    def means(self) -> Floats:
        return self.family.mean(self.scores)

    @functools.cached_property
    def weights(self) -> Floats:
        """In independent rows of unit dispersion, so that gains are in nats."""
        weights = self.table.weights * self.table.evidence.per_weight
        return weights / self.family.dispersion(self.y, self.means, weights)

    @property
    def importances(self) -> Floats:
        """The variance of each feature's effect."""
        columns = zip(self.effects[len(self.rules) :], self.table.bins, strict=True)
        return np.array([values.take(bins).var() for values, bins in columns])

    @property
    def curvatures(self) -> Floats:
        return self.weights * self.family.variance(self.means)

    @property
    def explained(self) -> float:
        """About how many nats the model gains over a constant."""
        curvatures = self.curvatures + 1e-300
        return float(
            (curvatures * np.square(self.scores - np.average(self.scores, weights=curvatures))).sum() / 2
        )

    @functools.cached_property
    def residuals(self) -> Floats:
        residuals = self.y - self.means
        if not self.family.dispersed:
            return residuals
        limit = _OUTLIER * np.sqrt(np.average(residuals**2, weights=self.weights))
        if self.table.has_exposure:  # a rate over a short exposure is that much noisier
            limit = limit * np.sqrt(self.weights.mean() / self.weights)
        tamed = residuals.clip(-limit, limit)
        centred: Floats = tamed - np.average(tamed, weights=self.weights)
        return centred

    def blended(self, raw_share: float) -> Floats:
        """The model's means, with a share of what it misses: real patterns there can then still be found."""
        return self.y if raw_share == 1 else self.means + raw_share * self.residuals

    def _summed(self, table: BinnedTable) -> Floats:
        columns, total = [*(_met(table, rule) for rule in self.rules), *table.bins], np.zeros(len(table.y))
        for values, bins in zip(self.effects, columns, strict=True):
            total += values.take(bins)
        return total

    def _misses(self, rule: BinRule) -> bool:
        """Whether the rule's rows differ from the model by more than its single tests, or chance, explain."""
        parts, curvatures = passing(self.table, rule), self.curvatures
        singles = parts if len(parts) > 1 else []
        basis = np.array([np.logical_and.reduce(parts), np.ones(len(self.y)), *singles], float)
        inverse = np.linalg.inv(
            np.einsum("ar,br->ab", basis * curvatures, basis) + 1e-6 * curvatures.mean() * np.eye(len(basis))
        )
        effect = inverse[0] @ np.einsum("ar,r->a", basis, self.weights * self.residuals)
        design = max(self.table.evidence.design_effects[column] for column, _ in rule)
        return bool(effect**2 / inverse[0, 0] / 2 > _RAW_NOISE * design)


def _effects(table: BinnedTable, rules: Sequence[BinRule]) -> list[Effect]:
    weights, designs = table.weights, table.evidence.design_effects
    effects: list[Effect] = [
        OrderedEffect(_met(table, rule), 3, max(designs[column] for column, _ in rule), weights)
        for rule in rules
    ]
    for bins, n_bins, ordered, design in zip(table.bins, table.n_bins, table.ordered, designs, strict=True):
        has_steps = ordered and n_bins > 2
        effects.append(
            OrderedEffect(bins, n_bins, design, weights) if has_steps else Effect(bins, n_bins, design)
        )
    return effects


def _family(table: BinnedTable) -> Family:
    return LOGISTIC if table.classes else POISSON if table.has_exposure else NORMAL


def _met(table: BinnedTable, rule: BinRule) -> Ints:
    """A rule as a column of two bins."""
    bins: Ints = np.logical_and.reduce(passing(table, rule)) + 1
    return bins
