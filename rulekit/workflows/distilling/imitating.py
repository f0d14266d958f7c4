"""Run any learner on a teacher's answers.

A row stands once for each class, weighted by its share of that class. So every learner, a plugin's too,
learns from the probabilities.
"""

from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import quietly
from rulekit.base.options import option_names
from rulekit.engine.totals import Floats, Ints
from rulekit.learners.binned import BinnedTable
from rulekit.learners.evidence import Evidence
from rulekit.learners.fitting import FitJob
from rulekit.learners.steering import Goal
from rulekit.model.base import Model
from rulekit.model.columns import Column
from rulekit.tables import Table
from rulekit.workflows.distilling.answers import Answers
from rulekit.workflows.distilling.counting import relabelled
from rulekit.workflows.distilling.rows import taken

# To follow predicted classes, probabilities are raised to this power: only near-ties then count for both.
_SHARPNESS = 8
_LEAST_SHARE = 0.1  # of a class's mean share. Smaller ones are sampled, which spares most rows a copy
# A teacher has no noise, so with enough rows every trifle is significant. Its answers count as so many nats
_EVIDENCE = 4500
_LEAST_EXPLAINED = 0.01  # of the entropy, so that a nearly constant teacher is not magnified without end
# A teacher that predicts a class less often than this share of its mean probability is there to rank rows.
_SELDOM = 0.1
_MOST_RULES, _MOST_LEAVES = 20, 16  # about a page, unless the user sets a size
_SIZES = ("max_rules", "penalty", "max_leaves", "max_depth", "alpha")


@attrs.frozen(eq=False)
class Examples:
    """Real and synthetic rows to learn from."""

    table: Table  # of the features alone
    answers: Answers
    weights: Floats
    origins: Ints  # the real row that each is, or was made from
    real_weight: float  # of the user's whole table


def imitation(job: FitJob, examples: Examples, goal: Goal | None) -> Model:
    """Its statistics are still those of the examples."""
    from rulekit.backends.preparing.target import EncodedTarget  # which imports Numba

    answers, features, target = examples.answers, examples.table.frame.columns, job.options.target
    origin = unused_name("origin", [*features, target])
    frame = examples.table.frame.with_columns(
        answers.predictions.alias(target), pl.Series(origin, examples.origins)
    )
    goal = goal or _usual_goal(job, answers)
    job = job.with_options(**_learner_options(job, examples, goal), **_data_options(job, features, origin))
    with quietly(), job.binned(attrs.evolve(examples.table, frame=frame)) as binned:
        prepared, weights = binned.rows, examples.weights
        n_independent = weights.sum() ** 2 / (weights**2).sum()
        if answers.labels is not None:
            shares = _sharpened(answers) if goal == "accuracy" else answers.shares
            n_independent = _worth(shares, weights, n_independent)
            rows, classes, shares = _copies(shares, np.random.default_rng(binned.seed))
            weights = weights[rows] * shares
            prepared = attrs.evolve(
                prepared,
                frame=taken(frame, rows),
                target=EncodedTarget(Column.of(target, answers.labels.dtype), answers.classes, classes),
                codes=prepared.codes.take(rows, axis=1),
            )
        evidence = Evidence(float(n_independent / weights.sum()), np.ones(len(binned.features)))
        model = job.learn(BinnedTable(attrs.evolve(prepared, weights=weights), 1, evidence))
    is_steered = any(job.given.get(name) is not None for name in ("for_class", "class_weights", "costs"))
    return model if is_steered else relabelled(model, frame, answers, examples.weights)


def unused_name(name: str, names: list[str]) -> str:
    while name in names:
        name += "_"
    return name


def _usual_goal(job: FitJob, answers: Answers) -> Goal:
    """Points stand for odds, and rules for one class are ranked by risk, so both need true probabilities."""
    if not answers.classes or job.learner.name == "scorecard" or job.given.get("for_class") is not None:
        return "probability"
    seldom = answers.certainties.mean(axis=0) <= _SELDOM * answers.shares.mean(axis=0)
    return "probability" if np.count_nonzero(~seldom) < 2 else "accuracy"


def _learner_options(job: FitJob, examples: Examples, goal: Goal) -> dict[str, Any]:
    options: dict[str, Any] = {"goal": goal}
    if all(job.given.get(name) is None for name in _SIZES):
        least = 2 * len(examples.answers.classes)
        options |= {"max_rules": max(_MOST_RULES, least), "max_leaves": max(_MOST_LEAVES, least)}
    for name in ("min_support", "min_leaf"):  # the user counts real rows
        if (job.given.get(name) or 0) >= 1:
            options[name] = job.given[name] / max(examples.real_weight, job.given[name] + 1)
    return {name: options[name] for name in option_names([job.learner.options]) if name in options}


def _data_options(job: FitJob, features: list[str], origin: str) -> dict[str, Any]:
    """The examples lack the other columns. A learner's own folds keep a row and its variants together."""
    options = job.options
    return {
        "features": features,
        "exclude": (),
        "group": [origin],
        "time": None,
        "categorical": [name for name in options.categorical if name in features],
        "order": {name: order for name, order in (options.order or {}).items() if name in features},
        "grid": {name: step for name, step in (options.grid or {}).items() if name in features},
    }


def _sharpened(answers: Answers) -> Floats:
    """Where the teacher's class is not its likeliest, as with a tuned threshold, its class alone counts."""
    powers = answers.shares**_SHARPNESS
    powers /= powers.sum(axis=1, keepdims=True)
    return np.where((powers.argmax(axis=1) == answers.values)[:, None], powers, answers.certainties)


def _worth(shares: Floats, weights: Floats, n_rows: float) -> float:
    """How many rows with observed classes would tell as much. A probability tells more than a class does."""

    def entropy(parts: Floats) -> Any:
        return -(parts * np.log(parts.clip(1e-300))).sum(axis=-1)

    overall = max(float(entropy(np.average(shares, axis=0, weights=weights))), 1e-12)
    explained = max(overall - float(np.average(entropy(shares), weights=weights)), _LEAST_EXPLAINED * overall)
    return min(n_rows * overall, _EVIDENCE) / explained


def _copies(shares: Floats, random: np.random.Generator) -> tuple[Ints, Any, Floats]:
    """The row, class and share of each copy. A small share is kept by lot, and raised to make up for that."""
    least = (_LEAST_SHARE * shares.mean(axis=0)).clip(1e-12)
    kept = shares > random.random(shares.shape) * least
    kept[shares.argmax(axis=0), np.arange(len(least))] = True  # so that no class goes missing
    rows, classes = np.nonzero(kept)
    return rows, classes.astype(np.uint16), np.maximum(shares[rows, classes], least[classes])
