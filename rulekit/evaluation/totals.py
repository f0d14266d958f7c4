"""The totals of each rule or score, from which every measure follows."""

from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends import LargeTable, locate
from rulekit.backends.preparing.weights import bad_exposure
from rulekit.backends.streaming import StreamedTable
from rulekit.base.errors import AbsentColumn, RulekitError, counted, listed, log
from rulekit.evaluation.groups import (
    LEAST_PROBABILITY,
    MOST_NEW_CLASSES,
    USE_OUTCOME,
    CountOptions,
    Grouper,
    bad_values,
    bad_weights,
    class_positions,
    rule_predictions,
)
from rulekit.evaluation.ranking import Ranking
from rulekit.evaluation.shares import Floats, share
from rulekit.model.absence import watched
from rulekit.model.base import Model
from rulekit.model.columns import Value
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.model.sums import SumModel
from rulekit.tables import Data, ReadOptions, read_columns

__all__ = ["ClassTotals", "CountOptions", "ErrorTotals", "Totals", "count_rows", "rule_totals"]

Positions = NDArray[np.int64]

_ABSENT_ROWS = 0.5  # what Jeffreys' prior adds to a count


@attrs.frozen(eq=False, kw_only=True)
class ClassTotals:
    """By rule; for a sum, by score."""

    labels: tuple[Value, ...]  # the model's classes, then any others in the data
    counts: Floats  # by rule and label
    predicted: Positions  # among the labels
    event: int | None  # likewise
    values: Floats | None = None  # the amount of the events
    # Rules without counts have no probabilities, and so none of the rest.
    scores: Floats | None = None  # the event's probability
    points: Positions | None = None  # a scorecard's
    log_loss: float | None = None  # over all rows
    impossible: float = 0  # the weight of rows whose rule gives their class no chance

    @property
    def support(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    @property
    def ranking(self) -> Ranking | None:
        if self.event is None or self.scores is None:
            return None
        return Ranking.of(self.scores, self.support, self.counts[:, self.event], self.values, self.points)

    @property
    def flags(self) -> Ranking | None:
        """By the label alone: rows that are predicted to be the event score 1, and the rest 0."""
        if self.event is None:
            return None
        is_flagged = (self.predicted == self.event).astype(float)
        return Ranking.of(is_flagged, self.support, self.counts[:, self.event], self.values)


@attrs.frozen(eq=False)
class ErrorTotals:
    """By rule; for a sum, by score. An error is the true value less the prediction."""

    predictions: Floats
    support: Floats
    exposure: Floats  # what the errors are weighted by: the support, unless the model predicts a rate
    error: Floats
    absolute_error: Floats
    squared_error: Floats
    points: Positions | None = None  # a scorecard's

    @property
    def bias(self) -> Floats:
        return share(self.error, self.exposure)

    @property
    def variance(self) -> Floats:
        return np.maximum(share(self.squared_error, self.exposure) - self.bias**2, 0)

    @property
    def ranking(self) -> Ranking:
        truths = self.predictions * self.exposure + self.error
        return Ranking.of(self.predictions, self.exposure, truths, points=self.points)


Totals = ClassTotals | ErrorTotals


def count_rows(model: Model, data: Data, options: CountOptions, reading: ReadOptions) -> Totals:
    grouper = Grouper(model, options)
    try:
        groups = _answered(_groups(grouper, data, reading.for_model(model)), grouper.target.name)
    except AbsentColumn as error:
        if error.column == model.target.name:
            error.args = (f"{error} {USE_OUTCOME}",)
        raise
    _check_amounts(groups, grouper)
    return _class_totals(groups, grouper) if model.classes else _error_totals(groups, grouper)


def rule_totals(
    model: RuleModel, labels: tuple[Value, ...], counts: Floats, event: int | None
) -> ClassTotals:
    outcomes, position_of = model.outcomes.values(), {label: place for place, label in enumerate(labels)}
    predicted = np.array([position_of[outcome.prediction] for outcome in outcomes])
    totals = ClassTotals(labels=labels, counts=counts, predicted=predicted, event=event)
    if any(outcome.support is None for outcome in outcomes):
        return totals
    probabilities = _padded(np.array([model.probabilities(outcome) for outcome in outcomes]), len(labels))
    # A class that a rule never met in training would cost without limit. All such classes get half a row
    # between them, so a miss costs as much as the rule's support vouched for, and no hit is free.
    is_absent, support = probabilities == 0, np.array([[outcome.support] for outcome in outcomes], float)
    n_absent = is_absent.sum(axis=1, keepdims=True)
    spared = np.where(n_absent > 0, _ABSENT_ROWS / (support + 1), 0)
    cautious = np.where(is_absent, spared / np.maximum(n_absent, 1), probabilities * (1 - spared))
    return attrs.evolve(
        totals,
        scores=None if event is None else probabilities[:, event],
        log_loss=_log_loss(counts, cautious),
        impossible=float(counts[is_absent].sum()),
    )


def _groups(grouper: Grouper, data: Data, reading: ReadOptions) -> pl.DataFrame:
    columns, features = grouper.columns, [column.name for column in grouper.model.features]
    named = grouper.model.unconfirmed_categories
    with locate(data, grouper.options, reading, columns.__contains__, {*features, *columns}) as found:
        if isinstance(found, StreamedTable):
            return grouper.of_batches(watched(named, found.batches(columns.values())))
        if isinstance(found, LargeTable):
            from rulekit.evaluation.queries import groups_in_database

            return groups_in_database(grouper, found)
        (frame,) = watched(named, [read_columns(found, columns.values(), reading, features)])
        return grouper.of_frame(frame)


def _answered(groups: pl.DataFrame, name: str) -> pl.DataFrame:
    if groups["truth"].null_count() == groups.height:
        raise RulekitError(f"No row has a value of {name!r}. Give data that holds the true answers.")
    if not groups["truth"].has_nulls():
        return groups
    n_left_out = groups["rows"].filter(groups["truth"].is_null()).sum()
    log.warning(f"Left out {counted(int(n_left_out), 'row')} with no value of {name!r}.")
    return groups.drop_nulls("truth")


def _check_amounts(groups: pl.DataFrame, grouper: Grouper) -> None:
    weights, exposure = grouper.options.weights, grouper.model.exposure
    if weights and (groups["bad_weights"].sum() or not 0 < groups["weight"].sum() < np.inf):
        raise bad_weights(weights)
    if exposure and (groups["bad_exposures"].sum() or not groups["exposure"].sum()):
        raise bad_exposure(grouper.target.name, exposure)


def _class_totals(groups: pl.DataFrame, grouper: Grouper) -> ClassTotals:
    model, event = grouper.model, grouper.event
    found = groups["truth"].unique()
    labels = _labels(model, found, grouper.target.name)
    truths, (positions, keys) = class_positions(groups["truth"], labels, found), _positions(model, groups)
    size = len(keys)
    counts = _sums(positions * len(labels) + truths, groups["weight"], size * len(labels)).reshape(size, -1)
    if isinstance(model, RuleModel):
        totals = rule_totals(model, labels, counts, event)
    else:
        assert isinstance(model, SumModel)
        predicted = np.zeros(size, np.int64)
        predicted[positions] = groups["predicted"].to_numpy()
        totals = ClassTotals(labels=labels, counts=counts, predicted=predicted, event=event)
        if len(model.base) > 1:
            scores, log_loss = 1 / (1 + np.exp(-keys)), float(groups["log_loss"].sum())
        else:
            probabilities = _padded(model.probabilities_of(keys[None]).to_numpy(), len(labels))
            scores, log_loss = probabilities[:, event], _log_loss(counts, probabilities)
        totals = attrs.evolve(totals, scores=scores, log_loss=log_loss, points=_points(model, keys))
    if not grouper.options.value:
        return totals
    events = groups.filter(truths == event)
    if events["bad_values"].sum():
        raise bad_values(grouper.options.value)
    return attrs.evolve(totals, values=_sums(positions[truths == event], events["value"], size))


def _error_totals(groups: pl.DataFrame, grouper: Grouper) -> ErrorTotals:
    model = grouper.model
    positions, keys = _positions(model, groups)
    names = ("exposure", "error", "absolute_error", "squared_error")
    sums = {name: _sums(positions, groups[name], len(keys)) for name in names}
    if not np.isfinite([*sums.values()]).all():
        raise RulekitError(f"Column {grouper.target.name!r} holds an infinite value. Remove those rows.")
    if isinstance(model, SumModel):
        predictions = model.link.apply(keys)
    else:
        assert isinstance(model, RuleModel)
        predictions = rule_predictions(model)
    support = _sums(positions, groups["weight"], len(keys))
    return ErrorTotals(predictions, support, points=_points(model, keys), **sums)


def _positions(model: Model, groups: pl.DataFrame) -> tuple[Positions, NDArray[Any]]:
    """Where each group goes in the totals, and the key of each place there."""
    if isinstance(model, RuleModel):
        return groups["key"].to_numpy(), np.arange(model.n_rules)
    keys, positions = np.unique(groups["key"].to_numpy(), return_inverse=True)
    if not model.classes:
        return positions, keys
    n_classes = len(model.classes)  # rows of one key may differ in their label
    pairs, positions = np.unique(positions * n_classes + groups["predicted"].to_numpy(), return_inverse=True)
    return positions, keys[pairs // n_classes]


def _labels(model: Model, found: pl.Series, name: str) -> tuple[Value, ...]:
    if new := sorted(set(found) - set(model.classes)):
        if len(new) > MOST_NEW_CLASSES:
            raise RulekitError(f"Column {name!r} holds {len(new):,} unknown classes. Is it the target?")
        advice = "" if set(model.classes) <= set(found) else f" {USE_OUTCOME}"
        log.warning(f"The data holds {listed(new)} in {name!r}, which the model never predicts.{advice}")
    return (*model.classes, *new)


def _points(model: Model, keys: NDArray[Any]) -> Positions | None:
    return keys.astype(np.int64) if isinstance(model, Scorecard) else None


def _padded(probabilities: Floats, n_labels: int) -> Floats:
    """With 0 for the classes that the model lacks."""
    return np.pad(probabilities, [(0, 0), (0, n_labels - probabilities.shape[1])])


def _log_loss(counts: Floats, probabilities: Floats) -> float:
    return float(-(counts * np.log(np.maximum(probabilities, LEAST_PROBABILITY))).sum() + 0.0)


def _sums(positions: Positions, terms: pl.Series, size: int) -> Floats:
    return np.bincount(positions, terms.to_numpy(), size).astype(np.float64)
