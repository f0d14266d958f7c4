"""Measure a policy's decisions and rules against what happened, whatever the decisions are called."""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError, counted, quietly
from rulekit.evaluation.groups import CountOptions, class_positions, rule_positions
from rulekit.evaluation.measures import rule_columns
from rulekit.evaluation.result import Evaluation
from rulekit.evaluation.rows import opened_rows
from rulekit.evaluation.shares import Floats, amounts, share, wilson
from rulekit.model.base import Model
from rulekit.model.columns import Value, anonymous
from rulekit.model.conditions import Condition
from rulekit.model.rulemodel import RuleModel, RuleSet
from rulekit.model.values import FrameReader, Mask
from rulekit.ruletext.layout import even_cells, percent, table_text
from rulekit.tables import Data, ReadOptions

_SHARES = ("share", "event_rate", "event_share", "value_share")


@attrs.frozen(eq=False, repr=False, kw_only=True)
class OutcomeEvaluation(Evaluation):
    """`rules` and `decisions` have the same measures. docs/evaluation.md defines them."""

    outcome: str
    decisions: pl.DataFrame = attrs.field()
    n_rows: int  # whatever they weigh
    n_known: int

    def __repr__(self) -> str:
        summary = known_outcomes(self.outcome, self.n_known, self.n_rows)
        if "event_rate" in self.metrics:
            summary += f" Its rate among them is {percent(self.metrics['event_rate'])}."
        parts, tables = [summary], [self.decisions, *([self.rules] if self.rules.height else [])]
        parts += [outcome_text(table.select(pl.exclude("^(alone|only)_.*$"))) for table in tables]
        if self.rules.height and not self.rules["alone_rows"].equals(self.rules["only_rows"]):
            overlaps = pl.col("^(rule_id|name|decision|alone_.*|only_.*)$")
            parts.append(
                "alone: the rows that meet it, whatever comes first. only: those that meet no other."
            )
            parts += [outcome_text(table.select(overlaps)) for table in tables]
        return "\n\n".join(parts)


def known_outcomes(outcome: str, n_known: int, n_rows: int) -> str:
    return f"The outcome {outcome} is known for {n_known:,} of {counted(n_rows, 'row')}."


def outcome_text(table: pl.DataFrame) -> str:
    """With shares as percentages, the conditions last, and without the columns that say least."""
    hidden = ["event_rate_low", "event_rate_high", "total_value", "alone_known", "only_known"]
    if "known" in table.columns and table["known"].equals(table["rows"]):
        hidden.append("known")
    table = table.drop(hidden, strict=False)
    table = table.select(sorted(table.columns, key=lambda name: name == "text"))
    shares = [name for name in table.columns if name.endswith(_SHARES)]
    texts = {name: ["-" if value is None else percent(value) for value in table[name]] for name in shares}
    widths = {name: max(map(len, [name, *cells])) for name, cells in texts.items()}
    table = table.with_columns(pl.Series(name, texts[name]).str.pad_start(widths[name]) for name in shares)
    # 27.000 under 4,745 would be read as thousands, so the values of a column have the same decimals.
    for name in [name for name in table.columns if name.endswith("value")]:
        values = table[name].to_list()
        whole = all(value is None or value % 1 == 0 for value in values)
        cells = ["-" if value is None else f"{value:z,.0f}" for value in values]
        cells = cells if whole else even_cells(values, fewest_decimals=2)
        table = table.with_columns(
            pl.Series(name, cells, pl.String).str.pad_start(max(map(len, [name, *cells])))
        )
    return table_text(table, {"rule_id": "rule", "text": "conditions"})


def outcome_columns(sums: pl.DataFrame, z: float | None = None) -> pl.DataFrame:
    """The measures of groups that divide a table's rows, from their sums of `Rows.measures`."""
    weight = sums["weight"].to_numpy()
    columns = {"rows": amounts(weight), "share": weight / weight.sum()}
    if "known" in sums.columns:
        known, events = sums["known"].to_numpy(), sums["events"].to_numpy()
        columns |= {"known": amounts(known), "events": amounts(events), "event_rate": share(events, known)}
        if z:
            columns["event_rate_low"], columns["event_rate_high"] = wilson(events, known, z)
        columns["event_share"] = share(events, events.sum())
    if "value" in sums.columns:
        value = sums["value"].to_numpy()
        columns |= {"value": value, "value_share": share(value, value.sum())}
        columns["total_value"] = sums["total_value"].to_numpy()
    return pl.DataFrame(columns, nan_to_null=True)


def against_outcome(
    model: Model, data: Data, outcome: str, counting: CountOptions, reading: ReadOptions, level: float
) -> OutcomeEvaluation:
    if counting.target or counting.positive is not None:
        raise RulekitError(
            "`outcome` names both the column and the event. Leave out `target` and `positive`."
        )
    if not (model.classes or isinstance(model, RuleModel)):
        raise RulekitError("This model predicts amounts, so it has no decisions to measure. Drop `outcome`.")
    tally = _Tally(model)
    with opened_rows(data, [model], outcome, counting, reading) as rows:
        for batch in rows:
            tally.add(rows.inputs(batch, 0), rows.measures(batch))
    z = NormalDist().inv_cdf((1 + level) / 2)
    labels = pl.Series("decision", tally.decisions, model.target.dtype if model.classes else pl.Float64)
    rules = pl.DataFrame()
    if isinstance(model, RuleModel):
        rules = rule_columns(model).rename({"prediction": "decision"}).hstack(tally.table("rules", z))
    totals = tally.frame("decisions", "taken").sum().row(0, named=True)
    metrics: dict[str, float] = {"rows": totals["weight"]}
    metrics |= {name: totals[name] for name in ("known", "events", "value") if name in totals}
    if totals["known"]:
        metrics["event_rate"] = totals["events"] / totals["known"]
    return OutcomeEvaluation(
        metrics=metrics,
        rules=rules,
        outcome=outcome,
        decisions=labels.to_frame().hstack(tally.table("decisions", z)),
        n_rows=tally.n_rows,
        n_known=int(totals["n_known"]),
    )


class _Tally:
    """Sums for each rule and each decision: over the rows that it takes, meets, and is alone in meeting."""

    def __init__(self, model: Model) -> None:
        self._model, self.n_rows = model, 0
        self._names: list[str] = []
        self._sums: dict[tuple[str, str], Any] = defaultdict(float)
        self.decisions: tuple[Value, ...] = model.classes
        if isinstance(model, RuleModel):
            predictions = [outcome.prediction for outcome in model.outcomes.values()]
            self.decisions = model.classes or tuple(sorted(set(predictions)))
            position_of = {decision: position for position, decision in enumerate(self.decisions)}
            self._decision_of = np.array([position_of[prediction] for prediction in predictions])

    @quietly()
    def add(self, inputs: pl.DataFrame, measures: pl.DataFrame) -> None:
        model, values = self._model, measures.cast(pl.Float64).to_numpy()
        self._names, self.n_rows = measures.columns, self.n_rows + measures.height
        if not isinstance(model, RuleModel):
            decided = class_positions(anonymous(model.predict(inputs)), model.classes)
            self._sums["decisions", "taken"] += _by_group(decided, values, len(self.decisions))
            return
        taken = rule_positions(model, model.rule_ids(inputs)).to_numpy()
        levels = {"rules": np.arange(model.n_rules), "decisions": self._decision_of}
        for level, group_of in levels.items():
            size = model.n_rules if level == "rules" else len(self.decisions)
            alone = only = _by_group(group_of[taken], values, size)
            self._sums[level, "taken"] += alone
            if isinstance(model, RuleSet):  # a tree's leaves never overlap
                alone, n_met = np.zeros_like(alone), np.zeros(len(taken), np.int32)
                for group, met in _meeting(model, inputs, taken, group_of):
                    alone[group] = values[met].sum(axis=0)
                    n_met += met
                only = _by_group(group_of[taken[n_met == 1]], values[n_met == 1], size)
            self._sums[level, "alone"] += alone
            self._sums[level, "only"] += only

    def frame(self, level: str, scope: str) -> pl.DataFrame:
        return pl.DataFrame(self._sums[level, scope], self._names, orient="row")

    def table(self, level: str, z: float) -> pl.DataFrame:
        table = outcome_columns(self.frame(level, "taken"), z)
        for scope in ("alone", "only") if isinstance(self._model, RuleModel) else ():
            with np.errstate(invalid="ignore"):  # there may be no such rows at all
                columns = outcome_columns(self.frame(level, scope))
            kept = [name for name in ("rows", "known", "events", "event_rate", "value") if name in columns]
            table = table.hstack(columns.select(pl.col(kept).name.prefix(f"{scope}_")))
        return table


def _meeting(model: RuleSet, inputs: pl.DataFrame, taken: Any, group_of: Any) -> Iterator[tuple[int, Mask]]:
    """The rows that meet some rule of each group. The last rule meets those that it takes."""
    batch, last = FrameReader(model.inputs, model.constants).read(inputs), model.n_rules - 1
    group_by_id: Mapping[int, int] = dict(zip(model.outcomes, group_of.tolist(), strict=True))
    clauses: dict[int, list[Sequence[Condition]]] = {group: [] for group in group_by_id.values()}
    for rule in model.rule_list:
        if rule.id != model.members[last].id:
            clauses[group_by_id[rule.id]].append(rule.conditions)
    for group, own in clauses.items():
        start = taken == last if group == group_of[last] else np.zeros(len(taken), bool)
        yield group, functools.reduce(operator.or_, (batch.meet(one) if one else True for one in own), start)


def _by_group(groups: Any, values: Floats, size: int) -> Floats:
    return np.column_stack([np.bincount(groups, terms, size) for terms in values.T]).astype(float)
