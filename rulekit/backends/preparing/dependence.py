"""Decide which rows are not independent of each other, and so must be held out together.

Every backend decides this here, from the same kind of random sample.
"""

from collections.abc import Collection, Mapping

import polars as pl

from rulekit.backends.preparing.entities import SMALLEST_GROUP, EntitySearch, drifting_runs, group_size
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.times import timeline_of, timeline_of_periods
from rulekit.base.errors import RulekitError, listed, unknown
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.binning import Codes
from rulekit.engine.folds import FoldScheme, group_hashes

SAMPLE_ROWS = 20_000

_FEWEST_IDENTIFIED = 10  # groups of an identifier, which is known to be no category
_FEWEST_ROWS = 55  # in a smaller table, no repeats stand out from chance


def check_fold_columns(schema: Mapping[str, pl.DataType], options: DataOptions) -> None:
    for name in options.fold_columns:
        if name not in schema:
            raise unknown("column", name, schema)
        if name == options.target:
            raise RulekitError(f"The target {name!r} cannot decide the folds. Name another column.")


def fold_scheme(
    sample: pl.DataFrame,
    n_rows: int,
    mappers: BinMappers,
    identifiers: Collection[str],
    options: DataOptions,
    in_memory: tuple[pl.DataFrame, Codes] | None = None,
) -> FoldScheme:
    """`sample` holds some or all of the table's `n_rows`, drawn at random. `in_memory` is all of them."""
    timeline = timeline_of(sample, options.time) if options.time else timeline_of_periods(sample, mappers)
    if options.group:
        return FoldScheme(options.group, f"the rows of each {listed(options.group)}", timeline)
    if name := _repeating(sample, n_rows, identifiers):
        return FoldScheme((name,), f"the rows of each {name!r}", timeline)
    if not len(mappers) or n_rows < _FEWEST_ROWS:
        return FoldScheme(timeline=timeline)
    if key := EntitySearch(sample, n_rows, mappers, options.target).key():
        groups = tuple(mappers.columns[column].name for column in key)
        unit = "the copies of a row" if len(key) == len(mappers) else f"rows with the same {listed(groups)}"
        return FoldScheme(groups, unit, timeline)
    if in_memory:
        frame, codes = in_memory
        if (runs := drifting_runs(codes, mappers, frame.get_column(options.target))) is not None:
            return FoldScheme((), "neighbouring rows with nearly the same values", timeline, runs)
    return FoldScheme(timeline=timeline)


def _repeating(sample: pl.DataFrame, n_rows: int, identifiers: Collection[str]) -> str | None:
    """The identifier with the largest groups: those of a household hold those of its members."""
    sizes = {}
    for name in identifiers:
        size = group_size(group_hashes([sample.get_column(name)]), n_rows)
        if SMALLEST_GROUP <= size <= n_rows / _FEWEST_IDENTIFIED:
            sizes[name] = size
    return max(sizes, key=sizes.__getitem__, default=None)
