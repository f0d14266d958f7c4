"""The totals of one level, kept so that the engine can ask again without another scan."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise

import attrs
import numpy as np

from rulekit.backends.counting.placement import Keys, table_changed
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.counting import JOB_TOTALS, Histograms
from rulekit.engine.draft import ranges, starts_of
from rulekit.engine.totals import Floats, Ints


@attrs.frozen(eq=False)
class Shift:
    """The cells of the nodes that were counted in one scan. They may be on disk."""

    keys: Callable[[], Ints]
    stats: Callable[[], Floats]


@attrs.frozen(eq=False)
class LevelTotals:
    mappers: BinMappers
    layout: Keys
    shifts: Sequence[Shift]
    bounds: Ints  # shift i has nodes `bounds[i]` up to `bounds[i + 1]`

    def pieces(self) -> list[Callable[[], Histograms]]:
        pieces: list[Callable[[], Histograms]] = []
        usable = self.mappers.widths > 1
        kinds = [np.flatnonzero(usable & (self.mappers.ordered == ordered)) for ordered in (True, False)]
        for shift, bounds in zip(self.shifts, pairwise(self.bounds.tolist()), strict=True):
            nodes, keys, n_stats = np.arange(*bounds), shift.keys(), shift.stats().shape[1]
            for columns in kinds:
                pairs = nodes.repeat(len(columns)), np.tile(columns, len(nodes))
                sizes = self._spans(keys, *pairs)[1]
                occupied = np.flatnonzero(sizes)  # a fold of a tiny table may have no rows
                for run in runs(sizes[occupied] * n_stats / JOB_TOTALS):
                    pieces.append(functools.partial(self.cells, *(half[occupied[run]] for half in pairs)))
        return pieces

    def cells(self, nodes: Ints, columns: Ints) -> Histograms:
        homes, parts = self.bounds.searchsorted(nodes, "right") - 1, []
        for own in np.split(np.arange(len(nodes)), np.flatnonzero(np.diff(homes)) + 1):
            shift = self.shifts[homes[own[0]]]
            keys = shift.keys()
            firsts, sizes = self._spans(keys, nodes[own], columns[own])
            places = ranges(firsts, sizes)
            codes = keys[places] - self.layout.of(nodes[own], columns[own]).repeat(sizes)
            parts.append((sizes, codes.astype(np.uint16), shift.stats().take(places, axis=0)))
        sizes, codes, stats = map(np.concatenate, zip(*parts, strict=True))
        return Histograms(nodes, columns, starts_of(sizes), codes, stats)

    def remainders(
        self, parents: Ints, heirs: Ints, heir_of: Ints, keys: Ints, stats: Floats
    ) -> tuple[Ints, Floats]:
        """The next level's cells: those counted, and for each heir what its siblings leave of its parent.

        `heir_of` gives, for each counted node, the sibling that inherits, or -1.
        """
        (shift,), per_node = self.shifts, self.layout.per_node
        old = shift.keys()
        firsts = old.searchsorted(parents * per_node)
        sizes = old.searchsorted((parents + 1) * per_node) - firsts
        places = ranges(firsts, sizes)
        left_keys, left = old[places] + ((heirs - parents) * per_node).repeat(sizes), shift.stats()[places]
        nodes = keys // per_node
        siblings = np.flatnonzero(heir_of[nodes] >= 0)
        wanted = (keys + (heir_of[nodes] - nodes) * per_node)[siblings]
        found = left_keys.searchsorted(wanted).clip(max=len(left_keys) - 1)
        for stat in range(left.shape[1]):
            left[:, stat] -= np.bincount(found, stats[siblings, stat], len(left))
        if (left_keys[found] != wanted).any() or (left < 0).any():
            raise table_changed()
        occupied = left.any(axis=1)
        keys, stats = np.concatenate([keys, left_keys[occupied]]), np.concatenate([stats, left[occupied]])
        order = keys.argsort(kind="stable")
        return keys[order], stats.take(order, axis=0)

    def _spans(self, keys: Ints, nodes: Ints, columns: Ints) -> tuple[Ints, Ints]:
        firsts = keys.searchsorted(self.layout.of(nodes, columns))
        return firsts, keys.searchsorted(self.layout.of(nodes, columns + 1)) - firsts


def runs(loads: Floats) -> list[slice]:
    """Neighbouring items whose loads add up to about 1."""
    firsts = np.unique((loads.cumsum() - loads).astype(np.int64), return_index=True)[1]
    return [slice(*ends) for ends in pairwise([*firsts.tolist(), len(loads)])]
