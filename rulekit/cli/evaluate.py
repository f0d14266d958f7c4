"""`rulekit evaluate`."""

import json
from typing import Any

import click

from rulekit.base.atomic import write_text
from rulekit.base.errors import RulekitError
from rulekit.base.options import share_options
from rulekit.cli.flags import check_output, flags_for, given
from rulekit.evaluation import Evaluation, IntervalOptions, with_totals
from rulekit.evaluation.measures import measure
from rulekit.evaluation.totals import CountOptions, count_rows
from rulekit.model.rulemodel import RuleModel
from rulekit.ruletext import model_text, open_model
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
    rulekit evaluate model.json holdout.csv --value amount
    rulekit evaluate edited.rules churn.csv --recount counted.rules
    """
    check_output(output, model_path, data)
    model, options = open_model(model_path), given(flags)
    counting, reading, interval = share_options([CountOptions, ReadOptions, IntervalOptions], options)
    totals = count_rows(model, data, counting, reading)
    if output:
        if not isinstance(model, RuleModel):
            raise RulekitError("--recount is for trees and rule lists, where a row takes one rule. Drop it.")
        write_text(output, model_text(with_totals(model, totals), output))
    evaluation = measure(model, totals, interval.level)
    click.echo(_as_json(evaluation) if as_json else evaluation)


def _as_json(evaluation: Evaluation) -> str:
    tables = {name: frame.to_dicts() for name, frame in evaluation.tables.items()}
    return json.dumps({"metrics": evaluation.metrics, **tables}, ensure_ascii=False, indent=1, default=str)
