"""Lower tests to and, or, is-missing, compare and in-set, with the guards that a language needs."""

from collections.abc import Callable, Collection, Sequence
from typing import ClassVar, Literal

import attrs

from rulekit.compiler.literals import PYTHON_WORDS
from rulekit.compiler.program import Test
from rulekit.model.columns import Column, Value


# Not frozen, which would make them slower to build.
@attrs.define
class Missing:
    column: Column
    negated: bool
    op: Literal["missing", "nan"] = "missing"


@attrs.define
class Compare:
    column: Column
    sign: str
    value: Value
    negated: bool = False  # only for a kind among the language's `nan_for_missing`
    op: ClassVar = "compare"


@attrs.define
class Between:
    column: Column
    low: Compare
    high: Compare
    op: ClassVar = "between"


@attrs.define
class InSet:
    column: Column
    values: tuple[Value, ...]
    negated: bool
    op: ClassVar = "in"


@attrs.define
class Junction:
    op: Literal["and", "or"]
    parts: Sequence["Formula"]


Atom = Missing | Compare | Between | InSet
Formula = Atom | Junction

OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@attrs.frozen(kw_only=True)
class Language:
    """What lowering must know of a language. The defaults give formulas that are right in any.

    `nulls` says what a missing value does in a comparison: it must not get there ("unsafe"); it equals
    nothing, but has no order ("unequal", as in Python); or no comparison holds ("unknown", as in SQL).
    """

    reserved: Collection[str] = PYTHON_WORDS  # no variable gets one of these names
    nulls: Literal["unsafe", "unequal", "unknown"] = attrs.field(
        default="unsafe", validator=attrs.validators.in_(("unsafe", "unequal", "unknown"))
    )
    guard_first: bool = True  # whether the test for missing stands before the comparison
    reads_codes: bool = False  # whether the code turns missing codes into nulls as it reads a row
    has_between: bool = False  # whether a range is one atom, not two joined by "and"
    set_size: Callable[[Column, tuple[Value, ...]], int] | None = None  # the most of these values in one set
    nan_kinds: tuple[str, ...] = ()  # the kinds of column in which NaN is not null, and needs its own test
    nan_is_greatest: bool = True  # otherwise NaN fails both < and >
    nan_for_missing: tuple[str, ...] = ()  # the kinds of column that hold every null as an IEEE NaN

    def formula(self, *tests: Test) -> Formula:
        """True for the rows that pass all the tests. Where nulls are "unknown", never negate it."""
        return self._guarded(tests[0]) if len(tests) == 1 else Junction("and", [*map(self._guarded, tests)])

    def speller(
        self, atom: Callable[[Atom], str], and_: str, or_: str, between: str = ""
    ) -> Callable[[Sequence[Test]], str]:
        """A function that spells tests, with brackets where needed. `between` parts them, or else `and_`."""
        spelt: dict[tuple[object, ...], str] = {}  # a template's macro is slow, and guards recur

        def remembered(one: Atom) -> str:
            if not isinstance(one, Missing):
                return atom(one)
            key = (one.op, one.column.name, one.negated)
            if key not in spelt:
                spelt[key] = atom(one)
            return spelt[key]

        def spell(tests: Sequence[Test]) -> str:
            within = "and" if len(tests) > 1 else None
            parts = [infix(self._guarded(test), remembered, and_, or_, within) for test in tests]
            return (between or and_).join(parts)

        return spell

    def sets(self, test: Test) -> list[InSet]:
        """The in-set atoms of a test's formula."""
        formulas = [self._guarded(test)]
        for formula in formulas:
            formulas += formula.parts if isinstance(formula, Junction) else ()
        return [formula for formula in formulas if isinstance(formula, InSet)]

    def needs_nan_test(self, test: Test) -> bool:
        if test.missing is None or test.column.kind not in self.nan_kinds:
            return False
        if test.bounds:
            return test.missing != (self.nan_is_greatest and test.bounds[-1][0].startswith(">"))
        return not test.values or test.missing != test.negated

    def _guarded(self, test: Test) -> Formula:
        column, missing = test.column, test.missing
        comparison = self._comparison(test)
        if missing is None:
            return comparison[0]
        guards: list[Formula] = []
        if column.kind in self.nan_for_missing and len(test.bounds) == 1 and missing:
            sign, value = test.bounds[0]
            comparison = [Compare(column, OPPOSITES[sign], value, negated=True)]
        elif self._answer_for_null(test) != missing:
            guards.append(Missing(column, negated=not missing))
        if self.nan_kinds and self.needs_nan_test(test):
            guards.append(Missing(column, negated=not missing, op="nan"))
        if column.missing_codes and not self.reads_codes and test.codes:
            guards.append(self._membership(column, test.codes, negated=not missing))
        return _joined(
            "or" if missing else "and", guards + comparison if self.guard_first else comparison + guards
        )

    def _answer_for_null(self, test: Test) -> bool | None:
        """What the comparison gives with no guard; None if that cannot be relied on."""
        if test.column.kind in self.nan_for_missing and (test.bounds or test.values):
            return test.negated
        if self.nulls == "unknown" and (test.bounds or test.values):
            return False
        return test.negated if self.nulls == "unequal" and test.values else None

    def _comparison(self, test: Test) -> list[Formula]:
        """One formula, or none for a test that asks only about missing."""
        if test.values:
            return [self._membership(test.column, test.values, test.negated)]
        if len(test.bounds) < 2:
            return [Compare(test.column, *test.bounds[0])] if test.bounds else []
        ends = [Compare(test.column, sign, value) for sign, value in test.bounds]
        return [Between(test.column, *ends) if self.has_between else Junction("and", ends)]

    def _membership(self, column: Column, values: tuple[Value, ...], negated: bool) -> Formula:
        size = self.set_size(column, values) if self.set_size else len(values)
        sets = [InSet(column, values[start : start + size], negated) for start in range(0, len(values), size)]
        return _joined("and" if negated else "or", sets)


def infix(
    formula: Formula, atom: Callable[[Atom], str], and_: str, or_: str, within: str | None = None
) -> str:
    """`within` is the operator around the formula, if there is one."""
    if not isinstance(formula, Junction):
        return atom(formula)
    parts = [infix(part, atom, and_, or_, formula.op) for part in formula.parts]
    text = (and_ if formula.op == "and" else or_).join(parts)
    return text if within in (None, formula.op) else f"({text})"


def _joined(op: Literal["and", "or"], parts: Sequence[Formula]) -> Formula:
    return parts[0] if len(parts) == 1 else Junction(op, parts)
