"""`rulekit verify`."""

from typing import Any

import click

from rulekit.base.errors import RulekitError, counted
from rulekit.base.registry import registry
from rulekit.cli.export import target_flags
from rulekit.cli.flags import check_output, flags_for, given
from rulekit.compiler.exporting import target_for
from rulekit.ruletext import load
from rulekit.tables import ReadOptions
from rulekit.verification import DEFAULT_TARGET, write_cases
from rulekit.verification.json_lines import CommandOptions
from rulekit.verification.table import SampleOptions


@click.command("verify")
@click.argument("model_path", metavar="MODEL")
@click.argument("data", required=False)
@click.option(
    "--to", "target", metavar="TARGET", help="What to run. [default: by the ending of FILE, or sql]"
)
@click.option("--file", metavar="FILE", help="Check this earlier export, not a fresh one.")
@click.option(
    "--connection",
    metavar="URL",
    help="Run SQL in this database, on test rows and those of --table. Sets the dialect.",
)
@click.option(
    "--write-cases",
    "cases",
    metavar="FILE",
    help="Run nothing, but write the rows and their right answers as JSON Lines.",
)
@target_flags
@flags_for(CommandOptions, SampleOptions, ReadOptions)
def command(
    model_path: str, data: str | None, target: str | None, file: str | None, cases: str | None, **flags: Any
) -> int:
    """Run MODEL's exported code on rows made to find faults, and on the table DATA if given.

    The exit status is 0 only if the code gives the model's answer on every row.

    \b
    rulekit verify model.json --dialect sqlite
    rulekit verify model.json churn.csv --file churn.py
    rulekit verify model.json --file churn.sql --connection postgresql://localhost/shop --table customers
    """
    if cases:
        if target or file or flags["run"] or flags["connection"]:
            raise RulekitError("--write-cases runs no code. Leave out --to, --file, --run and --connection.")
        check_output(cases, model_path, data)
        count = write_cases(load(model_path), cases, data=data, **given(flags))
        click.echo(f"Wrote {counted(count, 'case')} to {cases}.")
        return 0
    if file and not (target or flags["run"]):
        target = target_for(file, registry(flags["plugins"])).name
    target = target or DEFAULT_TARGET
    verification = load(model_path).verify(target, data=data, file=file, **given(flags))
    click.echo(verification)
    return 0 if verification.ok else 1
