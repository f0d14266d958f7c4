"""Write rows to a file or to standard output, a batch at a time."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from rulekit.base.atomic import check_writable, lack_of_room, replacing
from rulekit.base.errors import RulekitError, listed, log
from rulekit.tables.batching import batches
from rulekit.tables.copying import as_text
from rulekit.tables.formats import reading
from rulekit.tables.frames import column
from rulekit.tables.json_lines import JSON_TEXT
from rulekit.tables.spreadsheets import escape_formulas, write_workbook

Writer = Callable[[pl.LazyFrame, Path], object]


def writer_for(path: str | None) -> Callable[[pl.LazyFrame, str], None]:
    """By the ending of the name. With no path, CSV goes to standard output.

    The writer takes the rows and the label of their source, since they are read as they are written.
    """
    if path is None or path in ("-", "/dev/stdout"):
        return _print_csv
    ending = next((ending for ending in _WRITERS if path.lower().endswith(ending)), None)
    if ending is None and Path(path).suffix:
        raise RulekitError(f"The name {path} does not tell the format. End it in one of {listed(_WRITERS)}.")
    check_writable(path)

    def write(rows: pl.LazyFrame, label: str) -> None:
        with replacing(path) as scratch, reading(label), _needing_room(path):
            _WRITERS[ending or ".csv"](rows, scratch)

    return write


@contextmanager
def _needing_room(place: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        if cause := lack_of_room(error):
            raise RulekitError(f"Cannot write {place}: {cause}.") from error
        raise


def _plain(rows: pl.LazyFrame) -> pl.LazyFrame:
    schema = rows.collect_schema()
    return rows.with_columns(as_text(name, dtype) for name, dtype in schema.items() if dtype == JSON_TEXT)


def _flat(rows: pl.LazyFrame) -> pl.LazyFrame:
    rows = _plain(rows)
    for name, dtype in rows.collect_schema().items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
            raise RulekitError(f"Column {name!r} is {dtype}, which does not fit in a cell. Write Parquet.")
    return rows


def _sink(rows: pl.LazyFrame, sink: Callable[[pl.LazyFrame], object]) -> None:
    """In another thread, since Python handles no signal while its main thread is inside Polars."""
    stopped = threading.Event()

    def unless_stopped(batch: pl.DataFrame) -> pl.DataFrame:
        if stopped.is_set():
            raise RulekitError("Stopped.")
        return batch

    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(sink, rows.map_batches(unless_stopped, streamable=True)).result()
        finally:
            stopped.set()


@contextmanager
def _without_formulas(rows: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    """CSV has no way to mark text as text but the apostrophe."""
    rows, changed = _flat(rows), set[str]()
    schema = rows.collect_schema()
    texts = [name for name, dtype in schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)]

    def escape(batch: pl.DataFrame) -> pl.DataFrame:
        columns = batch.to_dict()
        for name in texts:
            if (safe := escape_formulas(columns[name])) is not columns[name]:
                columns[name] = safe
                changed.add(name)
        return pl.DataFrame(columns)

    rows = rows.with_columns(column(name).cast(pl.String) for name in texts).map_batches(
        escape, streamable=True
    )
    header = dict(zip(schema, escape_formulas(pl.Series(schema.names())), strict=True))
    yield rows.rename(header)
    if names := [name for name in schema if name in changed or header[name] != name]:
        log.warning(
            "In %s, text that a spreadsheet would run as a formula now starts with an apostrophe. "
            "Other formats than CSV keep it unchanged.",
            listed(names),
        )


def _print_csv(rows: pl.LazyFrame, label: str) -> None:
    with reading(label), _needing_room("standard output"), _without_formulas(rows) as safe:
        header = pl.DataFrame(schema=safe.collect_schema()).write_csv()
        for batch in batches(safe):
            sys.stdout.buffer.write((header + batch.write_csv(include_header=False)).encode())
            header = ""
        sys.stdout.buffer.write(header.encode())


def _csv_writer(**options: Any) -> Writer:
    def write(rows: pl.LazyFrame, path: Path) -> None:
        with _without_formulas(rows) as safe:
            _sink(safe, lambda rows: rows.sink_csv(path, check_extension=False, **options))

    return write


def _write_json_lines(rows: pl.LazyFrame, path: Path) -> None:
    schema = rows.collect_schema()
    if JSON_TEXT not in schema.dtypes():
        return _sink(rows, lambda rows: rows.sink_ndjson(path))
    members = (
        json.dumps(name, ensure_ascii=False) + ":" + _as_json(name, dtype) for name, dtype in schema.items()
    )
    lines = rows.select("{" + pl.concat_str(members, separator=",") + "}")
    return _sink(lines, lambda rows: rows.sink_csv(path, include_header=False, quote_style="never"))


def _as_json(name: str, dtype: pl.DataType) -> pl.Expr:
    if dtype == JSON_TEXT:
        return column(name).struct.field("json").fill_null("null")
    return pl.struct(v=column(name)).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")


def _write_arrow(rows: pl.LazyFrame, path: Path) -> None:
    _sink(_plain(rows), lambda rows: rows.sink_ipc(path))


_WRITERS: dict[str, Writer] = {
    ".csv": _csv_writer(),
    ".csv.gz": _csv_writer(compression="gzip"),
    ".tsv": _csv_writer(separator="\t"),
    ".parquet": lambda rows, path: _sink(_plain(rows), lambda rows: rows.sink_parquet(path)),
    ".arrow": _write_arrow,
    ".feather": _write_arrow,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".xlsx": lambda rows, path: write_workbook(_flat(rows), path),
}
