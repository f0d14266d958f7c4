"""Split a program into functions that are small enough for any compiler."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from rulekit.compiler.language import InSet, Language
from rulekit.compiler.node_table import node_table
from rulekit.compiler.program import Arm, Decision, Program, Reasons, Sum, Test

# Sizes count comparisons and results. Each takes under 35 bytes on the JVM, which refuses a method of
# 65,536 bytes, and leaves one of 8,000 to its interpreter.
_FUNCTION_SIZE = 200
_GROUP_SIZE = 8000  # a class holds 65,535 constants, and a double counts twice
_LONGEST_INLINE_SET = 4
SET_FUNCTION_SIZE = 100  # the `set_size` of a language whose code is split

Op = Literal["decide", "add", "walk", "contain"]


class Function(NamedTuple):
    """By `op`, the `body` is:

    - "decide": a Decision, any of whose values may be the Function that gives it;
    - "add": a Sum, whose base may be a Function, and whose terms are Functions or Decisions of one arm;
    - "walk": a Walk of the node table;
    - "contain": an InSet, to be taken as not negated.
    """

    op: Op
    name: str
    group: int  # where one class cannot hold all the functions, the class's number, from 0
    body: Any


class Functions:
    """`defined` has each function after those that it calls. `entries` give the sums, or else the terms."""

    def __init__(self, program: Program, language: Language, walks: bool = False) -> None:
        """With `walks`, the trees of a large ensemble go into `table`, if that is quicker."""
        self.table = node_table(program) if walks else None
        self.defined: list[Function] = []
        self._size = 0
        self._counts: dict[str, int] = {}
        self._sets: dict[tuple[str, Any], Function] = {}
        for test in program.tests:
            if max(len(test.values), len(test.codes)) > _LONGEST_INLINE_SET:
                for one in language.sets(test):
                    if len(one.values) > _LONGEST_INLINE_SET and not self.containing(one):
                        function = self._define("contain", "set", one, len(one.values))
                        self._sets[one.column.name, one.values] = function
        if self.table:
            self.entries = [self._define("walk", "sum", walk, 1) for walk in self.table.walks]
        elif program.sums:
            self.entries = [self._adding(total) for total in program.sums]
        else:
            stem = "reason" if isinstance(program.answer, Reasons) else "rules"
            self.entries = [self._deciding(term, stem) for term in program.terms]

    def containing(self, test: InSet) -> Function | None:
        """The function for a long set."""
        return self._sets.get((test.column.name, test.values))

    def _define(self, op: Op, stem: str, body: Any, size: int) -> Function:
        self._counts[stem] = number = self._counts.get(stem, 0) + 1
        self._size += size + 1
        self.defined.append(Function(op, f"{stem}{number}", self._size // _GROUP_SIZE, body))
        return self.defined[-1]

    def _deciding(self, decision: Decision, stem: str) -> Function:
        return self._define("decide", stem, *self._fitted(decision, "branch"))

    def _fitted(self, decision: Decision, stem: str) -> tuple[Decision, int]:
        """The decision with calls in place of its larger parts, and its size."""
        arms: list[Arm] = []
        value: Any = decision.value
        size = 1
        for tests, then in reversed(decision.arms):
            then, below = self._fitted(then, stem)
            if below > _FUNCTION_SIZE // 2:
                call: Any = self._define("decide", stem, then, below)
                then, below = Decision((), call), 1
            added = below + _size_of(tests)
            if arms and size + added > _FUNCTION_SIZE:
                value = self._define("decide", stem, Decision(tuple(arms[::-1]), value), size)
                arms, size = [], 1
            arms.append(Arm(tests, then))
            size += added
        return Decision(tuple(arms[::-1]), value), size

    def _adding(self, total: Sum) -> Function:
        """Each function goes on from the one before, which keeps the order of the additions."""
        base: Any = total.base
        terms: list[Any] = []
        size = 0
        for term in total.terms:
            if size >= _FUNCTION_SIZE // 2:
                base, terms, size = self._define("add", "sum", Sum(base, tuple(terms)), size), [], 0
            is_rule = len(term.arms) == 1 and not term.arms[0].then.arms and not term.value
            terms.append(term if is_rule else self._deciding(term, "term"))
            size += 1 + (_size_of(term.arms[0].tests) if is_rule else 0)
        return self._define("add", "sum", Sum(base, tuple(terms)), size)


def _size_of(tests: Sequence[Test]) -> int:
    return sum(
        max(len(test.bounds) + min(len(test.values), _LONGEST_INLINE_SET), 1)
        + len(test.values) // SET_FUNCTION_SIZE
        + len(test.codes)
        for test in tests
    )
