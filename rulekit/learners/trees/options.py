"""The options of a tree. The library, the command line and specs all take them from here."""

import math
from collections.abc import Callable
from typing import Any

import attrs
from attrs.validators import ge, lt, optional

from rulekit.base.options import option
from rulekit.engine.algorithm import Algorithm, Pruner
from rulekit.engine.criterion import Criterion, Shape
from rulekit.learners.steering import SteeringOptions


@attrs.frozen(eq=False)
class TreeOptions(SteeringOptions):
    """How to grow and prune a tree. What is not given comes from the algorithm."""

    algorithm: str | Algorithm = option("cart", help="cart, c45, id3, improved_id3 or a plugin's.")
    criterion: str | Criterion | Callable[..., Any] | None = option(
        None, help="How splits are scored, such as gini or entropy. By default, the algorithm's."
    )
    splits: Shape | None = option(None, help="Split categories into two sets, or one branch each.")
    prune: str | Pruner | bool | None = option(True, help="A pruner, or none. By default, the algorithm's.")
    max_depth: int | None = option(None, help="The most splits on one path.", validator=optional(ge(0)))
    max_leaves: int | None = option(
        None, help="The most leaves; the best splits are made first.", validator=optional(ge(1))
    )
    min_leaf: float | None = option(
        None,
        help="The fewest rows, or least weight, in a leaf. Below 1, a share of all.",
        validator=optional([ge(0), lt(math.inf)]),
    )
    root: str | None = option(None, help="The column that the first split must test.")
