"""Work out the exact split of each node on the column that won it."""

import attrs
import numpy as np

from rulekit.engine.counting import Frontier, Histograms
from rulekit.engine.draft import Cuts, ranges, starts_of
from rulekit.engine.monotone import violations
from rulekit.engine.params import GrowthParams
from rulekit.engine.search import Level, search
from rulekit.engine.shrinkage import shrunk
from rulekit.engine.totals import Floats, Ints, Splits


@attrs.frozen(eq=False)
class NodeSplits:
    nodes: Ints
    cuts: Cuts
    child_stats: Floats  # the children of each node in turn
    gains: Floats  # see BoundCriterion.gain; 1 where growth has no use for it

    def take(self, which: Ints) -> "NodeSplits":
        sizes = self.cuts.n_branches
        children = ranges(starts_of(sizes)[which], sizes[which])
        return NodeSplits(
            self.nodes[which], self.cuts.take(which), self.child_stats[children], self.gains[which]
        )


def split_nodes(
    frontier: Frontier, nodes: Ints, columns: Ints, level: Level, params: GrowthParams
) -> NodeSplits:
    """Rounding in histogram subtraction can hide that a column has no split. Its node gets a NaN gain."""
    ordered, parts = params.mappers.ordered[columns], []
    if ordered.any():
        parts.append(_thresholds(frontier, frontier.count(nodes[ordered], columns[ordered]), level, params))
    if not ordered.all():
        histograms = frontier.count(nodes[~ordered], columns[~ordered])
        parts.append(_categories(histograms, level, params))
    if len(parts) == 1:
        return parts[0]
    joined = NodeSplits(
        np.concatenate([part.nodes for part in parts]),
        Cuts.join([part.cuts for part in parts]),
        np.concatenate([part.child_stats for part in parts]),
        np.concatenate([part.gains for part in parts]),
    )
    return joined.take(joined.nodes.argsort())


def _branches(histograms: Histograms, level: Level, params: GrowthParams) -> tuple[Ints, Floats]:
    """The branch of each bin in its segment's best split, and the gain of each split."""
    branches, gains = np.zeros(len(histograms.codes), np.int64), np.full(len(histograms.nodes), np.nan)
    for won in search(histograms, level, params):
        own, taken = won.branches()
        branches[own] = taken
        gains[won.segments] = params.scorer.gain(won.splits) if params.needs_gain or params.max_leaves else 1
    return branches, gains


def _categories(histograms: Histograms, level: Level, params: GrowthParams) -> NodeSplits:
    if not params.shrinks_categories:
        return _node_splits(histograms, *_branches(histograms, level, params), params)
    branches, gains = _branches(shrunk(histograms, params.scorer), level, params)
    if params.directions is not None:  # bounds must hold for the real totals, or else those choose the sets
        stats = [histograms.sums(histograms.stats * (branches == side)[:, None]).T for side in (0, 1)]
        splits = Splits(np.array(stats), params.scorer.setup, histograms.columns)
        broken = np.isnan(gains) | violations(
            splits, params.scorer, params.directions, level.bounds[histograms.nodes]
        )
        real_branches, real_gains = _branches(histograms, level, params)
        branches = np.where(broken[histograms.segments], real_branches, branches)
        gains = np.where(broken, real_gains, gains)
    return _node_splits(histograms, branches, gains, params)


def _last_left(histograms: Histograms, branches: Ints) -> Ints:
    """The position of each segment's last bin in branch 0."""
    n_left = histograms.sums((branches == 0) & (histograms.codes > 0))
    last: Ints = histograms.starts[:-1] + histograms.has_missing + n_left - 1
    return last


def _thresholds(frontier: Frontier, histograms: Histograms, level: Level, params: GrowthParams) -> NodeSplits:
    """On a binned column, the two bins beside the cut are refined to their raw values and searched again."""
    branches, gains = _branches(histograms, level, params)
    least, greatest = params.mappers.spans(histograms.columns.repeat(histograms.sizes), histograms.codes)
    left = _last_left(histograms, branches)
    coarse = np.flatnonzero(~params.mappers.whole[histograms.columns] & (left + 1 < histograms.starts[1:]))
    if len(coarse):
        codes, pairs = histograms.codes.astype(np.int64), left[coarse]
        raw = frontier.refine(
            histograms.nodes[coarse], histograms.columns[coarse], codes[pairs], codes[pairs + 1]
        )
        histograms, least, greatest = _with_raw_values(histograms, least, greatest, pairs, raw)
        branches, gains = _branches(histograms, level, params)
        left = _last_left(histograms, branches)
    splits = _node_splits(histograms, branches, gains, params)
    is_gap = left + 1 < histograms.starts[1:]
    low, high = np.where(is_gap, [greatest[left], least[left + is_gap]], np.inf)
    return attrs.evolve(splits, cuts=attrs.evolve(splits.cuts, low=low, high=high))


def _with_raw_values(
    histograms: Histograms, least: Floats, greatest: Floats, pairs: Ints, raw: Histograms
) -> tuple[Histograms, Floats, Floats]:
    """Replace each bin in `pairs`, and the next, by a segment of `raw`. Bins span `least` to `greatest`."""
    copies = np.ones(len(least), np.int64)
    copies[pairs], copies[pairs + 1] = raw.sizes, 0
    moved, sources = starts_of(copies), np.arange(len(copies)).repeat(copies)
    stats, least, greatest = histograms.stats.take(sources, axis=0), least[sources], greatest[sources]
    places = ranges(moved[pairs], raw.sizes)
    stats[places], least[places], greatest[places] = raw.stats, raw.codes, raw.codes
    refined = attrs.evolve(
        histograms, starts=moved[histograms.starts], codes=histograms.codes[sources], stats=stats
    )
    return refined, least, greatest


def _node_splits(histograms: Histograms, branches: Ints, gains: Floats, params: GrowthParams) -> NodeSplits:
    firsts, owners, is_value = histograms.starts[:-1], histograms.segments, histograms.codes > 0
    n_branches = np.maximum.reduceat(branches, firsts) + 1
    low = np.full(len(firsts), np.nan)
    listed = is_value & ~params.mappers.ordered[histograms.columns[0]]
    if listed.any():
        lowest = np.minimum.reduceat(np.where(is_value, branches, n_branches[owners]), firsts)
        missing_apart = lowest == np.maximum.reduceat(branches * is_value, firsts)
        low[missing_apart] = np.inf
        branches = np.where(missing_apart[owners], ~is_value, branches)
        listed &= ~missing_apart[owners]
    first_child = starts_of(n_branches)
    children = first_child[owners] + branches
    stats = np.stack(
        [np.bincount(children, stat, first_child[-1]) for stat in histograms.stats.T], 1, dtype=float
    )
    by_weight = np.lexsort((-params.scorer.totals(stats).support, np.arange(len(firsts)).repeat(n_branches)))
    heaviest = by_weight[first_child[:-1]] - first_child[:-1]
    missing = np.where(histograms.has_missing, branches[firsts], heaviest)
    cuts = Cuts(
        n_branches=n_branches,
        column=histograms.columns,
        low=low,
        high=low,
        missing=missing,
        unseen=heaviest,
        n_listed=np.bincount(owners[listed], minlength=len(firsts)),
        codes=histograms.codes[listed].astype(np.int64),
        branches=branches[listed],
    )
    return NodeSplits(histograms.nodes, cuts, stats, gains)
