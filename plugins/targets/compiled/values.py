"""Values as whole numbers: how C holds dates and decimals, and how the harness passes them."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from rulekit import Column
from rulekit.compiler import in_utc, kind_of_column

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
INT64 = range(-(2**63), 2**63)
UINT64 = range(2**64)


def type_of(column: Column) -> str:
    """The key of a template's `types`: the column's kind, or "unsigned" or "huge" beyond 63 bits."""
    return {"UInt64": "unsigned", "Int128": "huge", "UInt128": "huge"}.get(
        column.type, kind_of_column(column)
    )


def units(value: Any, column: Column) -> int | Fraction:
    """Days or microseconds since 1970, or steps of a decimal's last place."""
    if column.kind == "datetime":
        return (in_utc(value) - _EPOCH) // _MICROSECOND
    if column.kind == "date":
        return int(value.toordinal()) - _EPOCH.toordinal()
    if isinstance(value, int) and not column.scale:
        return int(value)
    return Fraction(Fraction(value) * 10 ** (column.scale or 0))


def from_units(count: int, column: Column) -> Any:
    if column.kind == "datetime":
        return (_EPOCH + count * _MICROSECOND).replace(tzinfo=UTC if column.time_zone else None)
    if column.kind == "date":
        return date.fromordinal(_EPOCH.toordinal() + count)
    if column.kind == "decimal":
        return Decimal(f"{count}e-{column.scale or 0}")
    return bool(count) if column.kind == "boolean" else count
