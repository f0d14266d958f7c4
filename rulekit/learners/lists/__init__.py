"""Short first-match lists of rules."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rulekit.backends import LargeTable, SourceOptions, open_data
from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.backends.preparing.options import DataOptions, TreeOptions
from rulekit.base.errors import RulekitError, log
from rulekit.base.options import check_names, pick_options
from rulekit.base.registry import registry
from rulekit.learners.advice import advise
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.trees.config import TreeConfig
from rulekit.model.base import class_name
from rulekit.model.ruleset import RuleSet
from rulekit.tables import Data, ReadOptions, remember_reading

if TYPE_CHECKING:
    from rulekit.backends.preparing.prepared import PreparedTable


def fit_rules(data: Data, target: str, **options: Any) -> RuleSet:
    """Learn a short list of rules that predicts `target`. A row takes the first rule that it matches.

    `data` is whatever `fit` takes. The commonest options are `max_rules`, `max_conditions`, `penalty` and,
    for rare events, `for_class` with `min_precision`; docs/rule-lists.md lists all.
    """
    return learn_rules(data, {"target": target, **options})[0]


def learn_rules(data: Data, options: Mapping[str, Any]) -> tuple[RuleSet, "PreparedTable"]:
    options = with_declared_categories(data, options)
    shared, own = pick_options(DataOptions, options), pick_options(RuleOptions, options)
    config = TreeConfig.for_fit(TreeOptions(criterion=own.criterion, prune=False), registry(shared.plugins))
    check_names(options, [DataOptions, RuleOptions, ReadOptions, SourceOptions, *config.option_classes])
    if own.for_class is None and own.min_precision is not None:
        raise RulekitError("A minimum precision is for the rules of one class. Name it with `for_class`.")
    if own.for_class is not None and (shared.class_weights is not None or shared.costs is not None):
        raise RulekitError(
            "Rules for one class are steered by `min_precision`. Leave out class weights and costs."
        )
    where = pick_options(SourceOptions, options), pick_options(ReadOptions, options)
    with open_data(data, *where, shared.reads, shared.target) as table:
        from rulekit.learners.lists.learning import learn  # which imports Numba

        if isinstance(table, LargeTable):
            from rulekit.learners.sampling import learn_on_sample

            model, training = learn_on_sample(table, shared, own, config, options)
        else:
            model, training = learn(table, shared, own, config, options)
        model = remember_reading(model, where[1], table.found)
    if own.for_class is None:
        advise(model)
    elif model.n_rules == 1:
        log.warning(
            "No rule for %r reaches a precision of %g on enough rows to rule out chance. "
            "Try a lower min_precision, min_support or penalty.",
            *(class_name(own.for_class), own.precision),
        )
    return model, training
