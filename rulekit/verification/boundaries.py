"""The values of one column at which exported code is most likely to go wrong."""

import math
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition
from rulekit.model.values import Mask, Reader

Holds = Callable[[Value], bool]
Picks = NDArray[np.int32]  # shape (row, column): positions among each column's boundary values

_MOST_CATEGORIES = 20  # of those that no rule names
_ENDS = (-math.inf, math.inf)
_COARSE = Context(prec=14)  # spreadsheets take numbers that differ only in their 15th digit for equal
_COARSE_BESIDE_ZERO = 0.0001  # the least power of ten that is written without an exponent


class BoundaryValues:
    """`series` holds the values, a null first. All else refers to them by position."""

    def __init__(self, column: Column, constants: tuple[Value, ...], holds: Holds, single: bool) -> None:
        """With `single`, floats have 32 bits."""
        dtype = column.dtype
        if column.kind == "float":
            dtype = pl.Float32() if single else pl.Float64()
        elif column.kind == "text":
            dtype = pl.String()
        positions: dict[Any, int] = {None: 0}

        def place(values: Iterable[Value]) -> list[int]:
            kept = (value for value in values if _in_type(value, column) and holds(value))
            return [positions.setdefault(value, len(positions)) for value in kept]

        self._always = [0, *place(_extremes(column, constants))]
        self._always += place(near for code in column.missing_codes for near in _around(code, column, single))
        self._near = {constant: place(_around(constant, column, single)) for constant in constants}
        if not single:
            for constant in constants:
                self._near[constant] += place(_coarse_neighbours(constant, holds))
        self.series = pl.Series(values=list(positions), dtype=dtype)
        self._values = Reader(column, constants).read(self.series)

    def passing(self, condition: Condition) -> Mask:
        return self._values.matches(condition)

    def testing(self, condition: Condition) -> NDArray[np.intp]:
        """On and beside each constant of the condition, and the values that are awkward everywhere."""
        return np.unique(
            self._always + [at for constant in condition.constants for at in self._near[constant]]
        )


def _extremes(column: Column, constants: tuple[Value, ...]) -> list[Any]:
    match column.kind:
        case "float":
            return [math.nan, math.inf, -math.inf, 0.0]
        case "integer":
            return [0, *_integer_range(column)]
        case "text":
            named = set(constants)
            others = [category for category in column.categories if category not in named]
            return ["", " ", "never seen", *others[:_MOST_CATEGORIES]]
        case "boolean":
            return [False, True]
        case "decimal":
            return [Decimal(0)]
        case "date":
            return [date(2000, 1, 1)]
    return [datetime.fromisoformat("2000-01-01T00:00" + "Z" * bool(column.time_zone))]


def _around(constant: Any, column: Column, single: bool) -> list[Any]:
    match column.kind:
        case "float":
            with np.errstate(over="ignore"):
                on = np.array(constant).astype(np.float32 if single else np.float64)
                return [float(on), *np.nextafter(on, np.array([-np.inf, np.inf], on.dtype)).tolist()]
        case "integer":
            return [constant - 1, constant, constant + 1]
        case "text":
            cases = [constant.upper(), constant.lower(), constant.swapcase()]
            parts = unicodedata.normalize("NFD", constant)
            accents = [parts, "".join(char for char in parts if not unicodedata.combining(char))]
            return [constant, *cases, *accents, constant.replace("e", "é"), constant + " ", " " + constant]
        case "boolean":
            return [constant]
        case "decimal":
            units = math.floor(Fraction(constant) * 10 ** (column.scale or 0))
            return [Decimal(f"{units + step}e-{column.scale or 0}") for step in (-1, 0, 1)]
    tick = timedelta(days=1)
    if column.kind == "datetime":
        tick = timedelta(microseconds=1000 if column.time_unit == "ms" else 1)
        constant -= timedelta(microseconds=constant.microsecond % tick.microseconds)
    found = []
    for step in (-1, 0, 1):
        with suppress(OverflowError):
            found.append(constant + step * tick)
    return found


def _coarse_neighbours(constant: Any, holds: Holds) -> list[Any]:
    """Values on either side of a constant, for a target that cannot hold the very nearest."""
    if isinstance(constant, float) and not all(holds(math.nextafter(constant, end)) for end in _ENDS):
        if not constant:
            return [-_COARSE_BESIDE_ZERO, _COARSE_BESIDE_ZERO]
        written = Decimal(repr(constant))
        return [float(_COARSE.next_minus(written)), float(_COARSE.next_plus(written))]
    with suppress(OverflowError):
        if isinstance(constant, datetime) and not holds(constant + timedelta(microseconds=1)):
            return [constant + timedelta(milliseconds=step) for step in (-1, 1)]
    return []


def _in_type(value: Any, column: Column) -> bool:
    if column.kind == "integer":
        least, greatest = _integer_range(column)
        return bool(least <= value <= greatest)
    if column.kind == "decimal":
        return not value or value.adjusted() < (column.precision or 38) - (column.scale or 0)
    return True


def _integer_range(column: Column) -> tuple[int, int]:
    size = 2 ** int(column.type.rpartition("Int")[2])
    return (0, size - 1) if column.type.startswith("U") else (-size // 2, size // 2 - 1)
