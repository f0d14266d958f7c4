"""Name and type the columns that SQL tests, from the constants that they are compared with."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from sqlglot import exp

from rulekit.base.errors import RulekitError, listed
from rulekit.model.columns import Column, Kind, Value
from rulekit.ruletext.sql.constants import from_seconds, moment
from rulekit.ruletext.sql.operands import Form
from rulekit.ruletext.sql.predicates import Test
from rulekit.ruletext.sql.statements import Script

# What these engines make of a bare name. The others ignore case, but for ClickHouse.
_FOLDING = {"postgres": str.lower, "redshift": str.lower, "snowflake": str.upper, "oracle": str.upper}
_TYPES: dict[Kind, str] = {"float": "Float64", "text": "String", "boolean": "Boolean", "date": "Date"}
_KINDS: dict[type, Kind] = {str: "text", bool: "boolean", date: "date", datetime: "datetime"}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[ T]\d\d:\d\d.*)?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_MOST_DIGITS = 38  # of a decimal type


class Schema:
    def __init__(self, script: Script, tests: Sequence[Test], types: Mapping[str, Kind]) -> None:
        self._script = script
        self._spellings: dict[str, str] = {}
        uses: dict[str, list[Test]] = defaultdict(list)
        for test in tests:
            uses[self.name(test.operand.column)].append(test)
        self.columns = {name: self._column(name, own, types.get(name)) for name, own in uses.items()}

    def name(self, column: exp.Column) -> str:
        reader, name = self._script.reader, column.name
        if column.meta.get("quoted_column"):  # sqlglot cuts BigQuery's `a.b` in two
            name = ".".join(part.name for part in column.parts)
        if reader in _FOLDING:
            return name if column.this.args.get("quoted") else _FOLDING[reader](name)
        return name if reader == "clickhouse" else self._spellings.setdefault(name.lower(), name)

    def value(self, written: Value, test: Test) -> Value:
        """One of a test's constants, in the type of its column."""
        column = self.columns[self.name(test.operand.column)]
        found = converted(_unwrapped(written, test.operand.form), column)
        if found is None or (column.kind != "date" and test.operand.form == "day"):
            raise RulekitError(
                f"{self._script.quote(test.node)} does not fit a column of type {column.kind}. "
                "Compare it with constants of one type, or name its type in `types`."
            )
        return found

    def _column(self, name: str, tests: Sequence[Test], kind: Kind | None) -> Column:
        if len(tables := {test.operand.column.table.lower() for test in tests} - {""}) > 1:
            raise RulekitError(f"{listed(sorted(tables))} each have a column {name!r}. Rename one.")
        values = [
            _unwrapped(value, test.operand.form)
            for test in tests
            for value in (*test.values, test.operand.fallback)
            if value is not None
        ]
        column = column_of(name, values, kind or _kind(tests, values))
        for test in tests:
            if not column.ordered and test.sign not in ("=", "!="):
                raise RulekitError(
                    f"{self._script.quote(test.node)} orders {column.kind}, which rules cannot. "
                    "List the values with IN."
                )
        return column


def kind_of_values(values: Sequence[Value]) -> Kind:
    """Numbers are floats, unless a float would lose some of their digits."""
    kinds = {_KINDS.get(type(value), "float") for value in values}
    if kinds - {"float"}:
        return next(kind for kind in ("datetime", "date", "boolean", "text") if kind in kinds)
    if all(map(_fits_a_float, values)) or any(isinstance(value, float) for value in values):
        return "float"
    return "integer" if all(isinstance(value, int) for value in values) else "decimal"


def column_of(name: str, values: Sequence[Any], kind: Kind) -> Column:
    if kind == "datetime":
        times = (converted(value, Column(name, "Datetime", time_zone="UTC")) for value in values)
        is_zoned = any(found and _as_time(value).tzinfo for value, found in zip(values, times, strict=True))
        return Column(name, "Datetime", time_unit="us", time_zone="UTC" if is_zoned else None)
    numbers = [Decimal(str(value)) for value in values if type(value) in (int, float, Decimal)]
    if kind == "decimal":
        scale = max((-int(number.as_tuple().exponent) for number in numbers if number.is_finite()), default=0)
        return Column(name, "Decimal", _MOST_DIGITS, min(max(scale, 0), _MOST_DIGITS))
    if kind == "integer":
        return Column(name, "Int64" if all(-(2**63) <= number < 2**63 for number in numbers) else "Int128")
    return Column(name, _TYPES[kind])


def converted(value: Any, column: Column) -> Value | None:
    """None if the column's type cannot hold it."""
    found: Any = value
    try:
        match column.kind:
            case "float":
                found = float(value)
            case "decimal":
                found = Decimal(str(value))
            case "integer":
                found = int(number) if (number := Decimal(str(value))) == int(number) else None
            case "boolean":
                found = {"1": True, "true": True, "0": False, "false": False}[str(value).lower()]
            case "date" if isinstance(value, str):
                found = date.fromisoformat(value)
            case "datetime":
                found = _as_time(value)
                found = found.replace(tzinfo=UTC) if column.time_zone else found
    except (ValueError, TypeError, LookupError, ArithmeticError):
        return None
    return found if column.holds(found) else None


def _kind(tests: Sequence[Test], values: Sequence[Value]) -> Kind:
    forms = {test.operand.form for test in tests}
    if forms & {"text", "stopped"}:
        return "text"
    if not values:  # any column can be read as text, but only a float is tested for NaN
        return (
            "text"
            if all(isinstance(test.node, exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ) for test in tests)
            else "float"
        )
    is_ordered = any(test.sign not in ("=", "!=") for test in tests)
    texts = [value for value in values if isinstance(value, str)]
    kind = kind_of_values([value for value in values if not isinstance(value, str)] or texts)
    if kind == "text" and is_ordered and all(map(_NUMBER.fullmatch, texts)):
        return "float"
    dates = [_ISO.fullmatch(text) for text in texts]
    if kind == "text" and all(dates):
        kind = "date"
    # The column may hold times of day, and then only < and >= mean the same by the day as by midnight.
    needs_times = any(t.values and t.operand.form != "day" and t.sign not in ("<", ">=") for t in tests)
    if kind == "date" and (needs_times or any(found and found["time"] for found in dates)):
        return "datetime"
    return kind


def _unwrapped(value: Any, form: Form) -> Any:
    """What the column itself must be, for its form in the test to be `value`."""
    try:
        if form == "stopped":
            return value[:-1] if value.endswith(".") else None
        if form in ("naive", "zoned"):
            return _as_time(value).replace(tzinfo=UTC if form == "zoned" else None)
        return from_seconds(value) if form == "seconds" else value
    except (ValueError, TypeError, AttributeError, ArithmeticError):
        return None


def _as_time(value: Any) -> datetime:
    if isinstance(value, str):
        return moment(value)
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _fits_a_float(number: Any) -> bool:
    if not isinstance(number, int | Decimal):
        return True
    nearest = float(Decimal(number))
    return Decimal(nearest if isinstance(number, int) else repr(nearest)) == number
