"""Move the thresholds of a nearly perfect tree to where its subtrees want them.

A threshold is chosen before the splits below it exist, so it can miss a true rule's by a row or two. The
splits that mend that are too small to survive pruning.
"""

import math

import numpy as np

from rulekit import DraftNode, Floats, Growth

from .rerouting import Rerouter, Rows

_NEARLY_PERFECT = 0.01  # of the mistakes of a single leaf
_MOST_LEAVES = 100  # a larger tree is no planted rule, and each split costs a sort
_NEAREST_ROWS = 500  # on each side of a threshold


def tune_thresholds(root: DraftNode, growth: Growth) -> DraftNode:
    leaves = [node.stats for node in root.walk() if not node.cut]
    if not growth.rows or not growth.mistake_cost or growth.constrained or len(leaves) > _MOST_LEAVES:
        return root
    if 0 < growth.loss(np.array(leaves)).sum() <= _NEARLY_PERFECT * growth.loss(root.stats[None])[0]:
        rerouter = Rerouter(growth)
        pending = [(root, np.arange(growth.n_rows))]
        while pending:
            node, rows = pending.pop()
            if node.cut:
                if math.isfinite(node.cut.low):
                    _move(node, rows, growth, rerouter)
                pending += zip(node.children, rerouter.divide(node, rows), strict=False)
    return root


def _move(node: DraftNode, rows: Rows, growth: Growth, rerouter: Rerouter) -> None:
    assert node.cut and growth.rows
    cut, values = node.cut, growth.rows.values(node.cut.column, rows)
    order = values.argsort()[: np.count_nonzero(~np.isnan(values))]
    now = int(values[order].searchsorted(cut.low, "right"))
    first = max(now - _NEAREST_ROWS, 0)
    near = order[first : now + _NEAREST_ROWS]
    left, right = (_losses(child, rows[near], growth, rerouter) for child in node.children)
    # Entry i is for a cut after row i, which is possible only where the next row has a greater value.
    losses, values = (left - right).cumsum()[:-1], values[near]
    gaps = np.flatnonzero(values[1:] > values[:-1])
    gaps = gaps[abs(gaps + 1 - (now - first)).argsort(kind="stable")]
    if not len(gaps) or losses[gaps].argmin() == 0:  # the nearest gap is the present one
        return
    best = gaps[losses[gaps].argmin()]
    before, (cut.low, cut.high) = (cut.low, cut.high), values[best : best + 2]
    if rerouter.fills_every_leaf(node, rows):
        rerouter.refit(node, rows)
    else:
        cut.low, cut.high = before


def _losses(top: DraftNode, rows: Rows, growth: Growth, rerouter: Rerouter) -> Floats:
    """What each row would lose if it were sent down this subtree."""
    assert growth.rows
    own, order = growth.rows.totals(rows, np.arange(len(rows)), len(rows)), rows.argsort()
    fitted = np.empty_like(own)
    for leaf, reached in rerouter.leaf_rows(top, rows).items():
        fitted[order[rows[order].searchsorted(reached)]] = leaf.stats
    return growth.loss(fitted, own).round(9)
