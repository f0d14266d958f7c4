"""Stepwise least squares over rules: add, swap or drop one at a time, while that pays for its conditions.

Every gain is exact, with all points refitted. Rules on one column overlap so much that the gain of a rule by
itself, as boosting takes it, says little of what it adds to the others.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit import Floats

from .candidates import Prefixes, chance_gains, extensions, halves, neighbours, parents_of
from .rows import Conjunction, Mask, Rows

RIDGE = 0.3  # a prior on each rule's effect, as a weight of rows that show none
_WORTH_A_STEP = 0.02  # of a condition's price: less would only shuffle thresholds
_NAMING = 0.02  # of a condition's price, for each category that a set names
_STEPS_A_SHORTLIST, _MOST_STEPS = 6, 600
_SEEDS = 20  # columns whose halves are tried as parents


@attrs.frozen(eq=False)
class Limits:
    price: float  # nats that each condition must gain
    noise: float  # the share of the raw outcomes' variance that the target holds
    max_rules: int
    max_conditions: int
    min_share: float  # of the table, in a rule's rows and in the others
    ordered: Mask
    directions: NDArray[Any]  # for each column, 1 or -1 if the score may only rise or fall with it

    def sign(self, rule: Conjunction) -> float:
        """The sign that the rule's points must have: 0 if any will do, and NaN if none will."""
        signs = {
            self.directions[test.column] * (int(test.bins[-1]) - int(test.bins[1]))
            for test in rule
            if self.directions[test.column]
        } - {0}
        return np.nan if len(signs) > 1 else float(sum(signs))


@attrs.frozen(eq=False)
class _Fit:
    """The least-squares fit of some rules, the first of which is the intercept."""

    inverse: Floats  # of the rules' Gram matrix
    effects: Floats
    losses: Floats  # what dropping each rule would lose, less its price


class Search:
    def __init__(
        self, rows: Rows, weighted_target: Floats, limits: Limits, start: Sequence[Conjunction]
    ) -> None:
        self._rows, self._target, self._limits = rows, weighted_target, limits
        self._rules: list[Conjunction] = [(), *start]
        self._target_histogram = rows.histogram((), weighted_target)
        self._charges = limits.noise * chance_gains(np.diff(rows.starts), limits.ordered)
        self._shortlist: list[Conjunction] = []
        self._shortlist_terms = np.empty((2, 0))  # the price and the sign of each
        self._totals: dict[Conjunction, float] = {}

    def run(self) -> list[Conjunction]:
        seen: set[frozenset[Conjunction]] = set()
        steps_left, seeds = (
            _STEPS_A_SHORTLIST,
            halves(self._rows, range(min(len(self._limits.ordered), _SEEDS))),
        )
        is_fresh = False  # whether the shortlist was made for the present rules
        for _ in range(_MOST_STEPS):
            fit = self._fit_after_drops()
            if not steps_left:
                self._refresh(fit, seeds)
                steps_left, is_fresh, seeds = _STEPS_A_SHORTLIST, True, []
            position, rule = self._best_step(fit)
            if rule and (state := frozenset(self._rules)) not in seen:
                seen.add(state)
                self._rules[position : position + 1] = [rule]
                steps_left, is_fresh = steps_left - 1, False
            elif is_fresh or self._limits.max_conditions == 1:
                break
            else:
                steps_left = 0
        self._fit_after_drops()
        return self._rules[1:]

    def _covers(self, rules: Sequence[Conjunction]) -> NDArray[np.uint64]:
        return np.array([self._rows.cover(rule) for rule in rules])

    def _target_totals(self, rules: Sequence[Conjunction]) -> Floats:
        if new := [rule for rule in rules if rule not in self._totals]:
            self._totals |= zip(new, self._rows.totals(self._covers(new), self._target), strict=True)
        return np.array([self._totals[rule] for rule in rules])

    def _price(self, rule: Conjunction) -> float:
        limits, price = self._limits, 0.0
        for test in rule:
            named = (
                0
                if limits.ordered[test.column]
                else min(np.count_nonzero(test.bins), np.count_nonzero(~test.bins))
            )
            price += limits.price * (1 + _NAMING * named) + self._charges[test.column]
        return price

    def _fit_after_drops(self) -> _Fit:
        """Drop the rules that do not pay or that break a constraint, the worst first."""
        while True:
            covers = self._covers(self._rules)
            ridge = np.diag([1e-9, *[RIDGE] * (len(covers) - 1)])
            inverse = np.linalg.inv(self._rows.shared_weights(covers, covers) + ridge)
            effects = inverse @ self._target_totals(self._rules)
            losses = effects**2 / inverse.diagonal() / 2 - [self._price(rule) for rule in self._rules]
            worth = np.where(effects * [self._limits.sign(rule) for rule in self._rules] < 0, -np.inf, losses)
            worth[0] = 0  # the intercept stays
            if worth.min() >= -1e-3 * self._limits.price:
                return _Fit(inverse.astype(float), effects, losses)
            del self._rules[worth.argmin()]

    def _refresh(self, fit: _Fit, seeds: list[Conjunction]) -> None:
        rows, limits = self._rows, self._limits
        if limits.max_conditions == 1:
            return
        scores = sum(effect * rows.mask(rule) for rule, effect in zip(self._rules, fit.effects, strict=True))
        parents = [*seeds, *parents_of(self._rules[1:], limits.max_conditions)]
        found = extensions(rows, parents, self._target - rows.weights * scores, limits.ordered, self._charges)
        found += [near for rule in self._rules if len(rule) > 1 for near in neighbours(rule, limits.ordered)]
        self._shortlist = list(dict.fromkeys(found))
        self._shortlist_terms = np.array(
            [(self._price(rule), limits.sign(rule)) for rule in self._shortlist]
        ).T

    def _best_step(self, fit: _Fit) -> tuple[int, Conjunction]:
        """The position to put a rule in, which may be the end, and the rule. It is empty if none pays."""
        rows, limits = self._rows, self._limits
        histograms = np.array([rows.weight_histogram(rule) for rule in self._rules])
        residuals = self._target_histogram - fit.effects @ histograms
        # Categories are ordered by what the card misses, and by that plus what their own rules give them.
        orders = [
            Prefixes.of(rows, limits.ordered, totals, histograms[0], missing_last)
            for totals, missing_last in (
                (residuals, False),
                (residuals + self._own(fit, histograms[0]), True),
            )
        ]
        shared = [order.totals(histograms) for order in orders]
        gradients = [order.totals(residuals) for order in orders]
        places = np.arange(len(residuals)) - rows.starts[rows.columns] + 1
        named = (
            np.minimum(places, np.diff(rows.starts)[rows.columns] - places) * ~limits.ordered[rows.columns]
        )
        prices = [limits.price * (1 + _NAMING * named) + self._charges[rows.columns]] * 2
        signs = [-limits.directions[rows.columns]] * 2
        if self._shortlist:
            shared.append(rows.shared_weights(self._covers(self._rules), self._covers(self._shortlist)))
            gradients.append(self._target_totals(self._shortlist) - fit.effects @ shared[-1])
            prices.append(self._shortlist_terms[0])
            signs.append(self._shortlist_terms[1])
        gains = self._gains(fit, np.hstack(shared), np.hstack(gradients), np.hstack(signs)) - np.hstack(
            prices
        )
        while gains.max() >= _WORTH_A_STEP * limits.price:
            position, choice = divmod(int(gains.argmax()), gains.shape[1])
            order, cell = divmod(choice, len(residuals))
            rule = (orders[order].test(cell),) if order < 2 else self._shortlist[choice - 2 * len(residuals)]
            if not limits.min_share or limits.min_share <= rows.share(rule) <= 1 - limits.min_share:
                return position or len(self._rules), rule
            gains[:, choice] = -np.inf
        return 0, ()

    def _gains(self, fit: _Fit, shared: Floats, gradients: Floats, signs: Floats) -> Floats:
        """By rule and candidate: the gain from swapping the two or, in row 0, from adding the candidate."""
        limits, diagonal, weights = self._limits, fit.inverse.diagonal()[:, None], shared[0]
        projections = fit.inverse @ shared
        unexplained = (weights + RIDGE - (projections * shared).sum(axis=0)).clip(1e-6)
        projections[0] = 0
        pulls = gradients + projections * (fit.effects[:, None] / diagonal)
        gains: Floats = pulls**2 / (unexplained + projections**2 / diagonal) / 2
        gains[1:] -= fit.losses[1:, None]
        total = self._rows.weights.sum()
        gains[:, np.minimum(weights, total - weights) < 1e-9 * total] = -np.inf
        if limits.directions.any():
            gains[~(pulls * signs >= 0)] = -np.inf
        if len(self._rules) > limits.max_rules:
            gains[0] = -np.inf
        return gains

    def _own(self, fit: _Fit, weights: Floats) -> Floats:
        """The weighted, centred effect that each cell has from its column's single tests."""
        rows, own = self._rows, np.zeros(len(weights))
        for rule, effect in zip(self._rules, fit.effects, strict=True):
            if len(rule) == 1:
                own[rows.starts[rule[0].column] : rows.starts[rule[0].column + 1]] += effect * rule[0].bins
        means = np.bincount(rows.columns, own * weights) / rows.weights.sum()
        centred: Floats = (own - means[rows.columns]) * weights
        return centred
