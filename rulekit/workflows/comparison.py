"""Cross-validate learners, algorithms and criteria on one table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import attrs
import polars as pl

from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.base.errors import RulekitError, log, progress, quietly
from rulekit.base.keywords import with_keywords
from rulekit.base.options import option, option_fields, pick_options
from rulekit.base.threads import need_polars_threads
from rulekit.engine.algorithm import Algorithm
from rulekit.engine.criterion import Criterion
from rulekit.learners.fitting import FitJob
from rulekit.learners.learner import Learner
from rulekit.tables import Data
from rulekit.workflows import signatures
from rulekit.workflows.fitting import without_shorthand
from rulekit.workflows.scoring import METRICS, Validation


@attrs.frozen(eq=False)
class CompareOptions:
    learners: tuple[str | Learner, ...] = option(
        (), help="The learners to compare. By default, trees and the learners in plugin files."
    )
    algorithms: tuple[str | Algorithm, ...] = option(
        (), help="The algorithms to compare. By default, all that suit the task, unless criteria are named."
    )
    criteria: tuple[str | Criterion | Callable[..., Any], ...] = option(
        (), help="The criteria to compare. By default, those in plugin files."
    )
    rules: bool = option(False, help="Compare a rule list too.")
    cv: int = option(5, help="The number of folds.", validator=attrs.validators.ge(2))


@attrs.frozen
class _Contender:
    job: FitJob
    default_name: str | None = None  # if it was not asked for, and so is left out where it does not suit
    may_fail: bool = True  # then, without stopping the others


@with_keywords(signatures.compare)
def compare(data: Data, target: str, **options: Any) -> pl.DataFrame:
    """A row for each learner, the best first: held-out accuracy or R², its standard error, size and time.

    Options are those of `fit`, each going to the learners that have it, and `learners`, `algorithms`,
    `criteria`, `rules` and `cv`.
    """
    need_polars_threads("compare")
    options = with_declared_categories(data, {**options, "target": target})
    wanted = pick_options(CompareOptions, options)
    contenders = list(_contenders(wanted, options))
    option_classes = [cls for contender in contenders for cls in contender.job.option_classes]
    contenders[0].job.check_names(options, CompareOptions, *option_classes)
    validation = _validation(data, contenders[0].job)
    task = validation.training.target.task
    suited = [each for each in contenders if not each.default_name or task in each.job.configuration.tasks]
    log.info("Scoring on held-out rows (%s).", validation.method(wanted.cv))
    rows, failures = [], {}
    for number, contender in enumerate(suited or contenders, 1):  # if none suits the task, the first says why
        progress.info("Cross-validating learner %d", number)
        try:
            rows.append(_summary(validation.scores(contender.job, wanted.cv), METRICS[task], target))
        except RulekitError as error:
            if not (contender.default_name and contender.may_fail):
                raise
            failures[contender.default_name] = error
    if not rows:
        raise next(iter(failures.values()))
    for name, failure in failures.items():
        log.warning("Left out %r: %s", name, failure)
    return pl.concat(rows).sort(METRICS[task], descending=True, nulls_last=True, maintain_order=True)


def _validation(data: Data, job: FitJob) -> Validation:
    """All learners get the same folds, so the first decides whether those follow a date."""
    job = job.with_options(stream=False)
    with job.opened(data) as table, job.binned(table) as binned:
        validation = Validation.of(table, binned.prepared)
    if validation.scheme.timeline or not {column.kind for column in binned.features} & {"date", "datetime"}:
        return validation
    with quietly(), suppress(RulekitError):  # its own folds will tell why it fails
        return validation.suiting(job.run(table))
    return validation


def _summary(trials: pl.DataFrame, metric: str, target: str) -> pl.DataFrame:
    if metric not in trials.columns:
        log.warning("%r has no %s, since it does not predict %r.", trials["method"][0], metric, target)
    score = (pl.col(metric) if metric in trials.columns else pl.lit(None, pl.Float64)).fill_nan(None)
    return trials.select(
        pl.col("method").first().alias("learner"),
        score.mean().alias(metric),
        (score.std() / trials.height**0.5).alias("error"),
        pl.col("rules", "conditions").mean(),
        pl.col("seconds").median(),  # the first fit also loads the engine
    )


def _contenders(wanted: CompareOptions, options: Mapping[str, Any]) -> Iterator[_Contender]:
    usual = FitJob.unchecked(options)
    from_files = [entry.item for entry in usual.plugins.entries("learner") if entry.from_file]
    jobs = [usual.with_options(learner=each) for each in wanted.learners or [usual.learner, *from_files]]
    if wanted.rules:
        jobs.append(usual.with_options(**without_shorthand({"rules": True})))
    for job in jobs:
        if "algorithm" in option_fields(job.learner.options):
            yield from _variants(job, wanted)
        else:
            yield _Contender(job)


def _variants(job: FitJob, wanted: CompareOptions) -> Iterator[_Contender]:
    """A learner that takes an algorithm and a criterion, with each of those that are to be compared."""
    if wanted.algorithms or wanted.criteria or wanted.learners or "algorithm" in job.given:
        algorithms = [{"algorithm": each} for each in wanted.algorithms] or [{}]
        criteria = [{"criterion": each} for each in wanted.criteria] or [{}]
        for algorithm, criterion in product(algorithms, criteria):
            yield _Contender(job.with_options(**algorithm, **criterion))
        return
    for entry in job.plugins.entries("algorithm"):
        yield _Contender(job.with_options(algorithm=entry.item), entry.item.name)
    for entry in job.plugins.entries("criterion"):
        if entry.from_file and not job.given.get("criterion"):
            yield _Contender(job.with_options(criterion=entry.item), entry.item.name, may_fail=False)
