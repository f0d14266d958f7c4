"""What it costs, in nats, to state a rule."""

import math

import numpy as np

from rulekit.backends.preparing.training import PreparedInMemory
from rulekit.engine.totals import Floats
from rulekit.learners.lists.cover_index import BinTest, BinTests

_FEW_ROWS = 200  # in fewer rows little can be proved, and a likely rule is more use than none
# Neighbouring thresholds pass much the same rows, so they are fewer chances than their number suggests.
_THRESHOLD_SHARE, _CATEGORY_SHARE = 0.5, 0.8
_REGRESSION_MARKUP = 1.4  # errors are seldom as even, or as normal, as the loss takes them to be


class MdlCost:
    """The more tests of a kind there are, the better the best looks by chance, and so the more each costs.

    `prices[column]` holds the price of naming the column; of a threshold, or of each category in a set; and
    of letting missing values pass.
    """

    def __init__(
        self, training: PreparedInMemory, penalty: float, observations: float, markups: Floats
    ) -> None:
        mappers, scale = training.mappers, penalty * math.sqrt(min(observations / _FEW_ROWS, 1))
        n_values = np.array([np.count_nonzero(np.bincount(codes)[1:]) for codes in training.codes]).clip(2)
        naming = np.full(len(mappers), math.log(len(mappers) + 1) + 1)
        threshold = math.log(2) + _THRESHOLD_SHARE * np.log(n_values - 1)
        value = np.where(mappers.ordered, threshold, _CATEGORY_SHARE * np.log(n_values))
        if training.target.classes:
            self._per_rule = scale
        else:
            scale *= _REGRESSION_MARKUP
            self._per_rule = 3 * scale  # a mean takes more stating than a class
        self.prices = (
            scale * markups[:, None] * np.column_stack([naming, value, np.full(len(mappers), math.log(2))])
        )
        self._prices: list[list[float]] = self.prices.tolist()

    def of_test(self, test: BinTest) -> float:
        naming, value, missing = self._prices[test.column]
        return naming + value * (len(test.members) + (test.cut > 0)) + missing * test.missing

    def of_rule(self, tests: BinTests) -> float:
        return self._per_rule + sum(map(self.of_test, tests))
