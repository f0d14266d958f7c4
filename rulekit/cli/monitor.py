"""`rulekit monitor`."""

import json
from typing import Any

import click

from rulekit.cli.flags import flags_for, given
from rulekit.evaluation.drift import DriftOptions, MonitorOptions, monitor
from rulekit.ruletext import load
from rulekit.tables import ReadOptions

_DRIFTED = 3  # 1 and 2 are errors, which a scheduled job must tell from drift


@click.command("monitor")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@flags_for(DriftOptions, MonitorOptions, ReadOptions)
def command(model_path: str, data: str, as_json: bool, **flags: Any) -> int:
    """Check whether the table DATA has drifted from the rows that MODEL was made for.

    DATA need not have outcomes yet. The exit status is 0 if nothing has drifted, and 3 if something has.

    \b
    rulekit monitor model.json june.csv
    rulekit monitor policy.rules june.csv --reference last_year.csv --outcome status=bad
    """
    drift = monitor(load(model_path), data, **given(flags))
    click.echo(json.dumps(drift.to_dict(), ensure_ascii=False, indent=1, default=str) if as_json else drift)
    return _DRIFTED if drift.drifted else 0
