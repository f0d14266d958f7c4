"""The options of a rule list. The library, the command line and specs all take them from here."""

import math
from collections.abc import Callable
from typing import Any

import attrs
from attrs.validators import ge, gt, le, lt, optional

from rulekit.base.options import option
from rulekit.engine.criterion import Criterion


@attrs.frozen(eq=False)
class RuleOptions:
    """How to search for a rule list."""

    criterion: str | Criterion | Callable[..., Any] | None = option(
        None, help="How splits are scored, such as gini or entropy. By default, the algorithm's."
    )
    max_rules: int | None = option(
        None, help="The most rules, the default included.", validator=optional(ge(1))
    )
    max_conditions: int | None = option(
        None, help="The most conditions in one rule.", validator=optional(ge(1))
    )
    penalty: float = option(
        1.0, help="The price of a condition: higher gives a shorter list.", validator=[gt(0), le(1e6)]
    )
    effort: float = option(1.0, help="How long to search, against the usual.", validator=[gt(0), le(1000)])
    min_support: float = option(
        0.0,
        help="The fewest rows, or least weight, that a rule may take. Below 1, a share of all.",
        validator=[ge(0), lt(math.inf)],
    )
    for_class: str | Any = option(None, help="Write rules for this class only, such as a rare event.")
    min_precision: float | None = option(
        None,
        help="The least share of each rule's rows that are of that class. By default, 0.5.",
        validator=optional([gt(0), le(1)]),
    )

    @property
    def precision(self) -> float:
        return self.min_precision or 0.5
