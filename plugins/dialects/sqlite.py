"""SQLite."""

import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from rulekit import Database, Dialect
from rulekit.compiler import Binding, in_utc, quoted
from rulekit.database import StoredColumn

from .limits import INT64

# SQLite's parser can be off by a few hundredths of a step, so a decimal near the half-way point is unsafe.
_SAFE_DISTANCE = Fraction(47, 100)
_PARSED_WELL = (1e-30, 1e30)
_ADDENDS = 400  # an expression is at most 1,000 deep, with the tests in it and the statement around it
_DTYPES = {
    "integer": pl.Int64(),
    "real": pl.Float64(),
    "integer and real": pl.Float64(),
    "text": pl.String(),
    "empty": pl.Null(),
}
_SHIFT = 62  # the largest power of two that is an integer literal


def _real(value: float) -> str:
    size = abs(value)
    if size and not _PARSED_WELL[0] <= size <= _PARSED_WELL[1]:
        fraction, exponent = math.frexp(value)
        times, rest = divmod(abs(exponent - 53), _SHIFT)
        factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**_SHIFT)] * times, str(2**rest)]
        return f"({(' * ' if exponent > 53 else ' / ').join(factors)})"
    step = Fraction(math.ulp(math.nextafter(size, 0)))
    return (
        repr(value)
        if abs(Fraction(repr(value)) - Fraction(value)) < _SAFE_DISTANCE * step
        else f"{value:.16e}"
    )


def _moment(value: datetime) -> str:
    return f"'{in_utc(value).isoformat(' ', 'microseconds')}'"


def _fixed_width(minute: str) -> str:
    """Times are text in many forms. SQLite's own functions stop at milliseconds, so seconds go apart."""
    return f"strftime('%Y-%m-%d %H:%M:', {minute}) || printf('%09.6f', substr({{0}}, 18))"


def _long_sum(addends: Sequence[str]) -> str:
    """Each step carries on from the total of the one before."""
    steps = []
    for number, start in enumerate(range(0, len(addends), _ADDENDS)):
        part = " +".join(addends[start : start + _ADDENDS]) + " AS rulekit_sum"
        select = f"rulekit_sum +{part} FROM step{number}" if number else part
        steps.append(f"step{number + 1} AS (SELECT {select})")
    return f"(WITH {', '.join(steps)} SELECT rulekit_sum FROM step{len(steps)})"


class Sqlite(Database):
    modules = ("sqlite3",)
    schemes = ("sqlite",)
    embedded = True
    random = "(random() / 18446744073709551616.0 + 0.5)"
    types: ClassVar = {
        **dict.fromkeys(["text", "date", "datetime", "zoned"], "TEXT"),
        **dict.fromkeys(["integer", "boolean"], "INTEGER"),
        **dict.fromkeys(["float", "decimal"], "REAL"),
    }

    @classmethod
    def connect(cls, url: str | None) -> Any:
        path = (url or "").partition(":///")[2]
        if path in ("", ":memory:"):
            return sqlite3.connect(":memory:")
        return sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro", uri=True)

    @contextmanager
    def isolated(self) -> Iterator[None]:
        # Without a savepoint, the driver would begin a transaction at the first INSERT and leave it open.
        self.connection.execute("SAVEPOINT rulekit")
        try:
            yield
        finally:
            self.connection.execute("RELEASE rulekit")

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return list(cursor.execute(sql))

    def describe(self, select: str) -> list[StoredColumn]:
        """By the values, since a column may hold any, whatever its declared type."""
        names = [name for name, *_ in self.connection.execute(f"{select} LIMIT 0").description]
        items = [
            f"group_concat(DISTINCT NULLIF(typeof({self.dialect.identifier(n)}), 'null'))" for n in names
        ]
        (found,) = self.fetch(f"SELECT {', '.join(items)} FROM ({select})")
        kinds = [" and ".join(sorted((kind or "empty").split(","))) for kind in found]
        return [
            StoredColumn(name, kind, _DTYPES.get(kind, pl.Object()))
            for name, kind in zip(names, kinds, strict=True)
        ]

    @contextmanager
    def streaming(self, select: str) -> Iterator[Callable[[int], Iterable[Any]]]:
        with closing(self.connection.cursor()) as cursor:
            cursor.row_factory = None
            yield cursor.execute(select).fetchmany

    def load(self, name: str, frame: pl.DataFrame) -> None:
        self.create(name, frame)
        rows = ([_stored(value) for value in row] for row in frame.iter_rows())
        self.connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * frame.width)})", rows)


def _stored(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date) else value


DIALECTS = [
    Dialect(
        "sqlite",
        "SQLite. Dates and times are ISO text.",
        quotes="``",  # a misspelt name in double quotes would silently become a string
        max_name_bytes=10_000,
        literals={
            "float": _real,
            "decimal": lambda value: _real(float(value)),
            "text": lambda text: quoted(text, "char({})"),
            "boolean": lambda value: str(int(value)),
            "date": "'{}'",
            "datetime": "'{}'",
            "zoned": "'{}+00:00'",
        },
        constants={"datetime": _moment, "zoned": _moment},
        operands={
            "date": "date({})",
            "datetime": _fixed_width("substr({0}, 1, 16)"),
            "zoned": _fixed_width("substr({0}, 1, 16) || ltrim(substr({0}, 17), ':.0123456789')"),
        },
        collated="{} COLLATE BINARY",
        ranges={"integer": INT64},
        decimal_digits=15,
        max_nesting=10,  # before 3.46 the parser's stack takes 13 inside a CTE and a subquery
        max_terms=900,
        functions={"clip": "MAX(MIN({0}, {2}), {1})", "greatest": "MAX({})"},
        binding=Binding(),
        max_addends=_ADDENDS,
        long_sum=_long_sum,
        replace_view="DROP VIEW IF EXISTS {0};\nCREATE VIEW {0}",
        conversions={
            "padded": "printf('%!-{1}s', {0})",
            **dict.fromkeys(["text to date", "text to datetime", "text to zoned"], "{0}"),
        },
        database=Sqlite,
    )
]
