"""From rules to a card: fit their effects, and turn those into whole points."""

import math
from collections.abc import Sequence

import numpy as np

from rulekit import Band, BinnedTable, Floats, Link, RulekitError
from rulekit.learners import Smoothed

from .options import ScorecardOptions
from .rows import Mask
from .search import RIDGE

_NEWTON_STEPS = 25
_DOUBLE_ODDS, _CREDIT_DOUBLE_ODDS = 10, 20  # small enough to add by hand, and the industry's habit
_POINTS_A_DEVIATION = 30  # at least, in regression: rounding then costs next to nothing
_BANDS = 10


def fitted_effects(covers: Sequence[Mask], signs: Floats, smoothed: Smoothed, target: Floats) -> Floats:
    """The intercept, then each rule's effect. One that would go against its sign is left at 0."""
    family, weights = smoothed.family, smoothed.weights
    # Rows that meet the same rules are fitted as one.
    packed = np.packbits(np.array([np.ones(len(target), bool), *covers]), axis=0).T.copy()
    _, first_rows, groups = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
    design = np.unpackbits(packed[first_rows], axis=1, count=len(covers) + 1).T.astype(float)
    sizes, totals = np.bincount(groups, weights), np.bincount(groups, weights * target)
    unit = float(smoothed.y.var()) or 1 if family.link == "identity" else 1
    ridge = np.append(0, np.full(len(covers), RIDGE / unit))
    while True:
        effects = np.zeros(len(design))
        effects[0] = family.score(totals.sum() / sizes.sum())
        for _ in range(_NEWTON_STEPS):
            means = family.mean(np.einsum("k,kg->g", effects, design))
            hessian = np.einsum("ag,bg->ab", design * sizes * (family.variance(means) + 1e-12), design)
            gradient = np.einsum("kg,g->k", design, totals - sizes * means) - ridge * effects
            step = np.linalg.solve(hessian + np.diag(ridge), gradient)
            if family.link == "identity":
                effects += step
                break
            effects += step / max(abs(step).max() / 2, 1)
            if abs(step).max() < 1e-3:
                break
        against = effects * np.append(0, signs)
        if against.min() >= 0:
            return effects
        design[against.argmin()] = 0


def scaling(
    smoothed: Smoothed, options: ScorecardOptions, old_link: Link | None
) -> tuple[float, float | None]:
    """What one point adds to the link's argument, and that argument at a score of 0, where it is fixed."""
    link = smoothed.family.link
    if link != "logistic" and options.base_score is not None:
        raise RulekitError("A base score is for two classes. Leave it out, or set the task.")
    if link == "identity" and options.double_odds:
        raise RulekitError("A number has no odds to double. Leave out `double_odds`, or set the task.")
    if options.base_score is not None:
        scale = -math.log(2) / (options.double_odds or _CREDIT_DOUBLE_ODDS)
        return scale, -math.log(options.base_odds) - scale * options.base_score
    if old_link and old_link.name == link and not options.double_odds:
        return old_link.scale, old_link.offset  # so that a score keeps its meaning after a refit
    if link == "identity":
        spread = float(smoothed.y.std()) or abs(float(smoothed.y[0])) or 1
        return 10.0 ** math.floor(math.log10(spread / _POINTS_A_DEVIATION)), None
    return math.log(2) / (options.double_odds or _DOUBLE_ODDS), None


def base_and_link(points: Floats, scale: float, offset: float | None, smoothed: Smoothed) -> tuple[int, Link]:
    """The base points and the link with which the rows' `points` give the target's own mean."""
    family, weights = smoothed.family, smoothed.weights
    mean = float(np.average(smoothed.y, weights=weights))
    intercept = family.score(mean) - scale * np.average(points, weights=weights)
    for _ in range(_NEWTON_STEPS if family.link != "identity" else 0):
        means = family.mean(intercept + scale * points)
        slope = np.average(family.variance(means), weights=weights) + 1e-12
        intercept += np.clip((mean - np.average(means, weights=weights)) / slope, -1, 1)
    if offset is not None:
        return round((intercept - offset) / scale), Link(family.link, scale, offset)
    if family.link == "identity" and abs(intercept / scale) < 1e6:
        return round(intercept / scale), Link("identity", scale)
    return 0, Link(family.link, scale, float(f"{intercept:.{15 if family.link == 'identity' else 4}g}"))


def cutoff(link: Link, table: BinnedTable) -> int:
    """The score beyond which predicting the event costs least."""
    if not table.classes:
        return 0
    threshold = table.event_threshold
    score = (math.log(threshold / (1 - threshold)) - link.offset) / link.scale
    return math.floor(score) if link.scale > 0 else math.ceil(score)


def score_bands(scores: Floats, y: Floats, weights: Floats) -> tuple[Band, ...]:
    """Ranges of score that hold about a tenth of the rows each."""
    values, groups = np.unique(scores, return_inverse=True)
    sizes, totals = np.bincount(groups, weights), np.bincount(groups, weights * y)
    tenths = ((sizes.cumsum() - sizes / 2) / sizes.sum() * _BANDS).astype(int)
    runs = np.split(np.arange(len(values)), np.flatnonzero(np.diff(tenths)) + 1)
    return tuple(
        Band(
            int(values[run[0]]),
            int(values[run[-1]]),
            tidy(sizes[run].sum()),
            tidy(totals[run].sum() / sizes[run].sum(), 7),
        )
        for run in runs
    )


def tidy(number: float, digits: int = 10) -> float:
    """Without the digits that only rounding in a sum put there."""
    return float(f"{number:.{digits}g}")
