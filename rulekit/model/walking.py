"""Send many rows down trees in compiled code. `routing` decides when that is worth loading Numba for."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.base.jit import kernel
from rulekit.model.columns import EXACT_IN_A_FLOAT
from rulekit.model.leaves import LeafValues
from rulekit.model.splits import CategorySplit, Split, ThresholdSplit, children_of
from rulekit.model.values import Batch, branch_of_each_code

Array = NDArray[Any]

_BLOCK_VALUES = 100_000  # copied at a time, to stay in the cache
_FEWEST_BLOCK_ROWS = 4096  # a shorter copy costs more in calls than it saves
_MOST_EXITS = 10_000_000  # 40 MB; each test on categories lists all of its column's
_LANES = 256  # rows that walk in lockstep, so that none waits on its own last test
_MOST_NODES_SWEPT = 127  # in a larger tree, a walk makes few enough tests to be quicker
_BITS = 63  # of a signed integer
_STRIDE = 4  # levels between looks at which of them have reached a leaf


class _Nodes(NamedTuple):
    """A node's exits say where missing values go, and then each side or each code."""

    inputs: Array  # the row of the block that it tests
    limits: Array  # infinite where the value is a code
    is_coded: Array
    first_exits: Array
    leaves: Array  # a leaf's position among those of its tree; -1 for other nodes
    exits: Array  # a leaf's lead back to it


@attrs.frozen
class Walker:
    """Trees as arrays."""

    inputs: tuple[tuple[str, bool], ...]  # each a column, and whether it is read as codes
    roots: Array  # of each tree, and then the number of nodes
    nodes: _Nodes

    @classmethod
    def of(cls, trees: Sequence[Sequence[Split | None]], batch: Batch) -> Self | None:
        """None for trees that these arrays do not suit. Of the batch, only the types matter."""
        inputs: dict[tuple[str, bool], int] = {}
        fields: list[tuple[int, float, bool, int, int]] = []
        roots, exits = [], list[int]()
        for splits in trees:
            root, n_leaves = len(fields), 0
            roots.append(root)
            for split, children in zip(splits, children_of(splits), strict=True):
                if split is None:
                    fields.append((0, math.inf, False, len(exits), n_leaves))
                    exits += [len(fields) - 1] * 2
                    n_leaves += 1
                    continue
                limit, is_coded = _limit(split, batch), isinstance(split, CategorySplit)
                if limit is None or len(exits) > _MOST_EXITS:
                    return None
                place = inputs.setdefault((split.column, is_coded), len(inputs))
                fields.append((place, limit, is_coded, len(exits), -1))
                exits += np.add(children, root)[_branches(split, batch)].tolist()
        if not inputs:
            return None
        types = (np.uint32, np.float64, np.bool_, np.uint32, np.int32)
        arrays: list[Array] = [
            np.array(field, kind) for field, kind in zip(zip(*fields, strict=True), types, strict=True)
        ]
        return cls(
            tuple(inputs),
            np.array([*roots, len(fields)]),
            _Nodes._make([*arrays, np.array(exits, np.uint32)]),
        )

    def find_leaves(self, batch: Batch, positions: Array) -> None:
        for rows, block in self._blocks(batch, len(positions)):
            _walk(block, self.nodes, self.roots[0], positions[rows])

    def add_leaves(self, leaves: LeafValues, batch: Batch, sums: Array) -> None:
        for rows, block in self._blocks(batch, sums.shape[1]):
            part = sums[:, rows].copy()  # one layout, so that the kernel is compiled once
            _add(block, self.nodes, self.roots, leaves, part)
            sums[:, rows] = part

    def _blocks(self, batch: Batch, n_rows: int) -> Iterator[tuple[slice, Array]]:
        """The inputs as one array of floats with NaN for missing, a few rows at a time."""
        columns = [batch.coded(name) if is_coded else batch.columns[name] for name, is_coded in self.inputs]
        step = max(_BLOCK_VALUES // len(columns), _FEWEST_BLOCK_ROWS)
        block = np.empty((len(columns), step))
        for start in range(0, n_rows, step):
            rows = slice(start, start + step)
            for numbers, values in zip(block[:, : n_rows - start], columns, strict=True):
                numbers[:] = values.array[rows]
                if values.nulls is not None:
                    numbers[values.nulls[rows]] = np.nan
            yield rows, block


def _limit(split: Split, batch: Batch) -> float | None:
    """None where a comparison of floats would be inexact."""
    if not isinstance(split, ThresholdSplit):
        return math.inf
    values = batch.columns[split.column]
    limit = values.position(split.threshold)
    if values.array.dtype.kind == "f":
        return float(limit)
    return math.floor(limit) if abs(math.floor(limit)) < EXACT_IN_A_FLOAT else None


def _branches(split: Split, batch: Batch) -> Any:
    """The branch that each of a node's exits takes."""
    if isinstance(split, CategorySplit):
        return np.append(split.missing, branch_of_each_code(split, batch.coded(split.column)))
    return [split.missing, 0, 1] if isinstance(split, ThresholdSplit) else [1, 0, 0]


@kernel
def _walk(block: Array, tree: _Nodes, root: int, out: Array) -> None:
    inputs, limits, is_coded, first_exits, leaves, exits = tree
    rows, nodes = np.empty(_LANES, np.uint32), np.empty(_LANES, np.uint32)
    for start in range(0, len(out), _LANES):
        count = min(_LANES, len(out) - start)
        for i in range(count):
            rows[i], nodes[i] = start + i, root
        while count:
            for _ in range(_STRIDE):
                for i in range(count):
                    node = nodes[i]
                    value = block[inputs[node], rows[i]]
                    taken = first_exits[node] + np.uint64(value == value) + np.uint64(value > limits[node])
                    code = value if is_coded[node] & (value > 0) else 0.0
                    nodes[i] = exits[taken + np.uint64(np.int64(code))]
            kept = 0
            for i in range(count):
                row, node = rows[i], nodes[i]
                out[row], rows[np.uint64(kept)], nodes[np.uint64(kept)] = leaves[node], row, node
                kept += leaves[node] < 0
            count = kept


@kernel
def _as_bits(exits: Array) -> tuple[int, int]:
    """The exit that differs from the first, and a bit for each place that has it. -1 if bits will not do."""
    other, bits = exits[0], 0
    for place in range(len(exits)):
        if exits[place] != exits[0]:
            if len(exits) > _BITS or (bits and exits[place] != other):
                return other, -1
            other, bits = exits[place], bits | 1 << place
    return other, bits


@kernel
def _sweep(block: Array, tree: _Nodes, root: int, end: int, out: Array) -> None:
    """Put each test to every row, in order. That wastes tests, but makes many in one vector instruction."""
    inputs, limits, is_coded, first_exits, leaves, exits = tree
    out.fill(root)
    for position in range(root, end):
        if leaves[position] >= 0:
            continue
        node, values = np.uint32(position), block[inputs[position]]
        own = exits[first_exits[position] : first_exits[position + 1]]
        if not is_coded[position]:
            limit, missing, below, above = limits[position], own[0], own[1], own[2]
            for row in range(len(out)):
                taken = below if values[row] <= limit else above if values[row] > limit else missing
                out[row] = taken if out[row] == node else out[row]
            continue
        first, (other, bits) = own[0], _as_bits(own)
        if bits >= 0:  # a shift is quicker than a look-up
            for row in range(len(out)):
                taken = other if bits >> np.int32(values[row] + 1 if values[row] >= 0 else 0.0) & 1 else first
                out[row] = taken if out[row] == node else out[row]
        else:
            for row in range(len(out)):
                if out[row] == node:
                    out[row] = own[np.uint32(values[row] + 1 if values[row] >= 0 else 0.0)]
    for row in range(len(out)):
        out[row] = leaves[out[row]]


@kernel
def _add(block: Array, nodes: _Nodes, roots: Array, leaves: LeafValues, sums: Array) -> None:
    positions = np.empty(sums.shape[1], np.uint32)
    for tree in range(len(roots) - 1):
        root, end = roots[tree], roots[tree + 1]
        if end - root <= _MOST_NODES_SWEPT:
            _sweep(block, nodes, root, end, positions)
        else:
            _walk(block, nodes, root, positions)
        for term in range(leaves.first_terms[tree], leaves.first_terms[tree + 1]):
            totals, values = sums[leaves.sums[term]], leaves.values[leaves.first_values[term] :]
            for row in range(len(positions)):
                totals[row] += values[positions[row]]
