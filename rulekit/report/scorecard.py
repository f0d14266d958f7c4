"""What a scorecard's page says: its rules, and its bands of scores in training and on newer rows."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from rulekit.evaluation.ranking import Ranking
from rulekit.model.scorecard import PointRule, Scorecard
from rulekit.report.newer import Newer
from rulekit.report.plots import Axis, Plot, Point, Series, points_of
from rulekit.report.ranking import Ranked
from rulekit.report.wording import quantity, round_percent, score

_BANDS = 12  # for a card that has none of its own
_CURVE_POINTS = 100


@attrs.frozen
class CardRow:
    rule: PointRule
    share: float | None  # of the training rows that meet it
    newer_share: float | None


@attrs.frozen
class Observed:
    share: float  # of all rows
    mean: float | None  # the event's rate, or the mean of the target


@attrs.frozen
class BandRow:
    low: int
    high: int
    training: Observed | None
    newer: Observed | None


@attrs.frozen(eq=False, slots=False)
class CardFigures:
    card: Scorecard
    newer: Newer | None

    @property
    def trained_rows(self) -> float:
        return sum(band.support for band in self.card.bands)

    @property
    def training_mean(self) -> float:
        return sum(band.support * band.mean for band in self.card.bands) / self.trained_rows

    @property
    def doubling(self) -> float:
        """The points that double the odds, or the rate. It is negative if they halve it."""
        return math.log(2) / self.card.link.scale

    def prediction(self, points: Any) -> Any:
        return self.card.link.apply(np.asarray(points, float))

    @property
    def rules(self) -> list[CardRow]:
        rows, newer, total = [], self.newer, self.trained_rows
        for rule, term in zip(self.card.members, self.card.terms, strict=True):
            share = rule.support / total if rule.support is not None and total else None
            now = None
            if newer:
                is_met = (term.model.rule_ids(newer.frame) == term.model.rule_list[0].id).to_numpy()
                now = float(np.average(is_met, weights=newer.weights))
            rows.append(CardRow(rule, share, now))
        return rows

    @functools.cached_property
    def bands(self) -> list[BandRow]:
        """In rising order, with no gaps. The outer two stretch to hold the newer rows."""
        lows, highest = self._edges()
        highs = [*(low - 1 for low in lows[1:]), highest]
        training: list[Observed | None] = [None] * len(lows)
        if self.trained_rows:
            training = [Observed(band.support / self.trained_rows, band.mean) for band in self.card.bands]
        return list(map(BandRow, lows, highs, training, self._newer_by_band(lows)))

    @property
    def ranked(self) -> Ranked | None:
        """As far as the bands tell it: the rows of a band tie."""
        card = self.card
        if not (card.classes and self.trained_rows):
            return None
        edges = np.array([band.low if card.link.scale > 0 else band.high for band in card.bands])
        rows, means = np.array([(band.support, band.mean) for band in card.bands], float).T
        ranking = Ranking.of(self.prediction(edges), rows, rows * means, points=edges)
        if not ranking.has_both:
            return None
        metrics = {"event_rate": ranking.event_rate, "auc": ranking.auc, "ks": ranking.ks}
        return Ranked("training rows", ranking, metrics, None)

    @property
    def distribution_plot(self) -> Plot | None:
        series: list[Series] = []
        for colour, (name, observed) in enumerate(self._periods()):
            steps = _steps((band, found.share / (band.high - band.low + 1)) for band, found in observed)
            series.append(Series(name, steps, "line" if series else "area", colour))
        heights = [point.y for one in series for point in one.points]
        up = Axis.around("rows per point", [0, *heights], round_percent)
        return Plot("Distribution of scores", self._score_axis, up, series) if heights else None

    @property
    def prediction_plot(self) -> Plot:
        scores = np.linspace(self.bands[0].low, self.bands[-1].high, _CURVE_POINTS)
        series = [Series("the card", points_of(scores, self.prediction(scores)), "guide")]
        for colour, (name, observed) in enumerate(self._periods()):
            # Steps, since a dot in the middle of a wide outer band would lie far from most of its rows.
            steps = _steps((band, found.mean) for band, found in observed if found.mean is not None)
            series.append(Series(name, steps, colour=colour))
        heights = [point.y for one in series for point in one.points]
        if self.card.classes:
            up = Axis.around("probability", [0, *heights], round_percent)
        else:
            up = Axis.around(self.card.target.name, heights, quantity)
        return Plot("The card, and what happened in each band", self._score_axis, up, series)

    @property
    def _score_axis(self) -> Axis:
        return Axis.around("score", [self.bands[0].low, self.bands[-1].high], score, whole=True)

    def _periods(self) -> list[tuple[str, list[tuple[BandRow, Observed]]]]:
        return [
            ("training rows", [(band, band.training) for band in self.bands if band.training]),
            ("newer rows", [(band, band.newer) for band in self.bands if band.newer]),
        ]

    @functools.cached_property
    def _newer_points(self) -> Any:
        return self.card.points(self.newer.frame).to_numpy() if self.newer else np.empty(0, int)

    def _edges(self) -> tuple[list[int], int]:
        """The lowest score of each band, and the highest of all."""
        card = self.card
        seen = [int(end(self._newer_points)) for end in (np.min, np.max)] if self.newer else []
        if self.trained_rows:
            first, *lows = (band.low for band in card.bands)
            return [min([first, *seen]), *lows], max([card.bands[-1].high, *seen])
        points = [rule.points for rule in card.members]
        lowest, highest = seen or [
            card.base_points + sum(end(one, 0) for one in points) for end in (min, max)
        ]
        return list(range(lowest, highest + 1, (highest - lowest) // _BANDS + 1)), highest

    def _newer_by_band(self, lows: list[int]) -> list[Observed | None]:
        def by_band(points: Any, terms: Any) -> Any:
            return np.bincount(np.searchsorted(lows, points, "right") - 1, terms, len(lows))

        if self.newer is None:
            return [None] * len(lows)
        shares = by_band(self._newer_points, self.newer.weights) / self.newer.weights.sum()
        means = [None] * len(lows)
        if ranking := self.newer.ranking:
            rows, events = by_band(ranking.points, ranking.rows), by_band(ranking.points, ranking.events)
            means = [total / weight if weight else None for total, weight in zip(events, rows, strict=True)]
        return list(map(Observed, shares.tolist(), means))


def _steps(heights: Iterable[tuple[BandRow, float]]) -> list[Point]:
    return [Point(edge, height) for band, height in heights for edge in (band.low - 0.5, band.high + 0.5)]
