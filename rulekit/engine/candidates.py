"""List the candidate splits of histograms: thresholds, category subsets and multiway."""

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
_SUBSET_TOTALS = 100_000  # the totals of subsets that are listed at a time, to stay in the cache
_BRANCHES_FOR_MISSING = 16  # the heaviest branches of a multiway split that missing rows are tried in


@attrs.frozen(eq=False)
class Candidates:
    """Candidates of some segments; those of `segments[i]` are `offsets[i]` to `offsets[i + 1]`."""

    stats: Floats  # (branch, statistic, candidate)
    segments: Ints
    offsets: Ints
    # Given positions in `segments` and the winner of each: their bins, and the branch of each bin.
    branches_of: Callable[[Ints, Ints], tuple[Ints, Ints]]


def thresholds(histograms: Histograms, scorer: BoundCriterion) -> Iterator[Candidates]:
    yield _cuts(histograms, np.arange(len(histograms.nodes)), None, scorer)


def subsets(histograms: Histograms, scorer: BoundCriterion) -> Iterator[Candidates]:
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
            order = order_within(owners, np.where(is_value, keys, -np.inf))
            yield _cuts(histograms, segments, own[order], scorer)


def multiway(histograms: Histograms, scorer: BoundCriterion, small_branches: bool) -> Iterator[Candidates]:
    """One branch a category. Those too light for a leaf go with the heaviest, as unseen ones will."""
    weights, is_value = scorer.totals(histograms.stats).support, histograms.codes > 0
    owners, firsts = histograms.segments, histograms.starts[:-1]
    by_weight = np.lexsort((-weights * is_value, owners))
    alone = is_value & (small_branches | (weights >= scorer.least_support))
    n_alone = histograms.sums(alone)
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
        tries = np.where(
            histograms.has_missing[segments], n_alone[segments].clip(max=_BRANCHES_FOR_MISSING), 1
        )
        for_missing = branches[by_weight[ranges(firsts[segments], tries)]]
        yield _multiway_batch(histograms, segments, branches, tries, for_missing, width, scorer)


def _orderings(totals: Totals, sizes: Ints, scorer: BoundCriterion) -> Iterator[Floats]:
    if scorer.setup.n_slots <= 2:
        yield scorer.level(totals)
    else:
        shares, each = divide(totals.counts, totals.weights), np.arange(totals.stats.shape[-1])
        in_node = np.add.reduceat(totals.counts, starts_of(sizes)[:-1], axis=1)
        for classes in (-in_node).argsort(axis=0, kind="stable")[:_ORDERINGS]:
            yield shares[classes.repeat(sizes), each]
    for extra in totals.extra.values():
        if extra.ndim == 1:
            yield divide(extra, totals.support)


def _cuts(histograms: Histograms, segments: Ints, order: Ints | None, scorer: BoundCriterion) -> Candidates:
    """Cuts through each segment's bins: in their own order, or with all of them listed in `order`."""
    sizes, has_missing = histograms.sizes[segments], histograms.has_missing[segments]
    starts, stats = starts_of(sizes), histograms.stats if order is None else histograms.stats[order]
    room = len(stats) + int(sizes[has_missing].sum())
    offsets, places = np.empty(len(segments) + 1, np.int64), np.empty(room, np.int64)
    out = np.empty((2, stats.shape[1], room))
    support = scorer.setup.support_stats
    list_cuts(
        stats, starts, has_missing, support.start, support.stop, scorer.least_support, offsets, places, out
    )

    def branches_of(which: Ints, winners: Ints) -> tuple[Ints, Ints]:
        positions = ranges(starts[which], sizes[which])
        own = positions if order is None else order[positions]
        last_left, missing_branch = np.divmod(places[winners].repeat(sizes[which]), 2)
        return own, np.where(histograms.codes[own] == 0, missing_branch, positions > last_left)

    return Candidates(out[:, :, : offsets[-1]], segments, offsets, branches_of)


def _all_subsets(
    histograms: Histograms, segments: Ints, size: int, scorer: BoundCriterion
) -> Iterator[Candidates]:
    """The first bin stays in branch 0; bit j of a candidate's number sends bin j + 1 to branch 1."""
    n_subsets = 2 ** (size - 1)
    step = max(1, _SUBSET_TOTALS // (n_subsets * scorer.setup.n_stats))
    for first in range(0, len(segments), step):
        own = segments[first : first + step]
        members = histograms.starts[own][:, None] + np.arange(size)
        parts = histograms.stats[members].transpose(1, 2, 0)[..., None]  # (bin, statistic, segment, 1)
        sums = np.zeros((*parts.shape[1:3], n_subsets))
        for bit, part in enumerate(parts[1:]):
            np.add(sums[..., : 2**bit], part, out=sums[..., 2**bit : 2 ** (bit + 1)])
        stats = np.stack([sums[..., ::-1] + parts[0], sums]).reshape(2, len(sums), -1)

        def branches_of(which: Ints, winners: Ints, members: Ints = members) -> tuple[Ints, Ints]:
            numbers = (winners % n_subsets)[:, None] * 2
            return members[which].ravel(), (numbers >> np.arange(size) & 1).ravel()

        yield _heavy_enough(Candidates(stats, own, np.arange(len(own) + 1) * n_subsets, branches_of), scorer)


def _multiway_batch(
    histograms: Histograms,
    segments: Ints,
    branches: Ints,
    tries: Ints,
    for_missing: Ints,
    width: int,
    scorer: BoundCriterion,
) -> Candidates:
    """Each segment has `tries` candidates, which differ in the branch of its missing values."""
    sizes = histograms.sizes[segments]

    def branches_of(which: Ints, winners: Ints) -> tuple[Ints, Ints]:
        own = ranges(histograms.starts[segments[which]], sizes[which])
        return own, np.where(
            histograms.codes[own] == 0, for_missing[winners].repeat(sizes[which]), branches[own]
        )

    owners, every = np.arange(len(segments)).repeat(tries), np.arange(len(for_missing))
    own, taken = branches_of(owners, every)
    places = taken * len(for_missing) + every.repeat(sizes[owners])
    totals = [
        np.bincount(places, stat[own], width * len(for_missing)).reshape(width, -1)
        for stat in histograms.stats.T
    ]
    return _heavy_enough(
        Candidates(np.stack(totals, axis=1), segments, starts_of(tries), branches_of), scorer
    )


def _heavy_enough(batch: Candidates, scorer: BoundCriterion) -> Candidates:
    """Keep the candidates in which two branches have the least weight of a leaf."""
    support = Totals(batch.stats, scorer.setup).support
    kept = np.flatnonzero((support >= scorer.least_support).sum(axis=0) >= 2)
    return Candidates(
        batch.stats.take(kept, axis=2),
        batch.segments,
        kept.searchsorted(batch.offsets),
        lambda which, winners: batch.branches_of(which, kept[winners]),
    )
