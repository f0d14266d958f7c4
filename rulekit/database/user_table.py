"""A table in the user's database, matched column by column with a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Self

import attrs
import polars as pl

from rulekit.base.errors import RulekitError, absent_column
from rulekit.compiler import Dialect, kind_of_column
from rulekit.database.connections import Database, DatabaseError
from rulekit.database.conversions import Conversion, conversion_for
from rulekit.database.statements import name_parts
from rulekit.database.stored import StoredColumn
from rulekit.model.columns import Column
from rulekit.tables.frames import frame_of

# Near the ends of the calendar, with room for any time zone.
_FINITE = "CASE {0} WHEN 'infinity' THEN '9999-12-30' WHEN '-infinity' THEN '0001-01-03' ELSE {0} END"


@attrs.frozen
class Match:
    column: Column  # under the name that the SQL was asked to use
    stored: StoredColumn
    conversion: Conversion | None  # None where there is none

    @property
    def types(self) -> str:
        kind = {"zoned": "times with a zone", "datetime": "times with no zone"}.get(
            kind_of_column(self.column), f"{self.column.kind} values"
        )
        return f"Column {self.stored.name!r} is {self.stored.type}, and the model learned {kind}"

    @property
    def difference(self) -> str:
        words = self.conversion and self.conversion.difference
        return f"{self.types}: {words}." if words else ""

    def refusal(self) -> str:
        return f"{self.types}. No conversion is sure to be exact: convert it in a view, or fit on this table."

    def bad_value(self, value: Any) -> str:
        wanted = "a flag" if self.column.kind == "boolean" else "in ISO 8601, with an offset only if zoned"
        return f"{self.types}, but its value {value!r} is not {wanted}. Convert it in a view, or mend it."

    def read(self, value: Any) -> Any:
        assert self.conversion is not None
        return None if value is None else self.conversion.read(value)


@attrs.frozen
class UserTable:
    database: Database
    relation: str  # as it stands after FROM
    columns: Sequence[StoredColumn]
    matches: Mapping[str, Match]  # by the names in the model

    @classmethod
    def named(
        cls, database: Database, name: str | tuple[str, ...], inputs: Mapping[str, Column], zone: str
    ) -> Self:
        dialect = database.dialect
        return cls.of(database, ".".join(map(dialect.identifier, name_parts(name, dialect))), inputs, zone)

    @classmethod
    def of(cls, database: Database, relation: str, inputs: Mapping[str, Column], zone: str = "UTC") -> Self:
        with database.guarded():
            columns = database.describe(f"SELECT * FROM {relation}")
        matches = {}
        for name, column in inputs.items():
            stored = find_column(column.name, columns)
            if stored.dtype == pl.Null:
                is_text = column.kind in ("text", "date", "datetime")
                stored = attrs.evolve(stored, dtype=pl.String() if is_text else pl.Float64())
            matches[name] = Match(column, stored, conversion_for(column, stored, database.dialect, zone))
        return cls(database, relation, columns, matches)

    def check_types(self) -> None:
        for match in self.matches.values():
            if match.conversion is None:
                raise RulekitError(match.refusal())

    def adapted(self, dialect: Dialect) -> Dialect:
        """The dialect that reads this table's columns as the model needs them, or else a refusal."""
        self.check_types()
        matched = {match.stored.name for match in self.matches.values()}
        stored = {column.name: "" for column in self.columns if column.name not in matched}
        for match in self.matches.values():
            assert match.conversion is not None
            name = dialect.identifier(match.stored.name)
            stored[match.column.name] = match.conversion.sql.format(name)
            if match.conversion.can_fail:
                for rows in self.database.batches(f"SELECT DISTINCT {name} FROM {self.relation}"):
                    self._read(match, [value for (value,) in rows])
        return attrs.evolve(dialect, stored=stored)

    def items(self, copied: Iterable[StoredColumn] = ()) -> list[str]:
        """What a query selects for the model's columns, and then for those that are only copied."""
        database, tested = self.database, [match.stored for match in self.matches.values()]
        items = []
        for at, column in enumerate([*tested, *copied]):
            pattern = database.fetched.get(column.kind or "", "{0}")
            if database.infinite_times and at < len(tested) and column.kind in ("date", "datetime", "zoned"):
                pattern = _FINITE
            items.append(f"{pattern.format(database.dialect.identifier(column.name))} AS rulekit_value{at}")
        return items

    def conversions(self) -> list[str]:
        """A sentence on each column that needs one."""
        return [match.difference for match in self.matches.values() if match.difference]

    def frames(self, copied: Mapping[str, StoredColumn]) -> Iterator[pl.DataFrame]:
        """All rows, in at least one batch: the model's columns, and those `copied` under these names."""
        self.check_types()
        columns = [*(match.stored for match in self.matches.values()), *copied.values()]
        select = f"SELECT {', '.join(self.items(copied.values())) or 1} FROM {self.relation}"
        for rows in self.database.batches(select):
            values = iter([native([row[at] for row in rows], one) for at, one in enumerate(columns)])
            series = {name: self._read(match, next(values)) for name, match in self.matches.items()}
            series |= {name: _copy(next(values), column) for name, column in copied.items()}
            yield frame_of(series, len(rows))

    def _read(self, match: Match, values: Sequence[Any]) -> pl.Series:
        series, unread = read_values(match, values)
        if unread:
            raise RulekitError(match.bad_value(values[unread[0]]))
        return series


def find_column(name: str, columns: Sequence[StoredColumn]) -> StoredColumn:
    """The column of that name, or else the only one that differs from it in case alone."""
    found = [one for one in columns if one.name == name]
    found = found or [one for one in columns if one.name.lower() == name.lower()]
    if len(found) != 1:
        raise DatabaseError(str(absent_column(name, [one.name for one in columns])))
    return found[0]


def native(values: Sequence[Any], column: StoredColumn) -> Sequence[Any]:
    """What a driver gave, in the Python type of the column's kind."""
    convert: Any = {"float": float, "text": str, "boolean": bool, "zoned": _instant}.get(column.kind or "")
    return [None if value is None else convert(value) for value in values] if convert else values


def read_values(match: Match, values: Sequence[Any]) -> tuple[pl.Series, list[int]]:
    """The values as the model takes them, and the positions of those that have no meaning there."""
    assert match.conversion is not None
    read: list[Any] = []
    unread = []
    for at, value in enumerate(values):
        try:
            read.append(match.read(value))
        except ValueError:
            read.append(None)
            unread.append(at)
    return series_of(read, match.conversion.dtype), unread


def series_of(values: Sequence[Any], dtype: pl.DataType) -> pl.Series:
    if dtype.is_decimal():  # Polars has no decimal NaN or infinity
        values = [value if value is not None and Decimal(value).is_finite() else None for value in values]
    if dtype.is_integer():  # MySQL gives the widest integers as decimals
        values = [int(value) if isinstance(value, Decimal) else value for value in values]
    return pl.Series(values=values, dtype=dtype)


def _copy(values: Sequence[Any], column: StoredColumn) -> pl.Series:
    if column.kind:
        return series_of(values, column.dtype)
    return pl.Series(values=[None if value is None else str(value) for value in values], dtype=pl.String)


def _instant(value: datetime | Decimal | int) -> datetime:
    """From a time with a zone, a local time, or seconds since 1970."""
    if isinstance(value, datetime):
        return value.astimezone(UTC)
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=int(value * 10**6))
