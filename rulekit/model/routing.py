"""Find the rule that each row takes."""

import math
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.threads import workers
from rulekit.model.conditions import Condition
from rulekit.model.rulemodel import RuleModel
from rulekit.model.splits import CategorySplit, Split
from rulekit.model.tree import Tree
from rulekit.model.values import Reader, Values, branch_of_each_code, get_column

if TYPE_CHECKING:
    from rulekit.model.walking import Walker

Indices = NDArray[np.intp]

_BLOCK_ROWS = 250_000  # fewer would stay in the cache, but each block pays for a visit to every node
_MANY_ROWS = 20_000
_ROWS_WORTH_NUMBA = 20_000_000  # NumPy routes these in about the time that Numba takes to load


class Router:
    def __init__(self, model: RuleModel) -> None:
        self._model = model
        self._readers = {name: Reader(column, model.constants[name]) for name, column in model.inputs.items()}
        self._first_tests: dict[int, Condition] = {}
        self._branches: dict[int, NDArray[Any]] = {}
        self._walkers: dict[tuple[pl.DataType, ...], Walker | None] = {}
        self._rows_routed = 0

    def positions(self, frame: pl.DataFrame) -> NDArray[np.uint32]:
        """For each row, the position of its rule among the model's rules."""
        positions = np.empty(frame.height, np.uint32)
        walker = self._walker(frame) if len(positions) >= _MANY_ROWS else None
        if len(positions) <= _BLOCK_ROWS:
            self._route(frame, positions, walker)
            return positions
        size = math.ceil(len(positions) / math.ceil(len(positions) / _BLOCK_ROWS))
        with workers() as pool:
            pool.map(
                lambda start: self._route(frame.slice(start, size), positions[start : start + size], walker),
                range(0, len(positions), size),
            )
        return positions

    def _walker(self, frame: pl.DataFrame) -> "Walker | None":
        """Compiled code, once Numba is loaded anyway or enough rows have come to pay for loading it."""
        self._rows_routed += frame.height
        worth_it = "rulekit.base.jit" in sys.modules or self._rows_routed >= _ROWS_WORTH_NUMBA
        if not (worth_it and isinstance(self._model, Tree) and self._readers):
            return None
        from rulekit.model.walking import Walker

        types = tuple(get_column(frame, name).dtype for name in self._readers)
        if types not in self._walkers:
            self._walkers[types] = Walker.of(self._model, self._read(frame.head(1)))
        return self._walkers[types]

    def _read(self, frame: pl.DataFrame) -> dict[str, Values]:
        return {name: reader.read(get_column(frame, name)) for name, reader in self._readers.items()}

    def _route(self, frame: pl.DataFrame, positions: NDArray[np.uint32], walker: "Walker | None") -> None:
        columns = self._read(frame)
        if walker:
            walker.route(columns, positions)
            return
        model, rows = self._model, np.arange(len(positions))
        for position, taken in (
            self._leaves(model, columns, rows) if isinstance(model, Tree) else self._matches(columns, rows)
        ):
            positions[taken] = position

    def _leaves(self, tree: Tree, columns: dict[str, Values], rows: Indices) -> Iterator[tuple[int, Indices]]:
        pending = [(0, rows)]
        while pending:
            position, rows = pending.pop()
            node = tree.nodes[position]
            if node.split is None:
                yield tree.leaf_ids[position] - 1, rows
                continue
            parts = self._divide(position, node.split, columns[node.split.column], rows)
            pending += [(child, part) for child, part in zip(node.children, parts, strict=True) if len(part)]

    def _divide(self, position: int, split: Split, values: Values, rows: Indices) -> list[Indices]:
        if isinstance(split, CategorySplit) and values.codes is not None:
            if position not in self._branches:
                self._branches[position] = branch_of_each_code(split, values.codes)
            branches = self._branches[position].take(values.array.take(rows))
            if values.nulls is not None:
                branches[values.nulls.take(rows)] = split.missing
            if split.n_branches > 2:
                ends = np.bincount(branches, minlength=split.n_branches).cumsum()
                return np.split(rows.take(branches.argsort(kind="stable")), ends[:-1])
            first = branches == 0
        elif split.n_branches > 2:
            return [rows[values.matches(condition, rows)] for condition in split.conditions()]
        else:
            if position not in self._first_tests:
                self._first_tests[position] = split.conditions()[0]
            first = values.matches(self._first_tests[position], rows)
        return [rows.compress(first), rows.compress(~first)]

    def _matches(self, columns: dict[str, Values], left: Indices) -> Iterator[tuple[int, Indices]]:
        *rules, _ = self._model.rule_list
        untaken = np.ones(len(left), bool)
        for position, rule in enumerate(rules):
            rows = left
            for condition in rule.conditions:
                if len(rows):
                    rows = rows.compress(columns[condition.column].matches(condition, rows))
            if len(rows):
                yield position, rows
                if len(rows) == len(left):
                    return
                untaken[rows] = False
                left = left.compress(untaken.take(left))
        yield len(rules), left
