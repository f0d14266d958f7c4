"""The learners that drive the tree engine. They are public so that a plugin can register them."""

from rulekit.learners.lists.learner import RULE_LIST
from rulekit.learners.trees.learning import TREE

__all__ = ["RULE_LIST", "TREE"]
