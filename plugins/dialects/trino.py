"""Trino, and Athena, which is built on it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import attrs
import polars as pl

from rulekit import Database, Dialect
from rulekit.compiler import Binding, CannotRun, quoted
from rulekit.database import StoredColumn, dtype_of, optional_module

from .inline import as_json
from .limits import DIGITS_38, INT64


class Trino(Database):
    """There are no temporary tables, so test rows are part of the query."""

    modules = ("trino",)
    schemes = ("trino",)
    max_values = 10_000  # a query has at most a million characters
    types: ClassVar = {
        "Float32": "real",
        **dict.fromkeys(["UInt64", "Int128", "UInt128"], "decimal(38, 0)"),
        "decimal": "decimal({column.precision}, {column.scale})",
        "float": "double",
        "integer": "bigint",
        "text": "varchar",
        "boolean": "boolean",
        "date": "date",
        "datetime": "timestamp(6)",
        "zoned": "timestamp(6) with time zone",
    }

    @classmethod
    def connect(cls, url: str | None) -> Any:
        """trino://USER@HOST:PORT/CATALOG/SCHEMA. A password goes over HTTPS."""
        parts, driver = urlsplit(url or ""), optional_module("trino", "trino")
        settings: dict[str, Any] = dict(
            zip(["catalog", "schema"], filter(None, unquote(parts.path).split("/")), strict=False)
        )
        user = unquote(parts.username or "rulekit")
        if parts.password:
            login = driver.auth.BasicAuthentication(user, unquote(parts.password))
            settings |= {"http_scheme": "https", "auth": login}
        if parts.port:
            settings["port"] = parts.port
        return driver.dbapi.connect(parts.hostname, user=user, **settings)

    def describe(self, select: str) -> list[StoredColumn]:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(f"{select} LIMIT 0").fetchall()
            described = cursor.description
        return [
            StoredColumn(name, kind, dtype_of(kind, {"uuid": pl.Object}), kind.startswith("char"))
            for name, kind, *_ in described
        ]

    def stored_as(
        self, columns: Sequence[StoredColumn], rows: Sequence[tuple[Any, ...]]
    ) -> AbstractContextManager[str]:
        items = ", ".join(
            f"CAST(r[{at}] AS {column.type}) AS {self.dialect.identifier(column.name)}"
            for at, column in enumerate(columns, 1)
        )
        texts = f"CAST(json_parse({quoted(as_json(rows))}) AS ARRAY(ARRAY(VARCHAR)))"
        return nullcontext(f"(SELECT {items} FROM UNNEST({texts}) AS u (r)) AS t")

    def temporary(self, frame: pl.DataFrame) -> AbstractContextManager[str]:
        return self.stored_as(self.columns_for(frame), frame.rows())

    def load(self, name: str, frame: pl.DataFrame) -> None:
        raise CannotRun("Trino has no temporary tables.")


_TRINO = Dialect(
    "trino",
    "Trino.",
    literals={
        "integer": lambda value: str(value) if INT64[0] <= value <= INT64[1] else f"DECIMAL '{value}'",
        "decimal": "DECIMAL '{}'",
        "zoned": "TIMESTAMP '{} UTC'",
    },
    nan_tests=("is_nan({})", "NOT is_nan({})"),
    nan_is_greatest=False,
    ranges={"integer": DIGITS_38},
    binding=Binding(
        "transform(ARRAY[ARRAY[{items}]], rulekit_sums -> {body})[1]", "{value}", "rulekit_sums[{n}]"
    ),
    # A CASE becomes one method of the JVM. On Trino 434 it was full at 800 to 1,200 comparisons, by
    # the model's shape; 400 arms ran, and 600 overflowed the stack.
    max_comparisons=700,
    max_arms=400,
    max_bytes=500_000,  # half of what it takes, so that test rows fit beside it
    conversions={
        "text to date": "CAST(SUBSTR({0}, 1, 10) AS DATE)",
        "text to datetime": "CAST(REPLACE({0}, 'T', ' ') AS TIMESTAMP(6))",
        "text to zoned": "CAST(REPLACE({0}, 'T', ' ') AS TIMESTAMP(6) WITH TIME ZONE)",
        "drop zone": "CAST(at_timezone({0}, {1}) AS TIMESTAMP(6))",
    },
    database=Trino,
)
_ATHENA = attrs.evolve(
    _TRINO,
    name="athena",
    summary="Amazon Athena, engine version 3 (not run by the tests).",
    max_bytes=260_000,  # a query has at most 256 KiB
    database=None,
)

DIALECTS = [_TRINO, _ATHENA]
