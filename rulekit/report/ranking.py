"""What a page says of how a model ranks rows: its measures, gains and calibration."""

from collections.abc import Callable

import attrs
import numpy as np
import polars as pl

from rulekit.evaluation import Evaluation
from rulekit.evaluation.ranking import Ranking
from rulekit.evaluation.shares import Floats
from rulekit.report.plots import Axis, Plot, Point, Series, points_of
from rulekit.report.wording import quantity, round_percent

_CURVE_POINTS = 400  # one for each pixel across


@attrs.frozen(eq=False)
class Ranked:
    """One table's rows, in the model's order."""

    name: str  # such as "training rows"
    ranking: Ranking
    metrics: dict[str, float]
    calibration: pl.DataFrame | None
    impossible: float = 0

    @classmethod
    def of(cls, name: str, ranking: Ranking | None, evaluation: Evaluation | None) -> "Ranked | None":
        if not (ranking and evaluation and "auc" in evaluation.metrics):
            return None
        return cls(name, ranking, evaluation.metrics, evaluation.calibration, evaluation.impossible)


@attrs.frozen(eq=False)
class RankingSection:
    event: str
    training: Ranked | None
    newer: Ranked | None
    value: str | None  # the column of amounts

    @property
    def periods(self) -> list[Ranked]:
        return [period for period in (self.training, self.newer) if period]

    @property
    def gains_plot(self) -> Plot:
        series = [Series("at random", points_of([0, 1], [0, 1]), "guide")]
        for period in self.periods:
            ranking = period.ranking
            series.append(Series(period.name, _curve(ranking, ranking.recall), colour=self._colour(period)))
            if ranking.value_caught is not None and not np.isnan(ranking.value_caught).any():
                series.append(Series(f"their {self.value}", _curve(ranking, ranking.value_caught), colour=2))
        across, up = (Axis.around(title, [0, 1], round_percent) for title in ("rows flagged", "caught"))
        return Plot("Gains", across, up, series)

    @property
    def calibration_plot(self) -> Plot | None:
        """Not of training rows, on which a rule's rate is right by construction."""
        if self.newer is None or self.newer.calibration is None:
            return None
        return calibration_plot(self.newer.calibration)

    def _colour(self, period: Ranked) -> int:
        return int(period is self.newer)


def calibration_plot(bands: pl.DataFrame) -> Plot:
    """Of rates, which have intervals, or of numbers."""
    of_rates, points = "actual_low" in bands.columns, []
    for band in bands.iter_rows(named=True):
        interval = (band["actual_low"], band["actual_high"]) if of_rates else None
        about = f"predicted {quantity(band['predicted'])}, actual {quantity(band['actual'])}"
        points.append(Point(band["predicted"], band["actual"], title=about, interval=interval))
    reach = [*bands["predicted"], *bands["actual"], *([0, *bands["actual_high"]] if of_rates else [])]
    label: Callable[[float], str] = round_percent if of_rates else quantity
    across, up = Axis.around("predicted", reach, label), Axis.around("actual", reach, label)
    diagonal = Series("exact", points_of([up.low, up.high], [up.low, up.high]), "guide")
    return Plot("Calibration", across, up, [diagonal, Series("newer rows", points, "dots", colour=1)])


def _curve(ranking: Ranking, caught: Floats) -> list[Point]:
    kept = np.unique(ranking.flagged.searchsorted(np.linspace(0, 1, _CURVE_POINTS)))
    return points_of([0, *ranking.flagged[kept]], [0, *caught[kept]])
