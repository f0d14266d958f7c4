"""Counting over rows held in memory."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise, starmap
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends.counting.shared import batch_slices, encode_cuts, group_totals
from rulekit.backends.memory import kernels
from rulekit.backends.memory.histogram_pool import HistogramPool
from rulekit.backends.memory.kernels import NONE, NodeTests, PoolUpdates
from rulekit.base.threads import Workers
from rulekit.engine.bin_mappers import LARGEST, BinMappers
from rulekit.engine.binning import Codes
from rulekit.engine.counting import JOB_TOTALS, Histograms, Sample
from rulekit.engine.draft import Cuts, Draft, order_within, ranges, starts_of
from rulekit.engine.totals import Floats, Ints, Mask

Rows = NDArray[np.uint32]

# The rows in one job of a thread: enough to hide the cost of a call.
_JOB_ROWS = 1_000_000  # counted and then searched
_COUNTED_ROWS = 250_000  # only counted
_MOVED_ROWS = 100_000
_CHECKED_ROWS = 20_000  # checked for fractions at a time, so that the first one ends the check early
_LARGEST_EXACT = 2**21  # 2**32 whole amounts of this size still have an exact sum
_COPIED_VALUES = 2_000_000  # in a table with no more, raw columns may be copied for quicker access


@attrs.frozen(eq=False)
class MemoryBackend:
    mappers: BinMappers
    series: Sequence[pl.Series]  # the raw features
    codes: Codes  # (column, row)
    slots: Codes  # each row's class; in regression 0, or if `bare` the one further statistic that it adds to
    amounts: Floats  # (row, amount): its weight, then its other statistics. With no amounts, rows weigh 1
    bare: bool  # in place of all that, the one amount is the target of an unweighted regression
    regression: bool
    n_stats: int
    parts: Callable[[int], NDArray[Any]]  # given a number of parts, the one that each row is in
    workers: Workers
    _numbers: dict[int, Floats | None] = attrs.field(factory=dict, init=False)

    @property
    def n_rows(self) -> int:
        return len(self.slots)

    @property
    def row_access(self) -> "MemoryBackend":
        return self

    def start(self, samples: Sequence[Sample]) -> tuple["MemoryFrontier", Floats]:
        members = [self.rows_of(sample) for sample in samples]
        largest = max(map(len, members)) if self._subtracts_exactly else 0
        frontier = self._roots(members, largest)
        return frontier, frontier.sums()

    def tally(self, draft: Draft, sample: Sample) -> Floats:
        rows, ends = self.rows_of(sample), np.zeros(self.n_rows, np.int64)
        frontier = self._roots([rows], largest_pooled=NONE)
        for level in draft.levels():
            nodes, sizes = np.arange(level.start, level.stop), np.diff(frontier.starts)
            ends[frontier.rows] = nodes.repeat(sizes)
            inner = np.flatnonzero(draft.cuts.n_branches[level])
            if len(inner):
                cuts = draft.cuts.take(nodes[inner])
                frontier = frontier.split(inner, cuts, np.ones(cuts.n_branches.sum(), bool))
        part_positions = np.zeros(sample.n_parts, np.int64)
        part_positions[list(sample.parts)] = np.arange(len(sample.parts))
        groups = part_positions[self.parts(sample.n_parts)[rows]] * len(draft.stats) + ends[rows]
        stats = self.totals(rows, groups, len(sample.parts) * len(draft.stats))
        return stats.reshape(len(sample.parts), -1, self.n_stats)

    def rows_of(self, sample: Sample) -> Rows:
        if sample.is_everything:
            return np.arange(self.n_rows, dtype=np.uint32)
        return np.flatnonzero(sample.holds(self.parts(sample.n_parts))).astype(np.uint32)

    def values(self, column: int, rows: NDArray[Any]) -> Floats:
        mapper = self.mappers[column]
        if mapper.whole:
            codes = self.codes[column].take(rows)
            return np.where(
                codes, mapper.edges.take(codes - 1, mode="clip") if mapper.ordered else codes, np.nan
            )
        numbers = self._all_numbers(column)
        found = mapper.numbers(self.series[column].gather(rows)) if numbers is None else numbers.take(rows)
        return np.minimum(np.maximum(found, -LARGEST), LARGEST)

    def totals(self, rows: NDArray[Any], groups: Ints, n_groups: int) -> Floats:
        slots, amounts = self.slots.take(rows), self.amounts.take(rows, axis=0)
        if not self.bare:
            return group_totals(groups, slots, amounts, n_groups, self.n_stats)
        totals = group_totals(groups, slots, amounts[:, :0], n_groups, self.n_stats)
        for order, weights in enumerate((None, amounts[:, 0], amounts[:, 0] ** 2)):
            totals[:, order] = np.bincount(groups, weights, n_groups)
        return totals

    def gathered(self, values: NDArray[Any], rows: Rows) -> NDArray[Any]:
        """In blocks, since NumPy first copies the row numbers into wider integers."""
        found = np.empty((len(rows), *values.shape[1:]), values.dtype)
        blocks = [slice(start, start + _MOVED_ROWS) for start in range(0, len(rows), _MOVED_ROWS)]
        self.workers.map(lambda block: values.take(rows[block], 0, found[block], "wrap"), blocks)
        return found

    def _roots(self, members: Sequence[Rows], largest_pooled: int) -> "MemoryFrontier":
        rows = np.concatenate(members) if len(members) > 1 else members[0]
        starts = starts_of(np.array(list(map(len, members))))
        pool = HistogramPool.suiting(self.mappers.widths, self.n_stats, self.n_rows, largest_pooled)
        return MemoryFrontier(
            self, rows, self.gathered(self.slots, rows), starts, pool, *pool.add_roots(starts)
        )

    def _all_numbers(self, column: int) -> Floats | None:
        """A raw column in NumPy, which gathers sooner than Polars; None where that needs a large copy."""
        if column not in self._numbers:
            series = self.series[column]
            shared = series.dtype == pl.Float64 and series.n_chunks() == 1 and not series.null_count()
            cheap = shared or self.codes.size <= _COPIED_VALUES
            self._numbers[column] = self.mappers[column].numbers(series) if cheap else None
        return self._numbers[column]

    @functools.cached_property
    def _subtracts_exactly(self) -> bool:
        """Whether all amounts but the target's are whole. Noise from fractions could pass for rows."""
        moments = (0,) if self.bare else (1, 2) if self.regression else ()
        others = [index for index in range(self.amounts.shape[1]) if index not in moments]
        blocks = (
            self.amounts[start : start + _CHECKED_ROWS, others]
            for start in range(0, self.n_rows, _CHECKED_ROWS)
        )
        return all((block == block.clip(-_LARGEST_EXACT, _LARGEST_EXACT).round()).all() for block in blocks)


@attrs.define(eq=False)
class MemoryFrontier:
    """Splitting a frontier uses it up, since the children take over the histogram pool."""

    table: MemoryBackend
    rows: Rows  # node after node, and then those of finished siblings
    slots: Codes  # in step with `rows`
    starts: Ints
    pool: HistogramPool
    entries: Ints  # of each node in the pool
    _updates: PoolUpdates | None  # put off until histograms are needed

    def sums(self) -> Floats:
        """The statistics of each node."""
        table, sums = self.table, []
        for own in starmap(slice, pairwise(self.starts)):
            by_slot, amounts = np.zeros((table.n_stats, table.n_stats)), self._amounts[own]
            kernels.add_rows(table.slots, self.rows[own], self.slots[own], amounts, table.bare, by_slot)
            sums.append(by_slot.sum(axis=0))
        return np.array(sums)

    def build_histograms(self) -> Sequence[Callable[[], Histograms]]:
        self._update_pool()
        mappers, sizes, job_bins = self.table.mappers, self._sizes, JOB_TOTALS / self.table.n_stats
        jobs, unpooled = [], sizes * (self.entries == NONE)
        for ordered in (True, False):
            columns = np.flatnonzero((mappers.ordered == ordered) & (mappers.widths > 1))
            if not len(columns):
                continue
            widths = mappers.widths[columns]
            for batch in batch_slices(np.minimum(sizes, widths.max()) / job_bins):
                nodes = np.arange(batch.start, batch.stop)
                most_bins = np.minimum(sizes[batch].sum(), widths * len(nodes))
                loads = np.maximum(most_bins / job_bins, unpooled[batch].sum() / _JOB_ROWS)
                jobs += [(nodes, columns[some]) for some in batch_slices(loads)]
        # Deep in a tree a node's rows are scattered, so one column is kept in the cache for all nodes.
        jobs.sort(key=lambda job: job[1][0])
        return [functools.partial(self._count_block, *job) for job in jobs]

    def count(self, nodes: Ints, columns: Ints) -> Histograms:
        self._update_pool()
        # Leaves take their statistics from here, so sums must not carry the noise of subtraction.
        entries = np.full_like(self.entries, NONE) if self.table.regression else self.entries
        batches = batch_slices(self._sizes[nodes] * (entries[nodes] == NONE) / _COUNTED_ROWS)
        parts = self.table.workers.map(lambda own: self._count(nodes[own], columns[own], entries), batches)
        return Histograms.join(parts)

    def refine(self, nodes: Ints, columns: Ints, first: Ints, last: Ints) -> Histograms:
        tests = NodeTests(
            nodes, columns, first, last, missing=np.zeros_like(nodes), unseen=np.full_like(nodes, NONE)
        )
        positions, segments, numbers = self._undecided(self._assign(tests, Cuts.leaves(0)), nodes, columns)
        order = order_within(segments, numbers)
        numbers, segments = numbers[order], segments[order]
        is_new = np.append(True, (numbers[1:] != numbers[:-1]) | (segments[1:] != segments[:-1]))
        stats = self.table.totals(self.rows[positions[order]], is_new.cumsum() - 1, int(is_new.sum()))
        return Histograms(nodes, columns, starts_of(np.bincount(segments[is_new])), numbers[is_new], stats)

    def split(self, nodes: Ints, cuts: Cuts, growing: Mask) -> "MemoryFrontier":
        branches = self._branches(nodes, cuts)
        first_child, sizes = starts_of(cuts.n_branches), np.zeros(len(growing), np.int64)
        kernels.size_children(self.starts, nodes, first_child, branches, sizes)
        starts, finished, begins = starts_of(sizes[growing]), starts_of(sizes[~growing]), np.empty_like(sizes)
        begins[growing], begins[~growing] = starts[:-1], starts[-1] + finished[:-1]
        cursors, n_rows = begins.astype(np.uint64), starts[-1] + finished[-1]
        rows, slots = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint16)

        def move(batch: slice) -> None:
            own = nodes[batch], first_child[batch.start : batch.stop + 1]
            kernels.move_rows(self.rows, self.slots, self.starts, *own, branches, cursors, rows, slots)

        self._in_batches(move, nodes)
        entries, updates = np.full(len(sizes), NONE), None
        if len(self.pool.tables):
            self._update_pool()
            entries, updates = self.pool.add_children(
                self.entries[nodes], first_child, begins, sizes, growing
            )
        return MemoryFrontier(self.table, rows, slots, starts, self.pool, entries[growing], updates)

    @property
    def _sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @functools.cached_property
    def _amounts(self) -> Floats:
        """In step with `rows`. Gathered late, when the parent frontier's are gone."""
        amounts = self.table.amounts
        return self.table.gathered(amounts, self.rows) if amounts.shape[1] else amounts[:0]

    def _update_pool(self) -> None:
        table, pool, amounts = self.table, self.pool, self._amounts
        updates, self._updates = self._updates, None
        if updates is None or not len(updates.begin):
            return

        def update(columns: slice) -> None:
            for column in range(columns.start, columns.stop):
                scratch = np.zeros((table.mappers.widths[column], table.n_stats))
                kernels.update_pool(
                    table.codes[column], self.rows, self.slots, amounts, table.bare,
                    updates, pool.tables, pool.offsets[column], scratch,
                )  # fmt: skip

        load = (updates.end - updates.begin).sum() / _COUNTED_ROWS
        table.workers.map(update, batch_slices(np.full(len(table.mappers), load)))

    def _count_block(self, nodes: Ints, columns: Ints) -> Histograms:
        return self._count(np.tile(nodes, len(columns)), columns.repeat(len(nodes)), self.entries)

    def _count(self, nodes: Ints, columns: Ints, entries: Ints) -> Histograms:
        table = self.table
        widths = table.mappers.widths[columns]
        room = np.minimum(self._sizes[nodes], widths).sum()
        starts, codes = np.empty(len(nodes) + 1, np.int64), np.empty(room, np.uint16)
        stats, scratch = np.empty((room, table.n_stats)), np.zeros((widths.max(), table.n_stats))
        kernels.build_histograms(
            table.codes, self.pool.offsets, self.rows, self.starts, self.slots, self._amounts, table.bare,
            entries, self.pool.tables, nodes, columns, starts, codes, stats, scratch,
        )  # fmt: skip
        return Histograms(nodes, columns, starts, codes[: starts[-1]], stats[: starts[-1]])

    def _branches(self, nodes: Ints, cuts: Cuts) -> Codes:
        """The branch of each row, in step with `rows`."""
        by_list, first, last = encode_cuts(cuts, self.table.mappers)
        tests = NodeTests(nodes, cuts.column, first, last, cuts.missing, np.where(by_list, cuts.unseen, NONE))
        branches = self._assign(tests, cuts)
        if not self.table.mappers.whole[cuts.column].all():
            positions, segments, numbers = self._undecided(branches, nodes, cuts.column)
            branches[positions] = numbers > cuts.low[segments]
        return branches

    def _assign(self, tests: NodeTests, cuts: Cuts) -> Codes:
        codes, branches = self.table.codes, np.zeros(self.starts[-1], np.uint16)

        def assign(batch: slice) -> None:
            own = NodeTests(*(field[batch] for field in tests))
            kernels.assign_branches(codes, self.rows, self.starts, own, cuts.codes, cuts.branches, branches)

        self._in_batches(assign, tests.node)
        return branches

    def _undecided(self, branches: Codes, nodes: Ints, columns: Ints) -> tuple[Ints, Ints, Floats]:
        """The positions of the rows that need their raw numbers, the index of their node, and the numbers."""
        positions = np.flatnonzero(branches == kernels.UNDECIDED)
        bounds = np.append(positions.searchsorted(self.starts[nodes]), len(positions))
        sizes, numbers, rows = np.diff(bounds), np.empty(len(positions)), self.rows[positions]
        for column in np.unique(columns[sizes > 0]).tolist():
            own = columns == column
            places = ranges(bounds[:-1][own], sizes[own])
            numbers[places] = self.table.values(column, rows[places])
        return positions, np.arange(len(nodes)).repeat(sizes), numbers

    def _in_batches(self, work: Callable[[slice], None], nodes: Ints) -> None:
        if len(self.rows) < 2 * _MOVED_ROWS:
            work(slice(0, len(nodes)))
        else:
            self.table.workers.map(work, batch_slices(self._sizes[nodes] / _MOVED_ROWS))
