"""Find the rows on which two first-match lists disagree.

The rows that take one old rule and one new rule are those in both rules' boxes, less the boxes of all earlier
rules. Whether any are left is a satisfiability problem, which DPLL solves: narrow the box by each rule that
leaves only one way to avoid it, and otherwise try both sides of a test.
"""

import functools
import math
import operator
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from rulekit.evaluation.diffing.index import BoxIndex, members
from rulekit.evaluation.diffing.schemas import comparable, differ
from rulekit.evaluation.diffing.space import Box, Space
from rulekit.model.columns import Value
from rulekit.model.regions import lowest_bit
from rulekit.model.rulemodel import RuleModel
from rulekit.model.tree import Tree

_CUTS_A_STEP = 4  # that take about as long as a step does
_FEW_HOLES = 4  # with more, the parts that are left could be very many


class OutOfSteps(Exception):
    pass


class Piece(NamedTuple):
    """The rows of `box` that lie in none of the `holes`."""

    box: Box
    holes: int  # the earlier rules that take some rows of the box
    sample: Box  # some of the rows
    old: Value
    new: Value
    old_rules: set[int]
    new_rules: set[int]


class Search:
    """Both models' rules are numbered together, the old ones first."""

    def __init__(self, space: Space, old: RuleModel, new: RuleModel, max_steps: int) -> None:
        self._steps_left = max_steps
        self._rules, self._n_old = (*old.rule_list, *new.rule_list), len(old.rule_list)
        self.boxes = [*_boxes(space, 0, old), *_boxes(space, 1, new)]
        self._index = BoxIndex(self.boxes, space.whole)
        self._answers = [
            answer for side in comparable(_predictions(old), _predictions(new)) for answer in side
        ]

    def pieces(self, tolerance: float) -> Iterator[Piece]:
        """No two share a row. Raises `OutOfSteps` when the budget is spent."""
        n_old = self._n_old
        giving: dict[Value, int] = defaultdict(int)
        with_box: dict[Box, int] = defaultdict(int)
        for new in range(n_old, len(self._rules)):
            giving[self._answers[new]] |= 1 << new
            with_box[self.boxes[new]] |= 1 << new
        open_new = sum(giving.values())  # less each that repeats an old rule which has been dealt with
        for old in range(n_old):
            if found := self._narrowed(self.boxes[old], (1 << old) - 1):
                box, earlier = found
                touching, holding, _ = self._index.compare(box, open_new)
                if holding:  # no row gets past the first of these
                    touching &= (2 << lowest_bit(holding)) - 1
                for new in members(touching & ~giving[self._answers[old]]):
                    if differ(self._answers[old], self._answers[new], tolerance):
                        yield from self._piece(old, new, box, earlier | touching & (1 << new) - 1)
            open_new &= ~with_box[self.boxes[old]]

    def _piece(self, old: int, new: int, box: Box, earlier: int) -> Iterator[Piece]:
        found = self._narrowed(_both(box, self.boxes[new]), earlier)
        if found and (sample := next(self._outside(*found), None)) is not None:
            if 1 < found[1].bit_count() <= _FEW_HOLES:  # together they may cut a whole side off the box
                parts = zip(*self._outside(*found), strict=True)
                hull = tuple(functools.reduce(operator.or_, masks) for masks in parts)
                found = self._narrowed(hull, found[1]) or found
            before, after = self._rules[old], self._rules[new]
            answers = before.outcome.prediction, after.outcome.prediction
            yield Piece(*found, sample, *answers, {before.id}, {after.id})

    def _narrowed(self, box: Box, avoided: int) -> tuple[Box, int] | None:
        """The box less what can be cut straight off it, and the `avoided` boxes that still touch it."""
        while all(box):
            self._steps_left -= 1
            if self._steps_left < 0:
                raise OutOfSteps
            avoided, holding, nearly = self._index.compare(box, avoided) if avoided else (0, 0, 0)
            if holding:
                return None
            if not nearly:
                return box, avoided
            self._steps_left -= nearly.bit_count() // _CUTS_A_STEP
            masks = list(box)
            for other in map(self.boxes.__getitem__, members(nearly)):
                axis = _first_short(other, box)
                masks[axis] &= ~other[axis]
            box, avoided = tuple(masks), avoided & ~nearly
        return None

    def _outside(self, box: Box, avoided: int) -> Iterator[Box]:
        """The parts of the box that touch none of the `avoided`."""
        pending = [(box, avoided)]
        while pending:
            box, avoided = pending.pop()
            if not avoided:
                yield box
                continue
            axis, inside = self._best_cut(box, avoided)
            for mask in (inside, box[axis] & ~inside):
                if part := self._narrowed((*box[:axis], mask, *box[axis + 1 :]), avoided):
                    pending.append(part)

    def _best_cut(self, box: Box, avoided: int) -> tuple[int, int]:
        """Along an edge of the first avoided box: the one that leaves the fewest on both its sides."""
        other = self.boxes[lowest_bit(avoided)]

        def n_astride(axis: int) -> int:
            sides = box[axis] & other[axis], box[axis] & ~other[axis]
            return (
                avoided & self._index.along(axis, sides[0]) & self._index.along(axis, sides[1])
            ).bit_count()

        axis = min((axis for axis, mask in enumerate(box) if mask & ~other[axis]), key=n_astride)
        return axis, box[axis] & other[axis]


def _boxes(space: Space, side: int, model: RuleModel) -> list[Box]:
    """The last rule of a list takes every row that is left, whatever its conditions say."""
    boxes = [space.box(side, rule.conditions) for rule in model.rule_list]
    if isinstance(model, Tree) or boxes[-1] == space.whole or _is_partition(boxes, space.whole):
        return boxes
    return [*boxes[:-1], space.whole]


def _is_partition(boxes: list[Box], whole: Box) -> bool:
    """Whether each row lies in just one, as in the rules of a tree. That spares a long search."""
    if sum(map(_volume, boxes)) != _volume(whole):
        return False
    index = BoxIndex(boxes, whole)
    return not any(index.compare(box, (1 << position) - 1)[0] for position, box in enumerate(boxes))


def _volume(box: Box) -> int:
    return math.prod(map(int.bit_count, box))


def _predictions(model: RuleModel) -> pl.Series:
    values = [rule.outcome.prediction for rule in model.rule_list]
    return pl.Series(values, dtype=model.target.dtype if model.classes else pl.Float64)


def _both(first: Box, second: Box) -> Box:
    return tuple(map(operator.and_, first, second))


def _first_short(other: Box, box: Box) -> int:
    """The first axis on which `other` does not hold the box."""
    return next(axis for axis, mask in enumerate(box) if mask & ~other[axis])
