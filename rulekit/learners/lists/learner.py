"""The rule list as a learner."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs

from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError, log
from rulekit.base.options import pick_options
from rulekit.base.registry import Registry
from rulekit.learners.advice import advise
from rulekit.learners.binned import BinnedTable
from rulekit.learners.learner import Configuration, Learner
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.trees.config import TreeConfig
from rulekit.learners.trees.options import TreeOptions
from rulekit.model.base import class_name
from rulekit.model.rulemodel import RuleModel, RuleSet
from rulekit.ruletext import load

_BINS = 128  # enough to search on, since thresholds are then settled on the raw values


def _configure(options: RuleOptions, given: Mapping[str, Any], plugins: Registry) -> Configuration:
    shared = pick_options(DataOptions, given)
    for name in ("min_precision", "budget", "value"):
        if options.for_class is None and getattr(options, name) is not None:
            raise RulekitError(f"Option {name!r} is for the rules of one class. Name it with `for_class`.")
    if options.for_class is not None and (shared.class_weights is not None or shared.costs is not None):
        raise RulekitError(
            "Rules for one class are steered by a budget or a precision. Leave out class weights and costs."
        )
    if options.decision is not None and options.after is None:
        raise RulekitError("Option 'decision' is for rules that are added to a policy. Name it with `after`.")
    trees = TreeConfig.of(
        TreeOptions(criterion=options.criterion, prune=False, monotone=options.monotone), given, plugins
    )
    return Configuration(
        settings=(options, trees),
        policy=None if options.after is None else _policy(options.after),
        option_classes=trees.option_classes,
        columns=attrs.evolve(trees.columns, reads_any=trees.columns.reads_any or bool(options.value)),
        advise=functools.partial(_advise, options),
    )


def _policy(after: str | RuleModel) -> RuleSet:
    model = load(after) if isinstance(after, str) else after
    if not isinstance(model, RuleModel):
        raise RulekitError(f"`after` takes a rule list or a tree, not this {type(model).__name__}.")
    return model.rules()


def _fit(table: BinnedTable, settings: tuple[RuleOptions, TreeConfig]) -> RuleSet:
    """A short list, in which a row takes the first rule that it matches."""
    from rulekit.learners.lists.learning import learn  # which imports Numba

    return learn(table, *settings)


def _advise(options: RuleOptions, model: RuleSet) -> None:
    if options.for_class is None:
        advise(model, ranks=options.goal == "probability")
    elif model.n_rules == 1 and options.budget and not options.min_precision:
        log.warning(
            "No rule within the budget finds %r more often than chance does.", class_name(options.for_class)
        )
    elif model.n_rules == 1:
        log.warning(
            "No rule for %r reaches a precision of %g on enough rows to rule out chance. "
            "Try a lower min_precision, min_support or penalty.",
            *(class_name(options.for_class), options.precision),
        )


RULE_LIST = Learner("rules", _fit, options=RuleOptions, max_bins=_BINS, configure=_configure)
