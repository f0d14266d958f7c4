"""C4.5's error-based pruning, with subtree raising."""

import math
from statistics import NormalDist
from typing import Any

import attrs
import numpy as np
from attrs.validators import gt, le
from numpy.typing import NDArray

from rulekit import DraftNode, Floats, Growth, Pruner, RulekitError, option

from ..algorithms.finishing import collapse
from .rerouting import Rerouter

_SLACK = 0.1 + 1e-6  # the simpler tree wins unless it is worse by a tenth of an error, as in C4.5


@attrs.frozen
class Options:
    confidence: float = option(0.25, help="Lower prunes more.", validator=[gt(0), le(0.5)])
    subtree_raising: bool = option(True, help="Let a node's heaviest branch take its place.")


@attrs.frozen
class _ErrorBound:
    growth: Growth
    confidence: float

    def errors(self, stats: Floats) -> Floats:
        """For each leaf, an upper confidence limit on its errors."""
        totals = self.growth.totals(stats)
        n = totals.weights
        wrong = n - totals.counts[self.growth.predict(stats).astype(int), np.arange(len(n))]
        # The normal approximation fails below one error, so that range is interpolated from the exact limit.
        at_none = n * (1 - self.confidence ** (1 / n))
        limit = self._normal_limit(n, np.maximum(wrong, 1))
        return np.where(wrong < 1, at_none + wrong * (limit - at_none), limit)

    def _normal_limit(self, n: Floats, wrong: Floats) -> Floats:
        z, rate = NormalDist().inv_cdf(1 - self.confidence), np.minimum((wrong + 0.5) / n, 1)
        upper = (rate + z * z / (2 * n) + z * np.sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2)) / (
            1 + z * z / n
        )
        return np.where(rate >= 1, np.maximum(n, wrong), upper * n)


def error_based(growth: Growth, options: Options) -> DraftNode:
    """Replace a subtree by a leaf, or by its heaviest branch, where a pessimistic error estimate allows."""
    if growth.criterion.predict:
        raise RulekitError(
            f"Error-based pruning counts wrong classes, which would undo the leaves of criterion "
            f"{growth.criterion.name!r}. Prune with cost_complexity or reduced_error."
        )
    raising = options.subtree_raising and not growth.constrained
    if raising and growth.rows is None:
        raise RulekitError(
            "Subtree raising needs the table in memory. Set subtree_raising to false, or load it."
        )
    root = growth.grow()[0].root()
    collapse(root, growth)
    _prune(root, _ErrorBound(growth, options.confidence), Rerouter(growth) if raising else None)
    return root


def _prune(root: DraftNode, bound: _ErrorBound, rerouter: Rerouter | None) -> None:
    as_leaf: dict[DraftNode, float] = {}
    as_tree: dict[DraftNode, float] = {}
    rows: dict[DraftNode, NDArray[Any]] = {}  # of the subtrees that wait for their parent
    pending: list[DraftNode] = []

    def take_up(top: DraftNode, own_rows: NDArray[Any], refit: bool) -> None:
        if rerouter:
            rows.update(rerouter.refit(top, own_rows) if refit else rerouter.leaf_rows(top, own_rows))
        nodes = list(top.walk())
        as_leaf.update(
            zip(nodes, bound.errors(np.array([node.stats for node in nodes])).tolist(), strict=True)
        )
        pending.extend(nodes)

    take_up(root, np.arange(bound.growth.n_rows if rerouter else 0), refit=False)
    while pending:
        node = pending.pop()  # children come off before their parent
        if not node.children:
            as_tree[node] = as_leaf[node]
            continue
        kept, raised = sum(as_tree[child] for child in node.children), math.inf
        if rerouter:
            heaviest = max(reversed(node.children), key=rerouter.weight)
            others = np.concatenate([rows.pop(child) for child in node.children if child is not heaviest])
            rows[node] = np.concatenate([rows.pop(heaviest), others])
            if heaviest.children:
                leaves, stats = rerouter.with_more_rows(heaviest, others)
                unchanged = as_tree[heaviest] - sum(as_leaf[leaf] for leaf in leaves)
                raised = unchanged + float(bound.errors(stats).sum())
        if as_leaf[node] <= min(kept, raised) + _SLACK:
            node.make_leaf()
            as_tree[node] = as_leaf[node]
        elif raised <= kept + _SLACK:
            node.cut, node.children = heaviest.cut, heaviest.children
            take_up(node, rows.pop(node), refit=True)
        else:
            as_tree[node] = kept


PRUNER = Pruner(
    "error_based", error_based, tasks="classification", options=Options, row_option="subtree_raising"
)
