"""Send many rows down a tree in compiled code. `routing` decides when that is worth loading Numba for."""

import math
from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.base.jit import kernel
from rulekit.model.columns import EXACT_IN_A_FLOAT
from rulekit.model.splits import CategorySplit, Split, ThresholdSplit
from rulekit.model.tree import Tree
from rulekit.model.values import Values, branch_of_each_code

Array = NDArray[Any]

_BLOCK_VALUES = 100_000  # copied at a time, to stay in the cache
_MOST_EXITS = 10_000_000  # each test on categories lists all of its column's


@attrs.frozen
class Walker:
    """A tree as arrays. A node's exits say where missing values go, and then each side or each code."""

    columns: Array
    limits: Array  # infinite where the value is a code
    is_coded: Array
    first_exits: Array
    exits: Array  # a leaf's lead back to it
    rules: Array  # the position of each leaf's rule; -1 for other nodes

    @classmethod
    def of(cls, tree: Tree, columns: Mapping[str, Values]) -> Self | None:
        """None for a tree that these arrays do not suit. Of `columns`, only the types matter."""
        place_of = {name: place for place, name in enumerate(columns)}
        fields, exits, n_exits = [], [], 0
        for position, node in enumerate(tree.nodes):
            test = _test(node.split, columns[node.split.column]) if node.split else (math.inf, False, [0, 0])
            if test is None or n_exits > _MOST_EXITS:
                return None
            place, rule = place_of[node.split.column] if node.split else 0, tree.leaf_ids.get(position, 0) - 1
            fields.append((place, *test[:2], n_exits, rule))
            exits.append(np.array(node.children or [position], np.uint32)[test[2]])
            n_exits += len(exits[-1])
        places, limits, is_coded, firsts, rules = np.array(fields, float).T.copy()
        first_exits, all_exits = firsts.astype(np.uint32), np.concatenate(exits)
        return cls(
            places.astype(np.uint32), limits, is_coded > 0, first_exits, all_exits, rules.astype(np.int32)
        )

    def route(self, columns: Mapping[str, Values], positions: Array) -> None:
        step = max(_BLOCK_VALUES // len(columns), 4096)
        block, tree = np.empty((len(columns), step)), attrs.astuple(self, recurse=False)
        for start in range(0, len(positions), step):
            rows = slice(start, start + step)
            for numbers, values in zip(block[:, : len(positions) - start], columns.values(), strict=True):
                numbers[:] = values.array[rows]
                if values.nulls is not None:
                    numbers[values.nulls[rows]] = np.nan
            _walk(block, positions[rows], *tree)


def _test(split: Split, values: Values) -> tuple[float, bool, Any] | None:
    """The limit, whether values are codes, and the branch of each exit. None if floats would be inexact."""
    if isinstance(split, ThresholdSplit):
        limit = values.position(split.threshold)
        if values.array.dtype.kind != "f" and abs(limit := math.floor(limit)) >= EXACT_IN_A_FLOAT:
            return None
        return limit, False, [split.missing, 0, 1]
    if isinstance(split, CategorySplit):
        if values.codes is None:
            return None
        return math.inf, True, np.append(split.missing, branch_of_each_code(split, values.codes))
    return math.inf, False, [1, 0]


@kernel
def _walk(
    block: Array,
    out: Array,
    columns: Array,
    limits: Array,
    is_coded: Array,
    first_exits: Array,
    exits: Array,
    rules: Array,
) -> None:
    """Rows go four levels at a time, in lockstep, so that none waits on its own last test."""
    rows, nodes = np.empty(256, np.uint32), np.empty(256, np.uint32)
    for start in range(0, len(out), 256):
        count = min(256, len(out) - start)
        for i in range(count):
            rows[i], nodes[i] = start + i, 0
        while count:
            for _ in range(4):
                for i in range(count):
                    node = nodes[i]
                    value = block[columns[node], rows[i]]
                    taken = first_exits[node] + np.uint64(value == value) + np.uint64(value > limits[node])
                    code = value if is_coded[node] & (value > 0) else 0.0
                    nodes[i] = exits[taken + np.uint64(np.int64(code))]
            kept = 0
            for i in range(count):
                row, node = rows[i], nodes[i]
                out[row], rows[np.uint64(kept)], nodes[np.uint64(kept)] = rules[node], row, node
                kept += rules[node] < 0
            count = kept
