"""Check that a model's parts agree, so that a damaged file never gives a wrong answer."""

from collections.abc import Collection, Iterable

import numpy as np

from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, Interval
from rulekit.model.rule import Outcome
from rulekit.model.splits import Split, ThresholdSplit


def check_target(target: Column, classes: tuple[Value, ...], positive: Value | None) -> None:
    if len(set(classes)) < len(classes):
        raise ValueError("a class is listed twice")
    if not target.holds_all(classes):
        raise ValueError(f"a class is not a value of {target.name!r}")
    if positive is not None and not (target.holds(positive) and positive in classes):
        raise ValueError(f"the positive class is not a class of {target.name!r}")


def check_features(features: tuple[Column, ...], tests: Iterable[Condition | Split]) -> None:
    columns = {column.name: column for column in features}
    if len(columns) < len(features):
        raise ValueError("a feature is listed twice")
    for column in features:
        if column.missing_codes and not (column.ordered and column.holds_all(column.missing_codes)):
            raise ValueError(f"a missing code of {column.name!r} is not a number or date of its type")
    constants: dict[str, list[Value]] = {name: [] for name in columns}
    unordered = {column.name for column in features if not column.ordered}
    for test in tests:
        if test.column not in columns:
            raise ValueError(f"{test.column!r} is tested but is not a feature")
        if test.column in unordered and isinstance(test, Interval | ThresholdSplit):
            raise ValueError(f"{test.column!r} has no order, so it cannot have a threshold")
        constants[test.column] += test.constants
    for name, values in constants.items():
        if not columns[name].holds_all(values):
            raise ValueError(f"a test on {name!r} has a value that is not {columns[name].kind}")


def check_outcomes(outcomes: Collection[Outcome], target: Column, classes: tuple[Value, ...]) -> None:
    predictions, labels = [outcome.prediction for outcome in outcomes], set(classes)
    predicted = target if labels else Column("", "Float64")
    if not predicted.holds_all(predictions) or (labels and not labels.issuperset(predictions)):
        raise ValueError(f"a rule predicts something that is not a value of {target.name!r}")
    if any(len(o.counts) != (0 if o.support is None else len(labels)) for o in outcomes):
        raise ValueError("a rule does not have one count for each class")
    check_counts([n for o in outcomes for n in (o.support or 0, o.spread or 0, *o.counts)])


def check_counts(counts: list[float]) -> None:
    numbers = np.array(counts, float)
    if not ((numbers >= 0) & (numbers < np.inf)).all():
        raise ValueError("a count is negative or not finite")
