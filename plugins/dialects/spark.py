"""Spark SQL."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import attrs
import polars as pl

from rulekit import Database, Dialect
from rulekit.compiler import Binding, backslashed, short_double
from rulekit.database import optional_module

from .limits import DIGITS_38
from .pushdown.spark import SparkPushdown

_LOCAL = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.log.level": "OFF",
}


def _text(text: str) -> str:
    # Spark substitutes ${name} before it parses, even inside a string.
    return backslashed(text, "\\u{:04x}".format).replace("${", "\\u0024{")


def _long_sum(addends: Sequence[str]) -> str:
    return f"aggregate(array({','.join(addends[1:])}), {addends[0]}, (total, term) -> total + term)"


class Spark(Database):
    modules = ("pyspark",)
    embedded = True

    @classmethod
    def connect(cls, url: str | None) -> Any:
        sessions = optional_module("pyspark.sql", "spark").SparkSession
        return sessions.getActiveSession() or sessions.builder.config(map=_LOCAL).getOrCreate()

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.connection.sql(sql).collect()]

    @contextmanager
    def streaming(self, select: str) -> Iterator[Callable[[int], Iterable[Any]]]:
        rows = self.connection.sql(select).toLocalIterator()
        yield lambda count: itertools.islice(rows, count)

    def load(self, name: str, frame: pl.DataFrame) -> None:
        wide = pl.selectors.by_dtype(pl.UInt64, pl.Int128, pl.UInt128)
        plain = frame.with_columns(
            wide.cast(pl.Decimal(38, 0)),
            (pl.selectors.integer() - wide).cast(pl.Int64),
            pl.selectors.datetime().dt.cast_time_unit("us"),
        )
        plain.columns = [f"c{position}" for position in range(frame.width)]
        table = plain.to_arrow(compat_level=pl.CompatLevel.oldest())
        # Left to itself, Spark would read a time with no zone as one in the session's zone.
        schema = optional_module("pyspark.sql.pandas.types", "spark").from_arrow_schema(table.schema, True)
        self.connection.createDataFrame(table, schema).toDF(*frame.columns).createTempView(name)

    def drop(self, name: str) -> None:
        self.fetch(f"DROP VIEW IF EXISTS {name}")

    def close(self) -> None:
        """A process has one session, which others may share, so it stays until the process ends."""


_SPARK = Dialect(
    "spark",
    "Spark SQL 3.4 and later.",
    quotes="``",
    bad_name=r"\A\Z|\x00|\$\{",
    literals={"text": _text, "datetime": "TIMESTAMP_NTZ '{}'"},
    constants={"float": short_double},
    nan_tests=("isnan({})", "NOT isnan({})"),
    ranges={"integer": DIGITS_38},
    binding=Binding(
        "transform(array(array({items})), rulekit_sums -> {body})[0]",
        "{value}",
        "element_at(rulekit_sums, {n})",
    ),
    max_addends=50,  # a long chain of + is slow to plan
    long_sum=_long_sum,
    conversions={
        "text": "CAST({0} AS STRING)",
        "text to datetime": "CAST({0} AS TIMESTAMP_NTZ)",
        "text to zoned": "CAST({0} AS TIMESTAMP)",
    },
    database=Spark,
    pushdown=SparkPushdown,
)
_DATABRICKS = attrs.evolve(
    _SPARK,
    name="databricks",
    summary="Databricks: Spark's SQL (not run by the tests).",
    database=None,
    pushdown=None,
)

DIALECTS = [_SPARK, _DATABRICKS]
