"""Tests on one column. Each is true or false for every value: `missing` says which, for null and NaN."""

from collections.abc import Iterable
from typing import Any

import attrs

from rulekit.model.columns import Value


@attrs.frozen
class Bound:
    value: Value
    inclusive: bool


@attrs.frozen
class Interval:
    """The value lies between the bounds, of which at least one is given."""

    column: str
    low: Bound | None = None
    high: Bound | None = None
    missing: bool = False

    @property
    def size(self) -> int:
        return (self.low is not None) + (self.high is not None)

    @property
    def constants(self) -> tuple[Value, ...]:
        return tuple(bound.value for bound in (self.low, self.high) if bound)

    def contains(self, value: Any) -> bool:
        low, high = self.low, self.high
        return (low is None or value > low.value or (low.inclusive and value == low.value)) and (
            high is None or value < high.value or (high.inclusive and value == high.value)
        )


@attrs.frozen
class OneOf:
    """The value is among `values` (never empty) or, if negated, is any other, unseen ones included."""

    column: str
    values: tuple[Value, ...]
    negated: bool = False
    missing: bool = False

    size = 1

    @property
    def constants(self) -> tuple[Value, ...]:
        return self.values


@attrs.frozen
class IsMissing:
    """The value is missing or, with `missing=False`, is present."""

    column: str
    missing: bool = True

    size = 1
    constants = ()


Condition = Interval | OneOf | IsMissing


def one_of(column: str, values: Iterable[Value], negated: bool, missing: bool) -> Condition | None:
    """The plainest condition for a set that may be empty. None if it is the same for every row."""
    if members := tuple(values):
        return OneOf(column, members, negated, missing)
    return IsMissing(column, missing) if negated != missing else None


def opposites(condition: Condition) -> list[Condition]:
    """Conditions of which a value meets one just where it fails this one. A range has one for each bound."""
    name, missing = condition.column, not condition.missing
    if isinstance(condition, IsMissing):
        return [IsMissing(name, missing)]
    if isinstance(condition, OneOf):
        return [OneOf(name, condition.values, not condition.negated, missing)]
    low, high = condition.low, condition.high
    sides: list[Condition] = []
    if low:
        sides.append(Interval(name, high=Bound(low.value, not low.inclusive), missing=missing and not high))
    if high:
        sides.append(Interval(name, low=Bound(high.value, not high.inclusive), missing=missing))
    return sides


def narrowed(conditions: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """`conditions` and `new`, with tests on one column merged into one range or set where they can be."""
    for position, old in enumerate(conditions):
        if old.column == new.column and (both := _both(old, new)):
            return (*conditions[:position], both, *conditions[position + 1 :])
    return (*conditions, new)


def merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """All the conditions, with those on one column merged."""
    found: tuple[Condition, ...] = ()
    for condition in conditions:
        found = narrowed(found, condition)
    return found


def _both(first: Condition, second: Condition) -> Condition | None:
    """One condition that means both; None where there is none, as for a contradiction."""
    missing = first.missing and second.missing
    if isinstance(first, IsMissing):
        first, second = second, first
    if isinstance(second, IsMissing):
        if second.missing:
            return second if missing else None
        return None if first == IsMissing(first.column) else attrs.evolve(first, missing=False)
    if isinstance(first, Interval) and isinstance(second, Interval):
        lows = [bound for bound in (first.low, second.low) if bound]
        highs = [bound for bound in (first.high, second.high) if bound]
        low = max(lows, key=lambda bound: (bound.value, not bound.inclusive), default=None)
        high = min(highs, key=lambda bound: (bound.value, bound.inclusive), default=None)
        overlap = Interval(first.column, low, high, missing)
        return IsMissing(first.column) if missing and is_empty(overlap) else overlap
    if isinstance(first, OneOf) and isinstance(second, OneOf):
        if first.negated and second.negated:
            return OneOf(first.column, tuple(sorted({*first.values, *second.values})), True, missing)
        kept, other = (second, first) if first.negated else (first, second)
        others = set(other.values)
        return one_of(kept.column, (v for v in kept.values if (v in others) != other.negated), False, missing)
    return None


def is_empty(interval: Interval) -> bool:
    if interval.low is None or interval.high is None:
        return False
    low: Any = interval.low.value
    return bool(low >= interval.high.value) and not interval.contains(low)
