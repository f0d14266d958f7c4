"""Find the rule of a list, or the leaf of a tree, that each row takes."""

import functools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.threads import workers
from rulekit.model.conditions import Condition
from rulekit.model.leaves import LeafValues
from rulekit.model.rule import Rule
from rulekit.model.splits import CategorySplit, Split, children_of
from rulekit.model.values import Batch, FrameReader, branch_of_each_code

if TYPE_CHECKING:
    from rulekit.model.walking import Walker

Indices = NDArray[np.intp]
Positions = NDArray[np.uint32]

_BLOCK_ROWS = 250_000  # fewer would stay in the cache, but each block pays for a visit to every node
_MANY_ROWS = 20_000  # a smaller batch never waits for code to be loaded or compiled
_ROWS_WORTH_NUMBA = 20_000_000  # NumPy routes these down one tree in about the time that Numba takes to load


def in_blocks(
    frame: pl.DataFrame,
    reader: FrameReader,
    fill: Callable[[Batch, NDArray[Any]], None],
    out: NDArray[Any],
    most_rows: int = _BLOCK_ROWS,
) -> NDArray[Any]:
    """Fill `out`, whose last axis runs over the frame's rows, a block at a time and on all cores."""
    if frame.height <= most_rows:
        fill(reader.read(frame), out)
        return out
    size = math.ceil(frame.height / math.ceil(frame.height / most_rows))
    with workers() as pool:
        pool.map(
            lambda start: fill(reader.read(frame.slice(start, size)), out[..., start : start + size]),
            range(0, frame.height, size),
        )
    return out


def find_rules(rules: Sequence[Rule], batch: Batch, positions: Positions) -> None:
    """Fill in the position of the first rule that each row meets. The last rule takes all that are left."""
    left, untaken = np.arange(len(positions)), np.ones(len(positions), bool)
    for position, rule in enumerate(rules[:-1]):
        for clause in rule.clauses:
            rows = left
            for condition in clause:
                if len(rows):
                    rows = rows.compress(batch.columns[condition.column].matches(condition, rows))
            if len(rows):
                positions[rows] = position
                if len(rows) == len(left):
                    return
                untaken[rows] = False
                left = left.compress(untaken.take(left))
    positions[left] = len(rules) - 1


class TreeRouter:
    """Routes rows down one tree or many: by partitioning them in NumPy or, if they are many, in a kernel.

    Each tree is its splits in depth-first order, with None for a leaf.
    """

    def __init__(self, trees: Sequence[Sequence[Split | None]], reader: FrameReader) -> None:
        self._trees, self._reader = trees, reader
        self._partitioners = [_Partitioner(splits) for splits in trees]
        self._walkers: dict[tuple[pl.DataType, ...], Walker | None] = {}
        self._rows_routed = 0

    def leaves(self, frame: pl.DataFrame) -> Positions:
        """For each row, the position of its leaf among those of the first tree."""
        route = (self._walker(frame) or self._partitioners[0]).find_leaves
        return in_blocks(frame, self._reader, route, np.empty(frame.height, np.uint32))

    def add_leaves(self, frame: pl.DataFrame, leaves: LeafValues, sums: NDArray[Any]) -> NDArray[Any]:
        """Add to `sums`, tree by tree, the values of the leaf that each row reaches."""
        if walker := self._walker(frame):
            add = functools.partial(walker.add_leaves, leaves)
            return in_blocks(frame, self._reader, add, sums, _MANY_ROWS)
        return in_blocks(frame, self._reader, functools.partial(self._add_by_parts, leaves), sums)

    def _add_by_parts(self, leaves: LeafValues, batch: Batch, sums: NDArray[Any]) -> None:
        positions = np.empty(sums.shape[1], np.uint32)
        for tree, partitioner in enumerate(self._partitioners):
            partitioner.find_leaves(batch, positions)
            for term in range(leaves.first_terms[tree], leaves.first_terms[tree + 1]):
                sums[leaves.sums[term]] += leaves.values[leaves.first_values[term] :].take(positions)

    def _walker(self, frame: pl.DataFrame) -> "Walker | None":
        """Compiled code, once Numba is loaded anyway or enough rows have come to pay for loading it."""
        if frame.height < _MANY_ROWS:
            # With many trees, code that is already loaded is much quicker on a few rows too.
            return self._walkers.get(self._reader.types(frame)) if len(self._trees) > 1 else None
        self._rows_routed += frame.height * len(self._trees)
        if "rulekit.base.jit" not in sys.modules and self._rows_routed < _ROWS_WORTH_NUMBA:
            return None
        from rulekit.model.walking import Walker

        types = self._reader.types(frame)
        if types not in self._walkers:
            self._walkers[types] = Walker.of(self._trees, self._reader.read(frame.head(1)))
        return self._walkers[types]


class _Partitioner:
    """Divides row numbers down one tree. What a node needs is worked out when a row first reaches it."""

    def __init__(self, splits: Sequence[Split | None]) -> None:
        self._splits, self._children = splits, children_of(splits)
        self._leaf_positions = np.cumsum([split is None for split in splits]) - 1
        self._first_tests: dict[int, Condition] = {}
        self._branches: dict[int, NDArray[Any]] = {}

    def find_leaves(self, batch: Batch, positions: Positions) -> None:
        for leaf, rows in self._leaves(batch, np.arange(len(positions))):
            positions[rows] = leaf

    def _leaves(self, batch: Batch, rows: Indices) -> Iterator[tuple[int, Indices]]:
        pending = [(0, rows)]
        while pending:
            node, rows = pending.pop()
            split = self._splits[node]
            if split is None:
                yield self._leaf_positions[node], rows
                continue
            for child, part in zip(self._children[node], self._divide(node, split, batch, rows), strict=True):
                if len(part):
                    pending.append((child, part))

    def _divide(self, node: int, split: Split, batch: Batch, rows: Indices) -> list[Indices]:
        if isinstance(split, CategorySplit):
            values = batch.coded(split.column)
            if node not in self._branches:
                self._branches[node] = branch_of_each_code(split, values)
            branches = self._branches[node].take(values.array.take(rows))
            if values.nulls is not None:
                branches[values.nulls.take(rows)] = split.missing
            if split.n_branches > 2:
                ends = np.bincount(branches, minlength=split.n_branches).cumsum()
                return np.split(rows.take(branches.argsort(kind="stable")), ends[:-1])
            first = branches == 0
        else:
            if node not in self._first_tests:
                self._first_tests[node] = split.conditions()[0]
            first = batch.columns[split.column].matches(self._first_tests[node], rows)
        return [rows.compress(first), rows.compress(~first)]
