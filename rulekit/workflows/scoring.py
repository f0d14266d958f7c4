"""Measure a learner on rows that it did not train on."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import attrs
import numpy as np
import polars as pl

from rulekit.backends import LargeTable
from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError, counted, quietly
from rulekit.engine.folds import FoldScheme, RowParts, Subset, Timeline
from rulekit.learners.fitting import FitJob
from rulekit.model.base import Task
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleModel
from rulekit.model.ruleset import RuleSet
from rulekit.tables import Data, Table

if TYPE_CHECKING:
    from rulekit.backends.preparing.prepared import PreparedTable

METRICS: dict[Task, str] = {"classification": "accuracy", "regression": "r2"}
_FOLDS = 5
_MOST_ROWS_CROSSED = 5000  # beyond this, one fold is score enough
_LEANS_ON = 0.1  # a column's share in what a model explains


@attrs.frozen
class Validation:
    """A table, and how its rows are held out."""

    table: Table | LargeTable
    training: "PreparedTable"
    scheme: FoldScheme

    @classmethod
    def of(cls, table: Table | LargeTable, training: "PreparedTable") -> Self:
        from rulekit.backends.preparing.counts import MOST_CELLS
        from rulekit.backends.preparing.training import PreparedInMemory  # which imports Numba

        # A small table may have been loaded, and a table of counts expanded.
        if (
            isinstance(table, LargeTable)
            and isinstance(training, PreparedInMemory)
            and table.count() <= MOST_CELLS
        ):
            table = table.as_table(training.frame)
        return cls(table, training, training.scheme)

    def suiting(self, model: RuleModel) -> Self:
        """Rules that lean on a date are tested on later rows, since all new rows will be later."""
        dates = [name for name, column in model.inputs.items() if column.kind in ("date", "datetime")]
        if self.scheme.timeline or not dates:
            return self
        shares = dict(model.importances().iter_rows())
        if shares[date := max(dates, key=shares.__getitem__)] < _LEANS_ON:
            return self
        timeline = Timeline.of(date, self.training.sample.get_column(date))
        return attrs.evolve(self, scheme=attrs.evolve(self.scheme, timeline=timeline))

    def scores(self, job: FitJob, count: int) -> pl.DataFrame:
        """A row for each fold: its metrics, the model's size and the seconds that the fit took."""
        if (n_rows := self.training.n_rows) < max(count, _FOLDS if count == 1 else 0):
            raise RulekitError(f"{counted(n_rows, 'row')} cannot fill {count} folds. Use fewer folds.")
        found = []
        with quietly(), self._rows() as (rows_of, weights):
            for train, test in self.scheme.trials(count, n_rows):
                if (held := rows_of(test)) is not None and (rest := rows_of(train)) is not None:
                    start = time.perf_counter()
                    model = job.with_options(**self._settled, weights=weights).run(rest)
                    seconds = time.perf_counter() - start
                    found.append(
                        scored(model, held, job.options.target, weights)
                        | {"method": model.method, "seconds": seconds}
                    )
        if not found:
            raise RulekitError("No rows could be held out: there are too few groups or periods.")
        return pl.DataFrame(found)

    def method(self, n_folds: int) -> str:
        """How rows were held out, in words."""
        scheme = self.scheme
        words = [
            f"{n_folds}-fold cross-validation" if n_folds > 1 else "refitted without a fifth of the rows"
        ]
        if scheme.timeline:
            words = [f"trained on earlier rows and tested on later ones, by {scheme.timeline.column!r}"]
        if scheme.groups:
            words.append(f"{scheme.unit} kept together")
        return "; ".join(words)

    @property
    def _settled(self) -> dict[str, Any]:
        """What no fold may infer for itself."""
        training = self.training
        names = [column.name for column in training.mappers.columns]
        features = names or training.options.features
        return {"task": training.target.task, "features": features, "group": self.scheme.groups}

    @contextmanager
    def _rows(self) -> Iterator[tuple[Callable[[Subset], Data | None], str | None]]:
        """A function that gives the rows of a subset, or None if it has none; and the column of weights."""
        from rulekit.backends.preparing.training import PreparedInMemory

        table, training = self.table, self.training
        if isinstance(table, LargeTable):
            # Another seed than that of the samples which a fit draws.
            with table.subsets(
                [series.name for series in training.sample if series.dtype != pl.Null],
                training.options.seed + 1,
            ) as subset_of:
                yield (
                    lambda rows: found if (found := subset_of(rows)).count() else None,
                    training.options.weights,
                )
            return
        assert isinstance(training, PreparedInMemory)
        frame, weights = training.frame, None
        if training.weights is not None:
            weights = max(frame.columns, key=len) + " weight"  # a name that no column has
            frame = frame.with_columns(pl.Series(weights, training.weights))
        timeless = attrs.evolve(self.scheme, timeline=None)
        parts = RowParts(timeless, frame, training.target.values, training.codes, training.options.seed)

        def rows_of(subset: Subset) -> Table | None:
            kept = subset.holds(parts(subset.at_random.n_parts), frame)
            return attrs.evolve(table, frame=frame.filter(pl.Series(kept))) if kept.any() else None

        yield rows_of, weights


def scored(model: RuleModel, data: Data, target: str, weights: str | None) -> dict[str, Any]:
    """The model's size and metrics, with the `baseline` that a constant from its training rows reaches."""
    size = {"rules": model.n_rules, "conditions": model.n_conditions}
    # A criterion may predict something else, such as an uplift, of which the table has no true value.
    if model.target.name != target:
        return size
    data = data.frame if isinstance(data, Table) else data
    with quietly():
        constant = _constant(model).evaluate(data, weights=weights)
    metrics = model.evaluate(data, weights=weights).metrics
    return {**metrics, "baseline": constant.metrics[METRICS[model.task]], **size}


def held_out_summary(validation: Validation, job: FitJob, model: RuleModel) -> str | None:
    """How well models fitted as `model` was do on other rows, in a sentence."""
    if model.target.name != job.options.target:
        return None
    try:
        validation = validation.suiting(model)
        crossed = validation.training.n_rows <= _MOST_ROWS_CROSSED
        scores = validation.scores(job, _FOLDS if crossed else 1)
    except RulekitError as error:
        return f"No held-out score: {error}"
    mean = scores.select((pl.exclude("method") * pl.col("rows")).sum() / pl.col("rows").sum()).row(
        0, named=True
    )
    return f"On held-out rows: {_in_words(mean, model)} ({validation.method(scores.height)})."


def holdout_summary(model: RuleModel, data: Data, options: DataOptions) -> str:
    """How well the model does on a table that the user held out, in a sentence."""
    if model.target.name != options.target:
        return (
            f"No held-out score: the model predicts {model.target.name!r}, of which there is no true value."
        )
    scores = scored(model, data, options.target, options.weights)
    return f"On the {counted(scores['rows'], 'row')} of {data}: {_in_words(scores, model)}."


def _in_words(scores: Mapping[str, float], model: RuleModel) -> str:
    """What `scored` found."""
    if not model.classes:
        return (
            f"R² {scores['r2']:.3f}, against {scores['baseline']:z.3f} for the training mean; "
            f"mean absolute error {scores['mae']:.4g}"
        )
    return (
        f"accuracy {scores['accuracy']:.3f}, against {scores['baseline']:.3f} for the commonest class; "
        f"balanced accuracy {scores['balanced_accuracy']:.3f}"
    )


def _constant(model: RuleModel) -> RuleSet:
    """The model of one rule: the commonest class of the training rows, or their mean."""
    outcomes = list(model.outcomes.values())
    if model.classes:
        prediction = model.classes[np.sum([outcome.counts for outcome in outcomes], axis=0).argmax()]
    else:
        supports = [outcome.support or 0 for outcome in outcomes]
        prediction = float(
            np.average(np.array([outcome.prediction for outcome in outcomes]), weights=supports)
        )
    return attrs.evolve(model.rules(), members=(Rule(1, (), Outcome(prediction)),))
