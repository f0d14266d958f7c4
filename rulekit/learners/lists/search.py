"""Look for the list of least cost: improve it step by step, disturb it, and improve it again."""

from collections.abc import Sequence

import attrs
import numpy as np

from rulekit.base.errors import counted, progress
from rulekit.learners.lists.cover_index import BinTests, replaced
from rulekit.learners.lists.editing import Editor, RuleList

_WORK = 1.5e9  # the budget, in the editor's steps
_FIRST_DRAFT_OVERRUN = 3  # a list that is cut short is far worse than one that is not polished
_PATIENCE = 5  # fruitless disturbances, for each rule, before the search gives up
_DRAWN, _VARIANTS = 150, 50  # candidates in one round: from the pool, and made from the list's own rules
_CANDIDATE_WORK = 5_000
_FAILURES = 4  # candidates that are refined in vain before a round ends
_HOPELESS = 10  # nats: a disturbance that costs more than this is not worth building on


@attrs.define(eq=False)
class Search:
    editor: Editor
    pool: Sequence[BinTests]
    max_rules: int  # without the default
    effort: float
    random: np.random.Generator
    _budget: float = attrs.field(init=False)

    def run(self, start: tuple[BinTests, ...]) -> RuleList:
        editor, idle = self.editor, 0
        self._budget = _WORK * self.effort * _FIRST_DRAFT_OVERRUN
        best = current = self._improved(editor.swept(self._capped(editor.listed(start))), rounds=3)
        self._budget = _WORK * self.effort
        while self._has_time and idle < _PATIENCE * self.effort * (len(best.rules) + 3):
            progress.info("Improving a list of %s", counted(len(best.rules) + 1, "rule"))
            trial = self._disturbed(current)
            # A slightly worse list is sometimes kept, as the way to a better one.
            if trial.cost < current.cost + self.random.exponential():
                current = trial
            best, idle = (trial, 0) if trial.beats(best) else (best, idle + 1)
        return best

    @property
    def _has_time(self) -> bool:
        return self.editor.work < self._budget

    def _disturbed(self, current: RuleList) -> RuleList:
        if not current.rules:
            return self._improved(current)
        draw = self.random.random()
        return (self._ruined_and_recreated if draw < 0.5 else self._factored if draw < 0.9 else self._turned)(
            current
        )

    def _ruined_and_recreated(self, current: RuleList) -> RuleList:
        """Tear out a few rules, neighbours or not, and mend the list."""
        rules, random = current.rules, self.random
        count = min(len(rules), int(random.geometric(0.4)))
        order = np.roll(np.arange(len(rules)), random.integers(len(rules)))
        gone = (order if random.random() < 0.5 else random.permutation(order))[:count].tolist()
        kept = self.editor.listed(tuple(tests for at, tests in enumerate(rules) if at not in gone))
        return self._improved(self.editor.swept(kept), spare=[rules[at] for at in gone], rounds=2)

    def _factored(self, current: RuleList) -> RuleList:
        """Deal first with the rows that fail some test, so that later rules may do without it."""
        editor, random = self.editor, self.random
        uses = [(position, test) for position, tests in enumerate(current.rules) for test in tests]
        position, test = uses[random.integers(len(uses))]
        others = [other for other in current.rules[position] if other != test and random.random() < 0.2]
        if random.random() < 0.5:
            position = min(at for at, used in uses if used == test)
        opposite = test._replace(negated=not test.negated, missing=False)
        trial = self._capped(editor.swept(editor.spliced(current, position, 0, (*others, opposite))))
        promising = trial.rules != current.rules and trial.cost < current.cost + _HOPELESS
        return self._improved(trial) if promising else current

    def _turned(self, current: RuleList) -> RuleList:
        """Leave one class to the default, and describe the others instead. No small step gets there."""
        favoured = current.losses[:-1].argmin(axis=1).tolist()
        barred = favoured[self.random.integers(len(favoured))]
        kept = tuple(tests for tests, own in zip(current.rules, favoured, strict=True) if own != barred)
        trial = self._improved(self.editor.swept(self.editor.listed(kept)), barred=barred)
        return self._improved(trial)

    def _improved(
        self, current: RuleList, spare: Sequence[BinTests] = (), rounds: int = 1, barred: int = -1
    ) -> RuleList:
        """Add rules until `rounds` rounds have found none."""
        offered: Sequence[BinTests] = ()
        while rounds and self._has_time:
            drawn = [self.pool[index] for index in self.random.permutation(len(self.pool))[:_DRAWN].tolist()]
            variants = self._variants([*current.rules, *spare], drawn)
            better = self._extended(current, [*drawn, *variants, *current.rules, *offered], barred)
            offered = spare  # held back at first, or the list would only return to what it was
            if better is current:
                rounds -= 1
            else:
                current = self.editor.swept(better)
        return current

    def _variants(self, rules: Sequence[BinTests], drawn: Sequence[BinTests]) -> list[BinTests]:
        """Rules that gain a test of another rule, or now and then all, and may lose one of their own."""
        variants, donors = [], [*rules, *drawn[: len(rules) + 5]]
        draws = self.random.integers(1 << 30, size=(_VARIANTS if rules else 0, 4))
        for own, other, dropped, taken in draws.tolist():
            tests, donor = rules[own % len(rules)], donors[other % len(donors)]
            place = dropped % (len(tests) + 1)
            added = (donor[taken % len(donor)],) if taken % 7 else donor
            variants.append(tuple(dict.fromkeys((*replaced(tests, place), *added))))
        return [tests for tests in variants if len(tests) <= self.editor.max_conditions]

    def _extended(self, current: RuleList, candidates: Sequence[BinTests], barred: int) -> RuleList:
        """Try the most promising candidates, each refined in its best position, and keep those that pay."""
        editor, failures, own = self.editor, 0, set(current.rules)
        editor.work += _CANDIDATE_WORK * len(candidates)
        covers = np.array([editor.cover_index.cover(tests) for tests in candidates])
        _, saved = editor.placements(current, covers, barred)
        # A rule of the list is only moving, and any other is likely to shed about half its tests.
        prices = np.array([0 if tests in own else editor.mdl.of_rule(tests) / 2 for tests in candidates])
        useful = np.flatnonzero(saved > 0.01)
        for index in useful[np.argsort((prices - saved)[useful].round(7), kind="stable")].tolist():
            if failures == _FAILURES or not self._has_time:
                break
            (position,) = editor.placements(current, covers[index : index + 1], barred)[0].tolist()
            trial = editor.spliced(current, position, 0, candidates[index])
            if trial.rules[position : position + 1] == (candidates[index],):
                trial = self._capped(editor.refined(trial, position))
            if trial.beats(current):
                current = trial
            else:
                failures += 1
        return current

    def _capped(self, current: RuleList) -> RuleList:
        while len(current.rules) > self.max_rules:
            shorter = [self.editor.spliced(current, position, 1) for position in range(len(current.rules))]
            current = min(shorter, key=lambda option: option.cost)
        return current
