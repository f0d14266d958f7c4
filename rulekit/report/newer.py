"""What newer data shows. It need not have the target, which often comes later."""

import os
from pathlib import Path

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.rows import answered
from rulekit.backends.preparing.weights import row_weights
from rulekit.base.errors import RulekitError
from rulekit.evaluation import Evaluation, IntervalOptions
from rulekit.evaluation.groups import Grouper
from rulekit.evaluation.measures import measure
from rulekit.evaluation.ranking import Ranking
from rulekit.evaluation.shares import Floats
from rulekit.evaluation.totals import count_rows
from rulekit.model.base import Model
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
    frame: pl.DataFrame  # every row, with a target or without
    weights: Floats
    unseen: list[Unseen]
    unchecked: list[str]  # the text columns in which a new category cannot be told from an old one
    evaluation: Evaluation | None = None
    ranking: Ranking | None = None
    residuals: tuple[Floats, Floats] | None = None  # with their weights

    @property
    def n_rows(self) -> int:
        return self.frame.height


def read_newer(grouper: Grouper, data: Data, reading: ReadOptions) -> Newer:
    model, counting, target, columns = grouper.model, grouper.options, grouper.target.name, grouper.columns
    reading = reading.for_model(model)
    source = source_of(data, reading, [feature.name for feature in model.features])
    try:
        find_columns(source, [target])
    except RulekitError:
        if counting.target:
            raise
        columns = {name: columns[name] for name in columns if name in (*model.inputs, counting.weights)}
    frame = read_columns(source, columns.values(), reading)
    if not frame.height:
        raise RulekitError(f"There are no rows in {source.label}. Give some, or leave the data out.")
    weights = row_weights(frame, counting.weights) if counting.weights else np.ones(frame.height)
    if not weights.any():
        raise RulekitError(f"The weights in {counting.weights!r} are all zero. Give some rows a weight.")
    newer = Newer(
        name=Path(source.label).name if isinstance(data, str | os.PathLike) else None,
        frame=frame,
        weights=weights,
        unseen=_unseen(model, frame),
        unchecked=[name for name, one in model.inputs.items() if one.kind == "text" and not one.categories],
    )
    if target not in columns or not answered(frame[target]).any():
        return newer
    totals = count_rows(model, frame, counting, ReadOptions())
    return attrs.evolve(
        newer,
        evaluation=measure(model, totals, IntervalOptions().level),
        ranking=totals.ranking,
        residuals=None if model.classes else _residuals(grouper, frame),
    )


def _residuals(grouper: Grouper, frame: pl.DataFrame) -> tuple[Floats, Floats]:
    rows = grouper.of_frame(frame)
    errors = (rows["error"] / rows["exposure"]).to_numpy()
    return errors[np.isfinite(errors)], rows["weight"].to_numpy()[np.isfinite(errors)]


def _unseen(model: Model, frame: pl.DataFrame) -> list[Unseen]:
    found = []
    for name, column in model.inputs.items():
        if len(values := unseen_values(column, frame[name])):
            tally = values.rename("value").value_counts().sort("count", "value", descending=[True, False])
            found.append(Unseen(name, len(values), tally.height, tally.head(_VALUES_LISTED).rows()))
    return found
