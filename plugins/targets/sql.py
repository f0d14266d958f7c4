"""SQL: a CASE expression, alone or inside a statement."""

import re
from typing import Any, Literal

import attrs
import jinja2.sandbox
import polars as pl

from rulekit import Dialect, Model, RulekitError, Target, option
from rulekit.compiler import (
    DialectOptions,
    Trial,
    check_distinct,
    check_leaves,
    check_limit,
    lower,
    render,
    to_sql,
)
from rulekit.database import DatabaseError, open_database

# A file may have been through a formatter, or have gained comments, since it was exported.
_PREAMBLE = re.compile(
    r"(?is)\A(?:\s|--[^\n]*\n|/\*.*?\*/)*(?:CREATE\s[\w\s]*?VIEW\s.*?\sAS\s+(?=SELECT\s))?"
)
_BEFORE_FROM = re.compile(r"(?is)SELECT\s.*\n(?=\s*FROM\s)|SELECT\s.*\s(?=FROM\s)")
_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_MACRO = re.compile(r"(?s)\A(?:\s|--[^\n]*\n)*\{[%#]")


@attrs.frozen
class SqlOptions(DialectOptions):
    form: Literal["expression", "select", "view", "dbt"] = option(
        "expression", help="A bare CASE, a SELECT, a CREATE VIEW or a dbt macro."
    )
    table: str | tuple[str, ...] | None = option(
        None, help="The table that a SELECT or a view reads, as NAME or SCHEMA.NAME."
    )
    name: str | tuple[str, ...] | None = option(None, help="The name of the view or the macro.")
    alias: str | None = option(None, help="The column that a SELECT or a view adds.")

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        statement = self.form in ("select", "view")
        if statement and not self.table:
            raise ValueError(f"form={self.form!r} needs the table to read")
        if not statement and (self.table or self.alias):
            raise ValueError("table and alias need form='select' or form='view'")
        if self.name and self.form not in ("view", "dbt"):
            raise ValueError("name needs form='view' or form='dbt'")
        if self.name and self.form == "dbt" and not re.fullmatch(r"[A-Za-z]\w*", str(self.name), re.ASCII):
            raise ValueError("the name of a macro must be letters, digits and underscores")


def _write(model: Model, options: SqlOptions) -> str:
    dialect = options.engine
    check_leaves(model, dialect)
    program = lower(model, options)
    is_list = options.output == "reasons"  # several columns, each with its alias
    alias = options.alias or ("reason" if is_list else program.result.name)
    inputs = [column.name for column in program.inputs]
    if options.table:
        added = [f"{alias}_{rank + 1}" for rank in range(options.top)] if is_list else [alias]
        check_distinct([*inputs, *added], dialect)
    table, view = _table_and_view(options)
    text = render(
        "sql.jinja",
        model=model,
        program=program,
        dialect=dialect,
        expression=to_sql(program, dialect, "  " if options.table else "", alias),
        form=options.form,
        is_probability=options.output == "probability",
        table=table,
        view=view,
        alias=None if is_list else alias,
        table_alias=_unused("source", inputs) if dialect.table_alias else None,
        macro_name=options.name or _macro_name(model),
        jinja_text=_jinja_text,
    )
    max_bytes = (options.form == "view" and dialect.max_view_bytes) or dialect.max_bytes
    check_limit("bytes of SQL", len(text.encode()), max_bytes, dialect)
    return text


def _macro_name(model: Model) -> str:
    words = re.sub(r"\W+", "_", model.target.name, flags=re.ASCII).strip("_").lower()
    return f"predict_{words or 'target'}"


def _table_and_view(options: SqlOptions) -> tuple[tuple[str, ...], tuple[str, ...]]:
    dialect = options.engine
    table = _parts(options.table or (), dialect)
    if options.form != "view":
        return table, ()
    if dialect.view_needs_schema and len(table) < 2:
        raise RulekitError(f"A view in {dialect.name} must name the dataset of its table: give DATASET.NAME.")
    if options.name:
        return table, _parts(options.name, dialect)
    ending = "_SCORED" if dialect.upper_case_tables and table[-1].isupper() else "_scored"
    return table, (*table[:-1], table[-1] + ending)


def _parts(name: str | tuple[str, ...], dialect: Dialect) -> tuple[str, ...]:
    """A name means what it would mean typed into SQL. The parts of a tuple are taken as they are."""
    if not isinstance(name, str):
        return name
    parts = name.split(".")
    if not dialect.upper_case_tables:
        return tuple(parts)
    return tuple(part.upper() if _BARE_NAME.fullmatch(part) else part.strip('"') for part in parts)


def _unused(name: str, taken: list[str]) -> str:
    while name in map(str.lower, taken):
        name += "_"
    return name


def _jinja_text(text: str) -> str:
    """Text that Jinja gives back unchanged. A raw block would end at an `endraw` in the user's text."""
    return re.sub(r"\{(?=[{%#\r])|\r", lambda found: "{{ " + ascii(found[0]) + " }}", text)


def _run(trial: Trial) -> list[Any]:
    """The form is told from the text, so that an old file needs no options. No view is ever made."""
    dialect = trial.options.engine
    check_distinct(trial.rows.columns, dialect)
    key = _unused("rulekit_row", trial.rows.columns)
    rows = trial.rows.insert_column(0, pl.int_range(trial.rows.height, eager=True).alias(key))
    with (
        open_database(trial.connection, dialect) as given,
        given.apart() as database,
        database.temporary(rows) as table,
    ):
        found = database.rows(_query(trial.code, database.dialect.identifier(key), table))
    found.sort(key=lambda row: row[-1])
    if trial.options.output == "reasons":
        return [[text for text in row[-1 - trial.options.top : -1] if text is not None] for row in found]
    return [row[-2] for row in found]


def _check_setting(trial: Trial) -> list[str]:
    """Test rows stand in for all from a statement's FROM on, so that part is checked on its own."""
    body = _body(trial.code)
    if not _BEFORE_FROM.match(body):
        return []
    if trial.connection is None:
        return ["Not checked: that the statement's table exists and has these columns. Give a connection."]
    with open_database(trial.connection, trial.options.engine) as database:
        try:
            database.compile(body)
        except DatabaseError as error:
            raise DatabaseError(f"The statement does not run on its own table: {error}") from None
    return ["The statement compiles against its own table, but was not run on that table's rows."]


def _body(code: str) -> str:
    """The expression or the SELECT."""
    body = _PREAMBLE.sub("", _expanded(code) if _MACRO.match(code) else code).rstrip().removesuffix(";")
    if not body:
        raise RulekitError("There is no SQL in the code to check. Export the model again.")
    return body


def _query(code: str, key: str, table: str) -> str:
    """A SELECT whose last columns are the code's answer and the row's number."""
    body = _body(code)
    select = found[0] if (found := _BEFORE_FROM.match(body)) else f"SELECT\n{body}\n"
    return f"{select}, {key} + 0 FROM {table}"  # + 0, since after * the bare name would stand twice


def _expanded(code: str) -> str:
    module = jinja2.sandbox.SandboxedEnvironment().from_string(code).module
    macros = [item for item in vars(module).values() if isinstance(item, jinja2.runtime.Macro)]
    if len(macros) != 1:
        raise RulekitError(f"The code has {len(macros)} dbt macros. Keep the model's in a file of its own.")
    return str(macros[0]())


TARGETS = [
    Target(
        "sql",
        _write,
        "A SQL CASE expression, SELECT, view or dbt macro.",
        SqlOptions,
        (".sql",),
        _run,
        lambda value, options: options.engine.holds(value),
        _check_setting,
    )
]
