"""Learn a tree from a table."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import attrs

from rulekit.advice import advise
from rulekit.backends import LargeTable, SourceOptions, open_data
from rulekit.engine.draft import DraftNode
from rulekit.engine.freezing import Freezer
from rulekit.engine.growth import Growth
from rulekit.engine.judge import blaming
from rulekit.errors import PluginError, RulekitError, log
from rulekit.fit_options import DataOptions, TreeOptions
from rulekit.model.reading import FileReading
from rulekit.model.tree import Tree
from rulekit.options import check_names, pick_options
from rulekit.preparing.declared import with_declared_categories
from rulekit.recipe import Recipe
from rulekit.registry import registry
from rulekit.tables import Data, ReadOptions, remember_reading
from rulekit.threads import workers

if TYPE_CHECKING:
    from rulekit.preparing.prepared import Prepared


def fit(data: Data, target: str, **options: Any) -> Tree:
    """Learn a decision tree that predicts `target` from the other columns.

    `data` is a Polars or pandas frame, a LazyFrame, an Arrow table, a path or a `SqlTable`. The commonest
    options are `algorithm`, `criterion`, `max_depth`, `max_leaves`, `min_leaf`, `prune`, `features` and
    `weights`; docs/options.md lists all. The options of the criterion and the pruner go here too.
    """
    return learn_tree(data, {"target": target, **options})[0]


def learn_tree(data: Data, options: Mapping[str, Any]) -> tuple[Tree, "Prepared"]:
    with start_fit(data, options) as job:
        tree = job.freezer.tree(job.run(), job.recipe.method(job.growth.criterion))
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
    recipe: Recipe
    training: "Prepared"
    growth: Growth
    freezer: Freezer
    pruner_options: Any
    default_leaves: int | None = None  # a limit on growth that the user did not set
    found: FileReading = attrs.Factory(FileReading)

    def run(self) -> DraftNode:
        """Grow, prune and finish the tree."""
        growth, pruner, algorithm = self.growth, self.recipe.pruner, self.recipe.algorithm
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
        return root if root.cut or growth.plan.root_column is None else self._forced_split()

    def _forced_split(self) -> DraftNode:
        """A split that the user asked for stays, even where it does not pay."""
        plan = attrs.evolve(self.growth.plan, max_depth=1 if self.growth.plan.max_depth != 0 else 0)
        root = Growth(self.growth.backend, plan).grow()[0].root()
        if not root.cut:
            raise RulekitError(
                f"The root cannot be split on {self.recipe.options.root!r}: it or the target has one value, "
                "or the limits allow no split. Choose another root, or loosen the limits."
            )
        return root


@contextmanager
def start_fit(data: Data, options: Mapping[str, Any]) -> Iterator[Fit]:
    """Check the options, then read and bin the table."""
    options = with_declared_categories(data, options)
    data_options = pick_options(DataOptions, options)
    recipe = Recipe.for_fit(pick_options(TreeOptions, options), registry(data_options.plugins))
    check_names(options, [DataOptions, TreeOptions, ReadOptions, SourceOptions, *recipe.option_classes])
    pruner_options = recipe.pruner and pick_options(recipe.pruner.options, options)
    where = pick_options(SourceOptions, options), pick_options(ReadOptions, options)
    with (
        open_data(data, *where, data_options.reads, data_options.target) as table,
        workers(data_options.threads) as pool,
        ExitStack() as stack,
    ):
        # Both ways import Numba.
        training: Prepared
        if isinstance(table, LargeTable):
            from rulekit.backends.profiling import loaded_if_counts, prepare_large

            table = loaded_if_counts(table, data_options, recipe)
        if isinstance(table, LargeTable):
            training = stack.enter_context(prepare_large(table, data_options, recipe, options, pool))
        else:
            from rulekit.preparing.training import prepare

            training = prepare(
                table, data_options, pool, recipe.named_columns, recipe.reserved_columns(options)
            )
        criterion = recipe.criterion(training.target.task, data_options.target)
        judge = training.judge(criterion, pick_options(criterion.options, options), recipe.min_leaf)
        plan, leaves = recipe.plan(training.axes, judge, pool), None
        if plan.max_depth is None and plan.max_leaves is None:
            leaves = training.default_leaves(pruned=recipe.pruner is not None)
            plan = attrs.evolve(plan, max_leaves=leaves)
        growth = Growth(training.backend(judge), plan, lambda: training.scheme)
        yield Fit(recipe, training, growth, training.freezer(judge), pruner_options, leaves, table.found)
