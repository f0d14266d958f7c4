"""What each row adds to the totals, besides its class."""

from collections.abc import Collection

import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError, unknown
from rulekit.base.threads import need_polars_threads
from rulekit.engine.binning import Codes
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.totals import Floats
from rulekit.model.columns import anonymous


def row_amounts(frame: pl.DataFrame, weights: Floats | None, scorer: BoundCriterion) -> Floats:
    """Of shape (row, amount): a row's weight, then its other statistics. With no amounts, rows weigh 1."""
    amounts = [statistic_values(frame, name, scorer) for name in scorer.statistics]
    setup = scorer.setup
    if not setup.classes:
        values = frame.get_column(setup.target).cast(pl.Float64).to_numpy()
        if setup.exposure:
            exposure = frame.get_column(setup.exposure).cast(pl.Float64).to_numpy()
            values = values / exposure
            amounts = [setup.mean_exposure / exposure, *amounts]  # times the weight, it counts rows
        offsets = values - setup.center
        amounts = [offsets, offsets * offsets, *amounts]
    if weights is not None:
        amounts = [weights, *(amount * weights for amount in amounts)]
    elif amounts:
        amounts = [np.ones(frame.height), *amounts]
    return np.column_stack(amounts) if amounts else np.empty((frame.height, 0))


def fill_indicator_slots(frame: pl.DataFrame, scorer: BoundCriterion, slots: Codes) -> bool:
    """If the statistics are all tests, and no row passes two, set each row's slot to the one that it passes.

    Counting then adds one number for a row, however many tests there are.
    """
    passed = np.zeros_like(slots)
    for place, name in enumerate(scorer.statistics, scorer.setup.n_stats - scorer.setup.n_extras):
        values = _evaluated(frame, name, scorer, scorer.statistics[name])
        if values.dtype != pl.Boolean:
            return False
        rows = values.arg_true().to_numpy()
        if passed[rows].any():
            return False
        passed[rows] = place
    slots[:] = passed
    return True


def statistic_title(name: str, scorer: BoundCriterion) -> str:
    return f"Statistic {name!r} of criterion {scorer.criterion.name!r}"


def statistic_columns(name: str, scorer: BoundCriterion, present: Collection[str]) -> list[str]:
    """The columns that a statistic reads, checked."""
    columns = scorer.statistics[name].meta.root_names()
    for column in columns:
        if column not in present:
            raise RulekitError(f"{statistic_title(name, scorer)}: {unknown('column', column, present)}")
    return columns


def statistic_values(frame: pl.DataFrame, name: str, scorer: BoundCriterion) -> Floats:
    """A column's NaN is null, and a missing result adds nothing, as in SQL's SUM."""
    added = _evaluated(frame, name, scorer, scorer.statistics[name].cast(pl.Float64))
    if added.is_infinite().any():
        raise infinite_statistic(name, scorer)
    return added.fill_nan(0).fill_null(0).to_numpy()


def _evaluated(frame: pl.DataFrame, name: str, scorer: BoundCriterion, expression: pl.Expr) -> pl.Series:
    need_polars_threads(statistic_title(name, scorer))
    inputs = {column: frame.get_column(column) for column in statistic_columns(name, scorer, frame.columns)}
    if floats := {column: series for column, series in inputs.items() if series.dtype.is_float()}:
        frame = frame.with_columns(anonymous(series).fill_nan(None).alias(c) for c, series in floats.items())
    try:
        return frame.with_columns(expression.alias(name)).get_column(name)
    except pl.exceptions.PolarsError as error:
        raise RulekitError(
            f"{statistic_title(name, scorer)} is not a number for each row: {str(error).splitlines()[0]}"
        ) from error


def infinite_statistic(name: str, scorer: BoundCriterion) -> RulekitError:
    return RulekitError(f"{statistic_title(name, scorer)} is infinite on some rows. Mend or remove them.")
