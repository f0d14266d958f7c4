"""MySQL and MariaDB."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote, urlsplit

import attrs
import polars as pl

from rulekit import Database, Dialect
from rulekit.compiler import Binding, quoted, short_double
from rulekit.database import StoredColumn, dtype_of, optional_module

from .limits import FINITE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The protocol's numbers for types. It does not tell signed from unsigned, so each integer is a wide one.
_TYPE_CODES = {
    **dict.fromkeys([1, 2, 3, 8, 9, 13], "integer"),
    **dict.fromkeys([15, 247, 249, 250, 251, 252, 253, 254], "text"),
    4: "float",
    5: "double",
    7: "timestamp",
    10: "date",
    12: "datetime",
    246: "decimal(38, {})",
}
_DTYPES = {"integer": pl.Int128(), "datetime": pl.Datetime("us"), "timestamp": pl.Datetime("us", "UTC")}


def _text(text: str) -> str:
    """Whatever the connection's character set, and with or without NO_BACKSLASH_ESCAPES."""
    if not text.isprintable() or "\\" in text:
        return f"_utf8mb4 X'{text.encode().hex().upper()}'"
    return quoted(text, prefix="" if text.isascii() else "_utf8mb4")


def _seconds(moment: datetime) -> str:
    return f"{(Decimal((moment - _EPOCH) // timedelta(microseconds=1)) / 10**6):f}"


class MySql(Database):
    modules = ("pymysql",)
    schemes = ("mysql",)
    random = "RAND()"
    fetched: ClassVar = {"float": "{} + 0e0", "zoned": "UNIX_TIMESTAMP({})"}  # a FLOAT comes with 6 digits
    types: ClassVar = {
        "Float32": "FLOAT",
        **dict.fromkeys(["UInt64", "Int128", "UInt128"], "DECIMAL(40, 0)"),
        "float": "DOUBLE",
        "integer": "BIGINT",
        "decimal": "DECIMAL({column.precision}, {column.scale})",
        "text": "LONGTEXT CHARACTER SET utf8mb4",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "datetime": "DATETIME(6)",
        "zoned": "TIMESTAMP(6) NULL",
    }

    @classmethod
    def connect(cls, url: str | None) -> Any:
        parts = urlsplit(url or "")
        return optional_module("pymysql", "mysql").connect(
            host=parts.hostname,
            port=parts.port or 0,
            user=parts.username and unquote(parts.username),
            password=unquote(parts.password or ""),
            database=unquote(parts.path[1:]) or None,
            autocommit=True,
            **dict(parse_qsl(parts.query)),
        )

    @classmethod
    def takes(cls, connection: Any) -> bool:
        is_mariadb = "mariadb" in str(getattr(connection, "server_version", "")).lower()
        return super().takes(connection) and is_mariadb == ("mariadb" in cls.schemes)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self.connection.cursor(optional_module("pymysql.cursors", "mysql").Cursor) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def describe(self, select: str) -> list[StoredColumn]:
        with self.connection.cursor() as cursor:
            cursor.execute(f"{select} LIMIT 0")
            described = cursor.description
        kinds = [_TYPE_CODES.get(code, "another type").format(scale) for _, code, *_, scale, _ in described]
        return [
            StoredColumn(name, kind, dtype_of(kind, _DTYPES))
            for (name, *_), kind in zip(described, kinds, strict=True)
        ]

    @contextmanager
    def streaming(self, select: str) -> Iterator[Callable[[int], Iterable[Any]]]:
        with self.connection.cursor(optional_module("pymysql.cursors", "mysql").SSCursor) as cursor:
            cursor.execute(select)
            yield cursor.fetchmany

    def load(self, name: str, frame: pl.DataFrame) -> None:
        self.create(name, frame)
        ((zone,),) = self.fetch("SELECT @@session.time_zone")
        rows = frame.with_columns(pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC")).rows()
        with self.connection.cursor() as cursor:
            cursor.execute("SET time_zone = '+00:00'")
            try:
                cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * frame.width)})", rows)
            finally:
                cursor.execute("SET time_zone = %s", [zone])

    def drop(self, name: str) -> None:
        self.fetch(f"DROP TEMPORARY TABLE IF EXISTS {name}")  # without TEMPORARY, it would commit


class MariaDb(MySql):
    schemes = ("mariadb",)


_MYSQL = Dialect(
    "mysql",
    "MySQL 8 and later.",
    quotes="``",
    bad_name=r"\A\Z|\x00|\s\Z|[\U00010000-\U0010ffff]|(?s:.{65})",
    literals={"text": _text, "zoned": lambda moment: f"FROM_UNIXTIME({_seconds(moment)})"},
    constants={"float": short_double, "zoned": _seconds},
    operands={
        "text": "CAST(CONVERT({} USING utf8mb4) AS BINARY)",  # default collations fold case and accents
        "zoned": "UNIX_TIMESTAMP({})",
    },
    ranges={
        "float": FINITE,
        "date": (date(1000, 1, 1), date.max),
        "datetime": (datetime(1000, 1, 1), datetime.max),
        "zoned": (datetime(1970, 1, 1, 0, 0, 1), datetime(2038, 1, 19, 3, 14, 7)),
    },
    decimal_digits=65,
    concatenate=lambda texts: f"CONCAT({','.join(texts)})",
    binding=Binding(),
    conversions={
        "text": "CAST({0} AS CHAR)",
        "length": "CHAR_LENGTH({0})",
        "text to datetime": "CAST({0} AS DATETIME(6))",
    },
    database=MySql,
)

# In MariaDB, a subquery after FROM cannot see the row around it.
_MARIADB = attrs.evolve(_MYSQL, name="mariadb", summary="MariaDB.", binding=None, database=MariaDb)

DIALECTS = [_MYSQL, _MARIADB]
