"""Run exported code on a real engine, and compare its answers with the model's."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import polars as pl

from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError
from rulekit.base.options import split_options
from rulekit.base.registry import Registry, registry
from rulekit.compiler import CannotRun, CodeOptions, DialectOptions, Target, Trial, renamed
from rulekit.compiler.exporting import find_target, write
from rulekit.database import DatabaseError, SqlOptions, open_database
from rulekit.database.connections import dialects_built_in
from rulekit.database.statements import options_on
from rulekit.database.user_table import UserTable
from rulekit.model.base import Model
from rulekit.model.columns import Value
from rulekit.tables import Data, ReadOptions
from rulekit.verification.data import Batch, UserRows
from rulekit.verification.expected import expected_for
from rulekit.verification.json_lines import CommandOptions, run_by_command, write_cases
from rulekit.verification.probes import probe_frames
from rulekit.verification.result import Disagreement, Verification
from rulekit.verification.table import SampleOptions, TableCheck

__all__ = ["DEFAULT_TARGET", "Disagreement", "Verification", "verify", "write_cases"]

DEFAULT_TARGET = "sql"


def verify(
    model: Model,
    target: StrPath | Target = DEFAULT_TARGET,
    *,
    data: Data | None = None,
    connection: Any = None,
    code: str | bytes | None = None,
    file: StrPath | None = None,
    plugins: Iterable[StrPath] = (),
    **options: Any,
) -> Verification:
    """Check a fresh export or, given `code` or `file`, an earlier one. `options` are those of `export`.

    Raises CannotRun if there is nothing here to run it on, and RulekitError if the code fails to run.
    """
    reading, options = split_options(ReadOptions, options)
    command, options = split_options(CommandOptions, options)
    if command.run is not None:
        if connection is not None:
            raise RulekitError("Give a command to run or a connection, not both.")
        is_named = target != DEFAULT_TARGET or "dialect" in options
        target = run_by_command(command.run, target if is_named else None, file, registry(plugins))
    sampling, options = split_options(SampleOptions, options)
    target, chosen = _prepare(target, registry(plugins), options, connection)
    if file is not None and code is not None:
        raise RulekitError("Give the code to check as `code` or as `file`, not both.")
    is_sql = isinstance(chosen, DialectOptions) and command.run is None
    engine_is_free = code is None and file is None and "dialect" not in options
    on_table = connection is not None and isinstance(chosen, SqlOptions) and bool(chosen.table)
    if on_table:
        # A fresh export is the plain one, which is what runs there unless the user has exported for it.
        chosen = attrs.evolve(chosen, dialect=attrs.evolve(chosen.engine, stored={}))
    if sampling != SampleOptions() and not (on_table and data is None):
        raise RulekitError(
            "A sample is of a table in a database. Give a connection and a table, and no data."
        )
    if code is None:
        code = write(model, target, chosen) if file is None else _read_code(file, target.binary)
    if on_table and data is None:
        assert isinstance(code, str)
        with suppress(CannotRun):  # a plugin's driver need not know the types of a table
            return _on_table(model, target, chosen, code, connection, sampling.sample)

    def holds(value: Value) -> bool:
        return target.holds is None or target.holds(value, chosen)

    given = None if data is None else UserRows.read(model, data, reading.for_model(model))
    checker = _Checker(model, target, chosen, code, connection)
    try:
        n_data_rows = sum(map(checker.check, given.batches(holds))) if given else 0
        n_probes = sum(checker.check(Batch(rows, rows)) for rows in probe_frames(model, holds))
    except CannotRun as error:
        if engine_is_free and is_sql and (ready := dialects_built_in()):
            raise CannotRun(f"{error} Or give --dialect {ready[0].name}, which needs nothing.") from error
        raise
    notes = given.notes() if given else []
    if on_table:
        notes.append(
            "The SQL was not run on the table's own rows and types."
            + " Leave out the data for that." * bool(given)
        )
    if target.check_setting:
        notes += target.check_setting(Trial(code, pl.DataFrame(), model, chosen, connection))
    return Verification(
        target.name + (f" on {chosen.engine.name}" if is_sql else ""),
        tuple(checker.disagreements),
        n_probes,
        n_data_rows,
        0 if given is None else given.stored.height - n_data_rows,
        model.n_rules,
        checker.expected.n_rules_reached,
        tuple(notes),
    )


def _prepare(
    name: StrPath | Target, installed: Registry, options: dict[str, Any], connection: Any
) -> tuple[Target, Any]:
    target = find_target(name, installed)
    chosen = options_on(connection, target, options, installed)
    if target.run is None:
        raise CannotRun(f"The {target.name} target has nothing to run it, so it cannot be verified.")
    return target, chosen


def _on_table(
    model: Model, target: Target, options: SqlOptions, code: str, connection: Any, sample: int
) -> Verification:
    assert options.table
    columns = renamed(model, options)
    inputs = {name: columns[name] for name in model.inputs}
    with open_database(connection, options.engine) as database, database.reading():
        try:
            table = UserTable.named(database, options.table, inputs, options.time_zone)
        except DatabaseError as error:
            raise DatabaseError(f"The SQL cannot run on its own table. {error}") from None
        found = TableCheck(model, table, options, code).run(sample)
        if found.ok and target.check_setting:  # a statement may name another table than this
            target.check_setting(Trial(code, pl.DataFrame(), model, options, database))
    return found


def _read_code(file: StrPath, binary: bool) -> str | bytes:
    try:
        content = Path(file).read_bytes()
        return content if binary else content.decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise RulekitError(f"Cannot read {file}: {getattr(error, 'strerror', 'it is not UTF-8')}.") from error


class _Checker:
    def __init__(
        self, model: Model, target: Target, options: Any, code: str | bytes, connection: Any
    ) -> None:
        self._model, self._target, self._options = model, target, options
        self._code, self._connection = code, connection
        outputs = options if isinstance(options, CodeOptions) else CodeOptions()
        self.expected, self._columns = expected_for(model, outputs), renamed(model, outputs)
        self.disagreements: list[Disagreement] = []

    def check(self, batch: Batch) -> int:
        """Note what disagrees, and return the number of rows."""
        rows, positions = batch.rows, batch.positions
        compared = zip(*self.expected.answers(batch.as_read), self._run(rows), strict=True)
        for at, (rule_id, expected, actual) in enumerate(compared):
            if not self.expected.agrees(expected, actual):
                row = rows.row(at, named=True) if rows.width else {}
                index = None if positions is None else positions[at]
                self.disagreements.append(Disagreement(row, rule_id, expected, actual, index))
        return rows.height

    def _run(self, rows: pl.DataFrame) -> Sequence[Any]:
        assert self._target.run is not None
        rows = rows.rename({name: self._columns[name].name for name in rows.columns})
        try:
            found = self._target.run(Trial(self._code, rows, self._model, self._options, self._connection))
        except RulekitError:
            raise
        except Exception as error:
            raise RulekitError(f"The {self._target.name} code failed to run: {error!r}.") from error
        if len(found) != rows.height:
            raise RulekitError(f"The code gave {len(found):,} answers for {rows.height:,} rows.")
        return found
