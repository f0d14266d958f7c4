"""The code of each value, and the class of each row, as SQL."""

from collections.abc import Mapping

import attrs

from rulekit.backends.sql.curves import Curve, searched
from rulekit.backends.sql.relation import Relation
from rulekit.compiler import Test
from rulekit.engine.bin_mappers import BinMapper, BinMappers
from rulekit.engine.totals import Setup


@attrs.frozen(eq=False)
class Coding:
    relation: Relation
    mappers: BinMappers
    setup: Setup
    curves: Mapping[str, Curve]

    def code(self, column: int) -> str | None:
        """None for a column that is grouped by its values, which are coded here."""
        mapper, relation = self.mappers[column], self.relation
        name, engine = mapper.column.name, relation.engine
        alias = relation.aliases[name]
        if mapper.width == 1:
            return "0"
        if mapper.column.kind == "boolean":
            return f"CASE WHEN {alias} THEN {mapper.width - 1} WHEN NOT {alias} THEN 1 ELSE 0 END"
        if mapper.levels is not None:
            tests = (Test(relation.aliased(name), values=(level,), missing=None) for level in mapper.levels)
            arms = (
                f"WHEN {engine.dialect.condition(test)} THEN {code}" for code, test in enumerate(tests, 1)
            )
            return f"CASE {' '.join(arms)} ELSE 0 END"
        if mapper.column.kind == "text":
            return None
        if mapper.labels is not None or mapper.ranked is not None:
            values = map(mapper.value, mapper.edges) if mapper.labels is None else mapper.labels
            bounds = [engine.dialect.constant(value, mapper.column) for value in values][:-1]
            return f"CASE WHEN {alias} IS NULL THEN 0 ELSE {searched(alias, bounds, 1)} END"
        value = relation.ticks(name)
        if name in self.curves:
            return self.curves[name].code(value, engine)
        if not mapper.whole:
            bounds = [engine.number(edge) for edge in mapper.edges[:-1]]
            return f"CASE WHEN {value} IS NULL THEN 0 ELSE {searched(value, bounds, 1)} END"
        if _is_run_of_ticks(mapper):
            return f"COALESCE(CAST({value} - {engine.number(mapper.edges[0] - 1)} AS INT), 0)"
        return None

    def slot(self) -> str:
        """The position of each row's class."""
        column, dialect = self.relation.aliased(self.setup.target), self.relation.engine.dialect
        tests = (
            dialect.condition(Test(column, values=(label,), missing=None))
            for label in self.setup.classes[:-1]
        )
        arms = [f"WHEN {test} THEN {slot}" for slot, test in enumerate(tests)]
        return f"CASE {' '.join(arms)} ELSE {len(arms)} END" if arms else "0"


def _is_run_of_ticks(mapper: BinMapper) -> bool:
    return mapper.column.kind != "float" and mapper.edges[-1] - mapper.edges[0] == len(mapper.edges) - 1
