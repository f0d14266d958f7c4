"""`rulekit build`."""

import click

from rulekit.workflows.building import build


@click.command("build")
@click.argument("spec", default="rulekit.toml")
@click.option("--check", is_flag=True, help="Write nothing, and fail if any file on disk is stale.")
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
    """
    changed = build(spec, check=check)
    for file in changed:
        click.echo(f"{'Stale:' if check else 'Wrote'} {file}")
    if not changed:
        click.echo("Every file is up to date.")
    elif check:
        click.echo("error: Some files do not match the spec and its data. Run `rulekit build`.", err=True)
    return int(check and bool(changed))
