"""The stages of the search for each kind of list: on a sample first, then on all rows."""

import functools
import sys
from collections.abc import Sequence

import attrs
import numpy as np

from rulekit.engine.totals import Floats, Ints
from rulekit.learners.binned import BinnedTable
from rulekit.learners.lists import alerts
from rulekit.learners.lists.cover_index import BinTests, CoverIndex
from rulekit.learners.lists.editing import Editor, RuleList
from rulekit.learners.lists.finishing import finished, settled
from rulekit.learners.lists.losses import Loss
from rulekit.learners.lists.mdl import TYPICAL_PRICE, MdlCost
from rulekit.learners.lists.objective import Objective, alert_index, event_index, explained_share
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.lists.search import Search
from rulekit.learners.smoothing import BinRule, Smoothed, raw_share

# How far each stage judges by class shares, not mistakes. Shares find what is real, even where it changes
# no prediction; mistakes then keep what is useful. For probabilities, shares have their say to the end.
_EXPLORING, _SHARPENING = 0.9, 0.4
_TRIMMING = {"accuracy": 0.0, "probability": _SHARPENING}
# The shares of the effort that each stage gets.
_EXPLORING_EFFORT, _SHARPENING_EFFORT, _DRAFT_EFFORT, _RANKING_EFFORT, _ALERT_EFFORT = (
    0.65,
    0.35,
    0.05,
    0.4,
    0.08,
)
_CLEAN = 0.6  # rules that explain this share of the entropy have little noise to be misled by
# In a list that ranks, a condition must gain this many nats on the smoothed target, and this share of all.
_LEAST_GAIN, _LEAST_SHARE = 0.7, 0.005
# A noisy rule's rate is printed and predicted, and means little on fewer rows. Small tables allow fewer.
_TRUSTED_ROWS, _TRUSTED_SHARE = 20, 0.02
_ROUNDING = 0.25  # of a condition's price: what a threshold may give up to be a plainer number
# In rules for one class, likewise this share of the best possible catch. A precision guards itself.
_LEAST_CATCH, _LEAST_CATCH_IN_BUDGET = 0.003, 0.004


@attrs.frozen(eq=False)
class _Draft:
    """A quick list for the event against the rest, of the rules that chance cannot explain."""

    rules: tuple[BinTests, ...]
    is_clean: bool
    smoothed: Smoothed | None  # the risks, if smooth effects add to the rules


@attrs.define(eq=False)
class Stages:
    whole: BinnedTable
    table: BinnedTable  # the rows that are searched
    options: RuleOptions
    objective: Objective
    directions: Ints
    random: np.random.Generator
    pool: Sequence[BinTests] = ()

    def editor(self, cover_index: CoverIndex, loss: Loss, price: float | None = None) -> Editor:
        """`price` is that of a typical condition, where it is not the one that chance calls for."""
        scale = self.objective.price_scale if price is None else price / TYPICAL_PRICE
        mdl = self._mdl.scaled(scale * self.options.penalty)
        return Editor(cover_index, loss, mdl, self.options.max_conditions or sys.maxsize, self.directions)

    def search(self, editor: Editor, start: tuple[BinTests, ...], effort: float) -> RuleList:
        max_rules = (self.options.max_rules or sys.maxsize) - 1
        return Search(editor, self.pool, max_rules, effort * self.options.effort, self.random).run(start)

    def on_outcomes(self, start: tuple[BinTests, ...] = ()) -> tuple[BinTests, ...]:
        """Search on the target as it is."""
        objective, rules = self.objective, start
        searched = objective.cover_index(self.table)
        for by_shares, effort in ((_EXPLORING, _EXPLORING_EFFORT), (_SHARPENING, _SHARPENING_EFFORT)):
            found = self.search(self.editor(searched, objective.loss(searched, by_shares)), rules, effort)
            rules, objective = found.rules, objective.after(found.totals)
        whole = searched if self.table is self.whole else objective.cover_index(self.whole)
        tuning = self.editor(whole, objective.loss(whole, _SHARPENING))
        trimming = self.editor(whole, objective.loss(whole, _TRIMMING[self.options.goal]))
        return finished(rules, tuning, trimming, self.options.goal)

    def ranking(self) -> tuple[BinTests, ...]:
        """Search on smoothed risks, unless the rules are nearly exact."""
        draft = self._draft(self.table.response)
        if (smoothed := draft.smoothed) is None:
            return self.on_outcomes(draft.rules)
        price = max(_LEAST_GAIN, _LEAST_SHARE * smoothed.explained)
        objective = attrs.evolve(self.objective, min_support=self._trusted_support(_TRUSTED_SHARE))

        def editor(table: BinnedTable) -> Editor:
            risks = smoothed.on(table, table.response).blended(raw_share(price, table))
            cover_index = event_index(table, risks, table.event)
            loss = objective.class_loss(cover_index, 1, self.table.evidence.per_weight)
            return self.editor(cover_index, loss, price)

        searching = editor(self.table)
        rules = self.search(searching, draft.rules, _RANKING_EFFORT).rules
        finishing = searching if self.table is self.whole else editor(self.whole)
        rules = finished(rules, finishing, finishing, self.options.goal)
        if self.directions.any():  # the rules will predict the rates that the rows really have
            counted = self.objective.cover_index(self.whole)
            rules = self.editor(counted, self.objective.loss(counted, _EXPLORING)).listed(rules).rules
        return rules

    def for_class(self, event: int) -> tuple[BinTests, ...]:
        options, table = self.options, self.table
        draft = self._draft((table.y == event).astype(float))
        if not (draft.smoothed or draft.rules):
            return ()
        smoothed = draft.smoothed or Smoothed.of(
            table, (table.y == event).astype(float), self._on_bins(draft.rules)
        )
        share = raw_share(max(_LEAST_GAIN, _LEAST_SHARE * smoothed.explained) / 4, table)
        share = 1 if draft.is_clean else share
        searched = alert_index(table, smoothed, share, options.value)
        budget = (options.budget or 1) * self.objective.scorer.setup.weight
        if options.budget:
            break_even, catch = alerts.best_catch(searched, budget)
        else:
            # A little below the precision, or a rule that just met it would be worth nothing.
            rate = (
                0.9 * options.precision + 0.1 * searched.totals[alerts.RISK] / searched.totals[alerts.WEIGHT]
            )
            break_even = rate * searched.totals[alerts.EXPECTED] / searched.totals[alerts.RISK]
            gains = searched.amounts[:, alerts.EXPECTED] - break_even * searched.amounts[:, alerts.WEIGHT]
            catch = float(searched.amounts[gains > 0, alerts.EXPECTED].sum())
        if catch <= 0:
            return ()
        least_precision = options.precision if options.min_precision or not options.budget else None
        per_weight = table.evidence.per_weight
        least = self.objective.min_support
        if options.budget and not draft.is_clean:
            least = self._trusted_support(min(_TRUSTED_SHARE, options.budget / 4))
        least_catch = catch * (_LEAST_CATCH_IN_BUDGET if options.budget else _LEAST_CATCH)
        loss = alerts.CaptureLoss(1 / least_catch, break_even, per_weight, least, least_precision)
        editor = self.editor(searched, loss, price=1)
        if options.budget:
            search = functools.partial(self.search, effort=_ALERT_EFFORT)
            rules, break_even = alerts.within_budget(editor, budget, search)
        else:
            rules = self.search(editor, (), _RANKING_EFFORT).rules
        if table is not self.whole:
            smoothed = smoothed.on(self.whole, (self.whole.y == event).astype(float))
            searched = alert_index(self.whole, smoothed, share, options.value)
        editor = self.editor(searched, attrs.evolve(loss, break_even=break_even), price=1)
        rules = alerts.filling(editor, rules, budget) if options.budget else settled(editor, rules, _ROUNDING)
        return alerts.riskiest_first(editor, rules)

    def _trusted_support(self, most_share: float) -> float:
        """The least weight of a rule, unless the user has set it."""
        if self.options.min_support:
            return self.objective.min_support
        share = min(_TRUSTED_ROWS / self.objective.observations, most_share)
        return max(share * float(self.whole.weights.sum()) * (1 - 1e-9), self.objective.min_support)

    def _draft(self, is_event: Floats) -> _Draft:
        cover_index = event_index(self.table, is_event, 1)
        loss = self.objective.class_loss(cover_index, 1, self.table.evidence.per_weight, steered=False)
        editor = attrs.evolve(self.editor(cover_index, loss), directions=0 * self.directions)
        draft = Search(editor, self.pool, sys.maxsize, _DRAFT_EFFORT * self.options.effort, self.random).run(
            ()
        )
        positions = cover_index.first_matches(draft.covers, np.arange(len(is_event)))
        odds = (draft.totals[:, 1] + 0.5) / (draft.totals[:, 0] + 0.5)
        if explained_share(draft.totals) > _CLEAN:
            return _Draft(draft.rules, True, None)
        smoothed = Smoothed.of(self.table, is_event)
        if not smoothed.is_better_than(np.log(odds)[positions], draft.price):
            return _Draft(draft.rules, False, None)
        # The draft shows the interactions and the sharp steps that an additive model misses.
        return _Draft(draft.rules, False, smoothed.with_rules(self._on_bins(draft.rules)) or smoothed)

    def _on_bins(self, rules: tuple[BinTests, ...]) -> list[BinRule]:
        widths = self.table.n_bins
        return [[(test.column, test.passes(widths[test.column])) for test in tests] for tests in rules]

    @functools.cached_property
    def _mdl(self) -> MdlCost:
        return MdlCost.of(self.table)
