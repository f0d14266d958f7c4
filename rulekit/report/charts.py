"""The geometry of the page's charts, in shares of their width and height."""

from collections.abc import Sequence

import attrs
import numpy as np

from rulekit.evaluation import Evaluation
from rulekit.evaluation.shares import Floats
from rulekit.model.base import Model
from rulekit.report.figures import RuleRow
from rulekit.ruletext.digits import enough_digits

_MOST_CLASSES = 20  # a larger matrix does not fit a screen
_BINS = 31  # odd, so that one is centred on no error


@attrs.frozen
class Confusion:
    names: list[str]
    rows: list[tuple[list[float], float]]  # for each true class: its count by prediction, and its total
    n_omitted: int


def confusion(evaluation: Evaluation) -> Confusion:
    """With many classes, only the commonest."""
    assert evaluation.confusion is not None
    names, counts = evaluation.confusion.columns[1:], evaluation.confusion[:, 1:].to_numpy()
    totals = counts.sum(axis=1)
    kept = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES]).tolist()
    rows = [(counts[position, kept].tolist(), float(totals[position])) for position in kept]
    return Confusion([names[position] for position in kept], rows, len(names) - len(kept))


@attrs.frozen
class Histogram:
    limit: float  # the bars run from minus this to this, and the outer two also hold what lies beyond
    bars: list[tuple[float, float, float]]  # the middle, the rows, and the height


def histogram(residuals: Floats, weights: Floats) -> Histogram:
    limit = float(f"{np.quantile(np.abs(residuals), 0.99):.2g}") or float(np.abs(residuals).max()) or 1.0
    rows, edges = np.histogram(residuals.clip(-limit, limit), _BINS, (-limit, limit), weights=weights)
    middles = ((edges[:-1] + edges[1:]) / 2 / limit).round(6) * limit
    heights = rows / (rows.max() or 1)
    return Histogram(limit, list(zip(middles.tolist(), rows.tolist(), heights.tolist(), strict=True)))


@attrs.frozen
class Scatter:
    low: float
    high: float
    top: float
    digits: int  # of a prediction
    dots: list[tuple[RuleRow, float, float, float]]  # across, up, and size


def spreads(rows: Sequence[RuleRow]) -> Scatter | None:
    """Each rule's prediction against the spread of its training rows."""
    known = [row for row in rows if row.rule.outcome.support and row.rule.outcome.spread is not None]
    if not known:
        return None
    outcomes = [row.rule.outcome for row in known]
    across, up, weight = np.array([(one.prediction, one.spread, one.support) for one in outcomes]).T
    low, high, top = float(across.min()), float(across.max()), float(up.max())
    places = np.column_stack(
        [(across - low) / (high - low or 1), up / (top or 1), np.sqrt(weight / weight.max())]
    )
    dots = [(row, x, y, size) for row, (x, y, size) in zip(known, places.tolist(), strict=True)]
    return Scatter(low, high, top, enough_digits(across.tolist()), dots)


def importances(model: Model) -> list[tuple[str, float]]:
    return [(name, share) for name, share in model.importances().iter_rows() if share > 0]
