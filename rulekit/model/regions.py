"""Sets of rows, worked out from conditions alone.

A column's constants cut its values into a few segments, and no condition tells two values of a segment apart.
A set of segments is a bit mask. A region has one for each column that it restricts.
"""

import bisect
import itertools
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, OneOf

Region = dict[str, int]

_SMALLEST_STEP: dict[str, Any] = {"integer": 1, "date": timedelta(days=1)}


class Domain:
    """All possible rows, cut at some constants. To compare two models, give it the constants of both."""

    def __init__(self, columns: Mapping[str, Column], constants: Mapping[str, Iterable[Value]]) -> None:
        self._segments = {name: _Segments(column, constants[name]) for name, column in columns.items()}

    def region(self, conditions: Iterable[Condition]) -> Region:
        """The rows that meet all the conditions."""
        region: Region = {}
        for condition in conditions:
            name = condition.column
            region[name] = self.segments(region, name) & self._segments[name].meeting(condition)
        return region

    def segments(self, region: Region, name: str) -> int:
        """Those of one column that the region's rows may lie in."""
        return region.get(name, self._segments[name].all)

    def occupied(self, region: Region) -> Region | None:
        """The region less the segments that hold no value of their column's type. None if it is empty."""
        kept = {name: mask & self._segments[name].occupied for name, mask in region.items()}
        return kept if all(kept.values()) else None

    def example(self, region: Region) -> list[Condition]:
        """Conditions that only rows of the region meet."""
        return [self._segments[name].example(mask) for name, mask in region.items()]


class _Segments:
    """The gaps around the constants and the constants themselves, by turns; then missing.

    Text has no order, so there the first gap stands for every other value, and no other gap is used.
    """

    def __init__(self, column: Column, constants: Iterable[Value]) -> None:
        self._column = column
        self._constants: list[Any] = [False, True] if column.kind == "boolean" else sorted(set(constants))
        self._missing = 2 << 2 * len(self._constants)
        self.all = 2 * self._missing - 1
        if not column.ordered:
            self.all = self._missing | sum(map(self._segment, self._constants)) | (column.kind == "text")
        # Nothing lies between 3 and 4 in a column of integers, unless it arrives as floats.
        self.occupied = self.all - sum(
            self._segment(low) << 1
            for low, high in itertools.pairwise(self._constants)
            if column.kind in _SMALLEST_STEP and high - low == _SMALLEST_STEP[column.kind]
        )

    def meeting(self, condition: Condition) -> int:
        present = self.all - self._missing
        if isinstance(condition, IsMissing):
            return self._missing if condition.missing else present
        if isinstance(condition, OneOf):
            named = sum(map(self._segment, set(condition.values)))
            present = present - named if condition.negated else named
        else:
            if low := condition.low:
                present &= -(self._segment(low.value) << (not low.inclusive))
            if high := condition.high:
                present &= (self._segment(high.value) << high.inclusive) - 1
        return present | self._missing * condition.missing

    def example(self, mask: int) -> Condition:
        """A condition that only values in `mask` meet."""
        name, first = self._column.name, lowest_bit(mask)
        if mask == self._missing or not self._constants:
            return IsMissing(name, mask == self._missing)
        if not self._column.ordered:
            return OneOf(name, (self._constants[first // 2],) if first else tuple(self._constants), not first)
        last = lowest_bit((~mask | self._missing) & -(1 << first)) - 1
        low = Bound(self._constants[(first - 1) // 2], first % 2 == 1) if first else None
        high = Bound(self._constants[last // 2], last % 2 == 1) if last < 2 * len(self._constants) else None
        return Interval(name, low, high) if low or high else IsMissing(name, False)

    def _segment(self, constant: Value) -> int:
        return 2 << 2 * bisect.bisect_left(self._constants, constant)


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1
