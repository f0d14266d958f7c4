"""Score learners, algorithms and criteria on the same held-out rows of one table."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.backends.preparing.times import observation_times
from rulekit.base.atomic import check_writable, is_input, write_text
from rulekit.base.errors import RulekitError, log, progress, quietly
from rulekit.base.keywords import with_keywords
from rulekit.base.options import pick_options
from rulekit.base.threads import need_polars_threads
from rulekit.learners.fitting import FitJob
from rulekit.model.base import Task
from rulekit.tables import Data
from rulekit.workflows import signatures
from rulekit.workflows.contenders import CompareOptions, Contender, contenders_for
from rulekit.workflows.scoring import Score, ScoredModel, Validation

__all__ = ["CompareOptions", "compare"]

BASELINE = "baseline"
_ALWAYS_SHOWN: dict[Task, str] = {"classification": "accuracy", "regression": "r2"}
_FOR_REGRESSION = ("r2", "rmse", "mae")
_LOSSES = ("log_loss", "brier", "calibration_error", "rmse", "mae")  # less is better


@with_keywords(signatures.compare)
def compare(data: Data, target: str, **options: Any) -> pl.DataFrame:
    """A row for each learner, the best first: its held-out score and standard error, its size and time.

    Options of `fit` go to the learners that have them. `learners`, `named`, `algorithms`, `criteria` and
    `vary` say what to compare, and `metric` by what; docs/compare.md lists all.
    """
    need_polars_threads("compare")
    options = with_declared_categories(data, {**options, "target": target})
    wanted = pick_options(CompareOptions, options)
    contenders = contenders_for(wanted, options)
    _check_chart(wanted, data)
    validation = _validation(data, [contender.job for contender in contenders], options)
    task = validation.training.target.task
    _check_metric(wanted, task)
    method = "the holdout table" if wanted.holdout is not None else validation.method(wanted.cv)
    log.info("Scoring on held-out rows (%s).", method)
    folds = _fold_rows(_run(contenders, validation, wanted), wanted.baseline or bool(wanted.chart))
    metric = wanted.metric or ("auc" if "auc" in folds.columns else _ALWAYS_SHOWN[task])
    shown = list(dict.fromkeys([metric, _ALWAYS_SHOWN[task]]))
    folds = folds.with_columns(pl.lit(None, pl.Float64).alias(name) for name in shown if name not in folds)
    summary = _summary(folds, shown)
    for name in summary.filter(pl.col(metric).is_null() & pl.col("series").is_not_null())["learner"]:
        log.warning("%r has no %s: it does not predict %r, or that is undefined here.", name, metric, target)
    if wanted.chart:
        from rulekit.report.comparison import comparison_chart

        is_page = wanted.chart.lower().endswith(".html")
        write_text(wanted.chart, comparison_chart(summary, metric, target, method, is_page))
        log.info("Wrote %s", wanted.chart)
    if not wanted.baseline:
        summary = summary.drop_nulls("series")
    if wanted.per_fold:
        in_order = summary.select("number").join(folds, "number", maintain_order="left_right")
        return in_order.select("learner", "fold", *shown, "rules", "conditions", "seconds")
    return summary.drop("number", "series", "varied")


def _check_chart(wanted: CompareOptions, data: Data) -> None:
    if not wanted.chart:
        return
    paths = [os.fspath(table) for table in (data, wanted.holdout) if isinstance(table, str | os.PathLike)]
    if is_input(wanted.chart, paths):
        raise RulekitError(f"The chart {wanted.chart} is also an input. Name another file.")
    check_writable(wanted.chart)


def _check_metric(wanted: CompareOptions, task: Task) -> None:
    if wanted.metric and (wanted.metric in _FOR_REGRESSION) != (task == "regression"):
        raise RulekitError(
            f"The metric {wanted.metric!r} is not for {task}. Choose another, or set the task."
        )
    if wanted.metric == "value_caught" and not wanted.value:
        raise RulekitError("The metric 'value_caught' needs amounts. Name their column in `value`.")


def _validation(data: Data, jobs: list[FitJob], shared: Mapping[str, Any]) -> Validation:
    """All learners get the same folds, so the first that suits the task decides if those follow time."""
    job = jobs[0].with_options(
        stream=False, features=shared.get("features"), exclude=shared.get("exclude", ())
    )
    with job.opened(data, every_column=True) as table, job.binned(table) as binned:
        validation = Validation.of(table, binned.prepared)
    if validation.scheme.timeline or not observation_times(binned.prepared.sample, binned.features):
        return validation
    job = next((one for one in jobs if binned.task in one.configuration.tasks), job)
    with quietly(), suppress(RulekitError):  # its own folds will tell why it fails
        return validation.suiting(job.run(table))
    return validation


def _run(
    contenders: list[Contender], validation: Validation, wanted: CompareOptions
) -> list[tuple[Contender, list[ScoredModel]]]:
    task = validation.training.target.task
    suited = [each for each in contenders if not each.default_name or task in each.job.configuration.tasks]
    results, failures = [], {}
    for number, contender in enumerate(suited or contenders, 1):  # if none suits the task, the first says why
        progress.info("Scoring learner %d", number)
        try:
            if wanted.holdout is None:
                results.append((contender, validation.trials(contender.job, wanted.cv)))
            else:
                results.append((contender, [validation.trial_on(contender.job, wanted.holdout)]))
        except RulekitError as error:
            if not (contender.default_name and contender.may_fail):
                raise
            failures[contender.default_name] = error
    if not results:
        raise next(iter(failures.values()))
    for name, failure in failures.items():
        log.warning("Left out %r: %s", name, failure)
    return results


def _fold_rows(results: list[tuple[Contender, list[ScoredModel]]], with_baseline: bool) -> pl.DataFrame:
    """A row for each learner and fold. Learners that differ only in what is `varied` are one `series`."""
    rows = []
    for number, (contender, trials) in enumerate(results):
        series = contender.name or trials[0].method
        varied = ", ".join(f"{name}={value}" for name, value in contender.varied.items())
        learner = f"{series}, {varied}" if varied else series
        for fold, trial in enumerate(trials, 1):
            names = {"number": number, "learner": learner, "series": series, "varied": varied, "fold": fold}
            rows.append(names | _figures(trial.score, trial.n_rules, trial.n_conditions, trial.seconds))
    if with_baseline:
        baselines = next(
            ([one.baseline for one in trials] for _, trials in results if trials[0].baseline), []
        )
        for fold, score in enumerate(baselines, 1):
            rows.append({"number": -1, "learner": BASELINE, "fold": fold} | _figures(score, 1, 0, 0.0))
    return pl.DataFrame(rows, infer_schema_length=None)


def _figures(score: Score | None, n_rules: int, n_conditions: int, seconds: float) -> dict[str, Any]:
    return {
        **(score.metrics if score else {}),
        "rules": n_rules,
        "conditions": n_conditions,
        "seconds": seconds,
    }


def _summary(folds: pl.DataFrame, shown: list[str]) -> pl.DataFrame:
    metric = pl.col(shown[0])
    summary = folds.group_by("number", "learner", "series", "varied", maintain_order=True).agg(
        metric.mean(),
        (metric.std() / metric.count().sqrt()).alias("error"),
        pl.col(*shown[1:], "rules", "conditions").mean(),
        pl.col("seconds").median(),  # the first fit also loads the engine
    )
    return summary.sort(shown[0], descending=shown[0] not in _LOSSES, nulls_last=True, maintain_order=True)
