"""Monotone constraints. Each node has bounds on its level, which its descendants must keep."""

import numpy as np

from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.draft import Cuts, starts_of
from rulekit.engine.totals import Floats, Ints, Mask, Splits, Totals


def unbounded(n_nodes: int) -> Floats:
    return np.tile([-np.inf, np.inf], (n_nodes, 1))


def violations(splits: Splits, scorer: BoundCriterion, directions: Ints, bounds: Floats) -> Mask:
    """Which candidates break their column's direction or their node's bounds, of shape (candidate, 2)."""
    levels = np.array([scorer.level(Totals(branch, scorer.setup)) for branch in splits.stats])
    outside = (splits.support > 0) & ((levels < bounds[:, 0]) | (levels > bounds[:, 1]))
    broken: Mask = outside.any(axis=0) | (directions[splits.features] * (levels[1] - levels[0]) < 0)
    return broken


def child_bounds(cuts: Cuts, levels: Floats, directions: Ints, bounds: Floats) -> Floats:
    """Below a cut on a constrained column, the two sides stay on their sides of the level between them."""
    inherited = bounds.repeat(cuts.n_branches, axis=0)
    direction = directions[cuts.column] * np.isfinite(cuts.low)
    left, rising = starts_of(cuts.n_branches)[:-1][direction != 0], direction[direction != 0] > 0
    between = (levels[left] + levels[left + 1]) / 2
    inherited[left + ~rising, 1] = inherited[left + rising, 0] = between
    return inherited
