"""Merge the pieces on which two models differ, and put them in the words of rules."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import attrs

from rulekit.evaluation.diffing.axes import Axis
from rulekit.evaluation.diffing.index import members
from rulekit.evaluation.diffing.search import Piece
from rulekit.evaluation.diffing.space import Box, Space
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, opposites
from rulekit.model.rule import Clause
from rulekit.model.spelling import describe_all, spell_value

_FIELD_BITS = 32


@attrs.frozen(kw_only=True, eq=False)
class ChangedRegion:
    """The rows that meet all of `conditions`, but for those that meet all of a clause in `unless`."""

    conditions: Clause
    old: Value
    new: Value
    old_rules: tuple[int, ...]  # the ids of the rules that these rows take
    new_rules: tuple[int, ...]
    _columns: dict[str, Column] = attrs.field(repr=False)
    _exceptions: Callable[[], tuple[Clause, ...]] = attrs.field(repr=False)

    @functools.cached_property
    def unless(self) -> tuple[Clause, ...]:
        """Worked out on first use, since in a long list each region has hundreds."""
        return self._exceptions()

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
    # A key has a field of bits for each axis, and a last one for all that must be equal. Tuples are too slow.
    numbers: dict[Hashable, int] = defaultdict(itertools.count().__next__)

    def key_of(piece: Piece) -> int:
        fields = (*piece.box, (piece.old, piece.new, piece.holes))
        return sum(numbers[field] << _FIELD_BITS * position for position, field in enumerate(fields))

    by_key = {key_of(piece): piece for piece in pieces}
    while True:
        n_before = len(by_key)
        for position, axis in enumerate(space.axes):
            others = ~(2**_FIELD_BITS - 1 << _FIELD_BITS * position)
            first_keys: dict[int, int] = {}
            groups: dict[int, list[int]] = defaultdict(list)
            for key in by_key:
                if (first := first_keys.setdefault(key & others, key)) != key:
                    groups[first].append(key)
            for first, rest in groups.items():
                joined = _joined([by_key[key] for key in (first, *rest)], position, axis)
                if len(joined) <= len(rest):
                    for key in (first, *rest):
                        del by_key[key]
                    by_key.update((key_of(piece), piece) for piece in joined)
        if len(by_key) == n_before:
            return sorted(by_key.values(), key=lambda piece: (min(piece.old_rules), min(piece.new_rules)))


def _joined(group: list[Piece], position: int, axis: Axis) -> list[Piece]:
    """Ranges join only where they meet, so that each stays one condition."""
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
    def __init__(self, space: Space, rules: Sequence[Box]) -> None:
        self._space, self._rules = space, rules
        self._known: dict[tuple[int, int], tuple[list[Condition], list[Condition]]] = {}
        self._known_holes: dict[Box, list[Clause]] = {}

    def region(self, piece: Piece) -> ChangedRegion:
        wanted, gaps = self._conditions(piece.box)
        return ChangedRegion(
            conditions=wanted,
            exceptions=functools.partial(self._exceptions, piece, gaps),
            old=piece.old,
            new=piece.new,
            old_rules=tuple(sorted(piece.old_rules)),
            new_rules=tuple(sorted(piece.new_rules)),
            columns=self._space.columns,
        )

    def _exceptions(self, piece: Piece, gaps: Clause) -> tuple[Clause, ...]:
        """Each says only what the region's own conditions leave open."""
        holes = dict.fromkeys(
            tuple(
                mask if own & ~mask else everything
                for own, mask, everything in zip(piece.box, self._rules[rule], self._space.whole, strict=True)
            )
            for rule in members(piece.holes)
        )
        return (*((gap,) for gap in gaps), *(clause for hole in holes for clause in self._clauses(hole)))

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
        """Those that the box's rows meet, and gaps in their ranges."""
        wanted: list[Condition] = []
        gaps: list[Condition] = []
        for position, (axis, mask) in enumerate(zip(self._space.axes, box, strict=True)):
            if mask != axis.all:
                if (position, mask) not in self._known:
                    self._known[position, mask] = axis.conditions(mask)
                wanted += self._known[position, mask][0]
                gaps += self._known[position, mask][1]
        return tuple(wanted), tuple(gaps)
