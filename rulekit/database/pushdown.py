"""What differs between engines when they count for rulekit. Each dialect's plugin supplies the subclass."""

import abc
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar

import polars as pl

from rulekit.database.connections import Database
from rulekit.database.stored import Schema, dtype_of

__all__ = ["Pushdown", "Schema"]


class Pushdown(abc.ABC):
    double: ClassVar[str] = "DOUBLE"
    text: ClassVar[str] = "TEXT"
    types: ClassVar[Schema] = {}  # by the engine's name for them, beyond the common ones
    # Days or microseconds since 1970 of a column, {0}: for date, datetime, zoned and, rounded up, ns.
    ticks: ClassVar[Mapping[str, str]] = {}
    # A float or decimal value, {}, with NULL for NaN. By default, the dialect tests floats alone.
    without_nan: ClassVar[Mapping[str, str]] = {}
    row_number: ClassVar[str] = "row_number() OVER ()"  # need not be the same in two scans
    hash: ClassVar[str] = "hash({})"  # an integer for a list of values, the same in every scan
    floor: ClassVar[str] = "CAST(FLOOR({}) AS INT)"  # of a small number above zero
    fence: ClassVar[str] = ""  # ends a subquery whose expressions must not be computed again at each use

    def __init__(self, database: Database) -> None:
        self.database, self.dialect = database, database.dialect

    def session(self) -> AbstractContextManager[object]:
        """Surrounds all statements about one table."""
        return nullcontext()

    @abc.abstractmethod
    def describe(self, select: str) -> list[tuple[str, str]]:
        """The name and the type of each column."""

    def dtype(self, kind: str) -> pl.DataType:
        """Object, for a type that rulekit cannot learn from."""
        return dtype_of(kind, self.types)

    def frame(self, select: str, schema: Schema) -> pl.DataFrame:
        """The rows of a query, under these names and types."""
        fetched = self.fetch(select, pl.Schema(schema))
        return pl.DataFrame(
            [
                series.cast(dtype).alias(name)
                for series, (name, dtype) in zip(fetched, schema.items(), strict=True)
            ]
        )

    @abc.abstractmethod
    def fetch(self, select: str, schema: pl.Schema) -> pl.DataFrame:
        """The rows of a query, in types that can be cast to those of `schema`."""

    @abc.abstractmethod
    def steady_number(self, relation: str, name: Sequence[str], values: Sequence[str]) -> str | None:
        """An expression that numbers the rows alike in every scan; with None, they are copied first.

        `name` has the parts of the table's name, or none for a query. `values` are what is read of each row.
        """

    def copy(self, name: str, select: str) -> None:
        """Make a temporary table, which `Database.drop` removes."""
        self.database.rows(f"CREATE TEMPORARY TABLE {name} AS {select}")

    def spread(self, rows: str, lists: Mapping[str, Sequence[str]]) -> str:
        """Each of `rows` once for each place in these equal lists, with a further column for each list."""
        columns = ", ".join(f"unnest(ARRAY[{', '.join(items)}]) AS {name}" for name, items in lists.items())
        return f"SELECT *, {columns} FROM ({rows}) AS r"

    def number(self, value: float) -> str:
        return f"CAST('{float(value)!r}' AS {self.double})"
