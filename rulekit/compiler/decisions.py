"""Turn a tree or a rule list into one neutral form: arms tried in order, and an else.

Of a node's branches, the one that nests deepest goes on as further arms, and only the others nest. So the
form is never deeper than log2 of the leaves, and code that walks it may recurse.
"""

from collections.abc import Mapping

import attrs

from rulekit.compiler.program import Arm, Decision, Test
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, IsMissing, one_of
from rulekit.model.coverage import Coverage
from rulekit.model.regions import Domain
from rulekit.model.rulemodel import RuleModel
from rulekit.model.splits import CategorySplit, Split, ThresholdSplit
from rulekit.model.tree import Tree


def decision_of(
    model: RuleModel, columns: Mapping[str, Column], values: Mapping[int, Value], merge: bool
) -> Decision:
    """`values` are the answers by rule id. With `merge`, tests that change no answer are dropped."""
    if isinstance(model, Tree):
        return _TreeLowering(model, columns, values, merge).chain(0, frozenset())
    dropped = _redundant_rules(model, values) if merge else set()
    arms: list[Arm] = []
    present: set[str] = set()
    for position, rule in enumerate(model.rule_list):
        if position in dropped:
            continue
        if not rule.conditions or rule is model.rule_list[-1]:
            break
        tests = tuple(Test.of(test, columns[test.column], test.column in present) for test in rule.conditions)
        arms.append(Arm(tests, Decision((), values[rule.id])))
        if len(tests) == 1 and tests[0].missing:
            present.add(rule.conditions[0].column)
    return Decision(tuple(arms), values[rule.id])


def _redundant_rules(model: RuleModel, values: Mapping[int, Value]) -> set[int]:
    answers = [values[rule.id] for rule in model.rule_list]
    if len(set(answers)) == len(answers):
        return set()
    domain = Domain(model.inputs, model.constants)
    regions = [domain.region(rule.conditions) for rule in model.rule_list[:-1]]
    return Coverage(domain, [*regions, {}]).redundant_rules(answers)  # the last rule takes all that is left


class _TreeLowering:
    def __init__(
        self, tree: Tree, columns: Mapping[str, Column], values: Mapping[int, Value], merge: bool
    ) -> None:
        self._columns, self._merge = columns, merge
        self._splits = [node.split for node in tree.nodes]
        self._children = [node.children for node in tree.nodes]
        self._value = {position: values[rule_id] for position, rule_id in tree.leaf_ids.items()}
        self._nesting = [0] * len(tree.nodes)  # the least that each subtree needs
        simplify = merge and len(set(self._value.values())) < len(self._value)
        for position in reversed(range(len(tree.nodes))):
            if not (children := self._children[position]):
                continue
            kept = self._equivalent_child(position) if simplify else None
            if kept is None:
                *_, second, deepest = sorted([self._nesting[child] for child in children])
                self._nesting[position] = max(deepest, second + 1)
            elif kept in self._value:
                self._value[position] = self._value[kept]
            else:
                self._splits[position], self._children[position] = self._splits[kept], self._children[kept]
                self._nesting[position] = self._nesting[kept]

    def _equivalent_child(self, position: int) -> int | None:
        """A child that can take all of the node's rows, and give them the same answers."""
        first, *others = self._children[position]
        if all(self._are_alike(first, other) for other in others):
            return first
        split = self._splits[position]
        if isinstance(split, ThresholdSplit):
            for side, child in enumerate(self._children[position]):
                other = self._children[position][1 - side]
                if child in self._value and self._absorb(other, split, side, self._value[child]):
                    return other
        return None

    def _are_alike(self, first: int, second: int) -> bool:
        pending = [(first, second)]
        while pending:
            one, other = pending.pop()
            if one in self._value or other in self._value:
                if self._value.get(one) != self._value.get(other):
                    return False
            elif self._splits[one] == self._splits[other]:
                pending += zip(self._children[one], self._children[other], strict=True)
            else:
                return False
        return True

    def _absorb(self, position: int, outer: ThresholdSplit, side: int, value: Value) -> bool:
        """Whether the subtree would give `value` to the rows that `outer` sends to `side`.

        If missing values are among them, the subtree's splits are made to send those along.
        """
        path: dict[int, ThresholdSplit] = {}
        while position not in self._value:
            split = self._splits[position]
            if not (isinstance(split, ThresholdSplit) and split.column == outer.column):
                return False
            low, high = (split, outer) if side else (outer, split)
            if low.threshold > high.threshold:  # type: ignore[operator]  # of one column, so of one type
                return False
            path[position] = split
            position = self._children[position][side]
        if self._value[position] != value:
            return False
        if outer.missing == side:
            for at, split in path.items():
                self._splits[at] = attrs.evolve(split, missing=side)
        return True

    def chain(self, position: int, present: frozenset[str]) -> Decision:
        """`present` names the columns whose missing values have gone another way."""
        arms = []
        while position not in self._value:
            split, children = self._splits[position], self._children[position]
            assert split is not None
            if isinstance(split, ThresholdSplit):
                arm, position, present = self._cut(split, children, present)
                arms.append(arm)
                continue
            name = split.column
            *branches, (last, position) = self._branches(split, children, name in present)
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
