"""The rows as the search sees them: a weighted least-squares problem, with sets of rows held as bits."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from rulekit import Floats, kernel

Bits = NDArray[np.uint64]
Mask = NDArray[np.bool_]


class Test(NamedTuple):
    column: int
    passing: bytes  # for each bin, whether it passes

    @property
    def bins(self) -> Mask:
        return np.frombuffer(self.passing, bool)

    @property
    def opposite(self) -> "Test":
        return Test(self.column, (~self.bins).tobytes())


Conjunction = tuple[Test, ...]  # sorted; with no tests, it covers every row


class Rows:
    """Rows are sorted by weight, and the 64 of a word share their mean weight.

    The weight of any set of rows is then a count of bits. That is a close enough measure for the search, and
    the points are fitted afresh afterwards.
    """

    def __init__(self, bins: NDArray[Any], n_bins: NDArray[Any], weights: Floats, sizes: Floats) -> None:
        """`weights` are those of the least squares, and `sizes` those that a least support counts."""
        self._order = weights.argsort(kind="stable")
        words = np.arange(len(weights)) // 64
        self._word_weights = np.bincount(words, weights[self._order]) / np.bincount(words)
        self.weights: Floats = self._word_weights[words]
        self._shares = self.sorted(sizes) / sizes.sum()
        self._bins = bins.take(self._order, axis=1)
        self.starts = np.append(0, np.cumsum(n_bins))  # of each column's bins among all cells
        self.columns = np.arange(len(n_bins)).repeat(n_bins)  # of each cell
        self._cells = np.add(self._bins.T, self.starts[:-1].astype(np.uint32), order="C")
        self.cover = functools.cache(self._cover)
        self.weight_histogram = functools.cache(lambda rule: self.histogram(rule, self.weights))

    def sorted(self, values: Floats) -> Floats:
        """Values of the table's rows, in the order that is used here."""
        return values[self._order]

    def mask(self, rule: Conjunction) -> Mask:
        return np.unpackbits(
            self.cover(rule).view(np.uint8), count=len(self.weights), bitorder="little"
        ).view(bool)

    def histogram(self, rule: Conjunction, values: Floats) -> Floats:
        """The total of the values in each cell, over the rows that the rule covers."""
        totals = np.zeros(self.starts[-1])
        _add_covered(self.cover(rule), self._cells, values, totals)
        return totals

    def share(self, rule: Conjunction) -> float:
        return float(self.totals(self.cover(rule)[None], self._shares)[0])

    def totals(self, covers: Bits, values: Floats) -> Floats:
        totals = np.zeros(len(covers))
        _sum_covered(covers, values, totals)
        return totals

    def shared_weights(self, first: Bits, second: Bits) -> Floats:
        """The weight of the rows that each of the first covers shares with each of the second."""
        shared = np.zeros((len(first), len(second)))
        _weigh_shared(first, second, self._word_weights, shared)
        return shared

    def _cover(self, rule: Conjunction) -> Bits:
        if len(rule) > 1:
            return self.cover(rule[:-1]) & self.cover(rule[-1:])
        passes = rule[0].bins.take(self._bins[rule[0].column]) if rule else np.ones(len(self.weights), bool)
        words, bits = np.zeros(len(self._word_weights), np.uint64), np.packbits(passes, bitorder="little")
        words.view(np.uint8)[: len(bits)] = bits
        return words


@kernel
def _add_covered(cover: Bits, cells: NDArray[Any], values: Floats, totals: Floats) -> None:
    for word in range(len(cover)):
        left = cover[word]
        while left:
            row = np.uint64(word * 64) + trailing_zeros(left)
            left &= left - np.uint64(1)
            for column in range(cells.shape[1]):
                totals[cells[row, column]] += values[row]


@kernel
def _sum_covered(covers: Bits, values: Floats, totals: Floats) -> None:
    for rule in range(len(covers)):
        total = 0.0
        for word in range(covers.shape[1]):
            left = covers[rule, word]
            while left:
                total += values[np.uint64(word * 64) + trailing_zeros(left)]
                left &= left - np.uint64(1)
        totals[rule] = total


@kernel
def _weigh_shared(first: Bits, second: Bits, weights: Floats, shared: Floats) -> None:
    for i in range(len(first)):
        for j in range(len(second)):
            total = 0.0
            for word in range(len(weights)):
                left, count = first[i, word] & second[j, word], 0
                while left:  # compiled to one instruction
                    left &= left - np.uint64(1)
                    count += 1
                total += count * weights[word]
            shared[i, j] = total
