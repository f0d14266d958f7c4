"""What the built-in learners are made of. These names are public, for the authors of learners."""

from rulekit.learners.lists.learner import RULE_LIST
from rulekit.learners.smoothing import Smoothed, raw_share
from rulekit.learners.steering import SizeOptions, SteeringOptions, monotone_directions
from rulekit.learners.trees.learning import TREE

__all__ = [
    "RULE_LIST",
    "TREE",
    "SizeOptions",
    "Smoothed",
    "SteeringOptions",
    "monotone_directions",
    "raw_share",
]
