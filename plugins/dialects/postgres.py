"""PostgreSQL."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, ClassVar

import polars as pl

from rulekit import Database, Dialect
from rulekit.compiler import Binding, backslashed, quoted
from rulekit.database import StoredColumn, dtype_of, optional_module

from .inline import as_json
from .limits import ZONE_CONVERSIONS
from .pushdown.postgres import PostgresPushdown


def _text(text: str) -> str:
    """An E string means the same whatever `standard_conforming_strings` is."""
    if text.isprintable() and "\\" not in text:
        return quoted(text)
    return "E" + backslashed(text)


def _stored(name: str, spelt: str, short: str, category: str, collation: str | None) -> StoredColumn:
    dtype = pl.String() if category in "SE" else dtype_of(spelt, PostgresPushdown.types)
    # An enum or a uuid would refuse most probes.
    cast = f"CAST({{}} AS {'text' if category == 'E' or short == 'uuid' else spelt})"
    return StoredColumn(
        name, spelt, dtype, short == "bpchar", cast + f" COLLATE {collation}" * bool(collation)
    )


class Postgres(Database):
    modules = ("psycopg",)
    schemes = ("postgres", "postgresql")
    infinite_times = True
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

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Compiling a large CASE takes longer than running it, so that is turned off."""
        with self._setting("transaction_read_only = on", "jit = off", "extra_float_digits = 3"):
            yield

    def in_another_zone(self) -> AbstractContextManager[object]:
        ((offset,),) = self.rows("SELECT EXTRACT(TIMEZONE FROM now())")
        return self._setting(f"TimeZone = '{'Asia/Tokyo' if offset < 0 else 'America/New_York'}'")

    @contextmanager
    def _setting(self, *settings: str) -> Iterator[None]:
        """A transaction of our own, or a savepoint in the caller's. Rolling it back undoes the settings."""
        with ExitStack() as stack:
            with self.guarded(isolated=False):
                stack.enter_context(self.connection.transaction(force_rollback=True))
                self.fetch("; ".join(f"SET LOCAL {setting}" for setting in settings))
            yield

    def describe(self, select: str) -> list[StoredColumn]:
        with self.connection.cursor() as cursor:
            result = cursor.execute(f"{select} LIMIT 0", prepare=False).pgresult
            names = [column.name for column in cursor.description or ()]
            listed = ", ".join(
                f"({at}, {result.ftype(at)}::oid, {result.fmod(at)}, {result.ftable(at)}::oid, "
                f"{result.ftablecol(at)})"
                for at in range(len(names))
            )
        found = self.fetch(
            "SELECT format_type(kind, detail), typname, typcategory, NULLIF(attcollation, 0)::regcollation "
            f"FROM (VALUES {listed}) AS c (place, kind, detail, source, number) "
            "JOIN pg_type t ON t.oid = kind "
            "LEFT JOIN pg_attribute ON attrelid = source AND attnum = number ORDER BY place"
        )
        return [_stored(name, *details) for name, details in zip(names, found, strict=True)]

    @contextmanager
    def streaming(self, select: str) -> Iterator[Callable[[int], Iterable[Any]]]:
        name = f"rulekit_{uuid.uuid4().hex[:16]}"  # a named cursor leaves the rows on the server
        with self.isolated(), self.connection.cursor(name, row_factory=lambda _: tuple) as cursor:
            yield cursor.execute(select).fetchmany

    def stored_as(
        self, columns: Sequence[StoredColumn], rows: Sequence[tuple[Any, ...]]
    ) -> AbstractContextManager[str]:
        """The rows are part of the query, since a replica or a reader's role may make no table."""
        items = ", ".join(
            f"{column.cast.replace('{}', f'r ->> {at}', 1)} AS {self.dialect.identifier(column.name)}"
            for at, column in enumerate(columns)
        )
        return nullcontext(
            f"(SELECT {items} FROM json_array_elements({_text(as_json(rows))}) r OFFSET 0) AS t"
        )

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
        conversions={
            "double": "CAST({0} AS float8)",
            "text": "CAST({0} AS text)",
            **ZONE_CONVERSIONS,
        },
        database=Postgres,
        pushdown=PostgresPushdown,
    )
]
