"""PostgreSQL."""

from contextlib import AbstractContextManager
from typing import Any, ClassVar

import polars as pl

from rulekit import Database, Dialect
from rulekit.compiler import Binding, backslashed, quoted
from rulekit.database import optional_module

from .pushdown.postgres import PostgresPushdown


def _text(text: str) -> str:
    """An E string means the same whatever `standard_conforming_strings` is."""
    if text.isprintable() and "\\" not in text:
        return quoted(text)
    return "E" + backslashed(text)


class Postgres(Database):
    modules = ("psycopg",)
    schemes = ("postgres", "postgresql")
    types: ClassVar = {
        "Float32": "real",
        **dict.fromkeys(["UInt64", "Int128", "UInt128"], "numeric"),
        "decimal": "numeric({column.precision}, {column.scale})",
        "float": "double precision",
        "integer": "bigint",
        "text": "text",
        "boolean": "boolean",
        "date": "date",
        "datetime": "timestamp",
        "zoned": "timestamptz",
    }

    @classmethod
    def connect(cls, url: str | None) -> Any:
        return optional_module("psycopg", "postgres").connect(url, autocommit=True, client_encoding="utf8")

    def isolated(self) -> AbstractContextManager[Any]:
        # A savepoint inside the caller's transaction; where there is none, a transaction of our own.
        block: AbstractContextManager[Any] = self.connection.transaction()
        return block

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self.connection.cursor(row_factory=lambda _: tuple) as cursor:
            cursor.execute(sql, prepare=False)
            return list(cursor.fetchall()) if cursor.description else []

    def load(self, name: str, frame: pl.DataFrame) -> None:
        self.create(name, frame)
        with self.connection.cursor() as cursor, cursor.copy(f"COPY {name} FROM STDIN") as copy:
            for row in frame.iter_rows():
                copy.write_row(row)


DIALECTS = [
    Dialect(
        "postgres",
        "PostgreSQL.",
        max_name_bytes=63,
        case_sensitive=True,
        literals={"float": "{!r}::float8", "text": _text, "zoned": "TIMESTAMPTZ '{}+00:00'"},
        # A bare number is NUMERIC, which becomes the nearest double beside a float of either width.
        constants={"float": lambda value: repr(value).removesuffix(".0")},
        collated='{}::text COLLATE "C"',  # the cast is for citext and enums
        padded='bpcharout({}::bpchar)::text COLLATE "C"',  # the text as a driver or COPY gives it
        nan_tests=("{} = 'NaN'::float8", "{} <> 'NaN'::float8"),
        nan_kinds=("float", "decimal"),
        bad_text="\x00",
        decimal_digits=1000,
        # Without the OFFSET, the planner would copy each sum to wherever it is used.
        binding=Binding("(SELECT {body} FROM (SELECT {items} OFFSET 0) AS sums)"),
        max_addends=2000,
        database=Postgres,
        pushdown=PostgresPushdown,
    )
]
