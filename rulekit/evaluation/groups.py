"""The only part of an evaluation that touches rows, in memory, in a stream or in a database.

All three give a frame of groups, with the columns below. In memory each row is a group. Rows of a group
are alike in the first three, and the rest are sums over them.

    key          the position of the rule; or the model's sum; or, of several sums, the event's log odds
    predicted    for a sum with classes: the position of the predicted class
    truth        the true class, or 0 in regression; null where there is no answer
    rows, weight
    value        the weighted amounts, if there are any
    log_loss     for several sums, since no one key tells all their probabilities
    exposure, error, absolute_error, squared_error      in regression, each times the weight
    bad_weights, bad_values, bad_exposures              the numbers of rows that cannot be used
"""

import functools
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.backends import SourceOptions
from rulekit.backends.preparing.weights import class_position
from rulekit.base.errors import RulekitError, absent_column
from rulekit.base.options import option
from rulekit.model.base import Model
from rulekit.model.columns import NUMBER_KINDS, Column, Value, anonymous, kind_of
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.model.sums import SumModel

MOST_NEW_CLASSES = 1000  # with more, the column is hardly the target
LEAST_PROBABILITY = float(np.finfo(float).eps)  # keeps logarithms finite, as in scikit-learn
USE_OUTCOME = "To measure decisions against what happened, use --outcome COLUMN=VALUE."
# Off memory, sums of floats are rounded to one of so many steps. That moves an AUC by about a millionth.
_STEPS = 2**18


@attrs.frozen
class RowOptions(SourceOptions):
    weights: str | None = option(None, help="A column that says how many rows each row stands for.")
    value: str | None = option(
        None, help="A column of amounts, such as a loss, to show how much of the events' amount is caught."
    )


@attrs.frozen
class CountOptions(RowOptions):
    target: str | None = option(
        None, help="The column of true answers, if not the one that the model predicts."
    )
    positive: str | Any = option(None, help="The class that is the event. By default, the model's.")


@attrs.frozen(slots=False)
class Grouper:
    model: Model
    options: CountOptions

    def __attrs_post_init__(self) -> None:
        if not self.model.classes and (self.options.value or self.options.positive is not None):
            raise RulekitError("`value` and `positive` are about a class, but this model predicts a number.")
        if self.options.value and self.event is None:
            raise RulekitError("`value` is the amount of an event. Say which class that is: set positive.")

    @functools.cached_property
    def event(self) -> int | None:
        """The position of the class that is ranked. Of many classes, none is unless one was named."""
        model, named = self.model, self.options.positive
        if named is not None:
            return class_position(named, model.classes)
        if model.positive is None and not 0 < len(model.classes) <= 2:
            return None
        return model.classes.index(model.event)

    @property
    def target(self) -> Column:
        model, name = self.model, self.options.target or self.model.target.name
        if not model.classes:
            return Column(name, "Float64")
        if model.target.kind == "text":  # never an Enum, since new data may hold new classes
            return Column(name, "String", categories=tuple(map(str, model.classes)))
        return attrs.evolve(model.target, name=name)

    @property
    def columns(self) -> dict[str, Column]:
        """All that are read."""
        names = filter(None, (self.options.weights, self.options.value, self.model.exposure))
        numbers = [Column(name, "Float64") for name in names]
        return {column.name: column for column in (*numbers, self.target, *self.model.inputs.values())}

    @functools.cached_property
    def step(self) -> float | None:
        """What keys are rounded to off memory, or None if they are whole numbers."""
        model = self.model
        if not isinstance(model, SumModel) or isinstance(model, Scorecard):
            return None
        if len(model.base) > 1:
            return float(-2 * np.log(LEAST_PROBABILITY) / _STEPS)
        return float(sum(np.ptp(rule_predictions(term.model)) for term in model.terms) / _STEPS) or None

    def of_batches(self, batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
        merged: list[pl.DataFrame] = []
        for batch in batches:
            groups = self.of_frame(batch)
            if self.step:
                groups = groups.with_columns((pl.col("key") / self.step).round() * self.step)
            groups = pl.concat([*merged, groups], how="diagonal")
            keys = {"key", "predicted", "truth"}.intersection(groups.columns)
            merged = [groups.group_by(sorted(keys), maintain_order=True).sum()]
            if merged[0]["truth"].n_unique() > len(self.model.classes) + MOST_NEW_CLASSES + 1:
                break  # which the totals will refuse
        return merged[0]

    def of_frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """It also checks that the columns suit the model."""
        for name in self.columns:
            if name not in frame.columns:
                raise absent_column(name, frame.columns)
        truth = self.as_truth(frame[self.target.name])
        rows = pl.DataFrame({"truth": truth, **self._answers(frame, truth)})
        roles = {"weight": self.options.weights, "value": self.options.value, "exposure": self.model.exposure}
        numbers = {role: as_numbers(frame[name], name, role) for role, name in roles.items() if name}
        rows = rows.with_columns(rows=pl.lit(1, pl.Int64), weight=1.0).with_columns(**numbers)
        weight, value, sums = pl.col("weight"), pl.col("value").fill_null(0), {}
        if self.options.weights:
            sums["bad_weights"] = _unless(is_amount(weight))
        if self.options.value:
            sums |= {"value": weight * value, "bad_values": _unless(is_amount(value))}
        if "log_loss" in rows.columns:
            sums["log_loss"] = weight * pl.col("log_loss")
        if self.model.classes:
            return rows.with_columns(**sums)
        return rows.with_columns(**sums, **self._errors()).drop("prediction")

    def as_truth(self, series: pl.Series) -> pl.Series:
        """In the target's type, and null where there is no answer."""
        series, target = anonymous(series), self.target
        if series.dtype == pl.Boolean and not self.model.classes:  # a fit takes these as numbers
            series = series.cast(pl.Float64)
        if series.dtype.is_float():
            series = series.fill_nan(None)
        kind = kind_of(series.dtype)
        if kind == target.kind == "text":
            return series.cast(pl.String)
        if series.dtype in (target.dtype, pl.Null) or (kind in NUMBER_KINDS and target.kind in NUMBER_KINDS):
            converted = series.cast(target.dtype, strict=False)
            if target.kind == "float" or kind is None or converted.cast(series.dtype).equals(series):
                return converted
        raise RulekitError(
            f"Column {target.name!r} is {series.dtype} here, but the model predicts {target.dtype}. "
            f"Convert it to that type. {USE_OUTCOME}"
        )

    def _answers(self, frame: pl.DataFrame, truth: pl.Series) -> dict[str, Any]:
        """What the model says of each row."""
        model = self.model
        if isinstance(model, RuleModel):
            key = rule_positions(model, model.rule_ids(frame))
            if model.classes:
                return {"key": key}
            return {"key": key, "prediction": rule_predictions(model)[key.to_numpy()]}
        assert isinstance(model, SumModel)
        sums = model.sums(frame).to_numpy().T
        predictions = anonymous(model.predictions_of(sums))
        if not model.classes:
            return {"key": sums[0], "prediction": predictions}
        predicted = class_positions(predictions, model.classes)
        if len(sums) == 1:
            return {"key": sums[0], "predicted": predicted}
        shares = model.link.apply(sums)
        true = class_positions(truth, model.classes)
        of_truth = np.where(true < 0, 0, shares[true, np.arange(len(true))])
        of_event = np.full(len(true), 0.5) if self.event is None else shares[self.event]
        return {
            "key": _log(of_event) - _log(1 - of_event),
            "predicted": predicted,
            "log_loss": -_log(of_truth),
        }

    def _errors(self) -> dict[str, pl.Expr]:
        """With an exposure, the truth is a rate, and it counts for as much as was exposed."""
        truth, mass, sums = pl.col("truth"), pl.col("weight"), {}
        error = truth - pl.col("prediction")
        if self.model.exposure:
            exposure = pl.col("exposure")
            usable = is_amount(exposure) & (truth >= 0) & ((exposure > 0) | (truth == 0))
            sums["bad_exposures"] = _unless(usable)
            error = pl.when(exposure > 0).then(truth / exposure - pl.col("prediction")).otherwise(0)
            mass = mass * exposure
        return sums | {
            "truth": pl.when(truth.is_not_null()).then(0.0),
            "exposure": mass,
            "error": mass * error,
            "absolute_error": mass * error.abs(),
            "squared_error": mass * error**2,
        }


def rule_positions(model: RuleModel, rule_ids: pl.Series) -> pl.Series:
    return rule_ids.replace_strict(list(model.outcomes), range(model.n_rules), return_dtype=pl.Int64)


def rule_predictions(model: RuleModel) -> Any:
    return np.array([outcome.prediction for outcome in model.outcomes.values()], float)


def class_positions(values: pl.Series, classes: tuple[Value, ...], found: pl.Series | None = None) -> Any:
    """The position of each value among the classes, or -1. `found` are the distinct values, if known."""
    if kind_of(values.dtype) == "text":
        values = values.cast(pl.String)
    found = values.unique() if found is None else found
    position_of = {label: position for position, label in enumerate(classes)}
    positions = pl.Series([position_of.get(label, -1) for label in found], dtype=pl.Int64)
    return values.replace_strict(found, positions, return_dtype=pl.Int64).cast(pl.Int64).to_numpy()


def bad_weights(name: str) -> RulekitError:
    return RulekitError(
        f"The weights in {name!r} must be finite numbers, none missing or negative, not all zero."
    )


def bad_values(name: str) -> RulekitError:
    return RulekitError(f"The values in {name!r} must be finite and not negative. Mend such rows.")


def as_numbers(series: pl.Series, name: str, role: str) -> pl.Series:
    series = anonymous(series)
    if not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        raise RulekitError(f"The {role}s in {name!r} must be numbers, not {series.dtype}. Convert them.")
    return series.cast(pl.Float64).fill_nan(None)


def is_amount(number: pl.Expr) -> pl.Expr:
    return number.is_between(0, np.inf, closed="left")


def _unless(usable: pl.Expr) -> pl.Expr:
    return usable.not_().fill_null(True).cast(pl.Int64)


def _log(probabilities: Any) -> Any:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))
