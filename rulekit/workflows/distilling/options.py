"""The options of distilling, besides those of the learner and of any fit."""

from typing import Any

import attrs
from attrs.validators import ge, le, optional

from rulekit.base.options import option
from rulekit.learners.learner import Learner
from rulekit.learners.steering import Goal

_MOST_SYNTHETIC = 2_000_000  # all are held in memory, and far fewer already give the same rules
_TARGET_HELP = "The column of true answers, if there is one. It is never learned from."


@attrs.frozen(eq=False)
class DistilOptions:
    learner: str | Learner = option("rules", help="What to learn: rules, scorecard, tree or a plugin's.")
    target: str | None = option(None, help=_TARGET_HELP)
    goal: Goal | None = option(
        None,
        help="Follow the teacher's classes (accuracy), or its probabilities. By default its classes; "
        "its probabilities for a scorecard, or if it seldom predicts the rarer class.",
    )
    synthetic: int | None = option(
        None,
        help="How many synthetic rows to ask the teacher about. By default, enough for 40,000 in all.",
        validator=optional([ge(0), le(_MOST_SYNTHETIC)]),
    )
    holdout: str | Any = option(
        None, help="A table to measure fidelity on. By default, a fifth of the data is held out."
    )


@attrs.frozen(eq=False)
class FidelityOptions:
    target: str | None = option(None, help=_TARGET_HELP)
    weights: str | Any = option(None, help="A column of weights. A row of weight 3 counts as three rows.")
    features: tuple[str, ...] | None = option(
        None, help="The columns of a teacher that has no names for them."
    )
