"""Lay out tables as plain text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from rich.cells import cell_len

from rulekit.model.spelling import spell_value

_MOST_DECIMALS = 4  # of a percentage: one row in a million


def table_text(frame: pl.DataFrame, titles: Mapping[str, str] | None = None) -> str:
    header = [(titles or {}).get(name, name) for name in frame.columns]
    rows = [[cell(value) for value in row] for row in (header, *frame.rows())]
    return aligned(rows, [dtype.is_numeric() for dtype in frame.dtypes])


def aligned(rows: Sequence[Sequence[str]], to_right: Sequence[bool]) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(text: str, width: int, right: bool) -> str:
        padding = " " * (width - cell_len(text))
        return padding + text if right else text + padding

    return "\n".join("  ".join(map(padded, row, widths, to_right)).rstrip() for row in rows)


def even_cells(values: Sequence[float | None], digits: int = 3, fewest_decimals: int = 4) -> list[str]:
    """Numbers to compare down a column: all have the same decimals, enough for `digits` of the largest."""
    largest = max((abs(value) for value in values if value and math.isfinite(value)), default=1)
    decimals = 0 if largest >= 1e5 else max(fewest_decimals, digits - 1 - math.floor(math.log10(largest)))
    form = f"z,.{decimals}f" if decimals < 10 and largest < 1e15 else ".3e"
    return ["-" if value is None else format(value, form) for value in values]


def percent(share: float) -> str:
    """With one decimal, or as many as show two digits of its distance from 0% or 100%."""
    distance = 100 * min(share, 1 - share)
    if not distance > 0:
        return f"{share:.0%}"
    return f"{share:.{min(max(1, 1 - math.floor(math.log10(distance))), _MOST_DECIMALS)}%}"


def few_digits(number: float) -> str:
    """Four significant digits, or all of those before the point."""
    return f"{number:.0f}" if 1000 <= number < 1e16 else f"{number:.4g}"


def cell(value: Any) -> str:
    if isinstance(value, float):
        tiny = 0 < abs(value) < 0.001
        return f"{value:.3g}" if tiny else f"{value + 0.0:,.{3 if abs(value) < 1000 else 0}f}"
    if isinstance(value, str) and value.isprintable():
        return value
    return "-" if value is None else f"{value:,}" if type(value) is int else spell_value(value)
