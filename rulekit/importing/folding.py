"""Rewrite another library's trees, which test features, as trees that test the raw columns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from rulekit.importing.features import Categorical, Feature, Numeric, cannot_import, is_missing
from rulekit.model.columns import Column
from rulekit.model.splits import CategorySplit, MissingSplit, Split, ThresholdSplit

# A test that sets a few values apart needs copies of its subtrees. These take some seconds and 200 MB.
_MOST_EXTRA_NODES = 1_000_000

# A feature's position; the greatest value that goes left, or the codes that do; and whether NaN does.
Question = tuple[int, float | frozenset[int], bool]
Folded = list[tuple[int, Split | None]]  # depth first: the node that each came from, and its split


class SourceTree(NamedTuple):
    """A binary tree as its library holds it. Node 0 is the root, and a leaf's question is None."""

    questions: Sequence[Question | None]
    left: Sequence[int]
    right: Sequence[int]
    values: Sequence[Sequence[float]] = ()  # for each sum that it adds to, a number for each node
    position: int = 0  # of the first of those sums


class _Plain(NamedTuple):
    """One split answers the question, or none is needed. `sides` has the original child of each branch."""

    split: Split | None
    sides: tuple[int, ...]


class _Cut(NamedTuple):
    """A threshold, but for some ranges (low, high, side) of the column that go their own way."""

    column: str
    threshold: Any
    missing: int
    ranges: tuple[tuple[Any, Any, int], ...]


class _Known(NamedTuple):
    """What the path has shown of a column: its values are above `low` and up to `high`."""

    low: Any = -math.inf
    high: Any = math.inf
    can_be_missing: bool = True
    excluded: tuple[Any, ...] = ()


_Choice = tuple[Split | None, list[tuple[int | None, _Known]]]


def fold(
    trees: Sequence[SourceTree], features: Sequence[Feature], columns: Mapping[str, Column]
) -> tuple[list[Folded], dict[str, Column]]:
    """The trees, and the columns with the codes that they take for missing."""
    asked: dict[int, set[Question]] = defaultdict(set)
    for question in {question for tree in trees for question in tree.questions if question}:
        asked[question[0]].add(question)
    tested = {at: _typed(features[at], columns[features[at].column]) for at in asked}
    columns = dict(columns)
    for name, codes in _missing_codes(list(tested.values()), columns).items():
        columns[name] = attrs.evolve(columns[name], missing_codes=codes)
    plans: dict[Question, _Plain | _Cut] = {}
    for at, questions in asked.items():
        plans |= _plans(tested[at], columns[tested[at].column], questions)
    room = _MOST_EXTRA_NODES + sum(len(tree.questions) for tree in trees)
    folded = []
    for tree in trees:
        folded.append(_folded(tree, plans, room))
        room -= len(folded[-1])
    return folded, columns


def _typed(feature: Feature, column: Column) -> Feature:
    return feature.as_boolean() if isinstance(feature, Numeric) and column.kind == "boolean" else feature


def _constant(value: Any, column: Column) -> Any:
    """In the column's type, or None if the column cannot hold it."""
    kind: Any = {"float": float, "integer": int, "boolean": bool, "text": str}[column.kind]
    if isinstance(value, str) != (kind is str) or (kind is not str and not math.isfinite(value)):
        return None
    return kind(value) if kind(value) == value else None


def _missing_codes(features: list[Feature], columns: Mapping[str, Column]) -> dict[str, tuple[Any, ...]]:
    """The numbers that every feature of a column takes for missing. They need no tests of their own."""
    shared: dict[str, set[Any]] = {}
    for feature in features:
        codes = set()
        if isinstance(feature, Numeric):
            alike = (code for code, output in feature.codes.items() if str(output) == str(feature.missing))
            codes = {_constant(code, columns[feature.column]) for code in alike} - {None}
        shared[feature.column] = shared.get(feature.column, codes) & codes
    return {name: tuple(sorted(codes)) for name, codes in shared.items() if codes}


def _side(output: Any, question: Question) -> int:
    _, test, missing_goes_left = question
    if is_missing(output):
        return int(not missing_goes_left)
    return int(not (int(output) in test if isinstance(test, frozenset) else output <= test))


def _plans(feature: Feature, column: Column, questions: set[Question]) -> dict[Question, _Plain | _Cut]:
    if isinstance(feature, Categorical):
        return {question: _by_category(feature, column, question) for question in questions}
    plans: dict[Question, _Plain | _Cut] = {}
    limits = {}
    for question in questions:
        if isinstance(codes := question[1], frozenset):
            # The column holds the codes themselves. None is negative, so -1 stands for any other value.
            listed = feature.encoded({code: code for code in codes}, -1, math.nan)
            plans[question] = _by_category(listed, column, question)
        else:
            limits[question] = codes
    thresholds = feature.last_at_most(limits.values()) if limits else []
    for question, threshold in zip(limits, thresholds, strict=True):
        plans[question] = _by_threshold(feature, column, question, threshold)
    return plans


def _by_category(feature: Categorical, column: Column, question: Question) -> _Plain:
    missing, unseen = _side(feature.missing, question), _side(feature.unseen, question)
    sides = {_constant(value, column): _side(output, question) for value, output in feature.outputs.items()}
    if column.kind == "boolean":
        false, true = sides.get(False, unseen), sides.get(True, unseen)
        if false == true:
            return _by_presence(column.name, true, missing)
        branch = int(missing == true)
        return _Plain(CategorySplit(column.name, ((False,), (True,)), branch, branch), (false, true))
    named = sorted(value for value, side in sides.items() if side != unseen and value is not None)
    if not named:
        return _by_presence(column.name, unseen, missing)
    split = CategorySplit(column.name, (tuple(named), ()), int(missing == unseen), 1)
    return _Plain(split, (1 - unseen, unseen))


def _by_presence(name: str, present: int, missing: int) -> _Plain:
    return _Plain(None, (present,)) if present == missing else _Plain(MissingSplit(name), (present, missing))


def _by_threshold(feature: Numeric, column: Column, question: Question, threshold: Any) -> _Plain | _Cut:
    missing = _side(feature.missing, question)
    if not feature.overrides and len(feature.codes) == len(column.missing_codes):
        if math.isinf(threshold):
            return _by_presence(column.name, int(threshold < 0), missing)
        return _Plain(ThresholdSplit(column.name, threshold, missing), (0, 1))
    ranges = [
        (_before(code), code, output)
        for value, output in feature.codes.items()
        if (code := _constant(value, column)) is not None and code not in column.missing_codes
    ]
    apart = []
    for low, high, output in [*ranges, *feature.overrides]:
        side = _side(output, question)
        if threshold == (high if side else low):  # moving the threshold past the range is enough
            threshold = low if side else high
        elif low < threshold if side else high > threshold:
            apart.append((low, high, side))
    return _Cut(column.name, threshold, missing, tuple(apart))


def _before(value: Any) -> Any:
    return value - 1 if isinstance(value, int) else math.nextafter(value, -math.inf)


def _folded(tree: SourceTree, plans: Mapping[Question, _Plain | _Cut], room: int) -> Folded:
    nodes: Folded = []
    children = (tree.left, tree.right)
    pending: list[tuple[int, dict[str, _Known]]] = [(0, {})]
    while pending:
        node, known = pending.pop()
        if (question := tree.questions[node]) is None:
            nodes.append((node, None))
            continue
        plan = plans[question]
        if isinstance(plan, _Plain):
            split = plan.split
            pending += [(children[side][node], known) for side in plan.sides[::-1]]
        else:
            split, branches = _next_split(plan, known.get(plan.column, _Known()))
            for side, narrower in branches[::-1]:
                pending.append(
                    (node if side is None else children[side][node], known | {plan.column: narrower})
                )
        if split:
            nodes.append((node, split))
        if (room := room - bool(split)) < 0:
            raise cannot_import("so many tests that take zero, or another number, for missing")
    return nodes


def _next_split(cut: _Cut, known: _Known) -> _Choice:
    """For each branch: the original side, or None if the question is still open, and what is then known."""

    def parted(threshold: Any, missing: int, sides: tuple[int | None, int | None]) -> _Choice:
        below = known._replace(high=threshold, can_be_missing=known.can_be_missing and missing == 0)
        above = known._replace(low=threshold, can_be_missing=known.can_be_missing and missing == 1)
        return ThresholdSplit(cut.column, threshold, missing), [(sides[0], below), (sides[1], above)]

    for low, high, side in cut.ranges:
        if high <= known.low or known.high <= low or high in known.excluded:
            continue
        if low <= known.low and known.high <= high:
            present = side
            break
        if low == _before(high):
            others = known._replace(excluded=(*known.excluded, high))
            split = CategorySplit(cut.column, ((high,), ()), 1, 1)
            return split, [(side, _Known(low, high, False)), (None, others)]
        return parted(low, 0, (None, None)) if known.low < low else parted(high, 1, (None, None))
    else:
        if known.low < cut.threshold < known.high:
            return parted(cut.threshold, cut.missing, (0, 1))
        present = int(cut.threshold <= known.low)
    plain = _by_presence(cut.column, present, cut.missing if known.can_be_missing else present)
    return plain.split, [(side, known) for side in plain.sides]
