"""How the values of each column map to small codes and back. Code 0 is missing."""

import functools
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.engine.totals import Floats, Ints, Mask
from rulekit.model.columns import Column, Value, anonymous, beyond_calendar

LARGEST = float(np.finfo(np.float64).max)


@attrs.frozen(eq=False)
class BinMapper:
    """An ordered column lies on a line of floats: its values, ticks of a decimal or a date, or ranks.

    Code c holds the numbers in (`edges[c - 2]`, `edges[c - 1]`]; for a category it is `labels[c - 1]`.
    """

    column: Column
    edges: Floats = attrs.Factory(lambda: np.empty(0))
    whole: bool = True  # each code stands for a single value
    labels: pl.Series | None = None
    ranked: pl.Series | None = None  # the only thresholds, in ticks: a grid, or values that no float can hold
    levels: pl.Series | None = None  # categories that have an order; their numbers are their positions

    @property
    def ordered(self) -> bool:
        return self.labels is None

    @property
    def width(self) -> int:
        return 1 + len(self.edges if self.labels is None else self.labels)

    def with_missing(self, share: float) -> "BinMapper":
        """With the share of rows that lack a value, against which new data is checked."""
        if not (share := round(float(share), 2)):
            return self
        return attrs.evolve(self, column=attrs.evolve(self.column, missing_share=share))

    def numbers(self, series: pl.Series) -> Floats:
        """Values of the column as numbers on the line, with NaN for missing."""
        if self.levels is not None:
            places = _as_text(anonymous(series)).cast(pl.Enum(_as_text(self.levels)), strict=False)
            return places.to_physical().cast(pl.Float64).to_numpy()
        series = ticks(series)
        if self.ranked is not None:
            series = series.cast(self.ranked.dtype)
            series = series.fill_nan(None) if series.dtype.is_float() else series
            ranks = self.ranked.search_sorted(series).cast(pl.Float64).to_numpy()
            return np.where(series.is_null().to_numpy(), np.nan, np.minimum(ranks, len(self.ranked) - 1))
        return (series if series.dtype == pl.Float64 else series.cast(pl.Float64)).to_numpy()

    def value(self, number: float) -> Value:
        """The threshold, in the column's own type, that a number on the line stands for."""
        kind = self.column.kind
        if kind == "float":
            return number + 0.0 if self.ranked is None else float(self.ranked[int(number)])  # never -0.0
        tick = int(number // 1) if self.ranked is None else int(self.ranked[int(number)])
        if kind == "decimal":
            scale = self.column.scale or 0
            if self.ranked is None and number != tick:  # between two values, so that neither can cross it
                tick, scale = round(number * 10), scale + 1
            while scale and tick % 10 == 0:
                tick, scale = tick // 10, scale - 1
            return Decimal(f"{tick}e-{scale}")
        if kind == "integer":
            return tick
        epoch = datetime(1970, 1, 1, tzinfo=UTC if self.column.time_zone else None)
        try:
            return epoch.date() + timedelta(tick) if kind == "date" else epoch + timedelta(microseconds=tick)
        except OverflowError:
            raise beyond_calendar(self.column.name) from None


def _as_text(categories: pl.Series) -> pl.Series:
    """Casts need none of Polars' threads, so they work after a fork, where a look-up would hang."""
    whole = categories.cast(pl.Int128, strict=False) if categories.dtype.is_float() else categories
    return whole.cast(pl.String)


def ticks(series: pl.Series) -> pl.Series:
    """An ordered column as plain numbers. Times count microseconds, the finest that SQL engines share."""
    dtype, series = series.dtype, anonymous(series)
    if isinstance(dtype, pl.Datetime) and dtype.time_unit != "us":
        physical = series.to_physical()
        # Rounding up keeps `x <= t` as it was for every threshold t in whole microseconds.
        return physical * 1000 if dtype.time_unit == "ms" else -(-physical // 1000)
    return series if dtype.is_float() else series.to_physical()


class BinMappers:
    """The bin mappers of all features, with arrays for working on many at once."""

    def __init__(self, mappers: Sequence[BinMapper]) -> None:
        self._mappers = tuple(mappers)
        self.widths: Ints = np.array([mapper.width for mapper in mappers], np.int64)
        self.ordered: Mask = np.array([mapper.ordered for mapper in mappers], bool)
        self.whole: Mask = np.array([mapper.whole for mapper in mappers], bool)

    def __getitem__(self, position: Any) -> BinMapper:
        mapper: BinMapper = self._mappers[position]
        return mapper

    def __len__(self) -> int:
        return len(self._mappers)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(mapper.column for mapper in self._mappers)

    def spans(self, columns: Ints, codes: Any) -> tuple[Floats, Floats]:
        """The least and the greatest number that each code of an ordered column can hold."""
        firsts, least, greatest = self._spans
        places = firsts[columns] + codes
        return least[places], greatest[places]

    def codes_up_to(self, columns: Ints, numbers: Floats) -> Ints:
        """How many codes of each column hold nothing above its number; all of them, for infinity."""
        codes = self.widths[columns] - 1
        finite = np.isfinite(numbers)
        for column in set(columns[finite].tolist()):
            own = finite & (columns == column)
            codes[own] = self._mappers[column].edges.searchsorted(numbers[own], "right")
        return codes

    @functools.cached_property
    def _spans(self) -> tuple[Ints, Floats, Floats]:
        firsts = np.cumsum(self.widths) - self.widths
        least, greatest = np.full((2, self.widths.sum()), np.nan)
        for first, mapper in zip(firsts.tolist(), self._mappers, strict=True):
            places = slice(first + 1, first + 1 + len(mapper.edges))
            least[places] = greatest[places] = mapper.edges
            if not mapper.whole:
                least[places] = np.append(-LARGEST, np.nextafter(mapper.edges[:-1], np.inf))
        return firsts, least, greatest
