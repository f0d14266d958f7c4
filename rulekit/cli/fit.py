"""`rulekit fit`."""

from typing import Any

import click

from rulekit.backends import SourceOptions, open_data
from rulekit.backends.preparing.options import DataOptions, TreeOptions
from rulekit.base.atomic import check_writable, write_text
from rulekit.base.errors import log
from rulekit.base.options import option_fields, pick_options
from rulekit.cli.flags import flags_for, given, plugin_flag, refuse_overwrite, set_flag
from rulekit.learners.lists import learn_rules
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.trees.learning import learn_tree
from rulekit.ruletext import model_text
from rulekit.tables import ReadOptions
from rulekit.workflows.scoring import Validation, held_out_summary, holdout_summary

_RULES_PRINTED = 200  # with a file to hold the model, more would only flood the terminal


@click.command("fit")
@click.argument("data")
@click.option(
    "-o", "--output", metavar="FILE", help="Save the model: as JSON, or as text if FILE is *.rules."
)
@click.option("--rules", "as_list", is_flag=True, help="Learn a short first-match list in place of a tree.")
@click.option("--score/--no-score", default=True, help="Say how good the model is on held-out rows.")
@click.option("--holdout", metavar="FILE", help="Score the model on this table, and refit nothing.")
@flags_for(DataOptions, TreeOptions, RuleOptions, ReadOptions, SourceOptions, without=["plugins"])
@plugin_flag
@set_flag
def command(
    data: str, output: str | None, as_list: bool, score: bool, holdout: str | None, **flags: Any
) -> None:
    """Learn rules that predict a column of DATA, and print them.

    DATA is a CSV, Excel, Parquet, Arrow or JSON Lines file, a glob, a database URL, or - for standard input.

    \b
    rulekit fit churn.csv --target churn -o model.json
    rulekit fit churn.csv --target churn --rules --max-rules 5
    rulekit fit weather.csv --target play --algorithm improved_id3 --set attribute_weights.outlook=0.95
    """
    options, learn = given(flags), learn_rules if as_list else learn_tree
    _refuse_other_kind(options, as_list)
    refuse_overwrite(output, data, holdout, *options.get("plugins", ()))
    if output:
        check_writable(output)
    where = pick_options(SourceOptions, options), pick_options(ReadOptions, options)
    shared = pick_options(DataOptions, options)
    with open_data(data, *where, shared.reads, shared.target) as table:
        model, training = learn(table, options)
        if output:
            write_text(output, model_text(model, output))
        summary = None
        if holdout:
            summary = holdout_summary(model, holdout, options)
        elif score:
            summary = held_out_summary(Validation.of(table, training), learn, options, model)
    if output and model.n_rules > _RULES_PRINTED:
        log.info("Saved %s rules. To read them: rulekit export %s", f"{model.n_rules:,}", output)
    else:
        click.echo(model.export("rules"), nl=False)
    if summary:
        log.info(summary)


def _refuse_other_kind(options: dict[str, Any], as_list: bool) -> None:
    own, other = (RuleOptions, TreeOptions) if as_list else (TreeOptions, RuleOptions)
    for name in options:
        if name in option_fields(other) and name not in option_fields(own):
            mend = "is for trees. Leave out it or --rules" if as_list else "is for rule lists. Add --rules"
            raise click.UsageError(f"--{name.replace('_', '-')} {mend}.")
