"""DuckDB."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np
import polars as pl

from rulekit import Column, Database, Dialect
from rulekit.compiler import Binding, double, quoted
from rulekit.database import DatabaseError, optional_module

from .limits import DIGITS_38, ZONE_CONVERSIONS
from .long_sums import in_batches
from .parquet import parquet_file
from .pushdown.duckdb import DuckDbPushdown

Result = TypeVar("Result")

_BOOLEAN_WORDS = {"yes", "no", "true", "false", "t", "f"}
_SINGLE_DIGITS = 7


def _threshold(value: float) -> str:
    """Beside a FLOAT column a plain literal is narrowed, which is harmless only if it loses nothing."""
    short = len(text := double(value)) <= _SINGLE_DIGITS + len("e0") and text.endswith("e0")
    return text.removesuffix("e0") if short and float(np.float32(value)) == value else text


def _decimal(value: Decimal) -> str:
    """With 38 places, the zero before the point would be one digit too many, and make it a DOUBLE."""
    text = f"{value:f}"
    return text.replace("0.", ".", 1) if abs(value) < 1 and value.as_tuple().exponent == -38 else text


def _collated(column: Column) -> str:
    # DuckDB reads a CSV column of yes and no as BOOLEAN. That equals 'yes', but not once it is cast.
    words = {category.lower() for category in column.categories}
    return "{}" if words and words <= _BOOLEAN_WORDS else "{}::TEXT COLLATE C"


class DuckDb(Database):
    modules = ("duckdb", "_duckdb")
    schemes = ("duckdb",)
    embedded = True

    @classmethod
    def connect(cls, url: str | None) -> Any:
        path = (url or "").partition(":///")[2] or ":memory:"
        return optional_module("duckdb", "duckdb").connect(path, read_only=path != ":memory:")

    def interruptibly(self, statement: Callable[[], Result]) -> Result:
        """Some calls of the driver ignore Ctrl-C, so they run on another thread while this one listens."""
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(statement)
            try:
                return running.result()
            finally:
                while not running.done():
                    self.connection.interrupt()
                    wait([running], 0.1)

    def apart(self) -> AbstractContextManager[Database]:
        # There are no savepoints, and any error would abort the caller's transaction.
        with self.guarded():
            return closing(DuckDb(self.connection.cursor(), self.dialect))

    def compile(self, select: str) -> None:
        with self.guarded():  # a relation is bound but not run, so its failure aborts no transaction
            self.connection.sql(f"FROM (\n{select}\n)")

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        # Not on a cursor, which is another session and cannot see temporary or uncommitted tables.
        return list(self.interruptibly(lambda: self.connection.execute(sql).fetchall()))

    @contextmanager
    def streaming(self, select: str) -> Iterator[Callable[[int], Iterable[Any]]]:
        self.interruptibly(lambda: self.connection.execute(select))
        yield self.connection.fetchmany

    def answers(self, select: str, table: str, key: str) -> list[tuple[Any, ...]]:
        """DuckDB takes about 25 kB for each comparison in a query, so long sums are run in batches of terms.

        The text of each term runs as it stands, and the rest of the query then adds the stored values.
        """
        stored: list[str] = []

        def store(terms: str) -> str:
            stored.append(name := f"rulekit_{uuid.uuid4().hex[:16]}")
            self.rows(f"CREATE TEMPORARY TABLE {name} AS SELECT {key}, [{terms}] AS {name} FROM {table}")
            return f"{name}.{name}"

        try:
            rest = in_batches(select, store)
            joins = "".join(f" JOIN {name} USING ({key})" for name in stored)
            return self.rows(f"{rest} FROM {table}{joins}")
        finally:
            for name in stored:
                with suppress(DatabaseError), self.guarded():
                    self.drop(name)

    def load(self, name: str, frame: pl.DataFrame) -> None:
        with parquet_file(frame) as path:
            source = f"read_parquet({quoted(path)}, can_have_nan = true)"
            self.fetch(f"CREATE TEMPORARY TABLE {name} AS FROM {source}")


DIALECTS = [
    Dialect(
        "duckdb",
        "DuckDB 1.4 and later.",
        max_name_bytes=10_000,
        literals={"decimal": _decimal, "zoned": "TIMESTAMPTZ '{}+00:00'"},
        constants={"float": _threshold},
        collated=_collated,
        # Parquet statistics leave NaN out, and the optimiser trusts them. It cannot see through TRY.
        nan_operand="TRY({})",
        nan_tests=("isnan({})", "NOT isnan({})"),
        ranges={"integer": DIGITS_38},
        binding=Binding(
            "list_transform([[{items}]], lambda rulekit_sums: {body})[1]", "{value}", "rulekit_sums[{n}]"
        ),
        max_addends=50,  # the time to plan a chain of + grows faster than its length squared
        long_sum=lambda addends: f"list_reduce([{','.join(addends)}], lambda total, term: total + term)",
        conversions=ZONE_CONVERSIONS,
        database=DuckDb,
        pushdown=DuckDbPushdown,
    )
]
