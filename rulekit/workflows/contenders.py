"""The options of `compare`, and the fits that they ask for."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any, Literal

import attrs

from rulekit.backends import SourceOptions
from rulekit.base.errors import RulekitError
from rulekit.base.options import option, option_names
from rulekit.engine.algorithm import Algorithm
from rulekit.engine.criterion import Criterion
from rulekit.learners.fitting import FitJob
from rulekit.learners.learner import Learner
from rulekit.tables import ReadOptions
from rulekit.workflows.fitting import without_shorthand

Metric = Literal[
    "auc",
    "ks",
    "average_precision",
    "top_decile_lift",
    "log_loss",
    "brier",
    "calibration_error",
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "precision",
    "recall",
    "value_caught",
    "r2",
    "rmse",
    "mae",
]
# These decide the rows, the folds or the question, so scores would not compare if they differed.
_SHARED = {"target", "task", "positive", "weights", "exposure", "group", "time", "plugins"}


@attrs.frozen(eq=False)
class CompareOptions:
    learners: tuple[str | Learner, ...] = option(
        (), help="The learners to compare. By default, trees and the learners in plugin files."
    )
    named: Mapping[str, Mapping[str, Any]] = option(
        attrs.Factory(dict), help="Learners under names of your own, each with its own options of `fit`."
    )
    algorithms: tuple[str | Algorithm, ...] = option(
        (), help="The algorithms to compare. By default, all that suit the task, unless criteria are named."
    )
    criteria: tuple[str | Criterion | Callable[..., Any], ...] = option(
        (), help="The criteria to compare. By default, those in plugin files."
    )
    rules: bool = option(False, help="Compare a rule list too.")
    vary: Mapping[str, tuple[Any, ...]] = option(
        attrs.Factory(dict), help="Values to try for an option, in each learner that has it."
    )
    metric: Metric | None = option(
        None, help="What to rank by. By default auc where there is an event, or else accuracy or r2."
    )
    value: str | None = option(None, help="A column of amounts, for the metric value_caught.")
    cv: int = option(5, help="The number of folds.", validator=attrs.validators.ge(2))
    holdout: str | Any = option(None, help="Score on this table, in place of folds.")
    baseline: bool = option(False, help="Add a row for predicting the training rates or mean everywhere.")
    per_fold: bool = option(False, help="Give a row for each learner and fold.")
    chart: str | None = option(None, help="Draw quality against size in this file: *.svg or *.html.")

    def __attrs_post_init__(self) -> None:
        if self.chart and not self.chart.lower().endswith((".svg", ".html")):
            raise ValueError(f"the chart must be an .svg or .html file, not {self.chart}")
        for name, values in self.vary.items():
            if not values:
                raise ValueError(f"`vary` has no values for {name}")


@attrs.frozen
class Contender:
    job: FitJob
    name: str | None = None  # the user's; without one, its models' method serves
    varied: Mapping[str, Any] = attrs.Factory(dict)
    default_name: str | None = None  # if it was not asked for, and so is left out where it does not suit
    may_fail: bool = True  # then, without stopping the others


def contenders_for(wanted: CompareOptions, options: Mapping[str, Any]) -> list[Contender]:
    """It checks the names of all options."""
    usual = FitJob.unchecked(options)
    unvaried = [*_listed(usual, wanted), *_named(usual, wanted)]
    _refuse_shared(wanted.vary, "vary")
    contenders = [varied for contender in unvaried for varied in _varied(contender, wanted.vary)]
    classes = [cls for contender in contenders for cls in contender.job.option_classes]
    contenders[0].job.check_names(options, CompareOptions, *classes)
    contenders[0].job.check_names(wanted.vary, *classes)
    return contenders


def _listed(usual: FitJob, wanted: CompareOptions) -> Iterator[Contender]:
    learners = wanted.learners
    if not learners and (wanted.algorithms or wanted.criteria or not wanted.named):
        learners = (
            usual.learner,
            *(entry.item for entry in usual.plugins.entries("learner") if entry.from_file),
        )
    jobs = [usual.with_options(learner=learner) for learner in learners]
    if wanted.rules:
        jobs.append(usual.with_options(**without_shorthand({"rules": True})))
    for job in jobs:
        if "algorithm" in option_names([job.learner.options]):
            yield from _variants(job, wanted)
        else:
            yield Contender(job)


def _variants(job: FitJob, wanted: CompareOptions) -> Iterator[Contender]:
    """A learner that takes an algorithm and a criterion, with each of those that are to be compared."""
    if wanted.algorithms or wanted.criteria or wanted.learners or wanted.vary or "algorithm" in job.given:
        algorithms = [{"algorithm": each} for each in wanted.algorithms] or [{}]
        criteria = [{"criterion": each} for each in wanted.criteria] or [{}]
        for algorithm, criterion in product(algorithms, criteria):
            yield Contender(job.with_options(**algorithm, **criterion))
        return
    for entry in job.plugins.entries("algorithm"):
        yield Contender(job.with_options(algorithm=entry.item), default_name=entry.item.name)
    for entry in job.plugins.entries("criterion"):
        if entry.from_file and not job.given.get("criterion"):
            yield Contender(
                job.with_options(criterion=entry.item), default_name=entry.item.name, may_fail=False
            )


def _named(usual: FitJob, wanted: CompareOptions) -> Iterator[Contender]:
    for name, given in wanted.named.items():
        own = without_shorthand(given)
        _refuse_shared(own, name)
        job = usual.with_options(**own)
        job.check_names(own)
        yield Contender(job, name)


def _varied(contender: Contender, vary: Mapping[str, tuple[Any, ...]]) -> Iterator[Contender]:
    names = [name for name in vary if name in option_names(contender.job.option_classes)]
    for values in product(*(vary[name] for name in names)):
        varied = dict(zip(names, values, strict=True))
        yield attrs.evolve(contender, job=contender.job.with_options(**varied), varied=varied)


def _refuse_shared(own: Mapping[str, Any], whose: str) -> None:
    if shared := sorted(own.keys() & {*_SHARED, *option_names([ReadOptions, SourceOptions])}):
        raise RulekitError(
            f"Option {shared[0]!r} must be the same for all learners. Give it to compare, not to {whose!r}."
        )
