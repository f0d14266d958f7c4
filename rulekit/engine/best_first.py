"""Best-first growth under a limit on leaves, for an engine that works a level at a time.

After each level, the choices are replayed on the splits found so far. One that loses now can never win
later, since deeper levels only add rivals; so only the children of winners need to be searched.
"""

import heapq

import numpy as np

from rulekit.engine.draft import starts_of
from rulekit.engine.totals import Floats, Ints, Mask


def chosen_splits(n_branches: Ints, priorities: Floats, path_minima: Floats, max_leaves: int) -> Mask:
    """Which nodes of a tree, in level order, are split. `path_minima` is the least priority down to each."""
    added, chosen = (n_branches - 1).clip(0), n_branches > 0
    if added.sum() < max_leaves:
        return chosen
    # Splits are made in the order of their path minima, so only the last few need the queue.
    order = (-path_minima).argsort()
    first_too_many = order[added[order].cumsum().searchsorted(max_leaves)]
    chosen &= path_minima > path_minima[first_too_many]
    reached = np.append(True, chosen.repeat(n_branches))
    waiting = np.flatnonzero(reached & ~chosen & (n_branches > 0))
    queue = sorted(zip((-priorities[waiting]).tolist(), waiting.tolist(), strict=True))
    firsts, spare = starts_of(n_branches) + 1, max_leaves - 1 - added[chosen].sum()
    while queue and spare:
        _, node = heapq.heappop(queue)
        if 0 < added[node] <= spare:
            chosen[node], spare = True, spare - added[node]
            for child in range(firsts[node], firsts[node + 1]):
                heapq.heappush(queue, (-priorities[child], child))
    return chosen
