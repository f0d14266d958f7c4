"""Measure a learner on rows that it did not train on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import attrs
import polars as pl

from rulekit.backends import LargeTable
from rulekit.backends.preparing.times import observation_times
from rulekit.base.errors import RulekitError, counted, quietly
from rulekit.engine.folds import FoldScheme, RowParts, Subset, Timeline
from rulekit.evaluation.measures import metrics_of
from rulekit.evaluation.ranking import Ranking
from rulekit.evaluation.totals import ClassTotals, CountOptions, Totals, count_rows
from rulekit.learners.fitting import FitJob
from rulekit.model.base import Model
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.tables import Data, ReadOptions, Table

if TYPE_CHECKING:
    from rulekit.backends.preparing.prepared import PreparedTable

FOLDS = 5
_LEANS_ON = 0.1  # a column's share in what a model explains


@attrs.frozen(eq=False)
class Score:
    metrics: dict[str, float]
    ranking: Ranking | None = None  # by the event's probability
    flags: Ranking | None = None  # by the label

    @classmethod
    def of(cls, totals: Totals) -> Self:
        if not isinstance(totals, ClassTotals):
            return cls(metrics_of(totals, None))
        ranking = totals.ranking
        return cls(metrics_of(totals, ranking), ranking, totals.flags)


@attrs.frozen(eq=False)
class ScoredModel:
    """One model, on rows that it did not learn from."""

    method: str
    n_rules: int
    n_conditions: int
    seconds: float = 0  # that the fit took
    # A criterion may predict something else, such as an uplift, of which the table has no true value.
    score: Score | None = None
    baseline: Score | None = None  # of the training rows' rates, or their mean

    @classmethod
    def of(cls, model: Model, training: Data, held: Data, counting: CountOptions, seconds: float = 0) -> Self:
        trial = cls(model.method, model.n_rules, model.n_conditions, seconds)
        if model.target.name != counting.target:
            return trial
        score = Score.of(_totals(model, held, counting))
        with quietly():
            baseline = Score.of(_totals(_constant(model, training, counting), held, counting))
        return attrs.evolve(trial, score=score, baseline=baseline)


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
            and (table.count() <= MOST_CELLS or training.scheme.runs is not None)
        ):
            table = table.as_table(training.frame)
        return cls(table, training, training.scheme)

    def suiting(self, model: Model) -> Self:
        """Rules that lean on a date are tested on later rows, since all new rows will be later."""
        dates = observation_times(self.training.sample, model.inputs.values())
        if self.scheme.timeline or not dates:
            return self
        shares = dict(model.importances().iter_rows())
        if shares[date := max(dates, key=shares.__getitem__)] < _LEANS_ON:
            return self
        timeline = Timeline.of(date, self.training.sample.get_column(date))
        return attrs.evolve(self, scheme=attrs.evolve(self.scheme, timeline=timeline))

    def trials(self, job: FitJob, count: int) -> list[ScoredModel]:
        """One for each of so many folds."""
        if (n_rows := self.training.n_rows) < max(count, FOLDS if count == 1 else 0):
            raise RulekitError(f"{counted(n_rows, 'row')} cannot fill {count} folds. Use fewer folds.")
        found = []
        with quietly(), self._rows() as (rows_of, weights):
            job = job.with_options(**self._settled(job), weights=weights)
            for train, test in self.scheme.trials(count, n_rows):
                held = rows_of(test)
                rest = None if held is None else rows_of(train)
                if held is not None and rest is not None:
                    found.append(_timed_trial(job, rest, held))
        if not found:
            raise RulekitError("No rows could be held out: there are too few groups or periods.")
        return found

    def trial_on(self, job: FitJob, holdout: Data) -> ScoredModel:
        """Fit on the whole table, and score on another."""
        with quietly():
            return _timed_trial(job, self.table, holdout)

    def method(self, n_folds: int) -> str:
        """How rows were held out, in words."""
        scheme = self.scheme
        words = [
            f"{n_folds}-fold cross-validation" if n_folds > 1 else "refitted without a fifth of the rows"
        ]
        if scheme.timeline:
            words = [f"trained on earlier rows and tested on later ones, by {scheme.timeline.column!r}"]
        if scheme.unit:
            words.append(f"{scheme.unit} kept together")
        return "; ".join(words)

    def _settled(self, job: FitJob) -> dict[str, Any]:
        """What no fold may infer for itself. A learner in a comparison may have chosen its own features."""
        training, own = self.training, job.options
        features = own.features
        if features == training.options.features:
            names = (column.name for column in training.mappers.columns)
            features = tuple(name for name in names if name not in own.exclude) or features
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
        if training.given_weights is not None:
            weights = max(frame.columns, key=len) + " weight"  # a name that no column has
            frame = frame.with_columns(pl.Series(weights, training.given_weights))
        timeless = attrs.evolve(self.scheme, timeline=None)
        parts = RowParts(timeless, frame, training.target.values, training.codes, training.options.seed)

        def rows_of(subset: Subset) -> Table | None:
            kept = subset.holds(parts(subset.at_random.n_parts), frame)
            return attrs.evolve(table, frame=frame.filter(pl.Series(kept))) if kept.any() else None

        yield rows_of, weights


def counting_for(job: FitJob) -> CountOptions:
    """How a fit's models are evaluated. Weights that were given as numbers belong to the training rows."""
    weights = job.options.weights if isinstance(job.options.weights, str) else None
    value, event = job.given.get("value"), job.given.get("for_class")
    return CountOptions(target=job.options.target, weights=weights, value=value, positive=event)


def _timed_trial(job: FitJob, training: Data, held: Data) -> ScoredModel:
    start = time.perf_counter()
    model = job.run(training)
    return ScoredModel.of(model, training, held, counting_for(job), time.perf_counter() - start)


def _totals(model: Model, data: Data, counting: CountOptions) -> Totals:
    return count_rows(model, data.frame if isinstance(data, Table) else data, counting, ReadOptions())


def _constant(model: Model, training: Data, counting: CountOptions) -> RuleSet:
    """The model of one rule: the rates of the classes in the training rows, or their mean."""
    schema = {field.name: getattr(model, field.name) for field in attrs.fields(Model)}

    def predicting(outcome: Outcome) -> RuleSet:
        return RuleSet(**schema, members=(Rule(1, (), outcome),))

    anything = Outcome(model.classes[0] if model.classes else 0.0)
    totals = _totals(predicting(anything), training, attrs.evolve(counting, value=None))
    if not isinstance(totals, ClassTotals):
        return predicting(Outcome(float(totals.bias[0])))
    counts = totals.counts[0, : len(model.classes)]
    return predicting(Outcome(model.classes[counts.argmax()], float(counts.sum()), tuple(counts.tolist())))
