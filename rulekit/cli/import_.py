"""`rulekit import`."""

from typing import Any

import click

from rulekit.base.atomic import check_writable
from rulekit.cli.flags import given, output_flag, plugin_flag, refuse_overwrite, set_flag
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
    refuse_overwrite(output, file, *flags["plugins"])
    if output:
        check_writable(output)
    deliver(import_model(file, **given(flags)), output)
