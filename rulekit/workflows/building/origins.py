"""Where a build's model comes from: a fit, or a file that already holds one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import polars as pl

from rulekit.backends import LargeTable, SourceOptions, locate
from rulekit.backends.streaming import StreamedTable
from rulekit.evaluation.diffing.opening import open_or_import
from rulekit.importing.importer import import_model
from rulekit.learners.fitting import FitJob
from rulekit.model.base import Model
from rulekit.tables import ReadOptions, Table, read_columns

_ROWS_VERIFIED = 50_000  # probes find the faults; real rows only confirm


@attrs.frozen(eq=False, repr=False)
class Fitted:
    job: FitJob

    @property
    def files(self) -> list[str]:
        return self.job.files

    def make(self, data: str | None, with_rows: bool) -> tuple[Model, pl.DataFrame | None]:
        """The model, and rows of its data to verify code on."""
        assert data is not None
        with self.job.opened(data) as table:
            model, _ = self.job.fit(table)
            if not (with_rows and model.inputs):
                return model, None
            return model, _thinned(table.frame) if isinstance(table, Table) else _sample(table, model)


@attrs.frozen(eq=False, repr=False)
class Existing:
    path: Path
    plugins: tuple[str, ...]
    importing: Mapping[str, Any]  # the options of `import_model`
    source: SourceOptions
    reading: ReadOptions

    @property
    def files(self) -> list[str]:
        return [str(self.path), *self.plugins]

    def make(self, data: str | None, with_rows: bool) -> tuple[Model, pl.DataFrame | None]:
        """The model and, if the spec has data, rows to verify code on."""
        if self.importing:
            model = import_model(self.path, **{**self.importing, "plugins": self.plugins})
        else:
            model = open_or_import(self.path, self.plugins)
        if not (data and with_rows and model.inputs):
            return model, None
        reading, features = self.reading.for_model(model), [column.name for column in model.features]
        with locate(data, self.source, reading, model.inputs.__contains__, features) as found:
            if isinstance(found, StreamedTable):
                batches = found.batches(model.inputs.values())
                next(batches)  # which is empty
                return model, next((batch.head(_ROWS_VERIFIED) for batch in batches), None)
            if isinstance(found, LargeTable):
                return model, _sample(found, model)
            return model, _thinned(read_columns(found, model.inputs.values(), reading, features))


def _thinned(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.gather_every(-(-rows.height // _ROWS_VERIFIED) or 1)


def _sample(table: LargeTable, model: Model) -> pl.DataFrame:
    return table.sample(_ROWS_VERIFIED, 0, model.inputs.__contains__).frame
