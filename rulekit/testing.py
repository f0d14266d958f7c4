"""Checks for a criterion's author to run in their own tests."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import PluginError, RulekitError, quietly
from rulekit.base.options import pick_options
from rulekit.base.registry import registry
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.criterion import Criterion, Score, Shape
from rulekit.engine.totals import Floats, Setup, Splits
from rulekit.model.base import Task
from rulekit.tables import Data
from rulekit.workflows.fitting import fit

__all__ = ["check_criterion"]

_ROWS, _BATCHES_KEPT, _CANDIDATES_TRIED = 400, 12, 5  # few enough for a check to take under a second


def check_criterion(
    criterion: Criterion | Score | str, data: Data | None = None, target: str = "y", **options: Any
) -> None:
    """Grow trees with the criterion, and raise a PluginError that says what to mend if it misbehaves.

    It is tried on each task and split shape that it declares. A plain function declares none, so it is tried
    on those that it runs on. The tables are synthetic, unless you give `data` and its `target`, as you must
    if your statistics need more than columns of 0 and 1. `options` go to `fit`.
    """
    found: Any = criterion
    if isinstance(criterion, str):
        found = registry(options.get("plugins", ())).get("criterion", criterion)
    declared, checked = isinstance(found, Criterion), Criterion.of(found)
    crashes, passed = list[PluginError](), False
    tasks: list[Task | None] = list(checked.tasks) if data is None else [None]
    for task in tasks:
        table = _synthetic(checked, task, target, options) if task else data
        assert table is not None
        for shape in checked.shapes:
            try:
                _check_fit(checked, table, target, shape, {"task": task, **options})
            except PluginError as error:
                if declared or error.__cause__ is None:
                    raise
                crashes.append(error)
                break  # what cannot score two branches cannot score more
            passed = True
    if not passed:
        raise crashes[0]


def _check_fit(criterion: Criterion, table: Data, target: str, shape: Shape, options: dict[str, Any]) -> None:
    batches: list[tuple[str, Splits]] = []

    def watched(part: str) -> Score:
        def call(splits: Splits) -> Any:
            before = splits.stats.copy()
            batches.append((part, splits.with_stats(before)))
            try:
                result = getattr(criterion, part)(splits)
                changed = not np.array_equal(before, splits.stats)
            except ValueError as error:
                if not (changed := "read-only" in str(error)):
                    raise
            if changed:
                raise _fault(criterion, "changes its input", "Work on a copy: `x = x + 1`, not `x += 1`")
            return result

        return call

    spy = attrs.evolve(criterion, score=watched("score"), cut=criterion.cut and watched("cut"))
    with quietly():  # the fit itself checks shapes and finiteness
        fit(table, target, **{**options, "criterion": spy, "splits": shape, "threads": 1})
    if not batches:
        raise RulekitError(f"Criterion {criterion.name!r} was never called. Give a table that can be split.")
    widest = max(batches, key=lambda batch: len(batch[1].stats))
    for part, splits in [widest, *batches[:: len(batches) // _BATCHES_KEPT + 1]]:
        scorer = BoundCriterion(criterion, splits.setup)
        scores = scorer.cut if part == "cut" else scorer.score
        scorer.terms(splits)  # which a fit may never ask for
        _check_independence(criterion, scores, splits)
        if shape == "multiway" and not splits.ordered:
            _check_branches(criterion, scores, splits)


def _check_independence(criterion: Criterion, scores: Callable[[Splits], Floats], splits: Splits) -> None:
    together = scores(splits)
    for index in np.linspace(0, len(together) - 1, _CANDIDATES_TRIED).astype(int):
        own = slice(index, index + 1)
        alone = Splits(
            splits.stats[..., own],
            splits.setup,
            splits.features[own],
            splits.depth,
            splits.ordered,
            splits.n_cuts[own],
        )
        if not _same(scores(alone), together[own]):
            raise _fault(
                criterion,
                "scores a candidate differently alone than in a batch",
                "Give each sum, mean or max an `axis` other than the last, and use no randomness or state",
            )


def _check_branches(criterion: Criterion, scores: Callable[[Splits], Floats], splits: Splits) -> None:
    expected, empty = scores(splits), np.zeros_like(splits.stats[:1])
    for stats in (np.concatenate([splits.stats, empty]), np.concatenate([empty, splits.stats])):
        if not _same(scores(splits.with_stats(stats)), expected):
            raise _fault(
                criterion,
                "changes its score when a split has an empty branch",
                "Take in every branch, each by its weight, or declare `shapes='binary'`",
            )


def _synthetic(criterion: Criterion, task: Task, target: str, options: dict[str, Any]) -> pl.DataFrame:
    """Numbers, categories, gaps, and regions that are pure or lack a class."""
    random = np.random.default_rng(0)
    x, group = random.normal(size=_ROWS), random.integers(5, size=_ROWS)
    level = x + group / 2 + random.normal(scale=0.5, size=_ROWS)
    classes = () if task == "regression" else (0, 1) if criterion.statistics else (0, 1, 2)
    frame = pl.DataFrame(
        {
            "number": np.where(random.random(_ROWS) < 0.1, np.nan, x),
            "category": np.array(list("abcde"))[group],
            "flag": random.random(_ROWS) < 0.5,
            target: level.clip(0, max(classes)).round().astype(int) if classes else level.clip(0).round(),
        }
    )
    setup = Setup(
        target=target,
        classes=classes,
        features=tuple(frame.columns[:-1]),
        n_categories=np.array([0, 5, 2]),
        weight=_ROWS,
        options=pick_options(criterion.options, options),
    )
    statistics = BoundCriterion.of(criterion, setup).statistics.values()
    names = {name for statistic in statistics for name in statistic.meta.root_names()} - set(frame.columns)
    return frame.with_columns(pl.Series(name, random.integers(2, size=_ROWS)) for name in sorted(names))


def _same(first: Floats, second: Floats) -> bool:
    return bool(np.allclose(first, second, rtol=1e-7, atol=1e-9))


def _fault(criterion: Criterion, problem: str, mend: str) -> PluginError:
    return PluginError(f"Criterion {criterion.name!r} {problem}. {mend}.")
