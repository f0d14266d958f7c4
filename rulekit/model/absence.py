"""Tell when new data has lost a column's values, as after a failed join, or lacks those that rules name."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from rulekit.base.errors import listed, log, nearest
from rulekit.model.columns import Column, anonymous

_MOST_SUGGESTED_FROM = 1000  # values of a column; the search for the nearest is slow
_ROWS_AT_A_TIME = 2000
_BY_CHANCE = 0.01  # rows that training makes likelier than this to be all missing are no news
FEWEST_ROWS_WATCHED = 100  # a smaller batch to predict lacks many a real category


class CategoryWatch:
    """Finds the categories that rules name and the data never has, which are often misspelt."""

    def __init__(self, named: Mapping[str, frozenset[str]]) -> None:
        self._absent = {name: set(values) for name, values in named.items()}
        self._met: dict[str, set[str]] = {name: set() for name in named}

    def see(self, frame: pl.DataFrame) -> None:
        for name, absent in self._absent.items():
            if absent and name in frame.columns:
                self._look_through(frame.get_column(name), absent, self._met[name])

    @staticmethod
    def _look_through(series: pl.Series, absent: set[str], met: set[str]) -> None:
        """The first rows nearly always settle it. Polars' `unique` would need threads, which a fork loses."""
        for start in range(0, len(series), _ROWS_AT_A_TIME):
            values = set(series.slice(start, _ROWS_AT_A_TIME).to_list()) - {None}
            absent -= values
            if not absent:
                return
            if len(met) < _MOST_SUGGESTED_FROM:
                met.update(map(str, values))

    def report(self) -> None:
        for name, absent in self._absent.items():
            if absent:
                near = nearest(min(absent), sorted(self._met[name]))
                advice = f"Did you mean {near!r}?" if near else "Check the spelling."
                log.warning(
                    f"The rules test {name!r} for {listed(sorted(absent))}, which no row has. {advice}"
                )


def watched(named: Mapping[str, frozenset[str]], batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The batches, and after the last a notice of the categories that none had."""
    watch = CategoryWatch(named)
    for batch in batches:
        watch.see(batch)
        yield batch
    watch.report()


def notice_emptied(columns: Iterable[Column], frame: pl.DataFrame) -> None:
    if frame.height > 1:
        report_emptied([column for column in columns if is_empty(column, frame[column.name])], frame.height)


def report_emptied(empty: Iterable[Column], n_rows: int) -> None:
    for column in empty:
        if n_rows > 1 and column.missing_share**n_rows < _BY_CHANCE:
            log.warning(
                "Column %r is missing in all %s rows, unlike in training. The predictions lack its values.",
                *(column.name, f"{n_rows:,}"),
            )


def is_empty(column: Column, values: pl.Series) -> bool:
    """The first value nearly always settles it."""
    if values.null_count() == len(values):
        return True
    first = values[0]
    if first is not None and first == first and first not in column.missing_codes:
        return False
    if values.dtype.is_float():
        numbers = anonymous(values).cast(pl.Float64).to_numpy()
        return bool((np.isnan(numbers) | np.isin(numbers, np.array(column.missing_codes, float))).all())
    return bool(column.missing_codes) and all(
        value is None or value in column.missing_codes for value in values
    )
