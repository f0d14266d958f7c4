"""Cross-validate algorithms and criteria on one table."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

import attrs
import polars as pl

from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.backends.preparing.options import DataOptions, TreeOptions
from rulekit.base.errors import RulekitError, log, progress, quietly
from rulekit.base.options import check_names, option, option_fields, pick_options
from rulekit.base.registry import Registry, registry
from rulekit.base.threads import need_polars_threads, workers
from rulekit.engine.algorithm import Algorithm
from rulekit.engine.criterion import Criterion
from rulekit.learners.lists import learn_rules
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.trees.config import TreeConfig
from rulekit.learners.trees.learning import learn_tree
from rulekit.model.base import Task
from rulekit.tables import Data, ReadOptions, Table, read_table, with_target
from rulekit.workflows.scoring import METRICS, Learn, Validation


@attrs.frozen(eq=False)
class CompareOptions:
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
    name: str
    learn: Learn
    choices: dict[str, Any]
    option_classes: list[type]
    optional: bool = False  # chosen by default, so its failure does not stop the others


def compare(data: Data, target: str, **options: Any) -> pl.DataFrame:
    """A row for each learner, the best first: held-out accuracy or R², its standard error, size and time.

    Options are those of `fit`, each going to the learners that have it, and `algorithms`, `criteria`,
    `rules` and `cv`.
    """
    need_polars_threads("compare")
    options = with_declared_categories(data, {**options, "target": target})
    wanted, shared = pick_options(CompareOptions, options), pick_options(DataOptions, options)
    plugins = registry(shared.plugins)
    reading = pick_options(ReadOptions, options)
    validation = _validation(read_table(with_target(data, reading, target), reading, shared.reads), shared)
    task = validation.training.target.task
    contenders = list(_trees(wanted, options, task, plugins))
    if wanted.rules:
        contenders.append(_Contender("rule list", learn_rules, {}, [DataOptions, RuleOptions]))
    _check_options(options, contenders)
    validation = _suiting_dates(validation, options)
    log.info("Scoring on held-out rows (%s).", validation.method(wanted.cv))
    metric, rows = METRICS[task], []
    failures: dict[str, RulekitError] = {}
    for contender in contenders:
        progress.info("Cross-validating %s", contender.name)
        known = {name for cls in contender.option_classes for name in option_fields(cls)}
        own = {name: value for name, value in options.items() if name in known} | contender.choices
        try:
            trials = validation.scores(contender.learn, own, wanted.cv)
        except RulekitError as error:
            if not contender.optional:
                raise
            failures[contender.name] = error
            continue
        if metric not in trials.columns:
            log.warning("%r has no %s, since it does not predict %r.", contender.name, metric, target)
        score = (pl.col(metric) if metric in trials.columns else pl.lit(None, pl.Float64)).fill_nan(None)
        rows.append(
            trials.select(
                pl.lit(contender.name).alias("learner"),
                score.mean().alias(metric),
                (score.std() / trials.height**0.5).alias("error"),
                pl.col("rules", "conditions").mean(),
                pl.col("seconds").median(),  # the first fit also loads the engine
            )
        )
    if not rows:
        raise next(iter(failures.values()))
    for name, failure in failures.items():
        log.warning("Left out %r: %s", name, failure)
    return pl.concat(rows).sort(metric, descending=True, nulls_last=True, maintain_order=True)


def _validation(table: Table, options: DataOptions) -> Validation:
    from rulekit.backends.preparing.training import prepare  # which imports Numba

    with workers(options.threads) as pool:
        return Validation.of(table, prepare(table, options, pool))


def _suiting_dates(validation: Validation, options: Mapping[str, Any]) -> Validation:
    """All learners get the same folds, so the default tree decides whether those follow a date."""
    kinds = {column.kind for column in validation.training.mappers.columns}
    if validation.scheme.timeline or not kinds & {"date", "datetime"}:
        return validation
    shared = {name: value for name, value in options.items() if name in option_fields(DataOptions)}
    with quietly():
        return validation.suiting(learn_tree(validation.table, shared)[0])


def _check_options(options: Mapping[str, Any], contenders: list[_Contender]) -> None:
    classes = [CompareOptions, ReadOptions, *(cls for each in contenders for cls in each.option_classes)]
    known = {name for cls in classes for name in option_fields(cls)}
    for name in options:
        if name in option_fields(RuleOptions) and name not in known:
            raise RulekitError(f"Option {name!r} is for rule lists. Set `rules` to compare one too.")
    check_names(options, classes)


def _trees(
    wanted: CompareOptions, options: Mapping[str, Any], task: Task, plugins: Registry
) -> Iterator[_Contender]:
    given = pick_options(TreeOptions, options)
    asked_for = bool(wanted.algorithms or wanted.criteria or "algorithm" in options)
    pairs: list[tuple[Any, Any]]
    if asked_for:
        pairs = list(product(wanted.algorithms or [given.algorithm], wanted.criteria or [given.criterion]))
    else:
        pairs = [(entry.item, given.criterion) for entry in plugins.entries("algorithm")]
        if not given.criterion:
            pairs += [(given.algorithm, each.item) for each in plugins.entries("criterion") if each.from_file]
    configs = [
        TreeConfig.of(attrs.evolve(given, algorithm=algorithm, criterion=criterion), plugins)
        for algorithm, criterion in pairs
    ]
    # If nothing suits the task, the first recipe says why.
    for config in [each for each in configs if asked_for or each.suits(task)] or configs:
        name = config.method(config.criterion(task, options["target"]))
        choices = {"algorithm": config.options.algorithm, "criterion": config.options.criterion}
        optional = not asked_for and config.options.criterion is given.criterion
        yield _Contender(
            name, learn_tree, choices, [DataOptions, TreeOptions, *config.option_classes], optional
        )
