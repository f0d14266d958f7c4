"""The user's columns under names of our own, with NaN as NULL and text compared byte by byte."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import attrs
import polars as pl

from rulekit.backends import fold_assignment
from rulekit.compiler import Test, kind_of_column, sql_expression
from rulekit.database.pushdown import Pushdown
from rulekit.model.columns import Column, Value
from rulekit.model.rulemodel import RuleModel


@attrs.frozen(eq=False)
class Relation:
    engine: Pushdown
    source: str  # as it stands after FROM
    columns: Mapping[str, Column]  # by the user's names
    codes: Mapping[str, tuple[Value, ...]] = attrs.Factory(dict)  # values that are read as NULL
    padded: frozenset[str] = frozenset()  # the CHAR(n) columns that are read with their spaces
    prefix: str = ""  # of our own names, where they stand beside the user's

    @property
    def turn(self) -> str:
        return f"{self.prefix}turn"

    @functools.cached_property
    def aliases(self) -> dict[str, str]:
        return {name: f"{self.prefix}c{position}" for position, name in enumerate(self.columns)}

    @functools.cached_property
    def values(self) -> list[str]:
        """Each column, as an expression over the source."""
        return [self._without_codes(column) for column in self.columns.values()]

    def select(self, row_number: str | None = None, seed: int = 0, more: Sequence[str] = ()) -> str:
        """All rows. Given a way to number them, each has its `turn` too."""
        items = [
            f"{value} AS {alias}" for value, alias in zip(self.values, self.aliases.values(), strict=True)
        ]
        if row_number:
            items.append(f"{fold_assignment.turn_sql(f'CAST({row_number} AS BIGINT)', seed)} AS {self.turn}")
        return f"SELECT {', '.join([*more, *items])} FROM {self.source}"

    def sample(self, numbered: str, share: float) -> pl.DataFrame:
        """`numbered` is a SELECT with turns. Rows are sorted here, since Spark would scan twice to do it."""
        schema = {alias: self.columns[name].dtype for name, alias in self.aliases.items()}
        drawn = f"{fold_assignment.scattered_sql('turn')} < {round(share * fold_assignment.TURNS)}"
        select = f"SELECT * FROM ({numbered}) AS r WHERE {drawn}"
        found = self.engine.frame(select, {**schema, "turn": pl.Int64}).sort("turn", maintain_order=True)
        return pl.DataFrame({name: found[alias] for name, alias in self.aliases.items()})

    def schema(self, names: Iterable[str]) -> dict[str, pl.DataType]:
        return {name: self.columns[name].dtype for name in names}

    def aliased(self, name: str) -> Column:
        return attrs.evolve(self.columns[name], name=self.aliases[name])

    def double(self, name: str) -> str:
        """A numeric or boolean column's value."""
        kind, alias = self.columns[name].kind, self.aliases[name]
        if kind == "float":
            return alias
        return f"CAST({f'CAST({alias} AS INT)' if kind == 'boolean' else alias} AS {self.engine.double})"

    def ticks(self, name: str) -> str:
        """An ordered column's value as the number that is binned."""
        column, engine = self.columns[name], self.engine
        if column.kind == "decimal":
            ticks = f"FLOOR({self.double(name)} * {engine.number(10 ** (column.scale or 0))} + 0.5)"
        elif column.kind in ("date", "datetime"):
            kind = "ns" if column.time_unit == "ns" else kind_of_column(column)
            ticks = engine.ticks[kind].format(self.aliases[name])
        else:
            return self.double(name)
        return f"CAST({ticks} AS {engine.double})"

    def decision(self, model: RuleModel, output: str) -> str:
        """A model's answer for each row."""
        columns = {name: self.aliases[name] for name in model.inputs}
        features = tuple(attrs.evolve(column, categories=()) for column in model.inputs.values())
        bare = attrs.evolve(model, features=features)
        # These columns need no guard against NaN or a collation, and a large CASE is slow to plan.
        dialect = attrs.evolve(self.engine.dialect, collated=None, nan_tests=None)
        return f"({sql_expression(bare, dialect=dialect, columns=columns, output=output)})"

    def _is_code(self, column: Column) -> str:
        return self.engine.dialect.condition(Test(column, values=self.codes[column.name]))

    def _without_codes(self, column: Column) -> str:
        if column.name not in self.codes:
            return self._cleaned(column)
        return f"CASE WHEN {self._is_code(column)} THEN NULL ELSE {self._cleaned(column)} END"

    def _cleaned(self, column: Column) -> str:
        engine, dialect = self.engine, self.engine.dialect
        if column.kind == "text":
            return dialect.operand(column, column.name in self.padded)
        value = dialect.identifier(column.name)
        if column.kind == "float":
            value = f"CAST({value} AS {engine.double})"
            if "float" not in engine.without_nan:
                return f"CASE WHEN {dialect.condition(Test(column, missing=False))} THEN {value} END"
        return engine.without_nan.get(column.kind, "{}").format(value)
