"""Work out the exact split of each node on the column that won it."""

from typing import Any

import attrs
import numpy as np

from rulekit.engine.counting import Frontier, Histograms
from rulekit.engine.draft import Cuts, ranges, starts_of
from rulekit.engine.params import GrowthParams
from rulekit.engine.search import Level, search
from rulekit.engine.totals import Floats, Ints


@attrs.frozen(eq=False)
class Decisions:
    nodes: Ints
    cuts: Cuts
    child_stats: Floats  # the children of each node in turn
    gains: Floats  # see Judge.gain; 1 where the plan has no use for it

    def take(self, which: Ints) -> "Decisions":
        sizes = self.cuts.n_branches
        children = ranges(starts_of(sizes)[which], sizes[which])
        return Decisions(
            self.nodes[which], self.cuts.take(which), self.child_stats[children], self.gains[which]
        )


def decide(frontier: Frontier, nodes: Ints, columns: Ints, level: Level, params: GrowthParams) -> Decisions:
    """A node whose column turns out to have no split, as rounding in a survey may hide, gets a NaN gain."""
    ordered, parts = params.mappers.ordered[columns], []
    if ordered.any():
        parts.append(_thresholds(frontier, frontier.count(nodes[ordered], columns[ordered]), level, params))
    if not ordered.all():
        histograms = frontier.count(nodes[~ordered], columns[~ordered])
        parts.append(_decisions(histograms, *_branches(histograms, level, params), params))
    if len(parts) == 1:
        return parts[0]
    joined = Decisions(
        np.concatenate([part.nodes for part in parts]),
        Cuts.join([part.cuts for part in parts]),
        np.concatenate([part.child_stats for part in parts]),
        np.concatenate([part.gains for part in parts]),
    )
    return joined.take(joined.nodes.argsort())


def _branches(histograms: Histograms, level: Level, params: GrowthParams) -> tuple[Ints, Floats]:
    """The branch of each cell in its segment's best split, and the gain of each split."""
    branches, gains = np.zeros(len(histograms.codes), np.int64), np.full(len(histograms.nodes), np.nan)
    for won in search(histograms, level, params):
        own, taken = won.branches()
        branches[own] = taken
        gains[won.segments] = params.scorer.gain(won.splits) if params.needs_gain or params.max_leaves else 1
    return branches, gains


def _last_left(histograms: Histograms, branches: Ints) -> Ints:
    is_left = (branches == 0) & (histograms.codes > 0)
    last: Ints = (
        histograms.starts[:-1]
        + histograms.has_missing
        + np.add.reduceat(is_left.astype(np.int64), histograms.starts[:-1])
        - 1
    )
    return last


def _thresholds(frontier: Frontier, histograms: Histograms, level: Level, params: GrowthParams) -> Decisions:
    """On a binned column, the two bins beside the cut are opened into their raw values and searched again."""
    branches, gains = _branches(histograms, level, params)
    least, greatest = params.mappers.spans(histograms.columns.repeat(histograms.sizes), histograms.codes)
    left = _last_left(histograms, branches)
    coarse = np.flatnonzero(~params.mappers.whole[histograms.columns] & (left + 1 < histograms.starts[1:]))
    if len(coarse):
        window = left[coarse]
        first, last = histograms.codes[window].astype(np.int64), histograms.codes[window + 1].astype(np.int64)
        if fine := frontier.refine(histograms.nodes[coarse], histograms.columns[coarse], first, last):
            copies = np.ones(len(branches), np.int64)
            copies[window], copies[window + 1] = fine.sizes, 0
            moved, sources = starts_of(copies), np.arange(len(copies)).repeat(copies)
            opened = ranges(moved[window], fine.sizes)
            stats, least, greatest = histograms.stats.take(sources, axis=0), least[sources], greatest[sources]
            stats[opened], least[opened], greatest[opened] = fine.stats, fine.codes, fine.codes
            histograms = Histograms(
                histograms.nodes,
                histograms.columns,
                moved[histograms.starts],
                histograms.codes[sources],
                stats,
            )
            branches, gains = _branches(histograms, level, params)
            left = _last_left(histograms, branches)
    decisions = _decisions(histograms, branches, gains, params)
    is_gap = left + 1 < histograms.starts[1:]
    low, high = np.where(is_gap, [greatest[left], least[left + is_gap]], np.inf)
    return attrs.evolve(decisions, cuts=attrs.evolve(decisions.cuts, low=low, high=high))


def _decisions(histograms: Histograms, branches: Ints, gains: Floats, params: GrowthParams) -> Decisions:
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
    stats: Any = np.column_stack(
        [np.bincount(children, stat, first_child[-1]) for stat in histograms.stats.T]
    )
    by_weight = np.lexsort((-params.scorer.totals(stats).support, np.arange(len(firsts)).repeat(n_branches)))
    heaviest = by_weight[first_child[:-1]] - first_child[:-1]
    missing = np.where(histograms.has_missing, branches[firsts], heaviest)
    n_listed, codes = (
        np.bincount(owners[listed], minlength=len(firsts)),
        histograms.codes[listed].astype(np.int64),
    )
    cuts = Cuts(
        n_branches, histograms.columns, low, low, missing, heaviest, n_listed, codes, branches[listed]
    )
    return Decisions(histograms.nodes, cuts, stats, gains)
