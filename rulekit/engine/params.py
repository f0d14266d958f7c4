"""Everything that decides how a tree grows."""

import attrs

from rulekit.base.threads import Workers
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.criterion import Shape
from rulekit.engine.totals import Ints


@attrs.frozen(kw_only=True, eq=False)
class GrowthParams:
    mappers: BinMappers
    scorer: BoundCriterion
    workers: Workers
    shape: Shape = "binary"
    small_branches: bool = False
    needs_gain: bool = False
    discounts_sets: bool = False  # see shrinkage.py
    shrinks_categories: bool = False  # likewise
    max_depth: int | None = None
    max_leaves: int | None = None
    least_loss: float = 0  # a node that loses no more than this stays a leaf
    directions: Ints | None = None  # for each feature: 1 if predictions may only rise with it, -1 only fall
    root_column: int | None = None
