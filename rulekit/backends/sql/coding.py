"""The code of each value, and the class of each row, as SQL."""

from collections.abc import Mapping

import attrs

from rulekit.backends.sql.curves import Curve, searched
from rulekit.backends.sql.relation import Relation
from rulekit.compiler.lowering import Test
from rulekit.engine.axes import Axes, Axis
from rulekit.engine.totals import Setup


@attrs.frozen(eq=False)
class Coding:
    relation: Relation
    axes: Axes
    setup: Setup
    curves: Mapping[str, Curve]

    def code(self, column: int) -> str | None:
        """None for a column that is grouped by its values, which are coded here."""
        axis, relation = self.axes[column], self.relation
        name, engine = axis.column.name, relation.engine
        alias = relation.aliases[name]
        if axis.width == 1:
            return "0"
        if axis.column.kind == "boolean":
            return f"CASE WHEN {alias} THEN {axis.width - 1} WHEN NOT {alias} THEN 1 ELSE 0 END"
        if axis.levels is not None:
            tests = (Test(relation.aliased(name), values=(level,), missing=None) for level in axis.levels)
            arms = (
                f"WHEN {engine.dialect.condition(test)} THEN {code}" for code, test in enumerate(tests, 1)
            )
            return f"CASE {' '.join(arms)} ELSE 0 END"
        if axis.column.kind == "text":
            return None
        if axis.labels is not None or axis.ranked is not None:
            values = map(axis.value, axis.edges) if axis.labels is None else axis.labels
            bounds = [engine.dialect.constant(value, axis.column) for value in values][:-1]
            return f"CASE WHEN {alias} IS NULL THEN 0 ELSE {searched(alias, bounds, 1)} END"
        value = relation.ticks(name)
        if name in self.curves:
            return self.curves[name].code(value, engine)
        if not axis.whole:
            bounds = [engine.number(edge) for edge in axis.edges[:-1]]
            return f"CASE WHEN {value} IS NULL THEN 0 ELSE {searched(value, bounds, 1)} END"
        if _is_run_of_ticks(axis):
            return f"COALESCE(CAST({value} - {engine.number(axis.edges[0] - 1)} AS INT), 0)"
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


def _is_run_of_ticks(axis: Axis) -> bool:
    return axis.column.kind != "float" and axis.edges[-1] - axis.edges[0] == len(axis.edges) - 1
