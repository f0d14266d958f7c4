"""A table or a query in a database."""

import copy
import functools
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress

import attrs
import polars as pl

from rulekit.backends.large import HeldRows, LargeTable
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.sql.parts import in_subset
from rulekit.backends.sql.relation import Relation
from rulekit.backends.sql.statistics import statistic_sql
from rulekit.base.errors import RulekitError, absent_column
from rulekit.database import DatabaseError
from rulekit.database.pushdown import Pushdown, Schema
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.folds import Subset
from rulekit.model.columns import Column, Value, kind_of
from rulekit.model.reading import FileReading
from rulekit.tables import ReadOptions, Spellings
from rulekit.tables.codes import codes_by_column, with_missing_words

_HEAD_ROWS = 100


class DatabaseTable(LargeTable):
    def __init__(self, engine: Pushdown, source: str, name: Sequence[str], reading: ReadOptions) -> None:
        self._engine, self._source, self._name = engine, source, name
        self._reading = reading
        self._number: str | None = None  # a column that is known to number the rows alike in every scan

    @functools.cached_property
    def _described(self) -> list[tuple[str, str]]:
        return self._engine.describe(f"SELECT * FROM {self._source}")

    @functools.cached_property
    def schema(self) -> Mapping[str, pl.DataType]:
        described = self._described
        schema = {name: self._engine.dtype(kind) for name, kind in described}
        if len(schema) < len(described):
            raise RulekitError("The query gives two columns the same name. Rename one with AS.")
        if self._reading.model is None:
            self._reading.check_columns(schema)
        return schema

    @functools.cached_property
    def spellings(self) -> Spellings:
        """The words for missing of each column of text."""
        return with_missing_words({}, self.schema, self._reading.over(FileReading()))

    @functools.cached_property
    def _codes(self) -> dict[str, tuple[Value, ...]]:
        return codes_by_column(self.schema, self._reading.over(FileReading()))

    def count(self) -> int:
        return int(self._engine.database.rows(f"SELECT COUNT(*) FROM {self._source}")[0][0])

    def head(self) -> pl.DataFrame:
        return self.first_rows(self.relation(name for name, dtype in self.schema.items() if kind_of(dtype)))

    def draw(self, names: list[str], share: float, seed: int, target: str | None = None) -> pl.DataFrame:
        relation = self.relation(names)
        rows = relation.select(self._engine.row_number if share < 1 else None, seed)
        if target is not None:
            rows = f"SELECT * FROM ({rows}) AS r WHERE {relation.aliases[target]} IS NOT NULL"
        return relation.sample(rows, share) if share < 1 else self._engine.frame(rows, relation.schema(names))

    def check_statistic(self, name: str, scorer: BoundCriterion, rows: pl.DataFrame) -> None:
        statistic_sql(name, scorer, self.relation(rows.columns))

    @contextmanager
    def hold(self, names: list[str], options: DataOptions) -> Iterator[HeldRows]:
        from rulekit.backends.counting.placement import table_changed
        from rulekit.backends.sql.rows import DatabaseRows  # which imports Numba

        engine, relation = self._engine, self.relation(names)
        if number := self._number or engine.steady_number(self._source, self._name, relation.values):
            in_place = DatabaseRows(
                relation, relation.select(), relation.select(number, options.seed), options
            )
            yield in_place
            if self.count() != in_place.row_counts.n_rows:
                raise table_changed()
            return
        with self._copied(relation.select(engine.row_number, options.seed)) as name:
            rows = f"SELECT * FROM {name}"
            yield DatabaseRows(relation, rows, rows, options)

    @contextmanager
    def subsets(self, names: list[str], seed: int) -> Iterator[Callable[[Subset], LargeTable]]:
        engine, prefix = self._engine, f"rulekit_{uuid.uuid4().hex[:8]}_"
        columns, row = [engine.dialect.identifier(name) for name in names], f"{prefix}row"
        number = engine.steady_number(self._source, self._name, self.relation(names).values)
        numbered = f"SELECT {', '.join(columns)}, {number or engine.row_number} AS {row} FROM {self._source}"
        with nullcontext(f"({numbered}) AS given") if number else self._copied(numbered) as source:

            def subset_of(subset: Subset) -> LargeTable:
                keys = attrs.evolve(self.relation(subset.scheme.columns), source=source, prefix=prefix)
                rows = (
                    f"({keys.select(row, seed, [*columns, row])}) AS r WHERE {in_subset(subset, keys, seed)}"
                )
                table = copy.copy(self)
                table._source, table._number = f"(SELECT * FROM {rows}) AS given", row
                table.schema = {
                    name: dtype if name in names else pl.Null() for name, dtype in self.schema.items()
                }
                return table

            yield subset_of

    @contextmanager
    def _copied(self, select: str) -> Iterator[str]:
        """The name of a temporary table that holds these rows."""
        engine, name = self._engine, f"rulekit_{uuid.uuid4().hex[:16]}"
        try:
            engine.copy(name, select)
            yield name
        finally:
            with suppress(DatabaseError), engine.database.guarded():  # a lost session took its tables with it
                engine.database.drop(name)

    def grouped(
        self,
        relation: Relation,
        stages: Sequence[Mapping[str, str]],
        keys: Sequence[str],
        totals: Sequence[str],
        schema: Schema,
        limit: int,
    ) -> pl.DataFrame:
        """GROUP BY. More than `limit` rows mean that some were cut.

        Each stage names expressions, which are computed once a row, and which later stages may read.
        """
        rows = relation.select()
        for stage in stages:
            named = ", ".join(f"{expression} AS {name}" for name, expression in stage.items())
            rows = f"SELECT r.*, {named} FROM ({rows}) AS r{self._engine.fence}"
        places = ", ".join(str(place + 1) for place in range(len(keys)))
        outputs = ", ".join(f"{output} AS out{place}" for place, output in enumerate([*keys, *totals]))
        select = f"SELECT {outputs} FROM ({rows}) AS r GROUP BY {places}"
        return self._engine.frame(f"{select} LIMIT {limit + 1}", schema)

    def relation(self, names: Iterable[str], stripped: Iterable[str] = ()) -> Relation:
        """These columns. Those that are `stripped` lose the padding of CHAR(n)."""
        columns = {}
        for name in names:
            if name not in self.schema:
                raise absent_column(name, self.schema)
            columns[name] = Column.of(name, self.schema[name])
        padded = frozenset(name for name, kind in self._described if kind == "char").difference(stripped)
        return Relation(self._engine, self._source, columns, self._codes, padded)

    def first_rows(self, relation: Relation) -> pl.DataFrame:
        return self._engine.frame(
            f"{relation.select()} LIMIT {_HEAD_ROWS}", relation.schema(relation.columns)
        )
