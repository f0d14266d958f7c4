"""`rulekit export`."""

import sys
from typing import Any

import click

from rulekit.base.atomic import replacing
from rulekit.base.errors import RulekitError
from rulekit.base.registry import registry
from rulekit.cli.flags import (
    Command,
    flags_for,
    given,
    plugin_flag,
    plugin_options,
    refuse_overwrite,
    set_flag,
)
from rulekit.compiler.exporting import DEFAULT_TARGET, find_target, target_for
from rulekit.ruletext import load


def target_flags(command: Command) -> Command:
    return flags_for(*plugin_options("target"), optional=True)(set_flag(plugin_flag(command)))


@click.command("export")
@click.argument("model_path", metavar="MODEL")
@click.option(
    "--to",
    "target",
    metavar="TARGET",
    help="A target, such as sql or python (`rulekit plugins` lists them), or a Jinja template's path. "
    "[default: by the ending of FILE, or rules]",
)
@click.option("-o", "file", metavar="FILE", help="Write to this file, not to standard output.")
@click.option(
    "--connection", metavar="URL", help="Fit the SQL to --table in this database. Sets the dialect."
)
@target_flags
def command(model_path: str, target: str | None, file: str | None, plugins: list[str], **flags: Any) -> None:
    """Write MODEL, a saved model or a file of rules, as code or as a document.

    \b
    rulekit export model.json --to sql --dialect postgres
    rulekit export model.json --to sql --form view --table customers --output probability
    rulekit export model.json --connection postgresql://localhost/shop --table customers
    rulekit export model.json -o churn.py
    """
    refuse_overwrite(file, model_path, target, *plugins)
    if flags["connection"] and not target:
        target = "sql"
    target = target or (target_for(file, registry(plugins)).name if file else DEFAULT_TARGET)
    options: dict[str, Any] = find_target(target, registry(plugins)).options_for(file) | given(flags)
    content: str | bytes = load(model_path).export(target, plugins=plugins, **options)
    if isinstance(content, str):
        content = content.encode()  # click would strip terminal escapes from text
    elif not file and sys.stdout.isatty():
        raise RulekitError(f"The {target} target is not text. Name a file with -o.")
    if file:
        with replacing(file) as scratch:
            scratch.write_bytes(content)
    else:
        click.echo(content, nl=False)
