"""`rulekit compare`."""

from typing import Any

import click
import polars as pl

from rulekit.backends.preparing.options import DataOptions, TreeOptions
from rulekit.cli.flags import flags_for, given, plugin_flag, set_flag
from rulekit.learners.lists.options import RuleOptions
from rulekit.ruletext.layout import table_text
from rulekit.tables import ReadOptions
from rulekit.workflows.comparison import CompareOptions, compare


@click.command("compare")
@click.argument("data")
@flags_for(CompareOptions, DataOptions, TreeOptions, RuleOptions, ReadOptions, without=["plugins"])
@plugin_flag
@set_flag
def command(data: str, **flags: Any) -> None:
    """Cross-validate learners on DATA: held-out score and its standard error, size and time.

    \b
    rulekit compare churn.csv --target churn --rules
    rulekit compare churn.csv --target churn --criteria gini,entropy,mine --plugin mine.py
    """
    results = compare(data, **given(flags))
    click.echo(table_text(results.with_columns(pl.col("rules", "conditions").round().cast(pl.Int64))))
