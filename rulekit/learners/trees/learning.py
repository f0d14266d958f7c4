"""The tree as a learner."""

import functools
from collections.abc import Mapping
from typing import Any, Self

import attrs

from rulekit.backends import LargeTable
from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import PluginError, RulekitError, blaming, log
from rulekit.base.options import pick_options
from rulekit.base.registry import Registry
from rulekit.engine.draft import DraftNode
from rulekit.engine.growth import Growth
from rulekit.engine.model_builder import ModelBuilder
from rulekit.learners.advice import advise
from rulekit.learners.binned import BinnedTable
from rulekit.learners.learner import Configuration, Learner
from rulekit.learners.trees.config import TreeConfig
from rulekit.learners.trees.options import TreeOptions
from rulekit.model.tree import Tree

_MOST_LEAVES = 500  # more are no set of rules that anyone could review


@attrs.frozen
class TreeFit:
    config: TreeConfig
    growth: Growth
    builder: ModelBuilder
    default_leaves: int | None  # a limit on growth that the user did not set

    @classmethod
    def of(cls, table: BinnedTable, config: TreeConfig) -> Self:
        prepared, leaves = table.prepared, None
        scorer = config.scorer(prepared)
        params = config.params(prepared.mappers, scorer, prepared.workers)
        params = attrs.evolve(params, directions=config.directions(table, scorer))
        if params.max_depth is None and params.max_leaves is None:
            leaves = _MOST_LEAVES if config.ranks else prepared.default_leaves(config.pruner is not None)
            params = attrs.evolve(params, max_leaves=leaves)
        wanted = config.options.max_leaves if config.ranks else None
        growth = Growth(prepared.backend(scorer), params, lambda: prepared.scheme, wanted)
        return cls(config, growth, prepared.builder(scorer), leaves)

    def tree(self, root: DraftNode) -> Tree:
        return self.builder.tree(root, self.config.method(self.growth.criterion))

    def run(self) -> DraftNode:
        """Grow, prune and finish the tree."""
        growth, pruner, algorithm = self.growth, self.config.pruner, self.config.algorithm
        if pruner:
            with blaming(f"Pruner {pruner.name!r}"):
                root = pruner.prune(growth, pick_options(pruner.options, self.config.given))
            if not isinstance(root, DraftNode):
                raise PluginError(f"Pruner {pruner.name!r} must return a DraftNode, such as `draft.root()`.")
        else:
            root = growth.grow()[0].root()
        if algorithm.finish:
            with blaming(f"Algorithm {algorithm.name!r}"):
                algorithm.finish(root, growth)
        return root if root.cut or growth.params.root_column is None else self._forced_split()

    def _forced_split(self) -> DraftNode:
        """A split that the user asked for stays, even where it does not pay."""
        params = attrs.evolve(self.growth.params, max_depth=1 if self.growth.params.max_depth != 0 else 0)
        root = Growth(self.growth.backend, params).grow()[0].root()
        if not root.cut:
            raise RulekitError(
                f"The root cannot be split on {self.config.options.root!r}: it or the target has one value, "
                "or the limits allow no split. Choose another root, or loosen the limits."
            )
        return root


def _configure(options: TreeOptions, given: Mapping[str, Any], plugins: Registry) -> Configuration:
    config = TreeConfig.of(options, given, plugins)
    if config.pruner:
        pick_options(config.pruner.options, given)  # so that a bad one is refused before the table is read

    def check_large(table: LargeTable, shared: DataOptions) -> None:
        from rulekit.learners.trees import large  # which imports Numba

        large.check_large(config, table, shared)

    return Configuration(
        settings=config,
        tasks=config.tasks,
        option_classes=config.option_classes,
        columns=config.columns,
        check_large=check_large,
        advise=functools.partial(advise, ranks=config.ranks),
    )


def _fit(table: BinnedTable, config: TreeConfig) -> Tree:
    """A decision tree, by any algorithm, criterion and pruner."""
    job = TreeFit.of(table, config)
    tree = job.tree(job.run())
    # Pruning that kept most of the leaves would probably have kept more.
    if job.default_leaves and tree.n_rules > job.default_leaves * 3 // 4:
        log.warning(
            "Growth is limited to %s leaves by default%s. For a larger tree, set max_leaves or max_depth.",
            f"{job.default_leaves:,}",
            "" if config.ranks else ", since the table is not in memory",
        )
    return tree


TREE = Learner("tree", _fit, options=TreeOptions, configure=_configure, on_totals=True)
