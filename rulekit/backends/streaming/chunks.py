"""Counting over coded rows in a temporary file, with one chunk in memory at a time."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends import fold_assignment
from rulekit.backends.counting.kernels import UNDECIDED, add_entries
from rulekit.backends.counting.placement import Keys, Move, Windows
from rulekit.backends.counting.refining import buckets_of
from rulekit.backends.counting.routing import CodeRouter
from rulekit.backends.counting.shared import group_totals
from rulekit.backends.spill_file import SpillFile, Stored
from rulekit.base.threads import Workers
from rulekit.engine.bin_mappers import LARGEST, BinMappers
from rulekit.engine.counting import Sample
from rulekit.engine.totals import Floats, Ints

Rows = NDArray[np.uint32]
Nodes = NDArray[np.int32]

_SPARSEST = 4  # a table with a place for every bin is used if about one place in this many will be filled


@attrs.frozen(eq=False)
class Chunk:
    rows: range
    features: Sequence[Callable[[], pl.Series]]
    codes: Stored  # (column, row)
    slots: Stored
    turns: Callable[[], fold_assignment.Turns]
    amounts: Stored

    def parts(self, n_parts: int) -> Ints:
        if n_parts == 1:
            return np.zeros(len(self.rows), np.int64)
        return fold_assignment.parts(self.turns(), n_parts)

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
    refined_values = 1_000_000  # some 50 MB

    def start(self, samples: Sequence[Sample]) -> "ChunkPlacement":
        spill, entries = SpillFile(), []
        for chunk in self.chunks:
            masks = (sample.holds(chunk.parts(sample.n_parts)) for sample in samples)
            members = [np.flatnonzero(mask).astype(np.uint32) for mask in masks]
            nodes = np.arange(len(samples), dtype=np.int32).repeat(list(map(len, members)))
            entries.append((spill.put(np.concatenate(members)), spill.put(nodes)))
        return ChunkPlacement(self, entries, len(samples))

    def numbers(self, chunk: Chunk, rows: Rows, columns: Ints) -> Floats:
        """The raw number of each row in its column."""
        numbers = np.empty(len(rows))
        for column in np.flatnonzero(np.bincount(columns)).tolist():
            own = np.flatnonzero(columns == column)
            numbers[own] = self.mappers[column].numbers(chunk.features[column]().gather(rows[own]))
        return numbers.clip(-LARGEST, LARGEST)


@attrs.frozen(eq=False)
class ChunkPlacement:
    table: ChunkCounter
    entries: Sequence[tuple[Stored, Stored]]  # for each chunk: rows, and the node that each is in
    n_nodes: int

    def sums(self, n_parts: int) -> Floats:
        stats = np.zeros((n_parts * self.n_nodes, self.table.n_stats))
        for chunk, rows, nodes in self._each():
            groups = chunk.parts(n_parts)[rows] * self.n_nodes + nodes
            stats += group_totals(groups, *chunk.additions(rows), *stats.shape)
        return stats.reshape(n_parts, self.n_nodes, -1)

    def histograms(self, nodes: Ints, sizes: Floats) -> tuple[Ints, Floats]:
        table, places = self.table, np.full(self.n_nodes, -1, np.int32)
        places[nodes] = np.arange(len(nodes))
        by_column = [_histograms_for(sizes, width, table.n_stats) for width in table.mappers.widths.tolist()]
        for chunk, rows, own in self._each():
            if len(nodes) < self.n_nodes:
                rows, own = _staying(rows, places.take(own))
            entries = rows, own, *chunk.additions(rows)
            jobs = [
                partial(each.add, codes, *entries)
                for each, codes in zip(by_column, chunk.codes(), strict=True)
            ]
            table.workers.map(operator.call, jobs)
        layout, found = Keys(table.mappers), [each.occupied() for each in by_column]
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
            rows, first = rows[inside], first_window[nodes[inside]]
            columns, (slots, amounts) = windows.columns[first], chunk.additions(rows)
            which = first + (codes[columns, rows] > windows.codes[first])
            numbers = self.table.numbers(chunk, rows, columns)
            found = {"window": which, "bucket": buckets_of(numbers, which, windows), "slot": slots}
            totals = enumerate(amounts.T if amounts.shape[1] else [np.ones(len(rows))])
            yield pl.DataFrame({**found, "low": numbers, "high": numbers, **{f"a{i}": a for i, a in totals}})

    def moved(self, move: Move) -> "ChunkPlacement":
        router, cut_of = CodeRouter.of_move(move, self.table.mappers), np.zeros(self.n_nodes, np.int64)
        cut_of[move.nodes] = np.arange(len(move.nodes))
        spill, entries = SpillFile(), []
        for chunk, rows, nodes in self._each():
            reached = router.route(chunk.codes(), rows, nodes)
            undecided = np.flatnonzero(reached == UNDECIDED)
            own = nodes[undecided]
            numbers = self.table.numbers(chunk, rows[undecided], move.cuts.column[cut_of[own]])
            reached[undecided] = router.sides(own, numbers > move.cuts.low[cut_of[own]])
            rows, reached = _staying(rows, reached)
            entries.append((spill.put(rows), spill.put(reached)))
        return ChunkPlacement(self.table, entries, move.n_nodes)

    def _each(self) -> Iterator[tuple[Chunk, Rows, Nodes]]:
        for chunk, (rows, nodes) in zip(self.table.chunks, self.entries, strict=True):
            yield chunk, rows(), nodes()


def _staying(rows: Rows, nodes: Nodes) -> tuple[Rows, Nodes]:
    kept = np.flatnonzero(nodes >= 0)
    return (rows, nodes) if len(kept) == len(rows) else (rows.take(kept), nodes.take(kept))


class _DenseHistograms:
    """The totals of one column, by node and code."""

    def __init__(self, n_nodes: int, width: int, n_stats: int) -> None:
        self._table = np.zeros((n_nodes, width, n_stats))

    def add(self, codes: Any, rows: Rows, nodes: Nodes, slots: Any, amounts: Floats) -> None:
        add_entries(self._table, codes, rows, nodes, slots, amounts)

    def occupied(self) -> tuple[Ints, Ints, Floats]:
        nodes, codes = np.nonzero(self._table.any(axis=2))
        return nodes, codes, self._table[nodes, codes]


class _SparseHistograms:
    """The same for small nodes and a wide column."""

    def __init__(self, width: int, n_stats: int) -> None:
        self._width, self._keys, self._stats = width, np.empty(0, np.int64), np.empty((0, n_stats))

    def add(self, codes: Any, rows: Rows, nodes: Nodes, slots: Any, amounts: Floats) -> None:
        known, new = len(self._keys), nodes.astype(np.int64) * self._width + codes.take(rows)
        self._keys, places = np.unique(np.append(self._keys, new), return_inverse=True)
        stats = group_totals(places[known:], slots, amounts, len(self._keys), self._stats.shape[1])
        stats[places[:known]] += self._stats
        self._stats = stats

    def occupied(self) -> tuple[Ints, Ints, Floats]:
        return self._keys // self._width, self._keys % self._width, self._stats


def _histograms_for(sizes: Floats, width: int, n_stats: int) -> _DenseHistograms | _SparseHistograms:
    dense = len(sizes) * width <= _SPARSEST * np.minimum(sizes, width).sum()
    return _DenseHistograms(len(sizes), width, n_stats) if dense else _SparseHistograms(width, n_stats)
