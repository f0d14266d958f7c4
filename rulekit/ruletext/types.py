"""Give columns their types, and turn written values and tests into those of a model."""

import math
import re
import typing
from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import attrs
import polars as pl

from rulekit.base.errors import unknown
from rulekit.model.columns import EXACT_IN_A_FLOAT, Column, Value
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, OneOf, one_of
from rulekit.model.spelling import spell_name, spell_type
from rulekit.ruletext.condition_syntax import ParsedTest
from rulekit.ruletext.syntax import Declaration
from rulekit.ruletext.tokens import Token

_TYPES: dict[str, str] = {
    name.upper(): name for name in typing.cast(typing.Any, attrs.fields(Column).type.validator).options
}
_MAX_DIGITS = 39  # those of the widest integer and decimal types
_LEADING_ZERO = re.compile("0[0-9]")  # as in 01067, or in the list (1,000, 2,000)
_EXAMPLES = {
    "float": "a finite number, such as 2.5",
    "integer": "a whole number",
    "decimal": "a number, such as 2.50",
    "text": "text in double quotes",
    "boolean": "TRUE or FALSE",
    "date": "a date, such as 2024-01-31",
    "datetime": "a time, such as 2024-01-31T09:30:00",
}


def declared_column(declaration: Declaration) -> Column:
    written, arguments = declaration.type, [token.text for token in declaration.arguments]
    if written.key not in _TYPES:
        raise written.error(str(unknown("type", written.text, _TYPES.values())))
    column = Column(declaration.name.text, _TYPES[written.key])
    if column.kind == "text":
        return attrs.evolve(column, categories=tuple(dict.fromkeys(arguments)))
    try:
        if column.kind == "decimal":
            precision, scale = map(int, arguments)
            column = attrs.evolve(column, precision=precision, scale=scale)
        elif column.kind == "datetime":
            unit, zone = arguments if len(arguments) > 1 else (*(arguments or ["us"]), None)
            column = attrs.evolve(column, time_unit=typing.cast(typing.Any, unit), time_zone=zone)
        elif arguments:
            raise ValueError(arguments)
        pl.Series(dtype=column.dtype)
    except (ValueError, ArithmeticError, pl.exceptions.PolarsError):
        raise written.error(
            'this type is not valid. Types look like Int64, Decimal(10, 2) or Datetime("us", "UTC").'
        ) from None
    return column


def inferred_column(name: Token, values: Sequence[Token], whole: bool = False) -> Column:
    """The type that written values imply. A threshold of 30 does not show that a column is `whole`."""
    if not values:
        raise name.error(
            f"nothing shows the type of {name.shown}. "
            f"Add a line such as COLUMNS {spell_name(name.text)} Float64."
        )
    if values[0].kind == "number":
        integers = all(token.text.lstrip("-+").isdigit() for token in values)
        beyond_floats = integers and any(
            Decimal(token.text).copy_abs() > EXACT_IN_A_FLOAT for token in values
        )
        return Column(name.text, "Int64" if (whole and integers) or beyond_floats else "Float64")
    if values[0].kind != "date":
        return Column(name.text, "Boolean" if values[0].kind == "keyword" else "String")
    times = [token.text[len("2024-01-31") :] for token in values]
    if not any(times):
        return Column(name.text, "Date")
    zoned = any(sign in time for time in times for sign in "Z+-")
    return Column(name.text, "Datetime", time_unit="us", time_zone="UTC" if zoned else None)


def read_value(token: Token, column: Column, rounded_down: bool = False) -> Value:
    if token.kind == "number" and _LEADING_ZERO.match(token.text):
        raise token.error(
            f"{token.shown} starts with a zero. Put a code in quotes, and write a number with no separators."
        )
    try:
        value = _converted(token, column, rounded_down)
    except (ValueError, ArithmeticError, LookupError):
        value = None
    if value is None or not column.holds(value):
        raise token.error(
            f"{column.name!r} is {spell_type(column)}, so {token.shown} cannot be one of its values. "
            f"Write {_EXAMPLES[column.kind]}."
        )
    return value


def read_label(token: Token, target: Column) -> Value:
    """A class, which predictions must be able to hold in the target's own type."""
    value = read_value(token, target)
    if pl.Series([value], dtype=target.dtype, strict=False).null_count():
        raise token.error(f"{token.shown} does not fit the target's type. Widen the type after TARGET.")
    return value


def read_condition(test: ParsedTest, column: Column) -> Condition:
    if test.unseen and (test.negated or not column.categories):
        raise test.name.error(
            f"'or unseen' needs = or IN, and the seen categories: "
            f'COLUMNS {spell_name(column.name)} String("a", "b"). Or use NOT IN.'
        )
    if test.bounds:
        if not column.ordered:
            raise test.name.error(
                f"{column.name!r} is {column.type}, which has no order. "
                "Use = or IN, or compare it with a number or a date that is not in quotes."
            )
        bounds = {operator[0]: _bound(operator, token, column) for operator, token in test.bounds.items()}
        return Interval(column.name, bounds.get(">"), bounds.get("<"), test.missing)
    if not test.members:
        return IsMissing(column.name, test.missing)
    values = {read_value(token, column) for token in test.members}
    if not test.unseen:
        return OneOf(column.name, tuple(sorted(values)), test.negated, test.missing)
    condition = one_of(column.name, sorted(set(column.categories) - values), True, test.missing)
    if condition is None:
        raise test.name.error("every row passes this test. Remove it.")
    return condition


def _bound(operator: str, token: Token, column: Column) -> Bound:
    value = read_value(token, column, rounded_down=True)
    if column.kind == "integer" and value != Decimal(token.text):
        return Bound(value, inclusive=operator[0] == "<")  # between two whole numbers, so equality is moot
    return Bound(value, inclusive="=" in operator)


def _converted(token: Token, column: Column, rounded_down: bool) -> Value | None:
    kind, text = column.kind, token.text
    if kind == "text":
        return text if token.kind in ("quoted", "word") else None
    if kind == "boolean":
        return {"TRUE": True, "FALSE": False}[token.key]
    if kind == "date":
        return date.fromisoformat(text)
    if kind == "datetime":
        moment = datetime.fromisoformat(text)
        if column.time_zone is None:
            return moment
        return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(column.time_zone)).astimezone(UTC)
    if token.kind != "number":
        return None
    if kind == "float":
        return float(text)
    number = Decimal(text)
    if abs(number.adjusted()) > _MAX_DIGITS:
        return None
    if kind == "decimal":
        return number
    return math.floor(number) if rounded_down or number == math.floor(number) else None
