"""The engine's `Backend` and `Frontier`, over rows that can only be scanned."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from rulekit.backends.counting.kernels import UNDECIDED
from rulekit.backends.counting.levels import LevelTotals, Shift, runs
from rulekit.backends.counting.placement import Keys, Move, Placement, RowCounter, table_changed
from rulekit.backends.counting.refining import fine_cells, plan_windows
from rulekit.backends.counting.routing import CodeRouter
from rulekit.backends.preparing.amounts import infinite_statistic
from rulekit.backends.spill_file import SpillFile
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.counting import Histograms, Sample
from rulekit.engine.draft import Cuts, Draft, starts_of
from rulekit.engine.totals import Floats, Ints, Mask

SHIFT_TOTALS = 4_000_000  # counted in one scan. A level with more takes several, and is kept on disk


@attrs.frozen(eq=False)
class LargeBackend:
    counter: RowCounter
    mappers: BinMappers
    reach: Floats  # (column, 2): finite bounds on nearly all numbers of each binned column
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


@attrs.frozen(eq=False)
class Subtraction:
    """The largest child of a node is not counted. It has what its siblings leave of their parent."""

    totals: LevelTotals
    parents: Ints
    heirs: Ints
    heir_of: Ints  # for each node, its sibling that inherits, or -1


@attrs.define(eq=False)
class LargeFrontier:
    table: LargeBackend
    placement: Placement
    sizes: Floats  # about how many rows each node has, erring high
    subtraction: Subtraction | None = None
    expected: Floats | None = None  # each node's statistics, where an earlier scan gave them
    _totals: LevelTotals | None = attrs.field(default=None, init=False)

    def build_histograms(self) -> Sequence[Callable[[], Histograms]]:
        return self._level().pieces() if len(self.table.mappers) else []

    def count(self, nodes: Ints, columns: Ints) -> Histograms:
        return self._level().cells(nodes, columns)

    def refine(self, nodes: Ints, columns: Ints, first: Ints, last: Ints) -> Histograms:
        table, histograms = self.table, self.count(nodes, columns)
        opened = (histograms.codes == first[histograms.segments]) | (
            histograms.codes == last[histograms.segments]
        )
        places = np.array([nodes.repeat(2), columns.repeat(2), histograms.codes[opened]])
        n_stats, sizes = table.scorer.setup.n_stats, table.sizes(histograms.stats[opened])
        budget = table.counter.refined_values * 3 / max(n_stats, 3)
        windows = plan_windows(table.mappers, table.reach, places, sizes, budget)
        return fine_cells(self.placement.buckets(windows), windows, n_stats)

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
        histograms = np.minimum(self.sizes[:, None], mappers.widths).sum(axis=1)
        spans = runs(histograms * self.table.scorer.setup.n_stats / SHIFT_TOTALS)
        if len(spans) > 1:
            spill = SpillFile()
            shifts = [
                Shift(*map(spill.put, self.placement.cells(nodes[own], self.sizes[own]))) for own in spans
            ]
        else:
            keys, stats = self._count_at_once(nodes)
            shifts = [Shift(lambda: keys, lambda: stats)]
        return LevelTotals(mappers, Keys(mappers), shifts, np.array([0, *(span.stop for span in spans)]))

    def _count_at_once(self, nodes: Ints) -> tuple[Ints, Floats]:
        if (left := self.subtraction) is None:
            return self.placement.cells(nodes, self.sizes)
        counted = np.delete(nodes, left.heirs)
        histograms = self.placement.cells(counted, self.sizes[counted])
        return left.totals.remainders(left.parents, left.heirs, left.heir_of, *histograms)

    def _child_sizes(self, move: Move) -> Floats:
        """Rows in the bin that holds a threshold are counted on both sides."""
        histograms, router = (
            self.count(move.nodes, move.cuts.column),
            CodeRouter.of_move(move, self.table.mappers),
        )
        nodes, sizes = (
            move.nodes.repeat(histograms.sizes).astype(np.int32),
            self.table.sizes(histograms.stats),
        )
        children = router.on_one_column().route(
            histograms.codes[None], np.arange(len(nodes), dtype=np.uint32), nodes
        )
        both = children == UNDECIDED
        children[both] = router.sides(nodes[both], False)
        children = np.append(children, router.sides(nodes[both], True))
        return np.bincount(children, np.append(sizes, sizes[both]), len(move.children)).astype(float)

    def _subtraction(self, move: Move, sizes: Floats) -> Subtraction | None:
        firsts, n_branches = starts_of(move.cuts.n_branches)[:-1], move.cuts.n_branches
        entire = np.minimum.reduceat(move.children, firsts) >= 0
        if not (self.table.counts_rows and len(self._level().shifts) == 1 and entire.any()):
            return None
        families = np.arange(len(firsts)).repeat(n_branches)
        heirs = np.where(entire, move.children[np.lexsort((-sizes, families))[firsts]], -1)
        return Subtraction(
            self._level(), move.nodes[entire], heirs[entire], heirs[families][move.children >= 0]
        )
