"""From inferred types to an expression for each column: for a fit, or for a model that knows its types."""

import re
from collections.abc import Callable, Iterable, Mapping

import attrs
import polars as pl

from rulekit.base.errors import RulekitError, absent_column, listed, log, unknown
from rulekit.model.columns import Column, Kind, kind_of
from rulekit.model.reading import FileReading
from rulekit.tables.conventions import agreed
from rulekit.tables.formats import Source
from rulekit.tables.frames import column
from rulekit.tables.inference import TEXT, TypeInference, cells
from rulekit.tables.labels import Labels, Spellings, folded, known_labels, learned_labels, written_labels
from rulekit.tables.options import ReadOptions, TypeName
from rulekit.tables.readings import Date, Number, Reading, parsed

_TYPE_NAMES: dict[Kind, TypeName] = {
    "float": "number",
    "integer": "number",
    "decimal": "number",
    "text": "text",
    "boolean": "boolean",
    "date": "date",
    "datetime": "date",
}
_WITH_UNIT = re.compile(r"\s*-?\d[\d.,]* ([^\d\s]{1,10})\s*")
_MOST_STEPS = 12  # such as "36 months" and "60 months", which make fair categories


@attrs.frozen(eq=False)
class ReadPlan:
    """Selecting `columns` from the source's rows gives the table."""

    columns: list[pl.Expr]
    spellings: Spellings
    readings: Mapping[str, str]
    found: FileReading = attrs.Factory(FileReading)


def plan_for_fit(
    source: Source, rows: pl.DataFrame | pl.LazyFrame, options: ReadOptions, needed: Callable[[str], bool]
) -> ReadPlan:
    schema, types = rows.collect_schema(), options.types or {}
    for name in types:
        if name not in schema:
            raise unknown("column", name, schema)
    rows = rows.with_columns(column(name).cast(pl.String) for name in types if name not in source.skipped)
    inferred = TypeInference(source, rows, options)
    texts = {name: types.get(name) for name, dtype in rows.collect_schema().items() if dtype == pl.String}
    inferred.run(texts, spare={name for name in texts if not needed(name) and name not in types})
    unnamed = [name for name in source.nameless if name not in (*types, *source.skipped)]
    if filled := [name for name in unnamed if inferred.columns[name].samples]:
        log.warning("Left out %s: no name in the header. To keep one, set its --types.", listed(filled))
    readings = {
        name: _learned(inferred, name, needed(name)) for name in inferred.columns if name not in unnamed
    }
    labels = {name: reading for name, reading in readings.items() if isinstance(reading, Labels)}
    _announce({name: reading for name, reading in labels.items() if needed(name) and name not in types})
    columns, words = [], {}
    for name, dtype in schema.items():
        if reading := readings.get(name):
            values = inferred.values(name, reading)
            if isinstance(reading, Number) and _holds_fractional_code(inferred, name, reading):
                values = values.cast(pl.Float64)  # the type that the column has wherever the code is stored
            columns.append(values.alias(name))
            words[name] = reading.words if inferred.columns[name].samples or name in types else "empty"
        elif name not in unnamed:
            columns.append(column(name))
            words[name] = describe(dtype)
    spellings = {name: found for name in labels if (found := labels[name].spellings)}
    n_columns = len(schema) if options.header_row == 0 else None
    conventions = agreed(
        {inferred.columns[name]: way for name, way in readings.items() if needed(name)}, source.separator
    )
    return ReadPlan(columns, spellings, words, FileReading(n_columns=n_columns, **conventions))


def _holds_fractional_code(inferred: TypeInference, name: str, reading: Number) -> bool:
    """As whole ages do among which 99.9 means missing."""
    if not (reading.whole and (words := inferred.options.missing_in(name))):
        return False
    numbers = parsed(Number(False, reading.convention, padded=True), pl.Series(words))
    codes = [word for word, number in zip(words, numbers, strict=True) if number and number % 1]
    return bool(codes and inferred.first_row(name, TEXT.str.strip_chars().is_in(codes)))


def describe(dtype: pl.DataType) -> str:
    kinds = {"float": "number", "datetime": "date and time"}
    kind = kind_of(dtype)
    return kinds.get(kind, kind) if kind else str(dtype)


def _learned(inferred: TypeInference, name: str, needed: bool) -> Reading:
    evidence = inferred.columns[name]
    try:
        if reading := inferred.reading(name):
            return reading
    except RulekitError:
        if needed:
            raise
        return Labels()
    if evidence.required == "text":
        return written_labels(evidence.labels, inferred.options.missing_in(name))
    units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, evidence.samples)}
    if needed and len(evidence.samples) > _MOST_STEPS and len(units) == 1 and None not in units:
        raise RulekitError(
            f"Column {name!r} of {inferred.source.label} holds numbers with a unit, such as "
            f"{evidence.samples[0]!r}. Remove the unit, or set --types {name + '=text'!r}."
        )
    return learned_labels(evidence.labels, inferred.options.missing_in(name))


def _announce(labels: Mapping[str, Labels], remark: str = "") -> None:
    ending = f"{remark} To take a column as written, set --types COLUMN=text."
    if marked := {name: reading.markers for name, reading in labels.items() if reading.markers}:
        words = sorted({word for markers in marked.values() for word in markers})
        log.warning("Read %s as missing in %s.%s", listed(words), listed(marked), ending)
    if merged := {name: found for name, reading in labels.items() if (found := reading.merged)}:
        example = min(next(iter(merged.values())))
        log.warning(
            "In %s, spellings that differ only in case or spaces were read as one, such as %s.%s",
            *(listed(merged), listed(example), ending),
        )


def find_columns(source: Source, names: Iterable[str]) -> dict[str, str]:
    """What the source calls each of the columns. In a typed header, case and spaces may differ."""
    present = source.rows.collect_schema().names()
    exact = set(present)
    found = {name: name for name in names}
    for name in [name for name in found if name not in exact]:
        alike = [other for other in present if folded(other) == folded(name)]
        if not source.written or len(alike) != 1 or alike[0] in found.values():
            raise absent_column(name, present)
        found[name] = alike[0]
    return found


def spelt_as(source: Source, name: str) -> Source:
    """The source, in which a typed header that has `name` in another case has it as given."""
    try:
        written = find_columns(source, [name])[name]
    except RulekitError:
        return source  # whoever needs the column will say what it is for
    if written == name:
        return source
    parts = tuple(spelt_as(part, name) for part in source.parts)
    return attrs.evolve(source, rows=source.rows.rename({written: name}), rescan=None, parts=parts)


def plan_for_model(
    source: Source, rows: pl.DataFrame | pl.LazyFrame, columns: Mapping[str, Column], options: ReadOptions
) -> list[pl.Expr]:
    """`columns` are the model's, by the names that the source has for them."""
    schema = rows.collect_schema()
    written = {
        name: wanted for name, wanted in columns.items() if source.written and schema[name] == pl.String
    }
    inferred = TypeInference(source, rows, options)
    inferred.run({name: _TYPE_NAMES[wanted.kind] for name, wanted in written.items()})
    labels = {
        name: known_labels(inferred.columns[name].labels, wanted, options.missing_in(wanted.name))
        for name, wanted in written.items()
        if wanted.kind == "text" and wanted.name not in (options.types or {})
    }
    _announce(labels, " Exported code takes them as written.")
    plan: list[pl.Expr] = []
    for name, wanted in columns.items():
        if name in written and wanted.kind != "text":
            plan.append(_as_learned(inferred, name, wanted))
        elif name in written:
            plan.append(labels.get(name, Labels()).parse(cells(name, options)).alias(wanted.name))
        else:
            # JSON has one type of number, and a code may have been written as one.
            retyped = source.written and schema[name].is_numeric() and wanted.type in ("Float32", "String")
            plan.append((column(name).cast(wanted.dtype) if retyped else column(name)).alias(wanted.name))
    return plan


def _as_learned(inferred: TypeInference, name: str, wanted: Column) -> pl.Expr:
    reading = inferred.reading(name)
    if reading is None:
        return pl.repeat(None, pl.len(), dtype=wanted.dtype).alias(wanted.name)
    values = inferred.values(name, reading)
    if wanted.type in ("Float16", "Float32"):  # the text is the shortest that gives the narrow float back
        values = values.cast(wanted.dtype)
    if isinstance(reading, Date) and reading.zoned != bool(wanted.time_zone):
        raise RulekitError(
            f"The times in column {name!r} of {inferred.source.label} have {'a' if reading.zoned else 'no'} "
            "time zone, unlike those that the model learned from. Write them the same way."
        )
    return values.alias(wanted.name)
