"""What a scorecard's scores mean, for people to read: the comments under its rules."""

import itertools
import math

import numpy as np

from rulekit.model.scorecard import Scorecard
from rulekit.model.spelling import spell_name, spell_value
from rulekit.ruletext.layout import aligned, even_cells, few_digits, percent

_MOST_STEPS = 10  # as many as fit across a page
_MOST_LOG_ODDS = 7  # beyond this, a probability is within 0.1% of certain


def score_tables(card: Scorecard) -> list[str]:
    """A sentence on the scale, a table from score to prediction, and how the training rows fared."""
    scores, target = round_scores(card), spell_name(card.target.name)
    title = "probability" if card.classes else target
    rows = [["score", *map(str, scores)], [title, *_cells(card, card.link.apply(np.array(scores)).tolist())]]
    tables = [_scale(card), aligned(rows, [False] + [True] * len(scores))]
    if card.bands:
        means = _cells(card, [band.mean for band in card.bands])
        rows = [["score", "training rows", "rate" if card.classes else "mean"]]
        for band, mean in zip(card.bands, means, strict=True):
            span = f"{band.low} to {band.high}" if band.low < band.high else str(band.low)
            rows.append([span, few_digits(band.support), mean])
        tables.append(aligned(rows, [False, True, True]))
    return "\n\n".join(tables).split("\n")


def _scale(card: Scorecard) -> str:
    link, target = card.link, spell_name(card.target.name)
    rises = link.scale > 0
    doubling = f"with every {few_digits(math.log(2) / abs(link.scale))} points {'more' if rises else 'fewer'}"
    if card.event is not None:
        event, side = f"{target} = {spell_value(card.event)}", "above" if rises else "below"
        return f"The odds of {event} double {doubling}. It is predicted {side} a score of {card.cutoff}."
    if card.exposure is not None:
        target += f" per {spell_name(card.exposure)}"
    if link.name == "exp":
        return f"{target} doubles {doubling}."
    return f"{target} = {link.offset:.6g} {'+' if rises else '-'} {abs(link.scale):.6g} * score"


def _cells(card: Scorecard, numbers: list[float]) -> list[str]:
    return list(map(percent, numbers)) if card.classes else even_cells(numbers, digits=4, fewest_decimals=0)


def round_scores(card: Scorecard) -> list[int]:
    """Evenly spaced, across the scores of training or else those that the points allow."""
    if card.bands:
        low, high = min(band.low for band in card.bands), max(band.high for band in card.bands)
    else:
        low = card.base_points + sum(min(rule.points, 0) for rule in card.members)
        high = card.base_points + sum(max(rule.points, 0) for rule in card.members)
    if card.classes:
        middle, reach = card.link.even_odds, _MOST_LOG_ODDS / abs(card.link.scale)
        if low < middle + reach and high > middle - reach:
            low, high = math.floor(max(low, middle - reach)), math.ceil(min(high, middle + reach))
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in steps if high - low <= _MOST_STEPS * step)
    return list(range(low // step * step, high + step, step))
