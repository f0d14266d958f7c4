"""How much evidence the rows hold for a test on each column."""

import numpy as np

from rulekit.backends.preparing.training import PreparedInMemory
from rulekit.engine.folds import group_numbers
from rulekit.engine.totals import Floats, Ints

_STRETCHES = 30  # of a timeline: long enough to hold a trend, and enough to measure its pull


def observations(training: PreparedInMemory) -> float:
    """How many independent rows the weights are worth: a survey weight of 1,000 is still one row."""
    weights = training.weights
    return training.n_rows if weights is None else float(weights.sum() ** 2 / (weights * weights).sum())


def design_effects(training: PreparedInMemory) -> Floats:
    """For each column, how many rows hold the evidence of one independent row.

    The rows of a fold's group, or of a stretch of time, repeat each other as far as both the column and the
    target stay the same among them. This is the ratio of a cluster-robust variance to the plain one.
    """
    clusters = _clusters(training)
    effects = np.ones(len(training.mappers))
    if clusters is None:
        return effects
    target = np.unique(training.target.values, return_inverse=True)[1].astype(float)
    target -= target.mean()
    for column, codes in enumerate(training.codes):
        products = target * (codes - codes.mean())
        products -= products.mean()
        effects[column] = np.square(np.bincount(clusters, products)).sum() / ((products**2).sum() or 1)
    return effects.clip(1)


def _clusters(training: PreparedInMemory) -> Ints | None:
    scheme = training.scheme
    if scheme.by_time:
        return training.parts(_STRETCHES)
    return group_numbers(training.frame, scheme.groups) if scheme.groups else None
