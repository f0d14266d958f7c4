"""Turn a tree or a rule list into one neutral form: arms tried in order, and an else.

Of a node's branches, the one that nests deepest goes on as further arms, and only the others nest. So the
form is never deeper than log2 of the leaves, and code that walks it may recurse.
"""

import functools
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs

from rulekit.compiler.outputs import CodeOptions, answers, chosen_class, renamed
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, Interval, IsMissing, OneOf, one_of
from rulekit.model.rulemodel import RuleModel
from rulekit.model.splits import CategorySplit, Split, ThresholdSplit
from rulekit.model.tree import Tree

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


@attrs.frozen
class Program:
    """All that a template needs to write a model as code."""

    decision: Decision
    inputs: tuple[Column, ...]  # the columns that the decision reads, under their exported names
    result: Column
    purpose: str  # for a comment, such as "the predicted churn"; it holds the user's text

    @functools.cached_property
    def tests(self) -> list[Test]:
        return [test for decision in self.decision.walk() for arm in decision.arms for test in arm.tests]

    @property
    def constants(self) -> list[tuple[Value, Column]]:
        """Each value that is compared with a column."""
        codes = [(code, column) for column in self.inputs for code in column.missing_codes]
        return [(value, test.column) for test in self.tests for value in test.constants] + codes

    @property
    def answers(self) -> list[tuple[Value, Column]]:
        """Each value that can be returned, with the result's column."""
        return [(decision.value, self.result) for decision in self.decision.walk()]


def lower(model: RuleModel, options: CodeOptions | None = None) -> Program:
    """Branches with the same label are merged. Probabilities and rule ids keep every rule apart."""
    options = options or CodeOptions()
    result, values = answers(model, options)
    columns, merge = renamed(model, options), options.output == "label"
    if isinstance(model, Tree):
        decision = _Chains(model, columns, values, merge).chain(0, frozenset())
    else:
        decision = _first_match(model, columns, values, merge)
    read = {test.column.name for part in decision.walk() for arm in part.arms for test in arm.tests}
    inputs = tuple(columns[name] for name in model.inputs if columns[name].name in read)
    name = model.target.name
    if options.output == "probability":
        purpose = f"the probability that {name} is {chosen_class(model, options)}"
    else:
        purpose = f"the predicted {name}" if merge else f"the id of the rule that predicts {name}"
    return Program(decision, inputs, result, purpose)


def _first_match(
    model: RuleModel, columns: Mapping[str, Column], values: Mapping[int, Value], merge: bool
) -> Decision:
    arms: list[Arm] = []
    present: set[str] = set()
    for rule in model.rule_list:
        if not rule.conditions or rule is model.rule_list[-1]:
            break
        tests = tuple(Test.of(test, columns[test.column], test.column in present) for test in rule.conditions)
        arms.append(Arm(tests, Decision((), values[rule.id])))
        if len(tests) == 1 and tests[0].missing:
            present.add(rule.conditions[0].column)
    while merge and arms and arms[-1].then.value == values[rule.id]:
        arms.pop()
    return Decision(tuple(arms), values[rule.id])


class _Chains:
    def __init__(
        self, tree: Tree, columns: Mapping[str, Column], values: Mapping[int, Value], merge: bool
    ) -> None:
        self._nodes, self._columns, self._merge = tree.nodes, columns, merge
        self._value = {position: values[rule_id] for position, rule_id in tree.leaf_ids.items()}
        self._nesting = [0] * len(tree.nodes)  # the least that each subtree needs
        for position in reversed(range(len(tree.nodes))):
            if not (children := tree.nodes[position].children):
                continue
            *_, second, deepest = sorted(self._nesting[child] for child in children)
            if merge and not deepest and len({self._value[child] for child in children}) == 1:
                self._value[position] = self._value[children[0]]
            else:
                self._nesting[position] = max(deepest, second + 1)

    def chain(self, position: int, present: frozenset[str]) -> Decision:
        """`present` names the columns whose missing values have gone another way."""
        arms = []
        while position not in self._value:
            node = self._nodes[position]
            assert node.split is not None
            if isinstance(node.split, ThresholdSplit):
                arm, position, present = self._cut(node.split, node.children, present)
                arms.append(arm)
                continue
            name = node.split.column
            *branches, (last, position) = self._branches(node.split, node.children, name in present)
            for condition, child in branches:
                test = Test.of(condition, self._columns[name], name in present)
                arms.append(Arm((test,), self.chain(child, present if test.missing else present | {name})))
                if test.missing:
                    present |= {name}
            if not last.missing:
                present |= {name}
        return Decision(tuple(arms), self._value[position])

    def _cut(
        self, split: ThresholdSplit, children: tuple[int, ...], present: frozenset[str]
    ) -> tuple[Arm, int, frozenset[str]]:
        """The arm for one side of a threshold, and the other side's node and `present`."""
        name, settled = split.column, split.column in present
        low, high = self._nesting[children[0]], self._nesting[children[1]]
        # On a tie, test the side that missing values do not take, which is the shorter to spell.
        side = int(low > high if low != high or settled else split.missing == 0)
        missing = None if settled else split.missing == side
        test = Test(self._columns[name], ((">" if side else "<=", split.threshold),), (), False, missing)
        without = present if settled else present | {name}
        inner, onward = (present, without) if missing else (without, present)
        return Arm((test,), self.chain(children[side], inner)), children[1 - side], onward

    def _branches(
        self, split: Split, children: tuple[int, ...], present: bool
    ) -> list[tuple[Condition, int]]:
        """In the order to try them. The last needs no test, so on a tie it is the hardest one to spell."""
        if isinstance(split, CategorySplit):
            return self._category_branches(split, children, present)
        pairs = zip(split.conditions(), children, strict=True)
        return sorted(pairs, key=lambda pair: (self._nesting[pair[1]], not pair[0].missing))

    def _category_branches(
        self, split: CategorySplit, children: tuple[int, ...], present: bool
    ) -> list[tuple[Condition, int]]:
        alike: dict[object, list[int]] = {}
        for branch, child in enumerate(children):
            key = (self._value[child],) if self._merge and child in self._value else branch
            alike.setdefault(key, []).append(branch)
        last = max(
            alike.values(),
            key=lambda group: (
                self._nesting[children[group[0]]],
                split.unseen in group,
                split.missing in group,
            ),
        )
        ordered: list[tuple[Condition, int]] = []
        # Unseen values go last but one, where it is enough to rule out the values of the last branch.
        for group in sorted(alike.values(), key=lambda group: (group is last, split.unseen in group)):
            negated, missing = split.unseen in group, split.missing in group
            values = [value for branch in (last if negated else group) for value in split.groups[branch]]
            if values or negated or group is last or not present:
                condition = one_of(split.column, values, negated, missing) or IsMissing(split.column)
                ordered.append((condition, children[group[0]]))
        return ordered
