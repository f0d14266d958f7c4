"""Counting in Spark."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import ClassVar

import polars as pl

from rulekit import Pushdown
from rulekit.database import DatabaseError

_METHOD_LIMIT = "spark.sql.codegen.hugeMethodLimit"
# Steps of a plan after which rows may come in another order, or be other rows, in each run.
_UNSTEADY = re.compile(r"Exchange|Limit|Sample|JDBC|\brandn?\(|\buuid\(")


class SparkPushdown(Pushdown):
    text = "STRING"
    types: ClassVar = {"timestamp": pl.Datetime("us", "UTC"), "timestamp_ntz": pl.Datetime("us")}
    ticks: ClassVar = {
        "date": "unix_date({0})",
        "datetime": "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {0})",
        "zoned": "unix_micros({0})",
    }
    # As turns, bare ids would start only 4 apart in neighbouring partitions, and so repeat each other.
    row_number = "(monotonically_increasing_id() + spark_partition_id() * 1000003L)"
    hash = "xxhash64({})"
    without_nan: ClassVar = {"float": "nanvl({}, NULL)"}
    floor = "CAST({} AS INT)"

    @contextmanager
    def session(self) -> Iterator[None]:
        """The JVM only interprets a method of over 8,000 bytes, so Spark is told to generate none."""
        with self.database.guarded():
            settings, before = self.database.connection.conf, None
        with suppress(DatabaseError), self.database.guarded():  # a managed service may lock its settings
            before = settings.get(_METHOD_LIMIT)
            settings.set(_METHOD_LIMIT, "8000")
        try:
            yield
        finally:
            with suppress(DatabaseError), self.database.guarded():  # the session may have been stopped
                if before is not None:
                    settings.set(_METHOD_LIMIT, before)

    def describe(self, select: str) -> list[tuple[str, str]]:
        with self.database.guarded():
            return list(self.database.connection.sql(select).dtypes)

    def fetch(self, select: str, schema: pl.Schema) -> pl.DataFrame:
        with self.database.guarded():
            return pl.DataFrame(self.database.connection.sql(select).toArrow())

    def steady_number(self, relation: str, name: Sequence[str], values: Sequence[str]) -> str | None:
        if name:
            ((plan,),) = self.database.rows(f"EXPLAIN SELECT * FROM {relation}")
            if not _UNSTEADY.search(plan):
                return self.row_number
        return None if self._can_cache() else f"row_number() OVER (ORDER BY {', '.join(values)})"

    def _can_cache(self) -> bool:
        """Databricks' serverless compute refuses to."""
        name = f"rulekit_{uuid.uuid4().hex[:16]}"
        try:
            self.database.rows(f"CACHE LAZY TABLE {name} AS SELECT 1")
        except DatabaseError:
            return False
        with self.database.guarded():
            self.database.drop(name)
        return True

    def copy(self, name: str, select: str) -> None:
        self.database.rows(f"CACHE TABLE {name} AS {select}")

    def spread(self, rows: str, lists: Mapping[str, Sequence[str]]) -> str:
        """The hint moves no row. It ends a stage of generated code, so that the next is small and quick.

        For a plain `explode`, Spark would build each list twice: first to see that it is not empty.
        """
        arrays = ", ".join(f"array({', '.join(items)}) AS all_{name}" for name, items in lists.items())
        names = ", ".join(f"all_{name}" for name in lists)
        generator = f"explode_outer({names})" if len(lists) == 1 else f"inline(arrays_zip({names}))"
        listed = f"SELECT /*+ COALESCE({2**31 - 1}) */ *, {arrays} FROM ({rows}) AS r"
        return f"SELECT *, {generator} AS ({', '.join(lists)}) FROM ({listed}) AS r"
