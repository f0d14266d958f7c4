"""A criterion bound to a table. Every call into it is checked, and the parts that it lacks get defaults."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import PluginError, blaming
from rulekit.engine.criterion import Criterion
from rulekit.engine.totals import Floats, Mask, Setup, Splits, Totals, divide, read_only

# Scores this close are a tie, so that two spellings of one formula grow the same tree.
TIE = 1e-12
_SCORE_ROUNDING = 1e-14  # of a score near zero, against the target's variance
_WEIGHT_ROUNDING = 1e-9  # of a sum of weights
_GAIN_MARGIN = 100  # a gain is the difference of two rescaled scores, so it must beat a tie by this factor
_SUM_ROUNDING = 4e-16  # of a sum of squares, for each row in it...
_ROUNDED_ROWS = 1e4  # ...up to this many, beyond which the errors mostly cancel


@attrs.frozen
class BoundCriterion:
    criterion: Criterion
    setup: Setup
    costs: Floats | None = None  # of predicting each class (column) for a row of each class (row)
    statistics: Mapping[str, pl.Expr] = attrs.Factory(dict)  # with an entry for each element of a vector
    # The weight of each class that is added to a leaf's own. Given this, the default loss is the log loss.
    prior: Floats | None = None

    @classmethod
    def of(cls, criterion: Criterion, setup: Setup, costs: Floats | None = None) -> "BoundCriterion":
        """Let the criterion check its options against the table, and say what it wants totalled."""
        with blaming(f"Criterion {criterion.name!r}"):
            if criterion.validate:
                criterion.validate(setup)
            wanted = criterion.statistics
            named = dict(wanted(setup) if callable(wanted) else wanted)
        statistics: dict[str, pl.Expr] = {}
        places: dict[str, int | slice] = {}
        for name, given in named.items():
            first = len(statistics)
            if isinstance(given, Sequence):
                statistics |= {f"{name}[{index}]": expression for index, expression in enumerate(given)}
                places[name] = slice(first, first + len(given))
            else:
                statistics[name], places[name] = given, first
        if not all(isinstance(expression, pl.Expr) for expression in statistics.values()):
            raise PluginError(
                f"The `statistics` of criterion {criterion.name!r} must be Polars expressions, "
                "or lists of them."
            )
        return cls(criterion, attrs.evolve(setup, extras=places, n_extras=len(statistics)), costs, statistics)

    @property
    def least_support(self) -> float:
        """The least weight of a leaf."""
        return max(self.setup.min_leaf * (1 - _WEIGHT_ROUNDING), 1e-300)

    def totals(self, stats: Floats) -> Totals:
        """Totals from an array of shape (group, statistic)."""
        return Totals(stats.T, self.setup)

    def cut(self, splits: Splits) -> Floats:
        """Scores to choose by within a column. The caller checks their values, as it reads them anyway."""
        return self._call("cut" if self.criterion.cut else "score", splits.stats.shape[-1:], splits)

    def score(self, splits: Splits) -> Floats:
        return self.checked(self._call("score", splits.stats.shape[-1:], splits), "score")

    def terms(self, splits: Splits) -> dict[str, Floats]:
        with blaming(self._name("terms")):
            terms = dict(self.criterion.terms(splits)) if self.criterion.terms else {}
        return {name: self._shaped(term, splits.stats.shape[-1:], "terms") for name, term in terms.items()}

    def screen(self, scores: Floats, terms: Mapping[str, Floats]) -> Floats:
        if not self.criterion.screen or not np.isfinite(scores).any():
            return scores
        screened = self.checked(self._call("screen", scores.shape, read_only(scores), terms), "screen")
        return np.where(scores > -np.inf, screened, -np.inf)

    def gain(self, splits: Splits) -> Floats:
        """What each candidate earns a row over a split that tells nothing, comparable between nodes.

        Nodes are first scaled to one weight, so it does not matter whether the criterion sums or averages
        over rows, nor whether it subtracts the parent's impurity.
        """
        scale = self.setup.weight / splits.support.sum(axis=0)
        score = self._call("score", scale.shape, splits.with_stats(splits.stats * scale))
        baseline = self._call("score", scale.shape, splits.with_stats(splits.blind * scale))
        baseline = np.where(np.isfinite(baseline), baseline, 0)
        gain = np.where(np.isfinite(score), score - baseline, 0)
        return np.where(gain > _GAIN_MARGIN * (TIE * abs(baseline) + self.tie_floor(splits.parent)), gain, 0)

    @property
    def predicts_class(self) -> bool:
        return bool(self.setup.classes) and not self.criterion.output

    def predict(self, totals: Totals) -> Floats:
        """For each group, the position of its class, or its number."""
        if self.criterion.predict:
            predicted = self._finite("predict", totals)
            if self.predicts_class and not np.isin(predicted, np.arange(self.setup.n_slots)).all():
                raise PluginError(
                    f"{self._name('predict')} must return positions of classes. "
                    "To predict a number instead, name it in `output`."
                )
            return predicted
        if not self.setup.classes:
            return totals.means
        costs = self._class_costs(totals)
        cheapest: Floats = (costs <= costs.min(axis=0) + TIE * totals.weights).argmax(axis=0).astype(float)
        return cheapest

    def loss(self, fitted: Totals, rows: Totals) -> Floats:
        """The total cost when each leaf, predicting from `fitted`, meets its `rows`."""
        if self.criterion.loss:
            return self._finite("loss", fitted, rows)
        if not self.setup.classes:
            return rows.squared_errors + rows.weights * np.square(rows.offsets - fitted.offsets)
        if self.prior is not None:
            counts = fitted.counts + self.prior[:, None]
            log_loss: Floats = -(rows.counts * np.log(counts / counts.sum(axis=0))).sum(axis=0)
            return log_loss
        predicted = self.predict(fitted).astype(int)[None]
        costs: Floats = np.take_along_axis(self._class_costs(rows), predicted, axis=0)[0]
        return costs

    def level(self, totals: Totals) -> Floats:
        """One number a group that rises with its prediction: the mean, or the share of the last class."""
        if self.criterion.output or not self.setup.classes:
            return self.predict(totals)
        return divide(totals.counts[-1], totals.weights)

    def is_pure(self, totals: Totals) -> Mask:
        """Whether the target is the same throughout each group, so that no split could help."""
        if self.criterion.predict:  # its leaves may depend on more than the target
            return np.zeros(totals.stats.shape[-1], bool)
        if self.setup.classes:
            pure: Mask = np.count_nonzero(totals.counts, axis=0) < 2
            return pure
        noise: Floats = totals.stats[2] * np.minimum(totals.weights, _ROUNDED_ROWS) * _SUM_ROUNDING
        return totals.squared_errors <= noise

    def tie_floor(self, totals: Totals) -> Floats:
        """The rounding noise in a score near zero."""
        if self.setup.classes:
            return np.full(totals.stats.shape[-1], _SCORE_ROUNDING)
        return _SCORE_ROUNDING * divide(totals.squared_errors, totals.weights)

    def checked(self, scores: Floats, part: str) -> Floats:
        if not (scores < np.inf).all():
            raise PluginError(
                f"{self._name(part)} returned {'NaN' if np.isnan(scores).any() else '+inf'}. Guard "
                "divisions and logarithms, since a class or a branch can be empty, and return -inf to forbid "
                "a split."
            )
        return scores

    def _class_costs(self, totals: Totals) -> Floats:
        if self.costs is None:
            return totals.weights - totals.counts
        costs: Floats = np.einsum("ap,ag->pg", self.costs, totals.stats[: self.setup.n_slots])
        return costs

    def _finite(self, part: str, *totals: Totals) -> Floats:
        found = self._call(part, totals[0].stats.shape[-1:], *totals)
        if not np.isfinite(found).all():
            raise PluginError(
                f"{self._name(part)} returned NaN or an infinity. Guard divisions: a group can be empty."
            )
        return found

    def _call(self, part: str, shape: tuple[int, ...], *arguments: Any) -> Floats:
        name = self._name(part)
        if isinstance(arguments[0], Splits) and len(arguments[0].stats) > 2:
            name += ", given splits of more than two branches (`splits='binary'` avoids them),"
        with blaming(name):
            return self._shaped(getattr(self.criterion, part)(*arguments), shape, part)

    def _shaped(self, result: Any, shape: tuple[int, ...], part: str) -> Floats:
        array = np.asarray(result)
        if array.shape != shape or array.dtype.kind not in "fiub":
            found = f"shape {array.shape}" if array.dtype.kind in "fiub" else f"a {type(result).__name__}"
            raise PluginError(
                f"{self._name(part)} returned {found}, where numbers of shape {shape} are needed: one for "
                "each candidate. Candidates lie along the last axis, so sum over the others."
            )
        return np.require(array, np.float64, ("C", "W"))

    def _name(self, part: str) -> str:
        return f"Criterion {self.criterion.name!r}" + ("" if part == "score" else f" (in `{part}`)")
