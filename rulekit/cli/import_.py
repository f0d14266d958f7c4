"""`rulekit import`."""

from typing import Any

import click

from rulekit.base.options import build_options, option_names
from rulekit.cli.flags import check_output, flags_for, given, output_flag, plugin_flag, set_flag
from rulekit.cli.models import deliver
from rulekit.importing import ImportOptions
from rulekit.importing.importer import import_model
from rulekit.tables import ReadOptions, read_table


@click.command("import")
@click.argument("file")
@output_flag
@click.option("--data", metavar="TABLE", help="Raw rows: they give the columns' types, and check the import.")
@flags_for(ImportOptions, ReadOptions, without=["data"])
@click.option("--importer", help="`rulekit plugins` lists them. [default: the one that reads FILE]")
@click.option("--dialect", help="For a .sql file: the engine that it was written for. [default: duckdb]")
@plugin_flag
@set_flag
def command(file: str, output: str | None, **flags: Any) -> None:
    """Turn another tool's model into a rulekit model, and print it.

    \b
    rulekit import lightgbm.txt --data churn.csv --target churn --classes no,yes -o model.json
    rulekit import policy.sql --dialect postgres -o policy.rules
    """
    check_output(output, file, flags["data"], *flags["plugins"])
    options = given(flags)
    if flags["data"] and (names := options.keys() & option_names([ReadOptions])):
        reading = build_options(ReadOptions, {name: options.pop(name) for name in names})
        options["data"] = read_table(flags["data"], reading).frame
    deliver(import_model(file, **options), output)
