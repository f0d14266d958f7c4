"""A table in a database, which does the counting itself."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import attrs

from rulekit.backends.large import LargeTable
from rulekit.base.errors import RulekitError, listed
from rulekit.tables import ReadOptions

if TYPE_CHECKING:
    from rulekit.compiler import Dialect

_QUERY = re.compile(r"[\s(]*((select|with|from|values)\s|--|/\*)", re.IGNORECASE)


@attrs.frozen(eq=False)
class SqlTable:
    """A table, a view or a query to predict on, or to fit or evaluate on without fetching its rows.

    `connection` is a DuckDB or psycopg connection, a SparkSession or a URL. `name` is NAME or SCHEMA.NAME, or
    a tuple of the parts if one holds a dot. A SELECT may be given as `query`, or in place of the name.
    """

    connection: Any = attrs.field(repr=False)  # a URL may hold a password
    name: str | tuple[str, ...] | None = None
    query: str | None = attrs.field(default=None, kw_only=True)

    @contextmanager
    def opened(self, reading: ReadOptions | None = None) -> Iterator[LargeTable]:
        from rulekit.backends.sql.table import DatabaseTable
        from rulekit.base.registry import registry
        from rulekit.database.connections import dialect_of, open_database

        dialect = dialect_of(self.connection)
        if dialect.pushdown is None:
            able = [entry.item.name for entry in registry().entries("dialect") if entry.item.pushdown]
            raise RulekitError(
                f"rulekit can count in {listed(able)}, but not in {dialect.name}. "
                "Read the table into a frame, or save it as Parquet."
            )
        parts, relation = self._source()[0], self.relation(dialect)
        with open_database(self.connection) as database:
            pushdown = dialect.pushdown(database)
            with pushdown.session():
                yield DatabaseTable(pushdown, relation, parts, reading or ReadOptions())

    def relation(self, dialect: "Dialect") -> str:
        """As it stands after FROM. A query has lines of its own, in case it ends in a comment."""
        parts, query = self._source()
        return f"(\n{query}\n) AS given" if query else ".".join(map(dialect.identifier, parts))

    def _source(self) -> tuple[tuple[str, ...], str | None]:
        """The parts of the name, or else the query."""
        name, query = self.name, self.query
        if bool(name) == bool(query) or not isinstance(name or query, str | tuple):
            raise RulekitError("Say what to read from the database: give either a table or a query.")
        if isinstance(name, str) and _QUERY.match(name):
            query = name
        if query:
            return (), query.strip().rstrip("; \t\r\n")
        return tuple(name.split(".") if isinstance(name, str) else name or ()), None
