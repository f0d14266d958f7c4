"""What every model has: a schema, predictions and the convenience methods."""

from __future__ import annotations

import abc
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import attrs
import polars as pl

from rulekit.base.errors import RulekitError
from rulekit.base.keywords import with_keywords
from rulekit.base.threads import need_polars_threads
from rulekit.model.absence import FEWEST_ROWS_WATCHED, CategoryWatch, notice_emptied
from rulekit.model.checks import check_features, check_target
from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition
from rulekit.model.profile import Bins, Profile, bins_of
from rulekit.model.reading import FileReading
from rulekit.model.splits import Split
from rulekit.model.values import FrameReader
from rulekit.workflows import model_methods  # the one import that points up; it loads nothing until used
from rulekit.workflows.model_methods import signatures

if TYPE_CHECKING:
    from rulekit.base.atomic import StrPath
    from rulekit.workflows.model_methods import Data, Evaluation, Target, Verification

__all__ = ["Data", "Model", "Task", "class_name", "model_methods", "signatures"]

T = TypeVar("T")
Task = Literal["classification", "regression"]


@attrs.frozen(kw_only=True, repr=False)
class Model(abc.ABC):
    """Methods import their machinery when called, so that loading a model stays quick."""

    target: Column
    classes: tuple[Value, ...]  # empty for regression
    features: tuple[Column, ...]
    method: str = ""  # what made the model, in a few words, such as "cart"
    positive: Value | None = None  # the class that is the event, if one was named
    exposure: str | None = None  # the column that the predictions are a rate per; they do not need it
    reading: FileReading = attrs.field(default=FileReading(), eq=False)  # for files of new data
    profile: Profile = attrs.field(default=Profile(), eq=False)  # of the training rows, for drift

    @property
    @abc.abstractmethod
    def n_rules(self) -> int:
        """Each leaf of a tree is a rule."""

    @property
    @abc.abstractmethod
    def n_conditions(self) -> int:
        """Summed over the rules. A bound, a set or a lone null test is one condition."""

    @abc.abstractmethod
    def _predict(self, frame: pl.DataFrame) -> pl.Series: ...

    @abc.abstractmethod
    def _predict_proba(self, frame: pl.DataFrame) -> pl.DataFrame: ...

    @abc.abstractmethod
    def _explained(self) -> dict[str, float]:
        """How much each tested column explains, in any unit."""

    @abc.abstractmethod
    def _tests(self) -> Iterable[Condition | Split]: ...

    def _uncounted_tests(self) -> Iterable[Condition]:
        return ()

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def event(self) -> Value | None:
        """The positive class, or else the last in sorted order. None for regression."""
        classes: tuple[Any, ...] = self.classes
        return max(classes, default=None) if self.positive is None else self.positive

    @functools.cached_property
    def constants(self) -> dict[str, tuple[Value, ...]]:
        """The thresholds or categories that each tested column is compared with, sorted."""
        found: dict[str, set[Any]] = defaultdict(set)
        for test in self._tests():
            found[test.column].update(test.constants)
        return {name: tuple(sorted(values)) for name, values in found.items()}

    @functools.cached_property
    def inputs(self) -> dict[str, Column]:
        """The features that the model tests, by name. Prediction needs no others."""
        written: dict[str, set[Value]] = defaultdict(set)
        for test in self._uncounted_tests():
            written[test.column].update(test.constants)
        return {
            column.name: attrs.evolve(
                column,
                named=tuple(map(str, named)),
                only_written=not column.categories and written[column.name].issuperset(named),
            )
            if column.kind == "text"
            else column
            for column in self.features
            if (named := self.constants.get(column.name)) is not None
        }

    @functools.cached_property
    def unconfirmed_categories(self) -> dict[str, frozenset[str]]:
        """By column, the categories that only rules which were written or edited name."""
        found: dict[str, frozenset[str]] = {}
        for test in self._uncounted_tests():
            column = self.inputs[test.column]
            if column.kind == "text" and (new := set(map(str, test.constants)) - set(column.categories)):
                found[column.name] = found.get(column.name, frozenset()) | new
        return found

    @functools.cached_property
    def bins(self) -> list[Bins]:
        """For each tested column, the bins in which its drift is measured."""
        return bins_of(self.inputs, self._tests())

    @with_keywords(signatures.predict)
    def predict(self, data: Data, **options: Any) -> pl.Series:
        """The prediction for each row, in the target's type (Float64 for regression)."""
        return self._answer(self._predict, data, options)

    @with_keywords(signatures.predict_proba)
    def predict_proba(self, data: Data, **options: Any) -> pl.DataFrame:
        """A column of probabilities for each class, named after it."""
        self._need_classes()
        return self._answer(self._predict_proba, data, options)

    def importances(self) -> pl.DataFrame:
        """Each feature's share in what the model explains, the largest first."""
        need_polars_threads("Ranking the features")
        explained = self._explained()
        total = sum(explained.values()) or 1
        shares = [(column.name, explained.get(column.name, 0) / total) for column in self.features]
        frame = pl.DataFrame(shares, {"feature": pl.String, "importance": pl.Float64}, orient="row")
        return frame.sort("importance", descending=True, maintain_order=True)

    @with_keywords(signatures.evaluate)
    def evaluate(self, data: Data, **options: Any) -> Evaluation:
        """Measure the model, and each of its rules, on rows that have the target."""
        need_polars_threads("Evaluating a model")
        return model_methods.evaluate(self, data, **options)

    @with_keywords(signatures.export)
    def export(
        self, target: StrPath | Target = "rules", *, plugins: Iterable[StrPath] = (), **options: Any
    ) -> str | Any:
        """The model as text, or as bytes from a binary target. Each target takes some of the options.

        `target` is a name such as "sql" or "python", a `Target`, or the path of a Jinja template.
        """
        return model_methods.export(self, target, plugins=plugins, **options)

    @with_keywords(signatures.to_polars)
    def to_polars(self, **options: Any) -> pl.Expr:
        """The model as a Polars expression."""
        return model_methods.to_polars(self, **options)

    @with_keywords(signatures.verify)
    def verify(
        self,
        target: StrPath | Target = "sql",
        *,
        data: Data | None = None,
        connection: Any = None,
        code: str | bytes | None = None,
        file: StrPath | None = None,
        plugins: Iterable[StrPath] = (),
        **options: Any,
    ) -> Verification:
        """Run the exported code on a real engine, and compare its answers with the model's.

        It runs on rows made to find faults, and on `data`. SQL runs in the database of `connection`, a URL or
        a driver's connection. Give `code` or `file` to check an earlier export.
        """
        options |= {"data": data, "connection": connection, "code": code, "file": file, "plugins": plugins}
        return model_methods.verify(self, target, **options)

    @with_keywords(signatures.report)
    def report(self, data: Data | None = None, **options: Any) -> str:
        """One self-contained HTML page on the model and, given data, on how it does there."""
        need_polars_threads("Writing a report")
        return model_methods.report(self, data, **options)

    def save(self, path: StrPath) -> None:
        """Write the model as versioned JSON."""
        model_methods.save(self, path)

    def __str__(self) -> str:
        return model_methods.rule_text(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.target.name!r} ({self.task}), n_rules={self.n_rules}>"

    def _repr_html_(self) -> str:
        return model_methods.notebook_html(self)

    def _need_classes(self) -> None:
        if not self.classes:
            raise RulekitError("A regression model has no class probabilities. Ask for its prediction.")

    def _answer(self, compute: Callable[[pl.DataFrame], T], data: Data, options: dict[str, Any]) -> T:
        frame = self._read(data, options)
        answer = compute(frame)
        notice_emptied(self.inputs.values(), frame)
        if frame.height >= FEWEST_ROWS_WATCHED and self.unconfirmed_categories:
            watch = CategoryWatch(self.unconfirmed_categories)
            watch.see(frame)
            watch.report()
        return answer

    def _read(self, data: Data, options: dict[str, Any]) -> pl.DataFrame:
        if isinstance(data, pl.DataFrame) and not options:  # routing knows the missing codes
            return data
        return model_methods.read_inputs(self, data, options)

    @functools.cached_property
    def _reader(self) -> FrameReader:
        return FrameReader(self.inputs, self.constants)

    def _check_schema(self) -> None:
        check_target(self.target, self.classes, self.positive)
        check_features(self.features, self._tests())


def class_name(label: Value) -> str:
    """A class as text, spelt as Polars spells it."""
    return str(label).lower() if isinstance(label, bool) else str(label)
