"""What a command does with a model that it has made."""

import click

from rulekit.base.atomic import write_text
from rulekit.base.errors import log
from rulekit.model.base import Model
from rulekit.ruletext import model_text

_RULES_PRINTED = 200  # with a file to hold the model, more would only flood the terminal


def deliver(model: Model, output: str | None) -> None:
    """Save it, if a file is named, and print it."""
    if output:
        write_text(output, model_text(model, output))
    if output and model.n_rules > _RULES_PRINTED:
        log.info("Saved %s rules. To read them: rulekit export %s", f"{model.n_rules:,}", output)
    else:
        click.echo(str(model), nl=False)
