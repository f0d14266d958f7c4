"""Weights of rows, weights of classes, and the costs of mistakes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rulekit.backends.large import RowCounts
from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError, counted, log, unknown
from rulekit.engine.totals import Floats
from rulekit.model.base import class_name
from rulekit.model.columns import Value

HEAVIEST = 1e50  # so that weighted sums of squares stay finite
_LIGHTEST_MEAN = 1e-305  # its inverse is still finite


def row_weights(frame: pl.DataFrame, weights: Any, rows_before: int = 0) -> Floats:
    """The weights that the user named or gave, checked."""
    if isinstance(weights, str):
        check_weights_column(weights, frame.schema)
        numbers = frame.get_column(weights).cast(pl.Float64).to_numpy()
    else:
        try:
            numbers = np.asarray(weights, float)
        except (TypeError, ValueError):
            numbers = np.empty(0)
        if numbers.shape != (frame.height,):
            raise RulekitError(
                f"The weights must be numbers, one for each of the {counted(frame.height, 'row')}."
            )
    bad = np.flatnonzero(~((numbers >= 0) & (numbers <= HEAVIEST)))
    if len(bad):
        raise bad_weight(weights, numbers[bad[0]], f"row {rows_before + bad[0] + 1}")
    return numbers


def check_weights_column(name: str, schema: Mapping[str, pl.DataType], role: str = "weights") -> None:
    if name not in schema:
        raise unknown(f"{role} column", name, schema)
    if not (schema[name].is_numeric() or schema[name] == pl.Boolean):
        raise RulekitError(f"The {role} in {name!r} must be numbers, not {schema[name]}. Convert them.")


def check_exposure_column(target: str, exposure: str, schema: Mapping[str, pl.DataType]) -> None:
    if exposure == target:
        raise RulekitError(f"The target {target!r} cannot be its own exposure. Name another column.")
    check_weights_column(exposure, schema, "exposure")
    check_weights_column(target, schema, "counts")


def row_exposures(frame: pl.DataFrame, target: str, exposure: str, rows_before: int = 0) -> Floats:
    """The exposures, checked against the counts in the target. A row with no count has 0."""
    check_exposure_column(target, exposure, frame.schema)
    counts, exposures = (frame.get_column(name).cast(pl.Float64).to_numpy() for name in (target, exposure))
    exposures = np.where(np.isnan(counts), 0, exposures)
    in_range = (exposures >= 0) & (exposures <= HEAVIEST)
    bad = np.flatnonzero(~in_range | (counts < 0) | (counts > exposures * HEAVIEST))
    if len(bad):
        raise bad_exposure(
            target, exposure, (counts[bad[0]], exposures[bad[0]]), f"row {rows_before + bad[0] + 1}"
        )
    return exposures


def exposed(exposures: Floats, weights: Floats | None) -> Floats:
    """What each row weighs in a rate."""
    return exposures if weights is None else exposures * weights


def bad_exposure(
    target: str, exposure: str, values: tuple[float, float | None] | None = None, row: str = "a row"
) -> RulekitError:
    """`values` are the row's count and exposure, if they are known."""
    found = f"{row} is not so"
    if values:
        count, units = values
        amount = "a missing exposure" if units is None or math.isnan(units) else f"an exposure of {units:g}"
        found = f"{row} has a count of {count:g} and {amount}"
    return RulekitError(
        f"The counts in {target!r} and the exposure in {exposure!r} must be finite and not negative, "
        f"and a count above 0 needs an exposure above 0, but {found}. Mend or remove such rows."
    )


def bad_weight(weights: Any, number: float, row: str = "a row") -> RulekitError:
    what = f"The weights in {weights!r}" if isinstance(weights, str) else "The weights"
    found = "no weight" if math.isnan(number) else f"{number:g}"
    return RulekitError(
        f"{what} must be from 0 to {HEAVIEST:g}, but {row} has {found}. Mend or remove such rows."
    )


def scale_for(counts: RowCounts) -> float:
    """Weights that sum to 1, say, would leave no node heavy enough to split."""
    mean_weight = counts.weight / counts.n_usable
    if mean_weight >= 1:
        return 1
    if mean_weight < _LIGHTEST_MEAN:
        raise RulekitError(
            f"The weights average {mean_weight:.3g}, which is too little to scale. Multiply them."
        )
    log.warning(
        "Weights count as rows, but these average %.3g, so they were scaled to average 1.", mean_weight
    )
    return 1 / mean_weight


def class_steering(
    options: DataOptions, classes: tuple[Value, ...], counts: Floats
) -> tuple[Floats | None, Floats | None]:
    """The class weights to score with, and the cost of each prediction (column) for each class (row)."""
    if options.class_weights is None and options.costs is None:
        return None, None
    if not classes:
        raise RulekitError("Class weights and costs are for classification. Leave them out, or set the task.")
    weights = np.ones(len(classes))
    if isinstance(options.class_weights, Mapping):
        for label, weight in options.class_weights.items():
            weights[class_position(label, classes)] = weight
    elif options.class_weights == "balanced":
        weights = 1 / counts
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise RulekitError("Class weights must be finite and above zero.")
    costs = None
    if options.costs is not None and len(classes) > 1:
        costs = _cost_matrix(options.costs, classes) * weights[:, None]
        # What is at stake in getting each class wrong.
        weights = costs.sum(axis=1) - len(classes) * costs.diagonal()
    scale = counts.sum() / (counts * weights).sum()  # the table keeps its total weight
    return weights * scale, None if costs is None else costs * scale


def class_position(label: Any, classes: tuple[Value, ...]) -> int:
    """A class may be named by its value or, as on the command line, by its text."""
    names = [class_name(value) for value in classes]
    if label in classes:
        return classes.index(label)
    if class_name(label) in names:
        return names.index(class_name(label))
    raise unknown("class", label, names)


def _cost_matrix(given: Mapping[Any, Mapping[Any, float]], classes: tuple[Value, ...]) -> Floats:
    costs = 1 - np.eye(len(classes))
    for actual, row in given.items():
        for predicted, cost in row.items():
            costs[class_position(actual, classes), class_position(predicted, classes)] = cost
    excess = costs - costs.diagonal()[:, None]
    if not np.isfinite(costs).all() or (excess < 0).any() or (excess.sum(axis=1) <= 0).any():
        raise RulekitError("Costs must be finite, and a mistake must cost more than the right answer.")
    return costs
