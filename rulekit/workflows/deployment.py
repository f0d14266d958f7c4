"""Export SQL for a table in the user's database, and read such a table for a model."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import polars as pl

from rulekit.backends.sql import SqlTable
from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError, log
from rulekit.base.options import option
from rulekit.base.registry import registry
from rulekit.compiler import Target, renamed
from rulekit.compiler.exporting import find_target, write
from rulekit.database import open_database
from rulekit.database.statements import SqlOptions, options_on
from rulekit.database.user_table import UserTable
from rulekit.model.base import Model


@attrs.frozen
class ConnectionOptions:
    connection: Any = option(
        None, help="A database's URL or connection. Sets the dialect, and fits the SQL to `table` there."
    )


def export_for_table(
    model: Model, name: StrPath | Target, connection: Any, plugins: Iterable[StrPath], options: dict[str, Any]
) -> str | Any:
    installed = registry(plugins)
    target = find_target(name, installed)
    chosen = options_on(connection, target, options, installed)
    if not (isinstance(chosen, SqlOptions) and chosen.table):
        raise RulekitError("A connection fits SQL to a table. Name the table, or leave out the connection.")
    columns = renamed(model, chosen)
    with open_database(connection, chosen.engine) as database, database.reading():
        inputs = {name: columns[name] for name in model.inputs}
        table = UserTable.named(database, chosen.table, inputs, chosen.time_zone)
        dialect = table.adapted(chosen.engine)
    _report_conversions(table)
    return write(model, target, attrs.evolve(chosen, dialect=dialect))


@contextmanager
def opened_for(model: Model, table: SqlTable) -> Iterator[UserTable]:
    with open_database(table.connection) as database, database.reading():
        found = UserTable.of(database, table.relation(database.dialect), model.inputs)
        _report_conversions(found)
        yield found


def _report_conversions(table: UserTable) -> None:
    for sentence in table.conversions():
        log.warning("%s", sentence)


def read_rows(model: Model, table: Any) -> pl.DataFrame:
    """The columns of a `SqlTable` that the model tests, in the order in which the database gives its rows."""
    with opened_for(model, table) as found:
        return pl.concat(found.frames({}))
