"""Turn whatever the user has, a frame or a file, into a Polars frame.

`sources` opens a file, `inference` decides how its text is read, and `plans` turns that into expressions. The
`read_` functions apply them in memory; the `scan_` functions return a LazyFrame that can be streamed.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import attrs
import polars as pl

from rulekit.base.atomic import StrPath
from rulekit.base.threads import need_polars_threads
from rulekit.model.columns import Column
from rulekit.model.reading import FileReading
from rulekit.tables.codes import blanks, with_missing_words
from rulekit.tables.formats import Source, reading
from rulekit.tables.frames import as_polars, column
from rulekit.tables.inference import load
from rulekit.tables.labels import Spellings
from rulekit.tables.options import ReadOptions
from rulekit.tables.plans import ReadPlan, describe, find_columns, plan_for_fit, plan_for_model
from rulekit.tables.protocols import Frame, InDatabase, NotLoaded
from rulekit.tables.remembering import remember_reading
from rulekit.tables.sources import open_source

__all__ = [
    "Data",
    "ReadOptions",
    "Scan",
    "Spellings",
    "Table",
    "column",
    "every",
    "is_lazy",
    "read_columns",
    "read_table",
    "reading",
    "remember_reading",
    "scan_columns",
    "scan_table",
    "source_of",
]

Rows = TypeVar("Rows", pl.DataFrame, pl.LazyFrame)


@attrs.frozen(eq=False)
class Table:
    frame: pl.DataFrame
    spellings: Spellings = attrs.Factory(dict)
    readings: Mapping[str, str] = attrs.Factory(dict)  # how each column of a file was read, in a few words
    found: FileReading = attrs.Factory(FileReading)  # what the file showed of how to read it


# Text is a path, a glob, a database's URL or "-" for standard input.
_Given = StrPath | Frame | InDatabase | Mapping[str, Any] | Sequence[Mapping[str, Any]]
Data = _Given | Source | Table | NotLoaded


@attrs.frozen(eq=False)
class Scan:
    """A `Table` that is not in memory. Collect from `rows` inside `with reading(label)`."""

    rows: pl.LazyFrame
    spellings: Spellings
    readings: Mapping[str, str]
    found: FileReading


def every(_name: str) -> bool:
    return True


def read_table(
    data: Data, options: ReadOptions | None = None, needed: Callable[[str], bool] = every
) -> Table:
    """Read data to learn from. A column that is not `needed` never stops the reading: it is left as text."""
    if isinstance(data, Table):
        return data
    options = options or ReadOptions()
    if not is_lazy(data):
        frame = as_polars(data)
        options.check_columns(frame.columns)
        if not options.missing:
            return Table(frame)
        spellings = with_missing_words({}, frame.schema, options.over(FileReading()))
        return Table(_without_codes(frame, options), spellings)
    source = source_of(data, options)
    with reading(source.label):
        numeric = set(source.loaded) - {*source.nameless, *(options.types or ())}
        frame, plan = _typed(source, load(source, options, numeric, source.loaded), options, needed)
    return Table(frame, plan.spellings, plan.readings, plan.found)


def scan_table(data: Data, options: ReadOptions | None = None, needed: Callable[[str], bool] = every) -> Scan:
    """As `read_table`, with the same result and errors, but never holding the rows."""
    source = source_of(data, options)
    with reading(source.label):
        rows, plan = _typed(source, source.rows, options or ReadOptions(), needed)
    spellings = data.spellings if isinstance(data, Table) else plan.spellings
    return Scan(rows, spellings, plan.readings, plan.found)


def read_columns(
    data: Data, columns: Iterable[Column], options: ReadOptions | None = None, features: Collection[str] = ()
) -> pl.DataFrame:
    """Read new data for a model: a frame that has `columns`, read as their types, with every row in order.

    Frames are not checked. In a file of nothing but the model's `features`, an empty row counts as a row.
    """
    by_name = {wanted.name: wanted for wanted in columns}
    if not is_lazy(data):
        return _without_codes(data.frame if isinstance(data, Table) else as_polars(data, by_name), options)
    source = source_of(data, options, {*features, *by_name})
    with reading(source.label):
        if not by_name:
            return pl.DataFrame(height=source.rows.select(pl.len()).collect().item())
        found = {name: by_name[wanted] for wanted, name in find_columns(source, by_name).items()}
        options = options or ReadOptions()
        numeric = [name for name, wanted in found.items() if wanted.type in ("Float64", "Int64")]
        frame = load(source, options, numeric, found)
        return _without_codes(frame.select(plan_for_model(source, frame, found, options)), options)


def scan_columns(
    data: Data,
    columns: Iterable[Column],
    options: ReadOptions | None = None,
    features: Collection[str] = (),
    extra: Iterable[pl.Expr] = (),
) -> pl.LazyFrame:
    """As `read_columns`, but never holding the rows. `extra` expressions see the columns as written."""
    by_name = {wanted.name: wanted for wanted in columns}
    source = source_of(data, options, {*features, *by_name})
    with reading(source.label):
        found = {name: by_name[wanted] for wanted, name in find_columns(source, by_name).items()}
        plan = [*plan_for_model(source, source.rows, found, options or ReadOptions()), *extra]
    return _without_codes(source.rows.select(plan), options, names=by_name) if plan else source.rows


def source_of(data: Data, options: ReadOptions | None = None, features: Collection[str] = ()) -> Source:
    """Open data once, for several readings. Standard input cannot be opened twice."""
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return open_source(data, options or ReadOptions(), features)
    rows = data if isinstance(data, pl.LazyFrame) else read_table(data).frame.lazy()
    return Source("the table", rows)


def is_lazy(data: Data) -> bool:
    return isinstance(data, str | os.PathLike | pl.LazyFrame | Source)


def _typed(
    source: Source, rows: Rows, options: ReadOptions, needed: Callable[[str], bool]
) -> tuple[Rows, ReadPlan]:
    """Skipped columns stay, empty, so that options may still name them."""
    names = source.rows.collect_schema().names()
    options.check_columns(names)
    if source.skipped:
        blank = pl.repeat(None, pl.len())
        rows = rows.select(blank.alias(name) if name in source.skipped else column(name) for name in names)
    if source.written:
        plan = plan_for_fit(source, rows, options, needed)
        rows = rows.select(plan.columns)
    else:
        plan = ReadPlan([], {}, {name: describe(dtype) for name, dtype in rows.collect_schema().items()})
    if options.missing:
        spellings = with_missing_words(plan.spellings, rows.collect_schema(), options.over(plan.found))
        plan = attrs.evolve(plan, spellings=spellings)
    return _without_codes(rows, options, plan.found), plan


def _without_codes(
    rows: Rows,
    options: ReadOptions | None,
    found: FileReading | None = None,
    names: Collection[str] | None = None,
) -> Rows:
    """By value, so that the code -999 also covers -999.0 in a file."""
    if not (options and options.missing):
        return rows
    need_polars_threads("Applying missing codes")
    schema = {name: dtype for name, dtype in rows.collect_schema().items() if names is None or name in names}
    reading = options.over(found or options.learned)
    # Tests on text name the model's own words, as exported code has them. Only further words are left to do.
    inputs = options.model.inputs if options.model else {}
    tested = {
        name: schema.pop(name) for name in list(schema) if name in inputs and inputs[name].kind == "text"
    }
    further = tuple(word for word in reading.missing if word not in options.learned.missing)
    return rows.with_columns(
        *blanks(schema, reading), *blanks(tested, attrs.evolve(reading, missing=further))
    )
