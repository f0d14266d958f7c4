"""How the training rows were spread over each tested column, to compare newer rows with.

The bins follow from the model's own tests, so a profile adds counts to a model, and no value of the data.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.model.checks import check_counts
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, OneOf
from rulekit.model.spelling import describe, spell_value
from rulekit.model.splits import CategorySplit, Split, ThresholdSplit
from rulekit.model.values import Reader

_MOST_BINS = 10  # besides missing and other values; the usual limits of PSI are for about so many
_MOST_SET_TESTS = 50  # later ones seldom part two categories that these leave together
_VALUES_NAMED = 3  # in the label of a bin


@attrs.frozen
class ColumnCounts:
    column: str
    bins: int  # their checksum, which tells when the model's tests have changed since
    counts: tuple[int, ...]  # each is worth so many unweighted rows

    def __attrs_post_init__(self) -> None:
        check_counts(list(self.counts))


@attrs.frozen
class Profile:
    columns: tuple[ColumnCounts, ...] = ()
    # The weight that is worth one unweighted row as evidence: the sum of squared weights over their sum.
    row_weight: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))

    def counts(self, bins: "Bins") -> tuple[int, ...] | None:
        key = (bins.column.name, bins.checksum, bins.size)
        return next((c.counts for c in self.columns if (c.column, c.bins, len(c.counts)) == key), None)


@attrs.frozen
class Bins:
    """Ranges up to each of the `limits`, or else `groups` of values; then all other values; then missing."""

    column: Column
    limits: tuple[Bound, ...] = ()
    groups: tuple[tuple[Value, ...], ...] = ()
    missing_group: int | None = None  # where missing values go, if not to the last bin

    @property
    def size(self) -> int:
        return len(self.limits or self.groups) + 2

    @property
    def checksum(self) -> int:
        limits = [(str(limit.value), limit.inclusive) for limit in self.limits]
        groups = [list(map(str, group)) for group in self.groups]
        return zlib.crc32(ascii((limits, groups, self.missing_group)).encode())

    @property
    def labels(self) -> list[str]:
        name = self.column.name
        if self.limits:
            lows = [None, *(Bound(limit.value, not limit.inclusive) for limit in self.limits)]
            ranges = (Interval(name, *ends) for ends in zip(lows, [*self.limits, None], strict=True))
            return [*(describe(one, self.column) for one in ranges), "missing"]
        labels = [
            ", ".join(map(spell_value, group[:_VALUES_NAMED]))
            + (f" and {len(group) - _VALUES_NAMED:,} more" if group[_VALUES_NAMED:] else "")
            + (" or missing" if position == self.missing_group else "")
            for position, group in enumerate(self.groups)
        ]
        return [*labels, "any other value" if labels else "any value", "missing"]

    def positions(self, series: pl.Series) -> NDArray[Any]:
        """The bin of each value."""
        name, other = self.column.name, self.size - 2
        members = tuple(value for group in self.groups for value in group)
        values = Reader(self.column, members).read(series)
        found = np.full(len(series), other, np.uint8)
        for limit in self.limits:
            found -= values.matches(Interval(name, high=limit))
        if members:
            coded = values.coded(members)
            assert coded.codes is not None
            bin_of_code = np.full(len(coded.codes) + 1, other, np.uint8)
            for position, group in enumerate(self.groups):
                bin_of_code[[coded.codes[value] for value in group]] = position
            found = bin_of_code[coded.array]
        missing = other + 1 if self.missing_group is None else self.missing_group
        found[values.matches(IsMissing(name, True))] = missing
        return found


def bins_of(inputs: Mapping[str, Column], tests: Iterable[Condition | Split]) -> list[Bins]:
    limits: dict[str, set[Bound]] = defaultdict(set)
    sets: dict[str, dict[OneOf | CategorySplit, None]] = defaultdict(dict)
    for test in tests:
        if isinstance(test, ThresholdSplit):
            limits[test.column].add(Bound(test.threshold, True))
        elif isinstance(test, Interval):
            below = test.low and Bound(test.low.value, not test.low.inclusive)
            limits[test.column].update(filter(None, (below, test.high)))
        elif isinstance(test, OneOf | CategorySplit) and len(sets[test.column]) < _MOST_SET_TESTS:
            sets[test.column][test] = None
    return [
        _ranges(column, limits[name]) if limits[name] else _groups(column, list(sets[name]))
        for name, column in inputs.items()
    ]


def profile_of(bins: Iterable[Bins], rows: Mapping[str, pl.Series], weights: NDArray[Any] | None) -> Profile:
    row_weight = 1.0 if weights is None else float(f"{(weights**2).sum() / weights.sum():.4g}")
    columns = []
    for one in bins:
        counts = np.bincount(one.positions(rows[one.column.name]), weights, one.size) / row_weight
        columns.append(ColumnCounts(one.column.name, one.checksum, tuple(map(round, counts.tolist()))))
    return Profile(tuple(columns), row_weight)


def _ranges(column: Column, limits: Iterable[Bound]) -> Bins:
    ordered = sorted(limits, key=lambda limit: (limit.value, limit.inclusive))
    if len(ordered) >= _MOST_BINS:
        ordered = [ordered[step * len(ordered) // _MOST_BINS] for step in range(1, _MOST_BINS)]
    return Bins(column, tuple(ordered))


def _groups(column: Column, tests: Sequence[OneOf | CategorySplit]) -> Bins:
    """Values that the tests treat alike share a bin. So do the spellings that training read as one value."""
    known: set[Any] = {*column.categories, *(value for test in tests for value in test.constants)}
    # Words such as N/A were counted as missing in training, and the tests treat them so.
    may_have_words = column.kind == "text" and column.missing_share > 0
    values = [*sorted(known), *([None] if may_have_words else [])]
    kinds = [0] * len(values)
    for test in tests:
        if max(kinds, default=0) + 1 >= _MOST_BINS:
            break
        branches, other = _branches(test)
        numbers: dict[tuple[int, int], int] = {}
        pairs = ((kind, branches.get(value, other)) for kind, value in zip(kinds, values, strict=True))
        kinds = [numbers.setdefault(pair, len(numbers)) for pair in pairs]
    groups: dict[int, list[Value]] = defaultdict(list)
    for kind, value in zip(kinds, values, strict=True):
        if value is not None:
            groups[kind % _MOST_BINS].append(value)
    missing = kinds[-1] % _MOST_BINS if may_have_words else None
    return Bins(column, (), tuple(map(tuple, groups.values())), missing if missing in groups else None)


def _branches(test: OneOf | CategorySplit) -> tuple[dict[Value | None, int], int]:
    """The branch of each named value and of None, and that of any other value."""
    if isinstance(test, OneOf):
        return {None: test.missing, **dict.fromkeys(test.values, not test.negated)}, test.negated
    named: dict[Value | None, int] = {
        value: branch for branch, group in enumerate(test.groups) for value in group
    }
    return {None: test.missing, **named}, test.unseen
