"""`rulekit explain`."""

from typing import Any

import click

from rulekit.backends import SourceOptions
from rulekit.backends.preparing.options import DataOptions
from rulekit.cli.flags import flags_for, given, plugin_flag, set_flag
from rulekit.learners.trees.options import TreeOptions
from rulekit.tables import ReadOptions
from rulekit.workflows.explanation import ExplainOptions, explain


@click.command("explain")
@click.argument("data")
@flags_for(ExplainOptions, DataOptions, TreeOptions, ReadOptions, SourceOptions, without=["plugins"])
@plugin_flag
@set_flag
def command(data: str, **flags: Any) -> None:
    """Fit a tree on DATA as `fit` would, and show every column's best split and score at one node.

    \b
    rulekit explain churn.csv --target churn
    rulekit explain churn.csv --target churn --node 1
    """
    click.echo(explain(data, **given(flags)))
