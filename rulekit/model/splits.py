"""The ways a tree node divides rows. Every value, missing or unseen too, takes exactly one branch."""

from collections.abc import Sequence
from itertools import chain

import attrs

from rulekit.model.columns import Value
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, one_of


@attrs.frozen
class ThresholdSplit:
    """Branch 0 takes values up to and including the threshold, branch 1 those above it."""

    column: str
    threshold: Value
    missing: int = attrs.field(validator=attrs.validators.in_((0, 1)))

    n_branches = 2

    @property
    def constants(self) -> tuple[Value, ...]:
        return (self.threshold,)

    def conditions(self) -> tuple[Condition, ...]:
        return (
            Interval(self.column, high=Bound(self.threshold, True), missing=self.missing == 0),
            Interval(self.column, low=Bound(self.threshold, False), missing=self.missing == 1),
        )


@attrs.frozen
class CategorySplit:
    """Branch i takes `groups[i]`; `missing` and `unseen` are the branches for null and any other value."""

    column: str
    groups: tuple[tuple[Value, ...], ...]
    missing: int
    unseen: int

    def __attrs_post_init__(self) -> None:
        branches = range(self.n_branches)
        if len(branches) < 2 or self.missing not in branches or self.unseen not in branches:
            raise ValueError(f"the split on {self.column!r} names a branch that it does not have")
        if len(set(constants := self.constants)) != len(constants):
            raise ValueError(f"the split on {self.column!r} sends a value two ways")
        if any(not self.groups[branch] and branch not in (self.missing, self.unseen) for branch in branches):
            raise ValueError(f"the split on {self.column!r} has a branch that no value takes")

    @property
    def n_branches(self) -> int:
        return len(self.groups)

    @property
    def constants(self) -> tuple[Value, ...]:
        return tuple(chain.from_iterable(self.groups))

    def conditions(self) -> tuple[Condition, ...]:
        return tuple(self._condition(branch) for branch in range(self.n_branches))

    def _condition(self, branch: int) -> Condition:
        values, negated = self.groups[branch], branch == self.unseen
        if negated and values and isinstance(values[0], bool) and len(self.constants) == 2:
            negated = False  # with both booleans placed, no value is left to be unseen
        elif negated:
            values = tuple(sorted(set(self.constants) - set(values)))
        condition = one_of(self.column, values, negated, branch == self.missing)
        assert condition is not None  # every branch takes some value, and none takes all
        return condition


@attrs.frozen
class MissingSplit:
    """Branch 0 takes the values that are present, branch 1 the missing ones."""

    column: str

    n_branches = 2
    constants = ()

    def conditions(self) -> tuple[Condition, ...]:
        return IsMissing(self.column, False), IsMissing(self.column, True)


Split = ThresholdSplit | CategorySplit | MissingSplit


def children_of(splits: Sequence[Split | None]) -> list[tuple[int, ...]]:
    """The positions of each node's children, given the nodes in depth-first order. None is a leaf."""
    children: list[tuple[int, ...]] = [()] * len(splits)
    parents = [-1]  # of the nodes that are still to come, the next one last
    for position, split in enumerate(splits):
        if not parents:
            raise ValueError("a node has no parent")
        parent = parents.pop()
        if position:
            children[parent] += (position,)
        if split:
            parents += [position] * split.n_branches
    if parents:
        raise ValueError("a node is missing")
    return children
