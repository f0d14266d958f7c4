"""Work out from the conditions alone which rules can never fire, and which rows no rule takes.

A column's constants cut its values into a few cells. A set of cells is a bit mask, and so is a set of rules.
"""

import bisect
import functools
import itertools
import operator
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, OneOf
from rulekit.model.rulemodel import RuleModel

Box = dict[str, int]  # the cells of each column that some rows may lie in; any, for a column not named

# The question is NP-hard, so a search gives up after this many steps and assumes that such rows exist.
_STEPS_A_RULE, _STEPS_TO_START = 200, 20_000
_SMALLEST_STEP: dict[str, Any] = {"integer": 1, "date": timedelta(days=1)}


class _Cells:
    """The gaps around the constants and the constants themselves, by turns; then missing.

    Text has no order, so there the first gap stands for every other value, and no other gap is used.
    """

    def __init__(self, column: Column, constants: tuple[Value, ...]) -> None:
        self._column = column
        self._constants: list[Any] = [False, True] if column.kind == "boolean" else list(constants)
        self._missing = 2 << 2 * len(self._constants)
        self.all = 2 * self._missing - 1
        if not column.ordered:
            self.all = self._missing | sum(map(self._cell, self._constants)) | (column.kind == "text")
        # Nothing lies between 3 and 4 in a column of integers, unless it arrives as floats.
        self.typical = self.all - sum(
            self._cell(low) << 1
            for low, high in itertools.pairwise(self._constants)
            if column.kind in _SMALLEST_STEP and high - low == _SMALLEST_STEP[column.kind]
        )

    def of(self, condition: Condition) -> int:
        present = self.all - self._missing
        if isinstance(condition, IsMissing):
            return self._missing if condition.missing else present
        if isinstance(condition, OneOf):
            named = sum(map(self._cell, set(condition.values)))
            present = present - named if condition.negated else named
        else:
            if low := condition.low:
                present &= -(self._cell(low.value) << (not low.inclusive))
            if high := condition.high:
                present &= (self._cell(high.value) << high.inclusive) - 1
        return present | self._missing * condition.missing

    def example(self, cells: int) -> Condition:
        """A condition that only values in `cells` meet."""
        name, first = self._column.name, _lowest_bit(cells)
        if cells == self._missing or not self._constants:
            return IsMissing(name, cells == self._missing)
        if not self._column.ordered:
            return OneOf(name, (self._constants[first // 2],) if first else tuple(self._constants), not first)
        last = _lowest_bit((~cells | self._missing) & -(1 << first)) - 1
        low = Bound(self._constants[(first - 1) // 2], first % 2 == 1) if first else None
        high = Bound(self._constants[last // 2], last % 2 == 1) if last < 2 * len(self._constants) else None
        return Interval(name, low, high) if low or high else IsMissing(name, False)

    def _cell(self, constant: Value) -> int:
        return 2 << 2 * bisect.bisect_left(self._constants, constant)


class Coverage:
    def __init__(self, model: RuleModel) -> None:
        self._cells = {name: _Cells(column, model.constants[name]) for name, column in model.inputs.items()}
        self._boxes: list[Box] = []
        self._rules_with: dict[str, dict[int, int]] = {name: {} for name in self._cells}
        for position, rule in enumerate(model.rule_list):
            box: Box = {}
            for test in rule.conditions:
                box[test.column] = box.get(test.column, -1) & self._cells[test.column].of(test)
            self._boxes.append(box)
            for name, cells in box.items():
                self._rules_with[name][cells] = self._rules_with[name].get(cells, 0) | 1 << position
        self._avoiding = functools.cache(self._find_avoiding)
        self._steps = 0

    def gap(self) -> list[Condition] | None:
        """Conditions on some rows that meet no rule, or None. Empty if the search gave up."""
        self._steps = _STEPS_TO_START + _STEPS_A_RULE * len(self._boxes)
        box = self._uncovered({}, len(self._boxes))
        return None if box is None else [self._cells[name].example(cells) for name, cells in box.items()]

    def dead_rules(self) -> Iterator[tuple[int, bool]]:
        """The position of each rule that can never fire, and whether that is by contradicting itself."""
        self._steps = _STEPS_TO_START
        for position, box in enumerate(self._boxes):
            self._steps += _STEPS_A_RULE
            typical = {name: cells & self._cells[name].typical for name, cells in box.items()}
            if not all(typical.values()):
                yield position, True
            elif self._uncovered(typical, position) is None:
                yield position, False

    def _uncovered(self, start: Box, n_rules: int) -> Box | None:
        """A part of `start` that none of the first `n_rules` touches."""
        rules = (1 << n_rules) - 1
        for name, cells in start.items():
            rules &= ~self._avoiding(name, cells)
        pending = [(start, rules)]
        while pending:
            box, rules = pending.pop()
            if not rules or self._steps <= 0:
                return {} if rules else box
            self._steps -= 1
            # Cut the box along the edge of its first rule that leaves the fewest rules on both sides.
            cuts = []
            for name, cells in self._boxes[_lowest_bit(rules)].items():
                whole = box.get(name, self._cells[name].all)
                if whole & ~cells:
                    parts = (whole & cells, whole & ~cells)
                    cuts.append([(name, part, rules & ~self._avoiding(name, part)) for part in parts])
            cut = min(cuts, key=lambda sides: sum(side[2].bit_count() for side in sides), default=[])
            pending += [({**box, name: part}, left) for name, part, left in cut if part]
        return None

    def _find_avoiding(self, name: str, cells: int) -> int:
        """The rules that no value in `cells` meets."""
        apart = (rules for others, rules in self._rules_with[name].items() if not others & cells)
        return functools.reduce(operator.or_, apart, 0)


def _lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1
