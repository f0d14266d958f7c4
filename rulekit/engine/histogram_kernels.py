"""The loops over histograms and candidate splits. No formula of any criterion lives here."""

import numpy as np

from rulekit.base.jit import kernel
from rulekit.engine.totals import Array


@kernel
def list_cuts(
    totals: Array,
    starts: Array,
    has_missing: Array,
    first_support: int,
    end_support: int,
    min_leaf: float,
    offsets: Array,
    places: Array,
    out: Array,
) -> None:
    """List every way to cut each segment's bins, in their order, into two branches of enough weight.

    A candidate's place is twice its last left bin, plus the branch of the missing bin. The cut after the
    last bin sets the missing rows apart.
    """
    n_stats, n_cuts = totals.shape[1], 0
    running = np.empty(len(totals))
    for segment in range(len(starts) - 1):
        offsets[segment] = n_cuts
        with_missing = has_missing[segment]
        first, end = starts[segment] + with_missing, starts[segment + 1]
        values, size = totals[first:end], end - first
        missing_weight = 0.0
        for slot in range(first_support, end_support if with_missing else 0):
            missing_weight += totals[first - 1, slot]
        for side in range(0 if with_missing else 1, 2):
            # Cuts after bins `low` up to `high` leave enough on both sides.
            low, weight = -1, missing_weight * (1 - side)
            while low < size and (low < 0 or weight < min_leaf):
                low += 1
                for slot in range(first_support, end_support if low < size else 0):
                    weight += values[low, slot]
            high, weight = size, missing_weight * side
            while high > low and weight < min_leaf:
                high -= 1
                for slot in range(first_support, end_support):
                    weight += values[high, slot]
            high = min(high, size - 1 + side)
            count = max(high - low, 0)
            for stat in range(n_stats if count else 0):
                whole = 0.0
                for place in range(np.uint64(size)):
                    whole += values[place, stat]
                    running[place] = whole
                missing = totals[first - 1, stat] if with_missing else 0.0
                to_left, to_right, sums = missing * (1 - side), missing * side, running[low:high]
                left, right = out[0, stat, n_cuts:], out[1, stat, n_cuts:]
                for cut in range(len(sums)):
                    left[cut] = sums[cut] + to_left
                    right[cut] = whole - sums[cut] + to_right
            own = places[n_cuts : n_cuts + count]
            for cut in range(len(own)):
                own[cut] = 2 * (first + low + cut) + side
            n_cuts += count
    offsets[len(starts) - 1] = n_cuts


@kernel
def pick_best(
    scores: Array, offsets: Array, floors: Array, relative: float, best: Array, allowed: Array
) -> bool:
    """Find each segment's first candidate that ties for the top score, or -1. False on a NaN or +inf."""
    usable = True
    for segment in range(len(offsets) - 1):
        own = scores[offsets[segment] : offsets[segment + 1]]
        top, n_allowed = -np.inf, 0
        for i in range(len(own)):
            top = own[i] if own[i] > top else top
            n_allowed += own[i] > -np.inf
            usable &= own[i] < np.inf
        best[segment], allowed[segment] = -1, n_allowed
        if n_allowed:
            tie = top - relative * abs(top) - floors[segment]
            for i in range(len(own)):
                if own[i] >= tie:
                    best[segment] = offsets[segment] + i
                    break
    return usable
