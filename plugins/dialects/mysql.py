"""MySQL and MariaDB."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote, urlsplit

import attrs
import polars as pl

from rulekit import Database, Dialect
from rulekit.compiler import Binding, quoted, short_double
from rulekit.database import optional_module

from .limits import FINITE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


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
    database=MySql,
)

# In MariaDB, a subquery after FROM cannot see the row around it.
_MARIADB = attrs.evolve(_MYSQL, name="mariadb", summary="MariaDB.", binding=None, database=MariaDb)

DIALECTS = [_MYSQL, _MARIADB]
