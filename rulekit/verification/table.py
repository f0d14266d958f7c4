"""Run SQL on the table that it is meant for: on that table's rows, and on probes stored in its types."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import attrs
import polars as pl

from rulekit.base.errors import counted, progress
from rulekit.base.options import option
from rulekit.database import DatabaseError
from rulekit.database.statements import SqlOptions, select_list
from rulekit.database.user_table import Match, UserTable, native, read_values
from rulekit.model.base import Model
from rulekit.model.tree import Tree
from rulekit.tables.frames import frame_of
from rulekit.verification.expected import expected_for
from rulekit.verification.probes import probe_frames
from rulekit.verification.result import Disagreement, Verification

_ADVICE = "Export with this connection and table to allow for that, and give the result as --file."
_OTHER_CODE = "no type explains it, so the SQL was edited or is another model's"


@attrs.frozen
class SampleOptions:
    sample: int = option(
        1_000_000,  # some seconds' worth
        help="With a connection and a table: check about this many of its rows, at random. 0 means all.",
        validator=attrs.validators.ge(0),
    )


class TableCheck:
    """Each query returns the stored values beside the code's answer, so both sides see the same row."""

    def __init__(self, model: Model, table: UserTable, options: SqlOptions, code: str) -> None:
        self._model, self._table, self._options, self._code = model, table, options, code
        self._database, self._expected = table.database, expected_for(model, options)
        self._stored = [match.stored for match in table.matches.values()]
        self._select = ", ".join([select_list(code), *table.items()])
        self._unmet = {name: match for name, match in table.matches.items() if self._is_unmet(match)}
        rules = model.rule_list if isinstance(model, Tree) else ()
        self._paths = {rule.id: {test.column for test in rule.conditions} for rule in rules}
        self._disagreements: list[Disagreement] = []
        self._failures: dict[str, None] = {}
        self._unread: set[str] = set()
        self._notes: list[str] = []
        self._n_rows = self._n_probes = 0

    def run(self, sample: int) -> Verification:
        matches = self._table.matches.values()
        self._failures = {match.refusal(): None for match in matches if match.conversion is None}
        if not self._failures:
            try:
                self._database.compile(f"{self._select} FROM {self._table.relation}")
                self._check_rows(sample)
                self._check_probes()
            except DatabaseError as error:
                self._failures[f"The SQL does not run on this table. {error}"] = None
        is_wrong = bool(self._failures or self._disagreements)
        differences = list(self._differences(is_wrong))
        return Verification(
            f"sql on {self._database.dialect.name}, table {self._table.relation}",
            tuple(self._disagreements),
            self._n_probes,
            self._n_rows,
            0,
            self._model.n_rules,
            self._expected.n_rules_reached,
            (*differences, *[_ADVICE] * bool(is_wrong and differences and not self._unread), *self._notes),
            tuple(self._failures),
        )

    def _is_unmet(self, match: Match) -> bool:
        """Whether the column needs a conversion that the code lacks."""
        if not (match.conversion and match.conversion.difference):
            return False
        sql = match.conversion.sql.format(self._database.dialect.identifier(match.stored.name))
        return "".join(sql.lower().split()) not in "".join(self._code.lower().split())

    def _differences(self, is_wrong: bool) -> Iterator[str]:
        dialect = self._database.dialect
        for name, match in self._table.matches.items():
            is_renamed = match.stored.name != match.column.name and dialect.case_sensitive
            if is_wrong and is_renamed and dialect.identifier(match.stored.name) not in self._code:
                yield f"Column {match.column.name!r} is spelt {match.stored.name!r} in the table."
            if name in self._unmet:
                yield match.difference + ("" if is_wrong else " That changed no answer.")

    def _check_rows(self, sample: int) -> None:
        database, source = self._database, self._table.relation
        ((total,),) = database.rows(f"SELECT COUNT(*) FROM {source}")
        if 0 < sample < total:
            source += f" WHERE {database.random} < {sample / total:.15f}"
        for rows in database.batches(f"{self._select} FROM {source}"):
            self._n_rows += self._compare(rows, self._n_rows)
            progress.info("Verified %s", counted(self._n_rows, "row"))
        if 0 < sample < total:
            self._notes.append(
                f"The rows are a random sample of the table's {total:,}. --sample 0 takes all."
            )
        elif not total:
            self._notes.append("The table has no rows.")

    def _check_probes(self) -> None:
        if not self._stored:
            return
        database, matches = self._database, self._table.matches
        seen: dict[str, tuple[Any, ...]] = {}
        for frame in probe_frames(self._model, database.dialect.holds):
            for other in (False, True):
                columns = [_stored(frame.get_column(name), match, other) for name, match in matches.items()]
                seen |= {repr(row): row for row in zip(*columns, strict=True)}
        probes, size = list(seen.values()), database.rows_a_query(len(matches))
        # SQL that leans on the session's zone may be right here, and wrong for the next user.
        has_zones = any(one.stored.kind == "zoned" or one.column.time_zone for one in matches.values())
        for elsewhere in (False, True)[: 1 + has_zones]:
            if elsewhere and self._disagreements:
                break
            for start in range(0, len(probes), size):
                with (
                    database.in_another_zone() if elsewhere else nullcontext(),
                    database.stored_as(self._stored, probes[start : start + size]) as source,
                ):
                    self._compare(database.rows(f"{self._select} FROM {source}"), None)
            if elsewhere and self._disagreements:
                self._notes.append("The SQL goes wrong only in a session of another time zone than this one.")
        self._n_probes = len(probes)

    def _compare(self, rows: Sequence[tuple[Any, ...]], start: int | None) -> int:
        """Note what disagrees, and return the number of rows compared. `start` is None for probes."""
        width = len(self._stored)
        values, series, unread = {}, {}, set[int]()
        for at, (name, match) in enumerate(self._table.matches.items(), -width):
            values[name] = native([row[at] for row in rows], match.stored)
            series[name], bad = read_values(match, values[name])
            unread.update(bad)
            if bad and start is not None and name not in self._unread:
                self._unread.add(name)
                self._failures[match.bad_value(values[name][bad[0]])] = None
        answers = zip(*self._expected.answers(frame_of(series, len(rows))), rows, strict=True)
        for at, (rule_id, expected, row) in enumerate(answers):
            actual = self._options.answer_in(row[: len(row) - width])
            if at not in unread and not self._expected.agrees(expected, actual):
                inputs = {name: column[at] for name, column in values.items()}
                index = None if start is None else start + at
                cause = self._cause(inputs, rule_id)
                self._disagreements.append(Disagreement(inputs, rule_id, expected, actual, index, cause))
        return len(rows) - len(unread)

    def _cause(self, row: dict[str, Any], rule_id: int | None) -> str:
        tested = self._paths.get(rule_id or 0, row)
        causes = [
            f"{match.stored.name!r} is {match.stored.type}"
            for name, match in self._unmet.items()
            if name in tested and match.conversion and match.conversion.affects(row[name])
        ]
        return " or ".join(causes) or _OTHER_CODE


def _stored(probes: pl.Series, match: Match, other: bool) -> list[Any]:
    conversion = match.conversion
    assert conversion is not None
    null = conversion.other_null if other else None
    return [null if value is None else conversion.store(value, other) for value in probes.to_list()]
