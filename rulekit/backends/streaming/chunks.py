"""Counting over coded rows in a temporary file, with one chunk in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends import fold_assignment
from rulekit.backends.counting.kernels import UNDECIDED, add_entries
from rulekit.backends.counting.placement import Keys, Move, Windows, statistics
from rulekit.backends.counting.refining import buckets_of
from rulekit.backends.counting.routing import CodeRouter
from rulekit.backends.spill_file import SpillFile, Stored
from rulekit.base.threads import Workers
from rulekit.engine.bin_mappers import LARGEST, BinMappers
from rulekit.engine.counting import Sample
from rulekit.engine.totals import Floats, Ints

Rows = NDArray[np.uint32]
Nodes = NDArray[np.int32]

_SPARSEST = 4  # a table with a place for every cell is used if about one place in this many will be filled


@attrs.frozen(eq=False)
class Chunk:
    rows: range
    features: Sequence[Callable[[], pl.Series]]
    codes: Stored  # (column, row)
    slots: Stored
    turns: Callable[[], fold_assignment.Turns]
    amounts: Stored

    def additions(self, rows: Rows) -> tuple[NDArray[np.uint16], Floats]:
        """The slots and the amounts of some rows."""
        amounts = self.amounts().take(rows, axis=0) if self.amounts.shape[1] else np.empty((len(rows), 0))
        return self.slots().take(rows), amounts


@attrs.frozen(eq=False)
class ChunkCounter:
    chunks: Sequence[Chunk]
    mappers: BinMappers
    n_stats: int
    workers: Workers
    refined_values = 1_000_000

    def start(self, samples: Sequence[Sample]) -> "ChunkPlacement":
        spill, entries = SpillFile(), []
        for chunk in self.chunks:
            members = [np.flatnonzero(self._taken(chunk, sample)).astype(np.uint32) for sample in samples]
            nodes = np.arange(len(samples), dtype=np.int32).repeat(list(map(len, members)))
            entries.append((spill.put(np.concatenate(members)), spill.put(nodes)))
        return ChunkPlacement(self, entries, len(samples))

    def parts(self, chunk: Chunk, n_parts: int) -> Ints:
        if n_parts == 1:
            return np.zeros(len(chunk.rows), np.int64)
        return fold_assignment.parts(chunk.turns(), n_parts)

    def numbers(self, chunk: Chunk, rows: Rows, columns: Ints) -> Floats:
        """The raw number of each row in its column."""
        numbers = np.empty(len(rows))
        for column in np.flatnonzero(np.bincount(columns)).tolist():
            own = np.flatnonzero(columns == column)
            numbers[own] = self.mappers[column].numbers(chunk.features[column]().gather(rows[own]))
        return numbers.clip(-LARGEST, LARGEST)

    def _taken(self, chunk: Chunk, sample: Sample) -> NDArray[np.bool_]:
        return sample.holds(self.parts(chunk, sample.n_parts))


@attrs.frozen(eq=False)
class ChunkPlacement:
    table: ChunkCounter
    entries: Sequence[tuple[Stored, Stored]]  # for each chunk: rows, and the node that each is in
    n_nodes: int

    def sums(self, n_parts: int) -> Floats:
        stats = np.zeros((n_parts * self.n_nodes, self.table.n_stats))
        for chunk, rows, nodes in self._each():
            groups = self.table.parts(chunk, n_parts)[rows] * self.n_nodes + nodes
            stats += statistics(groups, *chunk.additions(rows), (len(stats), self.table.n_stats))
        return stats.reshape(n_parts, self.n_nodes, -1)

    def cells(self, nodes: Ints, sizes: Floats) -> tuple[Ints, Floats]:
        table, places = self.table, np.full(self.n_nodes, -1, np.int32)
        places[nodes] = np.arange(len(nodes))
        tallies = [_tally_for(sizes, width, table.n_stats) for width in table.mappers.widths.tolist()]
        for chunk, rows, own in self._each():
            if len(nodes) < self.n_nodes:
                rows, own = _staying(rows, places.take(own))
            entries = rows, own, *chunk.additions(rows)
            table.workers.map(_add, [(*pair, entries) for pair in zip(tallies, chunk.codes(), strict=True)])
        layout, found = Keys(table.mappers), [tally.occupied() for tally in tallies]
        keys = np.concatenate(
            [layout.of(nodes[own], column, codes) for column, (own, codes, _) in enumerate(found)]
        )
        order = keys.argsort(kind="stable")
        return keys[order], np.concatenate([stats for *_, stats in found]).take(order, axis=0)

    def buckets(self, windows: Windows) -> Iterator[pl.DataFrame]:
        router, first_window = CodeRouter.of_windows(windows, self.n_nodes), np.zeros(self.n_nodes, np.int64)
        first_window[windows.nodes[::2]] = np.arange(0, len(windows.nodes), 2)
        for chunk, rows, nodes in self._each():
            codes = chunk.codes()
            inside = np.flatnonzero(router.route(codes, rows, nodes) == UNDECIDED)
            rows, nodes = rows[inside], nodes[inside]
            columns, (slots, amounts) = router.columns(nodes), chunk.additions(rows)
            which = first_window[nodes] + (codes[columns, rows] > router.first_codes(nodes))
            numbers = self.table.numbers(chunk, rows, columns)
            found = {"window": which, "bucket": buckets_of(numbers, which, windows), "slot": slots}
            totals = enumerate(amounts.T if amounts.shape[1] else [np.ones(len(rows))])
            yield pl.DataFrame({**found, "low": numbers, "high": numbers, **{f"a{i}": a for i, a in totals}})

    def moved(self, move: Move) -> "ChunkPlacement":
        router, thresholds = CodeRouter.of_move(move, self.table.mappers), np.zeros(self.n_nodes)
        thresholds[move.nodes] = move.cuts.low
        spill, entries = SpillFile(), []
        for chunk, rows, nodes in self._each():
            reached = router.route(chunk.codes(), rows, nodes)
            undecided = np.flatnonzero(reached == UNDECIDED)
            own = nodes[undecided]
            numbers = self.table.numbers(chunk, rows[undecided], router.columns(own))
            reached[undecided] = router.sides(own, numbers > thresholds[own])
            rows, reached = _staying(rows, reached)
            entries.append((spill.put(rows), spill.put(reached)))
        return ChunkPlacement(self.table, entries, move.n_nodes)

    def _each(self) -> Iterator[tuple[Chunk, Rows, Nodes]]:
        for chunk, (rows, nodes) in zip(self.table.chunks, self.entries, strict=True):
            yield chunk, rows(), nodes()


def _staying(rows: Rows, nodes: Nodes) -> tuple[Rows, Nodes]:
    kept = np.flatnonzero(nodes >= 0)
    return (rows, nodes) if len(kept) == len(rows) else (rows.take(kept), nodes.take(kept))


class _DenseTally:
    """The totals of one column, by node and code."""

    def __init__(self, n_nodes: int, width: int, n_stats: int) -> None:
        self._table = np.zeros((n_nodes, width, n_stats))

    def add(self, codes: Any, rows: Rows, nodes: Nodes, slots: Any, amounts: Floats) -> None:
        add_entries(self._table, codes, rows, nodes, slots, amounts)

    def occupied(self) -> tuple[Ints, Ints, Floats]:
        nodes, codes = np.nonzero(self._table.any(axis=2))
        return nodes, codes, self._table[nodes, codes]


class _SparseTally:
    """The same for small nodes and a wide column."""

    def __init__(self, width: int, n_stats: int) -> None:
        self._width, self._cells, self._stats = width, np.empty(0, np.int64), np.empty((0, n_stats))

    def add(self, codes: Any, rows: Rows, nodes: Nodes, slots: Any, amounts: Floats) -> None:
        known, new = len(self._cells), nodes.astype(np.int64) * self._width + codes.take(rows)
        self._cells, places = np.unique(np.append(self._cells, new), return_inverse=True)
        stats = statistics(places[known:], slots, amounts, (len(self._cells), self._stats.shape[1]))
        stats[places[:known]] += self._stats
        self._stats = stats

    def occupied(self) -> tuple[Ints, Ints, Floats]:
        return self._cells // self._width, self._cells % self._width, self._stats


def _tally_for(sizes: Floats, width: int, n_stats: int) -> _DenseTally | _SparseTally:
    dense = len(sizes) * width <= _SPARSEST * np.minimum(sizes, width).sum()
    return _DenseTally(len(sizes), width, n_stats) if dense else _SparseTally(width, n_stats)


def _add(job: tuple[_DenseTally | _SparseTally, Any, tuple[Any, ...]]) -> None:
    tally, codes, entries = job
    tally.add(codes, *entries)
