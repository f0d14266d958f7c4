"""The steps of counting that are the same in memory, on a stream and in a database."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.draft import Cuts, starts_of
from rulekit.engine.totals import Floats, Ints, Mask

_ROUNDING = 1e-9  # so that ten loads of 0.1 fill a batch


def batch_slices(loads: Floats) -> list[slice]:
    """Batches of neighbouring items, whose loads add up to about 1. There is always at least one."""
    if loads.sum() <= 1:
        return [slice(0, len(loads))]
    batch_of = (loads.cumsum() - loads + _ROUNDING).astype(np.int64)
    firsts = np.flatnonzero(batch_of[1:] != batch_of[:-1]) + 1
    return [slice(*ends) for ends in pairwise([0, *firsts.tolist(), len(loads)])]


def group_totals(
    groups: NDArray[Any], slots: NDArray[Any], amounts: Floats, n_groups: int, n_stats: int
) -> Floats:
    """Of shape (group, statistic). A row's first amount, or 1, goes to its slot; the rest come last."""
    weights = amounts[:, 0] if amounts.shape[1] else None
    places = groups.astype(np.int64, copy=False) * n_stats + slots
    totals = np.bincount(places, weights, n_groups * n_stats).astype(float).reshape(n_groups, n_stats)
    for back in range(1, amounts.shape[1]):
        totals[:, -back] = np.bincount(groups, amounts[:, -back], n_groups)
    return totals


def encode_cuts(cuts: Cuts, mappers: BinMappers) -> tuple[Mask, Ints, Ints]:
    """For each cut, whether it lists categories, and a `first` and a `last` number.

    For a list, they bound its part of `cuts.codes`. For a threshold, codes under `first` go below, those
    over `last` go above, and a row between them needs its raw number.
    """
    by_list, listed = np.isnan(cuts.low), starts_of(cuts.n_listed)
    below = mappers.codes_up_to(cuts.column, cuts.low)
    first = np.where(by_list, listed[:-1], below + 1)
    last = np.where(by_list, listed[1:], below + ~mappers.whole[cuts.column])
    return by_list, first, last
