"""The price of size at which each split of a tree stops paying for itself."""

import heapq

import numpy as np

from rulekit import Draft, Floats, Growth


def pruning_path(draft: Draft, growth: Growth, least: float) -> tuple[Draft, Floats]:
    """The tree pruned at the price `least`, and for each node the price from which it is a leaf or gone.

    Prices are in loss a row, so that trees grown on different numbers of rows compare.
    """
    weight = weight_of(draft, growth)
    draft = _pruned(draft, growth.loss(draft.stats), least * weight * _added_sizes(draft, growth))
    return draft, _break_even(draft, growth.loss(draft.stats), _added_sizes(draft, growth)) / weight


def weight_of(draft: Draft, growth: Growth) -> float:
    return float(growth.totals(draft.stats[:1]).weights[0])


def saved_by_splits(loss: Floats, draft: Draft) -> Floats:
    below = np.bincount(draft.parents[1:], loss[1:], len(loss))
    return np.where(draft.cuts.n_branches > 0, loss - below, 0)


def _added_sizes(draft: Draft, growth: Growth) -> Floats:
    """What each split adds to the tree: leaves or, with the log loss, the conditions of their rules.

    Nearly every split saves some log loss, and the deep ones make the rules long.
    """
    n_branches = draft.cuts.n_branches
    leaves = (n_branches - 1.0).clip(0)
    if not growth.uses_log_loss:
        return leaves
    depths = np.concatenate(
        [np.full(level.stop - level.start, depth) for depth, level in enumerate(draft.levels())]
    )
    conditions: Floats = leaves * depths + n_branches
    return conditions


def _pruned(draft: Draft, loss: Floats, charges: Floats) -> Draft:
    profit = saved_by_splits(loss, draft) - charges
    parents, noise = draft.parents, 1e-10 * abs(loss)
    for level in draft.levels()[:0:-1]:
        np.add.at(profit, parents[level], profit[level] * (profit[level] > noise[level]))
    return draft.cut_back(profit <= noise)


def _break_even(draft: Draft, loss: Floats, sizes: Floats) -> Floats:
    parents, firsts = draft.parents, draft.first_children.tolist()
    added = sizes.tolist()
    saved, prices = saved_by_splits(loss, draft).tolist(), np.zeros(len(loss))
    # Each subtree keeps a heap of its groups of splits, the dearest to lose on top. A split absorbs the
    # groups below it that are worth more for their size than itself, since they can only go when it does.
    heaps: dict[int, list[tuple[float, float, float]]] = {}
    for node in np.flatnonzero(draft.cuts.n_branches)[::-1].tolist():
        children = range(firsts[node], firsts[node + 1])
        heap: list[tuple[float, float, float]] = []
        for child in children:
            if other := heaps.pop(child, None):
                heap, other = (heap, other) if len(heap) > len(other) else (other, heap)
                for group in other:
                    heapq.heappush(heap, group)
        saving, size = saved[node], added[node]
        while heap and -heap[0][0] >= saving / size:
            _, more_saving, more_size = heapq.heappop(heap)
            saving, size = saving + more_saving, size + more_size
        prices[node] = saving / size
        heapq.heappush(heap, (-saving / size, saving, size))
        heaps[node] = heap
    for level in draft.levels()[1:]:
        prices[level] = np.minimum(prices[level], prices[parents[level]])
    return prices
