"""Keep the totals of large nodes, so that a split's larger child is its parent less its sibling."""

from typing import Self

import attrs
import numpy as np

from rulekit.engine.draft import starts_of
from rulekit.engine.totals import Floats, Ints, Mask

_ROWS_A_TOTAL = 2  # a node with fewer is counted afresh sooner than its table is cleared and subtracted
_LEAST_BYTES = 4_000_000


@attrs.frozen(eq=False)
class HistogramPool:
    """Tables of totals for every code of every column. A node that has one is said to have a home."""

    tables: Floats  # (home, code, statistic)
    offsets: Ints  # where each column's codes start
    least_rows: int  # of a node worth a home

    @classmethod
    def suiting(cls, widths: Ints, n_stats: int, n_rows: int, largest_node: int) -> Self:
        """It takes at most a quarter of the room that the codes do."""
        offsets = starts_of(widths)
        size = max(int(offsets[-1]) * n_stats, 1)
        least_rows = _ROWS_A_TOTAL * size // max(len(widths), 1)
        homes = (
            max(n_rows * len(widths) // 2, _LEAST_BYTES) // (8 * size) if largest_node >= least_rows else 0
        )
        return cls(np.empty((homes, offsets[-1], n_stats)), offsets, least_rows)

    def house_roots(self, starts: Ints) -> tuple[Ints, Ints]:
        """The home of each root or -1, and the work to fill them, as `row_kernels.fill_homes` takes it."""
        homes = self._allot(np.diff(starts), np.arange(len(self.tables)))
        return homes, np.column_stack([starts[:-1], starts[1:], homes, 0 * homes - 1])[homes >= 0]

    def house_children(
        self, parent_homes: Ints, first_child: Ints, begins: Ints, sizes: Ints, growing: Mask
    ) -> tuple[Ints, Ints]:
        """The same for the children of split nodes, whose rows start at `begins`."""
        pairs = np.flatnonzero((parent_homes >= 0) & (np.diff(first_child) == 2))
        left = first_child[pairs]
        large = left + (sizes[left + 1] > sizes[left])
        kept = growing[large] & (sizes[large] >= self.least_rows // 2)
        large, small, inherited = large[kept], (2 * left + 1 - large)[kept], parent_homes[pairs[kept]]
        free, wanting = np.ones(len(self.tables), bool), sizes * growing
        free[inherited], wanting[large] = False, 0
        homes = self._allot(wanting, np.flatnonzero(free))
        parents = np.full(len(sizes), -1)
        parents[small] = inherited
        work = np.column_stack([begins, begins + sizes, homes, parents])[(homes >= 0) | (parents >= 0)]
        homes[large] = inherited
        return homes, work

    def _allot(self, sizes: Ints, free: Ints) -> Ints:
        worthy = np.flatnonzero(sizes >= max(self.least_rows, 1))
        worthy = worthy[(-sizes[worthy]).argsort(kind="stable")[: len(free)]]
        homes = np.full(len(sizes), -1)
        homes[worthy] = free[: len(worthy)]
        return homes
