"""Grow trees a level at a time. Several trees share each pass, as the folds of a cross-validation do."""

from collections.abc import Sequence

import numpy as np

from rulekit.base.errors import counted, progress
from rulekit.engine import monotone
from rulekit.engine.best_first import chosen_splits
from rulekit.engine.column_scores import best_columns
from rulekit.engine.counting import Backend, Frontier, Sample
from rulekit.engine.draft import Cuts, Draft
from rulekit.engine.params import GrowthParams
from rulekit.engine.search import Level
from rulekit.engine.splitter import NodeSplits, split_nodes
from rulekit.engine.totals import Floats, Ints, Mask


class _Forest:
    """The nodes made so far, level by level."""

    def __init__(self, root_stats: Floats) -> None:
        self.n_roots = len(root_stats)
        self.stats, self.cuts = [root_stats], list[Cuts]()
        self.trees, self.n_branches = np.arange(self.n_roots), np.zeros(self.n_roots, np.int64)
        self.priorities, self.path_minima = np.zeros(self.n_roots), np.full(self.n_roots, np.inf)

    def add(self, nodes: Ints, splits: NodeSplits, priorities: Floats) -> Ints:
        """Split nodes of the last level, and return their children."""
        count, sizes = len(self.trees), splits.cuts.n_branches
        self.stats.append(splits.child_stats)
        self.cuts.append(splits.cuts)
        self.n_branches[nodes], self.priorities[nodes] = sizes, priorities
        self.path_minima[nodes] = np.minimum(self.path_minima[nodes], priorities)
        parents = nodes.repeat(sizes)
        self.trees = np.append(self.trees, self.trees[parents])
        self.path_minima = np.append(self.path_minima, self.path_minima[parents])
        self.n_branches = np.append(self.n_branches, np.zeros_like(parents))
        self.priorities = np.append(self.priorities, np.zeros(len(parents)))
        return np.arange(count, len(self.trees))

    def chosen(self, max_leaves: int) -> Mask:
        chosen = self.n_branches > 0
        if len(chosen) > max_leaves:
            for own in self._members():
                fields = self.n_branches[own], self.priorities[own], self.path_minima[own]
                chosen[own] = chosen_splits(*fields, max_leaves)
        return chosen

    def drafts(self, max_leaves: int | None) -> list[Draft]:
        stats, members = np.concatenate(self.stats), self._members()
        cuts, places = Cuts.join([Cuts.leaves(1), *self.cuts]), np.zeros(len(stats), np.int64)
        places[self.n_branches > 0] = np.arange(1, len(cuts.column))
        drafts = [Draft(stats[own], cuts.take(places[own])) for own in members]
        if max_leaves and len(stats) > max_leaves:
            chosen = self.chosen(max_leaves)
            return [draft.cut_back(~chosen[own]) for draft, own in zip(drafts, members, strict=True)]
        return drafts

    def _members(self) -> list[Ints]:
        return [np.flatnonzero(self.trees == tree) for tree in range(self.n_roots)]


def grow(backend: Backend, samples: Sequence[Sample], params: GrowthParams) -> list[Draft]:
    """One tree for each sample."""
    scorer = params.scorer
    frontier, stats = backend.start(samples)
    forest, nodes, bounds = _Forest(stats), np.arange(len(stats)), monotone.unbounded(len(stats))
    can_split, depth = _can_split(stats, 0, params), 0
    while can_split.any():
        progress.info("Growing depth %d: %s", depth + 1, counted(len(nodes), "node"))
        level = Level(depth, scorer.tie_floor(scorer.totals(stats)), bounds)
        splits = _split_level(frontier, can_split, level, params)
        if splits is None:
            break
        parents, cuts, depth = splits.nodes, splits.cuts, depth + 1
        children = forest.add(nodes[parents], splits, splits.gains * scorer.totals(stats[parents]).weights)
        growing = _can_split(splits.child_stats, depth, params)
        if params.max_leaves:
            growing &= forest.chosen(params.max_leaves)[nodes[parents]].repeat(cuts.n_branches)
        if not growing.any():
            break
        if params.directions is not None:
            levels = scorer.level(scorer.totals(splits.child_stats))
            bounds = monotone.child_bounds(cuts, levels, params.directions, bounds[parents])[growing]
        frontier = frontier.split(parents, cuts, growing)
        nodes, stats, can_split = children[growing], splits.child_stats[growing], growing[growing]
    return forest.drafts(params.max_leaves)


def _split_level(
    frontier: Frontier, can_split: Mask, level: Level, params: GrowthParams
) -> NodeSplits | None:
    nodes, columns = best_columns(frontier, level, params)
    nodes, columns = nodes[can_split[nodes]], columns[can_split[nodes]]
    if not len(nodes):
        return None
    splits = split_nodes(frontier, nodes, columns, level, params)
    needs_gain = params.needs_gain and (level.depth or params.root_column is None)
    kept = splits.gains > 0 if needs_gain else splits.gains >= 0
    splits = splits if kept.all() else splits.take(np.flatnonzero(kept))
    return splits if len(splits.nodes) else None


def _can_split(stats: Floats, depth: int, params: GrowthParams) -> Mask:
    totals = params.scorer.totals(stats)
    within_limits = depth != params.max_depth and params.max_leaves != 1
    heavy = totals.support >= 2 * params.scorer.least_support
    if params.least_loss:
        heavy &= params.scorer.loss(totals, totals) > params.least_loss
    return heavy & ~params.scorer.is_pure(totals) & within_limits
