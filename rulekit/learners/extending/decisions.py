"""What new rules look for and decide, where a policy's decisions are not the classes of the data."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import attrs
import polars as pl

from rulekit.backends.preparing.rows import answered
from rulekit.base.errors import RulekitError, listed, log, unknown
from rulekit.engine.totals import Floats, Mask
from rulekit.model.base import class_name
from rulekit.model.columns import Value, anonymous, kind_of
from rulekit.model.rule import Rule
from rulekit.model.rulemodel import RuleSet

_FEWEST_ROWS = 20  # with an outcome, for a decision's event rate to count: declined rows seldom have one
_SURE = 3.0  # standard errors
_LEAST_LIFT = 2  # with no budget, over the rate among the rows that are let through
_USUAL_PRECISION = 0.5  # that of rules for one class; no more is asked here


class _Rate(NamedTuple):
    rate: float
    n_rows: int

    def is_surely_above(self, other: "_Rate") -> bool:
        error = math.sqrt(self.rate * (1 - self.rate) * (1 / self.n_rows + 1 / other.n_rows))
        return self.rate - other.rate > _SURE * error


def speaks_of(policy: RuleSet, truth: pl.Series) -> bool:
    """Whether the policy predicts the target itself."""
    if not policy.classes:
        return True
    same_kind = kind_of(truth.dtype) == policy.target.kind
    return same_kind and set(policy.classes) <= set(anonymous(truth).unique().to_list())


def check_differs(decision: Any, passing: Rule) -> None:
    if class_name(decision) == class_name(passing.outcome.prediction):
        raise RulekitError(
            f"New rules take rows from rule {passing.id}, which already gives {class_name(decision)!r}. "
            "Write the policy so that its ELSE lets rows through, or ask for another class or `decision`."
        )


@attrs.frozen
class Alerting:
    decision: Value
    options: dict[str, Any]  # of the fit

    @classmethod
    def of(
        cls,
        policy: RuleSet,
        passing: Rule,
        given: Mapping[str, Any],
        truth: pl.Series,
        decisions: pl.Series,
        is_passed: Mask,
        weights: Floats,
    ) -> Self:
        known, truth = answered(truth).to_numpy() & (weights > 0), anonymous(truth)
        event = _event(truth.filter(known), given)
        is_event = (truth == event).fill_null(False).to_numpy()

        def rate(rows: Mask) -> _Rate:
            rows = rows & known
            return _Rate(float(weights[rows & is_event].sum() / (weights[rows].sum() or 1)), int(rows.sum()))

        others = dict.fromkeys(rule.outcome.prediction for rule in policy.members)
        rates = {label: rate((anonymous(decisions) == label).to_numpy()) for label in others}
        del rates[passing.outcome.prediction]
        passed = rate(is_passed)
        if given.get("decision") is None:
            decision = _riskiest(rates, passed, class_name(event))
            log.info(f"New rules look for {class_name(event)!r}, and give {class_name(decision)!r}.")
        else:
            decision = _named(policy, given["decision"])
        check_differs(decision, passing)
        options: dict[str, Any] = {"for_class": event}
        if not (given.get("budget") or given.get("min_precision")):
            # Few risks are likelier than not, so the bar is the risk at which the policy already acts.
            stopped = rates.get(decision, _Rate(0, 0))
            bar = max(stopped.rate * (stopped.n_rows >= _FEWEST_ROWS), _LEAST_LIFT * passed.rate)
            options["min_precision"] = min(float(f"{bar:.2g}"), _USUAL_PRECISION) or _USUAL_PRECISION
            log.info(
                f"With no budget, each must be at least {options['min_precision']:.1%} {class_name(event)!r}."
            )
        return cls(decision, options)


def _event(truth: pl.Series, given: Mapping[str, Any]) -> Value:
    """The class that was asked for, or else the rarer of two."""
    counts: dict[Value, int] = dict(truth.alias("class").value_counts().iter_rows())
    names = {class_name(label): label for label in counts}
    wanted = next((given[key] for key in ("for_class", "positive") if given.get(key) is not None), None)
    if wanted is None and len(counts) != 2:
        raise RulekitError(
            "The policy's decisions are not the target's values. Name the event with `for_class`."
        )
    if wanted is None:
        return names[min(sorted(names), key=lambda name: counts[names[name]])]
    for name, label in names.items():
        if wanted == label or class_name(wanted) == name:
            return label
    raise unknown("class", class_name(wanted), sorted(names))


def _riskiest(rates: Mapping[Value, _Rate], passed: _Rate, event: str) -> Value:
    """The decision with the highest event rate. One whose rows have no outcomes is taken for a refusal."""
    if not rates:
        raise RulekitError("The policy has only one decision. Name that of the new rules with `decision`.")
    label = max(rates, key=lambda label: rates[label].rate if rates[label].n_rows >= _FEWEST_ROWS else 2)
    if rates[label].n_rows >= _FEWEST_ROWS and passed.n_rows and passed.is_surely_above(rates[label]):
        raise RulekitError(
            f"New rules take rows from the policy's ELSE, where {event!r} is commoner than under "
            f"{listed(map(class_name, rates))}. Name what they should give with `decision`."
        )
    return label


def _named(policy: RuleSet, wanted: Any) -> Value:
    """One of the policy's decisions, or a new one of the same type."""
    for label in policy.classes:
        if class_name(label) == class_name(wanted):
            return label
    if policy.target.kind == "integer" and str(wanted).removeprefix("-").isdecimal():
        wanted = int(wanted)
    if not (policy.classes and policy.target.holds(wanted)) or policy.target.type == "Enum":
        raise unknown("decision", class_name(wanted), map(class_name, policy.classes))
    log.warning(f"The policy has no decision {wanted!r} so far, only {listed(policy.classes)}.")
    decision: Value = wanted
    return decision
