"""The built-in learners."""

from typing import TYPE_CHECKING

from rulekit import hookimpl

if TYPE_CHECKING:
    from rulekit import Learner


@hookimpl
def rulekit_learners() -> "list[Learner]":
    from rulekit.learners import RULE_LIST, TREE  # late, so that an export never waits for them

    from .scorecard import SCORECARD

    return [TREE, RULE_LIST, SCORECARD]
