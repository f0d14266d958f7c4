"""A criterion's extra statistics, which are Polars expressions, as SQL.

An operation is recognised by applying it to an expression's inputs, and asking Polars whether the result is
that same expression. This needs nothing of how Polars stores expressions, and cannot mistake one for another.
"""

import itertools
import math
from collections.abc import Callable

import polars as pl

from rulekit.backends.preparing.amounts import statistic_title, statistic_values
from rulekit.backends.sql.relation import Relation
from rulekit.base.errors import RulekitError
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.model.columns import Kind, kind_of

_Operation = Callable[..., pl.Expr]
_COMPARISONS = {
    "=": pl.Expr.eq,
    "<>": pl.Expr.ne,
    "<": pl.Expr.lt,
    "<=": pl.Expr.le,
    ">": pl.Expr.gt,
    ">=": pl.Expr.ge,
}
_ARITHMETIC = {"+": pl.Expr.add, "-": pl.Expr.sub, "*": pl.Expr.mul, "/": pl.Expr.truediv}
# By their number of inputs.
_OPERATIONS: dict[int, dict[str, _Operation]] = {
    1: {
        "NOT": pl.Expr.not_,
        "IS NULL": pl.Expr.is_null,
        "IS NOT NULL": pl.Expr.is_not_null,
        "is_nan": pl.Expr.is_nan,
        "is_not_nan": pl.Expr.is_not_nan,
        "ABS": pl.Expr.abs,
        "negate": pl.Expr.neg,
    },
    2: {
        **_COMPARISONS,
        **_ARITHMETIC,
        "AND": pl.Expr.and_,
        "OR": pl.Expr.or_,
        "COALESCE": pl.Expr.fill_null,
        "IN": pl.Expr.is_in,
    },
    3: {"CASE": lambda test, chosen, other: pl.when(test).then(chosen).otherwise(other)},
}
_NUMBERS = ("float", "integer", "decimal", "boolean")


class _UntranslatableError(Exception):
    pass


def statistic_sql(name: str, scorer: BoundCriterion, relation: Relation) -> str:
    """The statistic as a double. Where it is missing, it adds nothing."""
    empty = pl.DataFrame(schema=relation.schema(relation.columns))
    statistic_values(empty.clear(1), name, scorer)  # which refuses what Polars would
    try:
        value = _Translator(relation, empty).number(scorer.statistics[name].meta.undo_aliases())
        return f"COALESCE(NULLIF({value}, {relation.engine.number(math.nan)}), 0)"
    except (_UntranslatableError, pl.exceptions.PolarsError):
        raise RulekitError(
            f"{statistic_title(name, scorer)} cannot be written in SQL, where it may use only columns, "
            "constants, + - * /, comparisons, & | ~, when/then, abs, is_in, is_null, is_nan, fill_null and "
            "fill_nan. Compute it as a column of the query."
        ) from None


class _Translator:
    def __init__(self, relation: Relation, empty: pl.DataFrame) -> None:
        self._relation, self._engine, self._empty = relation, relation.engine, empty

    def number(self, term: pl.Expr) -> str:
        kind = self._kind(term)
        if kind and kind not in _NUMBERS:
            raise _UntranslatableError
        value = f"CAST({self._value(term)} AS INT)" if kind == "boolean" else self._value(term)
        return f"CAST({value} AS {self._engine.double})"

    def _value(self, term: pl.Expr) -> str:
        if term.meta.is_column():
            return self._relation.aliases[term.meta.output_name()]
        if term.meta.is_literal():
            return self._literal(pl.select(term).to_series())
        inputs = term.meta.pop()
        # A lenient cast gives null for what does not fit, but every number fits a double.
        casts = (
            [inputs[0].cast(self._dtype(term)), inputs[0].cast(pl.Float64, strict=False)] if inputs else []
        )
        if any(map(term.meta.eq, casts)):
            return self._cast(inputs[0], term)
        for name, operation in _OPERATIONS.get(len(inputs), {}).items():
            for ordered in itertools.permutations(inputs):
                if term.meta.eq(operation(*ordered)):
                    return self._operation(name, *ordered)
        raise _UntranslatableError

    def _literal(self, values: pl.Series) -> str:
        if len(values) != 1 or values.dtype.is_nested():
            raise _UntranslatableError
        value = values.item()
        if isinstance(value, float):
            return self._engine.number(value)
        return "NULL" if value is None else f"({self._engine.dialect.literal(value)})"

    def _cast(self, inner: pl.Expr, term: pl.Expr) -> str:
        source, wanted = self._kind(inner), self._kind(term)
        if self._dtype(inner) == self._dtype(term) or (source == wanted and source in ("integer", "text")):
            return self._value(inner)
        if wanted == "float" or (wanted == "integer" and source == "boolean"):
            return self.number(inner)
        if wanted == "boolean":
            return f"({self.number(inner)} <> 0)"
        raise _UntranslatableError

    def _operation(self, name: str, first: pl.Expr, *others: pl.Expr) -> str:
        kinds = {self._kind(term) for term in (first, *others)}
        match name:
            case "NOT" if kinds == {"boolean"}:
                return f"(NOT {self._value(first)})"
            case "AND" | "OR" if kinds == {"boolean"}:
                return f"({self._value(first)} {name} {self._value(*others)})"
            case "IS NULL" | "IS NOT NULL":
                return f"({self._value(first)} {name})"
            case "is_nan" | "is_not_nan":  # in all engines, as in Polars, NaN equals NaN
                sign = "=" if name == "is_nan" else "<>"
                return f"({self.number(first)} {sign} {self._engine.number(math.nan)})"
            case "ABS":
                return f"ABS({self._value(first)})"
            case "negate":
                return f"(- {self._value(first)})"
            case "COALESCE":
                return "COALESCE({}, {})".format(*self._alike(first, *others))
            case "CASE":
                return "CASE WHEN {} THEN {} ELSE {} END".format(self._value(first), *self._alike(*others))
            case "IN" if others[0].meta.is_literal():
                members = pl.select(*others).to_series().explode().drop_nulls()
                listed = [self._literal(members[[index]]) for index in range(len(members))]
                value = self._value(first)
                return f"({value} IN ({', '.join(listed)}))" if listed else f"({value} <> {value})"
            # An engine orders text by its own collation.
            case _ if name in _COMPARISONS and (name in ("=", "<>") or "text" not in kinds):
                return "({1} {0} {2})".format(name, *self._alike(first, *others))
            case _ if name in _ARITHMETIC:
                return self._arithmetic(name, self.number(first), self.number(*others))
        raise _UntranslatableError

    def _arithmetic(self, sign: str, first: str, second: str) -> str:
        if sign != "/":
            return f"({first} {sign} {second})"
        # Engines raise an error at zero, where Polars gives NaN or an infinity.
        infinite = f"WHEN {second} = 0 THEN {first} * {self._engine.number(math.inf)}"
        return f"CASE WHEN {second} <> 0 THEN {first} / {second} {infinite} END"

    def _alike(self, first: pl.Expr, second: pl.Expr) -> tuple[str, str]:
        """Two values of one type."""
        kinds = {self._kind(first), self._kind(second)} - {None}
        if "float" in kinds and self._dtype(pl.coalesce(first, second)) == pl.Float32:
            return f"CAST({self.number(first)} AS REAL)", f"CAST({self.number(second)} AS REAL)"
        spell = self.number if len(kinds) > 1 and kinds <= set(_NUMBERS) else self._value
        return spell(first), spell(second)

    def _kind(self, term: pl.Expr) -> Kind | None:
        return kind_of(self._dtype(term))

    def _dtype(self, term: pl.Expr) -> pl.DataType:
        return self._empty.lazy().select(term).collect_schema().dtypes()[0]
