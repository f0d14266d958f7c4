"""Prepare a table that is not in memory: its target and bins come from a sample and a few summaries."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import attrs
import numpy as np
import polars as pl

from rulekit.backends.counting.frontier import LargeBackend
from rulekit.backends.large import HeldRows, LargeTable, check_calendar
from rulekit.backends.preparing.amounts import statistic_columns
from rulekit.backends.preparing.categories import has_categories
from rulekit.backends.preparing.counts import MOST_CELLS, is_table_of_counts
from rulekit.backends.preparing.dependence import SAMPLE_ROWS
from rulekit.backends.preparing.features import FeatureSelection, candidate_columns
from rulekit.backends.preparing.identifiers import tally_of
from rulekit.backends.preparing.options import ColumnRoles, DataOptions
from rulekit.backends.preparing.prepared import PreparedTable
from rulekit.backends.preparing.rows import check_rows, check_target
from rulekit.backends.preparing.target import (
    MAX_CLASSES,
    EncodedTarget,
    class_positions,
    read_rates,
    read_target,
)
from rulekit.backends.preparing.training import usable_rows
from rulekit.backends.preparing.weights import check_exposure_column, check_weights_column, scale_for
from rulekit.base.errors import RulekitError, progress, quietly
from rulekit.base.threads import Workers
from rulekit.engine.bin_mappers import LARGEST, BinMapper, BinMappers, ticks
from rulekit.engine.binning import MAX_CODES, Resolution, distinct_labels
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.grid import grid_mapper
from rulekit.engine.totals import Floats
from rulekit.model.columns import EXACT_IN_A_FLOAT, Column, anonymous, kind_of
from rulekit.tables import Table

_ALL_BUT_UNIQUE = 0.95  # of a full sample: its column is then mostly distinct, or beyond MAX_CODES
_MOST_RANKS = 1024  # each is a comparison in SQL
_EXACT_TICKS = {"decimal": 2**50}  # SQL reaches a decimal's ticks by way of a rounded double
# With no limit, a large table grows a leaf for every few noisy rows, only for pruning to take them off.
_PRUNED_LEAVES, _UNPRUNED_LEAVES = 1024, SAMPLE_ROWS


@attrs.frozen(eq=False, kw_only=True)
class PreparedLarge(PreparedTable):
    table: LargeTable
    rows: HeldRows
    drawn: pl.DataFrame
    slots: Floats  # the weight of each class
    weight_scale: float

    @property
    def n_rows(self) -> int:
        return self.rows.row_counts.n_usable

    @property
    def sample(self) -> pl.DataFrame:
        return self.drawn

    def slot_weights(self) -> Floats:
        return self.slots * self.weight_scale

    def backend(self, scorer: BoundCriterion) -> LargeBackend:
        for name in scorer.statistics:
            statistic_columns(name, scorer, self.sample.columns)
            self.table.check_statistic(name, scorer, self.sample)
        scale = self.weight_scale / self.mean_exposure
        counter = self.rows.counter(self.builder(scorer), scale, self.scheme, self.workers)
        bounds = np.array([self._bounds(self.mappers[index]) for index in range(len(self.mappers))])
        weighted = self.options.weights is not None
        return LargeBackend(counter, self.mappers, bounds, scorer, self.n_rows, weighted)

    def default_leaves(self, pruned: bool) -> int | None:
        if self.n_rows <= SAMPLE_ROWS:
            return None
        return _PRUNED_LEAVES if pruned else _UNPRUNED_LEAVES

    def _bounds(self, mapper: BinMapper) -> tuple[float, float]:
        if mapper.whole:
            return 0, 0
        numbers = mapper.numbers(_present(self.sample, mapper.column.name))
        finite = numbers[np.isfinite(numbers)]
        return (finite.min(), finite.max()) if len(finite) else (0, 0)


def needed_columns(table: LargeTable, options: DataOptions, roles: ColumnRoles) -> list[str]:
    """The columns that a fit may read, after every check that the schema allows."""
    check_target(options.target, table.schema)
    Column.of(options.target, table.schema[options.target])
    candidate_columns(table.schema, options)
    if options.exposure:
        check_exposure_column(options.target, options.exposure, table.schema)
    if isinstance(options.weights, str):
        check_weights_column(options.weights, table.schema)
    elif options.weights is not None:
        raise RulekitError(
            "The weights of a table that is not in memory must be one of its columns. Name it."
        )
    usable = (name for name, dtype in table.schema.items() if kind_of(dtype))
    return [name for name in usable if roles.reads_any or options.reads(name)]


def loaded_if_counts(table: LargeTable, options: DataOptions, roles: ColumnRoles) -> Table | LargeTable:
    """Only in memory can folds share out a row's count, and a table of counts is small."""
    if options.weights is None:
        return table
    names = needed_columns(table, options, roles)
    if table.count() > MOST_CELLS:
        return table
    loaded = table.as_table(table.draw(names, 1, options.seed))
    with quietly():
        frame, weights = usable_rows(loaded.frame, options)
    if weights is None or not is_table_of_counts(frame, weights, options):
        return table
    check_calendars(frame, options)
    return loaded


def check_calendars(frame: pl.DataFrame, options: DataOptions) -> None:
    for name in filter(options.reads, frame.columns):
        check_calendar(name, frame.get_column(name))


@contextmanager
def prepare_large(
    table: LargeTable, options: DataOptions, roles: ColumnRoles, workers: Workers
) -> Iterator[PreparedLarge]:
    names = needed_columns(table, options, roles)
    progress.info("Reading the table")
    with table.hold(names, options) as rows:
        check_rows(options.target, rows.row_counts)
        whole = rows.row_counts.n_usable, functools.partial(tally, rows)
        selection = FeatureSelection(table.schema, options, roles, table.spellings, *whole)
        profile = _Profile(rows, selection)
        target, slots = profile.target()
        prepared = PreparedLarge(
            spellings=table.spellings,
            options=options,
            workers=workers,
            target=target,
            mappers=profile.mappers(len(target.classes)),
            identifiers=selection.identifiers,
            mean_exposure=rows.row_counts.exposure / rows.row_counts.weight if options.exposure else 1,
            table=table,
            rows=rows,
            drawn=profile.sample,
            slots=slots,
            weight_scale=scale_for(rows.row_counts),
        )
        prepared.announce(table.readings)
        yield prepared


def tally(rows: HeldRows, name: str, low: int, high: int) -> Floats:
    """How many rows hold each whole number from `low` to `high`."""
    found = rows.distinct(name, MAX_CODES, between=(low, high))
    return tally_of(found["value"].cast(pl.Float64).to_numpy(), low, high, found["rows"].to_numpy())


class _Profile:
    """The sample settles what it can, and the table is asked the rest."""

    def __init__(self, rows: HeldRows, selection: FeatureSelection) -> None:
        options, columns, self._selection = selection.options, selection.columns, selection
        self._rows, self._options, self._columns = rows, options, columns
        self._n_rows = rows.row_counts.n_usable
        self.sample = rows.sample(min(SAMPLE_ROWS / self._n_rows, 1))
        self._complete = self._n_rows <= SAMPLE_ROWS
        names = [column.name for column in columns if column.ordered and column.kind != "float"]
        if self.sample.schema[options.target].is_numeric():
            names.append(options.target)
        self._extremes = self.sample if self._complete or not names else rows.extremes(names)

    def target(self) -> tuple[EncodedTarget, Floats]:
        name, task = self._options.target, self._options.task
        slots = np.array([self._rows.row_counts.weight])
        if self._options.exposure:
            return read_rates(self.sample, self._options), slots
        seen = self.sample.get_column(name)
        parts, found = [seen, self._extremes.get_column(name, default=seen)], None
        if task != "regression" and anonymous(seen).n_unique() <= MAX_CLASSES:
            found = self._rows.distinct(name, MAX_CLASSES + 1)
            parts.append(found.get_column("value").alias(name))
        target = read_target(pl.concat(parts), task, self._n_rows)
        if found is not None and target.classes:
            positions = class_positions(found["value"].sort(), found["value"])
            slots = np.bincount(positions, found["weight"].to_numpy()).astype(float)
        return attrs.evolve(target, values=target.values[: len(seen)]), slots

    def mappers(self, n_classes: int) -> BinMappers:
        max_bins = self._options.max_bins
        resolution = Resolution.suiting(self._n_rows, len(self._columns), n_classes, max_bins)
        resolution = attrs.evolve(resolution, bins=max_bins or int(resolution.bins * self._rows.bin_share))
        mappers = [self._mapper(column, resolution) for column in self._columns]
        n_present = [len(_present(self.sample, column.name)) for column in self._columns]
        return self._selection.finish(mappers, lambda index: n_present[index] / max(self.sample.height, 1))

    def _mapper(self, column: Column, resolution: Resolution) -> BinMapper | None:
        if not self._selection.admits_numbers(column, anonymous(self.sample.get_column(column.name))):
            return None
        if has_categories(column, self._options):
            return self._categories(column)
        if step := (self._options.grid or {}).get(column.name):
            return grid_mapper(column, self.sample.get_column(column.name), step)
        return self._ordered(column, resolution)

    def _categories(self, column: Column) -> BinMapper | None:
        seen = _present(self.sample, column.name)
        is_free_text = (
            column.kind == "text"
            and self._selection.applies_to(column)
            and seen.n_unique() > _ALL_BUT_UNIQUE * SAMPLE_ROWS
        )
        if self._complete or is_free_text:
            return self._selection.category_mapper(column, distinct_labels(seen), len(seen))
        found = self._rows.distinct(column.name, MAX_CODES + 1)
        return self._selection.category_mapper(
            column, distinct_labels(found["value"]), int(found["rows"].sum())
        )

    def _ordered(self, column: Column, resolution: Resolution) -> BinMapper:
        mapper, seen = BinMapper(column), _present(self.sample, column.name)
        if column.kind != "float":
            ends = _present(self._extremes, column.name)
            if ends.is_empty():
                return mapper
            check_calendar(column.name, ends)
            least, greatest = mapper.numbers(ends).min(), mapper.numbers(ends).max()
            if max(-least, greatest) >= _EXACT_TICKS.get(column.kind, EXACT_IN_A_FLOAT):
                return self._ranked(column, seen, ends, resolution)
            if greatest - least < min(resolution.whole, _MOST_RANKS):
                return attrs.evolve(mapper, edges=np.arange(least, greatest + 1))
        values, whole = self._values(column.name, seen, resolution.whole)
        numbers = np.sort(mapper.numbers(values).clip(-LARGEST, LARGEST))
        if whole:
            return attrs.evolve(mapper, edges=np.unique(numbers))
        return self._rows.binned(column, numbers, resolution.bins)

    def _ranked(self, column: Column, seen: pl.Series, ends: pl.Series, resolution: Resolution) -> BinMapper:
        """Numbers that a float cannot hold are cut only at values of their own: all of them, or quantiles."""
        values, whole = self._values(column.name, seen, min(resolution.whole, _MOST_RANKS))
        ranked = ticks(values).sort()
        if not whole:
            ranked = ranked.gather_every(len(ranked) // resolution.bins + 1)
            ranked = pl.concat([ranked, ticks(ends).sort().tail(1)])
        ranked = ranked.unique().sort()
        return BinMapper(column, np.arange(len(ranked), dtype=float), ranked=ranked)

    def _values(self, name: str, seen: pl.Series, limit: int) -> tuple[pl.Series, bool]:
        """All the distinct values of a column or, if there are too many, a sample; and which of the two."""
        if self._complete or seen.n_unique() > limit:
            return seen, seen.n_unique() <= limit
        found = self._rows.distinct(name, limit + 1).get_column("value").alias(seen.name)
        return pl.concat([seen, found]), len(found) <= limit


def _present(frame: pl.DataFrame, name: str) -> pl.Series:
    return anonymous(frame.get_column(name)).drop_nulls().drop_nans()
