"""Tables that stay where they are: streamed from files, or counted by a database."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import attrs

from rulekit.backends.large import LargeTable
from rulekit.backends.sql import SqlTable
from rulekit.backends.streaming import StreamedTable, is_large
from rulekit.base.errors import RulekitError
from rulekit.base.options import option
from rulekit.tables import Data, ReadOptions, Table, every, is_lazy, read_table, source_of
from rulekit.tables.options import TypeName
from rulekit.tables.plans import spelt_as

__all__ = ["LargeTable", "SourceOptions", "SqlTable", "locate", "open_data"]


@attrs.frozen
class SourceOptions:
    """Where the rows are, and whether to bring them into memory."""

    table: str | None = option(None, help="With a database URL: the table, as NAME or SCHEMA.NAME.")
    query: str | None = option(None, help="With a database URL: a SELECT, in place of a table.")
    stream: bool | None = option(
        None, help="Work without loading the table. By default, for large files and for databases."
    )


@contextmanager
def open_data(
    data: Data,
    source: SourceOptions,
    reading: ReadOptions,
    needed: Callable[[str], bool] = every,
    target: str | None = None,
    reads_any: bool = True,
    as_written: Collection[str] = (),
) -> Iterator[Table | LargeTable]:
    """Data to learn from: in memory, or left where it is. A typed file may have the `target` in another case.

    Columns that are not `needed` are not read at all, unless the learner `reads_any`. In a typed file,
    those named in `as_written` are text, whatever they look like, and their spellings are not merged.
    """
    if target is not None and is_lazy(data) and not (_is_url(data) or source.table or source.query):
        data = spelt_as(source_of(data, reading), target)
        names = data.rows.collect_schema()
        texts: dict[str, TypeName] = {name: "text" for name in as_written if name in names}
        if data.written and texts:
            reading = attrs.evolve(reading, types={**texts, **(reading.types or {})})
        if target in names and not reads_any:
            data = attrs.evolve(data, skipped=frozenset(name for name in names if not needed(name)))
    with locate(data, source, reading, needed) as found:
        yield found if isinstance(found, LargeTable) else read_table(found, reading, needed)


@contextmanager
def locate(
    data: Data,
    source: SourceOptions,
    reading: ReadOptions,
    needed: Callable[[str], bool] = every,
    features: Collection[str] = (),
) -> Iterator[Data]:
    """A `LargeTable`, or else data to read into memory. A connection made from a URL is closed afterwards.

    `features` are as in `read_columns`.
    """
    if isinstance(data, Table | LargeTable):
        yield data
        return
    if _is_url(data):
        data = SqlTable(data, source.table, query=source.query)
    elif source.table or source.query:
        raise RulekitError("`table` and `query` go with a database URL. Give one as the data, or drop them.")
    if isinstance(data, SqlTable):
        with data.opened(reading) as table:
            yield table.load(needed) if source.stream is False else table
    elif source.stream or (source.stream is None and is_lazy(data)):
        opened = source_of(data, reading, features)
        yield StreamedTable(opened, reading, needed) if source.stream or is_large(opened) else opened
    else:
        yield data


def _is_url(data: Data) -> bool:
    return isinstance(data, str) and "://" in data
