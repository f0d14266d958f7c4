"""Counting in PostgreSQL."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import ClassVar

import polars as pl

from rulekit import Pushdown
from rulekit.database import DatabaseError

_MICROSECONDS = "EXTRACT(EPOCH FROM {0}) * 1000000"
_PLACE = "((ctid::text::point)[0] * 2048 + (ctid::text::point)[1])"  # the block, and the row within it


class PostgresPushdown(Pushdown):
    double = "float8"
    types: ClassVar = {"double precision": pl.Float64, "timestamp without time zone": pl.Datetime("us")}
    ticks: ClassVar = {"date": "({0} - DATE '1970-01-01')", "datetime": _MICROSECONDS, "zoned": _MICROSECONDS}
    without_nan: ClassVar = {"decimal": "NULLIF({}, 'NaN')"}
    hash = "hashtextextended(ROW({})::text, 0)"
    fence = " OFFSET 0"

    @contextmanager
    def session(self) -> Iterator[None]:
        """A transaction of our own, or a savepoint in the caller's. Rolling it back undoes all we did."""
        connection = self.database.connection
        with ExitStack() as stack:
            with self.database.guarded(isolated=False):
                own = connection.info.transaction_status.name == "IDLE"
                stack.enter_context(connection.transaction(force_rollback=True))
                if own:
                    self.database.fetch("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                # Compiling a large CASE takes longer than running it.
                self.database.fetch("SET LOCAL jit = off; SET LOCAL extra_float_digits = 3")
            try:
                yield
            except DatabaseError as error:
                if not connection.closed:
                    raise
                raise DatabaseError(
                    f"The connection to postgres was lost ({error}). "
                    "Nothing is left on the server, so connect and try again."
                ) from None

    def describe(self, select: str) -> list[tuple[str, str]]:
        with self.database.guarded(), self.database.connection.cursor() as cursor:
            result = cursor.execute(f"{select} LIMIT 0", prepare=False).pgresult
            names = [column.name for column in cursor.description or ()]
            listed = ", ".join(f"({i}, {result.ftype(i)}::oid, {result.fmod(i)})" for i in range(len(names)))
        kinds = names and self.database.rows(
            "SELECT CASE WHEN typname = 'bpchar' THEN 'char' WHEN typcategory IN ('S', 'E') THEN 'text' "
            "ELSE format_type(kind, detail) END "
            f"FROM (VALUES {listed}) AS c (place, kind, detail) JOIN pg_type ON oid = kind ORDER BY place"
        )
        return [(name, kind[0]) for name, kind in zip(names, kinds, strict=True)]

    def fetch(self, select: str, schema: pl.Schema) -> pl.DataFrame:
        dtypes = {f"f{position}": dtype for position, dtype in enumerate(schema.dtypes())}
        items = ", ".join(self._holdable(name, dtype) for name, dtype in dtypes.items())
        rows = self.database.rows(f"SELECT {items} FROM ({select}) AS r ({', '.join(dtypes)})")
        columns = list(zip(*rows, strict=True)) or [()] * len(schema)
        return pl.DataFrame(
            [
                pl.Series(name, values, pl.Int64 if dtype.is_temporal() else dtype, strict=False)
                for (name, dtype), values in zip(dtypes.items(), columns, strict=True)
            ]
        )

    def _holdable(self, name: str, dtype: pl.DataType) -> str:
        """Dates come as ticks, since the driver fails at an infinite one, even in a column of no use."""
        if not dtype.is_temporal():
            return name
        kind, most = ("date", 2**31 - 1) if dtype == pl.Date else ("datetime", 2**63 - 1)
        infinite = f"WHEN {name} = 'infinity' THEN {most} WHEN {name} = '-infinity' THEN -{most}"
        return f"CASE {infinite} ELSE ({self.ticks[kind].format(name)})::bigint END"

    def steady_number(self, relation: str, name: Sequence[str], values: Sequence[str]) -> str | None:
        """A table is read in place if all scans see one snapshot; anything, if no copy can be made."""
        table = f"to_regclass({self.dialect.literal(relation)})" if name else "NULL"
        ((in_place, can_copy),) = self.database.rows(
            f"SELECT EXISTS (SELECT FROM pg_class WHERE oid = {table} AND relkind IN ('r', 'm', 'p') "
            "AND has_table_privilege(oid, 'SELECT')) "
            "AND current_setting('transaction_isolation') IN ('repeatable read', 'serializable'), "
            "NOT current_setting('transaction_read_only')::boolean "
            "AND has_database_privilege(current_database(), 'TEMPORARY')"
        )
        if in_place:
            return _PLACE
        return None if can_copy else f"row_number() OVER (ORDER BY {', '.join(values)})"
