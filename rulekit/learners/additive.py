"""A smooth additive model, which tells how much of each row's target is signal.

Rules that are searched on its estimates, and not on the raw outcomes, are not led astray by lucky rows. Each
column's effect has a Gaussian prior: a random walk over ordered bins, or independent values for categories.
The priors' scales are learned from the table (MacKay's automatic relevance determination), so a column of
noise fades away, and nothing needs cross-validation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.engine.totals import Floats, divide
from rulekit.learners.families import Family

_SWEEPS = 8  # of backfitting: the estimates barely move after that
_MOST_STEPS = 64  # in the walk of an ordered column, whose update takes the cube of this
_MOST_COLUMNS = 150  # of a wider table, those that tell most by themselves
_USUAL_SCALE = 0.02  # the variance of an effect before any evidence, in log odds or variances of the target
_SCALE_EVIDENCE = 2  # how many well-measured values the common scale counts for in a column's own
_STEP_EVIDENCE = 2  # likewise the column's scale in that of one step. This lets a sharp step stay sharp


class Effect:
    """What each bin of one column adds to the score. Categories are independent of each other."""

    def __init__(self, bins: NDArray[Any], n_bins: int, design_effect: float = 1) -> None:
        self.bins, self.values = bins, np.zeros(n_bins)
        self.design_effect, self.scale = design_effect, np.nan
        self.squares = self.freedom = 0.0  # what the last update saw of the scale
        self.complexity = 0.0  # the nats that the values must gain to be likelier than none (Occam's factor)

    def update(self, gradients: Floats, curvatures: Floats) -> Floats:
        """The most probable values, given the totals of each bin with this effect taken out."""
        precisions = curvatures + 1 / self.scale
        values = gradients / precisions
        trust = curvatures / precisions
        self.complexity = -float(np.log1p(-trust.clip(max=1 - 1e-15)).sum()) / 2
        values -= trust * values.sum() / trust.sum()  # a common shift is left to the intercept
        self._weigh(values / np.sqrt(self.scale), trust * (1 - trust / trust.sum()))
        return values

    def _weigh(self, standardised: Floats, trust: Floats) -> None:
        """`trust` says how far the rows, and not the prior, decide each value."""
        self.complexity += float(standardised @ standardised) / 2
        self.squares, self.freedom = self.scale * float(standardised @ standardised), float(trust.sum())


class OrderedEffect(Effect):
    """A trend, a random walk, and a value for the missing."""

    def __init__(self, bins: NDArray[Any], n_bins: int, design_effect: float, weights: Floats) -> None:
        super().__init__(bins, n_bins, design_effect)
        shares = np.bincount(bins, weights, n_bins) / weights.sum()
        # Halfway between each bin's quantile and its number, so that a sparse tail has room to move.
        places = (shares[1:].cumsum() - shares[1:] / 2 + np.linspace(0, 1, n_bins - 1)) / 2
        starts = np.arange(1, n_bins - 1, -(-n_bins // _MOST_STEPS))
        basis = np.zeros((n_bins, len(starts) + 2))
        basis[1:, 2:] = np.arange(n_bins - 1)[:, None] >= starts
        basis[1:, 2:] *= np.sqrt(np.diff(places[np.append(0, starts)]))
        basis[0, 0], basis[1:, 1] = np.sqrt(0.5), places
        basis[0, 1:] = divide(shares[1:] @ basis[1:, 1:], shares[1:].sum())
        basis -= shares @ basis
        spread = np.clip(
            2 * (1 - shares @ shares), 0, 1
        )  # a column that is nearly constant can explain little
        self._basis = basis * np.sqrt(spread / (shares @ np.square(basis).sum(axis=1) + 1e-12))
        self._step_scales = np.ones(basis.shape[1])

    def update(self, gradients: Floats, curvatures: Floats) -> Floats:
        basis = self._basis * np.sqrt(self.scale * self._step_scales)
        covariance = np.linalg.inv((basis.T * curvatures) @ basis + np.eye(basis.shape[1]))
        steps, trust = covariance @ (gradients @ basis), 1 - covariance.diagonal()
        self.complexity = -float(np.linalg.slogdet(covariance)[1]) / 2
        self._weigh(steps, trust)
        self._step_scales = (self._step_scales * steps**2 + _STEP_EVIDENCE) / (trust + _STEP_EVIDENCE)
        values: Floats = basis @ steps
        return values


def additive_scores(
    effects: Sequence[Effect], y: Floats, weights: Floats, family: Family, offsets: Floats | None = None
) -> Floats:
    """Each row's score, on top of any offsets. A weight of 1 is one independent row."""
    start = family.score(float(np.average(y, weights=weights)))
    scores = np.full(len(y), start) if offsets is None else offsets.copy()
    unit = float(np.average(np.square(y - start), weights=weights)) if family.link == "identity" else 1
    if not (effects and unit):
        return scores
    if len(effects) > _MOST_COLUMNS:
        effects = _most_telling(effects, y, weights)
    for effect in effects:
        effect.values[:], effect.scale = 0, _USUAL_SCALE * unit
    for _ in range(_SWEEPS):
        _sweep(effects, scores, y, weights, family)
        common = np.exp(np.mean(np.log([effect.scale for effect in effects])))
        for effect in effects:
            effect.scale = (effect.squares + _SCALE_EVIDENCE * common) / (effect.freedom + _SCALE_EVIDENCE)
    return scores


def _sweep(effects: Sequence[Effect], scores: Floats, y: Floats, weights: Floats, family: Family) -> None:
    """One Newton step for each effect in turn."""
    means = family.mean(scores)
    weights = weights / family.dispersion(y, means, weights)
    gradients, curvatures = weights * (y - means), weights * (family.variance(means) + 1e-9)
    squares, moved = gradients**2, np.full(len(y), gradients.sum() / curvatures.sum())
    for effect in effects:
        bins, n_bins = effect.bins, len(effect.values)
        curvature = np.bincount(bins, curvatures, n_bins)
        gradient = np.bincount(bins, gradients - curvatures * moved, n_bins) + curvature * effect.values
        noise = np.full(n_bins, effect.design_effect, float)
        if family.dispersed:  # a bin that holds an outlier is less sure than its size suggests
            noise *= np.maximum(np.bincount(bins, squares, n_bins) / (curvature + 1e-300), 1)
        values = effect.update(gradient / noise, curvature / noise)
        moved += (values - effect.values).take(bins)
        effect.values = values
    scores += moved if family.link == "identity" else moved.clip(-3, 3)


def _most_telling(effects: Sequence[Effect], y: Floats, weights: Floats) -> list[Effect]:
    residuals = weights * (y - np.average(y, weights=weights))

    def excess(effect: Effect) -> float:
        totals, sizes = np.bincount(effect.bins, residuals), np.bincount(effect.bins, weights)
        if isinstance(effect, OrderedEffect):
            below, size = totals.cumsum(), sizes.cumsum()
            return float((below**2 / (size * (1 - size / size[-1]) + 1)).max())
        return float(
            (totals**2 / (sizes + 1e-300) - (sizes > 0) * (residuals @ residuals) / sizes.sum()).sum()
        )

    return sorted(effects, key=excess, reverse=True)[:_MOST_COLUMNS]
