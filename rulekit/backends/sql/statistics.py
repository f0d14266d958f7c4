"""A criterion's extra statistics, which are Polars expressions, as SQL."""

import io
import json
import math
from typing import Any

import polars as pl

from rulekit.backends.preparing.amounts import statistic_title, statistic_values
from rulekit.backends.sql.relation import Relation
from rulekit.base.errors import RulekitError
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.model.columns import Kind, kind_of

Term = dict[str, Any]  # part of an expression, as Polars serialises it

_ARITHMETIC = {"Plus": "+", "Minus": "-", "Multiply": "*"}
_COMPARISONS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_LOGIC = {"And": "AND", "Or": "OR", "LogicalAnd": "AND", "LogicalOr": "OR"}
_FUNCTIONS = {"IsNull": "({} IS NULL)", "IsNotNull": "({} IS NOT NULL)", "Abs": "ABS({})", "Negate": "(- {})"}
_UNWRITTEN = ({"Dyn": {"Float": None}}, {"Scalar": {"Float64": None}})
_NUMBERS = ("float", "integer", "decimal", "boolean")


class _UntranslatableError(Exception):
    pass


def statistic_sql(name: str, scorer: BoundCriterion, relation: Relation) -> str:
    """The statistic as a double. Where it is missing, it adds nothing."""
    empty = pl.DataFrame(schema=relation.schema(relation.columns))
    statistic_values(empty.clear(1), name, scorer)  # which refuses what Polars would
    try:
        value = _Translator(relation, empty).number(_term(scorer.statistics[name]))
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

    def number(self, term: Term) -> str:
        if (kind := self._kind(term)) and kind not in _NUMBERS:
            raise _UntranslatableError
        value = self._value(term)
        return f"CAST({f'CAST({value} AS INT)' if kind == 'boolean' else value} AS {self._engine.double})"

    def _value(self, term: Term) -> str:
        match term:
            case {"Column": name}:
                return self._relation.aliases[name]
            case {"Alias": [inner, _]}:
                return self._value(inner)
            case {"Literal": _}:
                return self._literal(pl.select(_expression(term)))
            case {"Cast": {"expr": inner}}:
                return self._cast(inner, self._kind(term))
            case {"Ternary": {"predicate": test, "truthy": chosen, "falsy": other}}:
                return "CASE WHEN {} THEN {} ELSE {} END".format(
                    self._value(test), *self._alike(chosen, other)
                )
            case {"BinaryExpr": {"left": left, "op": sign, "right": right}}:
                return self._binary(left, sign, right)
            case {"Function": {"input": inputs, "function": function}}:
                return self._function(
                    function.get("Boolean") if isinstance(function, dict) else function, inputs
                )
        raise _UntranslatableError

    def _literal(self, values: pl.DataFrame) -> str:
        if values.height != 1:
            raise _UntranslatableError
        value = values.item()
        if isinstance(value, float):
            return self._engine.number(value)
        return "NULL" if value is None else f"({self._engine.dialect.literal(value)})"

    def _cast(self, inner: Term, kind: Kind | None) -> str:
        if kind == self._kind(inner):
            return self._value(inner)
        if kind == "float" or (kind == "integer" and self._kind(inner) == "boolean"):
            return self.number(inner)
        if kind == "boolean":
            return f"({self.number(inner)} <> 0)"
        raise _UntranslatableError

    def _binary(self, left: Term, sign: str, right: Term) -> str:
        if sign in _COMPARISONS:
            return "({1} {0} {2})".format(_COMPARISONS[sign], *self._alike(left, right))
        if sign in _LOGIC and self._kind(left) == self._kind(right) == "boolean":
            return f"({self._value(left)} {_LOGIC[sign]} {self._value(right)})"
        first, second = self.number(left), self.number(right)
        if sign in _ARITHMETIC:
            return f"({first} {_ARITHMETIC[sign]} {second})"
        if sign == "TrueDivide":  # engines raise an error at zero, where Polars gives NaN or an infinity
            infinite = f"WHEN {second} = 0 THEN {first} * {self._engine.number(math.inf)}"
            return f"CASE WHEN {second} <> 0 THEN {first} / {second} {infinite} END"
        raise _UntranslatableError

    def _function(self, function: Any, inputs: list[Term]) -> str:
        first = inputs[0]
        match function:
            case "Not" if self._kind(first) == "boolean":
                return f"(NOT {self._value(first)})"
            case "FillNull":
                return f"COALESCE({', '.join(self._alike(*inputs))})"
            case "IsNan" | "IsNotNan":  # in all engines, as in Polars, NaN equals NaN
                sign = "=" if function == "IsNan" else "<>"
                return f"({self.number(first)} {sign} {self._engine.number(math.nan)})"
            case {"IsIn": {"nulls_equal": False}} if "Literal" in inputs[1]:
                members = pl.select(_expression(inputs[1])).to_series().explode().drop_nulls()
                listed = [self._literal(members[[index]].to_frame()) for index in range(len(members))]
                value = self._value(first)
                return f"({value} IN ({', '.join(listed)}))" if listed else f"({value} <> {value})"
            case str() if function in _FUNCTIONS:
                return _FUNCTIONS[function].format(self._value(first))
        raise _UntranslatableError

    def _alike(self, first: Term, second: Term) -> tuple[str, str]:
        """Two values of one type."""
        kinds = {self._kind(first), self._kind(second)} - {None}
        if "float" in kinds and self._dtype(pl.coalesce(map(_expression, (first, second)))) == pl.Float32:
            return f"CAST({self.number(first)} AS REAL)", f"CAST({self.number(second)} AS REAL)"
        spell = self.number if len(kinds) > 1 and kinds <= set(_NUMBERS) else self._value
        return spell(first), spell(second)

    def _kind(self, term: Term) -> Kind | None:
        return kind_of(self._dtype(_expression(term)))

    def _dtype(self, expression: pl.Expr) -> pl.DataType:
        return self._empty.lazy().select(expression).collect_schema().dtypes()[0]


def _term(expression: pl.Expr) -> Term:
    """JSON writes NaN and the infinities all as null, so such a constant is put back as a quotient."""
    unwritten = {repr(value) for value in _constants(expression) if not math.isfinite(value)}

    def restored(part: Term) -> Term:
        if part.get("Literal") not in _UNWRITTEN:
            return part
        if len(unwritten) != 1:
            raise _UntranslatableError
        return _term(pl.lit({"nan": 0.0, "inf": 1.0, "-inf": -1.0}[min(unwritten)]) / 0.0)

    term: Term = json.loads(expression.meta.serialize(format="json"), object_hook=restored)
    return term


def _constants(expression: pl.Expr) -> list[float]:
    if expression.meta.is_literal():
        return [value for value in pl.select(expression).to_series() if isinstance(value, float)]
    return [value for part in expression.meta.pop() for value in _constants(part)]


def _expression(term: Term) -> pl.Expr:
    return pl.Expr.deserialize(io.StringIO(json.dumps(term)), format="json")
