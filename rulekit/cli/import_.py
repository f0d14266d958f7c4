"""`rulekit import`."""

from typing import Any

import click

from rulekit.cli.flags import check_output, given, output_flag, plugin_flag, set_flag
from rulekit.cli.models import deliver
from rulekit.importing.importer import import_model


@click.command("import")
@click.argument("file")
@output_flag
@click.option("--importer", help="`rulekit plugins` lists them. [default: the one that reads FILE]")
@plugin_flag
@set_flag
def command(file: str, output: str | None, **flags: Any) -> None:
    """Turn another tool's model into a rulekit model, and print its rules."""
    check_output(output, file, *flags["plugins"])
    deliver(import_model(file, **given(flags)), output)
