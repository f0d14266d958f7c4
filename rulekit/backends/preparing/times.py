"""Which columns hold times, and which of those tell when a row was observed."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import polars as pl

from rulekit.backends.preparing.vocabulary import TIME_WORDS, words_of
from rulekit.base.errors import RulekitError
from rulekit.engine.bin_mappers import BinMappers, ticks
from rulekit.engine.folds import Timeline
from rulekit.engine.totals import Floats
from rulekit.model.columns import Column, anonymous
from rulekit.tables.readings import BIRTH_NAME, DEADLINE_NAME

# Text that sorts in the order of time: 2024-03, 2024Q1, 2024-W09, 2024-03-31 12:00.
_PERIOD = re.compile(r"[12]\d{3}([-/. ]?(Q[1-4]|[HS][12]|[WM]\d\d)|[-/.][01]\d([-/.][0-3]\d[\d:.TZ +-]*)?)?")
_OTHER_EVENT = re.compile(r"(?i)buil[td]|founded|hired?(?![a-z])|manufact|model|since")
_YEARS = (1500, 2200)
_UNIX_SECONDS = (9e8, 2.2e9)  # 1998 to 2039
_FEWEST_PERIODS = 10  # fewer cannot fill the folds, and make few rules
_LONGEST_STUDY = 15  # years. Births and the like span more
_IN_ORDER = 0.5  # three steps in four go one way, as in a panel of four periods that is sorted by entity


def timeline_of(sample: pl.DataFrame, name: str) -> Timeline:
    series = sample.get_column(name)
    if not Column.of(name, series.dtype).ordered and not _periods(series):
        raise RulekitError(
            f"Column {name!r} is {series.dtype}, so it does not tell which rows are later. "
            "Make it dates, numbers or periods such as 2024-03."
        )
    return Timeline.of(name, series)


def timeline_of_periods(sample: pl.DataFrame, mappers: BinMappers) -> Timeline | None:
    """Periods in text are split as categories, which no later row repeats, so pruning must follow them."""
    for position in np.flatnonzero(~mappers.ordered & (mappers.widths > _FEWEST_PERIODS)):
        column, labels = mappers[position].column, mappers[position].labels
        if labels is not None and _PERIOD.fullmatch(str(labels[0])) and _is_observation_time(column, sample):
            with suppress(RulekitError):  # nearly all rows are of one period
                return Timeline.of(column.name, sample.get_column(column.name))
    return None


def observation_times(sample: pl.DataFrame, columns: Iterable[Column]) -> list[str]:
    """Those columns in which new rows will be later than all of these. A date of birth is not one."""
    return [column.name for column in columns if _is_observation_time(column, sample)]


def is_calendar(numbers: Floats) -> bool:
    """Whether sorted numbers are years, Unix times, or dates written as 202401, 20240131 or longer."""
    return _is_unix_time(numbers) or _years(numbers) is not None


def trend(numbers: Floats) -> float:
    """1 if the numbers only rise or only fall from row to row, and about 0 if they are in no order."""
    steps = np.sign(np.diff(numbers[np.isfinite(numbers)]))
    return abs(float(steps.sum())) / max(int(np.count_nonzero(steps)), 1)


def _is_observation_time(column: Column, sample: pl.DataFrame) -> bool:
    name, series = column.name, anonymous(sample.get_column(column.name)).drop_nulls()
    if series.is_empty() or any(other.search(name) for other in (BIRTH_NAME, DEADLINE_NAME, _OTHER_EVENT)):
        return False
    words = set(words_of(name))
    if column.kind in ("date", "datetime"):
        numbers, years = ticks(series).to_numpy(), series.dt.year().to_numpy()
    elif column.kind == "text" and (labels := _periods(series)):
        numbers = pl.Series(labels).search_sorted(series.cast(pl.String)).to_numpy().astype(float)
        years = np.array([int(label[:4]) for label in labels])
    elif column.kind in ("integer", "float"):
        numbers = series.cast(pl.Float64).to_numpy()
        ordered = np.sort(numbers[np.isfinite(numbers)])
        if not len(ordered):
            return False
        # Amounts can pass for Unix times or years, so these must be named as times.
        if _is_unix_time(ordered):
            return bool(words & TIME_WORDS)
        if (found := _years(ordered)) is None:
            return False
        if ordered[-1] <= _YEARS[1]:
            # A year alone is as often that of a car or a house as that of the row.
            has_season = any(
                TIME_WORDS.issuperset(words_of(other) or [""]) for other in sample.columns if other != name
            )
            return bool(words & TIME_WORDS) and (has_season or trend(numbers) > _IN_ORDER)
        years = found
    else:
        return False
    is_named = bool(words) and words <= TIME_WORDS
    return is_named or trend(numbers) > _IN_ORDER or bool(np.ptp(years) <= _LONGEST_STUDY)


def _periods(series: pl.Series) -> list[str]:
    """The distinct values, sorted, if they are periods."""
    text = anonymous(series).drop_nulls().cast(pl.String)
    if text.is_empty() or not _PERIOD.fullmatch(text[0]):
        return []
    labels = text.unique().sort().to_list()
    return labels if all(map(_PERIOD.fullmatch, labels)) else []


def _without_placeholders(numbers: Floats) -> Floats:
    """The lowest may be a 0 for "never"."""
    return numbers[len(numbers) // 20 :]


def _is_unix_time(numbers: Floats) -> bool:
    low, high = _without_placeholders(numbers)[[0, -1]]
    return any(
        _UNIX_SECONDS[0] <= low / unit and high / unit <= _UNIX_SECONDS[1] for unit in (1, 1e3, 1e6, 1e9)
    )


def _years(numbers: Floats) -> Floats | None:
    """The years of sorted numbers that are years, or start with a year and a month."""
    numbers = _without_placeholders(numbers)
    after_year = len(str(int(numbers[-1]))) - 4
    if after_year not in (0, 2, 4, 6, 8, 10):
        return None
    if not _YEARS[0] <= numbers[0] / 10**after_year <= numbers[-1] / 10**after_year <= _YEARS[1]:
        return None
    months = numbers // 10 ** (after_year - 2) % 100
    years: Floats = numbers // 10**after_year
    return years if after_year == 0 or ((months >= 1) & (months <= 12)).all() else None
