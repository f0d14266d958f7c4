"""What newer data shows. It need not have the target, which often comes later."""

import os
from pathlib import Path

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.weights import row_weights
from rulekit.base.errors import RulekitError
from rulekit.evaluation import Evaluation, evaluate
from rulekit.evaluation.groups import rule_positions
from rulekit.evaluation.totals import CountOptions, Floats
from rulekit.model.columns import Column
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import Data, ReadOptions, read_columns, source_of
from rulekit.tables.labels import unseen_values
from rulekit.tables.plans import find_columns

_VALUES_LISTED = 8


@attrs.frozen
class Unseen:
    column: str
    n_rows: int
    n_values: int
    commonest: list[tuple[str, int]]


@attrs.frozen(eq=False)
class Newer:
    name: str | None  # of its file
    n_rows: int
    support: Floats  # by rule, over every row, with a target or without
    unseen: list[Unseen]
    evaluation: Evaluation | None
    residuals: tuple[Floats, Floats] | None  # with their weights


def read_newer(model: RuleModel, data: Data, counting: CountOptions, reading: ReadOptions) -> Newer:
    reading = reading.for_model(model)
    source = source_of(data, reading, [feature.name for feature in model.features])
    target, columns = counting.target or model.target.name, dict(model.inputs)
    if counting.weights:
        columns.setdefault(counting.weights, Column(counting.weights, "Float64"))
    try:
        find_columns(source, [target])
    except RulekitError:
        if counting.target:
            raise
    else:
        labels = tuple(label for label in model.classes if isinstance(label, str))
        columns.setdefault(target, attrs.evolve(model.target, name=target, categories=labels))
    frame = read_columns(source, columns.values(), reading)
    if not frame.height:
        raise RulekitError(f"There are no rows in {source.label}. Give some, or leave the data out.")
    weights = row_weights(frame, counting.weights) if counting.weights else np.ones(frame.height)
    positions = rule_positions(model, model.rule_ids(frame)).to_numpy()
    evaluation = residuals = None
    if target in columns and _has_values(frame[target]):
        evaluation = evaluate(model, frame, **attrs.asdict(counting))
        if not model.classes:
            errors = (frame[target].cast(pl.Float64) - model.predict(frame)).to_numpy()
            residuals = errors[~np.isnan(errors)], weights[~np.isnan(errors)]
    return Newer(
        name=Path(source.label).name if isinstance(data, str | os.PathLike) else None,
        n_rows=frame.height,
        support=np.bincount(positions, weights, model.n_rules).astype(float),
        unseen=_unseen(model, frame),
        evaluation=evaluation,
        residuals=residuals,
    )


def _has_values(series: pl.Series) -> bool:
    return (series.fill_nan(None) if series.dtype.is_float() else series).count() > 0


def _unseen(model: RuleModel, frame: pl.DataFrame) -> list[Unseen]:
    found = []
    for name, column in model.inputs.items():
        if len(values := unseen_values(column, frame[name])):
            tally = values.rename("value").value_counts().sort("count", "value", descending=[True, False])
            found.append(Unseen(name, len(values), tally.height, tally.head(_VALUES_LISTED).rows()))
    return found
