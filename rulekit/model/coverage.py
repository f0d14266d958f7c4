"""Find the rows that none of a list of regions holds: gaps in a rule list, and rules that can never fire."""

import functools
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from rulekit.model.regions import Domain, Region, lowest_bit

# The question is NP-hard, so a search gives up after this many steps and assumes that such rows exist.
_STEPS_A_RULE, _STEPS_TO_START = 200, 20_000


class _Side(NamedTuple):
    """One side of a cut through a region."""

    column: str
    segments: int
    rules: int  # those that still touch it


class Coverage:
    """`regions` has one for each rule, in order. A set of rules is a bit mask."""

    def __init__(self, domain: Domain, regions: Sequence[Region]) -> None:
        self._domain, self._regions = domain, regions
        self._rules_with: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for position, region in enumerate(regions):
            for name, segments in region.items():
                self._rules_with[name][segments] |= 1 << position
        self._avoiding = functools.cache(self._find_avoiding)
        self._steps = 0

    def gap(self) -> Region | None:
        """Some rows that meet no rule, or None. It restricts no column if the search gave up."""
        self._steps = _STEPS_TO_START + _STEPS_A_RULE * len(self._regions)
        return self._uncovered({}, _first(len(self._regions)))

    def dead_rules(self) -> Iterator[tuple[int, bool]]:
        """The position of each rule that can never fire, and whether that is by contradicting itself."""
        self._steps = _STEPS_TO_START
        for position, region in enumerate(self._regions):
            self._steps += _STEPS_A_RULE
            occupied = self._domain.occupied(region)
            if occupied is None or self._uncovered(occupied, _first(position)) is None:
                yield position, occupied is None

    def redundant_rules(self, answers: Sequence[Hashable]) -> set[int]:
        """The positions of rules that can all be left out, with every row still getting the same answer."""
        giving: dict[Hashable, int] = defaultdict(int)
        for position, answer in enumerate(answers):
            giving[answer] |= 1 << position
        kept, self._steps = _first(len(answers)), _STEPS_TO_START
        for position in reversed(range(len(answers) - 1)):
            self._steps = max(self._steps, 0) + _STEPS_A_RULE
            others = kept & ~(1 << position)
            differing = others & ~giving[answers[position]] & ~_first(position)
            if not self._falls_to(self._regions[position], differing, others):
                kept = others
        return {position for position in range(len(answers)) if not kept >> position & 1}

    def _falls_to(self, region: Region, wanted: int, rules: int) -> bool:
        """Whether one of `wanted` is the first of `rules` that some row of the region meets."""
        wanted = self._touching(region, wanted)
        while wanted:
            position = lowest_bit(wanted)
            wanted &= wanted - 1
            other = self._regions[position]
            both = region | {name: segments & region.get(name, -1) for name, segments in other.items()}
            if all(both.values()) and self._uncovered(both, rules & _first(position)) is not None:
                return True
        return False

    def _touching(self, region: Region, rules: int) -> int:
        for name, segments in region.items():
            rules &= ~self._avoiding(name, segments)
        return rules

    def _uncovered(self, start: Region, rules: int) -> Region | None:
        """A part of `start` that none of `rules` touches."""
        pending = [(start, self._touching(start, rules))]
        while pending:
            region, rules = pending.pop()
            if not rules or self._steps <= 0:
                return {} if rules else region
            self._steps -= 1
            cuts = self._cuts(region, rules)
            best = min(cuts, key=lambda sides: sum(side.rules.bit_count() for side in sides), default=[])
            pending += [(region | {side.column: side.segments}, side.rules) for side in best if side.segments]
        return None

    def _cuts(self, region: Region, rules: int) -> Iterator[list[_Side]]:
        """One along each edge of the first of `rules`. There are none if it holds the whole region."""
        for name, segments in self._regions[lowest_bit(rules)].items():
            whole = self._domain.segments(region, name)
            if whole & ~segments:
                parts = (whole & segments, whole & ~segments)
                yield [_Side(name, part, rules & ~self._avoiding(name, part)) for part in parts]

    def _find_avoiding(self, name: str, segments: int) -> int:
        """The rules that no value in `segments` meets."""
        apart = (rules for others, rules in self._rules_with[name].items() if not others & segments)
        return functools.reduce(operator.or_, apart, 0)


def _first(n_rules: int) -> int:
    return (1 << n_rules) - 1
