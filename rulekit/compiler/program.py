"""A model in the neutral form that every target spells."""

import functools
import operator
from typing import Any, ClassVar, NamedTuple

import attrs

from rulekit.base.errors import RulekitError
from rulekit.compiler.arithmetic import Arithmetic
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, Interval, OneOf

_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


# These three are named tuples, which are much quicker to make than frozen classes.
class Test(NamedTuple):
    """A condition as code needs it. With neither `bounds` nor `values`, it asks only about missing.

    `missing` is the answer for null, NaN and the column's missing codes, or None where none can get this far.
    """

    column: Column
    bounds: tuple[tuple[str, Value], ...] = ()  # such as ((">", 30), ("<=", 45)); all must hold
    values: tuple[Value, ...] = ()
    negated: bool = False  # the value must be none of `values`
    missing: bool | None = False

    @classmethod
    def of(cls, condition: Condition, column: Column, present: bool = False) -> "Test":
        missing = None if present else condition.missing
        if isinstance(condition, Interval):
            ends = ((">", condition.low), ("<", condition.high))
            bounds = tuple((sign + "=" * end.inclusive, end.value) for sign, end in ends if end)
            return cls(column, bounds, missing=missing)
        if not isinstance(condition, OneOf):
            return cls(column, missing=condition.missing)
        values = tuple(sorted(set(condition.values)))
        if column.kind != "boolean":
            return cls(column, (), values, condition.negated, missing)
        taken = tuple(value for value in (False, True) if (value in values) != condition.negated)
        return cls(column, (), taken, False, missing) if taken else cls(column, (), values, True, missing)

    @property
    def constants(self) -> tuple[Value, ...]:
        return self.values or tuple(value for _, value in self.bounds)

    @property
    def codes(self) -> tuple[Value, ...]:
        """The missing codes to which the bounds or values alone would not give the answer for missing."""
        if self.missing is None or not self.column.missing_codes:
            return ()
        return tuple(code for code in self.column.missing_codes if self._passes(code) != self.missing)

    def _passes(self, value: Any) -> bool:
        if self.bounds:
            return all(_SIGNS[sign](value, bound) for sign, bound in self.bounds)
        return (value in self.values) != self.negated if self.values else not self.missing


class Arm(NamedTuple):
    tests: tuple[Test, ...]  # all must hold
    then: "Decision"


class Decision(NamedTuple):
    """The first arm that holds decides; if none does, the answer is `value`. A leaf has no arms."""

    arms: tuple[Arm, ...]
    value: Value

    def walk(self) -> list["Decision"]:
        """This decision and all those under it, the shallowest first."""
        found = [self]
        for decision in found:
            if decision.arms:
                found += [arm.then for arm in decision.arms]
        return found

    @property
    def tests(self) -> list[Test]:
        return [test for part in self.walk() for arm in part.arms for test in arm.tests]

    def flattened(self, depth: int) -> "Decision":
        """The same decision, nested at most `depth` deep: below that, arms repeat the tests above them."""
        arms: list[Arm] = []
        for arm in self.arms:
            if not arm.then.arms:
                arms.append(arm)
            elif depth > 1:
                arms.append(Arm(arm.tests, arm.then.flattened(depth - 1)))
            else:
                arms += [Arm(arm.tests + inner.tests, inner.then) for inner in arm.then.flattened(1).arms]
                arms.append(Arm(arm.tests, Decision((), arm.then.value)))
        return Decision(tuple(arms), self.value)


class Sum(NamedTuple):
    """The base plus the terms' values, added from left to right: all doubles, or all integers."""

    base: float
    terms: tuple[Decision, ...]


@attrs.frozen
class TermValue:
    """The answer of a tree or a list: the value of its one term."""

    op: ClassVar = "term"


@attrs.frozen
class Number:
    formula: Arithmetic
    op: ClassVar = "number"


@attrs.frozen
class Cutoff:
    """`labels[0]` where `sum sign cutoff` holds, and `labels[1]` elsewhere."""

    sign: str
    cutoff: float
    labels: tuple[Value, Value]
    op: ClassVar = "cutoff"


@attrs.frozen
class Greatest:
    """The label of the first greatest sum."""

    labels: tuple[Value, ...]
    op: ClassVar = "greatest"


@attrs.frozen
class Reasons:
    """The first `top` texts that the terms give. Each term has one arm, and gives a text on one side only."""

    top: int
    op: ClassVar = "reasons"


Answer = TermValue | Number | Cutoff | Greatest | Reasons


@attrs.frozen
class Program:
    """All that a template needs to write a model as code."""

    terms: tuple[Decision, ...]
    sums: tuple[Sum, ...]  # of those terms; none where the answer is a term's value, or reasons
    answer: Answer
    inputs: tuple[Column, ...]  # the columns that the terms read, under their exported names
    result: Column
    purpose: str  # for a comment, such as "the predicted churn"; it holds the user's text

    @property
    def decision(self) -> Decision:
        if not isinstance(self.answer, TermValue):
            raise RulekitError("This target writes a tree or a rule list, not a sum. Choose another.")
        return self.terms[0]

    @functools.cached_property
    def tests(self) -> list[Test]:
        return [test for term in self.terms for test in term.tests]

    @property
    def constants(self) -> list[tuple[Value, Column]]:
        """Each value that is compared with a column."""
        codes = [(code, column) for column in self.inputs for code in column.missing_codes]
        return [(value, test.column) for test in self.tests for value in test.constants] + codes

    @property
    def answers(self) -> list[tuple[Value, Column]]:
        """Each constant that can be returned, with the result's column."""
        if isinstance(self.answer, Cutoff | Greatest):
            return [(label, self.result) for label in self.answer.labels]
        return [] if self.sums else [(part.value, self.result) for term in self.terms for part in term.walk()]

    @property
    def functions(self) -> set[str]:
        """Which of "exp" and "clip" the answer calls."""
        steps = self.answer.formula.walk() if isinstance(self.answer, Number) else []
        return {step.op for step in steps if step.op in ("exp", "clip")}
