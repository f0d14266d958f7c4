"""What it costs, in nats, to state the target of every row, given the rules.

Near any one list the cost is linear: a row's share is its statistics times its rule's vector of losses.
`slope` carries what those vectors need to know of the list as a whole.
"""

import functools
import math
from typing import Protocol, Self

import attrs
import numpy as np

from rulekit.engine.totals import Floats, Ints, Mask

_NOTHING = 1e-12
_EXACT_ENOUGH = 1e-3  # of the target's variance: a fit this close gains little from getting closer
_BARS_A_DEVIATION = 20
_TILTS = np.sinh(np.linspace(-3.5, 3.5, 1401))  # closest near 0, where most rules are, and out to 16


class Loss(Protocol):
    @property
    def per_row(self) -> float:
        """The evidence in a unit of weight."""

    def predictions(self, totals: Floats) -> Ints | Floats:
        """From the totals of a list's rules, its default last: the class or the mean of each."""

    def levels(self, totals: Floats) -> Floats:
        """From the same totals: what a monotone constraint holds of."""

    def measure(self, totals: Floats) -> tuple[float, float, Floats]:
        """From the same totals: the nats, the slope and the vectors."""

    def vectors(self, totals: Floats, slope: float) -> Floats:
        """The losses of new rules with these totals."""

    def allows(self, totals: Floats) -> Mask:
        """Whether rules with these totals meet the user's limits."""


@attrs.frozen(eq=False)
class ClassLoss:
    """Statistics are the weight of each class. Two ways to state the classes are blended.

    One lists the mistakes. It rewards accuracy alone, and the rarer mistakes are, the more each one costs.
    The other uses each rule's own class shares, which tells a clean rule from a lucky one.
    """

    costs: Floats  # (true class, predicted class); a row can cost 1 on average
    weight: float  # of all rows
    per_row: float
    per_cost: float  # the evidence in a unit of cost, which is less where a few rows carry most of it
    by_shares: float
    min_support: float
    event: int

    def levels(self, totals: Floats) -> Floats:
        levels: Floats = totals[:, self.event] / (totals.sum(axis=1) + _NOTHING)
        return levels

    def measure(self, totals: Floats) -> tuple[float, float, Floats]:
        mistakes, surprises = self.costs.T[self.predictions(totals)], self._surprises(totals)
        n_wrong = len(self.costs) - 1
        spare = 0.5 / self.per_cost
        rate = (_total(totals, mistakes) + spare) / (self.weight + 2 * spare)
        likely = min(rate, 0.98 * n_wrong / (n_wrong + 1))  # beyond a blind guess, the cost must go on rising
        slope = math.log(n_wrong * (1 - likely) / likely)
        scale = (1 - self.by_shares) * self.per_cost
        listed = scale * (self.weight + 2 * spare) * (rate * slope - math.log1p(-likely))
        return listed + _total(totals, surprises), scale * slope, scale * slope * mistakes + surprises

    def vectors(self, totals: Floats, slope: float) -> Floats:
        return slope * self.costs.T[self._choices(totals)] + self._surprises(totals)

    def allows(self, totals: Floats) -> Mask:
        heavy: Mask = totals.sum(axis=-1) >= self.min_support
        return heavy

    def predictions(self, totals: Floats) -> Ints:
        return self._choices(totals)

    def _choices(self, totals: Floats) -> Ints:
        costs = (
            np.einsum("...a,ap->...p", totals, self.costs) if self._stakes is None else totals * -self._stakes
        )
        cheapest: Ints = costs.argmin(axis=-1)
        return cheapest

    @functools.cached_property
    def _stakes(self) -> Floats | None:
        """The cost of a mistake on each class, if what is predicted instead does not matter."""
        stakes: Floats = self.costs.max(axis=1)
        return stakes if (self.costs + np.diag(stakes) == stakes[:, None]).all() else None

    def _surprises(self, totals: Floats) -> Floats:
        smoothed = totals + 1 / len(self.costs)
        surprises: Floats = np.log(smoothed.sum(axis=-1, keepdims=True) / smoothed)
        return surprises * (self.by_shares * self.per_row)


@attrs.frozen
class SquaredLoss:
    """Statistics are a row's weight, and its weight times versions of its target, each of variance 1.

    Errors are taken to be normal.
    """

    weight: float
    per_row: float
    min_support: float
    version: int  # the statistic to fit
    deviance: float = 1  # of the average row, with no rules

    def measure(self, totals: Floats) -> tuple[float, float, Floats]:
        vectors = self.vectors(totals, 1)
        unexplained = max(1 + _total(totals, vectors) / (self.weight * self.deviance), 0) + _EXACT_ENOUGH
        slope = self.per_row / (2 * unexplained)
        return self.per_row * self.weight * self.deviance / 2 * math.log(unexplained), slope, slope * vectors

    def vectors(self, totals: Floats, slope: float) -> Floats:
        means, vectors = self.predictions(totals), np.zeros_like(totals)
        vectors[..., 0], vectors[..., self.version] = slope * means * means, -2 * slope * means
        return vectors

    def levels(self, totals: Floats) -> Floats:
        """The last statistic is the target itself."""
        return totals[:, -1] / (totals[:, 0] + _NOTHING)

    def predictions(self, totals: Floats) -> Floats:
        return totals[..., self.version] / (totals[..., 0] + _NOTHING)

    def allows(self, totals: Floats) -> Mask:
        heavy: Mask = totals[..., 0] >= self.min_support
        return heavy


@attrs.frozen(eq=False, kw_only=True)
class SkewedLoss(SquaredLoss):
    """A rule's rows are taken to follow the target's own distribution, tilted exponentially to their mean.

    For a normal target this is `SquaredLoss`. For one that is mostly zero, a few large values in a small rule
    are no longer the miracle that normal errors would make of them.
    """

    tilts: Floats
    means: Floats  # under each tilt
    cumulants: Floats  # the log of the mean of exp(tilt * target)

    @classmethod
    def of(cls, loss: SquaredLoss, amounts: Floats) -> Self:
        weights = amounts[:, 0]
        # A histogram stands in for the rows, with each bar at the mean of its own.
        bars = np.round(amounts[:, loss.version] / weights * _BARS_A_DEVIATION).astype(np.int64)
        bars -= bars.min()
        heights, sums = np.bincount(bars, weights), np.bincount(bars, amounts[:, loss.version])
        values, shares = sums[heights > 0] / heights[heights > 0], heights[heights > 0] / loss.weight
        exponents = _TILTS[:, None] * values + np.log(shares)
        cumulants = np.logaddexp.reduce(exponents, axis=1)
        means = np.maximum.accumulate((np.exp(exponents - cumulants[:, None]) * values).sum(axis=1))
        exact = (_TILTS[:, None] * values - cumulants[:, None]).max(axis=0)  # a rule for each value
        fields = {**attrs.asdict(loss), "deviance": max(2 * float((shares * exact).sum()), _NOTHING)}
        return cls(**fields, tilts=_TILTS, means=means, cumulants=cumulants)

    def vectors(self, totals: Floats, slope: float) -> Floats:
        tilts, vectors = np.interp(self.predictions(totals), self.means, self.tilts), np.zeros_like(totals)
        vectors[..., 0] = 2 * slope * np.interp(tilts, self.tilts, self.cumulants)
        vectors[..., self.version] = -2 * slope * tilts
        return vectors


def _total(totals: Floats, vectors: Floats) -> float:
    """Not `np.vdot`, whose threads would make the rounding, and so the list, depend on the machine."""
    return float(np.einsum("rs,rs->", totals, vectors))
