"""Learn a list: propose candidates, search among them, and count the rows that each rule takes."""

import sys

import numpy as np

from rulekit.base.errors import RulekitError, quietly
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.growth import Growth
from rulekit.learners.binned import BinnedTable
from rulekit.learners.lists.building import build_list
from rulekit.learners.lists.candidates import candidate_rules
from rulekit.learners.lists.cover_index import BinTests
from rulekit.learners.lists.objective import Objective
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.lists.stages import Stages
from rulekit.learners.steering import monotone_directions
from rulekit.learners.trees.config import TreeConfig
from rulekit.model.rulemodel import RuleSet

_SEARCHED_ROWS = 40_000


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
    named = [scorer.criterion.name] if options.criterion else []
    method = ", ".join(["rule list", *named, *config.criterion_settings(scorer.criterion)])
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
    stages = Stages(whole, table, options, objective, directions, random, pool)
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
