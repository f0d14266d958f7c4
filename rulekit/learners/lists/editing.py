"""Rule lists during the search, and the single steps that improve one."""

import attrs
import numpy as np

from rulekit.engine.totals import Floats, Ints, Mask
from rulekit.learners.lists import kernels
from rulekit.learners.lists.cover_index import BinTest, BinTests, Bits, CoverIndex, replaced
from rulekit.learners.lists.losses import Loss
from rulekit.learners.lists.mdl import MdlCost

TIE = 1e-6
_CALL_WORK = 30_000  # the Python around one kernel, in the steps of a kernel's inner loop


@attrs.frozen(eq=False)
class RuleList:
    rules: tuple[BinTests, ...]  # without the default
    covers: Bits  # (rule, word): the rows that match each rule; then all rows, for the default
    totals: Floats  # (rule, statistic): of the rows that take each rule
    losses: Floats  # (rule, statistic)
    slope: float
    price: float  # of the rules alone
    cost: float  # of the rules, and of the target given the rules

    def beats(self, other: "RuleList") -> bool:
        return self.cost < other.cost - TIE


@attrs.define(eq=False)
class Editor:
    """Every list that it makes meets the limits on support, precision, direction and the length of a rule."""

    cover_index: CoverIndex
    loss: Loss
    mdl: MdlCost
    max_conditions: int
    directions: Ints  # for each column, 1 or -1 if the prediction may only rise or fall with it
    work: int = 0  # stands in for the time taken, which would make the result vary

    def listed(self, rules: tuple[BinTests, ...]) -> RuleList:
        return self._measured(rules, self.cover_index.covers(rules), sum(map(self.mdl.of_rule, rules)))

    def totals(self, rules: tuple[BinTests, ...]) -> Floats:
        """The statistics of each rule, and then of the default, whatever the limits."""
        covers = self.cover_index.covers(rules)
        totals: Floats = self._tally(covers[-1:], covers)[0]
        return totals

    def gain_histograms(self, current: RuleList, position: int, losses: Floats) -> Floats:
        """What the rows in each bin gain from one rule: those that fail only its test t in row t, and those
        that pass all its tests in the last."""
        index, tests = self.cover_index, current.rules[position]
        gains, passes = np.zeros((len(tests) + 1, index.starts[-1])), np.array([*map(index.passing, tests)])
        n_rows = kernels.count_gains(
            position, passes, current.covers, losses, index.slots, index.amounts, index.cells, gains
        )
        self.work += n_rows * (len(index.mappers) + 6) + 4 * gains.size + current.covers.size + _CALL_WORK
        return gains

    def spliced(self, current: RuleList, position: int, removed: int, *added: BinTests) -> RuleList:
        """The list with `removed` rules at `position` replaced by others."""
        end, price_of = position + removed, self.mdl.of_rule
        new = [self.cover_index.cover(tests)[None] for tests in added]
        covers = np.concatenate([current.covers[:position], *new, current.covers[end:]])
        price = current.price + sum(map(price_of, added)) - sum(map(price_of, current.rules[position:end]))
        return self._measured((*current.rules[:position], *added, *current.rules[end:]), covers, price)

    def placements(self, current: RuleList, covers: Bits, barred: int) -> tuple[Ints, Floats]:
        """The best position for a new rule with each of these covers, and the loss that it saves there.

        No rule may favour the statistic `barred`.
        """
        totals = self._tally(covers, current.covers)[:, ::-1]
        before = np.einsum("crs,rs->cr", totals, current.losses[::-1]).cumsum(axis=1)
        taken = totals.cumsum(axis=1)
        losses = self.loss.vectors(taken, current.slope)
        saved = before - np.einsum("crs,crs->cr", taken, losses)
        saved[~self.loss.allows(taken) | (losses.argmin(axis=-1) == barred)] = -np.inf
        self.work += 30 * totals.size + _CALL_WORK
        return len(current.rules) - saved.round(7).argmax(axis=1), saved.max(axis=1)

    def swept(self, current: RuleList) -> RuleList:
        """Refine each rule once, from the last to the first."""
        for position in reversed(range(len(current.rules))):
            if position < len(current.rules):
                current = self.refined(current, position)
        return current

    def refined(self, current: RuleList, position: int) -> RuleList:
        """Drop, replace or add tests of one rule while that pays, and then remove the rule unless it pays."""
        n_rules = len(current.rules)
        while True:
            tests, worth = self._best_edit(current, position)
            if tests is None or not (edited := self.spliced(current, position, 1, tests)).beats(current):
                break
            current = edited
            if len(current.rules) < n_rules:
                return current
        # Other rules adapt to the rows that they inherit, so a rule can be worth less than it seems.
        if worth < 2 * self.mdl.of_rule(current.rules[position]):
            without = self.spliced(current, position, 1)
            return current if current.beats(without) else without
        return current

    def _best_edit(self, current: RuleList, position: int) -> tuple[BinTests | None, float]:
        """The rule after its best single edit, if any pays, and the loss that the rule saves as it is."""
        cover_index, tests = self.cover_index, current.rules[position]
        gains, found = self.gain_histograms(current, position, current.losses), np.zeros((len(tests) + 1, 5))
        kernels.best_tests(gains, cover_index.starts, cover_index.mappers.ordered, self.mdl.prices, found)
        options = found.tolist()
        worth, best, choice = options[-1][0], TIE, None
        for place, (untested, tested, *_) in enumerate(options):
            freed = self.mdl.of_test(tests[place]) if place < len(tests) else 0
            by_dropping, by_replacing = untested - worth + freed, tested - worth + freed
            if len(tests) > 1 and place < len(tests) and by_dropping > best:
                best, choice = by_dropping, (place, False)
            if place < self.max_conditions and by_replacing > best + TIE:
                best, choice = by_replacing, (place, True)
        if choice is None:
            return None, worth
        place, adds = choice
        new = [self._test(gains[place], *map(int, options[place][2:]))] if adds else []
        return replaced(tests, place, *new), worth

    def _test(self, gains: Floats, column: int, negated: int, cut: int) -> BinTest:
        own = gains[self.cover_index.starts[column] : self.cover_index.starts[column + 1]]
        _, per_value, for_missing = self.mdl.prices[column]
        test = BinTest(column, bool(negated), bool(own[0] > for_missing), cut)
        if self.cover_index.mappers.ordered[column]:
            return test
        named = np.flatnonzero((-own[1:] if negated else own[1:]) > per_value) + 1
        return test._replace(members=tuple(named.tolist()))

    def _measured(self, rules: tuple[BinTests, ...], covers: Bits, price: float) -> RuleList:
        while True:
            (totals,) = self._tally(covers[-1:], covers)
            allowed = self.loss.allows(totals[:-1])
            if self.directions.any():
                allowed &= self._keep_directions(rules, self.loss.levels(totals))
            if allowed.all():
                nats, slope, losses = self.loss.measure(totals)
                return RuleList(rules, covers, totals, losses, slope, price, nats + price)
            first = int(allowed.argmin())
            price -= self.mdl.of_rule(rules[first])
            rules, covers = (*rules[:first], *rules[first + 1 :]), np.delete(covers, first, axis=0)

    def _keep_directions(self, rules: tuple[BinTests, ...], levels: Floats) -> Mask:
        """A rule that rows enter as the prediction must rise is at least as high as every later one."""
        highest, lowest = (end.accumulate(levels[::-1])[::-1][1:] for end in (np.maximum, np.minimum))
        kept = np.ones(len(rules), bool)
        for position, tests in enumerate(rules):
            for test in tests:
                direction = self.directions[test.column] * (1 if test.negated else -1) * (test.cut > 0)
                if direction:
                    later = highest if direction > 0 else lowest
                    kept[position] &= direction * (levels[position] - later[position]) >= 0
        return kept

    def _tally(self, subsets: Bits, covers: Bits) -> Floats:
        cover_index = self.cover_index
        totals = np.zeros((len(subsets), len(covers), cover_index.n_stats))
        n_rows = kernels.tally(subsets, covers, cover_index.slots, cover_index.amounts, totals)
        self.work += 4 * n_rows + len(subsets) * covers.size + 10 * totals.size + 2 * _CALL_WORK
        return totals
