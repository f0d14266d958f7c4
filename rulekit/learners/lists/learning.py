"""The stages of learning a list: search a sample, then finish the list on all rows."""

import functools
import sys
from collections.abc import Sequence

import attrs
import numpy as np

from rulekit.base.errors import RulekitError, quietly
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.growth import Growth
from rulekit.engine.totals import Floats, Ints
from rulekit.learners.binned import BinnedTable
from rulekit.learners.lists import alerts
from rulekit.learners.lists.building import build_list
from rulekit.learners.lists.candidates import candidate_rules
from rulekit.learners.lists.cover_index import BinTests, CoverIndex
from rulekit.learners.lists.editing import Editor, RuleList
from rulekit.learners.lists.finishing import finished, settled
from rulekit.learners.lists.losses import Loss
from rulekit.learners.lists.mdl import TYPICAL_PRICE, MdlCost
from rulekit.learners.lists.objective import Objective, alert_index, event_index, explained_share
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.lists.search import Search
from rulekit.learners.smoothing import BinRule, Smoothed, raw_share
from rulekit.learners.steering import monotone_directions
from rulekit.learners.trees.config import TreeConfig
from rulekit.model.rulemodel import RuleSet

_SEARCHED_ROWS = 40_000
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
_LEAST_GAIN, _LEAST_SHARE = 0.45, 0.005
_ROUNDING = 0.25  # of a condition's price: what a threshold may give up to be a plainer number
_LEAST_CATCH = 0.003  # in rules for one class, likewise this share of the best possible catch


@attrs.frozen(eq=False)
class _Draft:
    """A quick list for the event against the rest, of the rules that chance cannot explain."""

    rules: tuple[BinTests, ...]
    is_clean: bool
    smoothed: Smoothed | None  # the risks, if smooth effects add to the rules


@attrs.define(eq=False)
class _Stages:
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

        def editor(table: BinnedTable) -> Editor:
            risks = smoothed.on(table, table.response).blended(raw_share(price, table))
            cover_index = event_index(table, risks, table.event)
            loss = self.objective.class_loss(cover_index, _EXPLORING, self.table.evidence.per_weight)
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
        per_weight, least = table.evidence.per_weight, self.objective.min_support
        loss = alerts.CaptureLoss(1 / (_LEAST_CATCH * catch), break_even, per_weight, least, least_precision)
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


def learn(table: BinnedTable, options: RuleOptions, config: TreeConfig) -> RuleSet:
    training = table.rows
    scorer = config.scorer(training)
    if scorer.criterion.predict:
        raise RulekitError(
            f"The criterion {scorer.criterion.name!r} makes predictions of its own, but a rule list predicts "
            "a class or a mean. Fit a tree, and take its `rules()`."
        )
    objective = Objective.of(table, scorer, options)
    rules = _best_rules(table, options, objective, config)
    cover_index, rows = objective.cover_index(table), np.arange(training.n_rows)
    positions = cover_index.first_matches(cover_index.covers(rules), rows)
    stats = training.backend(scorer).totals(rows, positions, len(rules) + 1)
    method = "rule list" + (f", {scorer.criterion.name}" if options.criterion else "")
    return build_list(training.builder(scorer), rules, stats, objective.for_class, method)


def _best_rules(
    whole: BinnedTable, options: RuleOptions, objective: Objective, config: TreeConfig
) -> tuple[BinTests, ...]:
    directions = monotone_directions(options, whole)
    if not whole.features or len(whole.classes) == 1 or options.max_rules == 1:
        return ()
    table, random = whole.sampled(_SEARCHED_ROWS), np.random.default_rng(whole.seed)
    pool = _candidates(table, objective.scorer, config, options, random)
    if not pool:
        return ()
    stages = _Stages(whole, table, options, objective, directions, random, pool)
    if objective.for_class is not None:
        return stages.for_class(objective.for_class)
    return (
        stages.ranking()
        if len(whole.classes) == 2 and options.goal == "probability"
        else stages.on_outcomes()
    )


def _candidates(
    table: BinnedTable,
    scorer: BoundCriterion,
    config: TreeConfig,
    options: RuleOptions,
    random: np.random.Generator,
) -> list[BinTests]:
    rows = table.rows
    growth = Growth(rows.backend(scorer), config.params(rows.mappers, scorer, rows.workers))
    with quietly():  # a sample would tell of its folds again
        return candidate_rules(growth, table, options.max_conditions or sys.maxsize, random)
