"""Compare two periods. A change is drift if it is both beyond chance and large enough to matter."""

import functools
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.evaluation.drift import significance
from rulekit.evaluation.drift.counting import Measure
from rulekit.evaluation.drift.periods import Outcomes, Period, Tally
from rulekit.evaluation.drift.segments import Segments
from rulekit.evaluation.shares import Floats, amounts, share

# The chance that an unchanged batch gets any mark. It is below the promised 5%, as the tests are approximate.
_FALSE_ALARMS = 0.03
# With many rows every change is beyond chance.
_LEAST_ODDS_RATIO = 1.25  # of a share or a rate: from 50% to 55.6%, or from 1% to 1.25%
_LEAST_CHANGE_OF_MEAN = 0.1  # in standard deviations

Mask = NDArray[np.bool_]


@attrs.frozen(eq=False, slots=False)
class Comparison:
    segments: Segments
    measure: Measure
    then: Period
    now: Period
    is_training: bool  # whether `then` are the rows that the model was fitted to
    max_psi: float

    def of_segments(self) -> pl.DataFrame:
        optimism = self.segments.optimism * self.is_training
        labels = self.segments.labels
        return pl.DataFrame(labels).hstack(self._changes(None, optimism, optimism))

    def of_decisions(self) -> pl.DataFrame:
        """Small rules that cannot show a change alone may show it together."""
        decisions = self.segments.decisions
        optimism = np.array(list(map(self.segments.pooled_optimism, decisions.values()))) * self.is_training
        # No choice of rules moves the rate of an event, or the mean, over all rows.
        of_outcomes = np.append(optimism[:-1], optimism[-1] * (self.measure.name == "precision"))
        changes = self._changes(np.array(list(decisions.values())), optimism, of_outcomes)
        return changes.insert_column(0, pl.Series("prediction", list(decisions), pl.String))

    def of_columns(self) -> pl.DataFrame:
        rows: list[tuple[str, float | None, bool]] = []
        for name, now in self.now.columns.items():
            then = self.then.columns.get(name)
            rows.append((name, None, False) if then is None else (name, *self._stability(then, now, 0)))
        frame = pl.DataFrame(
            rows, {"column": pl.String, "psi": pl.Float64, "drifted": pl.Boolean}, orient="row"
        )
        return frame.sort("drifted", "psi", descending=True, nulls_last=True, maintain_order=True)

    def of_bins(self) -> pl.DataFrame:
        """Those that hold rows in either period."""
        rows = []
        for bins in self.segments.model.bins:
            name = bins.column.name
            then = (
                self.then.columns[name].shares.tolist() if name in self.then.columns else [None] * bins.size
            )
            each = zip(bins.labels, then, self.now.columns[name].shares.tolist(), strict=True)
            rows += [(name, label, before, after) for label, before, after in each if before or after]
        schema = {"column": pl.String, "bin": pl.String, "share_then": pl.Float64, "share_now": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def stability(self) -> tuple[float, bool]:
        """The PSI of the segments, and whether that is drift."""
        optimism = self.segments.pooled_optimism(self.segments.decisions[None]) * self.is_training
        return self._stability(self.then.segments, self.now.segments, optimism)

    @functools.cached_property
    def _chance(self) -> float:
        """Of a false alarm from each test."""
        tests_a_row = 2 if self.then.outcomes and self.now.outcomes else 1
        n_rows = self.segments.size + len(self.segments.decisions)
        return _FALSE_ALARMS / (tests_a_row * n_rows + len(self.then.columns) + 1)

    @property
    def _coverage(self) -> Floats:
        """How much of each segment's earlier outcomes to pool, so that like is compared with like.

        Training had an outcome for every row. Now, those who were declined may have none.
        """
        now = self.now
        if self.then.n_rows or now.outcomes is None:
            return np.ones(self.segments.size)
        known, rows = now.outcomes.known.weights, now.segments.weights
        return np.nan_to_num(share(known, rows), nan=known.sum() / rows.sum())

    def _stability(self, then: Tally, now: Tally, optimism: float) -> tuple[float, bool]:
        n_then, n_now = (float(one.weights.sum()) / one.row_weight for one in (then, now))
        psi = significance.psi(then.shares, n_then, now.shares, n_now)
        # A bin of heavy rows varies more than the table's size would tell.
        n_then, n_now = (float(one.weights.sum() / one.row_weights.max()) for one in (then, now))
        needed = significance.needed_for_bins(self._chance, int((then.weights + now.weights > 0).sum()))
        evidence = significance.bins_evidence(then.shares, n_then, now.shares, n_now)
        return psi, bool(psi > self.max_psi and evidence > needed + optimism)

    def _changes(self, members: Mask | None, of_shares: Floats, of_outcomes: Floats) -> pl.DataFrame:
        """A row for each segment, or for each set of `members`. The other two are the optimism."""
        needed, columns = significance.needed_evidence(self._chance), dict[str, Any]()
        shares, outcomes = [], []
        for when, period in (("then", self.then), ("now", self.now)):
            whole, own = period.segments, period.outcomes
            rows = whole if members is None else whole.pooled(members)
            total = whole.weights.sum()
            shares += [
                (rows.weights / total).clip(0, 1),
                total / np.maximum(rows.row_weights, whole.row_weight),
            ]
            if members is not None and own is not None:
                own = own.pooled(members * self._coverage if period is self.then else members)
            outcomes.append(own)
            columns[f"rows_{when}"], columns[f"share_{when}"] = amounts(rows.weights), shares[-2]
            columns[f"outcome_{when}"] = own.means + self.measure.centre if own else shares[-2] * np.nan
        then, now = outcomes
        columns["share_drifted"] = _rate_drifted(
            shares[0], shares[1], shares[2], shares[3], needed + of_shares
        )
        columns["outcome_drifted"] = np.zeros(len(of_shares), bool)
        if then and now:
            columns["outcome_drifted"] = self._outcome_drifted(then, now, needed + of_outcomes)
        order = [f"{name}_{when}" for name in ("rows", "share") for when in ("then", "now")]
        order += ["share_drifted", "outcome_then", "outcome_now", "outcome_drifted"]
        return pl.DataFrame({name: columns[name] for name in order}, nan_to_null=True)

    def _outcome_drifted(self, then: Outcomes, now: Outcomes, needed: Floats) -> Mask:
        n_then, n_now = then.sizes(self.measure.is_rate), now.sizes(self.measure.is_rate)
        if self.measure.is_rate:
            return _rate_drifted(then.means.clip(0, 1), n_then, now.means.clip(0, 1), n_now, needed)
        # The greater spread, since a few rows of a skewed target often miss its tail.
        change, spread = abs(now.means - then.means), np.fmax(then.spreads, now.spreads)
        centre = self.measure.centre
        is_rounding = np.isclose(now.means + centre, then.means + centre, rtol=1e-9, atol=0)
        evidence = significance.mean_evidence(change, np.maximum(spread, change * 1e-9), n_then, n_now)
        return np.asarray((evidence > needed) & (change > _LEAST_CHANGE_OF_MEAN * spread) & ~is_rounding)


def _rate_drifted(then: Floats, n_then: Floats, now: Floats, n_now: Floats, needed: Floats) -> Mask:
    odds = np.array([now * (1 - then), then * (1 - now)])
    is_large = odds.max(axis=0) > _LEAST_ODDS_RATIO * odds.min(axis=0)
    return np.asarray(is_large & (significance.rate_evidence(then, n_then, now, n_now) > needed))
