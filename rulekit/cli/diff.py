"""`rulekit diff`."""

import json
from typing import Any

import click

from rulekit.base.errors import RulekitError
from rulekit.cli.flags import flags_for, given, plugin_flag
from rulekit.evaluation.diffing import Diff, diff
from rulekit.evaluation.diffing.opening import open_or_import
from rulekit.evaluation.diffing.proof import DiffOptions
from rulekit.evaluation.rows import OutcomeOptions, RowOptions
from rulekit.tables import ReadOptions

_STATUS = {True: 0, False: 1, None: 3}


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.argument("data", required=False)
@click.option("-o", "--output", metavar="FILE", help="Write the rows of DATA whose prediction changes.")
@click.option(
    "--max-changed",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Judge by DATA alone: exit with 0 if at most this share of its rows changes, and otherwise with 1.",
)
@click.option("--all", "show_all", is_flag=True, help="Print every region in full.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@flags_for(OutcomeOptions, DiffOptions, RowOptions, ReadOptions)
@plugin_flag
def command(
    old: str,
    new: str,
    data: str | None,
    max_changed: float | None,
    show_all: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Compare what two models predict: on every possible row, and on the table DATA.

    OLD and NEW are saved models, files of rules, or anything that `rulekit import` reads. The exit status is
    0 if they are the same, 1 if they differ, 2 after an error and 3 if it is undecided.

    \b
    rulekit diff old.json new.json
    rulekit diff policy.sql edited.rules loans.csv --outcome status=bad -o changed.csv
    """
    if max_changed is not None and data is None:
        raise click.UsageError("--max-changed is a share of rows. Give DATA too.")
    options = given(flags)
    plugins = options.pop("plugins", ())
    try:
        change = diff(open_or_import(old, plugins), open_or_import(new, plugins), data, **options)
    except RulekitError as error:  # status 1 must mean "different"
        raise click.ClickException(str(error)) from error
    click.echo(_as_json(change) if as_json else change.text(None) if show_all else change)
    if max_changed is not None:
        return int((change.changed_share or 0) > max_changed)
    return _STATUS[change.same]


def _as_json(change: Diff) -> str:
    regions = [
        {"text": " ".join(region.lines)}
        | {name: getattr(region, name) for name in ("old", "new", "old_rules", "new_rules")}
        for region in change.regions
    ]
    found = {name: getattr(change, name) for name in ("same", "complete", "limit", "notes")}
    found |= {"regions": regions, "examples": change.examples.to_dicts()}
    if change.swaps is not None:
        found |= {name: getattr(change, name) for name in ("n_rows", "n_changed", "changed_share", "n_known")}
        found["swaps"] = change.swaps.to_dicts()
    return json.dumps(found, ensure_ascii=False, indent=1, default=str)
