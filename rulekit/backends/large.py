"""What the rest of rulekit may ask of a table that is not in memory."""

from __future__ import annotations

import abc
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

import attrs
import polars as pl

from rulekit.model.columns import Column, anonymous, beyond_calendar, kind_of
from rulekit.model.reading import FileReading
from rulekit.tables import Spellings, Table
from rulekit.tables.plans import describe

if TYPE_CHECKING:
    from rulekit.backends.counting.placement import RowCounter
    from rulekit.backends.preparing.options import DataOptions
    from rulekit.base.threads import Workers
    from rulekit.engine.bin_mappers import BinMapper
    from rulekit.engine.bound_criterion import BoundCriterion
    from rulekit.engine.folds import FoldScheme, Subset
    from rulekit.engine.model_builder import ModelBuilder
    from rulekit.engine.totals import Floats

_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999
_TICKS_A_DAY = {"Date": 1, "ms": 86_400_000, "us": 86_400_000_000}  # nanoseconds do not reach so far


@attrs.frozen
class RowCounts:
    n_rows: int
    n_answered: int  # that have a target
    n_usable: int  # that also weigh something
    weight: float  # of the usable rows
    exposure: float = 0  # of the usable rows, each times its weight, if there is such a column


class HeldRows(Protocol):
    """The usable rows of a table, held steady for the length of a fit."""

    bin_share: float  # of the bins that a column would get in memory by default

    @property
    def row_counts(self) -> RowCounts: ...

    def sample(self, share: float) -> pl.DataFrame:
        """That share of the rows, at random."""

    def extremes(self, names: Collection[str]) -> pl.DataFrame:
        """Two rows: the least and the greatest value of each column."""

    def distinct(self, name: str, limit: int, between: tuple[int, int] | None = None) -> pl.DataFrame:
        """Each `value` of a column with its `rows` and `weight`. Beyond `limit`, some are left out.

        With `between`, only the numbers in that closed range.
        """

    def binned(self, column: Column, sample: Floats, bins: int) -> BinMapper:
        """The bin mapper of a column with too many values to keep, given a sorted sample of its numbers."""

    def counter(
        self, builder: ModelBuilder, weight_scale: float, scheme: FoldScheme, workers: Workers
    ) -> RowCounter: ...


class LargeTable(abc.ABC):
    @property
    @abc.abstractmethod
    def schema(self) -> Mapping[str, pl.DataType]: ...

    @property
    def spellings(self) -> Spellings:
        return {}

    @property
    def readings(self) -> Mapping[str, str]:
        return {name: describe(dtype) for name, dtype in self.schema.items()}

    @property
    def found(self) -> FileReading:
        return FileReading()

    @abc.abstractmethod
    def count(self) -> int:
        """The number of rows."""

    def load(self, needed: Callable[[str], bool]) -> Table:
        """All rows. Columns that are not `needed` come too if they can, since a statistic may read any."""
        names = [Column.of(name, dtype).name for name, dtype in self.schema.items() if needed(name)]
        table = self.sample(None, 0)
        for name in names:
            check_calendar(name, table.frame.get_column(name))
        return table

    def sample(self, rows: int | None, seed: int, needed: Callable[[str], bool] | None = None) -> Table:
        """About that many rows, at random; with None, all. By default, every column of a usable type."""
        share = 1 if rows is None else min(rows / max(self.count(), 1), 1)
        names = [
            name for name, dtype in self.schema.items() if kind_of(dtype) and (not needed or needed(name))
        ]
        return self.as_table(self.draw(names, share, seed) if names else pl.DataFrame())

    def as_table(self, drawn: pl.DataFrame) -> Table:
        """The columns that were not drawn stay, empty, so that options may still name them."""
        blank = pl.Series(dtype=pl.Null).extend_constant(None, drawn.height)
        frame = pl.DataFrame({**dict.fromkeys(self.schema, blank), **drawn.to_dict()})
        return Table(frame, self.spellings, self.readings, self.found)

    @abc.abstractmethod
    def draw(self, names: list[str], share: float, seed: int, target: str | None = None) -> pl.DataFrame:
        """That share of the rows, at random, less any that lack the target."""

    @abc.abstractmethod
    def head(self) -> pl.DataFrame:
        """A few rows, at little cost."""

    @abc.abstractmethod
    def check_statistic(self, name: str, scorer: BoundCriterion, rows: pl.DataFrame) -> None:
        """Refuse a statistic that cannot be totalled here. `rows` are some of the table's."""

    @abc.abstractmethod
    def hold(self, names: list[str], options: DataOptions) -> AbstractContextManager[HeldRows]:
        """Read the table once and check its weights. Whatever that makes is removed on the way out."""

    @abc.abstractmethod
    def subsets(self, names: list[str], seed: int) -> AbstractContextManager[Callable[[Subset], LargeTable]]:
        """A function that gives some rows as a table of their own, with values in the named columns."""


def check_calendar(name: str, values: pl.Series) -> None:
    """A database has dates that Python, and so a rule, cannot hold."""
    if not (a_day := _TICKS_A_DAY.get(getattr(values.dtype, "time_unit", str(values.dtype)))):
        return
    if not (anonymous(values).to_physical() // a_day).is_between(*_DAYS).all():
        raise beyond_calendar(name)
