"""The usable rows of a table, copied once to a temporary file, a chunk and a column at a time."""

import functools
import io
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import polars as pl

from rulekit.backends.fold_assignment import Turns, sampled, scheme_turns
from rulekit.backends.preparing.amounts import row_amounts, statistic_columns
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.rows import NO_ROWS, find_usable
from rulekit.backends.preparing.target import class_positions
from rulekit.backends.preparing.weights import exposed
from rulekit.backends.spill_file import SpillFile
from rulekit.backends.streaming.chunks import Chunk, ChunkCounter
from rulekit.base.errors import counted, progress
from rulekit.base.threads import Workers
from rulekit.engine import binning
from rulekit.engine.bin_mappers import LARGEST, BinMapper, BinMappers
from rulekit.engine.binning import Codes
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.folds import FoldScheme
from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.totals import Floats
from rulekit.model.columns import Column, anonymous

Columns = Mapping[str, Callable[[], pl.Series]]  # the series have no names

_PLAIN_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)


class SpilledRows:
    bin_share = 1.0

    def __init__(self, options: DataOptions) -> None:
        self._options, self._spill = options, SpillFile()
        self._chunks: list[tuple[range, Columns]] = []
        self.row_counts = NO_ROWS

    def close(self) -> None:
        self._spill.close()

    def add(self, batch: pl.DataFrame) -> None:
        first = self.row_counts.n_usable
        usable, _, self.row_counts = find_usable(batch, self._options, self.row_counts)
        if usable.any():
            batch = batch if usable.all() else batch.filter(pl.Series(usable))
            columns = {series.name: self._put(series.alias("")) for series in batch}
            self._chunks.append((range(first, self.row_counts.n_usable), columns))
        progress.info("Read %s", counted(self.row_counts.n_rows, "row"))

    def sample(self, share: float) -> pl.DataFrame:
        parts = []
        for rows, columns in self._chunks:
            chosen = sampled(rows.start, len(rows), share, self._options.seed)
            parts.append(pl.DataFrame({name: load().gather(chosen) for name, load in columns.items()}))
        return pl.concat(parts, rechunk=True)

    def extremes(self, names: Collection[str]) -> pl.DataFrame:
        def ends(series: pl.Series) -> pl.Series:
            return series.gather(pl.Series([series.arg_min(), series.arg_max()], dtype=pl.UInt32))

        return pl.DataFrame(
            {name: ends(pl.concat([ends(columns[name]()) for _, columns in self._chunks])) for name in names}
        )

    def distinct(self, name: str, limit: int, between: tuple[int, int] | None = None) -> pl.DataFrame:
        found: list[pl.DataFrame] = []
        for _, columns in self._chunks:
            values, weights = columns[name](), self._weights(columns)
            rows = pl.DataFrame({"value": values.fill_nan(None) if values.dtype.is_float() else values})
            weight = pl.len().cast(pl.Float64)
            if weights is not None:
                rows, weight = rows.with_columns(weight=weights), pl.col("weight").sum()
            if between:
                rows = rows.filter(pl.col("value").cast(pl.Float64).is_between(*between))
            found.append(rows.group_by("value").agg(rows=pl.len().cast(pl.Int64), weight=weight).drop_nulls())
            found = [pl.concat(found).group_by("value").sum()]
            if found[0].height >= limit:
                break
        return found[0].sort("value")

    def binned(self, column: Column, sample: Floats, bins: int) -> BinMapper:
        """The bins that the column would get in memory, so that the two grow the same tree."""
        wanted, seen, ends = binning.sample_rows(self.row_counts.n_usable, self._options.seed), [], []
        for rows, columns in self._chunks:
            numbers = BinMapper(column).numbers(columns[column.name]())
            seen.append(numbers[wanted[slice(*wanted.searchsorted([rows.start, rows.stop]))] - rows.start])
            ends += [np.fmin.reduce(numbers), np.fmax.reduce(numbers)]
        numbers = np.sort(np.concatenate(seen).clip(-LARGEST, LARGEST))
        numbers = numbers[~np.isnan(numbers)]
        edges = binning.bin_edges(
            numbers if len(numbers) > bins else sample, np.nanmin(ends), np.nanmax(ends), bins
        )
        return BinMapper(column, edges, whole=False)

    def counter(
        self, builder: ModelBuilder, weight_scale: float, scheme: FoldScheme, workers: Workers
    ) -> ChunkCounter:
        chunks, put = [], self._spill.put
        for rows, columns in self._chunks:
            progress.info("Binning: %s done", counted(rows.start, "row"))
            features = [columns[name] for name in builder.scorer.setup.features]
            codes = _codes(builder.mappers, features, len(rows), workers)
            slots, amounts = self._additions(columns, builder.scorer, weight_scale)
            turns = functools.partial(self._turns, rows, columns, scheme)
            chunks.append(Chunk(rows, features, put(codes), put(slots), turns, put(amounts)))
        return ChunkCounter(chunks, builder.mappers, builder.scorer.setup.n_stats, workers)

    def _additions(self, columns: Columns, scorer: BoundCriterion, scale: float) -> tuple[Codes, Floats]:
        """The slot and the amounts of each row."""
        setup, weights = scorer.setup, self._weights(columns)
        read = [name for each in scorer.statistics for name in statistic_columns(each, scorer, columns)]
        if setup.exposure:
            read.append(setup.exposure)
            weights = exposed(columns[setup.exposure]().cast(pl.Float64).to_numpy(), weights)
        frame = pl.DataFrame({name: columns[name]() for name in (setup.target, *read)})
        slots = np.zeros(frame.height, np.uint16)
        if setup.classes:
            target = anonymous(frame.get_column(setup.target))
            slots = class_positions(pl.Series(setup.classes, dtype=target.dtype), target)
        return slots, row_amounts(frame, None if weights is None else weights * scale, scorer)

    def _turns(self, rows: range, columns: Columns, scheme: FoldScheme) -> Turns:
        keys = pl.DataFrame({name: columns[name]() for name in scheme.columns})
        return scheme_turns(scheme, keys, np.arange(rows.start, rows.stop), self._options.seed)

    def _weights(self, columns: Columns) -> Floats | None:
        name = self._options.weights
        return None if name is None else columns[name]().cast(pl.Float64).to_numpy()

    def _put(self, series: pl.Series) -> Callable[[], pl.Series]:
        """Numbers are stored bare, so that a few can be read back without the rest. Null becomes NaN."""
        dtype = series.dtype
        physical = series.to_physical() if dtype.is_temporal() else series
        if dtype in (pl.Float32, pl.Float64) or (
            physical.dtype in _PLAIN_INTEGERS and not series.null_count()
        ):
            bare = self._spill.put(physical.to_numpy())
            return lambda: pl.Series(bare()).cast(dtype)
        buffer = io.BytesIO()
        series.alias("values").to_frame().write_ipc(buffer, compression="lz4")
        packed = self._spill.put(np.frombuffer(buffer.getbuffer(), np.uint8))
        return lambda: pl.read_ipc(packed().tobytes()).to_series().cast(dtype).alias("")


def _codes(
    mappers: BinMappers, features: Sequence[Callable[[], pl.Series]], n_rows: int, workers: Workers
) -> Codes:
    codes = np.empty((len(mappers), n_rows), np.uint16)

    def code(index: int) -> None:
        mapper, series = mappers[index], features[index]()
        if mapper.labels is not None:
            binning.code_categories(mapper.labels, series, codes[index])
        else:
            binning.code_numbers(mapper.edges, mapper.numbers(series).clip(-LARGEST, LARGEST), codes[index])

    workers.map(code, range(len(mappers)))
    return codes
