"""What a pruner works with."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from rulekit.engine.counting import Backend, RowAccess, Sample
from rulekit.engine.criterion import Criterion
from rulekit.engine.draft import Draft, starts_of
from rulekit.engine.folds import Fold, FoldScheme
from rulekit.engine.params import GrowthParams
from rulekit.engine.thresholds import with_thresholds
from rulekit.engine.totals import Floats, Totals


@attrs.frozen
class Growth:
    """Grows and measures trees on the user's table, wherever its rows live.

    Arrays of statistics have shape (node, statistic), as `Draft.stats` has.
    """

    backend: Backend
    params: GrowthParams
    scheme: Callable[[], FoldScheme] = FoldScheme  # put off, since an unpruned tree needs none
    wanted_leaves: int | None = None  # as many bands of risk as the user asked for

    @property
    def n_rows(self) -> int:
        return self.backend.n_rows

    @property
    def rows(self) -> RowAccess | None:
        """Single rows, if the table is in memory."""
        return self.backend.row_access

    @property
    def predicts_class(self) -> bool:
        return self.params.scorer.predicts_class

    @property
    def monotone(self) -> bool:
        """Whether predictions are constrained, so that a pruner may not change the statistics of a node."""
        return self.params.directions is not None

    @property
    def constrained(self) -> bool:
        """Whether a pruner may only turn nodes into leaves. Moving rows could break a constraint."""
        return self.monotone or self.params.root_column is not None

    @property
    def uses_log_loss(self) -> bool:
        return self.params.scorer.prior is not None

    def for_accuracy(self) -> "Growth":
        """The same, with mistakes in place of the log loss."""
        scorer = attrs.evolve(self.params.scorer, prior=None)
        return attrs.evolve(self, params=attrs.evolve(self.params, scorer=scorer))

    @property
    def mistake_cost(self) -> float:
        """What a typical wrong class adds to the loss; 0 where the loss is anything but a count of those."""
        scorer = self.params.scorer
        plain = (
            scorer.setup.classes
            and not scorer.criterion.loss
            and scorer.costs is None
            and not self.uses_log_loss
        )
        weights = scorer.setup.class_weights
        return scorer.setup.weight / self.n_rows * (1 if weights is None else weights.min()) if plain else 0

    @property
    def criterion(self) -> Criterion:
        return self.params.scorer.criterion

    @property
    def small_branches(self) -> bool:
        """Whether every category gets a branch of its own, however few rows it has."""
        return self.params.shape == "multiway" and self.params.small_branches

    def folds(self, count: int) -> list[Fold]:
        """Samples to train and to test on, which respect groups and time. With 1, a fifth is held out."""
        return self.scheme().folds(count, self.n_rows)

    def grow(self, samples: Sequence[Sample] = (Sample(),), least_loss: float = 0) -> list[Draft]:
        """One tree for each sample; growing them together is quicker than one by one.

        A node whose loss is at most a positive `least_loss` is not split.
        """
        from rulekit.engine.grower import grow  # which imports Numba

        return grow(self.backend, samples, attrs.evolve(self.params, least_loss=least_loss))

    def tally(self, draft: Draft, sample: Sample) -> Floats:
        """Send a sample down a tree: the statistics at every node, of shape (part, node, statistic)."""
        cuts = draft.cuts
        stats = self.backend.tally(Draft(draft.stats, with_thresholds(cuts, self.params.mappers)), sample)
        levels = draft.levels()
        for level, below in zip(levels[-2::-1], levels[:0:-1], strict=True):
            inner = level.start + np.flatnonzero(cuts.n_branches[level])
            stats[:, inner] = np.add.reduceat(stats[:, below], starts_of(cuts.n_branches[inner])[:-1], axis=1)
        return stats

    def totals(self, stats: Floats) -> Totals:
        return self.params.scorer.totals(stats)

    def predict(self, stats: Floats) -> Floats:
        """What each node would predict as a leaf: the position of a class, or a number."""
        return self.params.scorer.predict(self.totals(stats))

    def loss(self, fitted: Floats, met: Floats | None = None) -> Floats:
        """What each node would lose as a leaf: on its own rows, or on those in `met`."""
        return self.params.scorer.loss(self.totals(fitted), self.totals(fitted if met is None else met))
