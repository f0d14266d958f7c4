"""The histograms of one level, kept so that the engine can ask again without another scan."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise

import attrs
import numpy as np

from rulekit.backends.counting.placement import Keys, table_changed
from rulekit.backends.counting.shared import batch_slices
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.counting import JOB_TOTALS, Histograms
from rulekit.engine.draft import ranges, starts_of
from rulekit.engine.totals import Floats, Ints


@attrs.frozen(eq=False)
class ScanTotals:
    """The occupied bins of the nodes that were counted in one scan. They may be on disk."""

    keys: Callable[[], Ints]
    stats: Callable[[], Floats]


@attrs.frozen(eq=False)
class LevelTotals:
    mappers: BinMappers
    layout: Keys
    scans: Sequence[ScanTotals]
    bounds: Ints  # scan i has nodes `bounds[i]` up to `bounds[i + 1]`

    def batches(self) -> list[Callable[[], Histograms]]:
        batches: list[Callable[[], Histograms]] = []
        usable = self.mappers.widths > 1
        kinds = [np.flatnonzero(usable & (self.mappers.ordered == ordered)) for ordered in (True, False)]
        for scan, bounds in zip(self.scans, pairwise(self.bounds.tolist()), strict=True):
            own, keys, n_stats = np.arange(*bounds), scan.keys(), scan.stats().shape[1]
            for kind in kinds:
                nodes, columns = own.repeat(len(kind)), np.tile(kind, len(own))
                sizes = self._spans(keys, nodes, columns)[1]
                occupied = np.flatnonzero(sizes)  # a fold of a tiny table may have no rows
                for batch in batch_slices(sizes[occupied] * n_stats / JOB_TOTALS) if len(occupied) else ():
                    pairs = occupied[batch]
                    batches.append(functools.partial(self.histograms, nodes[pairs], columns[pairs]))
        return batches

    def histograms(self, nodes: Ints, columns: Ints) -> Histograms:
        scan_of, parts = self.bounds.searchsorted(nodes, "right") - 1, []
        for own in np.split(np.arange(len(nodes)), np.flatnonzero(np.diff(scan_of)) + 1):
            scan = self.scans[scan_of[own[0]]]
            keys = scan.keys()
            firsts, sizes = self._spans(keys, nodes[own], columns[own])
            places = ranges(firsts, sizes)
            codes = (keys[places] - self.layout.of(nodes[own], columns[own]).repeat(sizes)).astype(np.uint16)
            stats = scan.stats().take(places, axis=0)
            parts.append(Histograms(nodes[own], columns[own], starts_of(sizes), codes, stats))
        return Histograms.join(parts)

    def _spans(self, keys: Ints, nodes: Ints, columns: Ints) -> tuple[Ints, Ints]:
        firsts = keys.searchsorted(self.layout.of(nodes, columns))
        return firsts, keys.searchsorted(self.layout.of(nodes, columns + 1)) - firsts


@attrs.frozen(eq=False)
class Subtraction:
    """Histogram subtraction: a node's largest child is not counted, but worked out from its siblings."""

    level: LevelTotals  # of the parents, from a single scan
    parents: Ints
    largest: Ints  # the child of each parent that is worked out
    largest_sibling: Ints  # for each node of the new level, that child of its parent, or -1

    def completed(self, keys: Ints, stats: Floats) -> tuple[Ints, Floats]:
        """The bins of the whole new level, given those of the nodes that were counted."""
        (scan,), per_node = self.level.scans, self.level.layout.per_node
        old = scan.keys()
        firsts = old.searchsorted(self.parents * per_node)
        sizes = old.searchsorted((self.parents + 1) * per_node) - firsts
        places = ranges(firsts, sizes)
        left_keys = old[places] + ((self.largest - self.parents) * per_node).repeat(sizes)
        left, nodes = scan.stats()[places], keys // per_node
        siblings = np.flatnonzero(self.largest_sibling[nodes] >= 0)
        wanted = (keys + (self.largest_sibling[nodes] - nodes) * per_node)[siblings]
        found = left_keys.searchsorted(wanted).clip(max=len(left_keys) - 1)
        for stat in range(left.shape[1]):
            left[:, stat] -= np.bincount(found, stats[siblings, stat], len(left))
        if (left_keys[found] != wanted).any() or (left < 0).any():
            raise table_changed()
        occupied = left.any(axis=1)
        keys, stats = np.concatenate([keys, left_keys[occupied]]), np.concatenate([stats, left[occupied]])
        order = keys.argsort(kind="stable")
        return keys[order], stats.take(order, axis=0)
