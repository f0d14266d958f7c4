"""What a tree and a rule list have in common: each row takes one rule."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError
from rulekit.base.keywords import with_keywords
from rulekit.base.threads import need_polars_threads
from rulekit.model.base import Model, class_name, model_methods, signatures
from rulekit.model.columns import Column, gather
from rulekit.model.rule import Outcome, Rule

if TYPE_CHECKING:
    from rulekit.model.base import Data
    from rulekit.model.ruleset import RuleSet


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
        """The rules in order. A row takes the first that it matches."""

    @abc.abstractmethod
    def rules(self) -> RuleSet:
        """The model as a first-match list with the same predictions and rule ids."""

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

    def _explained(self) -> dict[str, float]:
        from rulekit.model.importance import explained_by_feature

        return explained_by_feature(self)[0]

    @functools.cached_property
    def _positions(self) -> Callable[[pl.DataFrame], NDArray[np.uint32]]:
        from rulekit.model.routing import Router

        return Router(self).positions

    @functools.cached_property
    def _predictions(self) -> pl.Series:
        values = [outcome.prediction for outcome in self.outcomes.values()]
        return pl.Series(self.target.name, values, self.target.dtype if self.classes else pl.Float64)

    @functools.cached_property
    def _ids(self) -> pl.Series:
        return pl.Series("rule_id", list(self.outcomes), pl.Int64)

    @functools.cached_property
    def _probabilities(self) -> pl.DataFrame:
        rows = [self.probabilities(outcome) for outcome in self.outcomes.values()]
        return pl.DataFrame(rows, {class_name(label): pl.Float64 for label in self.classes}, orient="row")

    def _check(self, outcomes: Collection[Outcome]) -> None:
        self._check_schema()
        predictions, labels = [outcome.prediction for outcome in outcomes], set(self.classes)
        predicted = self.target if labels else Column("", "Float64")
        if not predicted.holds_all(predictions) or (labels and not labels.issuperset(predictions)):
            raise ValueError(f"a rule predicts something that is not a value of {self.target.name!r}")
        if any(len(o.counts) != (0 if o.support is None else len(labels)) for o in outcomes):
            raise ValueError("a rule does not have one count for each class")
        numbers = np.array([n for o in outcomes for n in (o.support or 0, o.spread or 0, *o.counts)], float)
        if not ((numbers >= 0) & (numbers < np.inf)).all():
            raise ValueError("a count is negative or not finite")
