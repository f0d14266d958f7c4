"""`rulekit report`."""

import sys
from pathlib import Path
from typing import Any

import click

from rulekit.base.atomic import write_text
from rulekit.base.errors import log
from rulekit.cli.flags import check_output, flags_for, given, plugin_flag
from rulekit.evaluation.drift import DriftOptions
from rulekit.evaluation.totals import CountOptions
from rulekit.report import ReportOptions
from rulekit.ruletext import load
from rulekit.tables import ReadOptions


@click.command("report")
@click.argument("model_path", metavar="MODEL")
@click.argument("data", required=False)
@click.option("-o", "--output", metavar="FILE", help="Write the page here. [default: standard output]")
@flags_for(ReportOptions, DriftOptions, CountOptions, ReadOptions, without=["plugins"])
@plugin_flag
def command(model_path: str, data: str | None, output: str | None, **flags: Any) -> None:
    """Write one self-contained HTML page on MODEL, a saved model or a file of rules.

    Given newer DATA, with or without the target, the page shows how each rule has drifted.

    \b
    rulekit report model.json -o report.html
    rulekit report model.json next_month.csv --dialect postgres -o report.html
    """
    check_output(output, model_path, data, flags["reference"], *flags["plugins"])
    if not output and sys.stdout.isatty():
        raise click.UsageError(f"A page is no use in a terminal. Add -o {Path(model_path).stem}.html.")
    page = load(model_path).report(data, **given(flags))
    if output:
        write_text(output, page)
        log.info("Wrote %s", output)
    else:
        click.echo(page.encode(), nl=False)
