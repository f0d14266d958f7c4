"""`rulekit distil`."""

from typing import Any

import click

from rulekit.base.errors import log
from rulekit.base.options import option_names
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
from rulekit.learners.fitting import SHARED_NAMES, SHARED_OPTIONS
from rulekit.workflows.distilling.job import DistilJob
from rulekit.workflows.distilling.options import DistilOptions

# A learner's option of one of these names gets no flag, and is given with --set.
_OWN_NAMES = ("teacher", "data", "output", "settings", "help", *option_names([DistilOptions]))


@click.command("distil")
@click.argument("teacher")
@click.argument("data")
@output_flag
@flags_for(DistilOptions)
@flags_for(*SHARED_OPTIONS, without=["plugins", "exposure", "stream", *_OWN_NAMES])
@flags_for(*plugin_options("learner"), without=[*SHARED_NAMES, *_OWN_NAMES], optional=True)
@plugin_flag
@set_flag
def command(teacher: str, data: str, output: str | None, **flags: Any) -> None:
    """Learn a few rules that imitate TEACHER on rows like those of DATA, and say how closely they do.

    TEACHER is a rulekit model, a file that `rulekit import` reads, or the name of a column of scores.

    \b
    rulekit distil lightgbm.txt churn.csv --max-rules 10 -o short.json
    rulekit distil risk_score scored.csv --target churn --learner scorecard
    """
    job = DistilJob.of(teacher, given(flags))
    check_output(output, teacher, data, job.options.holdout, *job.fit.files)
    model, fidelity = job.run(data)
    deliver(model, output)
    log.info("%s\n\n%r", fidelity.headline, fidelity)
