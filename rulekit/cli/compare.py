"""`rulekit compare`."""

from typing import Any

import click
import polars as pl

from rulekit.backends.preparing.options import DataOptions
from rulekit.cli.flags import flags_for, given, plugin_flag, plugin_options, set_flag
from rulekit.learners.fitting import SHARED_NAMES
from rulekit.ruletext.layout import table_text
from rulekit.tables import ReadOptions
from rulekit.workflows.comparison import CompareOptions, compare


@click.command("compare")
@click.argument("data")
@flags_for(CompareOptions, DataOptions, ReadOptions, without=["plugins"])
@flags_for(*plugin_options("learner"), without=SHARED_NAMES, optional=True)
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
