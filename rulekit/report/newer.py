"""What newer data shows. It need not have the target, which often comes later."""

import os
from pathlib import Path

import attrs
import numpy as np
import polars as pl

from rulekit.backends import SourceOptions
from rulekit.backends.preparing.rows import answered
from rulekit.backends.preparing.weights import row_weights
from rulekit.base.errors import RulekitError
from rulekit.evaluation import Evaluation, IntervalOptions
from rulekit.evaluation.drift import Drift, DriftOptions, find_drift
from rulekit.evaluation.drift.counting import Counter, Measure
from rulekit.evaluation.drift.periods import training_support
from rulekit.evaluation.groups import Grouper
from rulekit.evaluation.measures import measure
from rulekit.evaluation.ranking import Ranking
from rulekit.evaluation.shares import Floats
from rulekit.evaluation.totals import count_rows
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import Data, ReadOptions, read_columns, source_of
from rulekit.tables.formats import Source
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
    n_known: int  # the rows that have an outcome
    drift: Drift | None  # None for a sum that has nothing to compare with
    evaluation: Evaluation | None = None
    ranking: Ranking | None = None
    residuals: tuple[Floats, Floats] | None = None  # with their weights

    @property
    def n_rows(self) -> int:
        return self.frame.height


def read_newer(grouper: Grouper, data: Data, watching: DriftOptions, reading: ReadOptions) -> Newer:
    model, counting = grouper.model, grouper.options
    counter = Counter(Measure(model, counting.target, watching.outcome), counting.weights)
    target, columns = grouper.target.name, grouper.columns
    given, reading = reading, reading.for_model(model)
    source = source_of(data, reading, [feature.name for feature in model.features])
    if not (counter.measure.is_of_target and (counting.target or _has_column(source, target))):
        columns = {name: columns[name] for name in columns if name in (*model.inputs, counting.weights)}
    frame = read_columns(source, columns.values(), reading)
    if not frame.height:
        raise RulekitError(f"There are no rows in {source.label}. Give some, or leave the data out.")
    weights = row_weights(frame, counting.weights) if counting.weights else np.ones(frame.height)
    if not weights.any():
        raise RulekitError(f"The weights in {counting.weights!r} are all zero. Give some rows a weight.")
    has_segments = isinstance(model, RuleModel) or watching.reference is not None or training_support(model)
    if not (has_segments or counter.measure.is_of_target):
        raise RulekitError("This model has no bands to measure an outcome in. Give a reference table too.")
    batches = counter.batches(source, SourceOptions(), given) if watching.outcome else [frame]
    drift = find_drift(counter, batches, watching, counting.stream, given) if has_segments else None
    n_answered = int(answered(frame[target]).sum()) if target in columns else 0
    newer = Newer(
        name=Path(source.label).name if isinstance(data, str | os.PathLike) else None,
        frame=frame,
        weights=weights,
        unseen=_unseen(model, frame),
        unchecked=[name for name, one in model.inputs.items() if one.kind == "text" and not one.categories],
        n_known=drift.known_rows if drift else n_answered,
        drift=drift,
    )
    if not n_answered:
        return newer
    totals = count_rows(model, frame, counting, ReadOptions())
    return attrs.evolve(
        newer,
        evaluation=measure(model, totals, IntervalOptions().level),
        ranking=totals.ranking,
        residuals=None if model.classes else _residuals(grouper, frame),
    )


def _has_column(source: Source, name: str) -> bool:
    try:
        find_columns(source, [name])
    except RulekitError:
        return False
    return True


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
