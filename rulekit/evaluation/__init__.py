"""Measure a model, and each of its rules, on rows whose answers are known."""

import math
from typing import Any

import attrs

from rulekit.base.errors import RulekitError, listed
from rulekit.base.options import option, share_options
from rulekit.evaluation.groups import USE_OUTCOME
from rulekit.evaluation.measures import measure
from rulekit.evaluation.outcomes import against_outcome
from rulekit.evaluation.result import Evaluation
from rulekit.evaluation.rows import OutcomeOptions
from rulekit.evaluation.totals import ClassTotals, CountOptions, Totals, count_rows
from rulekit.model.base import Model
from rulekit.model.rule import Outcome
from rulekit.model.rulemodel import RuleModel, RuleSet
from rulekit.tables import Data, ReadOptions

__all__ = ["Evaluation", "evaluate", "recount"]


@attrs.frozen
class IntervalOptions:
    level: float = option(
        0.95,
        help="The confidence level of each rule's interval.",
        validator=[attrs.validators.gt(0), attrs.validators.lt(1)],
    )


def evaluate(model: Model, data: Data, **options: Any) -> Evaluation:
    """Metrics, and tables of the classes, the rules, the gains and the calibration.

    With `outcome`, tables of the decisions and the rules against that.
    """
    counting, reading, interval, event = share_options(
        [CountOptions, ReadOptions, IntervalOptions, OutcomeOptions], options
    )
    if event.outcome is not None:
        return against_outcome(model, data, event.outcome, counting, reading, interval.level)
    totals = count_rows(model, data, counting, reading)
    if isinstance(totals, ClassTotals) and not totals.counts[:, : len(model.classes)].any():
        found = totals.labels[len(model.classes) :]
        raise RulekitError(
            f"The model says {listed(model.classes)}, but the data says {listed(found)}, "
            f"so accuracy would mean nothing. {USE_OUTCOME}"
        )
    return measure(model, totals, interval.level)


def recount(model: RuleModel, data: Data, **options: Any) -> RuleSet:
    """The same rules, ids and predictions, with the statistics that `data` gives them."""
    return with_totals(model, count_rows(model, data, *share_options([CountOptions, ReadOptions], options)))


def with_totals(model: RuleModel, totals: Totals) -> RuleSet:
    rules, support = model.rules(), totals.support.tolist()
    changes: dict[str, Any] = {}
    if isinstance(totals, ClassTotals):
        changes["classes"] = totals.labels
        if model.target.type == "Enum":
            categories = tuple(dict.fromkeys((*model.target.categories, *changes["classes"])))
            changes["target"] = attrs.evolve(model.target, categories=categories)
        details: list[Any] = [{"counts": tuple(counts)} for counts in totals.counts.tolist()]
    else:
        spreads = (totals.variance**0.5).tolist()
        details = [{"spread": None if math.isnan(spread) else spread} for spread in spreads]
    members = tuple(
        attrs.evolve(rule, outcome=Outcome(rule.outcome.prediction, rows, **detail))
        for rule, rows, detail in zip(rules.members, support, details, strict=True)
    )
    return attrs.evolve(rules, members=members, **changes)
