"""How a stored column becomes the one that a model learned: in SQL and, to check that, in Python."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

import attrs
import polars as pl

from rulekit.compiler import Dialect, kind_of_column
from rulekit.compiler.literals import is_padded
from rulekit.database.stored import StoredColumn
from rulekit.model.columns import NUMBER_KINDS, Column

_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
# The forms that every engine reads alike, whatever its settings.
_ISO = {
    "date": re.compile(f"{_DAY}({_CLOCK})?"),
    "datetime": re.compile(f"{_DAY}({_CLOCK})?"),
    "zoned": re.compile(rf"{_DAY}{_CLOCK}(Z|[+-]\d\d(:\d\d)?)"),
}
_TIMES = tuple(_ISO)


@attrs.frozen(kw_only=True)
class Conversion:
    dtype: pl.DataType  # of what `read` gives
    difference: str = ""  # what SQL must allow for; empty if nothing
    sql: str = "{0}"  # a pattern for the column
    read: Callable[[Any], Any] = lambda value: value  # raises ValueError at a value with no meaning
    can_fail: bool = False  # whether `read` may raise
    # A probe as it would be stored. With the flag set, its other form, if it has two.
    store: Callable[[Any, bool], Any] = lambda value, _other: value
    other_null: Any = None  # a further way to store a missing value
    affects: Callable[[Any], bool] = lambda value: value is not None  # the stored values that differ


def conversion_for(column: Column, stored: StoredColumn, dialect: Dialect, zone: str) -> Conversion | None:
    """None where the stored type cannot stand for the learned one."""
    learned, held = kind_of_column(column), stored.kind
    if learned in NUMBER_KINDS and held in NUMBER_KINDS:
        return _number(column, stored, dialect)
    if learned == "text" and held == "text":
        return _text(column, stored, dialect)
    if learned in _TIMES and held == "text":
        return _time_from_text(column, dialect)
    if learned in _TIMES and held in _TIMES:
        return _time(learned, stored, dialect, zone)
    if learned == "boolean" and held in ("text", *NUMBER_KINDS):
        return _flag_from_text() if held == "text" else _flag_from_number(stored)
    if held == "boolean" and learned != "boolean":
        return _from_flag(column, dialect)
    if (learned, held) == ("text", "integer"):
        return _text_from_integer(column, stored, dialect)
    return Conversion(dtype=stored.dtype) if learned == held else None


def _number(column: Column, stored: StoredColumn, dialect: Dialect) -> Conversion:
    plain = Conversion(dtype=stored.dtype, store=lambda value, up: _rounded(value, up, stored.dtype))
    if not dialect.nan_tests or stored.kind not in dialect.nan_kinds:
        return plain
    plain = attrs.evolve(plain, other_null=math.nan)
    if column.kind in dialect.nan_kinds:
        return plain
    # Beside a 32-bit column, an engine may narrow the model's constants.
    value = dialect.conversion("double") if stored.dtype == pl.Float32 else "{0}"
    is_number = dialect.nan_tests[1].format(dialect.nan_operand.format("{0}"))
    return attrs.evolve(
        plain,
        difference="it can hold NaN, which is a missing value",
        sql=f"CASE WHEN {is_number} THEN {value} END",
        affects=lambda value: value != value,
    )


def _rounded(value: Any, up: bool, dtype: pl.DataType) -> Any:
    """The nearest number of that type below the value, or above it."""
    if dtype.is_float():
        return float(value) + 0.5 * (up and isinstance(value, int))
    if not math.isfinite(value):
        return None
    scale = getattr(dtype, "scale", 0)
    units = (math.ceil if up else math.floor)(Fraction(value) * 10**scale)
    if isinstance(dtype, pl.Decimal):
        most = 10 ** (dtype.precision or 38) - 1
        return Decimal(f"{min(max(units, -most), most)}e-{scale}")
    size = 2 ** int(str(dtype).rpartition("Int")[2])
    least = 0 if dtype.is_unsigned_integer() else -size // 2
    return min(max(units, least), least + size - 1)


def _text(column: Column, stored: StoredColumn, dialect: Dialect) -> Conversion | None:
    trimmed, widths = f"RTRIM({dialect.conversion('text')})", set(map(len, column.categories))
    if len(column.categories) > 1 and len(widths) == 1 and is_padded(column.categories):
        (width,) = widths
        return Conversion(
            dtype=pl.String(),
            difference=f"they were padded with spaces, as CHAR({width})",
            sql=f"CASE WHEN {dialect.conversion('length').format(trimmed)} < {width} "
            f"THEN {dialect.conversion('padded').format(trimmed, width)} ELSE {trimmed} END",
            read=lambda text: text.rstrip(" ").ljust(width),
            store=lambda text, trim: text.rstrip(" ") if trim else text,
        )
    if not stored.padded:
        return Conversion(dtype=pl.String())
    named = set(column.named)
    if any(text != text.rstrip(" ") for text in named):
        # Rules that were written, not learned, have no categories to tell the width by.
        is_as_stored = {f"({len(text)})" for text in named} == set(re.findall(r"\(\d+\)", stored.type))
        return Conversion(dtype=pl.String()) if is_as_stored else None
    return Conversion(
        dtype=pl.String(),
        difference="its values are padded with spaces",
        sql=trimmed,
        read=lambda text: text.rstrip(" "),
    )


def _time_from_text(column: Column, dialect: Dialect) -> Conversion | None:
    learned = kind_of_column(column)
    if not (pattern := dialect.conversion(f"text to {learned}")):
        return None

    def read(text: str) -> date | None:
        if text and not _ISO[learned].fullmatch(text):
            raise ValueError(text)
        moment = datetime.fromisoformat(text) if text else None
        return moment.date() if moment and learned == "date" else moment

    return Conversion(
        dtype=pl.Date() if learned == "date" else pl.Datetime("us", column.time_zone and "UTC"),
        difference="it is read as ISO 8601, and as missing if empty",
        sql=pattern.format("CASE WHEN {0} <> '' THEN {0} END"),  # MySQL casts a NULLIF of text to no date
        read=read,
        can_fail=True,
        store=lambda value, with_t: value.isoformat() if with_t else str(value),
        other_null="",
    )


def _time(learned: str, stored: StoredColumn, dialect: Dialect, zone: str) -> Conversion | None:
    place = ZoneInfo(zone)

    def store(value: Any, late: bool) -> date:
        if not isinstance(value, datetime):
            value = datetime.combine(value, time.max if late else time.min)
        if stored.kind == "date":
            return date.fromordinal(min(value.toordinal() + late, date.max.toordinal()))
        moment: datetime = value
        if stored.kind == learned or "zoned" not in (learned, stored.kind):
            return moment
        if not datetime.min + timedelta(days=1) < moment.replace(tzinfo=None) < datetime.max - timedelta(1):
            moment = moment.replace(year=2000)  # no other zone can show the ends of the calendar
        if learned == "zoned":
            return moment.astimezone(place).replace(tzinfo=None)
        return moment.replace(tzinfo=place).astimezone(UTC)

    if (learned == "zoned") == (stored.kind == "zoned"):
        return Conversion(dtype=stored.dtype, store=store)
    pattern = dialect.conversion("add zone" if learned == "zoned" else "drop zone")
    if not pattern or stored.kind == "date":
        return None
    return Conversion(
        dtype=pl.Datetime("us", "UTC" if learned == "zoned" else None),
        difference=f"one has no zone, and is taken to be in {zone}, whatever the session's zone",
        sql=pattern.format("{0}", dialect.literal(zone)),
        read=lambda moment: (
            _with_zone(moment, place) if learned == "zoned" else moment.astimezone(place).replace(tzinfo=None)
        ),
        store=store,
    )


def _with_zone(moment: datetime, place: ZoneInfo) -> datetime:
    """Where the clocks change, a time has two readings. Engines take the later."""
    return max(moment.replace(tzinfo=place, fold=fold).astimezone(UTC) for fold in (0, 1))


def _flag_from_number(stored: StoredColumn) -> Conversion:
    return Conversion(
        dtype=pl.Boolean(),
        difference="1 is true and 0 is false",
        sql="CASE {0} WHEN 1 THEN TRUE WHEN 0 THEN FALSE END",
        read=lambda number: None if number != number else bool((0, 1).index(number)),
        can_fail=True,
        store=lambda flag, _other: _rounded(int(flag), False, stored.dtype),
    )


def _flag_from_text() -> Conversion:
    def read(text: str) -> bool | None:
        word = text.strip(" ").lower()
        return (*_TRUE, *_FALSE).index(word) < len(_TRUE) if word else None

    return Conversion(
        dtype=pl.Boolean(),
        difference="words such as yes and no stand for true and false",
        sql=f"CASE WHEN LOWER(TRIM({{0}})) IN {_TRUE} THEN TRUE "
        f"WHEN LOWER(TRIM({{0}})) IN {_FALSE} THEN FALSE END",
        read=read,
        can_fail=True,
        store=lambda flag, upper: ("nN", "yY")[flag][upper],
    )


def _from_flag(column: Column, dialect: Dialect) -> Conversion | None:
    true: Any = 1
    false: Any = 0
    if column.kind == "text":
        words = {*column.categories, *column.named}
        trues, falses = ([word for word in words if word.lower() in side] for side in (_TRUE, _FALSE))
        if len(trues) > 1 or len(falses) > 1 or not (trues or falses):
            return None
        true, false = (*trues, "true")[0], (*falses, "false")[0]
    elif column.kind not in NUMBER_KINDS:
        return None
    return Conversion(
        dtype=pl.String() if column.kind == "text" else pl.Int64(),
        difference=f"true is {true!r} and false is {false!r}",
        sql=f"CASE WHEN {{0}} THEN {dialect.literal(true)} WHEN NOT {{0}} THEN {dialect.literal(false)} END",
        read=lambda flag: true if flag else false,
        store=lambda value, other: value == true or (other and value != false),
    )


def _text_from_integer(column: Column, stored: StoredColumn, dialect: Dialect) -> Conversion | None:
    """Not for codes such as 007, whose zeros the table has lost."""
    whole = re.compile(r"0|-?[1-9][0-9]*")
    if not all(map(whole.fullmatch, column.categories or column.named)):
        return None
    return Conversion(
        dtype=pl.String(),
        difference="its numbers are codes",
        sql=dialect.conversion("text"),
        read=str,
        store=lambda text, _: _rounded(int(text), False, stored.dtype) if whole.fullmatch(text) else None,
    )
