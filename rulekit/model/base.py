"""What a tree and a rule set have in common."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError
from rulekit.base.threads import need_polars_threads
from rulekit.model.absence import notice_emptied
from rulekit.model.columns import Column, Value, anonymous
from rulekit.model.reading import FileReading
from rulekit.model.rule import Outcome, Rule

if TYPE_CHECKING:
    from rulekit.base.atomic import StrPath
    from rulekit.model.ruleset import RuleSet
    from rulekit.workflows.model_methods import Data, Evaluation, Methods, Target, Verification

Task = Literal["classification", "regression"]


@attrs.frozen(kw_only=True, repr=False)
class Model(abc.ABC):
    """Methods import their machinery when called, so that loading a model stays quick."""

    target: Column
    classes: tuple[Value, ...]  # empty for regression
    features: tuple[Column, ...]
    method: str = ""  # what made the model, in a few words, such as "cart"
    positive: Value | None = None  # the class that is the event, if one was named
    reading: FileReading = attrs.field(default=FileReading(), eq=False)  # for files of new data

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

    @abc.abstractmethod
    def _tests(self) -> Iterable[tuple[str, tuple[Value, ...]]]:
        """The column and the constants of each test."""

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def n_rules(self) -> int:
        return len(self.outcomes)

    @property
    def n_conditions(self) -> int:
        """Summed over the rules. A bound, a set or a lone null test is one condition."""
        return sum(condition.size for rule in self.rule_list for condition in rule.conditions)

    @functools.cached_property
    def constants(self) -> dict[str, tuple[Value, ...]]:
        """The thresholds or categories that each tested column is compared with, sorted."""
        return {name: tuple(sorted(set(values))) for name, values in self._tested_values().items()}

    @functools.cached_property
    def inputs(self) -> dict[str, Column]:
        """The features that the model tests, by name. Prediction needs no others."""
        return {
            column.name: attrs.evolve(column, named=tuple(map(str, named)))
            if column.kind == "text"
            else column
            for column in self.features
            if (named := self.constants.get(column.name)) is not None
        }

    def probabilities(self, outcome: Outcome) -> tuple[float, ...]:
        """The share of each class. A rule that no row reached is taken at its word."""
        if not self.classes:
            raise RulekitError("A regression model has no class probabilities. Ask for its prediction.")
        if outcome.support is None:
            raise RulekitError(
                "These rules have no probabilities: their counts are missing, or stale after an edit. "
                "Count them again from data with `recount`."
            )
        total = sum(outcome.counts)
        if not total:
            return tuple(float(label == outcome.prediction) for label in self.classes)
        return tuple(count / total for count in outcome.counts)

    def predict(self, data: Data, **options: Any) -> pl.Series:
        """The prediction for each row, in the target's type (Float64 for regression).

        Here and wherever a model takes data, `options` include those for reading a file.
        """
        return _gather(self._predictions, self._positions_to_predict(data, options))

    def predict_proba(self, data: Data, **options: Any) -> pl.DataFrame:
        """A column of probabilities for each class, named after it."""
        positions = self._positions_to_predict(data, options)
        return pl.DataFrame(
            {shares.name: shares.to_numpy().take(positions) for shares in self._probabilities}
        )

    def rule_ids(self, data: Data, **options: Any) -> pl.Series:
        """The id of the rule that each row takes."""
        return _gather(self._ids, self._positions(self._read(data, options)))

    def importances(self) -> pl.DataFrame:
        """Each feature's share in what the model explains, the largest first."""
        from rulekit.model.importance import importances

        need_polars_threads("Ranking the features")
        return importances(self)

    def evaluate(self, data: Data, **options: Any) -> Evaluation:
        """Measure the model, and each of its rules, on rows that have the target."""
        need_polars_threads("Evaluating a model")
        return _methods().evaluate(self, data, **options)

    def recount(self, data: Data, **options: Any) -> RuleSet:
        """The same rules, with their statistics counted on `data`."""
        need_polars_threads("Recounting a model")
        return _methods().recount(self, data, **options)

    def export(self, target: str | Target = "rules", **options: Any) -> str:
        """The model as text: rules, SQL, Python or any other target."""
        return _methods().export(self, target, **options)

    def to_polars(self, **options: Any) -> pl.Expr:
        """The model as a Polars expression."""
        return _methods().to_polars(self, **options)

    def verify(self, target: str | Target = "sql", **options: Any) -> Verification:
        """Run the exported code on a real engine, and compare its answers with the model's."""
        return _methods().verify(self, target, **options)

    def report(self, data: Data | None = None, **options: Any) -> str:
        """One self-contained HTML page on the model and, given data, on how it does there."""
        need_polars_threads("Writing a report")
        return _methods().report(self, data, **options)

    def save(self, path: StrPath) -> None:
        """Write the model as versioned JSON."""
        from rulekit.model.storage import save

        save(self, path)

    def __str__(self) -> str:
        return self.export("rules")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.target.name!r} ({self.task}), n_rules={self.n_rules}>"

    def _repr_html_(self) -> str:
        return _methods().notebook_html(self)

    def _positions_to_predict(self, data: Data, options: dict[str, Any]) -> NDArray[np.uint32]:
        frame = self._read(data, options)
        positions = self._positions(frame)
        notice_emptied(self.inputs.values(), frame)
        return positions

    def _read(self, data: Data, options: dict[str, Any]) -> pl.DataFrame:
        if isinstance(data, pl.DataFrame) and not options:  # routing knows the missing codes
            return data
        return _methods().read_inputs(self, data, options)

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

    def _tested_values(self) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = {}
        for name, values in self._tests():
            found.setdefault(name, []).extend(values)
        return found

    def _check(self, outcomes: Collection[Outcome]) -> None:
        """Raise ValueError unless the parts agree, so that a damaged file never gives a wrong answer."""
        columns = {column.name: column for column in self.features}
        if len(columns) < len(self.features) or len(set(self.classes)) < len(self.classes):
            raise ValueError("a feature or a class is listed twice")
        if not self.target.holds_all(self.classes):
            raise ValueError(f"a class is not a value of {self.target.name!r}")
        if self.positive is not None and not (
            self.target.holds(self.positive) and self.positive in self.classes
        ):
            raise ValueError(f"the positive class is not a class of {self.target.name!r}")
        for column in self.features:
            if column.missing_codes and not (column.ordered and column.holds_all(column.missing_codes)):
                raise ValueError(f"a missing code of {column.name!r} is not a number or date of its type")
        for name, values in self._tested_values().items():
            if name not in columns:
                raise ValueError(f"{name!r} is tested but is not a feature")
            if not columns[name].holds_all(values):
                raise ValueError(f"a test on {name!r} has a value that is not {columns[name].kind}")
        predictions, labels = [outcome.prediction for outcome in outcomes], set(self.classes)
        predicted = self.target if labels else Column("", "Float64")
        if not predicted.holds_all(predictions) or (labels and not labels.issuperset(predictions)):
            raise ValueError(f"a rule predicts something that is not a value of {self.target.name!r}")
        if any(len(o.counts) != (0 if o.support is None else len(labels)) for o in outcomes):
            raise ValueError("a rule does not have one count for each class")
        numbers = np.array([n for o in outcomes for n in (o.support or 0, o.spread or 0, *o.counts)], float)
        if not ((numbers >= 0) & (numbers < np.inf)).all():
            raise ValueError("a count is negative or not finite")


def _methods() -> Methods:
    """The one import that points up."""
    from rulekit.workflows.model_methods import Methods

    return Methods()


def _gather(series: pl.Series, positions: NDArray[np.uint32]) -> pl.Series:
    if len(positions) == 1:  # a gather starts a query, which takes longer than the rest of a prediction
        return series.slice(int(positions[0]), 1)
    return anonymous(series).gather(positions).alias(series.name)


def class_name(label: Value) -> str:
    """A class as text, spelt as Polars spells it."""
    return str(label).lower() if isinstance(label, bool) else str(label)
