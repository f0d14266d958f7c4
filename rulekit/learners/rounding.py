"""Choose a plain threshold among those that are about as good as the best."""

import numpy as np

from rulekit.engine.bin_mappers import LARGEST, BinMappers
from rulekit.engine.thresholds import thresholds
from rulekit.engine.totals import Floats

_NOISE_SLACK = 0.001  # the share of what it gets wrong anyway that a threshold may give up to be plainer


def plain_thresholds(
    mappers: BinMappers,
    column: int,
    last_bin: int,
    numbers: Floats,
    gains: Floats,
    slack: float,
    exact_if_clean: bool = False,
) -> list[float]:
    """Thresholds for a cut after `last_bin`: the best first, and last one that moves no row.

    Rows with these `numbers` gain these amounts from being at or below the threshold.
    """
    values, groups = np.unique(numbers.clip(-LARGEST, LARGEST), return_inverse=True)
    by_value = np.bincount(groups, gains, len(values))
    kept = by_value.cumsum()[:-1]  # by a threshold in each gap between values
    edge = float(mappers[column].edges[last_bin - 1])
    now = int(values.searchsorted(edge, "right")) - 1
    if not 0 <= now < len(kept):
        return [edge]

    def plainest(first: int, last: int) -> float:
        return float(thresholds(mappers, np.array([column]), values[[first]], values[[last + 1]])[0])

    wrong = by_value.clip(0).sum() - kept.max()  # what even the best threshold loses
    slack = (min(slack, wrong) if exact_if_clean else slack) + _NOISE_SLACK * wrong
    good, best = np.flatnonzero(kept >= kept.max() - max(slack, 0)), kept.argmax()
    while True:
        number = plainest(good[0], good[-1])
        gap = values.searchsorted(number, "right") - 1
        if gap in good or len(good) == 1:
            return [number, plainest(now, now)]
        good = good[good < gap] if best < gap else good[good > gap]
