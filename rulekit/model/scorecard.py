"""A few rules that each add whole points."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.keywords import with_keywords
from rulekit.model.base import signatures
from rulekit.model.columns import Column
from rulekit.model.conditions import Condition
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.model.sums import SumModel, Term

if TYPE_CHECKING:
    from rulekit.model.base import Data

MAX_SCORE = 2**31 - 1  # every language and database adds integers of 32 bits exactly


@attrs.frozen
class PointRule:
    """A row that meets all the conditions gets the points."""

    id: int
    conditions: tuple[Condition, ...]
    points: int
    support: float | None = None  # total weight of the training rows that meet it


@attrs.frozen
class Band:
    """The training rows that scored from `low` to `high`, both included."""

    low: int
    high: int
    support: float  # their total weight
    mean: float  # the event's rate among them, or the mean of the target


@attrs.frozen(kw_only=True, repr=False)
class Scorecard(SumModel):
    """A row's score is the base points plus those of every rule that it meets."""

    base_points: int
    members: tuple[PointRule, ...]
    cutoff: int = attrs.field()  # by default, where the event becomes likelier than not
    bands: tuple[Band, ...] = ()  # in rising order of score; together they hold all the training rows

    @cutoff.default
    def _even_odds(self) -> int:
        if not self.classes:
            return 0
        score = min(max(self.link.even_odds, -MAX_SCORE), MAX_SCORE)
        return math.floor(score) if self.link.scale > 0 else math.ceil(score)

    def __attrs_post_init__(self) -> None:
        points = [self.base_points, *(rule.points for rule in self.members)]
        if any(type(number) is not int for number in (*points, self.cutoff)):
            raise ValueError("points must be of type int")
        if max(sum(map(abs, points)), abs(self.cutoff)) > MAX_SCORE:
            raise ValueError(f"the points must add up to at most {MAX_SCORE:,}")
        self._check_schema()
        self._check_link()
        if self.link.name == "share":
            raise ValueError("a scorecard's link is logistic, identity or exp")
        if len({rule.id for rule in self.members}) < len(self.members):
            raise ValueError("two rules have the same id")
        if not all(rule.conditions for rule in self.members):
            raise ValueError("a rule has no conditions")

    @property
    def base(self) -> tuple[int]:
        return (self.base_points,)

    @functools.cached_property
    def terms(self) -> tuple[Term, ...]:
        """For each rule, a list of two: the rule with its points, and a default with 0."""
        return tuple(Term(self._as_list(rule)) for rule in self.members)

    @property
    def n_rules(self) -> int:
        return len(self.members)

    @property
    def n_conditions(self) -> int:
        return sum(condition.size for rule in self.members for condition in rule.conditions)

    @with_keywords(signatures.points)
    def points(self, data: Data, **options: Any) -> pl.Series:
        """The score of each row."""
        return pl.Series("points", self._answer(self._sums, data, options)[0])

    def _as_list(self, rule: PointRule) -> RuleSet:
        return RuleSet(
            target=Column("points", "Int64"),
            classes=tuple(sorted({0, rule.points})),
            features=self.features,
            members=(Rule(1, rule.conditions, Outcome(rule.points)), Rule(2, (), Outcome(0))),
        )

    def _sums(self, frame: pl.DataFrame) -> NDArray[Any]:
        columns = self._reader.read(frame).columns
        scores = np.full((1, frame.height), self.base_points, np.int64)
        for rule in self.members:
            met = np.logical_and.reduce([columns[test.column].matches(test) for test in rule.conditions])
            scores += met * rule.points
        return scores

    def _explained(self) -> dict[str, float]:
        """A rule's points, shared equally by the columns that it tests."""
        explained = dict.fromkeys(self.inputs, 0.0)
        for rule in self.members:
            names = {condition.column for condition in rule.conditions}
            for name in names:
                explained[name] += abs(rule.points) / len(names)
        return explained

    def _tests(self) -> Iterable[Condition]:
        return (condition for rule in self.members for condition in rule.conditions)
