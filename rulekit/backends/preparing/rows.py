"""Which rows to learn from: those that have a target and weigh something."""

from collections.abc import Collection

import polars as pl

from rulekit.base.errors import RulekitError, counted, log, unknown
from rulekit.model.columns import anonymous

_NO_ROWS = "The table has no rows. Give it some to learn from."


def check_target(target: str, columns: Collection[str]) -> None:
    if target not in columns:
        raise unknown("target column", target, columns) if columns else RulekitError(_NO_ROWS)


def answered(target: pl.Series) -> pl.Series:
    """Which rows have a target."""
    target = anonymous(target)
    return target.is_not_null() & target.is_not_nan() if target.dtype.is_float() else target.is_not_null()


def check_rows(target: str, n_rows: int, n_answered: int, n_usable: int) -> None:
    """Answered rows have a target; usable ones also weigh something."""
    if not n_rows:
        raise RulekitError(_NO_ROWS)
    if not n_answered:
        raise RulekitError(f"The target {target!r} is missing in every row. Choose another column.")
    if n_answered < n_rows:
        log.warning("Left out %s with no value of %r.", counted(n_rows - n_answered, "row"), target)
    if not n_usable:
        raise RulekitError("The weights are all zero. Give some rows a weight above zero.")
