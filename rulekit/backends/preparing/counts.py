"""A table of counts is learned as the rows that it stands for, so that folds can share out each count."""

import numpy as np
import polars as pl

from rulekit.backends.preparing.features import candidate_columns
from rulekit.backends.preparing.options import DataOptions
from rulekit.engine.folds import Hashes, combined, value_hashes
from rulekit.engine.totals import Floats, Ints

MOST_CELLS = 50_000  # a table with more rows fills the folds well enough with whole ones
_FEW_ROWS = 50  # a survey has more
_EXPANDED_ROWS = 200_000  # beyond this total, each new row stands for several


def is_table_of_counts(frame: pl.DataFrame, weights: Floats, options: DataOptions) -> bool:
    """Whether the weights count independent rows.

    A survey weight of 1,000 does not make one lucky row into a thousand. A table of counts has about one row
    for each outcome of a combination of values: combinations have several outcomes, or most of them occur.
    """
    if frame.height > MOST_CELLS or weights.max() < 1.5:
        return False
    features = candidate_columns(frame.schema, options)
    columns = [value_hashes(frame.get_column(feature.name)) for feature in features]
    cells = combined(columns) if columns else np.zeros(frame.height, np.uint64)
    outcomes = combined([cells, value_hashes(frame.get_column(options.target))])
    _, first_rows, repeats = np.unique(outcomes, return_index=True, return_counts=True)
    cell_of = np.unique(cells, return_inverse=True)[1]
    has_several = np.bincount(cell_of[first_rows])[cell_of] > 1
    mixed, is_whole = weights[has_several].sum() / weights.sum(), bool((weights % 1 == 0).all())
    if len(repeats) < 0.95 * frame.height:
        # A column that was left out gives every outcome about as many rows. In a survey their number is as
        # random as a Poisson count, whose variance is its mean.
        is_regular = mixed > 3 / 4 and repeats.var() < repeats.mean() / 3
        if not is_whole or np.ptp(weights) == 0 or not (is_regular or frame.height <= _FEW_ROWS):
            return False
    if mixed > 1 / 4:
        return True
    by_chance = np.prod([_agreement(column, weights) for column in columns])
    return bool(is_whole and by_chance > _agreement(cells, weights) / 2)


def expanded(weights: Floats) -> tuple[Ints, Floats]:
    """The row that each new row repeats, and its weight. Whole counts stay whole."""
    repeats = np.ceil(np.round(weights) * min(_EXPANDED_ROWS / weights.sum(), 1)).astype(np.int64).clip(1)
    rows = np.arange(len(weights)).repeat(repeats)
    if (weights % 1).any():
        return rows, (weights / repeats)[rows]
    each, spare = np.divmod(weights, repeats)
    places = np.arange(len(rows)) - (repeats.cumsum() - repeats)[rows]
    return rows, each[rows] + (places < spare[rows])


def _agreement(hashes: Hashes, weights: Floats) -> float:
    """The chance that two of the rows that the table stands for have the same value."""
    shares = np.bincount(np.unique(hashes, return_inverse=True)[1], weights) / weights.sum()
    return float(shares @ shares)
