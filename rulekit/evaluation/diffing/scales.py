"""The values that an ordered column can hold, as steps that can be counted."""

import math
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

import polars as pl

from rulekit.model.columns import Column, Value

Tick = Any  # a float in a column of floats, and otherwise the whole number that Polars stores

_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_MICROSECOND, _DAY = timedelta(microseconds=1), timedelta(days=1)
_FLOAT_DIGITS = 17


class FloatScale:
    least, greatest = -math.inf, math.inf

    def first(self, constant: Any, above: bool) -> Tick:
        """The least value that is at or, with `above`, beyond a constant of either model."""
        return math.nextafter(float(constant), math.inf) if above else float(constant)

    def before(self, tick: Tick) -> Tick:
        return math.nextafter(tick, -math.inf)

    def after(self, tick: Tick) -> Tick:
        return math.nextafter(tick, math.inf)

    def value(self, tick: Tick) -> Value:
        return float(tick)

    def inside(self, low: Tick, high: Tick) -> Tick:
        """A value in the closed range, with few digits."""
        if low <= 0 <= high:
            return 0.0
        near, far = (low, high) if low > 0 else (high, low)
        if math.isinf(far):
            far = math.copysign(min(2 * abs(near) + 2, sys.float_info.max), far)
        rounded = (float(f"{near / 2 + far / 2:.{digits}e}") for digits in range(_FLOAT_DIGITS))
        return next((value for value in rounded if low <= value <= high and math.isfinite(value)), near)

    def series(self, ticks: list[Tick]) -> pl.Series:
        return pl.Series(ticks, dtype=pl.Float64)


class WholeScale:
    """Integers, decimals, dates and times."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._epoch = datetime(1970, 1, 1, tzinfo=UTC if column.time_zone else None)
        self._per_unit = 10 ** (column.scale or 0)
        if column.kind == "integer":
            size = 2 ** int(column.type.rpartition("Int")[2])
            self.least = 0 if column.type.startswith("U") else -size // 2
            self.greatest = self.least + size - 1
        elif column.kind == "decimal":
            self.least, self.greatest = 1 - 10**38, 10**38 - 1
        else:
            zone = self._epoch.tzinfo
            ends = (datetime.min.replace(tzinfo=zone), datetime.max.replace(tzinfo=zone))
            least, greatest = (math.floor(self._position(end)) for end in ends)
            self.least, self.greatest = max(least, 1 - 2**63), min(greatest, 2**63 - 1)

    def first(self, constant: Any, above: bool) -> Tick:
        """The least value that is at or, with `above`, beyond a constant of either model."""
        if type(constant) is date:  # a model of dates drops the time of day
            midnight = datetime.combine(constant, self._epoch.timetz())
            return math.ceil(self._position(midnight) + above * self._ticks_in(_DAY))
        if isinstance(constant, float) and self._column.kind == "decimal":
            return self._first_when_rounded(constant, above)
        position = self._position(constant)
        return math.floor(position) + 1 if above else math.ceil(position)

    def before(self, tick: Tick) -> Tick:
        return tick - 1

    def after(self, tick: Tick) -> Tick:
        return tick + 1

    def value(self, tick: Tick) -> Value:
        if self._column.kind == "integer":
            return int(tick)
        if self._column.kind == "decimal":
            return Decimal(f"{tick}e-{self._column.scale or 0}")
        moment: datetime = self._epoch + _MICROSECOND * math.floor(tick / self._ticks_in(_MICROSECOND))
        return moment.date() if self._column.kind == "date" else moment

    def inside(self, low: Tick, high: Tick) -> Tick:
        """A value in the closed range, near the constants that bound it."""
        if low == self.least:
            return 0 if high == self.greatest else high
        return low

    def series(self, ticks: list[Tick]) -> pl.Series:
        if self._column.kind == "datetime":  # Python has no nanoseconds
            return pl.Series(ticks, dtype=pl.Int64).cast(self._column.dtype)
        return pl.Series([self.value(tick) for tick in ticks], dtype=self._column.dtype)

    def _position(self, constant: Any) -> Fraction:
        if isinstance(constant, datetime):
            return self._ticks_in(constant - self._epoch)
        return Fraction(constant) * int(self._per_unit)

    def _ticks_in(self, span: timedelta) -> Fraction:
        seconds = Fraction(span // _MICROSECOND, 10**6)
        if self._column.kind == "date":
            return seconds / int(_DAY.total_seconds())
        return seconds * _TICKS_A_SECOND[self._column.time_unit or "us"]

    def _first_when_rounded(self, constant: float, above: bool) -> Tick:
        """A model of floats rounds a decimal to the nearest float before it compares."""
        if abs(constant) > self.greatest:
            return math.floor(self._position(constant))
        neighbour = math.nextafter(constant, math.inf if above else -math.inf)
        tick = math.floor((self._position(constant) + self._position(neighbour)) / 2)
        rounded = tick / self._per_unit
        return tick if (rounded > constant if above else rounded >= constant) else tick + 1
