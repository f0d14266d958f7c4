"""Learn a tree from a table."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import attrs

from rulekit.backends import LargeTable, SourceOptions, open_data
from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.backends.preparing.options import DataOptions, TreeOptions
from rulekit.base.errors import PluginError, RulekitError, log
from rulekit.base.options import check_names, pick_options
from rulekit.base.registry import registry
from rulekit.base.threads import workers
from rulekit.engine.bound_criterion import blaming
from rulekit.engine.draft import DraftNode
from rulekit.engine.growth import Growth
from rulekit.engine.model_builder import ModelBuilder
from rulekit.learners.advice import advise
from rulekit.learners.trees.config import TreeConfig
from rulekit.model.reading import FileReading
from rulekit.model.tree import Tree
from rulekit.tables import Data, ReadOptions, remember_reading

if TYPE_CHECKING:
    from rulekit.backends.preparing.prepared import PreparedTable


def fit(data: Data, target: str, **options: Any) -> Tree:
    """Learn a decision tree that predicts `target` from the other columns.

    `data` is a Polars or pandas frame, a LazyFrame, an Arrow table, a path or a `SqlTable`. The commonest
    options are `algorithm`, `criterion`, `max_depth`, `max_leaves`, `min_leaf`, `prune`, `features` and
    `weights`; docs/options.md lists all. The options of the criterion and the pruner go here too.
    """
    return learn_tree(data, {"target": target, **options})[0]


def learn_tree(data: Data, options: Mapping[str, Any]) -> tuple[Tree, "PreparedTable"]:
    with start_fit(data, options) as job:
        tree = job.builder.tree(job.run(), job.config.method(job.growth.criterion))
    tree = remember_reading(tree, pick_options(ReadOptions, options), job.found)
    # Pruning that kept most of the leaves would probably have kept more.
    if job.default_leaves and tree.n_rules > job.default_leaves * 3 // 4:
        log.warning(
            "Growth is limited to %s leaves by default, since the table is not in memory. "
            "For a larger tree, set max_leaves or max_depth.",
            f"{job.default_leaves:,}",
        )
    advise(tree)
    return tree, job.training


@attrs.frozen
class Fit:
    config: TreeConfig
    training: "PreparedTable"
    growth: Growth
    builder: ModelBuilder
    pruner_options: Any
    default_leaves: int | None = None  # a limit on growth that the user did not set
    found: FileReading = attrs.Factory(FileReading)

    def run(self) -> DraftNode:
        """Grow, prune and finish the tree."""
        growth, pruner, algorithm = self.growth, self.config.pruner, self.config.algorithm
        if pruner:
            with blaming(f"Pruner {pruner.name!r}"):
                root = pruner.prune(growth, self.pruner_options)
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


@contextmanager
def start_fit(data: Data, options: Mapping[str, Any]) -> Iterator[Fit]:
    """Check the options, then read and bin the table."""
    options = with_declared_categories(data, options)
    data_options = pick_options(DataOptions, options)
    config = TreeConfig.for_fit(pick_options(TreeOptions, options), registry(data_options.plugins))
    check_names(options, [DataOptions, TreeOptions, ReadOptions, SourceOptions, *config.option_classes])
    pruner_options = config.pruner and pick_options(config.pruner.options, options)
    where = pick_options(SourceOptions, options), pick_options(ReadOptions, options)
    with (
        open_data(data, *where, data_options.reads, data_options.target) as table,
        workers(data_options.threads) as pool,
        ExitStack() as stack,
    ):
        # Both ways import Numba.
        training: PreparedTable
        if isinstance(table, LargeTable):
            from rulekit.backends.profiling import loaded_if_counts, prepare_large

            table = loaded_if_counts(table, data_options, config)
        if isinstance(table, LargeTable):
            training = stack.enter_context(prepare_large(table, data_options, config, options, pool))
        else:
            from rulekit.backends.preparing.training import prepare

            training = prepare(
                table, data_options, pool, config.named_columns, config.reserved_columns(options)
            )
        criterion = config.criterion(training.target.task, data_options.target)
        scorer = training.scorer(criterion, pick_options(criterion.options, options), config.min_leaf)
        params, leaves = config.params(training.mappers, scorer, pool), None
        if params.max_depth is None and params.max_leaves is None:
            leaves = training.default_leaves(pruned=config.pruner is not None)
            params = attrs.evolve(params, max_leaves=leaves)
        growth = Growth(training.backend(scorer), params, lambda: training.scheme)
        yield Fit(config, training, growth, training.builder(scorer), pruner_options, leaves, table.found)
