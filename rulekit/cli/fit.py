"""`rulekit fit`."""

from typing import Any

import click

from rulekit.base.errors import RulekitError, log
from rulekit.cli.flags import (
    check_output,
    flags_for,
    given,
    output_flag,
    plugin_flag,
    plugin_options,
    set_flag,
)
from rulekit.cli.models import deliver
from rulekit.learners.fitting import SHARED_NAMES, SHARED_OPTIONS, FitJob
from rulekit.workflows.fitting import with_refit_defaults, without_shorthand
from rulekit.workflows.scoring import Validation
from rulekit.workflows.summaries import held_out_summary, holdout_summary

# A learner's option of one of these names gets no flag, and is given with --set.
_OWN_NAMES = ("data", "output", "rules", "score", "holdout", "settings", "help")


@click.command("fit")
@click.argument("data")
@output_flag
@click.option("--rules", is_flag=True, help="Learn a short first-match list: the same as --learner rules.")
@click.option("--score/--no-score", default=True, help="Say how good the model is on held-out rows.")
@click.option("--holdout", metavar="FILE", help="Score the model on this table, and refit nothing.")
@flags_for(*SHARED_OPTIONS, without=["plugins"])
@flags_for(*plugin_options("learner"), without=[*SHARED_NAMES, *_OWN_NAMES], optional=True)
@plugin_flag
@set_flag
def command(data: str, output: str | None, score: bool, holdout: str | None, **flags: Any) -> None:
    """Learn rules that predict a column of DATA, and print them.

    DATA is a CSV, Excel, Parquet, Arrow or JSON Lines file, a glob, a database URL, or - for standard input.

    \b
    rulekit fit churn.csv --target churn -o model.json
    rulekit fit churn.csv --target churn --rules --max-rules 5
    rulekit fit weather.csv --target play --algorithm improved_id3 --set attribute_weights.outlook=0.95
    """
    job = FitJob.of(with_refit_defaults(without_shorthand(given(flags))))
    if holdout and job.configuration.policy:
        raise RulekitError(
            "--holdout does not go with --after. Compare the two policies on it with `rulekit diff`."
        )
    check_output(output, data, holdout, *job.files)
    with job.opened(data) as table:
        if extension := job.extension(table):  # only the new rules are scored, on the rows let through
            job, table = job.with_options(**extension.options), extension.passed
        model, binned = job.fit(table)
        deliver(extension.combined(model) if extension else model, output)
        rows = "rows that the policy lets through" if extension else "rows"
        if holdout:
            log.info(holdout_summary(model, holdout, table, job))
        elif score and (summary := held_out_summary(Validation.of(table, binned.prepared), job, model, rows)):
            log.info(summary)
