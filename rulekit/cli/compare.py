"""`rulekit compare`."""

import shlex
from typing import Any

import click
import polars as pl

from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError
from rulekit.base.options import option_names
from rulekit.cli.flags import flags_for, given, name_and_value, plugin_flag, plugin_options, set_flag
from rulekit.learners.fitting import SHARED_NAMES
from rulekit.ruletext.layout import table_text
from rulekit.tables import ReadOptions
from rulekit.workflows.comparison import CompareOptions, compare

# A learner's option of one of these names gets no second flag.
_TAKEN = (*SHARED_NAMES, *option_names([CompareOptions]), "data", "settings", "help")


@click.command("compare")
@click.argument("data")
@click.option(
    "--named",
    multiple=True,
    metavar="'NAME: OPTION=VALUE ...'",
    help="Compare a learner with its own options, under this name. May be repeated.",
)
@click.option(
    "--vary",
    multiple=True,
    metavar="OPTION=A,B",
    help="Try each value, in the learners that have the option.",
)
@click.option(
    "--baseline/--no-baseline", default=True, help="Add a row for predicting the training rates or mean."
)
@flags_for(CompareOptions, DataOptions, ReadOptions, without=["plugins", "named", "vary", "baseline"])
@flags_for(*plugin_options("learner"), without=_TAKEN, optional=True)
@plugin_flag
@set_flag
def command(data: str, named: tuple[str, ...], vary: tuple[str, ...], baseline: bool, **flags: Any) -> None:
    """Score learners on held-out rows of DATA: the metric and its standard error, size and time.

    \b
    rulekit compare churn.csv --target churn --rules --metric log_loss
    rulekit compare churn.csv --target churn --learners rules --vary max_rules=2,4,8 --chart sizes.svg
    rulekit compare churn.csv --target churn --named 'small: max_leaves=4' --named 'list: learner=rules'
    rulekit compare churn.csv --target churn --criteria gini,entropy,mine --plugin mine.py
    """
    learners = dict(map(_named_learner, named))
    if len(learners) < len(named):
        raise RulekitError("Two learners have the same name. Give each --named its own.")
    results = compare(data, named=learners, vary=dict(map(_values, vary)), baseline=baseline, **given(flags))
    click.echo(table_text(results.with_columns(pl.col("rules", "conditions").round().cast(pl.Int64))))


def _named_learner(text: str) -> tuple[str, dict[str, Any]]:
    name, colon, settings = text.partition(":")
    try:
        if not (name and colon):
            raise ValueError("no name")
        pairs = map(name_and_value, shlex.split(settings))
        return name, {option.replace("-", "_"): value for option, value in pairs}
    except ValueError:
        raise RulekitError(f"Expected --named 'NAME: OPTION=VALUE ...', not {text!r}.") from None


def _values(text: str) -> tuple[str, list[Any]]:
    name, values = name_and_value(text, keep_text=True)
    return name.replace("-", "_"), [name_and_value(f"{name}={value}")[1] for value in values.split(",")]
