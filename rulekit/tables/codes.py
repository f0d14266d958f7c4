"""Values that stand for a missing one, such as -999 or 9999-12-31, in columns that already have a type."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, time
from decimal import Decimal, InvalidOperation

import attrs
import numpy as np
import polars as pl

from rulekit.model.columns import MISSING_KEY, Column, Value, kind_of
from rulekit.model.reading import FileReading
from rulekit.tables.frames import column
from rulekit.tables.labels import Spellings
from rulekit.tables.options import missing_in
from rulekit.tables.readings import Number, dates, parsed


def missing_codes(wanted: Column, reading: FileReading) -> tuple[Value, ...]:
    """The words for missing that are values of the column's type, as such values."""
    words = missing_in(reading.missing, wanted.name)
    if not words or wanted.kind == "boolean":
        return ()
    if wanted.kind == "text":
        return words
    found = (
        _moments(words, wanted, reading) if wanted.dtype.is_temporal() else _numbers(words, wanted, reading)
    )
    return tuple(sorted({code for code in found if wanted.holds(code)}))


def with_codes(wanted: Column, reading: FileReading) -> Column:
    """A model's column, with the codes that the reading gives it."""
    if not (wanted.ordered and reading.missing):
        return wanted
    codes = {*wanted.missing_codes, *missing_codes(wanted, reading)}
    return attrs.evolve(wanted, missing_codes=tuple(sorted(codes)))


def codes_by_column(schema: Mapping[str, pl.DataType], reading: FileReading) -> dict[str, tuple[Value, ...]]:
    usable = (Column.of(name, dtype) for name, dtype in schema.items() if reading.missing and kind_of(dtype))
    return {one.name: codes for one in usable if (codes := missing_codes(one, reading))}


def blanks(schema: Mapping[str, pl.DataType], reading: FileReading) -> list[pl.Expr]:
    """An expression for each column that may hold a code, with null in its place."""
    return [
        pl.when(~_is_code(name, schema[name], codes)).then(column(name)).alias(name)
        for name, codes in codes_by_column(schema, reading).items()
    ]


def with_missing_words(
    spellings: Spellings, schema: Mapping[str, pl.DataType], reading: FileReading
) -> Spellings:
    """Rules name the words that were given for missing, met or not, so that they hold on any raw data."""
    found = dict(spellings)
    for name, dtype in schema.items():
        if kind_of(dtype) == "text" and (words := missing_in(reading.missing, name)):
            own = found.get(name, {})
            found[name] = {**own, MISSING_KEY: tuple(sorted({*own.get(MISSING_KEY, ()), *words}))}
    return found


def _is_code(name: str, dtype: pl.DataType, codes: Sequence[Value]) -> pl.Expr:
    if kind_of(dtype) == "text":
        return column(name).cast(pl.String).is_in(codes)
    values = pl.Series(codes, dtype=pl.Int128 if dtype.is_integer() else None).cast(dtype, strict=False)
    return column(name).is_in(values.drop_nulls().implode())


def _numbers(words: Sequence[str], wanted: Column, reading: FileReading) -> Iterable[Value]:
    written = parsed(Number(False, reading.decimal or "point", padded=True), pl.Series(words))
    for word, rounded in zip(words, written, strict=True):
        try:
            number = Decimal(word)
        except InvalidOperation:
            number = Decimal("NaN")
        if rounded is not None and float(number) != rounded:  # as in 99,9
            number = Decimal(str(rounded))
        if not number.is_finite():
            continue
        if wanted.kind == "float":  # 99.9 is another number at 32 bits, and a table may have either width
            with np.errstate(over="ignore"):
                yield from (float(number), float(np.float32(number)) or float(number))
        elif _fits(number, wanted):
            yield int(number) if wanted.kind == "integer" else number


def _fits(number: Decimal, wanted: Column) -> bool:
    held = pl.Series([format(number, "f").partition(".")[0] if wanted.kind == "integer" else str(number)])
    return bool(held.cast(wanted.dtype, strict=False).item() == number)


def _moments(words: Sequence[str], wanted: Column, reading: FileReading) -> Iterable[Value]:
    values = pl.Series(words)
    for way in dates(values, reading.date_order or "dmy", reading.first_year):
        for found in parsed(way, values).drop_nulls():
            moment = found if isinstance(found, datetime) else datetime.combine(found, time())
            if wanted.kind == "datetime":
                yield moment.replace(tzinfo=UTC if wanted.time_zone else None)
            elif moment.time() == time():
                yield moment.date()
