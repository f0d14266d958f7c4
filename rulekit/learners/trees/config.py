"""Resolve an algorithm and the user's overrides into parameters for the engine."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import attrs

from rulekit.backends.preparing.options import ColumnRoles
from rulekit.base.errors import RulekitError, blaming, listed, log, unknown
from rulekit.base.options import option_fields, pick_options
from rulekit.base.registry import Registry
from rulekit.base.threads import Workers
from rulekit.engine.algorithm import Algorithm, Pruner
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.criterion import TASKS, Criterion, Shape
from rulekit.engine.params import GrowthParams
from rulekit.engine.totals import Ints
from rulekit.learners.binned import BinnedTable
from rulekit.learners.steering import monotone_directions
from rulekit.learners.trees.options import TreeOptions
from rulekit.model.base import Task

if TYPE_CHECKING:  # it imports Numba
    from rulekit.backends.preparing.prepared import PreparedTable

# Average rows that smooth a leaf's class shares in the log loss, so that a few alike rows are no certainty.
_PRIOR_ROWS = 3
# Where the user asks for so many bands of risk, each has enough rows to show a rate, if the table allows.
_BAND_ROWS, _BAND_SHARE = 20, 0.1  # the share is of an average band


@attrs.frozen
class TreeConfig:
    options: TreeOptions
    algorithm: Algorithm
    criteria: Mapping[Task, Criterion]
    pruner: Pruner | None
    ranks: bool  # the goal is probability, and both the algorithm and the pruner follow it
    given: Mapping[str, Any]  # all options of the fit, with those of the criterion and the pruner
    unused_criteria: list[str]  # that plugin files offer, where the default was left in place

    @classmethod
    def of(cls, options: TreeOptions, given: Mapping[str, Any], plugins: Registry) -> Self:
        algorithm = plugins.get("algorithm", options.algorithm)
        pruner: Any = algorithm.pruner if options.prune is True else options.prune
        pruner = None if pruner in (False, "none") else plugins.get("pruner", pruner)
        ranks = bool(
            options.goal == "probability"
            and algorithm.probability_criterion
            and pruner
            and pruner.follows_goal
        )
        usual = algorithm.rate_criterion if given.get("exposure") else None
        wanted = options.criterion or usual or algorithm.criterion
        by_task: dict[Task, Any] = (
            dict(wanted) if isinstance(wanted, Mapping) else dict.fromkeys(TASKS, wanted)
        )
        if ranks and not options.criterion:
            by_task["classification"] = algorithm.probability_criterion
        criteria = {task: Criterion.of(plugins.get("criterion", choice)) for task, choice in by_task.items()}
        unchosen = options.criterion is None and options.algorithm == TreeOptions().algorithm
        unused = [each.item.name for each in plugins.entries("criterion") if each.from_file and unchosen]
        return cls(options, algorithm, criteria, pruner, ranks, given, unused)

    @property
    def option_classes(self) -> list[type]:
        """The options of every plugin that this configuration may use."""
        return [plugin.options for plugin in (*self.criteria.values(), self.pruner) if plugin]

    @property
    def columns(self) -> ColumnRoles:
        reserved: set[str] = set()
        for criterion in self.criteria.values():
            with blaming(f"Criterion {criterion.name!r} (in `reserves`)"):
                names = criterion.reserves
                names = names(pick_options(criterion.options, self.given)) if callable(names) else names
                reserved.update([names] if isinstance(names, str) else names)
        named = (*(self.options.monotone or ()), *([self.options.root] if self.options.root else ()))
        return ColumnRoles(named, reserved, any(criterion.statistics for criterion in self.criteria.values()))

    def _min_leaf(self, table: "PreparedTable") -> float:
        if self.options.min_leaf is not None:
            return self.options.min_leaf
        usual = (self.algorithm.pruned_min_leaf if self.pruner else None) or self.algorithm.min_leaf
        if self.ranks and self.options.max_leaves and len(table.target.classes) == 2:
            return max(usual, min(_BAND_ROWS, _BAND_SHARE * table.n_rows / self.options.max_leaves))
        return usual

    @property
    def tasks(self) -> tuple[Task, ...]:
        suited = (task for task, criterion in self.criteria.items() if task in criterion.tasks)
        return tuple(task for task in suited if not self.pruner or task in self.pruner.tasks)

    def scorer(self, table: "PreparedTable") -> BoundCriterion:
        if self.unused_criteria:
            log.warning(
                "The criterion is the default one. To use a plugin's, set criterion to %s.",
                listed(self.unused_criteria),
            )
        criterion = self._criterion(table.target.task, table.options.target)
        scorer = table.scorer(criterion, pick_options(criterion.options, self.given), self._min_leaf(table))
        if not (self.ranks and scorer.setup.classes) or criterion.loss:
            return scorer
        mean_row = table.slot_weights() / table.n_rows
        weights = scorer.setup.class_weights
        return attrs.evolve(scorer, prior=_PRIOR_ROWS * mean_row * (1 if weights is None else weights))

    def _criterion(self, task: Task, target: str) -> Criterion:
        """The criterion for the task, after checking that it and the pruner suit it."""
        criterion = self.criteria.get(task) or next(iter(self.criteria.values()))
        for kind, plugin in (("criterion", criterion), ("pruner", self.pruner)):
            if plugin and task not in plugin.tasks:
                raise RulekitError(
                    f"The {kind} {plugin.name!r} is for {plugin.tasks[0]}, but {target!r} is taken as a "
                    f"{task} target. Choose another algorithm or {kind}, or set the task."
                )
        return criterion

    def method(self, criterion: Criterion) -> str:
        """The configuration in a few words."""
        words = [self.algorithm.name, *([criterion.name] if self.options.criterion else [])]
        words += self.criterion_settings(criterion)
        if self.options.prune is not True and (self.pruner or self.algorithm.pruner):
            words.append(f"{self.pruner.name} pruning" if self.pruner else "unpruned")
        return ", ".join(words)

    def criterion_settings(self, criterion: Criterion) -> list[str]:
        """`name=value` for each of the criterion's options that the user set."""
        chosen: object = pick_options(criterion.options, self.given)
        names = [name for name in option_fields(criterion.options) if name in self.given]
        return [f"{name}={getattr(chosen, name)!r}" for name in names]

    def params(self, mappers: BinMappers, scorer: BoundCriterion, workers: Workers) -> GrowthParams:
        options, algorithm, shape = self.options, self.algorithm, self._shape(scorer.criterion)
        # Chance is measured on the target, which says little of a criterion's own statistics.
        guards_sets = self.pruner is not None and shape == "binary" and not scorer.statistics
        return GrowthParams(
            mappers=mappers,
            scorer=scorer,
            workers=workers,
            shape=shape,
            small_branches=algorithm.small_branches,
            # Leaves of the criterion's own are never known to be pure, so only this stops useless splits.
            needs_gain=algorithm.needs_gain or scorer.criterion.predict is not None,
            discounts_sets=guards_sets,
            shrinks_categories=guards_sets and self.ranks and bool(scorer.setup.classes),
            max_depth=algorithm.max_depth if options.max_depth is None else options.max_depth,
            max_leaves=options.max_leaves,
            root_column=None if options.root is None else _feature_position(options.root, scorer),
        )

    def _shape(self, criterion: Criterion) -> Shape:
        shape = self.options.splits or self.algorithm.shape
        if shape not in criterion.shapes and self.options.splits:
            raise RulekitError(
                f"The criterion {criterion.name!r} scores only {criterion.shapes[0]} splits. "
                "Leave `splits` out, or choose another criterion."
            )
        return shape if shape in criterion.shapes else criterion.shapes[0]

    def directions(self, table: BinnedTable, scorer: BoundCriterion) -> Ints | None:
        if not self.options.monotone:
            return None
        if scorer.predicts_class and scorer.criterion.predict:
            raise RulekitError(
                "Monotone constraints need a number to predict, or two classes with leaves that go by their "
                "shares. Leave them out, or choose another criterion."
            )
        directions, setup = monotone_directions(self.options, table, not scorer.predicts_class), scorer.setup
        # The engine constrains the share of the last class.
        return -directions if scorer.predicts_class and setup.event != setup.classes[-1] else directions


def _feature_position(name: str, scorer: BoundCriterion) -> int:
    if name not in scorer.setup.features:
        raise unknown("feature", name, scorer.setup.features)
    return scorer.setup.features.index(name)
