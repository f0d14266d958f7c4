"""Every row that two models could be given."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import listed, quietly
from rulekit.evaluation.diffing.axes import Axis, CategoryAxis, OrderedAxis
from rulekit.evaluation.diffing.schemas import shared_column
from rulekit.model.base import Model
from rulekit.model.conditions import Condition
from rulekit.model.rulemodel import RuleModel
from rulekit.model.sums import SumModel

Box = tuple[int, ...]  # a set of segments on each axis


class Space:
    def __init__(self, old: Model, new: Model) -> None:
        self.models = (old, new)
        tests: dict[str, list[Condition]] = defaultdict(list)
        for condition in dict.fromkeys([*_conditions(old), *_conditions(new)]):
            tests[condition.column].append(condition)
        self.axes: list[Axis] = []
        noted: dict[str | None, list[str]] = defaultdict(list)
        for name in {**old.inputs, **new.inputs}:
            column, note = shared_column(name, self.models)
            self.axes.append(
                OrderedAxis(column, self.models, tests[name])
                if column.ordered
                else CategoryAxis(column, self.models)
            )
            noted[note].append(name)
        self.notes = [note.format(listed(names)) for note, names in noted.items() if note]
        for one, other in itertools.product(old.inputs.keys() - new.inputs, new.inputs.keys() - old.inputs):
            if one.casefold() == other.casefold():  # SQL may not tell them apart
                self.notes.append(
                    f"{one!r} and {other!r} were taken as two columns. If not, spell them alike."
                )
        self.columns = {axis.column.name: axis.column for axis in self.axes}
        self.whole: Box = tuple(axis.all for axis in self.axes)
        self._positions = {name: position for position, name in enumerate(self.columns)}

    def box(self, side: int, conditions: Iterable[Condition]) -> Box:
        """The rows that meet some conditions of the old model (side 0) or the new one (side 1)."""
        masks = list(self.whole)
        for condition in conditions:
            position = self._positions[condition.column]
            masks[position] &= self.axes[position].meeting(side, condition)
        return tuple(masks)

    def rows(self, segments: Sequence[Sequence[int]] | NDArray[Any]) -> pl.DataFrame:
        """A row of examples for each choice of one segment on each axis."""
        if not self.axes:
            return pl.DataFrame(height=len(segments))
        by_axis = np.asarray(segments, np.int64).reshape(-1, len(self.axes)).T
        pairs = zip(self.axes, by_axis, strict=True)
        return pl.DataFrame({axis.column.name: axis.examples.gather(chosen) for axis, chosen in pairs})

    @quietly()
    def predict(self, model: Model, rows: pl.DataFrame) -> pl.Series:
        inputs = {
            name: self.axes[self._positions[name]].as_input(rows[name].alias(""), model)
            for name in model.inputs
        }
        return model.predict(pl.DataFrame(inputs) if inputs else rows)


def _conditions(model: Model) -> Iterable[Condition]:
    if isinstance(model, RuleModel):
        return (condition for rule in model.rule_list for condition in rule.conditions)
    assert isinstance(model, SumModel)
    return (condition for term in model.terms for condition in _conditions(term.model))
