"""Place a tree on a grid: a column for each depth, a row for each leaf, and a node across its leaves."""

import heapq

import attrs

from rulekit.model.conditions import Condition
from rulekit.model.rule import Outcome
from rulekit.model.tree import Tree

_OPEN_ROWS = 16  # a larger tree starts with its lighter branches folded
_SMALL_TREE = 32  # rules; up to here nothing starts folded
_DIAGRAM_DEPTH, _DIAGRAM_RULES = 4, 12  # as much as a screen holds


@attrs.frozen
class DiagramNode:
    outcome: Outcome
    condition: Condition | None  # that leads here; the root has none
    depth: int
    row: int
    n_rows: int
    is_last: bool  # of its siblings
    first_rule: int
    n_rules: int
    has_boxes: bool  # below it; a branch of a huge tree may not be drawn
    is_open: bool
    is_shown: bool


def fits_diagram(tree: Tree) -> bool:
    return tree.n_rules <= _DIAGRAM_RULES and tree.depth <= _DIAGRAM_DEPTH


def draw(tree: Tree, most_rows: int) -> list[DiagramNode]:
    """The boxes, in depth-first order."""
    nodes, drawn = tree.nodes, _heaviest_splits(tree, most_rows)
    opened = drawn if min(tree.n_rules, most_rows) <= _SMALL_TREE else _heaviest_splits(tree, _OPEN_ROWS)
    n_rules, n_rows = [1] * len(nodes), [1] * len(nodes)
    for position in reversed(range(len(nodes))):
        if children := nodes[position].children:
            n_rules[position] = sum(n_rules[child] for child in children)
            n_rows[position] = sum(n_rows[child] for child in children) if position in drawn else 1
    boxes: list[DiagramNode] = []
    row, rule = 0, 1
    pending: list[tuple[int, Condition | None, int, bool, bool]] = [(0, None, 0, True, True)]
    while pending:
        position, condition, depth, is_last, is_shown = pending.pop()
        node, is_open = nodes[position], position in opened
        place = (depth, row, n_rows[position], is_last, rule, n_rules[position])
        boxes.append(DiagramNode(node.outcome, condition, *place, position in drawn, is_open, is_shown))
        if node.split and position in drawn:
            branches = list(zip(node.children, node.split.conditions(), strict=True))
            pending += [
                (child, test, depth + 1, child == node.children[-1], is_open)
                for child, test in branches[::-1]
            ]
        else:
            row, rule = row + 1, rule + n_rules[position]
    return boxes


def _heaviest_splits(tree: Tree, most_rows: int) -> set[int]:
    """The nodes to open, from the root down, until the drawing has about so many rows."""
    chosen, n_rows, candidates = set(), 1, [(0.0, 0)]
    while candidates and n_rows < most_rows:
        _, position = heapq.heappop(candidates)
        if children := tree.nodes[position].children:
            chosen.add(position)
            n_rows += len(children) - 1
            for child in children:
                heapq.heappush(candidates, (-(tree.nodes[child].outcome.support or 0), child))
    return chosen
