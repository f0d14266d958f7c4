"""How much of the target each feature explains, worked out from the statistics that a model holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError
from rulekit.model.rule import Outcome
from rulekit.model.rulemodel import RuleModel
from rulekit.model.tree import Tree


def explained_by_feature(model: RuleModel) -> tuple[dict[str, float], float]:
    """The fall in Gini impurity or squared error that each tested column brings, and what is left over.

    A split's fall goes to its column. A rule's is shared equally by the columns that it tests.
    """
    if any(outcome.support is None for outcome in model.outcomes.values()):
        raise RulekitError("These rules have no counts to weigh features by. Count them with `recount`.")
    explained = dict.fromkeys(model.inputs, 0.0)
    if isinstance(model, Tree):
        weights, means = _weights_and_means([node.outcome for node in model.nodes])
        parents = np.zeros(len(model.nodes), int)
        for position, node in enumerate(model.nodes):
            for child in node.children:
                parents[child] = position
        falls = np.bincount(parents, weights * ((means - means[parents]) ** 2).sum(axis=1))
        for node, fall in zip(model.nodes, falls.tolist(), strict=False):
            if node.split:
                explained[node.split.column] += fall
        weights, means = weights[list(model.leaf_ids)], means[list(model.leaf_ids)]
    else:
        weights, means = _weights_and_means(list(model.outcomes.values()))
        overall = (weights[:, None] * means).sum(axis=0) / (weights.sum() or 1)
        for rule, fall in zip(model.rule_list, weights * ((means - overall) ** 2).sum(axis=1), strict=True):
            # The default rule's rows were picked out by all the rules before it.
            names = {condition.column for condition in rule.conditions} or set(explained)
            for name in names:
                explained[name] += float(fall) / len(names)
    if model.classes:
        return explained, float((weights * (1 - (means**2).sum(axis=1))).sum())
    spreads = [np.nan if outcome.spread is None else outcome.spread for outcome in model.outcomes.values()]
    return explained, float((weights * np.square(spreads)).sum())


def _weights_and_means(outcomes: Sequence[Outcome]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Means are the shares of the classes, or the prediction."""
    weights = np.array([outcome.support for outcome in outcomes], float)
    if not outcomes[0].counts:
        return weights, np.array([[outcome.prediction] for outcome in outcomes], float)
    return weights, np.array([outcome.counts for outcome in outcomes]) / np.maximum(weights, 1e-300)[:, None]
