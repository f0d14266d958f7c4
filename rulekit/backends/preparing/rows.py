"""Which rows to learn from: those that have a target and weigh something."""

from collections.abc import Collection

import numpy as np
import polars as pl

from rulekit.backends.large import RowCounts
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.weights import exposed, row_exposures, row_weights
from rulekit.base.errors import RulekitError, counted, log, unknown
from rulekit.engine.totals import Floats, Mask
from rulekit.model.columns import anonymous

NO_ROWS = RowCounts(0, 0, 0, 0)
_EMPTY = "The table has no rows. Give it some to learn from."


def check_target(target: str, columns: Collection[str]) -> None:
    if target not in columns:
        raise unknown("target column", target, columns) if columns else RulekitError(_EMPTY)


def answered(target: pl.Series) -> pl.Series:
    """Which rows have a target."""
    target = anonymous(target)
    return target.is_not_null() & target.is_not_nan() if target.dtype.is_float() else target.is_not_null()


def find_usable(
    frame: pl.DataFrame, options: DataOptions, before: RowCounts = NO_ROWS
) -> tuple[Mask, Floats | None, RowCounts]:
    """Which rows of a batch are usable, their checked weights, and the counts with those `before` it."""
    target = frame.get_column(options.target)
    whole = not target.null_count() and not target.dtype.is_float()  # spares a query, which a tiny fit feels
    usable = has_target = np.ones(frame.height, bool) if whole else answered(target).to_numpy()
    weights = exposures = None
    if options.weights is not None and frame.height:
        weights = row_weights(frame, options.weights, before.n_rows)
        usable = usable & (weights > 0)
    if options.exposure and has_target.any():
        exposures = row_exposures(frame, options.target, options.exposure, before.n_rows)
        usable = usable & (exposures > 0)
    n_usable, weights = int(np.count_nonzero(usable)), None if weights is None else weights[usable]
    counts = RowCounts(
        before.n_rows + frame.height,
        before.n_answered + int(np.count_nonzero(has_target)),
        before.n_usable + n_usable,
        before.weight + (n_usable if weights is None else float(weights.sum())),
        before.exposure + (0 if exposures is None else float(exposed(exposures[usable], weights).sum())),
    )
    return usable, weights, counts


def check_rows(target: str, counts: RowCounts) -> None:
    if not counts.n_rows:
        raise RulekitError(_EMPTY)
    if not counts.n_answered:
        raise RulekitError(f"The target {target!r} is missing in every row. Choose another column.")
    if n_left_out := counts.n_rows - counts.n_answered:
        log.warning("Left out %s with no value of %r.", counted(n_left_out, "row"), target)
    if not counts.n_usable:
        raise RulekitError("The weights or exposures are all zero. Give some rows one above zero.")
