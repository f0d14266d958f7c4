"""A column's possible values, cut into segments within which neither model tells two values apart.

A set of segments is a bit mask, whose highest bit is for missing. Each segment has an example, and a model's
own routing says which examples meet a condition. So a comparison cannot drift from what `predict` does.
"""

import abc
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from rulekit.evaluation.diffing.scales import FloatScale, Tick, WholeScale
from rulekit.model.base import Model
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, OneOf, one_of
from rulekit.model.regions import lowest_bit
from rulekit.model.values import Reader, Values


def runs(mask: int) -> Iterator[tuple[int, int]]:
    """The first and last segment of each unbroken stretch."""
    while mask:
        first = lowest_bit(mask)
        mask += 1 << first
        end = lowest_bit(mask)
        mask -= 1 << end
        yield first, end - 1


class Axis(abc.ABC):
    def __init__(self, column: Column, present: pl.Series, models: Sequence[Model]) -> None:
        self.column, self._models = column, models
        self.examples = present.extend_constant(None, 1)
        self.missing = 1 << len(present)
        self.all = 2 * self.missing - 1
        self._values: dict[int, Values] = {}
        self._masks: dict[tuple[int, Condition], int] = {}

    def meeting(self, side: int, condition: Condition) -> int:
        """The segments that meet a condition of the old model (side 0) or the new one (side 1)."""
        if (mask := self._masks.get((side, condition))) is None:
            if side not in self._values:
                self._values[side] = self._read(self._models[side])
            bits = np.packbits(self._values[side].matches(condition), bitorder="little")
            mask = self._masks[side, condition] = int.from_bytes(bits.tobytes(), "little")
        return mask

    def as_input(self, values: pl.Series, model: Model) -> pl.Series:
        """Some of the examples, in a type that the model takes."""
        own = model.inputs[self.column.name]
        if not (model.constants[own.name] or own.missing_codes):
            return self._stand_ins(own).gather(values.is_null().cast(pl.UInt32))
        return values.cast(pl.Int64) if values.dtype == pl.Boolean and own.kind != "boolean" else values

    @abc.abstractmethod
    def conditions(self, mask: int) -> tuple[list[Condition], list[Condition]]:
        """The segments are the values that meet all of the first conditions, and none of the second."""

    def stretches(self, mask: int) -> int:
        """How many ranges it takes to say the mask."""
        return 1

    def _read(self, model: Model) -> Values:
        name = self.column.name
        return Reader(model.inputs[name], model.constants[name]).read(self.as_input(self.examples, model))

    @staticmethod
    def _stand_ins(column: Column) -> pl.Series:
        """Any value, and then a null."""
        return pl.Series([0, None]).cast(pl.String if column.kind == "text" else column.dtype)


class CategoryAxis(Axis):
    """A segment for each value that a model names and, for text, a last one for all the others."""

    def __init__(self, column: Column, models: Sequence[Model]) -> None:
        self._named: list[Any] = [False, True]
        values = self._named
        if column.kind == "text":
            named = {value for model in models for value in model.constants.get(column.name, ())}
            self._named = sorted(named)
            unseen = (f"other{number or ''}" for number in itertools.count())
            others = itertools.chain(column.categories, unseen)
            values = [*self._named, next(value for value in others if value not in named)]
        super().__init__(column, pl.Series(values, dtype=column.dtype), models)

    def conditions(self, mask: int) -> tuple[list[Condition], list[Condition]]:
        present = self.missing - 1
        negated = bool(mask & 1 << len(self._named) & present) or mask & present == present
        values = [value for at, value in enumerate(self._named) if bool(mask >> at & 1) != negated]
        condition = one_of(self.column.name, values, negated, bool(mask & self.missing))
        return [condition] if condition else [], []


class OrderedAxis(Axis):
    """A segment from each cut to the next, less the missing codes that both models share."""

    def __init__(self, column: Column, models: Sequence[Model], tests: Sequence[Condition]) -> None:
        scale = self._scale = FloatScale() if column.kind == "float" else WholeScale(column)
        codes = [model.inputs[column.name].missing_codes for model in models if column.name in model.inputs]
        # By the tick at which a segment starts: whether the constant that cuts there lies below it.
        self._cuts: dict[Tick, bool] = {}
        for constant, above in _cuts(tests, codes):
            if scale.least < (tick := scale.first(constant, above)) <= scale.greatest:
                self._cuts.setdefault(tick, above)
        starts = sorted(self._cuts)
        shared = set.intersection(
            *({(scale.first(code, False), scale.first(code, True)) for code in own} for own in codes)
        )
        self._ranges = [
            (start, scale.greatest if end is None else scale.before(end))
            for start, end in itertools.pairwise([scale.least, *starts, None])
            if (start, end) not in shared
        ]
        super().__init__(column, scale.series([self._example(*ends) for ends in self._ranges]), models)

    def conditions(self, mask: int) -> tuple[list[Condition], list[Condition]]:
        name, missing, present = self.column.name, bool(mask & self.missing), mask & (self.missing - 1)
        if not present:
            return [IsMissing(name)], []
        first, last = lowest_bit(present), present.bit_length() - 1
        gaps = list(runs((2 << last) - (1 << first) - present))
        if gaps or first == last:
            points = [self._point(at) for start, end in runs(present) for at in range(start, end + 1)]
            if None not in points:
                return [OneOf(name, tuple(one for one in points if one is not None), False, missing)], []
        span = self._interval(first, last, missing)
        wanted: list[Condition] = [span] if span.size else []
        left_out = {gap: self._point(gap[0]) if gap[0] == gap[1] else None for gap in gaps}
        if values := tuple(value for value in left_out.values() if value is not None):
            wanted.append(OneOf(name, values, True, missing))
        if not (wanted or missing):
            wanted.append(IsMissing(name, False))
        return wanted, [self._interval(*gap, False) for gap, value in left_out.items() if value is None]

    def stretches(self, mask: int) -> int:
        present = mask & (self.missing - 1)
        return (present & ~(present << 1)).bit_count()

    def _point(self, segment: int) -> Value | None:
        low, high = self._ranges[segment]
        return self._scale.value(low) if low == high and low in self._cuts else None

    def _interval(self, first: int, last: int, missing: bool) -> Interval:
        low = self._bound(self._ranges[first][0], True) if first else None
        high = self._bound(self._ranges[last + 1][0], False) if last + 1 < len(self._ranges) else None
        return Interval(self.column.name, low, high, missing)

    def _bound(self, cut: Tick, is_low: bool) -> Bound:
        """In the words of the constant that made the cut."""
        above = self._cuts[cut]
        return Bound(self._scale.value(self._scale.before(cut) if above else cut), inclusive=above != is_low)

    def _example(self, low: Tick, high: Tick) -> Tick:
        """A constant if the segment has one, since a reader can find that in the rules."""
        if self._cuts.get(low) is False:
            return low
        if high < self._scale.greatest and self._cuts.get(self._scale.after(high)):
            return high
        return self._scale.inside(low, high)


def _cuts(tests: Sequence[Condition], codes: Sequence[Sequence[Value]]) -> Iterator[tuple[Value, bool]]:
    """Each constant at which a test changes its answer, and whether it does so just above it."""
    points = [code for own in codes for code in own]
    for test in tests:
        if isinstance(test, Interval):
            if test.low:
                yield test.low.value, not test.low.inclusive
            if test.high:
                yield test.high.value, test.high.inclusive
        else:
            points += test.constants
    yield from itertools.product(points, (False, True))
