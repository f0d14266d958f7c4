"""Bins that a database can find by arithmetic, which is several times faster than a search."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from rulekit.database.pushdown import Pushdown
from rulekit.engine.bin_mappers import LARGEST
from rulekit.engine.totals import Floats

_SPREADS = (0.25, 1, 4, 64)  # times the range between the quartiles
_UNEVENEST = 4  # times its fair share of the values, in one bin
_OFF_ROUND = 2**0.5 * 1e-7  # keeps edges off the round numbers that data favours
_SMALLEST, _LARGEST = 1e-100, 1e100  # between these, no engine reports an underflow or an overflow
_BINS_A_TAIL_EDGE = 16  # the share that memory gives each tail
_MOST_TAIL_EDGES = 15  # which four comparisons search
_FEWEST_BINS_WITH_TAILS = 64  # with fewer, none can be spared


@attrs.frozen(eq=False)
class Curve:
    """Bins of equal width along d / (|d| + spread), where d is the distance from `center`.

    These hold similar shares of most columns, skewed ones included. The two outer bins are cut further, since
    a few rows there may span most of the range.
    """

    center: float
    spread: float
    first: float  # where the first bin starts
    step: float
    bins: int
    low_tail: Floats = attrs.Factory(lambda: np.empty(0))
    high_tail: Floats = attrs.Factory(lambda: np.empty(0))

    @classmethod
    def through(cls, values: Floats, bins: int) -> Self | None:
        """The curve that shares out these sorted, distinct values most evenly, if any does so well."""
        values = values[abs(values) < _LARGEST]
        if len(values) < bins or bins < 3:
            return None
        least, low, middle, high, greatest = np.quantile(values, [0, 0.25, 0.5, 0.75, 1]).tolist()
        if high - low < max(_SMALLEST, 1e-9 * abs(middle)):
            return None
        spare = min(bins // _BINS_A_TAIL_EDGE, _MOST_TAIL_EDGES) if bins >= _FEWEST_BINS_WITH_TAILS else 0
        curves, bins = [], bins - 2 * spare
        for center in (middle, least, greatest):
            for spread in ((high - low) * times for times in _SPREADS):
                first, last = ((end - center) / (abs(end - center) + spread) for end in (least, greatest))
                if (step := (last - first) / bins) > 0:
                    curves.append(
                        cls(center + _OFF_ROUND * spread, spread, first + _OFF_ROUND * step, step, bins)
                    )
        heaviest = [np.bincount(curve.inner_edges.searchsorted(values)).max() for curve in curves]
        if min(heaviest) * bins > _UNEVENEST * len(values):
            return None
        curve = curves[np.argmin(heaviest)]
        inner = curve.inner_edges
        tails = values[values < inner[0]], values[values > inner[-1]][::-1]
        return attrs.evolve(curve, low_tail=_thinning(tails[0], spare), high_tail=_thinning(tails[1], spare))

    @property
    def inner_edges(self) -> Floats:
        heights = self.first + self.step * np.arange(1, self.bins)
        return self.center + self.spread * heights / (1 - abs(heights))

    @property
    def edges(self) -> Floats:
        return np.concatenate([self.low_tail, self.inner_edges, self.high_tail, [LARGEST]])

    def code(self, value: str, engine: Pushdown) -> str:
        number, edges, before = engine.number, self.inner_edges, len(self.low_tail)
        distance = f"({value} - {number(self.center)})"
        height = f"{distance} / (ABS({distance}) + {number(self.spread)})"
        start = number(1 + before - self.first / self.step)
        inner = engine.floor.format(f"{height} * {number(1 / self.step)} + {start}")
        low = searched(value, [number(edge) for edge in self.low_tail], 1)
        high = searched(value, [number(edge) for edge in self.high_tail], before + self.bins)
        first, last = number(edges[0]), number(edges[-1])
        arms = f"WHEN {value} <= {first} THEN {low} WHEN {value} <= {last} THEN {inner}"
        return f"CASE {arms} WHEN {value} IS NULL THEN 0 ELSE {high} END"


def searched(value: str, bounds: Sequence[str], first: int) -> str:
    """`first`, plus the number of sorted bounds below the value, found by halving."""
    if not bounds:
        return str(first)
    middle = len(bounds) // 2
    below = searched(value, bounds[:middle], first)
    above = searched(value, bounds[middle + 1 :], first + middle + 1)
    return f"CASE WHEN {value} <= {bounds[middle]} THEN {below} ELSE {above} END"


def _thinning(tail: Floats, count: int) -> Floats:
    """Values of a tail, given from its outer end, with ever fewer rows between them towards that end."""
    if len(tail) < 2:
        return tail[:0]
    return np.unique(tail[np.geomspace(1, len(tail), count, endpoint=False).astype(int)])
