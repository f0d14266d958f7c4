"""List the candidate splits of counted cells: thresholds, category subsets and multiway."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.counting import Histograms
from rulekit.engine.draft import order_within, ranges, starts_of
from rulekit.engine.histogram_kernels import list_cuts
from rulekit.engine.totals import Floats, Ints, Totals, divide

_ALL_SUBSETS = 8  # up to this many categories, every subset is tried where no ordering is sure to be best
_ORDERINGS = 4  # beyond that: one ordering for each of the node's heaviest classes
_HOMES_FOR_MISSING = 16  # the heaviest branches of a multiway split that missing rows are tried in


@attrs.frozen(eq=False)
class Batch:
    """Candidates of some segments; those of `segments[i]` are `offsets[i]` to `offsets[i + 1]`."""

    stats: Floats  # (branch, statistic, candidate)
    segments: Ints
    offsets: Ints
    # Given positions in `segments` and the winner of each: their cells, and the branch of each cell.
    divide: Callable[[Ints, Ints], tuple[Ints, Ints]]


def thresholds(histograms: Histograms, scorer: BoundCriterion) -> Iterator[Batch]:
    yield _cuts(histograms, np.arange(len(histograms.nodes)), None, scorer)


def subsets(histograms: Histograms, scorer: BoundCriterion) -> Iterator[Batch]:
    """Two sets of categories. For two classes or a mean, the best is a cut through one ordering."""
    setup, sizes = scorer.setup, histograms.sizes
    by_order = sizes > 1
    if setup.n_slots > 2 or setup.extras:
        by_order = sizes > _ALL_SUBSETS
        for size in np.unique(sizes[(sizes > 1) & ~by_order]).tolist():
            yield from _all_subsets(histograms, np.flatnonzero(sizes == size), size, scorer)
    segments = np.flatnonzero(by_order)
    if len(segments):
        own = ranges(histograms.starts[segments], sizes[segments])
        owners, is_value = segments.repeat(sizes[segments]), histograms.codes[own] > 0
        for keys in _orderings(scorer.totals(histograms.stats[own]), sizes[segments], scorer):
            yield _cuts(
                histograms, segments, own[order_within(owners, np.where(is_value, keys, -np.inf))], scorer
            )


def multiway(histograms: Histograms, scorer: BoundCriterion, small_branches: bool) -> Iterator[Batch]:
    """One branch a category. Those too light for a leaf go with the heaviest, as unseen ones will."""
    weights, owners, firsts = (
        scorer.totals(histograms.stats).support,
        histograms.segments,
        histograms.starts[:-1],
    )
    is_value, least = histograms.codes > 0, _least(scorer)
    by_weight = np.lexsort((-weights * is_value, owners))
    alone = is_value & (small_branches | (weights >= least))
    n_alone = np.add.reduceat(alone.astype(np.int64), firsts)
    branches = alone.cumsum() - 1 - starts_of(n_alone)[owners]
    branches = np.where(alone, branches, branches[by_weight[firsts]][owners])
    lone = np.flatnonzero((n_alone < 2) & histograms.has_missing)
    if len(lone):  # with one category left, the missing rows can still be set apart
        ones = np.ones_like(lone)
        yield _multiway_batch(histograms, lone, np.zeros_like(branches), ones, ones, 2, scorer)
    # Padding to a power of two keeps the number of batches small.
    widths = np.where(n_alone > 1, 1 << np.ceil(np.log2(n_alone.clip(1))).astype(np.int64), 0)
    for width in np.unique(widths[widths > 0]).tolist():
        segments = np.flatnonzero(widths == width)
        tries = np.where(histograms.has_missing[segments], n_alone[segments].clip(max=_HOMES_FOR_MISSING), 1)
        homes = branches[by_weight[ranges(firsts[segments], tries)]]
        yield _multiway_batch(histograms, segments, branches, tries, homes, width, scorer)


def _least(scorer: BoundCriterion) -> float:
    """The least weight of a leaf, with room for rounding in sums of weights."""
    return max(scorer.setup.min_leaf * (1 - 1e-9), 1e-300)


def _orderings(totals: Totals, sizes: Ints, scorer: BoundCriterion) -> Iterator[Floats]:
    if scorer.setup.n_slots <= 2:
        yield scorer.level(totals)
    else:
        shares, each = divide(totals.counts, totals.weights), np.arange(totals.stats.shape[-1])
        in_node = np.add.reduceat(totals.counts, starts_of(sizes)[:-1], axis=1)
        for classes in (-in_node).argsort(axis=0, kind="stable")[:_ORDERINGS]:
            yield shares[classes.repeat(sizes), each]
    for extra in totals.extra.values():
        yield divide(extra, totals.support)


def _cuts(histograms: Histograms, segments: Ints, order: Ints | None, scorer: BoundCriterion) -> Batch:
    """Cuts through each segment's cells: in their own order, or with all of them listed in `order`."""
    sizes, has_missing = histograms.sizes[segments], histograms.has_missing[segments]
    starts, stats = (
        (histograms.starts, histograms.stats)
        if order is None
        else (starts_of(sizes), histograms.stats[order])
    )
    room = len(stats) + int(sizes[has_missing].sum())
    offsets, places = np.empty(len(segments) + 1, np.int64), np.empty(room, np.int64)
    out = np.empty((2, stats.shape[1], room))
    list_cuts(stats, starts, has_missing, scorer.setup.n_slots, _least(scorer), offsets, places, out)

    def divide(which: Ints, winners: Ints) -> tuple[Ints, Ints]:
        positions = ranges(starts[which], sizes[which])
        own = positions if order is None else order[positions]
        last_left, missing_branch = np.divmod(places[winners].repeat(sizes[which]), 2)
        return own, np.where(histograms.codes[own] == 0, missing_branch, positions > last_left)

    return Batch(out[:, :, : offsets[-1]], segments, offsets, divide)


def _all_subsets(
    histograms: Histograms, segments: Ints, size: int, scorer: BoundCriterion
) -> Iterator[Batch]:
    """The first cell stays in branch 0; bit j of a candidate's number sends cell j + 1 to branch 1."""
    n_subsets = 2 ** (size - 1)
    step = max(1, 100_000 // (n_subsets * scorer.setup.n_stats))
    for first in range(0, len(segments), step):
        own = segments[first : first + step]
        members = histograms.starts[own][:, None] + np.arange(size)
        parts = histograms.stats[members].transpose(1, 2, 0)[..., None]  # (cell, statistic, segment, 1)
        sums = np.zeros((*parts.shape[1:3], n_subsets))
        for bit, part in enumerate(parts[1:]):
            np.add(sums[..., : 2**bit], part, out=sums[..., 2**bit : 2 ** (bit + 1)])
        stats = np.stack([sums[..., ::-1] + parts[0], sums]).reshape(2, len(sums), -1)

        def divide(which: Ints, winners: Ints, members: Ints = members) -> tuple[Ints, Ints]:
            numbers = (winners % n_subsets)[:, None] * 2
            return members[which].ravel(), (numbers >> np.arange(size) & 1).ravel()

        yield _heavy_enough(Batch(stats, own, np.arange(len(own) + 1) * n_subsets, divide), scorer)


def _multiway_batch(
    histograms: Histograms,
    segments: Ints,
    branches: Ints,
    tries: Ints,
    homes: Ints,
    width: int,
    scorer: BoundCriterion,
) -> Batch:
    """Each segment has `tries` candidates, which differ in the home of its missing cell."""
    sizes = histograms.sizes[segments]

    def divide(which: Ints, winners: Ints) -> tuple[Ints, Ints]:
        own = ranges(histograms.starts[segments[which]], sizes[which])
        return own, np.where(histograms.codes[own] == 0, homes[winners].repeat(sizes[which]), branches[own])

    owners, every = np.arange(len(segments)).repeat(tries), np.arange(len(homes))
    own, taken = divide(owners, every)
    places = taken * len(homes) + every.repeat(sizes[owners])
    totals = [
        np.bincount(places, stat[own], width * len(homes)).reshape(width, -1) for stat in histograms.stats.T
    ]
    return _heavy_enough(Batch(np.stack(totals, axis=1), segments, starts_of(tries), divide), scorer)


def _heavy_enough(batch: Batch, scorer: BoundCriterion) -> Batch:
    """Keep the candidates in which two branches have the least weight of a leaf."""
    support = Totals(batch.stats, scorer.setup).support
    kept = np.flatnonzero((support >= _least(scorer)).sum(axis=0) >= 2)
    return Batch(
        batch.stats.take(kept, axis=2),
        batch.segments,
        kept.searchsorted(batch.offsets),
        lambda which, winners: batch.divide(which, kept[winners]),
    )
