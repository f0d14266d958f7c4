"""Tell when new data has lost a column's values, as after a failed join."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from rulekit.base.errors import log
from rulekit.model.columns import Column, anonymous

_BY_CHANCE = 0.01  # rows that training makes likelier than this to be all missing are no news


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
