"""One type for a column, or for the predictions, that two models may have typed differently."""

from collections.abc import Sequence
from typing import Any

import attrs
import polars as pl

from rulekit.base.errors import RulekitError, counted
from rulekit.model.base import Model
from rulekit.model.columns import NUMBER_KINDS, Column, anonymous, kind_of
from rulekit.model.rulemodel import RuleModel
from rulekit.model.spelling import spell_type


class TypeClash(RulekitError):
    """No value suits both models."""


def shared_column(name: str, models: Sequence[Model]) -> tuple[Column, str | None]:
    """The type whose values are all the possible ones. If that is an assumption, a note with {} for names."""
    testing = [model for model in models if name in model.inputs]
    # A test for missing alone suits any type, so SQL and rule text only guess one.
    typed = [model for model in testing if model.constants[name] or model.inputs[name].missing_codes]
    columns = [model.inputs[name] for model in typed or testing[:1]]
    kinds = {column.kind for column in columns}
    if kinds == {"text"}:
        categories = dict.fromkeys(value for column in columns for value in column.categories)
        return Column(name, "String", categories=tuple(categories)), None
    if "boolean" in kinds and kinds <= {"boolean", *NUMBER_KINDS}:
        note = "TRUE was taken as 1 and FALSE as 0 in {}, where one model has numbers."
        return Column(name, "Boolean"), note if len(kinds) > 1 else None
    if kinds <= {"date", "datetime"} and len({column.time_zone is None for column in columns}) == 1:
        finest = max(columns, key=lambda column: [None, "ms", "us", "ns"].index(_unit(column)))
        return attrs.evolve(finest, missing_codes=()), None
    if not kinds <= set(NUMBER_KINDS):
        raise TypeClash(
            f"Column {name!r} is {spell_type(columns[0])} in the old model and {spell_type(columns[1])} in "
            "the new one, so no row suits both. Give it one type, or compare them on a text file of data."
        )
    # In SQL and rule text, any number looks like a float. A model that has counted rows knows better.
    floats = [model for model in typed if model.inputs[name].kind == "float"]
    if kinds == {"float"} or any(map(_has_met_data, floats)):
        return Column(name, "Float64"), None
    exact = max((column for column in columns if column.kind != "float"), key=lambda one: one.scale or 0)
    values = f"numbers of {counted(exact.scale, 'decimal place')}" if exact.scale else "whole numbers"
    note = f"Only {values} count as possible in {{}}, as one model has it."
    if exact.kind == "decimal":
        return Column(name, "Decimal", precision=38, scale=exact.scale), note if floats else None
    constants: list[Any] = [value for model in typed for value in model.constants[name]]
    largest = max((abs(value) for value in constants if type(value) is int), default=0)
    width = "Int64" if largest < 2**63 - 1 else "Int128" if largest < 2**127 else "UInt128"
    return Column(name, width), note if floats else None


def comparable(old: pl.Series, new: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Predictions in one type, so that 1, 1.0, TRUE and "1" are one answer."""
    pair = [anonymous(old), anonymous(new)]
    kinds = {kind_of(series.dtype) for series in pair}
    if old.dtype != new.dtype or kinds == {"text"}:
        if kinds <= {"boolean", "integer"}:
            pair = [series.cast(pl.Int128) for series in pair]
        elif kinds <= {"boolean", *NUMBER_KINDS}:
            pair = [_as_float(series) for series in pair]
        elif kinds <= {"date", "datetime"}:
            pair = [_as_text(_as_moment(series)) for series in pair]
        else:
            pair = [_as_text(series) for series in pair]
    return pair[0].alias("old"), pair[1].alias("new")


def differ(old: Any, new: Any, tolerance: float) -> Any:
    """For two predictions, or two series of them, that are `comparable`."""
    is_float = old.dtype.is_float() if isinstance(old, pl.Series) else isinstance(old, float)
    return (old != new) & (abs(old - new) > tolerance) if is_float and tolerance else old != new


def _as_float(series: pl.Series) -> pl.Series:
    """Through its digits, a narrow float or a decimal becomes the number that was written."""
    return (series if series.dtype in (pl.Boolean, pl.Float64) else series.cast(pl.String)).cast(pl.Float64)


def _as_moment(series: pl.Series) -> pl.Series:
    return series.cast(pl.Datetime("us", "UTC" if getattr(series.dtype, "time_zone", None) else None))


def _as_text(series: pl.Series) -> pl.Series:
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def _unit(column: Column) -> str | None:
    return (column.time_unit or "us") if column.kind == "datetime" else None


def _has_met_data(model: Model) -> bool:
    return not isinstance(model, RuleModel) or any(o.support is not None for o in model.outcomes.values())
