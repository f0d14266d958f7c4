"""Score the candidates of histograms, and keep the best of each segment."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from rulekit.engine import candidates, monotone
from rulekit.engine.bound_criterion import TIE
from rulekit.engine.candidates import Candidates
from rulekit.engine.counting import Histograms
from rulekit.engine.histogram_kernels import pick_best
from rulekit.engine.params import GrowthParams
from rulekit.engine.totals import Floats, Ints, Splits


@attrs.frozen(eq=False)
class Level:
    """What the search needs to know of the frontier's nodes."""

    depth: int
    tie_floors: Floats
    bounds: Floats  # (node, 2): see monotone.py


@attrs.frozen(eq=False)
class Winners:
    """The best candidate of one batch, for the segments in which it beats all earlier batches."""

    segments: Ints
    splits: Splits
    scores: Floats  # that they were chosen by
    batch: Candidates
    which: Ints  # the positions of the segments in the batch
    candidates: Ints

    def branches(self) -> tuple[Ints, Ints]:
        """The bins of these segments, and the branch of each."""
        return self.batch.branches_of(self.which, self.candidates)


def search(histograms: Histograms, level: Level, params: GrowthParams) -> Iterator[Winners]:
    """Later winners replace earlier ones. The columns of `histograms` are all ordered, or all categories."""
    scorer, ordered = params.scorer, bool(params.mappers.ordered[histograms.columns[0]])
    if ordered:
        batches = candidates.thresholds(histograms, scorer)
    elif params.shape == "binary":
        batches = candidates.subsets(histograms, scorer)
    else:
        batches = candidates.multiway(histograms, scorer, params.small_branches)
    to_beat = np.full(len(histograms.nodes), -np.inf)
    for batch in batches:
        if not batch.offsets[-1]:
            continue
        nodes, columns = histograms.nodes[batch.segments], histograms.columns[batch.segments]
        sizes, floors = batch.offsets[1:] - batch.offsets[:-1], level.tie_floors[nodes]
        splits = Splits(
            batch.stats, scorer.setup, functools.partial(columns.repeat, sizes), level.depth, ordered
        )
        scores = scorer.cut(splits)
        if params.directions is not None:
            broken = monotone.violations(splits, scorer, params.directions, level.bounds[nodes.repeat(sizes)])
            scores = np.where(broken, -np.inf, scores)
        best, allowed = np.empty((2, len(nodes)), np.int64)
        if not pick_best(scores, batch.offsets, floors, TIE, best, allowed):
            scorer.checked(scores, "cut" if scorer.criterion.cut else "score")
        which = np.flatnonzero((best >= 0) & (scores[best] > to_beat[batch.segments]))
        if len(which):
            segments, best = batch.segments[which], best[which]
            scores = scores[best]
            to_beat[segments] = scores + TIE * abs(scores) + floors[which]
            won = np.ascontiguousarray(batch.stats[:, :, best])
            chosen = Splits(won, scorer.setup, columns[which], level.depth, ordered, allowed[which])
            yield Winners(segments, chosen, scores, batch, which, best)
