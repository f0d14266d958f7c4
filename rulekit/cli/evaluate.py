"""`rulekit evaluate`."""

import json
from typing import Any

import click

from rulekit.base.atomic import write_text
from rulekit.base.errors import RulekitError
from rulekit.base.options import share_options
from rulekit.cli.flags import check_output, flags_for, given
from rulekit.evaluation import Evaluation, IntervalOptions, evaluate, with_totals
from rulekit.evaluation.measures import measure
from rulekit.evaluation.rows import OutcomeOptions
from rulekit.evaluation.totals import CountOptions, count_rows
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleModel
from rulekit.ruletext import load, model_text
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
@flags_for(OutcomeOptions, CountOptions, IntervalOptions, ReadOptions)
def command(model_path: str, data: str, as_json: bool, output: str | None, **flags: Any) -> None:
    """Measure MODEL, a saved model or a file of rules, on the table DATA.

    \b
    rulekit evaluate model.json holdout.csv
    rulekit evaluate model.json holdout.csv --value amount
    rulekit evaluate policy.rules loans.csv --outcome status=bad
    rulekit evaluate edited.rules churn.csv --recount counted.rules
    """
    check_output(output, model_path, data)
    model, options = load(model_path), given(flags)
    evaluation = _recounted(model, data, output, options) if output else evaluate(model, data, **options)
    click.echo(_as_json(evaluation) if as_json else evaluation)


def _recounted(model: Model, data: str, output: str, options: dict[str, Any]) -> Evaluation:
    if not isinstance(model, RuleModel):
        raise RulekitError("--recount is for trees and rule lists, where a row takes one rule. Drop it.")
    if "outcome" in options:
        raise RulekitError("--recount counts the model's own classes, not an --outcome. Drop one of them.")
    counting, reading, interval = share_options([CountOptions, ReadOptions, IntervalOptions], options)
    totals = count_rows(model, data, counting, reading)
    write_text(output, model_text(with_totals(model, totals), output))
    return measure(model, totals, interval.level)


def _as_json(evaluation: Evaluation) -> str:
    tables = {name: frame.to_dicts() for name, frame in evaluation.tables.items()}
    return json.dumps({"metrics": evaluation.metrics, **tables}, ensure_ascii=False, indent=1, default=str)
