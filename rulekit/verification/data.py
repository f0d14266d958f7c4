"""The user's rows, twice over: as the model reads them, and as exported code would meet them."""

import math
import os
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import polars as pl

from rulekit.base.errors import counted, progress
from rulekit.model.base import Model
from rulekit.model.columns import anonymous
from rulekit.tables import Data, ReadOptions, read_columns, source_of
from rulekit.tables.formats import Source
from rulekit.tables.frames import frame_of
from rulekit.verification.boundaries import Holds
from rulekit.verification.expected import rules_or_sums

_VALUES_A_BATCH = 2_000_000  # drivers take rows as Python objects


class Batch(NamedTuple):
    rows: pl.DataFrame  # for the code
    as_read: pl.DataFrame  # for the model
    positions: pl.Series | None = None  # in the data; None for probes


@attrs.frozen
class UserRows:
    model: Model
    stored: pl.DataFrame
    as_read: pl.DataFrame

    @classmethod
    def read(cls, model: Model, data: Data, reading: ReadOptions) -> "UserRows":
        """Reading for a model narrows numbers and tidies text. Nothing does that for exported code."""
        inputs = model.inputs.values()
        is_file = isinstance(data, str | os.PathLike)
        source = source_of(data, reading, model.inputs) if is_file else data  # standard input is read once
        written = isinstance(source, Source) and source.written
        given = read_columns(source, inputs, reading)
        rules_or_sums(model, given)  # refuses a column that is absent, or of the wrong type
        columns = {name: given.get_column(name) for name in model.inputs}
        narrow = [column for column in inputs if column.type in ("Float16", "Float32")]
        if narrow and written:
            wide = [attrs.evolve(column, type="Float64") for column in narrow]
            columns |= read_columns(source, wide, reading).to_dict()
        texts = [column for column in inputs if column.kind == "text"]
        if texts and (written or reading.missing):
            as_written = attrs.evolve(reading, missing=(), types={column.name: "text" for column in texts})
            raw = read_columns(source, texts, as_written)
            columns |= {column.name: raw.get_column(column.name) for column in texts}
        return cls(model, frame_of(columns, given.height), given)

    def batches(self, holds: Holds) -> Iterator[Batch]:
        """The rows that the engine can store."""
        size = _VALUES_A_BATCH // (len(self.model.inputs) + 1)
        for start in range(0, self.stored.height, size):
            if start:
                progress.info("Verified %s of %s rows", f"{start:,}", f"{self.stored.height:,}")
            part = self.stored.slice(start, size)
            positions = pl.int_range(start, start + part.height, eager=True)
            kept, columns = positions.is_not_null(), {}
            for name, column in self.model.inputs.items():
                series = anonymous(part.get_column(name))
                if series.null_count() == len(series):
                    series = pl.Series(dtype=column.dtype).extend_constant(None, len(series))
                columns[name] = series = _plain(series, holds)
                if isinstance(series.dtype, pl.Datetime) and series.dtype.time_unit == "ns":
                    kept &= (series.to_physical() % 1000 == 0).fill_null(True)  # drivers stop at microseconds
                values = series.drop_nulls().unique()
                refused = values.filter([not holds(value) for value in values]) if len(values) else values
                if len(refused):
                    kept &= ~series.is_in(refused.implode()).fill_null(False)
            if kept.any():
                rows = {name: series.filter(kept) for name, series in columns.items()}
                positions = positions.filter(kept)
                as_read = {name: anonymous(self.as_read[name]).gather(positions) for name in columns}
                yield Batch(frame_of(rows, len(positions)), frame_of(as_read, len(positions)), positions)

    def notes(self) -> list[str]:
        """The rows are run in their own types, so say if narrower ones would give other answers."""
        wide = [
            name for name, dtype in self.stored.schema.items() if dtype == pl.Float64 or dtype.is_decimal()
        ]
        if not wide:
            return []
        narrowed = {name: anonymous(self.stored.get_column(name)).cast(pl.Float32) for name in wide}
        rows = frame_of(self.stored.to_dict() | narrowed, self.stored.height)
        before, after = (rules_or_sums(self.model, one).to_numpy() for one in (self.stored, rows))
        moved = int((before != after).any(axis=1).sum())
        if not moved:
            return []
        return [
            f"Stored as 32-bit floats, {counted(moved, 'row')} of this data would take another rule. "
            "Keep 64 bits, or move the thresholds off the data's values."
        ]


def _plain(series: pl.Series, holds: Holds) -> pl.Series:
    """In a type that every engine has. Where there is no NaN, a missing number is stored as null."""
    if isinstance(series.dtype, pl.Enum | pl.Categorical):
        return series.cast(pl.String)
    if series.dtype == pl.Float16:
        series = series.cast(pl.Float32)
    return series.fill_nan(None) if series.dtype.is_float() and not holds(math.nan) else series
