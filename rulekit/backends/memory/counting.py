"""Counting over rows held in memory."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise, starmap
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends.memory.histogram_pool import HistogramPool
from rulekit.base.threads import Workers
from rulekit.engine import row_kernels
from rulekit.engine.bin_mappers import LARGEST, BinMappers
from rulekit.engine.binning import Codes
from rulekit.engine.counting import JOB_TOTALS, Histograms, Sample
from rulekit.engine.draft import Cuts, Draft, order_within, ranges, starts_of
from rulekit.engine.totals import Floats, Ints, Mask

Rows = NDArray[np.uint32]

_JOB_ROWS = 1_000_000  # rows counted in one piece of a survey: enough to hide the cost of a call
_CHECKED_ROWS, _WHOLE = 20_000, 2**21  # 2**32 such amounts still have an exact sum
_FILLED_ROWS = 250_000
_SHARED_ROWS = 100_000  # rows moved by one thread at a time
_COPIED_VALUES = 2_000_000  # in a table with no more, raw columns may be copied for quicker access


@attrs.frozen(eq=False)
class MemoryBackend:
    mappers: BinMappers
    series: Sequence[pl.Series]  # the raw features
    codes: Codes  # (column, row)
    slots: Codes  # each row's class; 0 in regression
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
        rows = np.concatenate(members) if len(members) > 1 else members[0]
        sizes = np.array(list(map(len, members)))
        largest = sizes.max() if self._subtracts_exactly else 0
        frontier = self._roots(
            rows, sizes, HistogramPool.suiting(self.mappers.widths, self.n_stats, self.n_rows, largest)
        )
        return frontier, frontier.sums()

    def tally(self, draft: Draft, sample: Sample) -> Floats:
        rows, ends = self.rows_of(sample), np.zeros(self.n_rows, np.int64)
        frontier = self._roots(
            rows, np.array([len(rows)]), HistogramPool.suiting(self.mappers.widths, self.n_stats, 0, -1)
        )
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
        if not mapper.whole:
            numbers = self._all_numbers(column)
            found = (
                mapper.numbers(self.series[column].gather(rows)) if numbers is None else numbers.take(rows)
            )
            return np.minimum(np.maximum(found, -LARGEST), LARGEST)
        codes = self.codes[column].take(rows)
        return np.where(
            codes, codes if mapper.labels is not None else mapper.edges.take(codes - 1, mode="clip"), np.nan
        )

    def totals(self, rows: NDArray[Any], groups: Ints, n_groups: int) -> Floats:
        amounts: Any = self.amounts.take(rows, axis=0).T
        if self.bare:
            amounts = None, amounts[0], amounts[0] ** 2
        places = groups * self.n_stats + self.slots.take(rows)
        stats = np.bincount(places, amounts[0] if len(amounts) else None, n_groups * self.n_stats)
        totals = stats.astype(float).reshape(n_groups, self.n_stats)
        for back in range(1, len(amounts)):
            totals[:, -back] = (
                np.bincount(places, amounts[-back], len(stats)).reshape(totals.shape).sum(axis=1)
            )
        return totals

    def gathered(self, values: NDArray[Any], rows: Rows) -> NDArray[Any]:
        """In blocks, since NumPy first copies the row numbers into wider integers."""
        found = np.empty((len(rows), *values.shape[1:]), values.dtype)
        blocks = [slice(start, start + _SHARED_ROWS) for start in range(0, len(rows), _SHARED_ROWS)]
        self.workers.map(lambda block: values.take(rows[block], 0, found[block], "wrap"), blocks)
        return found

    def _roots(self, rows: Rows, sizes: Ints, pool: HistogramPool) -> "MemoryFrontier":
        starts, slots = starts_of(sizes), self.gathered(self.slots, rows)
        return MemoryFrontier(self, rows, slots, starts, pool, *pool.house_roots(starts))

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
        return all((block == block.clip(-_WHOLE, _WHOLE).round()).all() for block in blocks)


@attrs.define(eq=False)
class MemoryFrontier:
    """Splitting a frontier uses it up, since the children take over the shelf."""

    table: MemoryBackend
    rows: Rows  # node after node, and then those of finished siblings
    slots: Codes  # in step with `rows`
    starts: Ints
    pool: HistogramPool
    homes: Ints
    _unfilled: Ints  # what `fill_homes` has yet to do

    def sums(self) -> Floats:
        """The statistics of each node."""
        table, sums = self.table, []
        for own in starmap(slice, pairwise(self.starts)):
            by_slot, amounts = np.zeros((table.n_stats, table.n_stats)), self._amounts[own]
            row_kernels.add_rows(table.slots, self.rows[own], self.slots[own], amounts, table.bare, by_slot)
            sums.append(by_slot.sum(axis=0))
        return np.array(sums)

    def build_histograms(self) -> Sequence[Callable[[], Histograms]]:
        self._fill_homes()
        mappers, sizes, budget = (
            self.table.mappers,
            self.starts[1:] - self.starts[:-1],
            JOB_TOTALS / self.table.n_stats,
        )
        jobs, homeless = [], sizes * (self.homes < 0)
        for ordered in (True, False):
            columns = np.flatnonzero((mappers.ordered == ordered) & (mappers.widths > 1))
            if not len(columns):
                continue
            widths = mappers.widths[columns]
            for first, end in _runs(np.minimum(sizes, widths.max()) / budget):
                n_rows, uncounted = self.starts[end] - self.starts[first], homeless[first:end].sum()
                loads = np.maximum(np.minimum(n_rows, widths * (end - first)) / budget, uncounted / _JOB_ROWS)
                jobs += [(np.arange(first, end), columns[slice(*run)]) for run in _runs(loads)]
        # Deep in a tree a node's rows are scattered, so one column is kept in the cache for all nodes.
        jobs.sort(key=lambda job: job[1][0])
        return [functools.partial(self._count_block, *job) for job in jobs]

    def count(self, nodes: Ints, columns: Ints) -> Histograms:
        self._fill_homes()
        # Leaves take their statistics from here, so sums must not carry the noise of subtraction.
        homes = np.full_like(self.homes, -1) if self.table.regression else self.homes
        runs = _runs((self.starts[nodes + 1] - self.starts[nodes]) * (homes[nodes] < 0) / _FILLED_ROWS)
        return Histograms.join(
            self.table.workers.map(
                lambda run: self._count(nodes[slice(*run)], columns[slice(*run)], homes), runs
            )
        )

    def _count(self, nodes: Ints, columns: Ints, homes: Ints) -> Histograms:
        table = self.table
        widths = table.mappers.widths[columns]
        room = np.minimum(self.starts[nodes + 1] - self.starts[nodes], widths).sum()
        starts, codes = np.empty(len(nodes) + 1, np.int64), np.empty(room, np.uint16)
        stats, scratch = np.empty((room, table.n_stats)), np.zeros((widths.max(), table.n_stats))
        row_kernels.count_cells(
            table.codes, self.pool.offsets, self.rows, self.starts, self.slots, self._amounts, table.bare,
            homes, self.pool.tables, nodes, columns, starts, codes, stats, scratch,
        )  # fmt: skip
        return Histograms(nodes, columns, starts, codes[: starts[-1]], stats[: starts[-1]])

    def refine(self, nodes: Ints, columns: Ints, first: Ints, last: Ints) -> Histograms:
        tests = np.column_stack([nodes, columns, first, last, 0 * nodes, 0 * nodes - 1])
        positions, segments, numbers = self._undecided(self._assign(tests, Cuts.leaves(0)), nodes, columns)
        order = order_within(segments, numbers)
        numbers, segments = numbers[order], segments[order]
        is_new = np.append(True, (numbers[1:] != numbers[:-1]) | (segments[1:] != segments[:-1]))
        stats = self.table.totals(self.rows[positions[order]], is_new.cumsum() - 1, int(is_new.sum()))
        return Histograms(nodes, columns, starts_of(np.bincount(segments[is_new])), numbers[is_new], stats)

    def split(self, nodes: Ints, cuts: Cuts, growing: Mask) -> "MemoryFrontier":
        branches = self._assign(self._tests(nodes, cuts), cuts)
        if not self.table.mappers.whole[cuts.column].all():
            positions, segments, numbers = self._undecided(branches, nodes, cuts.column)
            branches[positions] = numbers > cuts.low[segments]
        first_child, sizes = starts_of(cuts.n_branches), np.zeros(len(growing), np.int64)
        row_kernels.size_children(self.starts, nodes, first_child, branches, sizes)
        starts, finished, begins = starts_of(sizes[growing]), starts_of(sizes[~growing]), np.empty_like(sizes)
        begins[growing], begins[~growing] = starts[:-1], starts[-1] + finished[:-1]
        cursors, n_rows = begins.astype(np.uint64), starts[-1] + finished[-1]
        rows, slots = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint16)

        def move(first: int, end: int) -> None:
            own = nodes[first:end], first_child[first : end + 1]
            row_kernels.move_rows(self.rows, self.slots, self.starts, *own, branches, cursors, rows, slots)

        self._share(move, nodes)
        homes, work = np.full(len(sizes), -1), self._unfilled[:0]
        if len(self.pool.tables):
            self._fill_homes()
            homes, work = self.pool.house_children(self.homes[nodes], first_child, begins, sizes, growing)
        return MemoryFrontier(self.table, rows, slots, starts, self.pool, homes[growing], work)

    @functools.cached_property
    def _amounts(self) -> Floats:
        """In step with `rows`. Gathered late, when the parent frontier's are gone."""
        amounts = self.table.amounts
        return self.table.gathered(amounts, self.rows) if amounts.shape[1] else amounts[:0]

    def _fill_homes(self) -> None:
        table, pool, work, self._unfilled = self.table, self.pool, self._unfilled, self._unfilled[:0]
        own = self.rows, self.slots, self._amounts, table.bare, work, pool.tables

        def fill(run: tuple[int, int]) -> None:
            for column in range(*run):
                scratch = np.zeros((table.mappers.widths[column], table.n_stats))
                row_kernels.fill_homes(table.codes[column], *own, pool.offsets[column], scratch)

        if len(work):
            table.workers.map(
                fill, _runs(np.full(len(table.mappers), (work[:, 1] - work[:, 0]).sum() / _FILLED_ROWS))
            )

    def _count_block(self, nodes: Ints, columns: Ints) -> Histograms:
        return self._count(np.tile(nodes, len(columns)), columns.repeat(len(nodes)), self.homes)

    def _tests(self, nodes: Ints, cuts: Cuts) -> Ints:
        """Cuts in the form that `assign_branches` takes."""
        mappers, listed, by_list = self.table.mappers, starts_of(cuts.n_listed), np.isnan(cuts.low)
        below = mappers.codes_up_to(cuts.column, cuts.low)
        first, last = below + 1, below + ~mappers.whole[cuts.column]
        bounds = np.where(by_list, [listed[:-1], listed[1:], cuts.unseen], [first, last, 0 * last - 1])
        return np.column_stack([nodes, cuts.column, bounds[0], bounds[1], cuts.missing, bounds[2]])

    def _assign(self, tests: Ints, cuts: Cuts) -> Codes:
        branches = np.zeros(self.starts[-1], np.uint16)

        def assign(first: int, end: int) -> None:
            own = tests[first:end], cuts.codes, cuts.branches
            row_kernels.assign_branches(self.table.codes, self.rows, self.starts, *own, branches)

        self._share(assign, tests[:, 0])
        return branches

    def _undecided(self, branches: Codes, nodes: Ints, columns: Ints) -> tuple[Ints, Ints, Floats]:
        """The positions of the rows that need their raw numbers, the index of their node, and the numbers."""
        positions = np.flatnonzero(branches == row_kernels.UNDECIDED)
        bounds = np.append(positions.searchsorted(self.starts[nodes]), len(positions))
        sizes, numbers, rows = np.diff(bounds), np.empty(len(positions)), self.rows[positions]
        for column in np.unique(columns[sizes > 0]).tolist():
            own = columns == column
            places = ranges(bounds[:-1][own], sizes[own])
            numbers[places] = self.table.values(column, rows[places])
        return positions, np.arange(len(nodes)).repeat(sizes), numbers

    def _share(self, work: Callable[[int, int], None], nodes: Ints) -> None:
        if len(self.rows) < 2 * _SHARED_ROWS:
            work(0, len(nodes))
        else:
            loads = (self.starts[nodes + 1] - self.starts[nodes]) / _SHARED_ROWS
            self.table.workers.map(lambda run: work(*run), _runs(loads))


def _runs(loads: Floats) -> list[tuple[int, int]]:
    """Cut items into runs whose loads add up to about 1."""
    if loads.sum() <= 1:
        return [(0, len(loads))]
    before = (loads.cumsum() - loads + 1e-9).astype(np.int64)
    return list(pairwise([0, *(np.flatnonzero(before[1:] != before[:-1]) + 1).tolist(), len(loads)]))
