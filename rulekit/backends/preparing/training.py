"""A table in memory, ready to learn from."""

import functools

import attrs
import numpy as np
import polars as pl

from rulekit.backends.memory.counting import MemoryBackend
from rulekit.backends.preparing.amounts import fill_indicator_slots, row_amounts
from rulekit.backends.preparing.categories import has_categories
from rulekit.backends.preparing.counts import expanded, is_table_of_counts
from rulekit.backends.preparing.dependence import SAMPLE_ROWS
from rulekit.backends.preparing.features import FeatureSelection
from rulekit.backends.preparing.identifiers import FEWEST_VALUES, SampledTable, tally_of
from rulekit.backends.preparing.options import ColumnRoles, DataOptions
from rulekit.backends.preparing.prepared import PreparedTable
from rulekit.backends.preparing.rows import check_rows, check_target, find_usable
from rulekit.backends.preparing.target import read_rates, read_target
from rulekit.backends.preparing.weights import exposed, scale_for
from rulekit.base.threads import Workers
from rulekit.engine import binning
from rulekit.engine.bin_mappers import BinMapper, BinMappers
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.folds import RowParts
from rulekit.engine.grid import grid_mapper
from rulekit.engine.totals import Floats, Ints, Mask
from rulekit.model.columns import NUMBER_KINDS, Column, anonymous
from rulekit.tables import Table

_THREADED_ROWS = 10_000  # below this, handing a column to a thread costs more than binning it


@attrs.frozen(eq=False, kw_only=True)
class PreparedInMemory(PreparedTable):
    """The rows that have a target and a weight, with every feature coded."""

    frame: pl.DataFrame
    weights: Floats | None  # times each row's exposure over the mean, if there is one
    codes: binning.Codes  # (feature, row)

    @property
    def n_rows(self) -> int:
        return self.frame.height

    @property
    def given_weights(self) -> Floats | None:
        """How many rows each stands for, whatever its exposure."""
        if self.weights is None or not self.options.exposure:
            return self.weights
        if self.options.weights is None:
            return None
        return self.weights * self.mean_exposure / _numbers(self.frame, self.options.exposure)

    @functools.cached_property
    def sample(self) -> pl.DataFrame:
        if self.n_rows <= SAMPLE_ROWS:
            return self.frame
        rows = np.random.default_rng(self.options.seed).choice(self.n_rows, SAMPLE_ROWS, replace=False)
        return _taken(self.frame, np.sort(rows))

    @functools.cached_property
    def parts(self) -> RowParts:
        """Given a number of parts, the one that each row is in."""
        return RowParts(self.scheme, self.frame, self.target.values, self.codes, self.options.seed)

    def _in_memory(self) -> tuple[pl.DataFrame, binning.Codes]:
        return self.frame, self.codes

    def slot_weights(self) -> Floats:
        if self.target.classes:
            return np.bincount(self.target.values.astype(np.intp), self.weights).astype(float)
        return np.array([self.n_rows if self.weights is None else self.weights.sum()], float)

    def backend(self, scorer: BoundCriterion) -> MemoryBackend:
        target = self.target
        slots = (
            target.values.astype(np.uint16, copy=False)
            if target.classes
            else np.zeros(self.n_rows, np.uint16)
        )
        bare = not target.classes and self.weights is None and fill_indicator_slots(self.frame, scorer, slots)
        return MemoryBackend(
            mappers=self.mappers,
            series=[anonymous(self.frame.get_column(name)) for name in scorer.setup.features],
            codes=self.codes,
            slots=slots,
            amounts=np.subtract(target.values, scorer.setup.center, dtype=np.float64)[:, None]
            if bare
            else row_amounts(self.frame, self.weights, scorer),
            bare=bare,
            regression=not target.classes,
            n_stats=scorer.setup.n_stats,
            parts=lambda n_parts: self.parts(n_parts),  # put off, since an unpruned tree needs none
            workers=self.workers,
        )


def prepare(table: Table, options: DataOptions, roles: ColumnRoles, workers: Workers) -> PreparedInMemory:
    frame, weights = usable_rows(table.frame, options)
    if weights is not None and is_table_of_counts(frame, weights, options):
        rows, weights = expanded(weights)
        frame, weights = _taken(frame, rows), None if (weights == 1).all() else weights
    mean_exposure = 1.0
    if options.exposure:
        target, exposures = read_rates(frame, options), _numbers(frame, options.exposure)
        mean_exposure = float(np.average(exposures, weights=weights))
        weights = exposed(exposures, weights) / mean_exposure
    else:
        target = read_target(frame.get_column(options.target), options.task, frame.height)

    def tally(name: str, low: int, high: int) -> Floats:
        series = anonymous(frame.get_column(name))
        return tally_of(
            (series if series.dtype == pl.Int64 else series.cast(pl.Float64)).to_numpy(), low, high
        )

    whole = (table.n_rows, table.tally) if isinstance(table, SampledTable) else (frame.height, tally)
    selection = FeatureSelection(frame.schema, options, roles, table.spellings, *whole)
    mappers, codes = _bin(frame, selection, len(target.classes), workers)
    prepared = PreparedInMemory(
        spellings=table.spellings,
        options=options,
        workers=workers,
        target=target,
        mappers=mappers,
        identifiers=selection.identifiers,
        mean_exposure=mean_exposure,
        frame=frame,
        weights=weights,
        codes=codes,
    )
    prepared.announce(table.readings)
    return prepared


def usable_rows(frame: pl.DataFrame, options: DataOptions) -> tuple[pl.DataFrame, Floats | None]:
    """The rows that have a target and weigh something, and their weights."""
    check_target(options.target, frame.columns)
    usable, weights, counts = find_usable(frame, options)
    check_rows(options.target, counts)
    return filtered(frame, usable), None if weights is None else weights * scale_for(counts)


def _numbers(frame: pl.DataFrame, name: str) -> Floats:
    return frame.get_column(name).cast(pl.Float64).to_numpy()


def filtered(frame: pl.DataFrame, kept: Mask) -> pl.DataFrame:
    return frame if kept.all() else _taken(frame, np.flatnonzero(kept))


def _taken(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """Column by column, since a frame's own methods need Polars' threads, which do not survive a fork."""
    positions = pl.Series(rows.astype(np.uint32))
    return pl.DataFrame({series.name: anonymous(series).gather(positions) for series in frame})


def _bin(
    frame: pl.DataFrame, selection: FeatureSelection, n_classes: int, workers: Workers
) -> tuple[BinMappers, binning.Codes]:
    n_rows, columns, options = frame.height, selection.columns, selection.options
    resolution = binning.Resolution.suiting(n_rows, len(columns), n_classes, options.max_bins)
    sample = binning.sample_rows(n_rows, options.seed)
    sampled = pl.Series(sample[np.diff(sample, prepend=-1) > 0]) if len(sample) < n_rows else None
    codes = np.empty((len(columns), n_rows), np.uint16)

    def admitted(column: Column, series: pl.Series) -> bool:
        # One fraction shows a measurement, which spares most columns of floats a closer look.
        if column.kind not in NUMBER_KINDS or (column.kind == "float" and (series[0] or 0) % 1 > 0):
            return True
        return selection.admits_numbers(column, series if sampled is None else series.gather(sampled))

    def code(index: int) -> BinMapper | None:
        column, series = columns[index], anonymous(frame.get_column(columns[index].name))
        if has_categories(column, options):
            labels = binning.find_categories(series, codes[index])
            if not admitted(column, series):
                return None
            mapper = selection.category_mapper(column, labels, n_rows - series.null_count())
            if mapper and mapper.levels is not None:
                codes[index] = np.append(0, mapper.numbers(labels) + 1).astype(np.uint16).take(codes[index])
            return mapper
        if options.grid and column.name in options.grid:
            mapper = grid_mapper(column, series, options.grid[column.name])
            binning.code_numbers(mapper.edges, mapper.numbers(series), codes[index])
            return mapper
        mapper = binning.bin_numbers(column, series, resolution, sample, codes[index])
        has_few_values = mapper.whole and mapper.width <= FEWEST_VALUES
        return mapper if has_few_values or admitted(column, series) else None

    mappers = (workers if n_rows >= _THREADED_ROWS else Workers()).map(code, range(len(columns)))
    kept = [index for index, mapper in enumerate(mappers) if mapper]
    finished = selection.finish(mappers, lambda index: np.count_nonzero(codes[index]) / n_rows)
    return finished, codes if len(kept) == len(mappers) else codes[kept]
