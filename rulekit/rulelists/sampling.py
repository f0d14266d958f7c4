"""The rows that the search looks at."""

import attrs
import numpy as np

from rulekit.preparing.training import Training, filtered
from rulekit.rulelists.space import Space

SEARCHED_ROWS = 40_000


def sample(space: Space) -> Training:
    """Rare classes are kept whole, and the rows of the others stand in for those left out."""
    training, counts = space.training, np.bincount(space.slots, minlength=space.n_stats)
    ascending = np.sort(counts)
    quota = ((SEARCHED_ROWS - (ascending.cumsum() - ascending)) / np.arange(len(counts), 0, -1)).max()
    chances = np.minimum(quota / counts.clip(1), 1)[space.slots]
    drawn = np.random.default_rng(training.options.seed).random(len(chances)) < chances
    rows = np.flatnonzero(drawn)
    return attrs.evolve(
        training,
        frame=filtered(training.frame, drawn),
        target=attrs.evolve(training.target, values=training.target.values[rows]),
        weights=space.amounts[rows, 0] / chances[rows],
        codes=training.codes.take(rows, axis=1),
    )
