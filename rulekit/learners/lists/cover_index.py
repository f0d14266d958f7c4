"""The rows that the search works on, and the tests that it can put to them."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.backends.preparing.training import PreparedInMemory
from rulekit.engine.draft import starts_of
from rulekit.engine.totals import Floats, Ints, Mask

Bits = NDArray[np.uint64]

_CACHED_WORDS = 8_000_000


class BinTest(NamedTuple):
    """Passes the codes up to `cut` or those in `members`; if negated, all others. Code 0 is missing."""

    column: int
    negated: bool
    missing: bool
    cut: int = 0
    members: tuple[int, ...] = ()
    threshold: float | None = None  # once settled on the raw numbers, it stands in for `cut`

    def passes(self, width: int) -> Mask:
        """Whether each code passes."""
        named = np.zeros(width, bool)
        named[: self.cut + 1] = named[list(self.members)] = True
        named ^= self.negated
        named[0] = self.missing
        return named


BinTests = tuple[BinTest, ...]


def replaced(tests: BinTests, place: int, *new: BinTest) -> BinTests:
    """The tests with one of them replaced by others, or by none."""
    return (*tests[:place], *new, *tests[place + 1 :])


class CoverIndex:
    """Row r adds `amounts[r]` to the statistics that start at `slots[r]`."""

    def __init__(
        self, training: PreparedInMemory, slots: NDArray[np.uint16], amounts: Floats, n_stats: int
    ) -> None:
        self.training, self.mappers = training, training.mappers
        self.slots, self.amounts, self.n_stats = np.array(slots), np.array(amounts, order="C"), n_stats
        self.starts = starts_of(self.mappers.widths)
        self.everyone = packed(np.ones(len(slots), bool))
        self._passing: dict[BinTest, Bits] = {}

    @functools.cached_property
    def totals(self) -> Floats:
        """The statistics of all rows."""
        totals = np.bincount(self.slots, self.amounts[:, 0], self.n_stats).astype(float)
        totals[1 : self.amounts.shape[1]] += self.amounts[:, 1:].sum(axis=0)
        return totals

    @functools.cached_property
    def cells(self) -> NDArray[np.uint32]:
        """Of shape (row, column): each row's bin, numbered through all columns."""
        return np.add(self.training.codes.T, self.starts[:-1].astype(np.uint32), order="C")

    def numbers(self, column: int) -> Floats:
        """An ordered column's raw numbers, with NaN for missing."""
        mapper = self.mappers[column]
        return mapper.numbers(self.training.frame.get_column(mapper.column.name))

    def passing(self, test: BinTest) -> Bits:
        if (rows := self._passing.get(test)) is None:
            if len(self._passing) * len(self.everyone) > _CACHED_WORDS:
                self._passing.clear()
            codes = self.training.codes[test.column]
            if test.threshold is None:
                passes = test.passes(self.mappers.widths[test.column]).take(codes)
            else:
                up_to = self.numbers(test.column) <= test.threshold
                passes = np.where(codes, up_to != test.negated, test.missing)
            rows = self._passing[test] = packed(passes)
        return rows

    def cover(self, tests: BinTests) -> Bits:
        """The rows that pass all the tests."""
        rows = self.everyone
        for test in tests:
            rows = rows & self.passing(test)
        return rows

    def covers(self, rules: tuple[BinTests, ...]) -> Bits:
        """The cover of each rule, and then of the default."""
        return np.array([self.cover(tests) for tests in (*rules, ())])

    def unpacked(self, rows: Bits) -> Mask:
        return np.unpackbits(rows.view(np.uint8), count=len(self.slots), bitorder="little").view(bool)

    def first_matches(self, covers: Bits, rows: Ints) -> Ints:
        """The position of the first cover that holds each of `rows`."""
        positions, untaken = np.zeros(len(rows), np.int64), np.ones(len(rows), bool)
        for cover in covers[:-1]:
            untaken &= self.unpacked(~cover).take(rows)
            positions += untaken
        return positions


def packed(rows: Mask) -> Bits:
    words = np.zeros(-(-len(rows) // 64), np.uint64)
    bits = np.packbits(rows, bitorder="little")
    words.view(np.uint8)[: len(bits)] = bits
    return words
