"""A decision tree, held flat so that nothing recurses on its depth."""

import functools
from collections.abc import Iterable

import attrs
import polars as pl

from rulekit.model.checks import check_outcomes
from rulekit.model.conditions import Condition, narrowed
from rulekit.model.importance import explained_by_splits
from rulekit.model.routing import Positions, TreeRouter
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleModel, RuleSet
from rulekit.model.splits import Split, children_of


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
        if [node.children for node in self.nodes] != children_of(self._splits):
            raise ValueError("the nodes are not in depth-first order, with one child for each branch")
        self._check_schema()
        check_outcomes([node.outcome for node in self.nodes], self.target, self.classes)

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
        schema = {field.name: getattr(self, field.name) for field in attrs.fields(RuleModel)}
        return RuleSet(members=self.rule_list, **schema)

    @functools.cached_property
    def _splits(self) -> list[Split | None]:
        return [node.split for node in self.nodes]

    @functools.cached_property
    def _router(self) -> TreeRouter:
        return TreeRouter([self._splits], self._reader)

    def _positions(self, frame: pl.DataFrame) -> Positions:
        return self._router.leaves(frame)

    def _explained(self) -> dict[str, float]:
        return explained_by_splits(self._splits, [node.outcome for node in self.nodes])

    def _tests(self) -> Iterable[Split]:
        return filter(None, self._splits)
