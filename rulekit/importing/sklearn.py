"""Import a fitted scikit-learn tree, so that it gives scikit-learn's answer on every row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError, absent_column, counted
from rulekit.model.columns import Column, Value, kind_of
from rulekit.model.rule import Outcome
from rulekit.model.splits import CategorySplit, MissingSplit, Split, ThresholdSplit
from rulekit.model.tree import Node, Tree
from rulekit.tables import Data, read_table

_TAKEN = ("DecisionTreeClassifier", "DecisionTreeRegressor")
_WHOLE = 1e-12  # a share times a weight is this close to the whole count that it came from


def from_sklearn(
    estimator: Any,
    feature_names: Sequence[str] | None = None,
    *,
    target: str = "target",
    like: Data | None = None,
) -> Tree:
    """Features are floats, except those that are integers or booleans in the table `like`."""
    _check(estimator)
    features = _features(estimator, feature_names, like)
    fitted = estimator.tree_
    labels = pl.Series(target, estimator.classes_.tolist() if hasattr(estimator, "classes_") else [])
    classes = tuple(labels)

    order, pending = [], [0]
    sides = list(zip(fitted.children_left.tolist(), fitted.children_right.tolist(), strict=True))
    while pending:
        order.append(pending.pop())
        pending += [child for child in reversed(sides[order[-1]]) if child >= 0]
    position = {node: at for at, node in enumerate(order)}
    tests = list(zip(fitted.feature, _widened(fitted.threshold), fitted.missing_go_to_left, strict=True))

    def split(node: int) -> Split:
        feature, threshold, missing_goes_left = tests[node]
        return _split(features[feature], threshold, 0 if missing_goes_left else 1)

    try:
        outcomes = _outcomes(estimator, classes)
        nodes = tuple(
            Node(outcomes[node], split(node), tuple(position[child] for child in sides[node]))
            if sides[node][0] >= 0
            else Node(outcomes[node])
            for node in order
        )
        column = Column.of(target, labels.dtype) if classes else Column(target, "Float64")
        return Tree(target=column, classes=classes, features=features, method="scikit-learn", nodes=nodes)
    except ValueError as error:
        raise RulekitError(f"Cannot import this {type(estimator).__name__}: {error}.") from error


def _check(estimator: Any) -> None:
    # Not a subclass either, which may predict in another way.
    kind = type(estimator)
    if kind.__name__ not in _TAKEN or not kind.__module__.startswith("sklearn."):
        raise RulekitError(f"{kind.__name__} cannot be imported. Give a fitted {' or '.join(_TAKEN)}.")
    if not hasattr(estimator, "tree_"):
        raise RulekitError(f"This {kind.__name__} is not fitted. Call its `fit` first.")
    if estimator.n_outputs_ > 1:
        raise RulekitError(f"This {kind.__name__} has several outputs. Fit one tree for each.")
    if np.any(getattr(estimator, "is_categorical_", False)):  # the option may be set, and select no column
        raise RulekitError(
            f"This {kind.__name__} has categorical features. Fit with rulekit, or encode them."
        )


def _features(estimator: Any, given: Sequence[str] | None, like: Data | None) -> tuple[Column, ...]:
    count = estimator.n_features_in_
    names = getattr(estimator, "feature_names_in_", [f"x{at}" for at in range(count)])
    names = [str(name) for name in (names if given is None else given)]
    if len(names) != count or len(set(names)) < count:
        raise RulekitError(
            f"The tree has {counted(count, 'feature')}. Give that many distinct feature_names."
        )
    schema = dict.fromkeys(names, pl.Float64()) if like is None else read_table(like).frame.schema
    for name in names:
        if name not in schema:
            raise absent_column(name, schema)
    whole = [name for name in names if kind_of(schema[name]) in ("integer", "boolean")]
    return tuple(Column.of(name, schema[name] if name in whole else pl.Float64()) for name in names)


def _widened(thresholds: Any) -> list[float]:
    """scikit-learn rounds a value to 32 bits first. For each threshold, the last double that then passes."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    last: list[float] = np.where(
        middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf)
    ).tolist()
    return last


def _split(column: Column, threshold: float, missing: int) -> Split:
    if math.isinf(threshold):  # how scikit-learn parts the missing values from all others
        return MissingSplit(column.name)
    if column.kind == "boolean":
        if not 0 <= threshold < 1:
            raise ValueError(f"{column.name!r} did not hold booleans when it was fitted")
        return CategorySplit(column.name, ((False,), (True,)), missing, missing)
    return ThresholdSplit(
        column.name, math.floor(threshold) if column.kind == "integer" else threshold, missing
    )


def _outcomes(estimator: Any, classes: tuple[Value, ...]) -> list[Outcome]:
    fitted = estimator.tree_
    values, weights = fitted.value[:, 0], fitted.weighted_n_node_samples
    if not classes:
        has_variance = estimator.criterion in ("squared_error", "friedman_mse")
        spreads = np.sqrt(fitted.impurity.clip(0)).tolist() if has_variance else [None] * len(weights)
        rows = zip(values[:, 0].tolist(), weights.tolist(), spreads, strict=True)
        return [Outcome(mean, weight, spread=spread) for mean, weight, spread in rows]
    counts = values * weights[:, None]
    counts = np.where(np.isclose(counts, counts.round(), rtol=_WHOLE, atol=0), counts.round(), counts)
    leaves = zip(values.argmax(axis=1).tolist(), weights.tolist(), counts.tolist(), strict=True)
    return [Outcome(classes[best], weight, tuple(row)) for best, weight, row in leaves]
