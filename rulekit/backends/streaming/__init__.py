"""A file or a LazyFrame, read by Polars in batches."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rulekit.backends import fold_assignment
from rulekit.backends.large import HeldRows, LargeTable
from rulekit.backends.preparing.rows import answered
from rulekit.base.errors import RulekitError
from rulekit.model.columns import Column
from rulekit.model.reading import FileReading
from rulekit.tables import ReadOptions, Scan, Spellings, column, reading, scan_columns, scan_table
from rulekit.tables.batching import batches
from rulekit.tables.formats import Source

if TYPE_CHECKING:
    from rulekit.backends.preparing.options import DataOptions
    from rulekit.engine.bound_criterion import BoundCriterion
    from rulekit.engine.folds import Subset

LOADED_CELLS = 50_000_000  # fixed, so that a model never depends on the machine's memory
BATCH_CELLS = 5_000_000
_BATCH_ROWS = 250_000
_HEAD_ROWS = 1000


def is_large(source: Source) -> bool:
    with reading(source.label):
        most = LOADED_CELLS // max(len(source.rows.collect_schema()), 1)
        return _count(source.rows.head(most + 1)) > most


class StreamedTable(LargeTable):
    def __init__(self, source: Source, options: ReadOptions, needed: Callable[[str], bool]) -> None:
        self._source, self._options, self._needed = source, options, needed

    @functools.cached_property
    def _scan(self) -> Scan:
        return scan_table(self._source, self._options, self._needed)

    @functools.cached_property
    def schema(self) -> Mapping[str, pl.DataType]:
        return self._scan.rows.collect_schema()

    @property
    def spellings(self) -> Spellings:
        return self._scan.spellings

    @property
    def readings(self) -> Mapping[str, str]:
        return self._scan.readings

    @property
    def found(self) -> FileReading:
        return self._scan.found

    def count(self) -> int:
        with reading(self._source.label):
            return _count(self._source.rows)

    def head(self) -> pl.DataFrame:
        with reading(self._source.label):
            return self._scan.rows.head(_HEAD_ROWS).collect()

    def draw(self, names: list[str], share: float, seed: int, target: str | None = None) -> pl.DataFrame:
        rows, first = self._scan.rows.select(map(column, names)), 0
        drawn = [pl.DataFrame(schema=rows.collect_schema())]
        for batch in self._batches(rows):
            chosen = fold_assignment.sampled(first, batch.height, share, seed)
            if target is not None:
                chosen = chosen[answered(batch.get_column(target)).to_numpy()[chosen]]
            drawn.append(batch[chosen])
            first += batch.height
        return pl.concat(drawn, rechunk=True)

    def check_statistic(self, name: str, scorer: BoundCriterion, rows: pl.DataFrame) -> None:
        from rulekit.backends.preparing.amounts import statistic_title, statistic_values

        parts = [statistic_values(part, name, scorer) for part in rows.iter_slices(rows.height // 7 + 1)]
        if parts and not np.array_equal(np.concatenate(parts), statistic_values(rows, name, scorer)):
            raise RulekitError(
                f"{statistic_title(name, scorer)} depends on other rows than its own, so it cannot be "
                "streamed. Compute it as a column first, or load the table by setting stream to false."
            )

    @contextmanager
    def hold(self, names: list[str], options: DataOptions) -> Iterator[HeldRows]:
        from rulekit.backends.streaming.spill import SpilledRows  # which imports Numba

        with closing(SpilledRows(options)) as rows:
            for batch in self._batches(self._scan.rows.select(map(column, names))):
                rows.add(batch)
            yield rows

    @contextmanager
    def subsets(self, names: list[str], seed: int) -> Iterator[Callable[[Subset], LargeTable]]:
        row = max(self.schema, key=len) + " row"  # a name that no column has
        numbered = self._scan.rows.with_row_index(row)

        def subset_of(subset: Subset) -> LargeTable:
            def holds(keys: pl.Series) -> pl.Series:
                frame = keys.struct.unnest()
                return pl.Series(
                    fold_assignment.in_subset(subset, frame, frame.get_column(row).to_numpy(), seed)
                )

            keys = pl.struct(*map(column, (row, *subset.scheme.columns)))
            rows = numbered.filter(keys.map_batches(holds, pl.Boolean, is_elementwise=True)).drop(row)
            return StreamedTable(Source(self._source.label, rows), ReadOptions(), self._needed)

        yield subset_of

    def batches(self, columns: Collection[Column]) -> Iterator[pl.DataFrame]:
        """Those of a model's columns that the table has, read as their types. The first batch is empty."""
        rows = self._source.rows
        if self._source.written or self._options.missing:
            rows = scan_columns(self._source, columns, self._options)
        present = rows.collect_schema()
        rows = rows.select(column(one.name) for one in columns if one.name in present)
        yield pl.DataFrame(schema=rows.collect_schema())
        yield from self._batches(rows)

    def _batches(self, rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        with reading(self._source.label):
            size = min(_BATCH_ROWS, BATCH_CELLS // len(rows.collect_schema()) + 1)
            yield from batches(rows, size)


def _count(rows: pl.LazyFrame) -> int:
    return int(rows.select(pl.len()).collect(engine="streaming").item())
