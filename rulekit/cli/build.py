"""`rulekit build`."""

from pathlib import Path

import click

from rulekit.workflows.building import build_spec
from rulekit.workflows.building.changes import changes
from rulekit.workflows.building.spec import read_spec


@click.command("build")
@click.argument("spec", default="rulekit.toml")
@click.option(
    "--check", is_flag=True, help="Write nothing, and fail if a file is stale, saying what would change."
)
def command(spec: str, check: bool) -> int:
    """Fit the model that SPEC describes, verify its exports, and write all of its files or none.

    SPEC is a TOML file, by default rulekit.toml. Its keys are the options of `fit` and `export`:

    \b
    data = "churn.csv"
    target = "churn"
    model = "out/churn.json"
    \b
    [[export]]
    file = "out/churn.sql"
    dialect = "sqlite"

    With source = "policy.rules" in place of a target, it starts from that model and fits nothing.
    """
    wanted = read_spec(Path(spec))
    model, changed = build_spec(wanted, check)
    for file in changed:
        click.echo(f"{'Stale:' if check else 'Wrote'} {file}")
    if not changed:
        click.echo("Every file is up to date.")
    elif check:
        for file, change in changes(wanted, model, changed).items():
            click.echo(f"\nFrom {file} to the model that a build would give:\n{change}")
        click.echo("error: Some files do not match the spec and its data. Run `rulekit build`.", err=True)
    return int(check and bool(changed))
