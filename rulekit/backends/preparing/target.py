"""The target: which task it sets, and its classes or numbers."""

from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.weights import class_position
from rulekit.base.errors import RulekitError
from rulekit.engine.binning import Codes, code_categories, code_distinct
from rulekit.engine.totals import Floats
from rulekit.model.base import Task, class_name
from rulekit.model.columns import NUMBER_KINDS, Column, Value, anonymous, kind_of

MAX_CLASSES = 1000  # every bin has a total for each
_INTEGER_CLASSES = 10  # integers with more distinct values than this are taken for a quantity
_FIRST_ROWS = 200  # these mostly show that a target is a quantity, which spares a pass over all
_LARGEST_NUMBER = 1e100  # so that sums of squares stay finite, and above zero
# Labels that tell which of two classes is the event.
_EVENTS = {"true": "false", "t": "f", "yes": "no", "y": "n", "1": "0", "1.0": "0.0", "是": "否"}


@attrs.frozen(eq=False)
class EncodedTarget:
    column: Column
    classes: tuple[Value, ...]
    values: Codes | Floats  # the position of each row's class, or its number
    least: float = 0  # of the numbers

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"


def read_target(series: pl.Series, task: Task | None, n_rows: int) -> EncodedTarget:
    """`series` has no missing values. It may be part of a longer column, if it has that column's extremes,
    and either all its distinct values or more than `MAX_CLASSES`."""
    column, series = Column.of(series.name, series.dtype), anonymous(series)
    if task == "classification" or not (
        task or _is_quantity(column, series.head(_FIRST_ROWS).to_list(), n_rows)
    ):
        codes = np.empty(len(series), np.uint16)
        labels = code_distinct(series, codes, as_text=series.dtype == pl.Categorical)
        values = series.head(MAX_CLASSES + 1).to_list() if labels is None else labels.to_list()
        if task or not (
            _is_quantity(column, values, n_rows) or (labels is None and column.kind in NUMBER_KINDS)
        ):
            return EncodedTarget(column, _checked_classes(column, values), codes - 1)
    return _quantity(column, series)


def read_rates(frame: pl.DataFrame, options: DataOptions) -> EncodedTarget:
    """The target for each unit of exposure."""
    assert options.exposure
    if options.task == "classification":
        raise RulekitError("An exposure makes the target a rate, which is regression. Leave out the task.")
    counts, exposures = (
        frame.get_column(name).cast(pl.Float64).to_numpy() for name in (options.target, options.exposure)
    )
    return _quantity(Column(options.target, "Float64"), pl.Series(counts / exposures))


def positive_class(named: Any, classes: tuple[Value, ...]) -> Value | None:
    """The class that the user named as the event, or else the one that reads as true, yes or 1."""
    if named is not None and not classes:
        raise RulekitError("`positive` names a class, so it is for classification. Drop it, or set the task.")
    if named is not None:
        return classes[class_position(named, classes)]
    if len(classes) == 2:
        for event, other in (classes, classes[::-1]):
            opposite = _EVENTS.get(class_name(event).strip().lower())
            if opposite == class_name(other).strip().lower() or (event, other) == (1, -1):
                return event
    return None


def class_positions(labels: pl.Series, series: pl.Series) -> Codes:
    positions = np.empty(len(series), np.uint16)
    code_categories(labels.cast(pl.String) if kind_of(labels.dtype) == "text" else labels, series, positions)
    return positions - 1


def _is_quantity(column: Column, values: list[Value], n_rows: int) -> bool:
    """Whether these values rule out that the target is a class."""
    distinct = set(values)
    if column.kind == "integer":
        return len(distinct) > max(2, min(_INTEGER_CLASSES, n_rows // 2))
    return column.kind in NUMBER_KINDS and not distinct <= {0, 1}


def _checked_classes(column: Column, labels: list[Value]) -> tuple[Value, ...]:
    if len(labels) > MAX_CLASSES:
        mend = "Group them into fewer classes" if column.kind == "text" else "Use task 'regression'"
        raise RulekitError(
            f"The target {column.name!r} has more than {MAX_CLASSES:,} distinct values, and the limit is "
            f"{MAX_CLASSES:,} classes. {mend}, or choose another target."
        )
    classes = tuple(labels)
    if len(set(classes)) < len(classes):
        raise RulekitError(f"Classes of {column.name!r} differ by under a microsecond. Round the times.")
    if not column.holds_all(classes):
        raise RulekitError(f"The target {column.name!r} has infinite values. Remove or replace them.")
    return classes


def _quantity(column: Column, series: pl.Series) -> EncodedTarget:
    if column.kind not in (*NUMBER_KINDS, "boolean"):
        raise RulekitError(
            f"Regression needs a numeric target, but {column.name!r} is {column.kind}. "
            "Convert it to numbers, or use task 'classification'."
        )
    numbers = series.cast(pl.Float64).to_numpy()
    least = float(numbers.min())
    largest = max(numbers.max(), -least)
    if 0 < largest < 1 / _LARGEST_NUMBER:
        raise RulekitError(
            f"The target {column.name!r} has no value beyond {1 / _LARGEST_NUMBER:g}. Rescale it."
        )
    if largest > _LARGEST_NUMBER:
        raise RulekitError(
            f"The target {column.name!r} has values that are infinite or beyond {_LARGEST_NUMBER:g}. "
            "Remove or rescale them."
        )
    return EncodedTarget(Column(column.name, "Float64"), (), numbers, least)
