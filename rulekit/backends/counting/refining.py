"""Open bins into their raw numbers, within a bound on how many come back."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from rulekit.backends.counting.placement import Windows, table_changed
from rulekit.backends.counting.shared import group_totals
from rulekit.engine.bin_mappers import LARGEST, BinMappers
from rulekit.engine.counting import Histograms
from rulekit.engine.draft import starts_of
from rulekit.engine.totals import Floats, Ints

_FEWEST_BUCKETS = 20  # in a bin, however many bins share the budget
_MOST_UNMERGED = 1_000_000  # rows of totals that may pile up in memory
_BUCKET = ("window", "bucket", "slot")


def plan_windows(
    mappers: BinMappers, bounds: Floats, nodes: Ints, columns: Ints, codes: Ints, sizes: Floats, budget: float
) -> Windows:
    """Light bins are opened in full. Heavy ones share what is left, on a grid of round decimals."""
    ascending = np.sort(sizes)
    shares = (budget - (ascending.cumsum() - ascending)) / np.arange(len(sizes), 0, -1)
    share = max(shares.max(), _FEWEST_BUCKETS)
    least, greatest = (end.clip(*bounds[columns].T) for end in mappers.spans(columns, codes))
    # A finer grid would be lost in rounding, or its scale would overflow.
    finest = np.maximum(1e-15 * np.maximum(-least, greatest), 1e-290)
    step = np.maximum((greatest / 2 - least / 2) / share * 2, finest)
    scale = np.where(sizes <= share, 0, 10.0 ** -np.ceil(np.log10(step)))
    return Windows(nodes, columns, codes, least, greatest, scale)


def buckets_of(numbers: Floats, which: Ints, windows: Windows) -> Floats:
    scale = windows.scale[which]
    scaled = numbers.clip(windows.least[which], windows.greatest[which]) * scale
    return np.where(scale > 0, np.floor(scaled) + np.ceil(scaled), numbers)


def refined_histograms(frames: Iterable[pl.DataFrame], windows: Windows, n_stats: int) -> Histograms:
    """A bucket is a bin at its highest number. Before one that spans several numbers comes an empty bin at
    its lowest, so that the gap between two buckets holds no row. No cut falls after that: ties go first."""
    pile: list[pl.DataFrame] = []
    for frame in frames:
        pile.append(frame.with_columns(pl.col("bucket", "low", "high").clip(-LARGEST, LARGEST)))
        if sum(map(len, pile[1:])) > _MOST_UNMERGED:
            pile = [_merged(pile)]
    found = _merged(pile).sort(_BUCKET)
    which, bucket, slots, low, high = (found[name].to_numpy() for name in (*_BUCKET, "low", "high"))
    if len(np.unique(which)) < len(windows.nodes):
        raise table_changed()
    is_new = np.append(True, (which[1:] != which[:-1]) | (bucket[1:] != bucket[:-1]))
    firsts = np.flatnonzero(is_new)
    low, high = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
    segments = which[firsts] // 2
    copies = 1 + ((low < high) & np.append(False, segments[1:] == segments[:-1]))
    places, numbers = copies.cumsum() - 1, low.repeat(copies)
    numbers[places] = high
    amounts = found.drop(*_BUCKET, "low", "high").to_numpy()
    stats = group_totals(places[is_new.cumsum() - 1], slots, amounts, len(numbers), n_stats)
    starts = starts_of(np.bincount(segments.repeat(copies)))
    return Histograms(windows.nodes[::2], windows.columns[::2], starts, numbers, stats)


def _merged(pile: list[pl.DataFrame]) -> pl.DataFrame:
    rest = pl.exclude(*_BUCKET, "low", "high").sum()
    return pl.concat(pile).group_by(_BUCKET).agg(pl.col("low").min(), pl.col("high").max(), rest)
