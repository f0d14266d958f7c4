"""The rows that the search looks at."""

import attrs
import numpy as np

from rulekit.backends.preparing.training import PreparedInMemory, filtered
from rulekit.learners.lists.cover_index import CoverIndex

SEARCHED_ROWS = 40_000


def sample(cover_index: CoverIndex) -> PreparedInMemory:
    """Rare classes are kept whole, and the rows of the others stand in for those left out."""
    training, counts = cover_index.training, np.bincount(cover_index.slots, minlength=cover_index.n_stats)
    ascending = np.sort(counts)
    quota = ((SEARCHED_ROWS - (ascending.cumsum() - ascending)) / np.arange(len(counts), 0, -1)).max()
    chances = np.minimum(quota / counts.clip(1), 1)[cover_index.slots]
    drawn = np.random.default_rng(training.options.seed).random(len(chances)) < chances
    rows = np.flatnonzero(drawn)
    return attrs.evolve(
        training,
        frame=filtered(training.frame, drawn),
        target=attrs.evolve(training.target, values=training.target.values[rows]),
        weights=cover_index.amounts[rows, 0] / chances[rows],
        codes=training.codes.take(rows, axis=1),
    )
