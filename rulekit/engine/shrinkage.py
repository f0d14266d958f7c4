"""Guard splits on categories against chance, which flatters rare categories and columns with many.

Pruning can remove such a split, but cannot put a better one in its place.
"""

import attrs
import numpy as np

from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.counting import Histograms
from rulekit.engine.totals import Floats, Splits, divide

FREE_CATEGORIES = 8  # choosing among this many flatters a column about as much as choosing a threshold does
_PRIOR_ROWS = 30  # on a noisy target, a category of this many rows is believed half way


def real_shares(histograms: Histograms, scorer: BoundCriterion) -> Floats:
    """For each segment, the share of the variation between its categories that chance does not explain."""
    nodes = histograms.sums(histograms.stats)
    total = _variation(nodes, scorer)
    between = (total - histograms.sums(_variation(histograms.stats, scorer))).clip(0)
    # By chance alone, each category explains one row's share of the variation.
    by_chance = (histograms.sizes - FREE_CATEGORIES).clip(0) * total / scorer.totals(nodes).support
    return 1 - divide(by_chance.clip(0, between), between)


def discounted(splits: Splits, shares: Floats) -> Splits:
    """The branches as new rows would probably fill them: only that share of their difference is kept."""
    return splits.with_stats(splits.stats + (1 - shares) * (splits.blind - splits.stats))


def shrunk(histograms: Histograms, scorer: BoundCriterion) -> Histograms:
    """Each category's class shares, drawn towards its node's: the more, the rarer the category is.

    The pull is as strong as the target is noisy within categories, so an exact rule stays exact.
    """
    stats, owners = histograms.stats, histograms.segments
    nodes = histograms.sums(stats)
    noise = divide(histograms.sums(_variation(stats, scorer)), _variation(nodes, scorer))
    prior, support = (_PRIOR_ROWS * noise)[owners, None], stats.sum(axis=1, keepdims=True)
    shares = (nodes / nodes.sum(axis=1, keepdims=True))[owners]
    return attrs.evolve(histograms, stats=(stats + prior * shares) * (support / (support + prior)))


def _variation(stats: Floats, scorer: BoundCriterion) -> Floats:
    """The squared error or the Gini impurity of each group, times its weight."""
    totals = scorer.totals(stats)
    if not scorer.setup.classes:
        return totals.squared_errors
    return (totals.support - divide(np.square(stats).sum(axis=1), totals.support)).clip(0)
