"""The options of exported SQL, and the query that runs such SQL on other rows."""

import re
import zoneinfo
from collections.abc import Sequence
from typing import Any, Literal, Self

import attrs
import jinja2.sandbox

from rulekit.base.errors import RulekitError
from rulekit.base.options import option
from rulekit.base.registry import Registry
from rulekit.compiler import Dialect, DialectOptions, Target
from rulekit.compiler.exporting import checked_options
from rulekit.compiler.outputs import Output
from rulekit.database.connections import dialect_of
from rulekit.model.base import Model
from rulekit.model.sums import SumModel

# A file may have been through a formatter, or have gained comments, since it was exported.
_PREAMBLE = re.compile(
    r"(?is)\A(?:\s|--[^\n]*\n|/\*.*?\*/)*"
    r"(?:(?:DROP\s+VIEW\s.*?;\s*)?CREATE\s[\w\s]*?VIEW\s.*?\sAS\s+(?=SELECT\s))?"
)
_BEFORE_FROM = re.compile(r"(?is)SELECT\s.*\n(?=\s*FROM\s)|SELECT\s.*\s(?=FROM\s)")
_STAR = re.compile(r"(?i)\ASELECT\s+\*\s*,")
_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_MACRO = re.compile(r"(?s)\A(?:\s|--[^\n]*\n)*\{[%#]")


@attrs.frozen
class SqlOptions(DialectOptions):
    form: Literal["expression", "select", "view", "dbt"] = option(
        "expression", help="A bare CASE, a SELECT, a CREATE VIEW or a dbt macro."
    )
    table: str | tuple[str, ...] | None = option(
        None, help="The table that the SQL reads, as NAME or SCHEMA.NAME."
    )
    name: str | tuple[str, ...] | None = option(None, help="The name of the view or the macro.")
    alias: str | None = option(
        None, help="The column that a SELECT or a view adds; with `outputs`, the start of each name."
    )
    outputs: tuple[Output, ...] = option(
        (), help="Several outputs as columns of one query, such as label,probability,rule_id."
    )
    replace: bool = option(False, help="Let the view replace one of the same name.")
    time_zone: str = option(
        "UTC", help="With a connection and a table: the zone of times that have none, where they meet others."
    )

    def __attrs_post_init__(self) -> None:
        if not self.outputs:
            super().__attrs_post_init__()
        elif self.output != "label" or len(set(self.outputs)) < len(self.outputs):
            raise ValueError("name each output once, in `outputs`, and leave out `output`")
        elif self.of_class is not None and not {"probability", "score"} & set(self.outputs):
            raise ValueError("of_class needs a probability or a score among the outputs")
        if self.is_statement and not self.table:
            raise ValueError(f"form={self.form!r} needs the table to read")
        if self.alias and not (self.is_statement or self.outputs):
            raise ValueError("an alias needs form='select' or form='view'")
        if self.replace and self.form != "view":
            raise ValueError("replace needs form='view'")
        if self.name and self.form not in ("view", "dbt"):
            raise ValueError("name needs form='view' or form='dbt'")
        if self.name and self.form == "dbt" and not re.fullmatch(r"[A-Za-z]\w*", str(self.name), re.ASCII):
            raise ValueError("the name of a macro must be letters, digits and underscores")
        if self.time_zone != "UTC" and self.time_zone not in zoneinfo.available_timezones():
            raise ValueError(f"{self.time_zone!r} is no time zone. Give one such as America/New_York")

    @property
    def is_statement(self) -> bool:
        return self.form in ("select", "view")

    def each_output(self, model: Model) -> list[Self]:
        """The options of each output on its own."""
        has_one_score = isinstance(model, SumModel) and len(model.base) == 1
        of_a_class = ["probability"] if has_one_score else ["probability", "score"]
        return [
            attrs.evolve(self, output=one, outputs=(), alias=None, of_class=None)
            if one not in of_a_class
            else attrs.evolve(self, output=one, outputs=(), alias=None)
            for one in self.outputs
        ] or [self]

    def answer_in(self, row: Sequence[Any]) -> Any:
        """From the last columns of a row. With `outputs`, a tuple that has an answer for each."""
        answers: list[Any] = []
        end = len(row)
        for output in reversed(self.outputs or (self.output,)):
            if output == "reasons":
                answers.append([text for text in row[max(end - self.top, 0) : end] if text is not None])
            else:
                answers.append(row[end - 1] if end > 0 else None)
            end -= self.top if output == "reasons" else 1
        return tuple(reversed(answers)) if self.outputs else answers[0]


def options_on(connection: Any, target: Target, options: dict[str, Any], installed: Registry) -> Any:
    """A target's checked options, with the dialect of the connection, if there is one."""
    if connection is None:
        return checked_options(target.options, options, installed)
    if not issubclass(target.options, DialectOptions):
        raise RulekitError(f"The {target.name} target runs on no database. Leave out the connection.")
    given = options if "dialect" in options else {**options, "dialect": dialect_of(connection)}
    chosen = checked_options(target.options, given, installed)
    if chosen.engine.database:
        wanted, found = chosen.engine.name, dialect_of(connection, chosen.engine).name
        if found != wanted:
            raise RulekitError(f"The connection is to {found}, not {wanted}. Leave out the dialect.")
    return chosen


def name_parts(name: str | tuple[str, ...], dialect: Dialect) -> tuple[str, ...]:
    """A name means what it would mean typed into SQL. The parts of a tuple are taken as they are."""
    if not isinstance(name, str):
        return name
    parts = name.split(".")
    if not dialect.upper_case_tables:
        return tuple(parts)
    return tuple(part.upper() if _BARE_NAME.fullmatch(part) else part.strip('"') for part in parts)


def select_in(code: str) -> str | None:
    """The SELECT of a statement; None for an expression."""
    body = _body(code)
    return body if _BEFORE_FROM.match(body) else None


def select_list(code: str) -> str:
    """The start of a query, up to its FROM, whose last columns are the code's answer."""
    body = _body(code)
    return _STAR.sub("SELECT", found[0]) if (found := _BEFORE_FROM.match(body)) else f"SELECT\n{body}\n"


def _body(code: str) -> str:
    """The expression or the SELECT. The form is told from the text, so that an old file needs no options."""
    body = _PREAMBLE.sub("", _expanded(code) if _MACRO.match(code) else code).rstrip().removesuffix(";")
    if not body:
        raise RulekitError("There is no SQL in the code to check. Export the model again.")
    return body


def _expanded(code: str) -> str:
    module = jinja2.sandbox.SandboxedEnvironment().from_string(code).module
    macros = [item for item in vars(module).values() if isinstance(item, jinja2.runtime.Macro)]
    if len(macros) != 1:
        raise RulekitError(f"The code has {len(macros)} dbt macros. Keep the model's in a file of its own.")
    return str(macros[0]())
