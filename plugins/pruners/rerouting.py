"""Send rows down a subtree that was not grown on them, as raising it or moving a threshold must."""

import math
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit import Cut, DraftNode, Floats, Growth

Rows = NDArray[Any]


class Rerouter:
    def __init__(self, growth: Growth) -> None:
        assert growth.rows
        self._growth, self._table = growth, growth.rows

    def weight(self, node: DraftNode) -> float:
        return float(self._growth.totals(node.stats[None]).weights[0])

    def leaf_rows(self, top: DraftNode, rows: Rows) -> dict[DraftNode, Rows]:
        """The rows of each leaf that any reach. A category with no branch yet gets a new, empty leaf."""
        found, pending = {}, [(top, rows)]
        while pending:
            node, rows = pending.pop()
            if node.cut:
                branches, _ = self._branches(node, self._table.values(node.cut.column, rows))
                for branch, part in _parts(rows, branches).items():
                    known = branch < len(node.children)
                    pending.append((node.children[branch] if known else DraftNode(0 * node.stats), part))
            else:
                found[node] = rows
        return found

    def divide(self, node: DraftNode, rows: Rows) -> list[Rows]:
        """A node's own rows, for each of its children."""
        assert node.cut
        return list(_parts(rows, self._branches(node, self._table.values(node.cut.column, rows))[0]).values())

    def fills_every_leaf(self, top: DraftNode, rows: Rows) -> bool:
        """Whether these rows would leave no leaf of the subtree too light."""
        found = self.leaf_rows(top, rows)
        totals = self._growth.totals(self._totals(found))
        heavy = totals.support >= totals.setup.min_leaf
        return bool(heavy.all()) and all(node in found for node in top.walk() if not node.cut)

    def with_more_rows(self, top: DraftNode, rows: Rows) -> tuple[list[DraftNode], Floats]:
        """The leaves that `rows` would join, and the statistics that those and any new leaves would have."""
        found = self.leaf_rows(top, rows)
        stats = np.array([leaf.stats for leaf in found])
        return [leaf for leaf in found if leaf.stats.any()], stats + self._totals(found)

    def refit(self, top: DraftNode, rows: Rows) -> dict[DraftNode, Rows]:
        """Make `rows`, which reach all its leaves, the rows of a subtree. Returns those of each leaf."""
        found, pending = {}, [(top, rows)]
        while pending:
            node, rows = pending.pop()
            if not node.cut:
                found[node] = rows
                continue
            values = self._table.values(node.cut.column, rows)
            branches, node.cut = self._branches(node, values)
            parts = _parts(rows, branches)
            stats = self._totals(parts)
            node.children += [DraftNode(own) for own in stats[len(node.children) :]]
            for child, own in zip(node.children, stats, strict=True):
                child.stats = own
            _refit_cut(node.cut, values, branches, int(self._growth.totals(stats).support.argmax()))
            pending += zip(node.children, parts.values(), strict=True)
        return found

    def _totals(self, parts: dict[Any, Rows]) -> Floats:
        groups = np.arange(len(parts)).repeat([len(part) for part in parts.values()])
        return self._table.totals(np.concatenate(list(parts.values())), groups, len(parts))

    def _branches(self, node: DraftNode, values: Floats) -> tuple[Rows, Cut]:
        """The branch of each value, and the cut with any new categories added."""
        cut, missing = node.cut, np.isnan(values)
        assert cut
        if not math.isnan(cut.low):
            middle = min(cut.low / 2 + cut.high / 2, math.nextafter(cut.high, cut.low))
            return (values > middle) | (missing & bool(cut.missing)), cut
        of_rows = np.where(missing, 0, values).astype(np.intp)
        met = np.bincount(of_rows, minlength=cut.codes.max() + 1)
        met[0] = met[cut.codes] = 0
        new = np.flatnonzero(met)
        added = np.full_like(new, cut.unseen)
        if self._growth.small_branches:
            added = len(node.children) + np.arange(len(new))
        cut = attrs.evolve(cut, codes=np.append(cut.codes, new), branches=np.append(cut.branches, added))
        branch_of = np.full(len(met), cut.missing, np.uint16)  # narrow, so that it sorts by radix
        branch_of[cut.codes] = cut.branches
        return branch_of[of_rows], cut


def _parts(rows: Rows, branches: Rows) -> dict[int, Rows]:
    """The rows of each branch that has any, in the order of the branches."""
    if branches.dtype == bool:
        parts = [rows.compress(~branches), rows.compress(branches)]
    else:
        parts = np.split(rows[branches.argsort(kind="stable")], np.bincount(branches).cumsum()[:-1])
    return {branch: part for branch, part in enumerate(parts) if len(part)}


def _refit_cut(cut: Cut, values: Floats, branches: Rows, heaviest: int) -> None:
    """Fit a cut's gap and default branches to its new rows."""
    present = ~np.isnan(values)
    cut.unseen = heaviest
    if math.isfinite(cut.low):
        left, right = (values[present & (branches == side)] for side in (0, 1))
        if len(left) and len(right):
            cut.low, cut.high = left.max(), right.min()
    if present.all():
        cut.missing = heaviest
