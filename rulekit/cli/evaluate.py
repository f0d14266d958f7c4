"""`rulekit evaluate`."""

import json
from pathlib import Path
from typing import Any

import click

from rulekit.base.atomic import write_text
from rulekit.base.options import share_options
from rulekit.cli.flags import check_output, flags_for, given
from rulekit.evaluation import Evaluation, IntervalOptions, with_totals
from rulekit.evaluation.measures import measure
from rulekit.evaluation.totals import CountOptions, count_rows
from rulekit.ruletext import open_model
from rulekit.tables import ReadOptions


@click.command("evaluate")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option(
    "--recount",
    "output",
    metavar="FILE",
    help="Save the rules with statistics counted from DATA: as text, or as a model if FILE is *.json.",
)
@flags_for(CountOptions, IntervalOptions, ReadOptions)
def command(model_path: str, data: str, as_json: bool, output: str | None, **flags: Any) -> None:
    """Measure MODEL, a saved model or a file of rules, on the table DATA.

    \b
    rulekit evaluate model.json holdout.csv
    rulekit evaluate edited.rules churn.csv --recount counted.rules
    """
    check_output(output, model_path, data)
    model, options = open_model(model_path), given(flags)
    counting, reading, interval = share_options([CountOptions, ReadOptions, IntervalOptions], options)
    totals = count_rows(model, data, counting, reading)
    evaluation = measure(model, totals, interval.level)
    if output and Path(output).suffix == ".json":
        with_totals(model, totals).save(output)
    elif output:
        write_text(output, with_totals(model, totals).export("rules"))
    click.echo(_as_json(evaluation) if as_json else evaluation)


def _as_json(evaluation: Evaluation) -> str:
    frames = {"classes": evaluation.classes, "confusion": evaluation.confusion, "rules": evaluation.rules}
    tables = {name: frame.to_dicts() for name, frame in frames.items() if frame is not None}
    return json.dumps({"metrics": evaluation.metrics, **tables}, ensure_ascii=False, indent=1, default=str)
