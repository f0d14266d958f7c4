"""The column in a test, under the casts and collations that leave its values as they are."""

import functools
import re
from typing import Literal

import attrs
import sqlglot
from sqlglot import exp

from rulekit.model.columns import Value
from rulekit.ruletext.sql.constants import TIME_TYPES, NotConstantError, constant

# "stopped" is text with a full stop after it, and "seconds" is a time as a count since 1970.
Form = Literal["plain", "text", "stopped", "day", "time", "naive", "zoned", "seconds"]

_EXACT_COLLATION = re.compile(r"(?i)|c|posix|utf8|case_sensitive|\w*bin(ary|2)?")
_SQLITE_TIME = "strftime('%Y-%m-%d %H:%M:', {}) || printf('%09.6f', substr(x, 18))"
# What exports write, and engines when they print a view, beyond plain casts.
_IDIOMS: dict[str, dict[str, Form]] = {
    "clickhouse": {
        "toDate32(x)": "day",
        "toDateTime64(toString(x), 6, 'UTC')": "naive",
        "toDateTime64(toString(x), 9, 'UTC')": "naive",
    },
    "hive": {"IF(CAST(x AS STRING) = 'NaN', NULL, x)": "plain"},
    "mysql": {"CAST(CONVERT(x USING utf8mb4) AS BINARY)": "text", "UNIX_TIMESTAMP(x)": "seconds"},
    "oracle": {"TRUNC(x)": "day"},
    "postgres": {"bpcharout(x::bpchar)": "text", "x::numeric": "plain", "(x)::numeric": "plain"},
    "redshift": {"CASE WHEN CAST(x AS VARCHAR) <> 'NaN' THEN x END": "plain", "x || '.'": "stopped"},
    "sqlite": {
        _SQLITE_TIME.format("substr(x, 1, 16)"): "naive",
        _SQLITE_TIME.format("substr(x, 1, 16) || ltrim(substr(x, 17), ':.0123456789')"): "zoned",
    },
    "tsql": {"CAST(x AS NVARCHAR(MAX)) + N'.'": "stopped"},
}


@attrs.frozen
class Operand:
    column: exp.Column
    form: Form = "plain"
    fallback: Value | None = None  # what COALESCE puts in place of NULL


def operand(node: exp.Expr, reader: str) -> Operand | None:
    """None for any other expression."""
    if isinstance(node, exp.Column):
        return Operand(node)
    if isinstance(node, exp.Paren | exp.Try):
        return operand(node.this, reader)
    if isinstance(node, exp.Coalesce):
        return _with_fallback(node, operand(node.this, reader))
    if (column := _only_column(node)) and (form := _idioms(reader).get(_shape(node))):
        return Operand(column, form)
    if (form := _form(node)) is None or (inner := operand(node.this, reader)) is None:
        return None
    if inner.form == "plain":
        return attrs.evolve(inner, form=form)
    return inner if form == "text" and inner.form in ("text", "stopped") else None


def _form(node: exp.Expr) -> Form | None:
    if isinstance(node, exp.Collate):
        return "text" if _EXACT_COLLATION.fullmatch(node.expression.name) else None
    if isinstance(node, exp.Date | exp.TsOrDsToDate) and len(list(node.iter_expressions())) == 1:
        return "day"
    if not isinstance(node, exp.Cast) or node.to.expressions:  # a length or a scale may cut the value
        return None
    if node.to.this in exp.DataType.TEXT_TYPES:
        return "text"
    forms: dict[object, Form] = {exp.DataType.Type.DATE: "day", exp.DataType.Type.DOUBLE: "plain"}
    return "time" if node.to.this in TIME_TYPES else forms.get(node.to.this)


def _with_fallback(node: exp.Coalesce, inner: Operand | None) -> Operand | None:
    if inner is None or inner.fallback is not None or len(node.expressions) != 1:
        return None
    try:
        return attrs.evolve(inner, fallback=constant(node.expressions[0]))
    except NotConstantError:
        return None


def _only_column(node: exp.Expr) -> exp.Column | None:
    columns = set(node.find_all(exp.Column))
    return columns.pop() if len(columns) == 1 else None


def _shape(node: exp.Expr) -> exp.Expr:
    return node.transform(lambda part: exp.column("x") if isinstance(part, exp.Column) else part)


@functools.cache
def _idioms(reader: str) -> dict[exp.Expr, Form]:
    return {_shape(sqlglot.parse_one(text, reader)): form for text, form in _IDIOMS.get(reader, {}).items()}
