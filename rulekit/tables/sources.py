"""Open a path, a folder or a glob as one table."""

import functools
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import polars as pl

from rulekit.base.atomic import StrPath, files_behind, files_within
from rulekit.base.errors import RulekitError, listed, nearest
from rulekit.tables.formats import Source, checked, open_file, reading
from rulekit.tables.options import ReadOptions

_CODE = re.compile(r"0\d|.*\.|\d{16}")  # text that a number may not give back, such as 01067 or 1.10


def open_source(path: StrPath, options: ReadOptions, features: Collection[str] = ()) -> Source:
    """`features` are those of the model that the rows are for, if any."""
    name = os.fspath(path)
    if "://" in name:  # not repeated, since it may hold a password
        raise RulekitError("The data is a URL, but a file is needed here. Save the table as a file first.")
    if os.path.isdir(name):  # noqa: PTH112 (never raises)
        with reading(name):
            return _open_folder(name)
    first, *others = (open_file(file, options, features) for file in _matching_files(name))
    names = first.rows.collect_schema().names()
    for other in others:
        if other.written != first.written:
            raise RulekitError(
                f"Of {first.label} and {other.label}, only one has types of its own, as Parquet has. "
                "Give files of one kind."
            )
        if odd := set(names) ^ set(other.rows.collect_schema()):
            raise RulekitError(
                f"{first.label} and {other.label} differ in their columns: {listed(sorted(odd))}. "
                "Give files that have the same ones."
            )
    if not others:
        return first
    with reading(name):
        rows = pl.concat(
            [part.rows.select(pl.selectors.by_name(names)) for part in (first, *others)],
            how="vertical_relaxed",
        )
        joined = Source(name, rows, first.written, first.separator, first.nameless, parts=(first, *others))
        return checked(joined)


def _open_folder(name: str) -> Source:
    """Parquet files. A subfolder such as year=2024 gives a column."""
    files = [file for file in files_within(name) if file.suffix == ".parquet" and file.name[0] not in "._"]
    for file in files:
        if not file.stat().st_size:  # which Polars would pass over
            raise RulekitError(f"Cannot read {file}: it is empty. Restore it, or remove it.")
    scan = functools.partial(pl.scan_parquet, Path(name), glob=False, hive_partitioning=True)
    rows = scan()
    schema = rows.collect_schema()
    keys = {part.partition("=") for file in files for part in file.parent.parts if "=" in part}
    types = {key: schema[key] for key, _, _ in keys if key in schema}
    codes = {key for key, _, value in keys if key in types and types[key].is_numeric() and _CODE.match(value)}
    if not codes:
        return Source(name, rows)
    return Source(name, rows, copies=lambda _: scan(hive_schema=types | dict.fromkeys(codes, pl.String())))


def _matching_files(pattern: str) -> list[str]:
    if found := [pattern] if pattern == "-" else sorted(map(str, files_behind(pattern))):
        return found
    path, near = Path(os.path.expanduser(pattern)), None  # noqa: PTH111 (never raises)
    with suppress(OSError):
        near = nearest(path.name, (file.name for file in path.parent.iterdir()))
    hint = f"Did you mean {str(path.with_name(near))!r}?" if near else "Check the path."
    raise RulekitError(f"There is no file {pattern!r}. {hint}")
