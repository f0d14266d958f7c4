"""Discount the best set among many categories, which looks good on the training rows even if all are noise.

Pruning can remove such a split, but cannot put the column that it beat in its place.
"""

import numpy as np

from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.counting import Histograms
from rulekit.engine.totals import Floats, Splits, divide

FREE_CATEGORIES = 8  # choosing among this many flatters a column about as much as choosing a threshold does


def real_shares(histograms: Histograms, scorer: BoundCriterion) -> Floats:
    """For each segment, the share of the variation between its categories that chance does not explain."""

    def variation(stats: Floats) -> Floats:
        totals = scorer.totals(stats)
        if not scorer.setup.classes:
            return totals.squared_errors
        found: Floats = totals.support - divide(np.square(stats).sum(axis=1), totals.support)
        return found

    nodes = histograms.sums(histograms.stats)
    total = variation(nodes)
    between = (total - histograms.sums(variation(histograms.stats))).clip(0)
    # By chance alone, each category explains one row's share of the variation.
    by_chance = (histograms.sizes - FREE_CATEGORIES).clip(0) * total / scorer.totals(nodes).support
    return 1 - divide(by_chance.clip(0, between), between)


def discounted(splits: Splits, shares: Floats) -> Splits:
    """The branches as new rows would probably fill them: only that share of their difference is kept."""
    return splits.with_stats(splits.stats + (1 - shares) * (splits.blind - splits.stats))
