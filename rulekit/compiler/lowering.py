"""Turn a tree or a rule list into one neutral form: arms tried in order, and an else.

Of a node's branches, the one that nests deepest goes on as further arms, and only the others nest. So the
form is never deeper than log2 of the leaves, and code that walks it may recurse.
"""

from collections.abc import Mapping

from rulekit.compiler.outputs import CodeOptions, answers, chosen_class, renamed
from rulekit.compiler.program import Arm, Decision, Program, Test
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, IsMissing, one_of
from rulekit.model.rulemodel import RuleModel
from rulekit.model.splits import CategorySplit, Split, ThresholdSplit
from rulekit.model.tree import Tree

__all__ = ["Test", "lower"]


def lower(model: RuleModel, options: CodeOptions | None = None) -> Program:
    """Branches with the same label are merged. Probabilities and rule ids keep every rule apart."""
    options = options or CodeOptions()
    result, values = answers(model, options)
    columns, merge = renamed(model, options), options.output == "label"
    if isinstance(model, Tree):
        decision = _TreeLowering(model, columns, values, merge).chain(0, frozenset())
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


class _TreeLowering:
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
