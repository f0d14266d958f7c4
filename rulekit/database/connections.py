"""One small handle on a database, whatever its driver. Each dialect's plugin supplies the subclass."""

from __future__ import annotations

import abc
import importlib
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from types import ModuleType
from typing import Any, ClassVar, NoReturn
from urllib.parse import unquote

import polars as pl

from rulekit.base.errors import RulekitError, listed
from rulekit.base.registry import registry
from rulekit.compiler.dialect import Dialect
from rulekit.compiler.literals import kind_of_column
from rulekit.compiler.target import CannotRun
from rulekit.database.stored import StoredColumn
from rulekit.model.columns import Column

_SCHEME = re.compile(r"([a-z][a-z0-9]*)(?:\+\w+)?://", re.IGNORECASE)
# Generous, since a password with an unescaped @ or / is exactly the one that a driver will quote back.
_PASSWORDS = re.compile(r"://[^:/]*:(.*)@|(?:password|pwd|token)=([^&;]*)", re.IGNORECASE | re.DOTALL)
_BATCH_ROWS = 50_000  # drivers give rows as Python objects
_MESSAGE_LENGTH = 400  # some engines quote the whole statement back


class DatabaseError(RulekitError):
    """The engine refused a statement, or the connection failed. The driver's exception is not kept."""


class Database(abc.ABC):
    """Only temporary objects are made, and the caller's transaction is neither committed nor rolled back."""

    modules: ClassVar[tuple[str, ...]] = ()  # the packages whose connections this class takes
    schemes: ClassVar[tuple[str, ...]] = ()  # of URLs
    embedded: ClassVar[bool] = False  # whether `connect(None)` starts an empty engine
    types: ClassVar[Mapping[str, str]] = {}  # for CREATE TABLE, by Polars type or by kind
    max_values: ClassVar[int] = sys.maxsize  # of test rows in one query, where they are part of its text
    random: ClassVar[str] = "random()"  # a number from 0 to 1, drawn for each row
    infinite_times: ClassVar[bool] = False  # whether a date can be "infinity", which Python cannot hold
    fetched: ClassVar[Mapping[str, str]] = {}  # by kind: a column in a form that the driver gives exactly

    def __init__(self, connection: Any, dialect: Dialect, secrets: Sequence[str] = ()) -> None:
        self.connection, self.dialect, self._secrets = connection, dialect, secrets

    @classmethod
    @abc.abstractmethod
    def connect(cls, url: str | None) -> Any:
        """A new connection of the driver."""

    @classmethod
    def takes(cls, connection: Any) -> bool:
        return any(base.__module__.partition(".")[0] in cls.modules for base in type(connection).__mro__)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Run one statement, and return its rows, if it has any."""
        with self.guarded():
            return self.fetch(sql)

    def compile(self, select: str) -> None:
        """Raise DatabaseError unless the query's tables, columns and types are in order. No row is read."""
        self.rows(f"SELECT * FROM (\n{select}\n) AS checked LIMIT 0")

    def describe(self, select: str) -> list[StoredColumn]:
        """The columns of a query."""
        if self.dialect.pushdown is None:
            raise CannotRun(f"rulekit cannot read the types of a table in {self.dialect.name}.")
        engine = self.dialect.pushdown(self)
        return [StoredColumn(name, kind, engine.dtype(kind)) for name, kind in engine.describe(select)]

    def batches(self, select: str) -> Iterator[list[tuple[Any, ...]]]:
        """The rows of a query, in at least one batch. Call it while `reading`."""
        with ExitStack() as stack:
            with self.guarded(isolated=False):
                fetch = stack.enter_context(self.streaming(select))
            while True:
                with self.guarded(isolated=False):
                    rows = [tuple(row) for row in fetch(_BATCH_ROWS)]
                yield rows
                if len(rows) < _BATCH_ROWS:
                    return

    @contextmanager
    def streaming(self, select: str) -> Iterator[Callable[[int], Iterable[Any]]]:
        """Yield a function that gives so many more rows of a query."""
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(select)
            yield cursor.fetchmany

    def reading(self) -> AbstractContextManager[object]:
        """Surrounds all statements about a table of the user's. Where it can, it forbids writing."""
        return nullcontext()

    def in_another_zone(self) -> AbstractContextManager[object]:
        """Gives the session another time zone for a while, where that is sure to be undone."""
        return nullcontext()

    def rows_a_query(self, n_columns: int) -> int:
        return max(self.max_values // max(n_columns, 1), 1)

    def stored_as(
        self, columns: Sequence[StoredColumn], rows: Sequence[tuple[Any, ...]]
    ) -> AbstractContextManager[str]:
        """Yield what stands after FROM for these rows, in the types of these columns."""
        return self.temporary(pl.DataFrame(rows, {one.name: one.dtype for one in columns}, orient="row"))

    def answers(self, select: str, table: str, key: str) -> list[tuple[Any, ...]]:
        """Run a query, given up to its FROM, on test rows, which the column `key` numbers."""
        return self.rows(f"{select} FROM {table}")

    def temporary(self, frame: pl.DataFrame) -> AbstractContextManager[str]:
        """Yield what stands after FROM for these rows: the quoted name of a temporary table."""
        return self._loaded(frame)

    @contextmanager
    def _loaded(self, frame: pl.DataFrame) -> Iterator[str]:
        name = self.dialect.identifier(f"rulekit_{uuid.uuid4().hex[:16]}")
        try:
            with self.guarded():
                self.load(name, frame)
            yield name
        finally:
            with suppress(DatabaseError), self.guarded():  # a lost session has taken its tables with it
                self.drop(name)

    @contextmanager
    def guarded(self, isolated: bool = True) -> Iterator[None]:
        """Run calls of the driver in isolation, and turn its exceptions into DatabaseError."""
        try:
            with self.isolated() if isolated else nullcontext():
                yield
        except RulekitError:
            raise
        except Exception as error:
            _raise_alone(f"{self.dialect.name} answered: {_cleaned(error, self._secrets)}")

    def apart(self) -> AbstractContextManager[Database]:
        """A handle for statements that may well fail. It need not see the caller's uncommitted work."""
        return nullcontext(self)

    def isolated(self) -> AbstractContextManager[Any]:
        """Keep statements, and their failures, from changing the state of the caller's transaction."""
        return nullcontext()

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        cursor = self.connection.cursor()
        try:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []
        finally:
            cursor.close()

    @abc.abstractmethod
    def load(self, name: str, frame: pl.DataFrame) -> None:
        """Values go through the driver, never through the dialect's literals, which are under test."""

    def columns_for(self, frame: pl.DataFrame) -> list[StoredColumn]:
        """In the types that would hold these rows."""
        stored = []
        for column in (Column.of(*item) for item in frame.schema.items()):
            pattern = self.types.get(column.type) or self.types[kind_of_column(column)]
            stored.append(StoredColumn(column.name, pattern.format(column=column), column.dtype))
        return stored

    def create(self, name: str, frame: pl.DataFrame, statement: str = "CREATE TEMPORARY TABLE") -> None:
        definitions = [f"{self.dialect.identifier(one.name)} {one.type}" for one in self.columns_for(frame)]
        self.fetch(f"{statement} {name} ({', '.join(definitions)})")

    def drop(self, name: str) -> None:
        self.fetch(f"DROP TABLE IF EXISTS {name}")

    def close(self) -> None:
        self.connection.close()


def dialect_of(source: Any, preferred: Dialect | None = None) -> Dialect:
    """The dialect of a connection or a URL: `preferred` if it can be that. Nothing is opened."""
    if isinstance(source, Database):
        return source.dialect
    known: list[Dialect] = registry().items("dialect")
    for dialect in [preferred, *known] if preferred else known:
        if _reaches(dialect, source):
            return dialect
    drivers = [dialect.database for dialect in known if dialect.database]
    if isinstance(source, str):
        starts = sorted({f"{scheme}://" for driver in drivers for scheme in driver.schemes})
        raise RulekitError(f"A database URL must start with one of {listed(starts)}.")
    raise RulekitError(
        f"A {type(source).__module__}.{type(source).__name__} is no connection that rulekit can use. Give a "
        f"URL, or a connection made by {listed(sorted({name for one in drivers for name in one.modules}))}."
    )


@contextmanager
def open_database(source: Any = None, dialect: Dialect | None = None) -> Iterator[Database]:
    """Reach a connection, a URL or, with no source, a new embedded engine. Only what is opened is closed."""
    if isinstance(source, Database):
        yield source
        return
    if source is not None:
        dialect = dialect_of(source, dialect)
    assert dialect is not None
    driver = dialect.database
    if driver is None:
        raise CannotRun(f"rulekit has no driver for {dialect.name}, so it cannot run the SQL.")
    if source is None and not driver.embedded:
        raise CannotRun(f"Running {dialect.name} SQL needs a server. Give a connection, or its URL.")
    if source is not None and not isinstance(source, str):
        yield driver(source, dialect)
        return
    secrets = _secrets(source or "")
    try:
        connection = driver.connect(source and _SCHEME.sub(lambda found: f"{found[1].lower()}://", source, 1))
    except RulekitError:
        raise
    except Exception as error:
        if source is None:
            raise CannotRun(f"Cannot start {dialect.name} here: {_cleaned(error, ())}") from error
        _raise_alone(f"Cannot connect to {dialect.name}: {_cleaned(error, secrets)}")
    database = driver(connection, dialect, secrets)
    try:
        yield database
    finally:
        with suppress(Exception):  # closing a lost connection must not hide why it was lost
            database.close()


def optional_module(name: str, extra: str) -> ModuleType:
    """Import a package that running code needs, or raise CannotRun."""
    try:
        return importlib.import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise CannotRun(f"This needs {package}. Install it, or rulekit-trees' extra [{extra}].") from None


def dialects_built_in() -> list[Dialect]:
    """Those whose engine comes with Python."""
    embedded = [
        dialect for dialect in registry().items("dialect") if dialect.database and dialect.database.embedded
    ]
    return [one for one in embedded if one.database and sys.stdlib_module_names & set(one.database.modules)]


def _reaches(dialect: Dialect, source: Any) -> bool:
    if dialect.database is None:
        return False
    if isinstance(source, str):
        scheme = _SCHEME.match(source)
        return scheme is not None and scheme[1].lower() in dialect.database.schemes
    return bool(dialect.database.takes(source))


def _secrets(url: str) -> list[str]:
    """Each password as written and as meant, and the pieces into which a URL parser might cut it."""
    whole = {part for match in _PASSWORDS.findall(url) for part in match}
    pieces = {piece for password in whole for piece in [password, *re.split(r"[@/:?#&=,\s]", password)]}
    return sorted({*pieces, *map(unquote, pieces)} - {""}, key=len, reverse=True)


def _cleaned(error: Exception, secrets: Sequence[str]) -> str:
    text = str(error) or type(error).__name__
    for secret in secrets:
        text = re.sub(re.escape(secret), "***", text, flags=re.IGNORECASE)
    return " ".join(text.split())[:_MESSAGE_LENGTH]


def _raise_alone(message: str) -> NoReturn:
    """Raise with no chain: `from None` only hides the exception before, which may hold a password."""
    try:
        raise DatabaseError(message) from None
    except DatabaseError as error:
        error.__context__ = None
        raise
