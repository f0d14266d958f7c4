"""Probe rows for a sum. Every row goes through every term, so one row can try many of them at once."""

import functools
import random
from collections.abc import Callable, Iterator

import numpy as np

from rulekit.model.base import Model
from rulekit.model.conditions import Condition
from rulekit.model.rulemodel import RuleModel
from rulekit.model.tree import Tree
from rulekit.verification.boundaries import BoundaryValues, Picks
from rulekit.verification.expected import members

# What a probe is meant to try: for some columns, a bit mask of the boundary values that will do.
Goal = dict[str, int]

_TERMS_EVALUATED = 6_000_000  # rows times terms: some seconds on an engine that interprets
_FEWEST_ROWS, _MOST_ROWS = 2_000, 10_000
_OPEN_ROWS = 30  # a goal is offered to this many of the latest rows before it starts its own
_MOST_SETTINGS = 10  # a fault changes a label only near the cutoff, so small models try each goal often


def packed_probes(model: Model, boundaries: dict[str, BoundaryValues]) -> Picks:
    """As far as the rows go: first one that reaches each rule, then each test at each of its boundaries."""
    terms = members(model)
    most_rows = min(max(_TERMS_EVALUATED // len(terms), _FEWEST_ROWS), _MOST_ROWS)
    choice = random.Random(0)

    @functools.cache
    def passing(condition: Condition) -> int:
        passes = boundaries[condition.column].passing(condition)
        return int.from_bytes(np.packbits(passes, bitorder="little").tobytes(), "little")

    places = [place for term in terms for place in _places(term, passing)]
    choice.shuffle(places)

    def goals() -> Iterator[Goal]:
        yield from (goal for goal, condition in places if condition is None)
        for goal, condition in places:
            if condition is not None:
                for position in boundaries[condition.column].testing(condition).tolist():
                    if goal.get(condition.column, -1) >> position & 1:
                        yield goal | {condition.column: 1 << position}

    rows = _packed(goals(), most_rows)
    rows *= min(most_rows // len(rows), _MOST_SETTINGS)
    sizes = [len(values.series) for values in boundaries.values()]
    picks = np.random.default_rng(0).integers(sizes, size=(len(rows), len(sizes)), dtype=np.int32)
    for row, goal in zip(picks, rows, strict=True):
        for at, name in enumerate(boundaries):
            if name in goal:
                row[at] = _any_bit(goal[name], choice)
    return picks


def _places(term: RuleModel, passing: Callable[[Condition], int]) -> Iterator[tuple[Goal, Condition | None]]:
    """What a row needs to get to each test of a term, and to each of its ends, which have no condition."""

    def narrowed(goal: Goal, condition: Condition) -> Goal:
        return goal | {condition.column: goal.get(condition.column, -1) & passing(condition)}

    if not isinstance(term, Tree):
        for rule in term.rule_list[:-1]:
            yield functools.reduce(narrowed, rule.conditions, Goal()), None
            for condition in rule.conditions:
                others = (other for other in rule.conditions if other is not condition)
                yield functools.reduce(narrowed, others, Goal()), condition
        return
    reaching: dict[int, Goal] = {0: {}}
    for position, node in enumerate(term.nodes):
        goal = reaching.pop(position)
        conditions = node.split.conditions() if node.split else ()
        reaching |= {
            child: narrowed(goal, test) for child, test in zip(node.children, conditions, strict=True)
        }
        for tried in conditions[:-1] or [None]:  # the last branch takes what the others leave
            yield goal, tried


def _packed(goals: Iterator[Goal], most_rows: int) -> list[Goal]:
    rows: list[Goal] = [{}]
    for goal in goals:
        if not all(goal.values()):  # no row can get there
            continue
        for row in rows[-_OPEN_ROWS:]:
            if all(row.get(name, -1) & allowed for name, allowed in goal.items()):
                row |= {name: row.get(name, -1) & allowed for name, allowed in goal.items()}
                break
        else:
            if len(rows) == most_rows:
                break
            rows.append(dict(goal))
    return rows


def _any_bit(mask: int, choice: random.Random) -> int:
    """The position of a bit that is set."""
    start = choice.randrange(mask.bit_length())
    rest = mask >> start
    return start + (rest & -rest).bit_length() - 1
