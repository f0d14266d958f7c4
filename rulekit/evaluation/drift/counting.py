"""Count a table for drift, in one pass and a batch at a time."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import suppress

import attrs
import numpy as np
import polars as pl

from rulekit.backends import LargeTable, SourceOptions, locate
from rulekit.backends.preparing.weights import row_exposures, row_weights
from rulekit.backends.streaming import StreamedTable
from rulekit.base.errors import RulekitError, absent_column, quietly
from rulekit.evaluation.drift.periods import Outcomes, Period, Tally
from rulekit.evaluation.drift.segments import Segments
from rulekit.evaluation.groups import CountOptions, Grouper, RowOptions, class_positions
from rulekit.evaluation.rows import opened_rows
from rulekit.evaluation.shares import Floats
from rulekit.model.base import Model, class_name
from rulekit.model.columns import Column, Value, anonymous
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import Data, ReadOptions, is_lazy, read_columns, source_of
from rulekit.tables.plans import find_columns

_EVENT = Column("\0event", "Boolean")  # whether a row has the outcome, under a name that no table uses


@attrs.frozen(slots=False)
class Measure:
    """What is averaged over the rows whose outcome is known: an event, a hit, or the target."""

    model: Model
    target: str | None
    outcome: str | None  # COLUMN=VALUE

    def __attrs_post_init__(self) -> None:
        if self.outcome and self.target:
            raise RulekitError("`outcome` names its own column. Leave out `target`.")

    @functools.cached_property
    def event(self) -> Value | None:
        """The one of the model's classes whose rate is measured, if any."""
        model = self.model
        if self.outcome is None:
            return model.event if len(model.classes) == 2 and not isinstance(model, RuleModel) else None
        named = (one for one in model.classes if self.outcome == f"{model.target.name}={class_name(one)}")
        return next(named, None)

    @property
    def is_of_target(self) -> bool:
        return self.outcome is None or self.event is not None

    @property
    def is_rate(self) -> bool:
        return bool(self.outcome or self.model.classes)

    @property
    def name(self) -> str:
        if not self.is_rate:
            return "mean"
        if self.event is not None:
            return f"{class_name(self.event)} rate"
        return f"{self.outcome.partition('=')[2]} rate" if self.outcome else "precision"

    @property
    def centre(self) -> float:
        """Taken from each number, so that sums of squares keep their digits."""
        if self.is_rate or not isinstance(self.model, RuleModel):
            return 0.0
        return float(self.model.rule_list[0].outcome.prediction)  # type: ignore[arg-type]

    @property
    def column(self) -> Column:
        return self._grouper.target if self.outcome is None else _EVENT

    def numbers(self, frame: pl.DataFrame) -> Floats:
        """NaN where the outcome is not known."""
        model, series = self.model, anonymous(frame.get_column(self.column.name))
        if self.outcome:
            return series.cast(pl.Float64).to_numpy()
        truth = self._grouper.as_truth(series)
        if not model.classes:
            if truth.is_infinite().any():
                raise RulekitError(f"Column {self.column.name!r} holds an infinite value. Remove those rows.")
            return truth.to_numpy()
        if self.event is None:
            with quietly():  # an emptied column shows as its PSI
                wanted = class_positions(anonymous(model.predict(frame)), model.classes)
        else:
            wanted = model.classes.index(self.event)
        return np.where(truth.is_null().to_numpy(), np.nan, class_positions(truth, model.classes) == wanted)

    @functools.cached_property
    def _grouper(self) -> Grouper:
        return Grouper(self.model, CountOptions(target=self.target))


@attrs.frozen(slots=False)
class Counter:
    measure: Measure
    weights: str | None

    @functools.cached_property
    def columns(self) -> dict[str, Column]:
        """All that are read."""
        numbers = [Column(name, "Float64") for name in filter(None, (self.weights, self._exposure))]
        return {one.name: one for one in (*numbers, self.measure.column, *self.measure.model.inputs.values())}

    def batches(self, data: Data, source: SourceOptions, reading: ReadOptions) -> Iterator[pl.DataFrame]:
        """They lack the outcome if the table does."""
        if self.measure.outcome is not None:
            yield from self._with_events(data, source, reading)
            return
        reading = reading.for_model(self.measure.model)
        features, columns = [column.name for column in self.measure.model.features], self.columns
        if is_lazy(data) and not (source.table or source.query or (isinstance(data, str) and "://" in data)):
            data = source_of(data, reading, {*features, *columns})
            columns = dict(columns)
            for name in self._optional:
                with suppress(RulekitError):
                    find_columns(data, [name])
                    continue
                del columns[name]
        with locate(data, source, reading, columns.__contains__, {*features, *columns}) as found:
            if isinstance(found, StreamedTable):
                yield from found.batches(columns.values())
            elif isinstance(found, LargeTable):
                yield found.draw([name for name in found.schema if name in columns], 1, 0)
            else:
                yield read_columns(found, columns.values(), reading, features)

    def period(self, batches: Iterable[pl.DataFrame], segments: Segments, label: str) -> Period:
        total = None
        for batch in filter(len, batches):
            counted = self._count(batch, segments, total.n_rows if total else 0)
            total = total + counted if total else counted
        if total is None:
            raise RulekitError(f"There are no rows in {label}. Give a table that has some.")
        if not total.segments.weights.any():
            raise RulekitError(f"The weights in {self.weights!r} are all zero. Give some rows a weight.")
        return total if total.outcomes and total.outcomes.known.weights.any() else _unanswered(total)

    def _with_events(self, data: Data, source: SourceOptions, reading: ReadOptions) -> Iterator[pl.DataFrame]:
        counting = RowOptions(table=source.table, query=source.query, weights=self.weights)
        with opened_rows(data, [self.measure.model], self.measure.outcome, counting, reading) as rows:
            for batch in rows:
                found, frame = rows.measures(batch), rows.inputs(batch, 0)
                events = found.select(pl.when(pl.col("n_known") > 0).then(pl.col("events") > 0)).to_series()
                frame = frame.with_columns(events.alias(_EVENT.name))
                is_read = self.weights is None or self.weights in frame.columns
                yield frame if is_read else frame.with_columns(found["weight"].alias(str(self.weights)))

    @property
    def _exposure(self) -> str | None:
        return None if self.measure.is_rate else self.measure.model.exposure

    @property
    def _optional(self) -> set[str]:
        """Outcomes often come later. One that the user named must be there."""
        measure = self.measure
        if measure.outcome or measure.target:
            return set()
        return {*filter(None, (measure.column.name, self._exposure))} - {*measure.model.inputs, self.weights}

    def _count(self, frame: pl.DataFrame, segments: Segments, rows_before: int) -> Period:
        absent = [name for name in self.columns if name not in frame.columns]
        if needed := [name for name in absent if name not in self._optional]:
            raise absent_column(needed[0], frame.columns)
        weights = row_weights(frame, self.weights, rows_before) if self.weights else None
        positions = segments.positions(frame)
        columns = {
            bins.column.name: Tally.of(bins.positions(frame.get_column(bins.column.name)), weights, bins.size)
            for bins in self.measure.model.bins
        }
        period = Period(Tally.of(positions, weights, segments.size), columns, None, frame.height)
        if self.measure.column.name in absent:
            return period
        numbers = self.measure.numbers(frame)
        is_known = ~np.isnan(numbers)
        mass = is_known * (1.0 if weights is None else weights)
        if self._exposure and is_known.any():
            exposures = row_exposures(frame, self.measure.column.name, self._exposure, rows_before)
            numbers, mass = numbers / np.where(exposures > 0, exposures, 1), mass * exposures
        numbers = np.where(is_known, numbers - self.measure.centre, 0)
        outcomes = Outcomes(
            Tally.of(positions, mass, segments.size),
            Tally.of(positions, mass * numbers, segments.size),
            np.bincount(positions, mass * numbers**2, segments.size).astype(float),
        )
        return attrs.evolve(period, outcomes=outcomes, n_known=int(is_known.sum()))


def _unanswered(period: Period) -> Period:
    return attrs.evolve(period, outcomes=None, n_known=0)
