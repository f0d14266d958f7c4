"""The families of generalised linear models: how a score gives a mean, and how noisy rows are around it."""

from collections.abc import Callable

import attrs
import numpy as np

from rulekit.engine.totals import Floats
from rulekit.model.sums import LinkName

_SUREST = 30.0  # a score beyond this changes no probability, and could overflow


@attrs.frozen
class Family:
    link: LinkName
    mean: Callable[[Floats], Floats]
    score: Callable[[float], float]  # the inverse of `mean`
    variance: Callable[[Floats], Floats]  # at a mean, apart from the dispersion
    cumulant: Callable[[Floats], Floats]  # a row's log likelihood is y * score less this
    dispersed: bool = True  # whether the dispersion must be estimated

    def dispersion(self, y: Floats, means: Floats, weights: Floats) -> float:
        if not self.dispersed:
            return 1
        # Never quite zero, so that a perfect fit does not make all evidence infinite.
        squares = np.square(y - means) + 1e-6 * np.square(y - np.average(y, weights=weights))
        return float((weights * squares).sum() / (weights * self.variance(means)).sum()) or 1


def _exp(scores: Floats) -> Floats:
    powers: Floats = np.exp(scores.clip(-_SUREST, _SUREST))
    return powers


LOGISTIC = Family(
    "logistic",
    mean=lambda scores: 1 / (1 + _exp(-scores)),
    score=lambda mean: float(np.log((mean + 1e-12) / (1 - mean + 1e-12))),
    variance=lambda means: means * (1 - means),
    cumulant=lambda scores: np.logaddexp(0, scores),
    dispersed=False,
)
POISSON = Family("exp", _exp, lambda mean: float(np.log(mean + 1e-12)), lambda means: means, _exp)
NORMAL = Family("identity", lambda scores: scores, float, np.ones_like, lambda scores: scores * scores / 2)
