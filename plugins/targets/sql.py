"""SQL: a CASE expression, alone or inside a statement."""

import re
from typing import Any

import polars as pl

from rulekit import Model, RulekitError, Target
from rulekit.compiler import Trial, check_distinct, check_leaves, check_limit, lower, render, to_sql
from rulekit.database import DatabaseError, SqlOptions, name_parts, open_database, select_in, select_list


def _write(model: Model, options: SqlOptions) -> str:
    dialect = options.engine
    if options.table and not options.is_statement and dialect.stored is None:
        raise RulekitError("A table needs form='select' or form='view', or else a connection.")
    check_leaves(model, dialect)
    programs, items, added = [], [], []
    for one in options.each_output(model):
        programs.append(program := lower(model, one))
        alias = "reason" if one.output == "reasons" else program.result.name
        if options.alias:
            alias = f"{options.alias}_{alias}" if options.outputs else options.alias
        item = to_sql(program, dialect, "  " if options.is_statement else "", alias)
        if one.output == "reasons":  # several columns, each with its alias
            added += [f"{alias}_{rank + 1}" for rank in range(options.top)]
        elif options.is_statement or options.outputs:
            added.append(alias)
            item += f" AS {dialect.identifier(alias)}"
        items.append(item)
    inputs = list({column.name: None for program in programs for column in program.inputs})
    if options.is_statement:
        check_distinct([*(dialect.stored or inputs), *added], dialect)
    table, view = _table_and_view(options)
    text = render(
        "sql.jinja",
        model=model,
        purpose=", and ".join(program.purpose for program in programs),
        dialect=dialect,
        expression=(",\n  " if options.is_statement else ",\n").join(items),
        form=options.form,
        is_probability="probability" in (options.output, *options.outputs),
        table=table,
        view=view,
        create_view=dialect.replace_view if options.replace else "CREATE VIEW {0}",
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
    table = name_parts(options.table or (), dialect)
    if options.form != "view":
        return table, ()
    if dialect.view_needs_schema and len(table) < 2:
        raise RulekitError(f"A view in {dialect.name} must name the dataset of its table: give DATASET.NAME.")
    if options.name:
        return table, name_parts(options.name, dialect)
    ending = "_SCORED" if dialect.upper_case_tables and table[-1].isupper() else "_scored"
    return table, (*table[:-1], table[-1] + ending)


def _unused(name: str, taken: list[str]) -> str:
    while name in map(str.lower, taken):
        name += "_"
    return name


def _jinja_text(text: str) -> str:
    """Text that Jinja gives back unchanged. A raw block would end at an `endraw` in the user's text."""
    return re.sub(r"\{(?=[{%#\r])|\r", lambda found: "{{ " + ascii(found[0]) + " }}", text)


def _run(trial: Trial) -> list[Any]:
    """No view is ever made."""
    dialect = trial.options.engine
    check_distinct(trial.rows.columns, dialect)
    key = _unused("rulekit_row", trial.rows.columns)
    rows = trial.rows.insert_column(0, pl.int_range(trial.rows.height, eager=True).alias(key))
    # + 0, since after a star the bare name would stand twice
    select, found = f"{select_list(trial.code)}, {dialect.identifier(key)} + 0", []
    with open_database(trial.connection, dialect) as given, given.apart() as database:
        for part in rows.iter_slices(min(database.rows_a_query(rows.width), rows.height)):
            with database.temporary(part) as table:
                found += database.answers(select, table, dialect.identifier(key))
    found.sort(key=lambda row: row[-1])
    return [trial.options.answer_in(row[:-1]) for row in found]


def _check_setting(trial: Trial) -> list[str]:
    """Test rows stand in for all from a statement's FROM on, so that part is checked on its own."""
    if not (body := select_in(trial.code)):
        return []
    if trial.connection is None:
        return ["Not checked: that the statement's table exists and has these columns. Give a connection."]
    with open_database(trial.connection, trial.options.engine) as database:
        try:
            database.compile(body)
        except DatabaseError as error:
            raise DatabaseError(f"The statement does not run on its own table: {error}") from None
    return ["The statement compiles against its own table."]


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
