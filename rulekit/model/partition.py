"""Find the tree again in a list of its leaves, such as its rule text."""

from collections.abc import Mapping, Sequence

import attrs

from rulekit.model.columns import Column, Value
from rulekit.model.regions import Domain, Region
from rulekit.model.rule import Rule


@attrs.frozen
class Fork:
    """A split on `column` parts the rules at positions from `start` up to `end` before `middle`."""

    column: str
    start: int
    middle: int
    end: int


def forks_of(
    rules: Sequence[Rule], inputs: Mapping[str, Column], constants: Mapping[str, tuple[Value, ...]]
) -> list[Fork] | None:
    """None unless the rules are the leaves of a tree, in depth-first order.

    Neighbours that differ in one column alone are the branches of a split on it, and join into its node.
    """
    domain, forks = Domain(inputs, constants), []
    branches: list[tuple[int, Region]] = []
    for position, rule in enumerate(rules):
        start, region = position, domain.region(rule.conditions)
        while branches and (column := _parting_column(domain, branches[-1][1], region)) is not None:
            earlier, sibling = branches.pop()
            forks.append(Fork(column, earlier, start, position + 1))
            start, region = earlier, {**region, column: sibling[column] | region[column]}
        branches.append((start, region))
    return forks if len(branches) == 1 else None


def _parting_column(domain: Domain, first: Region, second: Region) -> str | None:
    masks = {name: (domain.segments(first, name), domain.segments(second, name)) for name in first | second}
    differing = [name for name, (one, other) in masks.items() if one != other]
    if len(differing) != 1:
        return None
    name = differing[0]
    return name if name in first and name in second and not first[name] & second[name] else None
