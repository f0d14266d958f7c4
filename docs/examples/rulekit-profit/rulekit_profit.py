"""Trees that say on which rows an action pays, and a checklist to print them as."""

import attrs
import numpy as np
import polars as pl

import rulekit


@attrs.frozen
class Options:
    amount: str = rulekit.option(help="The column of what acting earns on a row of the positive class.")
    cost: float = rulekit.option(1.0, help="What acting costs on any row.", validator=attrs.validators.ge(0))
    is_outcome: bool = rulekit.option(False, help="The amount is only known afterwards, so it is no feature.")


def statistics(setup):
    if len(setup.classes) != 2:
        raise rulekit.RulekitError(f"Profit needs a target of two classes, which {setup.target!r} is not.")
    earned = pl.when(pl.col(setup.target) == setup.event).then(setup.options.amount)
    return {"profit": earned.fill_null(0) - setup.options.cost}


def profit(splits):
    """Part the rows on which acting pays from those on which it loses."""
    # The profit itself is flat until a branch breaks even. Its spread between the branches shows the way.
    return rulekit.divide(splits.extra["profit"] ** 2, splits.support).sum(axis=0)


def act(totals):
    event = totals.setup.classes.index(totals.setup.event)
    return np.where(totals.extra["profit"] > 0, event, 1 - event)


def loss(fitted, rows):
    return -rows.extra["profit"] * (fitted.extra["profit"] > 0)


PROFIT = rulekit.Criterion(
    "profit",
    profit,
    tasks="classification",
    options=Options,
    statistics=statistics,
    reserves=lambda options: options.amount if options.is_outcome else (),
    predict=act,
    loss=loss,
)

CHECKLIST = """\
{% for rule in rules %}
[ ] {{ rule.conditions | describe_all(model.inputs) or "always" }}: {{ rule.outcome.prediction | comment }}
{% endfor %}
"""


@rulekit.hookimpl
def rulekit_criteria():
    return [PROFIT]


@rulekit.hookimpl
def rulekit_targets():
    return [rulekit.Target("checklist", CHECKLIST, summary="A line to tick for each rule.")]
