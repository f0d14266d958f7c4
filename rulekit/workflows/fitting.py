"""The library's functions for fitting. They are the only places that name the built-in learners."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, cast

from rulekit.base.errors import RulekitError
from rulekit.base.keywords import with_keywords
from rulekit.learners.fitting import FitJob
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleSet
from rulekit.model.scorecard import Scorecard
from rulekit.model.tree import Tree
from rulekit.tables import Data
from rulekit.workflows import signatures


@with_keywords(signatures.fit)
def fit(data: Data, target: str, **options: Any) -> Tree:
    """Learn a decision tree that predicts `target` from the other columns, or what `learner` names.

    `data` is a Polars or pandas frame, a LazyFrame, an Arrow table, a path or a `SqlTable`. The commonest
    options are `algorithm`, `criterion`, `max_depth`, `max_leaves`, `min_leaf`, `prune`, `features` and
    `weights`; docs/options.md lists all. The options of the criterion and the pruner go here too.
    """
    return cast(Tree, FitJob.of(with_refit_defaults({"target": target, **options}), data).run(data))


@with_keywords(signatures.fit_rules)
def fit_rules(data: Data, target: str, **options: Any) -> RuleSet:
    """Learn a short list of rules that predicts `target`. A row takes the first rule that it matches.

    `data` is whatever `fit` takes. The commonest options are `max_rules`, `max_conditions`, `penalty` and,
    for rare events, `for_class` with `min_precision`; docs/rule-lists.md lists all.
    """
    return cast(RuleSet, _fit_with("rules", data, target, options))


@with_keywords(signatures.fit_scorecard)
def fit_scorecard(data: Data, target: str, **options: Any) -> Scorecard:
    """Learn a few rules that each add whole points. The total gives a probability, or a number.

    `data` is whatever `fit` takes, and `target` has two classes or is a number. The commonest options are
    `positive`, `max_rules`, `monotone` and, for the usual credit scaling, `base_score`.
    """
    return cast(Scorecard, _fit_with("scorecard", data, target, options))


def _fit_with(learner: str, data: Data, target: str, options: Mapping[str, Any]) -> Model:
    if "learner" in options:
        raise RulekitError(f"This function's learner is {learner!r}. To choose another, use `fit`.")
    return fit(data, target, learner=learner, **options)


def without_shorthand(options: Mapping[str, Any]) -> dict[str, Any]:
    """A command or a spec may say `rules` for `learner = "rules"`."""
    plain = {name: value for name, value in options.items() if name != "rules"}
    if options.get("rules") is True and plain.setdefault("learner", "rules") != "rules":
        raise RulekitError(f"Both `rules` and the learner {plain['learner']!r} are asked for. Choose one.")
    return plain


def with_refit_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    """A card that is refitted gives the learner and the way to read the table, unless the options do."""
    card = options.get("refit")
    if card is None or options.get("learner", "scorecard") != "scorecard":
        return dict(options)
    if isinstance(card, str | os.PathLike):
        from rulekit.ruletext import load

        card = load(card)
    if not isinstance(card, Scorecard):  # the learner refuses it
        return {"learner": "scorecard", **options}
    of_the_card = {
        "learner": "scorecard",
        "task": card.task,
        "positive": card.positive,
        "exposure": card.exposure,
        "features": list(card.inputs) or None,
        "missing": card.reading.missing,
    }
    return {**of_the_card, **options}
