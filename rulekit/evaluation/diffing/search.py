"""Find the rows on which two first-match lists disagree.

The rows that take one old rule and one new rule are those in both rules' boxes, less the boxes of all earlier
rules. Whether any are left is a satisfiability problem, which DPLL solves: narrow the box by each rule that
leaves only one way to avoid it, and otherwise try both sides of a test.
"""

import functools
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
from rulekit.model.rulemodel import RuleModel, RuleSet

_FEW_HOLES = 4  # with more, the parts that are left could be very many


class OutOfSteps(Exception):
    pass


class Piece(NamedTuple):
    """The rows of `box` that lie in none of the `holes`."""

    box: Box
    holes: tuple[Box, ...]  # each restricts only the axes on which it is narrower than the box
    sample: Box  # some of the rows
    old: Value
    new: Value
    old_rules: set[int]
    new_rules: set[int]


class Search:
    """Both models' rules are numbered together, the old ones first."""

    def __init__(self, space: Space, old: RuleModel, new: RuleModel, max_steps: int) -> None:
        self._whole, self._steps_left = space.whole, max_steps
        self._rules, self._n_old = (*old.rule_list, *new.rule_list), len(old.rule_list)
        self._boxes = [*_boxes(space, 0, old), *_boxes(space, 1, new)]
        self._index = BoxIndex(self._boxes, space.whole)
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
            with_box[self._boxes[new]] |= 1 << new
        open_new = sum(giving.values())  # less each that repeats an old rule which has been dealt with
        for old in range(n_old):
            if found := self._narrowed(self._boxes[old], (1 << old) - 1):
                box, earlier = found
                touching, holding, _ = self._index.compare(box, open_new)
                if holding:  # no row gets past the first of these
                    touching &= (2 << lowest_bit(holding)) - 1
                for new in members(touching & ~giving[self._answers[old]]):
                    if differ(self._answers[old], self._answers[new], tolerance):
                        yield from self._piece(old, new, box, earlier | touching & (1 << new) - 1)
            open_new &= ~with_box[self._boxes[old]]

    def _piece(self, old: int, new: int, box: Box, earlier: int) -> Iterator[Piece]:
        found = self._narrowed(_both(box, self._boxes[new]), earlier)
        if found and (sample := next(self._outside(*found), None)) is not None:
            if 1 < found[1].bit_count() <= _FEW_HOLES:  # together they may cut a whole side off the box
                parts = zip(*self._outside(*found), strict=True)
                hull = tuple(functools.reduce(operator.or_, masks) for masks in parts)
                found = self._narrowed(hull, found[1]) or found
            before, after = self._rules[old], self._rules[new]
            answers = before.outcome.prediction, after.outcome.prediction
            yield Piece(found[0], self._holes(*found), sample, *answers, {before.id}, {after.id})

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
            masks = list(box)
            for other in map(self._boxes.__getitem__, members(nearly)):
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
            other = self._boxes[lowest_bit(avoided)]
            axis = _first_short(other, box)
            for mask in (box[axis] & other[axis], box[axis] & ~other[axis]):
                if part := self._narrowed((*box[:axis], mask, *box[axis + 1 :]), avoided):
                    pending.append(part)

    def _holes(self, box: Box, avoided: int) -> tuple[Box, ...]:
        holes = (
            tuple(
                mask if own & ~mask else everything
                for own, mask, everything in zip(box, self._boxes[other], self._whole, strict=True)
            )
            for other in members(avoided)
        )
        return tuple(dict.fromkeys(holes))


def _boxes(space: Space, side: int, model: RuleModel) -> list[Box]:
    """The last rule of a list takes every row that is left, whatever its conditions say."""
    boxes = [space.box(side, rule.conditions) for rule in model.rule_list]
    return [*boxes[:-1], space.whole] if isinstance(model, RuleSet) else boxes


def _predictions(model: RuleModel) -> pl.Series:
    values = [rule.outcome.prediction for rule in model.rule_list]
    return pl.Series(values, dtype=model.target.dtype if model.classes else pl.Float64)


def _both(first: Box, second: Box) -> Box:
    return tuple(map(operator.and_, first, second))


def _first_short(other: Box, box: Box) -> int:
    """The first axis on which `other` does not hold the box."""
    return next(axis for axis, mask in enumerate(box) if mask & ~other[axis])
