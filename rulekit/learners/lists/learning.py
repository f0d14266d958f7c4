"""The stages of learning a list: draw a sample, search it, then finish the list on all rows."""

import sys

import attrs
import numpy as np

from rulekit.base.errors import RulekitError, quietly
from rulekit.engine.growth import Growth
from rulekit.learners.binned import BinnedTable
from rulekit.learners.lists.building import build_list
from rulekit.learners.lists.candidates import candidate_rules
from rulekit.learners.lists.cover_index import BinTests, CoverIndex
from rulekit.learners.lists.editing import Editor
from rulekit.learners.lists.finishing import finished
from rulekit.learners.lists.mdl import MdlCost
from rulekit.learners.lists.objective import Objective
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.lists.sampling import SEARCHED_ROWS, sample
from rulekit.learners.lists.search import Search
from rulekit.learners.trees.config import TreeConfig
from rulekit.model.ruleset import RuleSet

# How far each stage judges by class shares, not mistakes. Shares find what is real, even where it changes
# no prediction; mistakes then keep what is useful.
_EXPLORING, _SHARPENING, _TRIMMING = 0.9, 0.4, 0.0


def learn(table: BinnedTable, options: RuleOptions, config: TreeConfig) -> RuleSet:
    training = table.rows
    scorer = config.scorer(training)
    if scorer.criterion.predict:
        raise RulekitError(
            f"The criterion {scorer.criterion.name!r} makes predictions of its own, but a rule list predicts "
            "a class or a mean. Fit a tree, and take its `rules()`."
        )
    options = attrs.evolve(options, min_support=table.least_weight(options.min_support))
    objective = Objective.of(training, scorer, options)
    cover_index = objective.cover_index(training)
    rules = _best_rules(cover_index, objective, config)
    rows = np.arange(training.n_rows)
    positions = cover_index.first_matches(cover_index.covers(rules), rows)
    stats = training.backend(scorer).totals(rows, positions, len(rules) + 1)
    method = "rule list" + (f", {scorer.criterion.name}" if options.criterion else "")
    return build_list(training.builder(scorer), rules, stats, objective.for_class, method)


def _best_rules(whole: CoverIndex, objective: Objective, config: TreeConfig) -> tuple[BinTests, ...]:
    options, training = objective.options, whole.training
    if not len(training.mappers) or len(training.target.classes) == 1 or options.max_rules == 1:
        return ()
    max_rules, max_conditions = (options.max_rules or sys.maxsize) - 1, options.max_conditions or sys.maxsize
    searched = whole if training.n_rows <= SEARCHED_ROWS else objective.cover_index(sample(whole))
    random = np.random.default_rng(training.options.seed)
    params = config.params(training.mappers, objective.scorer, training.workers)
    growth = Growth(searched.training.backend(objective.scorer), params)
    with quietly():  # a sample would tell of its folds again
        pool = candidate_rules(growth, searched, max_conditions, random)
    if not pool:
        return ()
    mdl = MdlCost(searched.training, options.penalty, objective.observations, objective.markups)

    def editor(cover_index: CoverIndex, by_shares: float) -> Editor:
        return Editor(cover_index, objective.loss(cover_index, by_shares), mdl, max_conditions)

    rules: tuple[BinTests, ...] = ()
    for by_shares, share in ((_EXPLORING, 0.65), (_SHARPENING, 0.35)):
        search = Search(editor(searched, by_shares), pool, max_rules, share * options.effort, random)
        found = search.run(rules)
        rules, objective = found.rules, objective.after(found.totals)
    return finished(rules, editor(whole, _SHARPENING), editor(whole, _TRIMMING))
