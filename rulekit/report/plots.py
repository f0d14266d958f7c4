"""Line charts with axes. templates/report/plot.jinja draws them as SVG."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, Self

import attrs

_TICKS = 7  # at most about so many steps on an axis, which a phone can still label


@attrs.frozen
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_log: bool = False  # of one more than the value, so that it can show 0

    @classmethod
    def around(
        cls, title: str, values: Iterable[float], label: Callable[[float], str], whole: bool = False
    ) -> Self:
        """From round number to round number. With `whole`, no tick lies between whole numbers."""
        numbers = [value for value in values if math.isfinite(value)] or [0]
        low, high = min(numbers), max(numbers)
        rough = max((high - low or abs(high) or 1) / _TICKS, 1 if whole else abs(high) * 1e-9)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
        first = math.floor(round(low / step, 6))
        last = max(math.ceil(round(high / step, 6)), first + 1)
        ticks = [number * step for number in range(first, last + 1)]
        return cls(title, ticks[0], ticks[-1], [(tick, label(tick)) for tick in ticks])

    @classmethod
    def logarithmic(cls, title: str, greatest: float) -> Self:
        ticks = [0]
        for tick in (factor * 10**power for power in itertools.count() for factor in (1, 3)):
            ticks.append(tick)
            if tick >= greatest:
                break
        return cls(title, 0, ticks[-1], [(tick, f"{tick:,}") for tick in ticks], is_log=True)

    def place(self, value: float) -> float:
        """From 0 at the low end to 1 at the high one."""
        if self.is_log:
            return math.log1p(value) / math.log1p(self.high)
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


@attrs.frozen
class Point:
    x: float
    y: float
    label: str = ""  # written beside it
    title: str = ""  # shown on hovering
    interval: tuple[float, float] | None = None  # of y


@attrs.frozen
class Series:
    name: str  # in the legend, if it has one
    points: Sequence[Point]
    style: Literal["line", "area", "dots", "joined dots", "guide"] = "line"
    colour: int = 0


@attrs.frozen
class Plot:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]


def points_of(xs: Iterable[float], ys: Iterable[float]) -> list[Point]:
    return [Point(x, y) for x, y in zip(xs, ys, strict=True)]
