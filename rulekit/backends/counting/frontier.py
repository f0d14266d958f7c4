"""The engine's `Backend` and `Frontier`, over rows that can only be scanned."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from rulekit.backends.counting.kernels import UNDECIDED
from rulekit.backends.counting.levels import LevelTotals, ScanTotals, Subtraction
from rulekit.backends.counting.placement import Keys, Move, Placement, RowCounter, table_changed
from rulekit.backends.counting.refining import plan_windows, refined_histograms
from rulekit.backends.counting.routing import CodeRouter
from rulekit.backends.counting.shared import batch_slices
from rulekit.backends.preparing.amounts import infinite_statistic
from rulekit.backends.spill_file import SpillFile
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.counting import Histograms, Sample
from rulekit.engine.draft import Cuts, Draft, starts_of
from rulekit.engine.totals import Floats, Ints, Mask

SCAN_TOTALS = 4_000_000  # counted in one scan. A level with more takes several, and is kept on disk
_USUAL_STATS = 3  # with more statistics to a value, fewer values are refined


@attrs.frozen(eq=False)
class LargeBackend:
    counter: RowCounter
    mappers: BinMappers
    bounds: Floats  # (column, 2): finite bounds on nearly all numbers of each binned column
    scorer: BoundCriterion
    n_rows: int
    weighted: bool

    @property
    def row_access(self) -> None:
        return None

    @property
    def counts_rows(self) -> bool:
        """Whether all totals are whole numbers, which can be subtracted with no rounding."""
        return bool(self.scorer.setup.classes) and not self.weighted and not self.scorer.statistics

    def start(self, samples: Sequence[Sample]) -> tuple["LargeFrontier", Floats]:
        placement = self.counter.start(samples)
        (stats,) = placement.sums(1)
        for name, totals in self.scorer.totals(stats).extra.items():
            if not np.isfinite(totals).all():
                raise infinite_statistic(name, self.scorer)
        return LargeFrontier(self, placement, self.sizes(stats), expected=stats), stats

    def tally(self, draft: Draft, sample: Sample) -> Floats:
        placement, firsts = self.counter.start([sample]), draft.first_children
        for level in draft.levels()[:-1]:
            inner = level.start + np.flatnonzero(draft.cuts.n_branches[level])
            children = np.arange(firsts[level.start], firsts[level.stop])
            placement = placement.moved(Move(inner, draft.cuts.take(inner), children, np.arange(level.stop)))
        return placement.sums(sample.n_parts)[list(sample.parts)]

    def sizes(self, stats: Floats) -> Floats:
        """How many rows each group has: with weights, a guess."""
        return self.scorer.totals(stats).support * (self.n_rows / self.scorer.setup.weight)


@attrs.define(eq=False)
class LargeFrontier:
    table: LargeBackend
    placement: Placement
    sizes: Floats  # about how many rows each node has, erring high
    subtraction: Subtraction | None = None
    expected: Floats | None = None  # each node's statistics, where an earlier scan gave them
    _totals: LevelTotals | None = attrs.field(default=None, init=False)

    def build_histograms(self) -> Sequence[Callable[[], Histograms]]:
        return self._level().batches() if len(self.table.mappers) else []

    def count(self, nodes: Ints, columns: Ints) -> Histograms:
        return self._level().histograms(nodes, columns)

    def refine(self, nodes: Ints, columns: Ints, first: Ints, last: Ints) -> Histograms:
        table, coarse = self.table, self.count(nodes, columns)
        opened = (coarse.codes == first[coarse.segments]) | (coarse.codes == last[coarse.segments])
        n_stats, sizes = table.scorer.setup.n_stats, table.sizes(coarse.stats[opened])
        budget = table.counter.refined_values * _USUAL_STATS / max(n_stats, _USUAL_STATS)
        bins = nodes.repeat(2), columns.repeat(2), coarse.codes[opened].astype(np.int64)
        windows = plan_windows(table.mappers, table.bounds, *bins, sizes, budget)
        return refined_histograms(self.placement.buckets(windows), windows, n_stats)

    def split(self, nodes: Ints, cuts: Cuts, growing: Mask) -> "LargeFrontier":
        numbers = np.where(growing, growing.cumsum() - 1, -1)
        move = Move(nodes, cuts, numbers, np.full(len(self.sizes), -1))
        sizes = self._child_sizes(attrs.evolve(move, children=np.arange(len(growing))))
        subtraction = self._subtraction(move, sizes)
        return LargeFrontier(self.table, self.placement.moved(move), sizes[growing], subtraction)

    def _level(self) -> LevelTotals:
        if self._totals is None:
            self._totals, self.subtraction = self._count_level(), None
            if self.expected is not None:
                self._check_against(self.expected)
        return self._totals

    def _check_against(self, expected: Floats) -> None:
        """A query that cannot be copied may give other rows in each scan, as a random sample does."""
        nodes, setup = np.arange(len(expected)), self.table.scorer.setup
        histograms = self.count(nodes, 0 * nodes)
        # Weights and squares never cancel, so rounding is small beside their sums.
        for stat in range(setup.n_slots) if setup.classes else (0, 2):
            found = np.bincount(histograms.segments, histograms.stats[:, stat], len(nodes))
            if not np.allclose(found, expected[:, stat], rtol=1e-6, atol=0):
                raise table_changed()

    def _count_level(self) -> LevelTotals:
        mappers, nodes = self.table.mappers, np.arange(len(self.sizes))
        n_bins = np.minimum(self.sizes[:, None], mappers.widths).sum(axis=1)
        batches = batch_slices(n_bins * self.table.scorer.setup.n_stats / SCAN_TOTALS)
        if len(batches) > 1:
            spill = SpillFile()
            counted = (self.placement.histograms(nodes[own], self.sizes[own]) for own in batches)
            scans = [ScanTotals(spill.put(keys), spill.put(stats)) for keys, stats in counted]
        else:
            keys, stats = self._count_at_once(nodes)
            scans = [ScanTotals(lambda: keys, lambda: stats)]
        return LevelTotals(mappers, Keys(mappers), scans, np.array([0, *(own.stop for own in batches)]))

    def _count_at_once(self, nodes: Ints) -> tuple[Ints, Floats]:
        if self.subtraction is None:
            return self.placement.histograms(nodes, self.sizes)
        counted = np.delete(nodes, self.subtraction.largest)
        return self.subtraction.completed(*self.placement.histograms(counted, self.sizes[counted]))

    def _child_sizes(self, move: Move) -> Floats:
        """Rows in the bin that holds a threshold are counted on both sides."""
        histograms = self.count(move.nodes, move.cuts.column)
        router = CodeRouter.of_move(move, self.table.mappers)
        nodes, sizes = move.nodes.repeat(histograms.sizes), self.table.sizes(histograms.stats)
        children = router.route_codes(histograms.codes, nodes)
        both = children == UNDECIDED
        children[both] = router.sides(nodes[both], False)
        children = np.append(children, router.sides(nodes[both], True))
        return np.bincount(children, np.append(sizes, sizes[both]), len(move.children)).astype(float)

    def _subtraction(self, move: Move, sizes: Floats) -> Subtraction | None:
        firsts, n_branches = starts_of(move.cuts.n_branches)[:-1], move.cuts.n_branches
        entire = np.minimum.reduceat(move.children, firsts) >= 0
        if not (self.table.counts_rows and len(self._level().scans) == 1 and entire.any()):
            return None
        families = np.arange(len(firsts)).repeat(n_branches)
        largest = np.where(entire, move.children[np.lexsort((-sizes, families))[firsts]], -1)
        siblings = largest[families][move.children >= 0]
        return Subtraction(self._level(), move.nodes[entire], largest[entire], siblings)
