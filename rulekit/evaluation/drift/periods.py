"""What is known of one period: totals from a table's rows, or the statistics that a model keeps."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.evaluation.shares import Floats, share
from rulekit.model.base import Model
from rulekit.model.columns import Value
from rulekit.model.rule import Outcome
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard


@attrs.frozen(eq=False)
class Tally:
    """The weight of the rows in each bin, and the sum of their squared weights."""

    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, positions: NDArray[Any], weights: Floats | None, size: int) -> Self:
        totals = np.bincount(positions, weights, size).astype(float)
        squares = totals if weights is None else np.bincount(positions, weights**2, size).astype(float)
        return cls(totals, squares)

    @classmethod
    def even(cls, weights: Any, row_weight: float) -> Self:
        return cls(np.array(weights, float), np.array(weights, float) * row_weight)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.weights + other.weights, self.squares + other.squares)

    def pooled(self, members: NDArray[Any]) -> "Tally":
        """Each row of `members` says how much of each bin goes into one pool."""
        return Tally(members @ self.weights, members**2 @ self.squares)

    @property
    def shares(self) -> Floats:
        return share(self.weights, self.weights.sum())

    @property
    def row_weights(self) -> Floats:
        """For each bin, the weight that is worth one unweighted row as evidence; 0 if it is empty."""
        return np.nan_to_num(share(self.squares, self.weights))

    @property
    def row_weight(self) -> float:
        return float(self.squares.sum() / self.weights.sum())


@attrs.frozen(eq=False)
class Outcomes:
    """By segment, over the rows whose outcome is known. For a rate, each row's number is 1 or 0."""

    known: Tally
    sums: Tally  # each row's weight times its number
    squared: Floats  # each row's weight times its squared number; NaN where that was not kept

    def __add__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(self.known + other.known, self.sums + other.sums, self.squared + other.squared)

    def pooled(self, members: NDArray[Any]) -> "Outcomes":
        return Outcomes(self.known.pooled(members), self.sums.pooled(members), members @ self.squared)

    @property
    def means(self) -> Floats:
        return share(self.sums.weights, self.known.weights)

    @property
    def spreads(self) -> Floats:
        return np.sqrt(np.maximum(share(self.squared, self.known.weights) - self.means**2, 0))

    def sizes(self, is_rate: bool) -> Floats:
        """In unweighted rows. Where events and other rows weigh differently, the heavier kind sets it."""
        known, events = self.known, self.sums
        row_weights = np.maximum(known.row_weights, known.row_weight)
        if is_rate:
            others = Tally(known.weights - events.weights, known.squares - events.squares)
            is_rounding = np.isclose(known.weights, events.weights, rtol=1e-9, atol=0)
            row_weights = np.max([row_weights, events.row_weights, others.row_weights * ~is_rounding], axis=0)
        return known.weights / row_weights


@attrs.frozen(eq=False)
class Period:
    segments: Tally
    columns: dict[str, Tally]  # in the model's bins
    outcomes: Outcomes | None
    n_rows: int = 0  # of a table
    n_known: int = 0

    def __add__(self, other: "Period") -> "Period":
        return Period(
            self.segments + other.segments,
            {name: tally + other.columns[name] for name, tally in self.columns.items()},
            self.outcomes and other.outcomes and self.outcomes + other.outcomes,
            self.n_rows + other.n_rows,
            self.n_known + other.n_known,
        )


def training_support(model: Model) -> list[float] | None:
    """The weight of the training rows in each segment, if the model keeps it."""
    if isinstance(model, RuleModel):
        found = [outcome.support for outcome in model.outcomes.values()]
    else:
        found = [band.support for band in model.bands] if isinstance(model, Scorecard) else []
    support = [weight for weight in found if weight is not None]
    return support if len(support) == len(found) and any(support) else None


def training_period(model: Model, event: Value | None, centre: float, row_weight: float) -> Period:
    """Its outcomes are the rate of the `event` or, with None, the precision or the mean less `centre`."""
    support = Tally.even(training_support(model), row_weight)
    columns = {}
    for bins in model.bins:
        if any(counts := model.profile.counts(bins) or ()):
            columns[bins.column.name] = Tally.even(counts, 1)
    if isinstance(model, RuleModel):
        means, spreads = np.array([_moments(model, own, event) for own in model.outcomes.values()], float).T
    else:
        assert isinstance(model, Scorecard)
        means = np.array([band.mean for band in model.bands])
        means, spreads = means if event in (None, model.event) else 1 - means, np.full(len(means), np.nan)
    sums = Tally.even(support.weights * (means - centre), row_weight)
    squared = np.where(support.weights > 0, support.weights * (spreads**2 + (means - centre) ** 2), 0)
    return Period(support, columns, Outcomes(support, sums, squared))


def _moments(model: RuleModel, outcome: Outcome, event: Value | None) -> tuple[Any, float | None]:
    if not model.classes:
        return outcome.prediction, outcome.spread
    label = outcome.prediction if event is None else event
    return outcome.counts[model.classes.index(label)] / (sum(outcome.counts) or 1), None
