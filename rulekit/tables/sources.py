"""Open a path, a folder or a glob as one table."""

import os
from collections.abc import Collection
from pathlib import Path

import attrs
import polars as pl

from rulekit.atomic import StrPath, files_behind
from rulekit.errors import RulekitError, listed, nearest
from rulekit.tables.formats import Source, checked, open_file, reading
from rulekit.tables.options import ReadOptions


@attrs.frozen(eq=False)
class Joined(Source):
    """The files of a glob, end to end."""

    parts: tuple[Source, ...] = ()


def open_source(path: StrPath, options: ReadOptions, features: Collection[str] = ()) -> Source:
    """`features` are those of the model that the rows are for, if any."""
    name = os.fspath(path)
    if "://" in name:  # not repeated, since it may hold a password
        raise RulekitError("The data is a URL, but a file is needed here. Save the table as a file first.")
    if Path(name).is_dir():
        with reading(name):
            return checked(Source(name, pl.scan_parquet(Path(name), glob=False, hive_partitioning=True)))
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
        joined = Joined(name, rows, first.written, first.separator, first.nameless, parts=(first, *others))
        return checked(joined)


def _matching_files(pattern: str) -> list[str]:
    if found := [pattern] if pattern == "-" else sorted(map(str, files_behind(pattern))):
        return found
    path = Path(pattern).expanduser()
    near = nearest(path.name, (file.name for file in path.parent.glob("*")))
    hint = f"Did you mean {str(path.with_name(near))!r}?" if near else "Check the path."
    raise RulekitError(f"There is no file {pattern!r}. {hint}")
