"""What it costs, in nats, to state a rule: its part of the minimum description length (MDL)."""

import functools
import math
from typing import Self

import attrs
import numpy as np

from rulekit.engine.totals import Floats
from rulekit.learners.binned import BinnedTable
from rulekit.learners.lists.cover_index import BinTest, BinTests

TYPICAL_PRICE = 6.0  # of a condition, among twenty columns
# Neighbouring thresholds pass much the same rows, so they are fewer chances than their number suggests.
_THRESHOLD_SHARE, _CATEGORY_SHARE = 0.5, 0.8
_PER_CLASS, _PER_MEAN = 1, 3  # a mean takes more stating than a class


@attrs.frozen(eq=False)
class MdlCost:
    """The more tests of a kind there are, the better the best looks by chance, and so the more each costs."""

    # For each column, the price of naming it; of a threshold, or of each category in a set; and of letting
    # missing values pass.
    prices: Floats
    per_rule: float

    @classmethod
    def of(cls, table: BinnedTable) -> Self:
        n_columns = len(table.features)
        n_values = np.array([np.count_nonzero(np.bincount(bins)[1:]) for bins in table.bins]).clip(2)
        naming = np.full(n_columns, math.log(n_columns + 1) + 1)
        threshold = math.log(2) + _THRESHOLD_SHARE * np.log(n_values - 1)
        value = np.where(table.ordered, threshold, _CATEGORY_SHARE * np.log(n_values))
        prices = np.column_stack([naming, value, np.full(n_columns, math.log(2))])
        return cls(
            prices * table.evidence.design_effects[:, None], _PER_CLASS if table.classes else _PER_MEAN
        )

    def scaled(self, factor: float) -> Self:
        return type(self)(factor * self.prices, factor * self.per_rule)

    def of_test(self, test: BinTest) -> float:
        naming, value, missing = self._listed[test.column]
        return naming + value * (len(test.members) + (test.cut > 0)) + missing * test.missing

    def of_rule(self, tests: BinTests) -> float:
        return self.per_rule + sum(map(self.of_test, tests))

    @functools.cached_property
    def _listed(self) -> list[list[float]]:
        """Plain floats are quicker to add than NumPy's."""
        listed: list[list[float]] = self.prices.tolist()
        return listed
