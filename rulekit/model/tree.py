"""A decision tree, held flat so that nothing recurses on its depth."""

import functools
from collections.abc import Iterable

import attrs

from rulekit.model.columns import Value
from rulekit.model.conditions import Condition, narrowed
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleModel
from rulekit.model.ruleset import RuleSet
from rulekit.model.splits import Split, ThresholdSplit


@attrs.frozen
class Node:
    outcome: Outcome
    split: Split | None = None
    children: tuple[int, ...] = ()  # positions in `Tree.nodes`, one for each branch of the split


@attrs.frozen(kw_only=True, repr=False)
class Tree(RuleModel):
    """`nodes` are in depth-first order from the root. Leaves are rules 1, 2, 3... in that order."""

    nodes: tuple[Node, ...]

    def __attrs_post_init__(self) -> None:
        pending = [0]
        for position, node in enumerate(self.nodes):
            if not pending or pending.pop() != position:
                raise ValueError("the nodes are not in depth-first order")
            if len(node.children) != (node.split.n_branches if node.split else 0):
                raise ValueError("a node does not have one child for each branch")
            pending += reversed(node.children)
        if pending:
            raise ValueError("a node is missing")
        self._check([node.outcome for node in self.nodes])
        unordered = {column.name for column in self.features if not column.ordered}
        for node in self.nodes:
            if isinstance(node.split, ThresholdSplit) and node.split.column in unordered:
                raise ValueError(f"{node.split.column!r} has no order, so it cannot have a threshold")

    @functools.cached_property
    def leaf_ids(self) -> dict[int, int]:
        """The rule id of each leaf, by its position in `nodes`."""
        leaves = (position for position, node in enumerate(self.nodes) if not node.children)
        return {position: rule_id for rule_id, position in enumerate(leaves, 1)}

    @functools.cached_property
    def outcomes(self) -> dict[int, Outcome]:
        return {rule_id: self.nodes[position].outcome for position, rule_id in self.leaf_ids.items()}

    @functools.cached_property
    def paths(self) -> tuple[tuple[Condition, ...], ...]:
        """The conditions that lead to each node, with tests on one column merged."""
        paths: list[tuple[Condition, ...]] = [()] * len(self.nodes)
        for position, node in enumerate(self.nodes):
            if node.split:
                for child, condition in zip(node.children, node.split.conditions(), strict=True):
                    paths[child] = narrowed(paths[position], condition)
        return tuple(paths)

    @functools.cached_property
    def rule_list(self) -> tuple[Rule, ...]:
        return tuple(
            Rule(rule_id, self.paths[position], self.nodes[position].outcome)
            for position, rule_id in self.leaf_ids.items()
        )

    @property
    def depth(self) -> int:
        """The number of splits on the longest path."""
        depths = [0] * len(self.nodes)
        for position, node in enumerate(self.nodes):
            for child in node.children:
                depths[child] = depths[position] + 1
        return max(depths)

    def rules(self) -> RuleSet:
        return RuleSet(
            target=self.target,
            classes=self.classes,
            features=self.features,
            method=self.method,
            positive=self.positive,
            reading=self.reading,
            members=self.rule_list,
        )

    def _tests(self) -> Iterable[tuple[str, tuple[Value, ...]]]:
        return ((node.split.column, node.split.constants) for node in self.nodes if node.split)
