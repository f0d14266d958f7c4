"""How much of the target each feature explains: the fall in Gini impurity or squared error that it brings."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError
from rulekit.model.partition import Fork
from rulekit.model.rule import Outcome, Rule
from rulekit.model.splits import Split, children_of


def explained_by_splits(splits: Sequence[Split | None], outcomes: Sequence[Outcome]) -> dict[str, float]:
    """A split's fall goes to its column. Both sequences have an item for each node of a tree."""
    weights, means = _weights_and_means(outcomes)
    parents = np.zeros(len(splits), int)
    for position, children in enumerate(children_of(splits)):
        for child in children:
            parents[child] = position
    falls = np.bincount(parents, weights * ((means - means[parents]) ** 2).sum(axis=1), len(splits))
    explained: dict[str, float] = defaultdict(float)
    for split, fall in zip(splits, falls.tolist(), strict=True):
        if split:
            explained[split.column] += fall
    return explained


def explained_by_forks(forks: Sequence[Fork], outcomes: Sequence[Outcome]) -> dict[str, float]:
    """What `explained_by_splits` gives the tree whose leaves have these outcomes."""
    weights, means = _weights_and_means(outcomes)
    explained: dict[str, float] = defaultdict(float)
    for fork in forks:
        sides = slice(fork.start, fork.middle), slice(fork.middle, fork.end)
        left, right = (weights[side].sum() for side in sides)
        if left and right:
            gap = weights[sides[0]] @ means[sides[0]] / left - weights[sides[1]] @ means[sides[1]] / right
            explained[fork.column] += float(left * right / (left + right) * (gap**2).sum())
    return explained


def explained_by_rules(rules: Sequence[Rule], tested: Collection[str]) -> dict[str, float]:
    """A rule's fall is shared equally by the columns that it tests."""
    weights, means = _weights_and_means([rule.outcome for rule in rules])
    overall = (weights[:, None] * means).sum(axis=0) / (weights.sum() or 1)
    explained = dict.fromkeys(tested, 0.0)
    for rule, fall in zip(rules, weights * ((means - overall) ** 2).sum(axis=1), strict=True):
        # The default rule's rows were picked out by all the rules before it.
        names = {condition.column for clause in rule.clauses for condition in clause} or tested
        for name in names:
            explained[name] += float(fall) / len(names)
    return explained


def _weights_and_means(outcomes: Sequence[Outcome]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Means are the shares of the classes, or the prediction."""
    if any(outcome.support is None for outcome in outcomes):
        raise RulekitError("These rules have no counts to weigh features by. Count them with `recount`.")
    weights = np.array([outcome.support for outcome in outcomes], float)
    if not outcomes[0].counts:
        return weights, np.array([[outcome.prediction] for outcome in outcomes], float)
    counts = np.array([outcome.counts for outcome in outcomes])
    return weights, counts / np.where(weights > 0, weights, 1)[:, None]
