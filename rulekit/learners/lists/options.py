"""The options of a rule list. The library, the command line and specs all take them from here."""

from collections.abc import Callable
from typing import Any

import attrs
from attrs.validators import gt, le, lt, optional

from rulekit.base.options import option
from rulekit.engine.criterion import Criterion
from rulekit.learners.steering import SizeOptions
from rulekit.model.rulemodel import RuleModel


@attrs.frozen(eq=False)
class RuleOptions(SizeOptions):
    """How to search for a rule list."""

    criterion: str | Criterion | Callable[..., Any] | None = option(
        None, help="How splits are scored, such as gini or entropy. By default, the algorithm's."
    )
    effort: float = option(1.0, help="How long to search, against the usual.", validator=[gt(0), le(1000)])
    for_class: str | Any = option(None, help="Write rules for this class only, such as a rare event.")
    min_precision: float | None = option(
        None,
        help="The least share of that class in each rule's rows. By default 0.5, or none with a budget.",
        validator=optional([gt(0), le(1)]),
    )
    budget: float | None = option(
        None,
        help="The largest share of rows that the rules for that class may flag. With `after`, of all rows.",
        validator=optional([gt(0), lt(1)]),
    )
    value: str | None = option(
        None, help="A column of amounts: catch as much of it as possible, not as many rows."
    )
    after: str | RuleModel | None = option(
        None, help="Rules in use, or their file. New rules are learned on the rows that they let through."
    )
    decision: str | Any = option(
        None, help="With `after`: what the new rules decide. By default, what the riskiest rows now get."
    )

    @property
    def precision(self) -> float:
        return self.min_precision or 0.5
