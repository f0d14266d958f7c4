"""Whether two periods differ by more than chance.

Each function gives evidence as a log likelihood ratio, so that one threshold serves them all. Sizes are
numbers of unweighted rows that would be as informative.
"""

import math
from statistics import NormalDist

import numpy as np

from rulekit.evaluation.shares import Floats, share

_FEWEST_FOR_A_MEAN = 5  # fewer rows tell nothing of their own spread
_EMPTY_BIN = 0.5  # rows; PSI is infinite where one period has none


def needed_evidence(chance: float) -> float:
    """What an unchanged rate or mean passes with this chance, in either direction."""
    return NormalDist().inv_cdf(chance / 2) ** 2 / 2


def needed_for_bins(chance: float, n_bins: int) -> float:
    """Likewise for a distribution, by Laurent and Massart's bound on chi-squared."""
    freedom, surprise = max(n_bins - 1, 1), -math.log(chance)
    return freedom / 2 + math.sqrt(freedom * surprise) + surprise


def rate_evidence(then: Floats, n_then: Floats, now: Floats, n_now: Floats) -> Floats:
    """The G-test, which holds for rare events too. One newer row is excused, so that no single row counts."""
    excused = np.minimum(share(np.ones_like(n_now), n_now), abs(now - then))
    now = now - np.sign(now - then) * excused
    return _divergence(np.array([then, 1 - then]), n_then, np.array([now, 1 - now]), n_now)


def bins_evidence(then: Floats, n_then: float, now: Floats, n_now: float) -> float:
    """Of the shares of each bin."""
    excused = min(1 / (n_now * abs(now - then).sum() / 2 or 1), 1)
    return float(_divergence(then, np.array(n_then), now + excused * (then - now), np.array(n_now)))


def mean_evidence(change: Floats, spread: Floats, n_then: Floats, n_now: Floats) -> Floats:
    """The t-test."""
    rows = np.where(np.minimum(n_then, n_now) >= _FEWEST_FOR_A_MEAN, n_then + n_now, np.nan)
    return np.asarray((rows - 2) / 2 * np.log1p(share(change, spread) ** 2 * n_then * n_now / rows**2))


def psi(then: Floats, n_then: float, now: Floats, n_now: float) -> float:
    """The population stability index of the shares of each bin."""
    used = (then > 0) | (now > 0)
    then, now = then[used], now[used]
    # A bin that stays empty in a small batch has not grown.
    before = np.where(then > 0, then, np.minimum(_EMPTY_BIN / n_then, now))
    after = np.where(now > 0, now, np.minimum(_EMPTY_BIN / n_now, then))
    return float(((after - before) * np.log(after / before)).sum())


def _divergence(then: Floats, n_then: Floats, now: Floats, n_now: Floats) -> Floats:
    pooled = share(then * n_then + now * n_now, n_then + n_now)

    def from_pooled(shares: Floats) -> Floats:
        return np.asarray((shares * np.log(np.where(shares > 0, share(shares, pooled), 1))).sum(axis=0))

    return n_then * from_pooled(then) + n_now * from_pooled(now)
