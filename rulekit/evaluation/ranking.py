"""Rows in order of score, and what follows from that order: AUC, KS, gains and calibration."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.evaluation.shares import Floats, amounts, share, wilson

# With more distinct scores, a gains table stops at these shares of the rows. Alert budgets are small.
_MOST_GAINS = 20
_GAINS_SHARES = (0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_CALIBRATION_BANDS = 10  # deciles, as in the Hosmer-Lemeshow table
_ROUNDING = 1e-9  # of sums of weights, relative to their total


@attrs.frozen(eq=False)
class Ranking:
    """The rows at each distinct score, the highest first. Rows that tie are never parted."""

    scores: Floats  # the event's probability, or the predicted number
    rows: Floats  # their weight
    events: Floats  # the weight of the events among them, or the total of the target
    values: Floats | None = None  # the amount of those events
    points: NDArray[np.int64] | None = None  # a scorecard's

    @classmethod
    def of(
        cls,
        scores: Floats,
        rows: Floats,
        events: Floats,
        values: Floats | None = None,
        points: NDArray[np.int64] | None = None,
    ) -> Self:
        """From groups in any order, which may tie or be empty."""
        kept = np.flatnonzero(rows > 0)
        negated, first, ranks = np.unique(-scores[kept], return_index=True, return_inverse=True)

        def summed(terms: Floats) -> Any:
            return np.bincount(ranks, terms[kept])

        return cls(
            -negated + 0.0,
            summed(rows),
            summed(events),
            None if values is None else summed(values),
            None if points is None else points[kept][first],
        )

    @classmethod
    def pooled(cls, parts: Sequence["Ranking"]) -> Self:
        values = [part.values for part in parts if part.values is not None]
        return cls.of(
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.events for part in parts]),
            np.concatenate(values) if values else None,
        )

    @property
    def event_rate(self) -> float:
        return float(self.events.sum() / self.rows.sum())

    @property
    def has_both(self) -> bool:
        """Events and other rows, without which there is no better or worse order."""
        return bool(self.events.any() and self._others.any())

    @property
    def flagged(self) -> Floats:
        """The share of all rows that have each score or a higher one."""
        return _running_share(self.rows)

    @property
    def recall(self) -> Floats:
        return _running_share(self.events)

    @property
    def precision(self) -> Floats:
        return share(self.events.cumsum(), self.rows.cumsum())

    @property
    def value_caught(self) -> Floats | None:
        return None if self.values is None else _running_share(self.values)

    @property
    def auc(self) -> float:
        return float(self._others @ (self.recall - self.events / self.events.sum() / 2) / self._others.sum())

    @property
    def ks(self) -> float:
        return float(np.abs(self.recall - _running_share(self._others)).max())

    @property
    def average_precision(self) -> float:
        return float(self.events @ self.precision / self.events.sum())

    @property
    def brier(self) -> float:
        return float((self.events @ (1 - self.scores) ** 2 + self._others @ self.scores**2) / self.rows.sum())

    @property
    def calibration_error(self) -> float:
        """The mean gap between the predicted and the actual rate, over the bands of `calibration`."""
        gaps = np.add.reduceat(self.events - self.rows * self.scores, self._band_starts)
        return float(np.abs(gaps).sum() / self.rows.sum())

    def recall_at(self, flagged: float) -> float:
        """What that share of the rows catches, if rows that tie are taken at random."""
        return float(np.interp(flagged, np.append(0, self.flagged), np.append(0, self.recall)))

    def gains(self) -> pl.DataFrame:
        """What comes of flagging every row whose probability is at least `threshold`."""
        columns = {
            "points": self.points,
            "threshold": self.scores,
            "flagged": self.flagged,
            "precision": self.precision,
            "recall": self.recall,
            "lift": self.precision / (self.event_rate or np.nan),
            "value_caught": self.value_caught,
        }
        kept = np.arange(len(self.scores))
        if len(kept) > _MOST_GAINS:
            within = self.flagged.searchsorted(np.add(_GAINS_SHARES, _ROUNDING)) - 1
            kept = np.unique(within.clip(0))
        present = {name: column[kept] for name, column in columns.items() if column is not None}
        return pl.DataFrame(present, nan_to_null=True)

    def calibration(self, z: float | None) -> pl.DataFrame:
        """The predicted and the actual mean in bands of score. `z` sets the interval of a rate."""
        starts = self._band_starts
        rows, events = np.add.reduceat(self.rows, starts), np.add.reduceat(self.events, starts)
        columns = {
            "low": np.minimum.reduceat(self.scores, starts),
            "high": self.scores[starts],
            "support": amounts(rows),
            "predicted": np.add.reduceat(self.rows * self.scores, starts) / rows,
            "actual": events / rows,
        }
        if z is not None:
            columns["actual_low"], columns["actual_high"] = wilson(events, rows, z)
        return pl.DataFrame(columns)

    @property
    def _others(self) -> Floats:
        return np.maximum(self.rows - self.events, 0)

    @property
    def _band_starts(self) -> NDArray[np.intp]:
        if len(self.scores) <= _CALIBRATION_BANDS:
            return np.arange(len(self.scores))
        middles = self.flagged - self.rows / self.rows.sum() / 2
        bands = np.minimum(np.floor(middles * _CALIBRATION_BANDS + _ROUNDING), _CALIBRATION_BANDS - 1)
        return np.unique(bands, return_index=True)[1]


def _running_share(terms: Floats) -> Floats:
    running = terms.cumsum()
    return share(running, running[-1])
