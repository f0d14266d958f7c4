"""The value of a constant, in the spellings of every dialect."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from sqlglot import exp

from rulekit.model.columns import Value

_Type = exp.DataType.Type
_FLOAT_TYPES = {_Type.FLOAT, _Type.DOUBLE}
TIME_TYPES = {
    *(_Type.DATETIME, _Type.DATETIME2, _Type.DATETIME64),
    *(_Type.TIMESTAMP, _Type.TIMESTAMPNTZ, _Type.TIMESTAMPTZ, _Type.TIMESTAMPLTZ),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class NotConstantError(Exception):
    pass


def constant(node: exp.Expr) -> Value | None:
    """None is NULL. A number is an int or a Decimal as written, and a float only where SQL makes it one."""
    inner = node
    while isinstance(inner, exp.Paren | exp.Cast):
        inner = inner.this
    try:
        return None if isinstance(inner, exp.Null) else _value(node)
    except (ValueError, TypeError, ArithmeticError):
        raise NotConstantError from None


def is_nan(value: Value | None) -> bool:
    return isinstance(value, float) and math.isnan(value)


def moment(text: str) -> datetime:
    found = datetime.fromisoformat(text.replace(" UTC", "+00:00").replace(" +", "+"))
    return found.astimezone(UTC) if found.tzinfo else found


def from_seconds(seconds: Any) -> datetime:
    return _EPOCH + timedelta(microseconds=int(Decimal(str(seconds)) * 10**6))


def _value(node: exp.Expr) -> Any:
    match node:
        case exp.Literal() if node.is_number:
            text = node.name.lower()
            return float(text) if "e" in text else Decimal(text) if "." in text else int(text)
        case exp.Literal() | exp.National() | exp.ByteString() | exp.RawString():
            return node.name
        case exp.Boolean():
            return node.this
        case exp.Paren():
            return _value(node.this)
        case exp.Introducer():
            text = node.expression
            return bytes.fromhex(text.name).decode() if isinstance(text, exp.HexString) else _value(text)
        case exp.Cast():
            return _cast(_value(node.this), node.to)
        case exp.Neg():
            number = _value(node.this)
            return number.copy_negate() if isinstance(number, Decimal) else -number
        case exp.Add() | exp.DPipe() | exp.Mul() | exp.Div():
            return _combined(node, _value(node.left), _value(node.right))
        case exp.Chr():
            return "".join(chr(_value(code)) for code in node.expressions)
        case exp.UnixToTime() if not node.args.get("format") and not node.args.get("scale"):
            return from_seconds(_value(node.this))
        case exp.StrToTime() | exp.StrToDate() if node.text("format").startswith("%Y-%m-%d"):
            text = _value(node.this)
            return moment(text) if node.text("format") != "%Y-%m-%d" else date.fromisoformat(text)
        case exp.DateStrToDate():
            return date.fromisoformat(_value(node.this))
        case exp.Anonymous():
            return _called(node.name.lower(), *map(_value, node.expressions))
    raise NotConstantError


def _combined(node: exp.Expr, left: Any, right: Any) -> Any:
    """Engines differ on how they divide anything but doubles."""
    if isinstance(left, str) and isinstance(right, str):
        if isinstance(node, exp.Add | exp.DPipe):
            return left + right
    elif {type(left), type(right)} <= {int, float, Decimal}:
        if isinstance(node, exp.Add):
            return left + right
        if isinstance(node, exp.Mul):
            return left * right
        if isinstance(node, exp.Div) and isinstance(left, float):
            return left / right
    raise NotConstantError


def _cast(value: Any, to: exp.DataType) -> Any:
    if to.this in _FLOAT_TYPES:
        return float(value)
    if to.this in exp.DataType.INTEGER_TYPES:
        return int(str(value))
    if to.this in exp.DataType.REAL_TYPES:
        number, sizes = Decimal(str(value)), [int(size.name) for size in to.expressions]
        if not sizes or number == round(number, sizes[1] if len(sizes) > 1 else 0):
            return number
    elif to.this == _Type.DATE:
        return date.fromisoformat(value)
    elif to.this in TIME_TYPES:
        return moment(value)
    elif to.this in exp.DataType.TEXT_TYPES and isinstance(value, str):
        return value
    raise NotConstantError


def _called(name: str, first: Any, *others: Any) -> Any:
    match name:
        case "nchar":
            return chr(first)
        case "to_binary_double":
            return float(first)
        case "toint64" | "toint128":
            return int(str(first))
        case "todecimal128":
            return Decimal(first)
        case "todate32":
            return date.fromisoformat(first)
        case "todatetime64" if others[1:] == ("UTC",):
            return moment(first).replace(tzinfo=UTC)
    raise NotConstantError
