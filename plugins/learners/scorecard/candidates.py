"""The rules that the search may add: every single test, and a shortlist of conjunctions."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit import Floats

from .rows import Conjunction, Mask, Rows, Test

_CATEGORY_PRIOR = 1.0  # the weight that pulls a rare category's effect to the middle before they are ordered
_FREE_CATEGORIES = 4  # choosing among this many flatters a column about as much as choosing a threshold does
_CHANCE_A_CATEGORY = 0.4  # nats that each further category gives the best set by chance alone
_COLUMNS_A_PARENT, _SHORTLIST = 2, 40  # conjunctions are judged roughly first, and these few exactly
_NUDGES = (-4, -2, -1, 1, 2, 4)  # bins by which a conjunction's threshold may move in one step


@attrs.frozen(eq=False)
class Prefixes:
    """An order of each column's bins. Cell i stands for the test that passes them up to place i."""

    rows: Rows
    order: NDArray[Any]

    @classmethod
    def of(cls, rows: Rows, ordered: Mask, totals: Floats, weights: Floats, missing_last: bool) -> "Prefixes":
        """Categories go by their mean."""
        places = np.arange(len(totals), dtype=float)
        if missing_last:
            places[rows.starts[:-1]] = np.inf
        means = totals / (weights + _CATEGORY_PRIOR)
        return cls(rows, np.lexsort((np.where(ordered[rows.columns], places, means), rows.columns)))

    def totals(self, histograms: Floats) -> Floats:
        running = histograms[..., self.order].cumsum(axis=-1)
        before = running[..., self.rows.starts[:-1] - 1]
        before[..., 0] = 0
        totals: Floats = running - before[..., self.rows.columns]
        return totals

    def test(self, cell: int) -> Test:
        column = int(self.rows.columns[cell])
        first, end = self.rows.starts[column : column + 2]
        passing = np.zeros(end - first, bool)
        passing[self.order[first : cell + 1] - first] = True
        return Test(column, passing.tobytes())


def chance_gains(n_bins: NDArray[Any], ordered: Mask) -> Floats:
    """For each column, the nats that its best test gains on raw noise, beyond what any test does."""
    return np.where(ordered, 0, _CHANCE_A_CATEGORY * (n_bins - 1 - _FREE_CATEGORIES).clip(0))


def halves(rows: Rows, columns: Sequence[int]) -> list[Conjunction]:
    """Both halves of each column. An interaction may lie behind them, though they tell nothing alone."""
    weights = rows.weight_histogram(())
    found: list[Conjunction] = []
    for column in columns:
        shares = weights[rows.starts[column] : rows.starts[column + 1]].cumsum()
        last = abs(shares - shares[-1] / 2).argmin()
        test = Test(column, (np.arange(len(shares)) <= last).tobytes())
        found += [(test,), (test.opposite,)]
    return found


def parents_of(rules: Sequence[Conjunction], max_conditions: int) -> list[Conjunction]:
    """What a further test could be added to: each rule, each rule less a test, and each test either way."""
    found: list[Conjunction] = []
    for rule in rules:
        found += [rule, *_shorter(rule), *((side,) for test in rule for side in (test, test.opposite))]
    return [parent for parent in dict.fromkeys(found) if 0 < len(parent) < max_conditions]


def extensions(
    rows: Rows, parents: Sequence[Conjunction], residuals: Floats, ordered: Mask, charges: Floats
) -> list[Conjunction]:
    """Parents with one more test, chosen by how well it parts the weighted residuals of their rows."""
    found: list[tuple[float, Conjunction]] = []
    for parent in parents:
        weights, totals = rows.weight_histogram(parent), rows.histogram(parent, residuals)
        weight = weights[: rows.starts[1]].sum() + 1e-12
        totals -= weights * (totals[: rows.starts[1]].sum() / weight)
        prefixes = Prefixes.of(rows, ordered, totals, weights, missing_last=False)
        passed = prefixes.totals(weights)
        gains = (
            prefixes.totals(totals) ** 2 / (passed * (1 - passed / weight) + 1) / 2 - charges[rows.columns]
        )
        for column in np.argsort(-np.maximum.reduceat(gains, rows.starts[:-1]))[:_COLUMNS_A_PARENT]:
            cell = rows.starts[column] + gains[rows.starts[column] : rows.starts[column + 1]].argmax()
            test = prefixes.test(cell)
            found += [(gains[cell], tuple(sorted({*parent, side}))) for side in (test, test.opposite)]
    found.sort(key=lambda pair: -pair[0])
    return list(dict.fromkeys(rule for _, rule in found))[:_SHORTLIST]


def neighbours(rule: Conjunction, ordered: Mask) -> Iterator[Conjunction]:
    """A conjunction less a test, with a threshold moved, or with a test's missing values sent elsewhere."""
    yield from _shorter(rule)
    for place, test in enumerate(rule):
        if not ordered[test.column]:
            continue
        others, bins = (*rule[:place], *rule[place + 1 :]), test.bins
        variants = [np.append(~bins[0], bins[1:])]
        for edge in np.flatnonzero(bins[2:] != bins[1:-1]):
            lasts = [edge + nudge for nudge in _NUDGES if 0 <= edge + nudge < len(bins) - 2]
            variants += [np.append(bins[0], (np.arange(len(bins) - 1) <= last) == bins[1]) for last in lasts]
        for variant in variants:
            yield tuple(sorted({*others, Test(test.column, variant.tobytes())}))


def _shorter(rule: Conjunction) -> list[Conjunction]:
    return [(*rule[:place], *rule[place + 1 :]) for place in range(len(rule))] if len(rule) > 1 else []
