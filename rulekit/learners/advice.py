"""Notices about a fitted model that is probably not what its user wants."""

from itertools import takewhile

import numpy as np

from rulekit.backends.preparing.vocabulary import TIME_WORDS, words_of
from rulekit.base.errors import log
from rulekit.model.base import class_name
from rulekit.model.rule import Outcome
from rulekit.model.rulemodel import RuleModel
from rulekit.model.tree import Tree

_GIVES_AWAY = 0.98  # of the target's variation, explained by one column
_ENOUGH_ROWS = 50  # in fewer, one column can explain everything by chance
_MOST_DATES = 10  # more ranges of a date only trace the past, and tell nothing of later rows
_RARE = 0.2
_MOST_RULES_CHECKED = 2000  # a column that gives the target away leaves little else to learn


def advise(model: RuleModel, ranks: bool = False) -> None:
    """With `ranks`, the learner kept rules that tell risks apart, even if they predict one class."""
    if len(model.classes) > 1 and len({outcome.prediction for outcome in model.outcomes.values()}) == 1:
        _explain_one_class(model, ranks)
    elif 1 < model.n_rules <= _MOST_RULES_CHECKED and len(model.features) > 1:
        _flag_leak(model)


def _explain_one_class(model: RuleModel, ranks: bool) -> None:
    outcomes = list(model.outcomes.values())
    if not all(outcome.counts and outcome.support for outcome in outcomes):
        return
    counts = np.sum([outcome.counts for outcome in outcomes], axis=0)
    share, rarest = min(zip(counts / counts.sum(), map(class_name, model.classes), strict=True))
    answer = class_name(outcomes[0].prediction)
    if model.n_rules > 1:
        if ranks:
            log.warning(
                "Every rule predicts %r, so use the probabilities to rank rows. "
                "For rules that predict %r, set class weights or costs.",
                *(answer, rarest),
            )
    elif share < _RARE and ranks:
        log.warning(
            "The model is a single rule. No group was found whose rate of %r differs from the overall "
            "%.3g%% by more than chance. It may take more rows, or other columns.",
            *(rarest, 100 * share),
        )
    elif share < _RARE:
        log.warning(
            "The model is a single rule. Only %.3g%% of rows are %r, and no group was found in which they "
            "are the majority, so nothing beats always answering %r. Try class weights 'balanced', costs, "
            "the goal 'probability' with cart, or a rule list for that class at a minimum precision.",
            *(100 * share, rarest, answer),
        )


def _flag_leak(model: RuleModel) -> None:
    if sum(outcome.support or 0 for outcome in model.outcomes.values()) < _ENOUGH_ROWS:
        return
    column = model.rule_list[0].conditions[0].column
    outcomes = list(model.outcomes.values())
    groups = _told_apart_by(column, model)
    is_time = model.inputs[column].kind in ("date", "datetime") or TIME_WORDS.intersection(words_of(column))
    if is_time and len(groups) > _MOST_DATES:
        return
    left = sum(map(_variation, groups))
    if left < (1 - _GIVES_AWAY) * _variation(outcomes):
        log.warning(
            "Column %r alone gives the target away. If it is only known after %r is, exclude it.",
            *(column, model.target.name),
        )


def _told_apart_by(column: str, model: RuleModel) -> list[list[Outcome]]:
    """The outcomes, in the groups that remain when the model stops at its first test of another column."""
    if not isinstance(model, Tree):
        alone = takewhile(lambda rule: {test.column for test in rule.conditions} == {column}, model.rule_list)
        first = [[rule.outcome] for rule in alone]
        return [*first, list(model.outcomes.values())[len(first) :]]
    groups, pending = [], [model.nodes[0]]
    while pending:
        node = pending.pop()
        if node.split and node.split.column == column:
            pending += [model.nodes[child] for child in node.children]
        else:
            groups.append([node.outcome])
    return groups


def _variation(outcomes: list[Outcome]) -> float:
    """The Gini impurity or the squared error of these rules' rows, taken together."""
    supports = np.array([outcome.support for outcome in outcomes], float)
    if not supports.any():
        return 0
    if outcomes[0].counts:
        counts = np.sum([outcome.counts for outcome in outcomes], axis=0)
        return float(counts.sum() - (counts**2).sum() / counts.sum())
    means = np.array([outcome.prediction for outcome in outcomes], float)
    spreads = np.array([np.nan if o.spread is None else o.spread for o in outcomes])
    return float(supports @ (spreads**2 + (means - np.average(means, weights=supports)) ** 2))
