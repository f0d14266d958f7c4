"""The options that steer any learner."""

import math
from collections.abc import Mapping
from typing import Literal

import attrs
import numpy as np
from attrs.validators import ge, gt, le, lt, optional

from rulekit.base.errors import RulekitError, listed, log, unknown
from rulekit.base.options import option
from rulekit.engine.totals import Ints
from rulekit.learners.binned import BinnedTable
from rulekit.model.base import class_name

Goal = Literal["probability", "accuracy"]


@attrs.frozen(eq=False)
class SteeringOptions:
    """A learner's options class inherits these."""

    goal: Goal = option(
        "probability", help="Keep what tells risks apart, or only what changes the predicted class."
    )
    monotone: Mapping[str, Literal["increasing", "decreasing", 1, -1]] | None = option(
        None, help="Predictions may only go one way as a column rises (COLUMN=increasing or decreasing)."
    )


@attrs.frozen(eq=False)
class SizeOptions(SteeringOptions):
    """Those of a learner that writes rules."""

    max_rules: int | None = option(
        None, help="The most rules. A list's default rule counts.", validator=optional(ge(1))
    )
    max_conditions: int | None = option(
        None, help="The most conditions in one rule.", validator=optional(ge(1))
    )
    penalty: float = option(
        1.0, help="The price of a condition: higher gives fewer.", validator=[gt(0), le(1e6)]
    )
    min_support: float = option(
        0.0,
        help="The fewest rows, or least weight, that a rule may take. Below 1, a share of all.",
        validator=[ge(0), lt(math.inf)],
    )


def monotone_directions(options: SteeringOptions, table: BinnedTable, own_output: bool = False) -> Ints:
    """For each feature, 1 if the number or the event's probability may only rise with it, and -1 if it may
    only fall. A free feature has 0. With `own_output`, leaves predict a number whatever the target is."""
    names = [column.name for column in table.features]
    directions = np.zeros(len(names), np.int64)
    if options.monotone and not (own_output and len(table.classes) > 2):
        _check_event(table)
    for name, direction in (options.monotone or {}).items():
        if name not in names:
            raise unknown("feature", name, names)
        if not table.ordered[names.index(name)]:
            raise RulekitError(
                f"Column {name!r} has no order, so it cannot be monotone. Give it one with `order`."
            )
        directions[names.index(name)] = 1 if direction in ("increasing", 1) else -1
    return directions


def _check_event(table: BinnedTable) -> None:
    from rulekit.backends.preparing.target import positive_class  # which imports Numba

    if len(table.classes) > 2:
        raise RulekitError(
            "Monotone constraints need a number to predict, or two classes. "
            "Leave them out, or group the classes into two."
        )
    if len(table.classes) == 2:
        event = positive_class(table.prepared.options.positive, table.classes)
        if event is None:
            raise RulekitError(
                "Monotone constraints need to know whose probability rises or falls. "
                f"Set `positive` to one of {listed(map(class_name, table.classes))}."
            )
        log.info("Monotone constraints refer to the class %r.", class_name(event))
