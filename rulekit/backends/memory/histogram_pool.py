"""Keep the histograms of large nodes, for histogram subtraction: only a split's smaller child is counted."""

from typing import Self

import attrs
import numpy as np

from rulekit.backends.memory.kernels import NONE, PoolUpdates
from rulekit.engine.draft import starts_of
from rulekit.engine.totals import Floats, Ints, Mask

_ROWS_A_TOTAL = 2  # a node with fewer is counted afresh sooner than its table is cleared and subtracted
_LEAST_BYTES = 4_000_000  # too little to be worth saving, however small the table


@attrs.frozen(eq=False)
class HistogramPool:
    """Each entry holds one node's totals for every code of every column."""

    tables: Floats  # (entry, code, statistic)
    offsets: Ints  # where each column's codes start
    least_rows: int  # of a node worth an entry

    @classmethod
    def suiting(cls, widths: Ints, n_stats: int, n_rows: int, largest_node: int) -> Self:
        """It takes at most a quarter of the room that the codes do."""
        offsets = starts_of(widths)
        n_totals = max(int(offsets[-1]) * n_stats, 1)
        least_rows = _ROWS_A_TOTAL * n_totals // max(len(widths), 1)
        n_bytes = max(n_rows * len(widths) // 2, _LEAST_BYTES) if largest_node >= least_rows else 0
        return cls(np.empty((n_bytes // (8 * n_totals), offsets[-1], n_stats)), offsets, least_rows)

    def add_roots(self, starts: Ints) -> tuple[Ints, PoolUpdates]:
        """The entry of each root, and the updates that fill them."""
        entries = self._allot(np.diff(starts), np.arange(len(self.tables)))
        return entries, _updates(starts[:-1], starts[1:], entries, np.full_like(entries, NONE))

    def add_children(
        self, parent_entries: Ints, first_child: Ints, begins: Ints, sizes: Ints, growing: Mask
    ) -> tuple[Ints, PoolUpdates]:
        """The same for children, whose rows start at `begins`. The larger of two takes its parent's entry."""
        pairs = np.flatnonzero((parent_entries != NONE) & (np.diff(first_child) == 2))
        left = first_child[pairs]
        right_is_larger = sizes[left + 1] > sizes[left]
        large, small = left + right_is_larger, left + ~right_is_larger
        kept = growing[large] & (sizes[large] >= self.least_rows // 2)
        large, small, reused = large[kept], small[kept], parent_entries[pairs[kept]]
        free, counted_sizes = np.ones(len(self.tables), bool), sizes * growing
        free[reused], counted_sizes[large] = False, 0
        entries, parents = self._allot(counted_sizes, np.flatnonzero(free)), np.full(len(sizes), NONE)
        parents[small] = reused
        updates = _updates(begins, begins + sizes, entries, parents)
        entries[large] = reused
        return entries, updates

    def _allot(self, sizes: Ints, free: Ints) -> Ints:
        """The largest nodes get the free entries."""
        worthy = np.flatnonzero(sizes >= max(self.least_rows, 1))
        worthy = worthy[(-sizes[worthy]).argsort(kind="stable")[: len(free)]]
        entries = np.full(len(sizes), NONE)
        entries[worthy] = free[: len(worthy)]
        return entries


def _updates(begins: Ints, ends: Ints, entries: Ints, parents: Ints) -> PoolUpdates:
    needed = (entries != NONE) | (parents != NONE)
    return PoolUpdates(begins[needed], ends[needed], entries[needed], parents[needed])
