"""Show why a tree split a node as it did."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError, counted
from rulekit.base.keywords import with_keywords
from rulekit.base.options import option, split_options
from rulekit.base.threads import need_polars_threads
from rulekit.engine import monotone
from rulekit.engine.counting import Frontier, Sample
from rulekit.engine.draft import Cuts, DraftNode
from rulekit.engine.thresholds import with_thresholds
from rulekit.learners.fitting import FitJob
from rulekit.learners.trees.learning import TREE, TreeFit
from rulekit.model.splits import CategorySplit, Split
from rulekit.model.tree import Tree
from rulekit.ruletext import describe, describe_all
from rulekit.ruletext.layout import aligned, cell, even_cells
from rulekit.tables import Data
from rulekit.workflows import signatures

if TYPE_CHECKING:
    from rulekit.engine.search import Level


@attrs.frozen
class ExplainOptions:
    node: int = option(
        0, help="The node, counted depth first from the root.", validator=attrs.validators.ge(0)
    )
    rule: int | None = option(None, help="Or the leaf with this rule id.")

    def __attrs_post_init__(self) -> None:
        if self.node and self.rule is not None:
            raise RulekitError("Both `node` and `rule` say which node to explain. Give only one.")


@attrs.frozen(eq=False, repr=False)
class Explanation:
    tree: Tree
    node: int  # a position in `tree.nodes`
    criterion: str
    # A row for each column, the best first: `column`, `score`, the criterion's terms, and `split`. The score
    # is null for a column that has no split here, or that the criterion ruled out.
    columns: pl.DataFrame

    def __repr__(self) -> str:
        tree, node = self.tree, self.tree.nodes[self.node]
        where = describe_all(tree.paths[self.node], tree.inputs) if self.node else "the root"
        lines = [
            f"Node {self.node} ({counted(node.outcome.support or 0, 'row')}): {where}",
            f"Scored by {self.criterion}; higher is better.\n",
            self._table() + "\n",
        ]
        if not node.split:
            return "\n".join([*lines, f"The tree stops here, with rule {tree.leaf_ids[self.node]}."])
        branches = zip(node.children, node.split.conditions(), strict=True)
        column = tree.inputs[node.split.column]
        below = (f"  node {child}: {describe(condition, column)}" for child, condition in branches)
        return "\n".join([*lines, "The tree splits it into:", *below, *self._caveat(column.name)])

    def _table(self) -> str:
        numeric = [dtype.is_numeric() for dtype in self.columns.dtypes]
        columns = [
            [cell(series.name), *(even_cells(series.to_list()) if is_number else map(cell, series))]
            for series, is_number in zip(self.columns, numeric, strict=True)
        ]
        return aligned(list(zip(*columns, strict=True)), numeric)

    def _caveat(self, chosen: str) -> list[str]:
        scores = dict(self.columns.select("column", pl.col("score").fill_null(-np.inf)).iter_rows())
        if np.isclose(scores[chosen], max(scores.values()), rtol=1e-9, atol=1e-14):
            return []
        return [
            "That is not the best column above: `root` forced it, or the pruner had it chosen on other rows."
        ]


@with_keywords(signatures.explain)
def explain(data: Data, target: str, **options: Any) -> Explanation:
    """Fit a tree as `fit` would, and show every column's best split and score at one `node` or `rule`."""
    need_polars_threads("explain")
    wanted, options = split_options(ExplainOptions, options)
    fitting = FitJob.of({"target": target, **options, "learner": TREE}, data)
    with fitting.opened(data) as table, fitting.binned(table) as binned:
        job = TreeFit.of(binned, fitting.configuration.settings)
        root, criterion = job.run(), job.growth.criterion
        tree = job.tree(root)
        position = _position(tree, wanted)
        columns = _column_scores(job, *_descend(job, root, tree, position))
    return Explanation(tree, position, criterion.name, columns)


def _position(tree: Tree, wanted: ExplainOptions) -> int:
    if wanted.rule is None:
        if wanted.node >= len(tree.nodes):
            raise RulekitError(f"There is no node {wanted.node}. Choose from 0 to {len(tree.nodes) - 1}.")
        return wanted.node
    if wanted.rule not in tree.outcomes:
        raise RulekitError(f"There is no rule {wanted.rule}. Choose from 1 to {tree.n_rules}.")
    return list(tree.leaf_ids)[wanted.rule - 1]


def _descend(job: TreeFit, draft: DraftNode, tree: Tree, wanted: int) -> tuple[Frontier, Level]:
    """Send the rows down the tree, keeping those on the way to the wanted."""
    from rulekit.engine.search import Level  # which imports Numba

    params, scorer = job.growth.params, job.growth.params.scorer
    frontier, _ = job.growth.backend.start([Sample()])
    position, depth, bounds = 0, 0, monotone.unbounded(1)
    while position != wanted:
        children = np.array(tree.nodes[position].children)
        branch = int(children.searchsorted(wanted, "right")) - 1
        cuts, taken = with_thresholds(Cuts.of(draft), params.mappers), children == children[branch]
        if params.directions is not None:
            levels = scorer.level(scorer.totals(np.array([child.stats for child in draft.children])))
            bounds = monotone.child_bounds(cuts, levels, params.directions, bounds)[taken]
        frontier = frontier.split(np.zeros(1, np.int64), cuts, taken)
        draft, position, depth = draft.children[branch], int(children[branch]), depth + 1
    return frontier, Level(depth, scorer.tie_floor(scorer.totals(draft.stats[None])), bounds)


def _column_scores(job: TreeFit, frontier: Frontier, level: Level) -> pl.DataFrame:
    from rulekit.engine.column_scores import score_columns  # which import Numba
    from rulekit.engine.splitter import split_nodes

    params = job.growth.params
    scores, terms = score_columns(frontier, level, params, with_terms=True)
    described: list[str | None] = [None] * len(params.mappers)
    for column in np.flatnonzero(scores[0] > -np.inf).tolist():
        cuts = split_nodes(frontier, np.zeros(1, np.int64), np.array([column]), level, params).cuts
        described[column] = _in_words(job, column, job.builder.splits(list(cuts))[0])
    screened = params.scorer.screen(scores, terms)[0]
    own = {
        "column": list(params.scorer.setup.features),
        "score": np.where(screened > -np.inf, screened, np.nan),
    }
    named = {f"{name}_term" if name in (*own, "split") else name: term[0] for name, term in terms.items()}
    frame = pl.DataFrame({**own, **named, "split": pl.Series(described, dtype=pl.String)}, nan_to_null=True)
    return frame.sort("score", descending=True, nulls_last=True, maintain_order=True)


def _in_words(job: TreeFit, column: int, split: Split) -> str:
    if isinstance(split, CategorySplit) and split.n_branches > 2:
        return f"{split.n_branches} branches"
    sides = (
        describe(condition, job.growth.params.mappers[column].column) for condition in split.conditions()
    )
    return min(sides, key=len)
