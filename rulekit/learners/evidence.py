"""How much evidence the rows hold for a test on each column."""

from typing import TYPE_CHECKING, Self

import attrs
import numpy as np

from rulekit.engine.totals import Floats, Ints

if TYPE_CHECKING:  # it imports Numba
    from rulekit.backends.preparing.training import PreparedInMemory

_STRETCHES = 30  # of a timeline: long enough to hold a trend, and enough to measure its pull


@attrs.frozen(eq=False)
class Evidence:
    per_weight: float  # the independent rows in a unit of weight, for the column that has most
    design_effects: Floats  # how many times fewer each column has

    @classmethod
    def of(cls, training: "PreparedInMemory") -> Self:
        """A survey weight of 1,000 is still one row."""
        weights, effects = training.weights, _design_effects(training)
        per_weight = 1 if weights is None else weights.sum() / (weights * weights).sum()
        least = effects.min() if len(effects) else 1
        return cls(float(per_weight / least), effects / least)


def _design_effects(training: "PreparedInMemory") -> Floats:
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


def _clusters(training: "PreparedInMemory") -> Ints | None:
    scheme = training.scheme
    if scheme.by_time:
        return training.parts(_STRETCHES)
    return scheme.row_groups(training.frame)
