"""The stages of learning a list: draw a sample, search it, then finish the list on all rows."""

import sys
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from rulekit.engine.axes import Axis
from rulekit.engine.growth import Growth
from rulekit.errors import RulekitError, quietly
from rulekit.fit_options import DataOptions, as_rows
from rulekit.model.ruleset import RuleSet
from rulekit.options import pick_options
from rulekit.preparing.training import Training, prepare
from rulekit.recipe import Recipe
from rulekit.rulelists.editing import Editor
from rulekit.rulelists.finishing import finished
from rulekit.rulelists.freezing import freeze
from rulekit.rulelists.objective import Objective
from rulekit.rulelists.options import RuleOptions
from rulekit.rulelists.pool import candidate_rules
from rulekit.rulelists.sampling import SEARCHED_ROWS, sample
from rulekit.rulelists.search import Search
from rulekit.rulelists.space import Space, Test, Tests
from rulekit.rulelists.tariff import Tariff
from rulekit.tables import Table
from rulekit.threads import workers

_BINS = 128
# How far each stage judges by class shares, not mistakes. Shares find what is real, even where it changes
# no prediction; mistakes then keep what is useful.
_EXPLORING, _SHARPENING, _TRIMMING = 0.9, 0.4, 0.0


def learn(
    table: Table, shared: DataOptions, options: RuleOptions, recipe: Recipe, given: Mapping[str, Any]
) -> tuple[RuleSet, Training]:
    with workers(shared.threads) as pool:
        training = prepare(
            table,
            attrs.evolve(shared, max_bins=shared.max_bins or _BINS),
            pool,
            reserved=recipe.reserved_columns(given),
        )
        criterion = recipe.criterion(training.target.task, shared.target)
        if criterion.predict:
            raise RulekitError(
                f"The criterion {criterion.name!r} makes predictions of its own, but a rule list predicts "
                "a class or a mean. Fit a tree, and take its `rules()`."
            )
        judge = training.judge(criterion, pick_options(criterion.options, given), recipe.min_leaf)
        options = attrs.evolve(options, min_support=as_rows(options.min_support, judge.setup.weight))
        objective = Objective.of(training, judge, options)
        space = objective.space(training)
        rules = _best_rules(space, objective, recipe)
        rows = np.arange(training.n_rows)
        positions = space.first_matches(space.covers(rules), rows)
        stats = training.backend(judge).totals(rows, positions, len(rules) + 1)
    method = "rule list" + (f", {criterion.name}" if options.criterion else "")
    freezer = training.freezer(judge)
    rules = tuple(tuple(_on_values(test, training.axes[test.column]) for test in tests) for tests in rules)
    return attrs.evolve(
        freeze(freezer, rules, stats, objective.for_class, method), positive=freezer.positive
    ), training


def _on_values(test: Test, axis: Axis) -> Test:
    """A cut through ordered categories becomes the set of those that pass it."""
    if axis.levels is None or test.threshold is None:
        return test
    passing = np.flatnonzero((axis.edges <= test.threshold) != test.negated) + 1
    return Test(test.column, False, test.missing, members=tuple(passing.tolist()))


def _best_rules(whole: Space, objective: Objective, recipe: Recipe) -> tuple[Tests, ...]:
    options, training = objective.options, whole.training
    if not len(training.axes) or len(training.target.classes) == 1 or options.max_rules == 1:
        return ()
    max_rules, max_conditions = (options.max_rules or sys.maxsize) - 1, options.max_conditions or sys.maxsize
    searched = whole if training.n_rows <= SEARCHED_ROWS else objective.space(sample(whole))
    random = np.random.default_rng(training.options.seed)
    plan = recipe.plan(training.axes, objective.judge, training.workers)
    growth = Growth(searched.training.backend(objective.judge), plan)
    with quietly():  # a sample would tell of its folds again
        pool = candidate_rules(growth, searched, max_conditions, random)
    if not pool:
        return ()
    tariff = Tariff(searched.training, options.penalty, objective.observations, objective.markups)

    def editor(space: Space, by_shares: float) -> Editor:
        return Editor(space, objective.loss(space, by_shares), tariff, max_conditions)

    rules: tuple[Tests, ...] = ()
    for by_shares, share in ((_EXPLORING, 0.65), (_SHARPENING, 0.35)):
        search = Search(editor(searched, by_shares), pool, max_rules, share * options.effort, random)
        found = search.run(rules)
        rules, objective = found.rules, objective.after(found.totals)
    return finished(rules, editor(whole, _SHARPENING), editor(whole, _TRIMMING))
