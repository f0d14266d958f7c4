"""Bins whose edges are multiples of a step, so that every learner's thresholds are."""

import math
from fractions import Fraction

import numpy as np
import polars as pl

from rulekit.base.threads import need_polars_threads
from rulekit.engine.bin_mappers import LARGEST, BinMapper, ticks
from rulekit.model.columns import Column

_MOST_POINTS = 1024  # a database tests each value against them; a finer grid is thinned to quantiles


def grid_mapper(column: Column, sample: pl.Series, step: float) -> BinMapper:
    """A bin for each multiple of the step in the sample's range. The outer bins take what lies beyond."""
    need_polars_threads(f"The grid of {column.name!r}")
    values, is_float = ticks(sample).drop_nulls().drop_nans(), column.kind == "float"
    # The decimal that the user wrote, so that three steps of 0.1 are 0.3.
    exact = Fraction(repr(step)) * 10 ** (column.scale or 0)
    if is_float:
        values = values.cast(pl.Float64).clip(-LARGEST, LARGEST)
    else:
        exact = Fraction(exact.numerator)  # the least multiple that is a whole number of ticks
    points = [multiple * exact for multiple in _multiples(values, exact)]
    if is_float:
        ranked = pl.Series(
            sorted({float(min(point, Fraction(LARGEST))) for point in points}), dtype=pl.Float64
        )
    else:
        ranked = pl.Series(list(map(int, points)), dtype=pl.Int128)
    return BinMapper(column, np.arange(len(ranked), dtype=float), ranked=ranked)


def _multiples(values: pl.Series, step: Fraction) -> list[int]:
    def rounded_up(value: object) -> int:
        return math.ceil(Fraction(repr(value)) / step)

    if values.is_empty():
        return []
    first, last = rounded_up(values.min()), rounded_up(values.max())
    if last - first < _MOST_POINTS:
        return list(range(first, last + 1))
    quantiles = values.sort().gather_every(len(values) // _MOST_POINTS + 1)
    return sorted({*map(rounded_up, quantiles), last})
