"""Hellinger distance, which does not care how rare a class is."""

import numpy as np

from rulekit import Criterion, Floats, Splits, divide

from .gini import brier


def hellinger(splits: Splits) -> Floats:
    """For rare classes: how differently a class and the rest spread over the branches."""
    counts = splits.counts
    if counts.shape[1] == 2:  # each class is the other's rest
        counts, rest = counts[:, :1], counts[:, 1:]
    else:
        rest = np.maximum(splits.weights[:, None] - counts, 0)
    both = counts.sum(axis=0) * rest.sum(axis=0)
    overlap = np.where(both > 0, divide(np.sqrt(counts * rest).sum(axis=0), np.sqrt(both)), 1)
    squared_distance: Floats = 1 - overlap.min(axis=0)
    return squared_distance


# Pruning on accuracy would drop every leaf in which the rare class is likelier but not the majority.
CRITERION = Criterion("hellinger", hellinger, tasks="classification", loss=brier)
