"""A rule, and what it predicts."""

import attrs

from rulekit.model.columns import Value
from rulekit.model.conditions import Condition

Clause = tuple[Condition, ...]  # all must hold

# AND over OR multiplies clauses, and every export spells each one out.
MAX_CLAUSES = 1000


@attrs.frozen
class Outcome:
    """A prediction and the training rows behind it. With `support` None, they are not known."""

    prediction: Value
    support: float | None = None  # total weight of the rows
    counts: tuple[float, ...] = ()  # classification: the weight of each of the model's classes
    spread: float | None = None  # regression: the standard deviation of the target


@attrs.frozen
class Rule:
    """A row matches if it meets all of `conditions`, or all of those in one of the `alternatives`."""

    id: int
    conditions: Clause
    outcome: Outcome
    alternatives: tuple[Clause, ...] = ()
    name: str = ""  # what its owners call it
    reason: str = ""  # why a row gets this outcome, in words for whoever is told

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return self.conditions, *self.alternatives
