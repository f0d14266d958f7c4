"""An ordered list of rules."""

import functools
from collections.abc import Iterable
from typing import Self

import attrs

from rulekit.model.columns import Value
from rulekit.model.conditions import Interval
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleModel


@attrs.frozen(kw_only=True, repr=False)
class RuleSet(RuleModel):
    """A row takes the first rule that it matches.

    The last rule is the default: it takes every row that is left. Where it has conditions, as the last
    leaf of a tree does, they only describe those rows.
    """

    members: tuple[Rule, ...]

    def __attrs_post_init__(self) -> None:
        if not self.members or len(self.outcomes) < len(self.members):
            raise ValueError("there must be at least one rule, and no two with the same id")
        self._check(self.outcomes.values())
        for rule in self.members:
            for condition in rule.conditions:
                if isinstance(condition, Interval) and not self.inputs[condition.column].ordered:
                    raise ValueError(f"{condition.column!r} has no order, so it cannot have a threshold")

    @functools.cached_property
    def outcomes(self) -> dict[int, Outcome]:
        return {rule.id: rule.outcome for rule in self.members}

    @property
    def rule_list(self) -> tuple[Rule, ...]:
        return self.members

    def rules(self) -> Self:
        return self

    def _tests(self) -> Iterable[tuple[str, tuple[Value, ...]]]:
        return ((test.column, test.constants) for rule in self.members for test in rule.conditions)
