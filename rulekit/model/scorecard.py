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

from rulekit.base.errors import RulekitError
from rulekit.base.keywords import with_keywords
from rulekit.model.base import model_methods, signatures
from rulekit.model.checks import check_counts
from rulekit.model.columns import Column, gather
from rulekit.model.conditions import Condition, opposites
from rulekit.model.routing import in_blocks
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.model.spelling import describe, describe_all
from rulekit.model.sums import SumModel, Term
from rulekit.model.values import Batch

if TYPE_CHECKING:
    from rulekit.model.base import Data

MAX_SCORE = 2**31 - 1  # every language and database adds integers of 32 bits exactly
MAX_REASONS = 100  # each is a column of the answer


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


@attrs.frozen
class Reason:
    """Why a row is nearer to the event than it could be: it meets a rule that leads toward the event, or
    misses one that leads away. In regression, toward the event means toward a greater number.
    """

    rule: PointRule
    when_met: bool  # whether the reason applies to the rows that meet the rule, or to those that miss it
    weight: int  # the points between what such a row gets from the rule and the best that it could
    text: str  # what is true of such a row


@attrs.frozen(kw_only=True, repr=False)
class Scorecard(SumModel):
    """A row's score is the base points plus those of every rule that it meets."""

    base_points: int
    members: tuple[PointRule, ...]
    cutoff: int = attrs.field()
    bands: tuple[Band, ...] = ()  # in rising order of score; together they hold all the training rows

    @cutoff.default
    def default_cutoff(self) -> int:
        """Where the event becomes likelier than not."""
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
        check_counts([*(rule.support or 0 for rule in self.members), *(band.support for band in self.bands)])
        if any(band.low > band.high or not math.isfinite(band.mean) for band in self.bands):
            raise ValueError("a band of scores is empty, or its mean is not finite")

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

    @functools.cached_property
    def possible_reasons(self) -> tuple[Reason, ...]:
        """One for each rule that has points, the heaviest first. A row's reasons are those that apply.

        Each is weighed against the average training row: what nearly every row shares sets none apart.
        """

        def beyond_average(reason: Reason) -> float:
            share = self._share_meeting(reason.rule)
            return reason.weight * (1 - share if reason.when_met else share)

        reasons = (self._reason(rule) for rule in self.members if rule.points)
        return tuple(sorted(reasons, key=beyond_average, reverse=True))

    @with_keywords(signatures.points)
    def points(self, data: Data, **options: Any) -> pl.Series:
        """The score of each row."""
        return pl.Series("points", self._answer(self._sums, data, options)[0])

    @with_keywords(signatures.reasons)
    def reasons(self, data: Data, top: int = 3, **options: Any) -> pl.DataFrame:
        """The `top` rules that weigh most against each row, in words: reason_1, reason_2 and so on.

        A row with fewer reasons has nulls in the last columns.
        """
        if type(top) is not int or not 1 <= top <= MAX_REASONS:
            raise RulekitError(f"Ask for 1 to {MAX_REASONS} reasons a row, not {top!r}.")
        found = self._answer(functools.partial(self._find_reasons, top), data, options)
        texts = pl.Series([*(reason.text for reason in self.possible_reasons), None], dtype=pl.String)
        return pl.DataFrame({f"reason_{rank}": gather(texts, row) for rank, row in enumerate(found, 1)})

    @with_keywords(signatures.refit)
    def refit(self, data: Data, **options: Any) -> Scorecard:
        """The same rules, with their points learned on `data`. The options are those of `fit_scorecard`."""
        return model_methods.refit(self, data, options)

    def _share_meeting(self, rule: PointRule) -> float:
        """Of the training rows. Without counts, a rule is taken to divide them in half."""
        total = sum(band.support for band in self.bands)
        return 0.5 if rule.support is None or not total else min(rule.support / total, 1)

    def _reason(self, rule: PointRule) -> Reason:
        when_met = (rule.points > 0) == (self.link.scale > 0)
        if when_met:
            text = describe_all(rule.conditions, self.inputs)
        else:
            failures = (opposite for condition in rule.conditions for opposite in opposites(condition))
            text = " OR ".join(describe(failure, self.inputs[failure.column]) for failure in failures)
        return Reason(rule, when_met, abs(rule.points), text)

    def _find_reasons(self, top: int, frame: pl.DataFrame) -> NDArray[Any]:
        """For each rank and row, a position in `possible_reasons`, or one past the last for none."""
        reasons = self.possible_reasons

        def fill(batch: Batch, found: NDArray[Any]) -> None:
            n_found = np.zeros(found.shape[1], np.uint8)
            for position, reason in enumerate(reasons):
                applies = batch.meet(reason.rule.conditions) == reason.when_met
                rows = np.flatnonzero(applies & (n_found < top))
                found[n_found[rows], rows] = position
                n_found[rows] += 1

        return in_blocks(frame, self._reader, fill, np.full((top, frame.height), len(reasons), np.uint32))

    def _as_list(self, rule: PointRule) -> RuleSet:
        return RuleSet(
            target=Column("points", "Int64"),
            classes=tuple(sorted({0, rule.points})),
            features=self.features,
            members=(Rule(1, rule.conditions, Outcome(rule.points)), Rule(2, (), Outcome(0))),
        )

    def _sums(self, frame: pl.DataFrame) -> NDArray[Any]:
        def add(batch: Batch, scores: NDArray[Any]) -> None:
            for rule in self.members:
                scores += batch.meet(rule.conditions) * np.int32(rule.points)

        scores = np.full((1, frame.height), self.base_points, np.int32)
        return in_blocks(frame, self._reader, add, scores).astype(np.int64)

    def _explained(self) -> dict[str, float]:
        """A rule's weight is the mean distance of its points from their mean, over the training rows.

        Its columns share that equally. Without counts, every rule is taken to divide the rows in half.
        """
        counted = all(rule.support is not None for rule in self.members)
        explained = dict.fromkeys(self.inputs, 0.0)
        for rule in self.members:
            share = self._share_meeting(rule) if counted else 0.5
            names = {condition.column for condition in rule.conditions}
            for name in names:
                explained[name] += 2 * share * (1 - share) * abs(rule.points) / len(names)
        return explained

    def _uncounted_tests(self) -> Iterable[Condition]:
        return (test for rule in self.members if rule.support is None for test in rule.conditions)

    def _tests(self) -> Iterable[Condition]:
        return (condition for rule in self.members for condition in rule.conditions)
