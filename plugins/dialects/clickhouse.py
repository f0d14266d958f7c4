"""ClickHouse. It is reached through chDB, its embedded form."""

import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import polars as pl

from rulekit import Column, Database, Dialect
from rulekit.compiler import Binding, backslashed, short_double
from rulekit.database import StoredColumn, dtype_of, optional_module

from .limits import DIGITS_38, INT64
from .parquet import parquet_file

_TIMES = (datetime(1900, 1, 1), datetime(2262, 4, 11))


def _integer(value: int) -> str:
    """A large literal would be unsigned, or a float, and have no type in common with the others."""
    if abs(value) < 2**32:
        return str(value)
    return f"toInt64({value})" if INT64[0] <= value <= INT64[1] else _decimal(Decimal(value))


def _integer_constant(value: int) -> str:
    return str(value) if INT64[0] <= value < 2**64 else f"toInt128('{value}')"


def _clock(column: Column) -> str:
    """Every time has a zone here, the column's or the server's. This is the time as the column shows it."""
    return f"toDateTime64(toString({{}}), {9 if column.time_unit == 'ns' else 6}, 'UTC')"


def _decimal(value: Decimal) -> str:
    return f"toDecimal128('{value:f}', {max(-int(value.as_tuple().exponent), 0)})"


def _dtype(spelt: str) -> pl.DataType:
    bare = re.sub(r"^(?:LowCardinality\(|Nullable\()+|\)+$", "", spelt)
    if re.fullmatch(r"U?Int(8|16|32|64)|Float(32|64)|String", bare):
        return Column("", bare).dtype
    times = dict.fromkeys(["datetime", "datetime64"], pl.Datetime("us", "UTC"))
    return dtype_of(bare + ")" * ("(" in bare), {"bool": pl.Boolean(), "date32": pl.Date(), **times})


class ClickHouse(Database):
    modules = ("chdb",)
    embedded = True
    random = "randCanonical()"

    @classmethod
    def connect(cls, url: str | None) -> Any:
        return optional_module("chdb.session", "clickhouse").Session()

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        content = self.connection.query(sql, "Parquet").bytes()
        return pl.read_parquet(io.BytesIO(content)).rows() if content else []

    def describe(self, select: str) -> list[StoredColumn]:
        described = [(name, kind) for name, kind, *_ in self.fetch(f"DESCRIBE ({select})")]
        return [StoredColumn(name, kind, _dtype(kind)) for name, kind in described]

    @contextmanager
    def streaming(self, select: str) -> Iterator[Callable[[int], Iterable[Any]]]:
        rows = iter(self.fetch(select))
        yield lambda count: itertools.islice(rows, count)

    def load(self, name: str, frame: pl.DataFrame) -> None:
        with parquet_file(frame.rename({old: f"c{at}" for at, old in enumerate(frame.columns)})) as path:
            source = f"SELECT * FROM file({backslashed(path)}, Parquet)"
            names = ", ".join(map(self.dialect.identifier, frame.columns))
            self.fetch(
                f"CREATE TEMPORARY TABLE {name} ENGINE = Memory AS SELECT * FROM ({source}) AS t({names})"
            )


DIALECTS = [
    Dialect(
        "clickhouse",
        "ClickHouse.",
        name_escapes={"\\": "\\\\"},
        case_sensitive=True,
        literals={
            "float": repr,
            "integer": _integer,
            "decimal": _decimal,
            "text": backslashed,
            "date": "toDate32('{}')",
            "datetime": "toDateTime64('{}', 6, 'UTC')",
            "zoned": "toDateTime64('{}', 6, 'UTC')",
        },
        constants={"float": short_double, "integer": _integer_constant},
        operands={"date": "toDate32({})", "datetime": _clock},
        nan_tests=("isNaN({})", "NOT isNaN({})"),
        nan_is_greatest=False,
        ranges={
            "integer": DIGITS_38,
            "date": (date(1900, 1, 1), date(2299, 12, 31)),
            "datetime": _TIMES,
            "zoned": _TIMES,
        },
        max_bytes=260_000,  # max_query_size is 256 KiB unless the server says otherwise
        functions={"exp": "pow(e(), {})"},  # its exp is right to fewer digits
        binding=Binding("arrayMap(rulekit_sums -> {body}, [[{items}]])[1]", "{value}", "rulekit_sums[{n}]"),
        conversions={
            "text": "toString({0})",
            "length": "lengthUTF8({0})",
            "padded": "rightPadUTF8({0}, {1})",
            "drop zone": "toTimeZone({0}, {1})",
            "text to date": "toDate32({0})",
            "text to datetime": "",
        },
        database=ClickHouse,
    )
]
