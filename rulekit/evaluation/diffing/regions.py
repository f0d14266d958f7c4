"""Merge the pieces on which two models differ, and put them in the words of rules."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import attrs

from rulekit.evaluation.diffing.axes import Axis
from rulekit.evaluation.diffing.search import Piece
from rulekit.evaluation.diffing.space import Box, Space
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, opposites
from rulekit.model.spelling import describe_all, spell_value

Clause = tuple[Condition, ...]


@attrs.frozen(kw_only=True)
class ChangedRegion:
    """The rows that meet all of `conditions`, but for those that meet all of a clause in `unless`."""

    conditions: Clause
    unless: tuple[Clause, ...]
    old: Value
    new: Value
    old_rules: tuple[int, ...]  # the ids of the rules that these rows take
    new_rules: tuple[int, ...]
    _columns: dict[str, Column] = attrs.field(eq=False, repr=False)

    @property
    def lines(self) -> list[str]:
        """The conditions, and then each exception."""
        tests = describe_all(self.conditions, self._columns)
        exceptions = (f"UNLESS {describe_all(clause, self._columns)}" for clause in self.unless)
        return [f"IF {tests}" if tests else "ALWAYS", *exceptions]

    @property
    def change(self) -> str:
        return f"{spell_value(self.old)} -> {spell_value(self.new)}"

    def __str__(self) -> str:
        return f"{' '.join(self.lines)} THEN {self.change}"


def merged(pieces: list[Piece], space: Space) -> list[Piece]:
    """Join pieces that make the same change and differ on one axis, until no two do."""
    while True:
        n_before = len(pieces)
        for position, axis in enumerate(space.axes):
            groups: dict[Hashable, list[Piece]] = defaultdict(list)
            for piece in pieces:
                others = piece.box[:position], piece.box[position + 1 :]
                groups[piece.old, piece.new, piece.holes, others].append(piece)
            pieces = [piece for group in groups.values() for piece in _joined(group, position, axis)]
        if len(pieces) == n_before:
            return pieces


def _joined(group: list[Piece], position: int, axis: Axis) -> list[Piece]:
    """Ranges join only where they meet, so that each stays one condition."""
    if len(group) == 1:
        return group
    last, *rest = sorted(group, key=lambda piece: piece.box[position] & -piece.box[position])
    done = []
    for piece in rest:
        masks = last.box[position], piece.box[position]
        union = masks[0] | masks[1]
        if axis.stretches(union) > max(map(axis.stretches, masks)):
            done.append(last)
            last = piece
        else:
            last = last._replace(
                box=(*last.box[:position], union, *last.box[position + 1 :]),
                old_rules=last.old_rules | piece.old_rules,
                new_rules=last.new_rules | piece.new_rules,
            )
    return [*done, last]


class Wording:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._known: dict[tuple[int, int], tuple[list[Condition], list[Condition]]] = {}
        self._known_holes: dict[Box, list[Clause]] = {}

    def region(self, piece: Piece) -> ChangedRegion:
        wanted, gaps = self._conditions(piece.box)
        holes = (clause for hole in piece.holes for clause in self._clauses(hole))
        return ChangedRegion(
            conditions=wanted,
            unless=(*((gap,) for gap in gaps), *holes),
            old=piece.old,
            new=piece.new,
            old_rules=tuple(sorted(piece.old_rules)),
            new_rules=tuple(sorted(piece.new_rules)),
            columns=self._space.columns,
        )

    def _clauses(self, hole: Box) -> list[Clause]:
        """One, unless a range has a gap: then one for each side of it."""
        if hole not in self._known_holes:
            wanted, gaps = self._conditions(hole)
            clauses = [wanted]
            for gap in gaps:
                clauses = [(*clause, side) for clause in clauses for side in opposites(gap)]
            self._known_holes[hole] = clauses
        return self._known_holes[hole]

    def _conditions(self, box: Box) -> tuple[Clause, Clause]:
        parts = list(self._restrictions(box))
        return tuple(one for part in parts for one in part[0]), tuple(
            one for part in parts for one in part[1]
        )

    def _restrictions(self, box: Box) -> Iterable[tuple[list[Condition], list[Condition]]]:
        for position, (axis, mask) in enumerate(zip(self._space.axes, box, strict=True)):
            if mask != axis.all:
                if (position, mask) not in self._known:
                    self._known[position, mask] = axis.conditions(mask)
                yield self._known[position, mask]
