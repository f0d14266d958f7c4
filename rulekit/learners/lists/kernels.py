"""The row loops of the search. A set of rows is an array of 64-bit words, one bit a row.

Row r adds `amounts[r]` to the statistics that start at `slots[r]`.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from rulekit.base.jit import kernel

Array = NDArray[Any]


@kernel
def tally(subsets: Array, covers: Array, slots: Array, amounts: Array, totals: Array) -> int:
    """Add each row of each subset to `totals[subset, rule]`, for the first rule that covers it.

    Returns the number of rows visited.
    """
    visited, n_amounts = 0, amounts.shape[1]
    for subset in range(len(subsets)):
        for word in range(subsets.shape[1]):
            left, rule = subsets[subset, word], 0
            while left:
                taken = left & covers[rule, word]
                left ^= taken
                while taken:
                    row = np.uint64(word * 64) + trailing_zeros(taken)
                    taken &= taken - np.uint64(1)
                    visited += 1
                    totals[subset, rule, slots[row]] += amounts[row, 0]
                    for stat in range(1, n_amounts):
                        totals[subset, rule, stat] += amounts[row, stat]
                rule += 1
    return visited


@kernel
def count_gains(
    position: int,
    passes: Array,
    covers: Array,
    losses: Array,
    slots: Array,
    amounts: Array,
    cells: Array,
    gains: Array,
) -> int:
    """Total, by cell, what rows gain from taking the rule at `position` instead of falling past it.

    `passes` holds the rows that pass each of the rule's tests. Rows that fail only test t go to `gains[t]`,
    and rows that fail none to `gains[-1]`. Returns the number of rows counted.
    """
    counted, n_amounts = 0, amounts.shape[1]
    for word in range(covers.shape[1]):
        near, failing = covers[-1, word], np.uint64(0)
        for rule in range(position):
            near &= ~covers[rule, word]
        for test in range(len(passes)):
            near &= passes[test, word] | ~failing
            failing |= ~passes[test, word]
        rule = position + 1
        while near:
            falling = near & covers[rule, word]
            near ^= falling
            for test in range(len(passes) + 1 if falling else 0):
                rows = falling & ~(passes[test, word] if test < len(passes) else failing)
                while rows:
                    row = np.uint64(word * 64) + trailing_zeros(rows)
                    rows &= rows - np.uint64(1)
                    counted += 1
                    gain = amounts[row, 0] * (losses[rule, slots[row]] - losses[position, slots[row]])
                    for stat in range(1, n_amounts):
                        gain += amounts[row, stat] * (losses[rule, stat] - losses[position, stat])
                    for column in range(cells.shape[1]):
                        gains[test, cells[row, column]] += gain
            rule += 1
    return counted


@kernel
def best_tests(gains: Array, starts: Array, ordered: Array, prices: Array, found: Array) -> None:
    """For each place in a rule, the test whose gain most exceeds its price.

    `gains` comes from `count_gains`, and leaves with its last row added to the others. Column c owns cells
    `starts[c]` to `starts[c + 1]`, the first for missing; `prices[c]` is as in `MdlCost`. A row of `found`
    gets the gain with no test, then the best test's net gain, its column, whether it is negated, and the
    last code up to its threshold.
    """
    last = len(gains) - 1
    for place in range(last + 1):
        total = 0.0
        for cell in range(gains.shape[1] if place < last else 0):
            gains[place, cell] += gains[last, cell]
        for cell in range(starts[1]):
            total += gains[place, cell]
        found[place, 0], found[place, 1] = total, -np.inf
        for column in range(len(ordered)):
            first, end, per_value = starts[column], starts[column + 1], prices[column, 1]
            missing = gains[place, first] - prices[column, 2]
            for negated in range(2):
                # A negated test gains the total, less the gain of what it names.
                sign, running, best, cut = 1 - 2 * negated, -per_value, 0.0, 0
                if ordered[column]:
                    for cell in range(first + 1, end - 1):
                        running += sign * gains[place, cell]
                        if running > best + 1e-9:
                            best, cut = running, cell - first
                else:
                    for cell in range(first + 1, end):
                        if sign * gains[place, cell] > per_value:
                            best += sign * gains[place, cell] - per_value
                best += negated * (total - gains[place, first]) + missing * (missing > 0) - prices[column, 0]
                if best > found[place, 1] + 1e-9:
                    found[place, 1], found[place, 2] = best, column
                    found[place, 3], found[place, 4] = negated, cut
