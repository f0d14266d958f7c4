"""Turn a list of tests on codes into a model, with real names and values."""

import attrs
import numpy as np

from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.totals import Floats
from rulekit.learners.lists.cover_index import BinTest, BinTests
from rulekit.model.conditions import Condition, merged
from rulekit.model.rule import Rule
from rulekit.model.rulemodel import RuleSet


def build_list(
    builder: ModelBuilder, rules: tuple[BinTests, ...], stats: Floats, for_class: int | None, method: str
) -> RuleSet:
    """`stats` holds the engine's statistics for each rule, and then for the default."""
    outcomes, classes = builder.outcomes(stats), builder.scorer.setup.classes
    if for_class is not None:
        others = np.where(np.arange(len(classes)) == for_class, -1, stats[-1, : len(classes)])
        labels = [classes[for_class]] * len(rules) + [classes[others.argmax()]]
        outcomes = [attrs.evolve(old, prediction=label) for old, label in zip(outcomes, labels, strict=True)]
    members = tuple(
        Rule(rule_id, merged(_condition(builder, test) for test in tests), outcome)
        for rule_id, (tests, outcome) in enumerate(zip((*rules, ()), outcomes, strict=True), 1)
    )
    features = builder.features(test for rule in members for test in rule.conditions)
    return RuleSet(
        target=builder.target,
        classes=classes,
        features=features,
        method=method,
        positive=builder.positive if for_class is None else classes[for_class],
        members=members,
    )


def _condition(builder: ModelBuilder, test: BinTest) -> Condition:
    if test.threshold is None:
        return builder.set_condition(test.column, test.members, test.negated, test.missing)
    low, high = (test.threshold, None) if test.negated else (None, test.threshold)
    return builder.range_condition(test.column, low, high, test.missing)
