"""Turn SQL's predicates, which may be true, false or unknown, into AND and OR over two-valued tests."""

from collections.abc import Iterator
from typing import Literal

import attrs
from sqlglot import exp

from rulekit.base.errors import RulekitError
from rulekit.model.columns import Value
from rulekit.ruletext.sql.constants import NotConstantError, constant, is_nan
from rulekit.ruletext.sql.operands import Operand, operand
from rulekit.ruletext.sql.statements import Script

_SIGNS: dict[type, str] = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.EQ: "=", exp.NEQ: "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


@attrs.frozen
class Test:
    """With "=" the value is among `values`, and with "!=" it is not. `missing` is the answer for NULL."""

    operand: Operand
    sign: str
    values: tuple[Value, ...]
    missing: bool
    node: exp.Expr = attrs.field(eq=False)


@attrs.frozen
class Junction:
    op: Literal["and", "or"]
    parts: tuple["Formula", ...]


Formula = Test | Junction
ALWAYS, NEVER = Junction("and", ()), Junction("or", ())


def tests_in(formula: Formula) -> Iterator[Test]:
    if isinstance(formula, Test):
        yield formula
    else:
        for part in formula.parts:
            yield from tests_in(part)


def _array_members(node: exp.Binary) -> list[exp.Expr]:
    """PostgreSQL prints the IN of a view as `= ANY (ARRAY[...])`, and NOT IN as `<> ALL (ARRAY[...])`."""
    right = node.right
    word = right.name.lower() if isinstance(right, exp.Anonymous) else right.key
    if word != ("any" if isinstance(node, exp.EQ) else "all"):
        return []
    array = right.expressions[0] if right.expressions else right.this
    while isinstance(array, exp.Paren) or (isinstance(array, exp.Cast) and array.to.sql() == "ARRAY<TEXT>"):
        array = array.this
    return list(array.expressions) if isinstance(array, exp.Array) else []


@attrs.frozen
class Predicates:
    """Methods give the rows on which a predicate is `truth`; with `unknown`, those where it is NULL too."""

    script: Script

    def rows(self, node: exp.Expr, truth: bool = True, unknown: bool = False) -> Formula:
        node = node.unnest()
        truth ^= bool(node.args.get("negate"))
        match node:
            case exp.Not():
                return self.rows(node.this, not truth, unknown)
            case exp.And() | exp.Or():
                parts = tuple(self.rows(part, truth, unknown) for part in node.flatten())
                return Junction("and" if isinstance(node, exp.And) == truth else "or", parts)
            case exp.Between() if not node.args.get("symmetric"):
                ends = ((">=", node.args["low"]), ("<=", node.args["high"]))
                parts = tuple(self._compared(node, sign, [end], truth, unknown) for sign, end in ends)
                return Junction("and" if truth else "or", parts)
            case exp.In() if node.expressions:
                return self._compared(node, "=", node.expressions, truth, unknown)
            case exp.EQ() | exp.NEQ() if members := _array_members(node):
                return self._compared(node, _SIGNS[type(node)], members, truth, unknown)
            case exp.Is():
                return self._is(node, truth)
            case exp.NullSafeEQ() | exp.NullSafeNEQ():
                return self._is(node, truth == isinstance(node, exp.NullSafeEQ))
            case exp.IsNan():
                return self._compared(
                    node, "=", [exp.cast(exp.Literal.string("NaN"), "DOUBLE")], truth, unknown
                )
            case exp.Binary() if type(node) in _SIGNS:
                if node.left.find(exp.Column) or not node.right.find(exp.Column):
                    return self._compared(node, _SIGNS[type(node)], [node.right], truth, unknown)
                return self._test(
                    node, node.right, _MIRRORED[_SIGNS[type(node)]], [node.left], truth, unknown
                )
            case exp.Predicate():
                raise RulekitError(
                    f"A rule cannot hold the test {self.script.quote(node)}. "
                    "Make it a column of the data, and test that column."
                )
        return self._test(node, node, "=", [exp.true()], truth, unknown)

    def equal(self, subject: exp.Expr, value: exp.Expr) -> Formula:
        """An arm of a simple CASE."""
        return self.rows(exp.EQ(this=subject.copy(), expression=value.copy()))

    def _is(self, node: exp.Binary, truth: bool) -> Formula:
        """IS and IS NOT DISTINCT FROM, which are never unknown."""
        subject, value = node.left.unnest(), self._constant(node.right, node)
        if not isinstance(subject, exp.Predicate | exp.Connector | exp.Not):
            if value is None and subject.find(exp.Column):
                return Test(self._operand(subject), "=" if truth else "!=", (), truth, node)
            if value is None:
                return ALWAYS if (self._constant(subject, node) is None) == truth else NEVER
            return self._compared(node, "=", [node.right], truth, not truth)
        if value is None:
            sides = (self.rows(subject, True, truth), self.rows(subject, False, truth))
            return Junction("and" if truth else "or", sides)
        return self.rows(subject, bool(value) == truth, not truth)

    def _compared(
        self, node: exp.Expr, sign: str, others: list[exp.Expr], truth: bool, unknown: bool
    ) -> Formula:
        return self._test(node, node.this, sign, others, truth, unknown)

    def _test(
        self, node: exp.Expr, subject: exp.Expr, sign: str, others: list[exp.Expr], truth: bool, unknown: bool
    ) -> Formula:
        if not subject.find(exp.Column):
            return self._of_constants(node, subject, sign, others, truth, unknown)
        tested, values = self._operand(subject), [self._constant(other, node) for other in others]
        sign = sign if truth else _OPPOSITE[sign]
        # To a model NaN is missing, so no value that is present equals it.
        known = tuple(value for value in values if value is not None and not is_nan(value))
        if any(map(is_nan, values)) and sign not in ("=", "!="):
            raise RulekitError(f"{self.script.quote(node)} orders NaN, which is missing. Use IS NULL.")
        # A NULL among the constants makes unknown whatever the others leave open.
        if None in values and (not known or (sign == "=") == unknown):
            return ALWAYS if unknown else NEVER
        return Test(tested, sign, known, unknown, node)

    def _of_constants(
        self, node: exp.Expr, subject: exp.Expr, sign: str, others: list[exp.Expr], truth: bool, unknown: bool
    ) -> Formula:
        """As in WHEN TRUE, or WHEN 1 = 1."""
        left, right = self._constant(subject, node), self._constant(others[0], node)
        if len(others) > 1 or sign not in ("=", "!=") or isinstance(left, str) != isinstance(right, str):
            raise RulekitError(f"{self.script.quote(node)} tests no column. Write TRUE or FALSE.")
        holds = unknown if None in (left, right) else ((left == right) == (sign == "=")) == truth
        return ALWAYS if holds else NEVER

    def _operand(self, node: exp.Expr) -> Operand:
        if found := operand(node, self.script.reader):
            return found
        if node.find(exp.Case):
            raise RulekitError(
                f"{self.script.quote(node)} computes with a CASE, as a scorecard does. "
                "Only trees and lists are read from SQL. Make it a column of the data, and test that column."
            )
        raise RulekitError(
            f"A rule tests a column, not an expression such as {self.script.quote(node)}. "
            "Make it a column of the data, and test that column."
        )

    def _constant(self, node: exp.Expr, test: exp.Expr) -> Value | None:
        try:
            return constant(node)
        except NotConstantError:
            raise RulekitError(
                f"A rule compares a column with constants, which {self.script.quote(test)} does not. "
                "Make the comparison a column of the data, and test that column."
            ) from None
