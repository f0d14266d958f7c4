"""Add rules to a policy: learn them on the rows that it lets through, and put them before its ELSE."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
import polars as pl

from rulekit.backends import LargeTable
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.rows import answered, check_target
from rulekit.backends.preparing.weights import row_weights
from rulekit.base.errors import RulekitError, counted, listed, log, quietly
from rulekit.base.options import pick_options
from rulekit.base.threads import need_polars_threads
from rulekit.learners.extending.columns import as_policy_reads, in_shared_columns
from rulekit.learners.extending.decisions import Alerting, check_differs, speaks_of
from rulekit.model.absence import CategoryWatch
from rulekit.model.base import Model, class_name
from rulekit.model.partition import forks_of
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.tables import ReadOptions, Table

_MOST_CELLS = 50_000_000  # of a table that is not in memory; a larger one is sampled
_WHOLE_BUDGET = 0.999  # a budget must be below 1


@attrs.frozen(eq=False)
class Extension:
    """A policy, and the fit that finds rules to add to it."""

    policy: RuleSet
    passing: tuple[Rule, ...]  # the policy's rules that let rows through
    whole: Table | LargeTable
    passed: Table
    options: dict[str, Any]  # what changes for the fit on `passed`
    alerting: Alerting | None  # where the new rules give one of the policy's decisions, not a class
    for_one_class: bool  # such rules say nothing of the rows that they leave
    weights: Any

    @classmethod
    def of(cls, policy: RuleSet, given: Mapping[str, Any], whole: Table | LargeTable) -> Self:
        need_polars_threads("Adding to a policy")
        shared = pick_options(DataOptions, given)
        table = _in_memory(whole, policy, shared)
        check_target(shared.target, table.frame.columns)
        frame, routed = as_policy_reads(table, policy, pick_options(ReadOptions, given))
        with quietly():
            rule_ids, decisions = policy.rule_ids(routed), policy.predict(routed)
        watch = CategoryWatch(policy.unconfirmed_categories)
        watch.see(routed)
        watch.report()

        passing = _passing_rules(policy, decisions, given.get("for_class"))
        is_passed = rule_ids.is_in([rule.id for rule in passing]).to_numpy()
        truth = frame.get_column(shared.target)
        if not answered(truth).to_numpy()[is_passed].any():
            raise RulekitError(
                f"No row that the policy lets through (rule {listed(rule.id for rule in passing)}) has a "
                f"value of {shared.target!r}. New rules are learned on such rows, so give some."
            )
        weights = np.ones(frame.height) if shared.weights is None else row_weights(frame, shared.weights, 0)
        share = float(weights[is_passed].sum() / (weights.sum() or 1))
        log.info("The policy lets through %s (%.1f%%).", counted(int(is_passed.sum()), "row"), 100 * share)

        options: dict[str, Any] = {"after": None, "decision": None}
        if given.get("budget") and share:
            options["budget"] = min(given["budget"] / share, _WHOLE_BUDGET)
        if not isinstance(shared.weights, str | None):
            options["weights"] = weights[is_passed]
        alerting = None
        if given.get("decision") is not None or not speaks_of(policy, truth):
            alerting = Alerting.of(policy, passing[-1], given, truth, decisions, is_passed, weights)
            options |= alerting.options
        elif given.get("for_class") is not None:
            check_differs(given["for_class"], passing[-1])
        passed = attrs.evolve(table, frame=frame.filter(pl.Series(is_passed)))
        return cls(
            policy,
            passing,
            whole,
            passed,
            options,
            alerting,
            given.get("for_class") is not None,
            shared.weights,
        )

    def combined(self, learned: Model) -> RuleSet:
        """The policy's rules under their ids, with the learned ones before those that let rows through."""
        assert isinstance(learned, RuleSet)
        if not self.alerting and learned.task != self.policy.task:
            raise RulekitError(
                f"The policy is for {self.policy.task}, but the target is taken for {learned.task}. "
                "Set the task, or give the policy other results."
            )
        old, new, features = in_shared_columns(self.policy, learned)
        passing_ids, first_id = {rule.id for rule in self.passing}, max(self.policy.outcomes) + 1
        stopping = [rule for rule in old if rule.id not in passing_ids]
        passing = [rule for rule in old if rule.id in passing_ids]
        *added, default = (attrs.evolve(rule, id=rule_id) for rule_id, rule in enumerate(new, first_id))
        if self.alerting:
            added = [attrs.evolve(rule, outcome=Outcome(self.alerting.decision)) for rule in added]
        elif (
            added and not self.for_one_class and default.outcome.prediction != passing[-1].outcome.prediction
        ):
            passing = [Rule(passing[-1].id, (), default.outcome, name=passing[-1].name)]
            log.warning(
                "The rows that no rule takes now get %r, under rule %s.",
                default.outcome.prediction,
                passing[0].id,
            )
        if added:
            log.info("Added rule%s %s.", "s" * (len(added) > 1), listed(rule.id for rule in added))
        members = tuple(
            attrs.evolve(rule, outcome=Outcome(rule.outcome.prediction))
            for rule in (*stopping, *added, *passing)
        )
        base = self.policy if self.alerting else learned
        predicted = (rule.outcome.prediction for rule in members) if base.classes else ()
        model = RuleSet(
            target=base.target,
            classes=tuple(dict.fromkeys((*base.classes, *predicted))),
            features=features,
            method=f"{self.policy.method or 'policy'}, with rules added",
            positive=base.positive,
            exposure=base.exposure,
            reading=learned.reading,
            members=members,
        )
        return model if self.alerting else self._counted(model)

    def _counted(self, model: RuleSet) -> RuleSet:
        from rulekit.evaluation import with_totals
        from rulekit.evaluation.totals import CountOptions, count_rows

        data: Any = self.whole.frame if isinstance(self.whole, Table) else self.whole
        weights = self.weights
        if not isinstance(weights, str | None):
            name = max(data.columns, key=len) + " weight"  # a name that no column has
            data, weights = data.with_columns(pl.Series(name, row_weights(data, weights, 0))), name
        with quietly():
            return with_totals(model, count_rows(model, data, CountOptions(weights=weights), ReadOptions()))


def _in_memory(table: Table | LargeTable, policy: RuleSet, options: DataOptions) -> Table:
    if isinstance(table, Table):
        return table
    if not isinstance(options.weights, str | None):
        raise RulekitError("The weights of a table that is not in memory must be one of its columns.")
    n_rows = _MOST_CELLS // len(table.schema)
    if table.count() > n_rows:
        log.info("Learning from a sample of %s.", counted(n_rows, "row"))
    return table.sample(n_rows, options.seed)


def _passing_rules(policy: RuleSet, decisions: pl.Series, for_class: Any) -> tuple[Rule, ...]:
    """A list's last rule. A tree has no such rule, so there it is every leaf with the commonest decision."""
    last = policy.members[-1]
    may_be_tree = last.conditions and len(policy.rule_list) == policy.n_rules
    if not (may_be_tree and forks_of(policy.members, policy.inputs, policy.constants)):
        return (last,)
    if not policy.classes:
        raise RulekitError("A regression tree lets no rows through. Give `after` a list with an ELSE.")
    labels = dict.fromkeys(rule.outcome.prediction for rule in policy.members)
    others = [label for label in labels if for_class is None or class_name(label) != class_name(for_class)]
    commonest = max(others or labels, key=lambda label: int((decisions == label).sum()))
    return tuple(rule for rule in policy.members if rule.outcome.prediction == commonest)
