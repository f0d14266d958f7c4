"""The only part of an evaluation that touches rows. Its totals add up, so any backend can supply them."""

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends import LargeTable, SourceOptions, locate
from rulekit.backends.preparing.rows import answered
from rulekit.base.errors import RulekitError, absent_column, counted, listed, log
from rulekit.base.options import option
from rulekit.model.columns import NUMBER_KINDS, Column, Value, anonymous, kind_of
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import Data, ReadOptions, read_columns

Floats = NDArray[np.float64]

MOST_NEW_CLASSES = 1000


@attrs.frozen
class CountOptions(SourceOptions):
    target: str | None = option(
        None, help="The column of true answers, if not the one that the model predicts."
    )
    weights: str | None = option(None, help="A column that says how many rows each row stands for.")


@attrs.frozen(eq=False)
class ClassTotals:
    labels: tuple[Value, ...]  # the model's classes, then any others in the data
    counts: Floats  # by rule and label

    @property
    def support(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))


@attrs.frozen(eq=False)
class ErrorTotals:
    """By rule. An error is the true value less the rule's prediction."""

    support: Floats
    error: Floats
    absolute_error: Floats
    squared_error: Floats

    @property
    def bias(self) -> Floats:
        return share(self.error, self.support)

    @property
    def variance(self) -> Floats:
        return np.maximum(share(self.squared_error, self.support) - self.bias**2, 0)


def share(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is nothing."""
    return part / np.where(whole > 0, whole, np.nan)


def count_rows(
    model: RuleModel, data: Data, options: CountOptions, reading: ReadOptions
) -> ClassTotals | ErrorTotals:
    name, reading = options.target or model.target.name, reading.for_model(model)
    target = attrs.evolve(model.target, name=name) if model.classes else Column(name, "Float64")
    if target.kind == "text":  # never an Enum, since new data may hold new classes
        target = Column(name, "String", categories=tuple(map(str, model.classes)))
    extra = [target, *([Column(options.weights, "Float64")] if options.weights else [])]
    wanted = {column.name: column for column in (*extra, *model.inputs.values())}
    features = [column.name for column in model.features]
    with locate(data, options, reading, wanted.__contains__, {*features, *wanted}) as found:
        if isinstance(found, LargeTable):
            from rulekit.backends.digests import count_large

            return count_large(model, found, target, options.weights)
        frame = read_columns(found, wanted.values(), reading, features)
    for column in extra:
        if column.name not in frame.columns:
            raise absent_column(column.name, frame.columns)
    frame = _answered(frame, name)
    truth, weights = as_truth(frame[name], target).alias(name), _weights(frame, options.weights)
    positions = rule_positions(model, model.rule_ids(frame))
    if model.classes:
        return class_totals(model, truth, positions, weights)
    errors = (
        truth.to_numpy() - np.array([outcome.prediction for outcome in model.outcomes.values()])[positions]
    )
    if not np.isfinite(errors).all():
        raise infinite_truth(name)
    terms = (1, errors, np.abs(errors), errors**2)
    return ErrorTotals(*(_sums(positions, weights * term, model.n_rules) for term in terms))


def _answered(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    kept = answered(frame[name])
    check_answered(name, frame.height, int(kept.sum()))
    return frame if kept.all() else frame.filter(kept.alias("kept"))


def check_answered(name: str, n_rows: int, n_answered: int) -> None:
    if not n_answered:
        raise RulekitError(f"No row has a value of {name!r}. Give data that holds the true answers.")
    if n_answered < n_rows:
        log.warning(f"Left out {counted(n_rows - n_answered, 'row')} with no value of {name!r}.")


def rule_positions(model: RuleModel, rule_ids: pl.Series) -> NDArray[np.int64]:
    return rule_ids.replace_strict(list(model.outcomes), range(model.n_rules)).to_numpy()


def infinite_truth(name: str) -> RulekitError:
    return RulekitError(f"Column {name!r} holds an infinite value. Remove those rows.")


def as_truth(series: pl.Series, target: Column) -> pl.Series:
    kind, series = kind_of(series.dtype), anonymous(series)
    if kind == target.kind == "text":
        return series.cast(pl.String)
    if series.dtype == target.dtype or (kind in NUMBER_KINDS and target.kind in NUMBER_KINDS):
        converted = series.cast(target.dtype, strict=False)
        if target.kind == "float" or converted.cast(series.dtype).equals(series):
            return converted
    raise RulekitError(
        f"Column {target.name!r} is {series.dtype} here, but the model predicts {target.dtype}. "
        "Convert it to that type."
    )


def _weights(frame: pl.DataFrame, name: str | None) -> Floats:
    if name is None:
        return np.ones(frame.height)
    if frame[name].dtype.is_numeric():
        weights = frame[name].cast(pl.Float64).to_numpy()
        if (weights >= 0).all() and 0 < weights.sum() < np.inf:
            return weights
    raise bad_weights(name)


def bad_weights(name: str) -> RulekitError:
    return RulekitError(
        f"The weights in {name!r} must be finite numbers, none missing or negative, not all zero."
    )


def class_totals(
    model: RuleModel, truth: pl.Series, positions: NDArray[np.int64], weights: Floats
) -> ClassTotals:
    name, truth = truth.name, anonymous(truth)
    found = truth.unique()
    if new := sorted(set(found) - set(model.classes)):
        if len(new) > MOST_NEW_CLASSES:
            raise RulekitError(f"Column {name!r} holds {len(new):,} unknown classes. Is it the target?")
        log.warning(f"The data holds {listed(new)} in {name!r}, which the model never predicts.")
    labels = (*model.classes, *new)
    code_of = {label: code for code, label in enumerate(labels)}
    codes = truth.replace_strict(found, [code_of[label] for label in found], return_dtype=pl.Int64).to_numpy()
    counts = _sums(positions * len(labels) + codes, weights, model.n_rules * len(labels))
    return ClassTotals(labels, counts.reshape(model.n_rules, len(labels)))


def _sums(groups: NDArray[np.int64], terms: Floats, n_groups: int) -> Floats:
    return np.bincount(groups, terms, n_groups).astype(np.float64)
