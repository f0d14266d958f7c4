"""Models in which each row takes one rule. Every one of them can be written as a list of rules."""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError
from rulekit.base.keywords import with_keywords
from rulekit.base.threads import need_polars_threads
from rulekit.model.base import Model, class_name, model_methods, signatures
from rulekit.model.checks import check_outcomes
from rulekit.model.columns import gather
from rulekit.model.conditions import Condition
from rulekit.model.importance import explained_by_forks, explained_by_rules
from rulekit.model.partition import forks_of
from rulekit.model.routing import Positions, find_rules, in_blocks
from rulekit.model.rule import Outcome, Rule
from rulekit.model.spelling import describe_rule

if TYPE_CHECKING:
    from rulekit.model.base import Data

_DEFAULT_REASON = "no other rule applies"


@attrs.frozen(kw_only=True, repr=False)
class RuleModel(Model):
    """A model in which each row takes one rule, and gets its outcome."""

    @property
    @abc.abstractmethod
    def outcomes(self) -> dict[int, Outcome]:
        """The outcome of each rule by its id, in the order of the rules."""

    @property
    @abc.abstractmethod
    def rule_list(self) -> tuple[Rule, ...]:
        """The rules in order, with no OR. A row takes the first that it matches.

        A rule with OR stands here once for each of its clauses, under its one id.
        """

    @functools.cached_property
    def rules_by_id(self) -> dict[int, Rule]:
        """Each rule once and whole, in order."""
        return {rule.id: rule for rule in self.rule_list}

    @functools.cached_property
    def reason_texts(self) -> dict[int, str]:
        """Each rule's reason by its id. For want of one, its name or else its conditions."""
        return {
            rule.id: rule.reason or rule.name or describe_rule(rule, self.inputs) or _DEFAULT_REASON
            for rule in self.rules_by_id.values()
        }

    @abc.abstractmethod
    def rules(self) -> RuleSet:
        """The model as a first-match list with the same predictions and rule ids."""

    @abc.abstractmethod
    def _positions(self, frame: pl.DataFrame) -> Positions:
        """For each row, the position of its rule among the model's rules."""

    @property
    def n_rules(self) -> int:
        return len(self.outcomes)

    @property
    def n_conditions(self) -> int:
        return sum(condition.size for rule in self.rule_list for condition in rule.conditions)

    def probabilities(self, outcome: Outcome) -> tuple[float, ...]:
        """The share of each class. A rule that no row reached is taken at its word."""
        self._need_classes()
        if outcome.support is None:
            raise RulekitError(
                "These rules have no probabilities: their counts are missing, or stale after an edit. "
                "Count them again from data with `recount`."
            )
        total = sum(outcome.counts)
        if not total:
            return tuple(float(label == outcome.prediction) for label in self.classes)
        return tuple(count / total for count in outcome.counts)

    @with_keywords(signatures.rule_ids)
    def rule_ids(self, data: Data, **options: Any) -> pl.Series:
        """The id of the rule that each row takes."""
        return gather(self._ids, self._positions(self._read(data, options)))

    @with_keywords(signatures.rule_reasons)
    def rule_reasons(self, data: Data, **options: Any) -> pl.Series:
        """The reason of the rule that each row takes. For want of one, its name or else its conditions."""
        return gather(self._reasons, self._positions(self._read(data, options)))

    @with_keywords(signatures.recount)
    def recount(self, data: Data, **options: Any) -> RuleSet:
        """The same rules, with their statistics counted on `data`."""
        need_polars_threads("Recounting a model")
        return model_methods.recount(self, data, **options)

    def _predict(self, frame: pl.DataFrame) -> pl.Series:
        return gather(self._predictions, self._positions(frame))

    def _predict_proba(self, frame: pl.DataFrame) -> pl.DataFrame:
        positions = self._positions(frame)
        return pl.DataFrame(
            {shares.name: shares.to_numpy().take(positions) for shares in self._probabilities}
        )

    @functools.cached_property
    def _predictions(self) -> pl.Series:
        values = [outcome.prediction for outcome in self.outcomes.values()]
        dtype = self.target.dtype if self.classes else pl.Float64
        return pl.Series("", values, dtype).alias(self.target.name)  # see `anonymous`

    @functools.cached_property
    def _ids(self) -> pl.Series:
        return pl.Series("rule_id", list(self.outcomes), pl.Int64)

    @functools.cached_property
    def _reasons(self) -> pl.Series:
        return pl.Series("reason", list(self.reason_texts.values()), pl.String)

    @functools.cached_property
    def _probabilities(self) -> pl.DataFrame:
        rows = [self.probabilities(outcome) for outcome in self.outcomes.values()]
        return pl.DataFrame(rows, {class_name(label): pl.Float64 for label in self.classes}, orient="row")


@attrs.frozen(kw_only=True, repr=False)
class RuleSet(RuleModel):
    """A row takes the first rule that it matches.

    The last rule is the default: it takes every row that is left. Where it has conditions, as the last
    leaf of a tree does, they only describe those rows.
    """

    members: tuple[Rule, ...]

    def __attrs_post_init__(self) -> None:
        if not self.members or len(self.outcomes) < len(self.members):
            raise ValueError("there must be at least one rule, and no two with the same id")
        if any(rule.alternatives and not all(rule.clauses) for rule in self.members):
            raise ValueError("a rule with alternatives has one with no conditions")
        self._check_schema()
        check_outcomes(self.outcomes.values(), self.target, self.classes)

    @functools.cached_property
    def outcomes(self) -> dict[int, Outcome]:
        return {rule.id: rule.outcome for rule in self.members}

    @functools.cached_property
    def rule_list(self) -> tuple[Rule, ...]:
        return tuple(
            attrs.evolve(rule, conditions=clause, alternatives=()) if rule.alternatives else rule
            for rule in self.members
            for clause in rule.clauses
        )

    @functools.cached_property
    def rules_by_id(self) -> dict[int, Rule]:
        return {rule.id: rule for rule in self.members}

    def rules(self) -> Self:
        return self

    def _positions(self, frame: pl.DataFrame) -> Positions:
        route = functools.partial(find_rules, self.members)
        return in_blocks(frame, self._reader, route, np.empty(frame.height, np.uint32))

    def _explained(self) -> dict[str, float]:
        # A tree's rule text must rank the columns as the tree does.
        may_be_tree = self.members[-1].conditions and len(self.rule_list) == self.n_rules
        if may_be_tree and (forks := forks_of(self.members, self.inputs, self.constants)):
            return explained_by_forks(forks, list(self.outcomes.values()))
        return explained_by_rules(self.members, self.inputs)

    def _tests(self) -> Iterable[Condition]:
        return (condition for rule in self.rule_list for condition in rule.conditions)

    def _uncounted_tests(self) -> Iterable[Condition]:
        return (test for rule in self.rule_list if rule.outcome.support is None for test in rule.conditions)
