"""A table of real rows, with what the teacher says of each."""

from typing import Any, Self

import attrs
import numpy as np
import polars as pl

from rulekit.backends import SourceOptions, locate
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.rows import answered
from rulekit.backends.preparing.weights import row_weights
from rulekit.base.errors import RulekitError, unknown
from rulekit.engine.totals import Floats, Ints
from rulekit.model.base import Model
from rulekit.tables import Data, ReadOptions, Table, is_lazy, read_columns, read_table, source_of
from rulekit.workflows.distilling.measuring import Fidelity, measured, true_values
from rulekit.workflows.distilling.rows import Rows, taken
from rulekit.workflows.distilling.teachers import Teacher, scored_class, teacher_of


@attrs.frozen(eq=False)
class AnsweredTable:
    table: Table
    rows: Rows
    teacher: Teacher
    weights: Floats  # scaled to average at least 1, as in a fit
    truth: Floats | None  # see `true_values`
    ranks_only: bool  # the teacher gives scores, such as points, for a target of two classes

    @classmethod
    def of(
        cls,
        teacher: Any,
        data: Data,
        options: DataOptions,
        reading: ReadOptions,
        source: SourceOptions,
        needs_target: bool,
    ) -> Self:
        with locate(data, attrs.evolve(source, stream=False), reading) as found:
            table = _read(found, reading, teacher)
        frame = table.frame
        if not frame.height:
            raise RulekitError("The table has no rows. Give it some to learn from.")
        if needs_target and options.target not in frame.columns:
            raise unknown("target column", options.target, frame.columns)
        actual = frame.get_column(options.target) if options.target in frame.columns else None
        weights = np.ones(frame.height) if options.weights is None else row_weights(frame, options.weights)
        if not weights.any():
            raise RulekitError("The weights are all zero. Give some rows one above zero.")
        rows = Rows(frame, data if found is data and not is_lazy(data) else None)
        asked = teacher_of(teacher, rows, options, actual)
        ranks_only = (
            actual is not None
            and not asked.answers.classes
            and actual.filter(answered(actual)).n_unique() == 2
        )
        if actual is not None and ranks_only:
            actual = pl.select(
                pl.when(answered(actual)).then(actual == scored_class(asked.answers.values, actual))
            ).to_series()
        truth = None if actual is None else true_values(actual, asked.answers)
        return cls(table, rows, asked, weights / min(weights[weights > 0].mean(), 1), truth, ranks_only)

    @property
    def usable(self) -> Ints:
        """The rows that weigh something."""
        return np.flatnonzero(self.weights)

    def fidelity(self, model: Model, rows: Ints) -> Fidelity:
        truth = None if self.truth is None else self.truth[rows]
        frame, answers = taken(self.table.frame, rows), self.teacher.answers.at(rows)
        return measured(model, frame, answers, self.weights[rows], truth, rows)


def _read(data: Data, reading: ReadOptions, teacher: Any) -> Table:
    """A rulekit teacher's columns are read from a file as they would be for its predictions."""
    if not (isinstance(teacher, Model) and teacher.inputs and is_lazy(data)):
        return read_table(data, reading)
    source = source_of(data, reading.for_model(teacher))
    inputs: pl.DataFrame = read_columns(source, teacher.inputs.values(), reading.for_model(teacher))
    table = read_table(source, reading, lambda name: name not in teacher.inputs)
    return attrs.evolve(table, frame=table.frame.with_columns(inputs.get_columns()))
