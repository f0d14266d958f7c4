"""An ensemble's trees as one table of nodes, which code walks without branching.

Nested ifs spend most of their time on mispredicted branches. A walk has none, and the steps of several
trees overlap in the processor.
"""

import math
from typing import Any, Literal, NamedTuple

from rulekit.compiler.language import OPPOSITES
from rulekit.compiler.literals import fits_a_double
from rulekit.compiler.program import Decision, Program, Test

LANES = 10  # trees walked side by side; their positions just fit the registers of x86-64
_MOST_STEPS = 64  # every lane takes as many steps as the deepest, so ifs are quicker for long chains
_MOST_SLOTS = 400  # one function fills them all, and must stay small
_MOST_TESTS_A_TREE = 1  # of those that are evaluated for every row, reached or not


class Slot(NamedTuple):
    """A double made from the row: a column's number or its negative, NaN if missing; or 1 if tests hold."""

    op: Literal["number", "negative", "tests"]
    of: Any  # the column, or the tests


class TableNode(NamedTuple):
    """Leads to `child`, or to the node after that if its slot exceeds `value`.

    A leaf is its own child, reads slot 0, which is NaN, and has what its tree adds as `value`.
    """

    value: float
    slot: int
    child: int


class Batch(NamedTuple):
    steps: int
    roots: tuple[int, ...]  # one for each lane


class Walk(NamedTuple):
    """A sum: its base, and then the trees of a range of the batches."""

    base: float
    start: int
    stop: int


class NodeTable:
    """`slots` has the number of each, from 1."""

    def __init__(self, program: Program) -> None:
        self.slots: dict[Slot, int] = {}
        self.nodes = [TableNode(-0.0, 0, 0)]  # for a spare lane: adding -0.0 changes no sum
        self.batches: list[Batch] = []
        self.walks: list[Walk] = []
        for total in program.sums:
            start = len(self.batches)
            for at in range(0, len(total.terms), LANES):
                roots, depths = zip(*map(self._add_tree, total.terms[at : at + LANES]), strict=True)
                self.batches.append(Batch(max(depths), roots + (0,) * (LANES - len(roots))))
            self.walks.append(Walk(total.base, start, len(self.batches)))

    def _add_tree(self, tree: Decision) -> tuple[int, int]:
        """Its root and its depth."""
        root = len(self.nodes)
        pending: list[tuple[Any, int, int]] = [(tree, 0, 0)]  # a decision, the arms passed, and the depth
        for decision, passed, depth in pending:
            if passed == len(decision.arms):
                self.nodes.append(TableNode(decision.value, 0, len(self.nodes)))
                continue
            tests, then = decision.arms[passed]
            slot, threshold, holds_above = _comparison(tests)
            number = self.slots.setdefault(slot, len(self.slots) + 1)
            self.nodes.append(TableNode(threshold, number, root + len(pending)))
            failed, held = (decision, passed + 1, depth + 1), (then, 0, depth + 1)
            pending += [failed, held] if holds_above else [held, failed]
        return root, pending[-1][2]


def node_table(program: Program) -> NodeTable | None:
    """None where ifs are the better form: for few trees, whole points, or many tests of categories."""
    if not program.sums or isinstance(program.sums[0].base, int):
        return None
    if len(program.terms) < LANES * len(program.sums):
        return None
    table = NodeTable(program)
    n_tests = sum(slot.op == "tests" for slot in table.slots)
    if len(table.slots) > _MOST_SLOTS or n_tests > _MOST_TESTS_A_TREE * len(program.terms):
        return None
    return table if all(batch.steps <= _MOST_STEPS for batch in table.batches) else None


def _comparison(tests: tuple[Test, ...]) -> tuple[Slot, float, bool]:
    """A slot, a threshold, and whether the tests hold above it or else everywhere but there."""
    test = tests[0]
    if len(tests) == len(test.bounds) == 1 and test.column.kind in ("float", "integer") and not test.codes:
        sign, bound = test.bounds[0]
        if test.missing:  # NaN is never above, so ask the opposite
            sign = OPPOSITES[sign]
        if fits_a_double(bound, test.column):
            number: Any = bound
            threshold = float(number if sign.startswith(">") else -number)
            if sign.endswith("="):
                threshold = math.nextafter(threshold, -math.inf)
            if math.isfinite(threshold):
                slot = Slot("number" if sign.startswith(">") else "negative", test.column)
                return slot, threshold or 0.0, not test.missing  # not -0.0, which minus 0.0 is negative
    return Slot("tests", tests), 0.5, True
