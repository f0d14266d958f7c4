"""What monitoring found, and how it reads as text."""

from typing import Any

import attrs
import polars as pl

from rulekit.base.errors import counted
from rulekit.model.spelling import spell_value
from rulekit.ruletext.digits import enough_digits, significant, spell_share
from rulekit.ruletext.layout import aligned, cell

_MOST_PRINTED = 40  # rules; beyond this, those that drifted and then the largest
_MARK = " !"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Drift:
    """Then is training or the reference table, and now the newer rows. docs/monitor.md has the columns."""

    reference: str  # what "then" is, in words; empty where a report has nothing to compare with
    rows: int
    known_rows: int  # those whose outcome is known
    measure: str  # what the outcome columns hold: "precision", "mean", or a rate such as "bad rate"
    psi: float  # of the shares of the rules, or of the bands
    psi_drifted: bool
    rules: pl.DataFrame  # a row for each rule or, for a sum, each band of scores
    decisions: pl.DataFrame  # a row for each class that rules predict; then, with no prediction, all rows
    columns: pl.DataFrame  # the PSI of each tested column
    bins: pl.DataFrame  # the shares behind each column's PSI
    notes: tuple[str, ...] = ()  # what could not be compared

    @property
    def drifted(self) -> bool:
        return bool(self.findings)

    @property
    def unit(self) -> str:
        return "rule" if "rule_id" in self.rules.columns else "band"

    @property
    def findings(self) -> list[str]:
        """A sentence for each mark."""
        found = []
        for row in (
            *self.decisions.iter_rows(named=True),
            *self.rules.filter(_IS_MARKED).iter_rows(named=True),
        ):
            if row["outcome_drifted"]:
                then, now = self.spell_outcomes([row["outcome_then"], row["outcome_now"]])
                found.append(f"The {self.measure} of {self._subject(row)} went from {then} to {now}.")
            if row["share_drifted"]:
                then, now = _spell_shares([row["share_then"], row["share_now"]])
                found.append(f"The share of {self._subject(row)} went from {then} to {now}.")
        if self.psi_drifted:
            found.append(f"The {self.unit}s' shares have a PSI of {self.psi:.3f}.")
        drifted = self.columns.filter("drifted").iter_rows()
        return found + [f"Column {cell(name)} has a PSI of {psi:.3f}." for name, psi, _ in drifted]

    def spell_outcomes(self, values: list[float | None]) -> list[str]:
        if self.measure != "mean":
            return _spell_shares(values)
        digits = enough_digits(values)
        return ["-" if value is None else significant(value, digits) for value in values]

    def to_dict(self) -> dict[str, Any]:
        """What `rulekit monitor --json` prints."""
        fields = attrs.asdict(self, recurse=False)
        tables = {name: value.to_dicts() for name, value in fields.items() if isinstance(value, pl.DataFrame)}
        return {"drifted": self.drifted, "findings": self.findings, **fields, **tables}

    def __repr__(self) -> str:
        findings = self.findings
        known = f"Outcomes are known for {self.known_rows:,} of them." if self.known_rows else ""
        verdict = [f"Drift, in {counted(len(findings), 'figure')}:" if findings else "No drift."]
        verdict += [f"  {finding}" for finding in findings[:_MOST_PRINTED]]
        verdict += [f"  And {len(findings) - _MOST_PRINTED:,} more."] * (len(findings) > _MOST_PRINTED)
        stability = [("", "PSI  "), (f"the {self.unit}s", _marked(f"{self.psi:.3f}", self.psi_drifted))]
        for name, psi, drifted in self.columns.iter_rows():
            stability.append((cell(name), _marked("-" if psi is None else f"{psi:.3f}", drifted)))
        names = ["all rows" if name is None else cell(name) for name in self.decisions["prediction"]]
        parts = [
            f"Compared {counted(self.rows, 'row')} with {self.reference}. {known}".rstrip(),
            "\n".join(verdict),
            aligned(stability, [False, True]),
            self._table(self.decisions, ["prediction", *names]),
            self._rule_table(),
            "\n".join(self.notes),
        ]
        return "\n\n".join(filter(None, parts))

    def _subject(self, row: dict[str, Any]) -> str:
        if "band" in row:
            return f"the band {row['text']}"
        if "rule_id" in row:
            return f"rule {row['rule_id']}" + (f" ({cell(row['name'])})" if row["name"] else "")
        return (
            "all rows" if row["prediction"] is None else f"the rows that get {spell_value(row['prediction'])}"
        )

    def _rule_table(self) -> str:
        key, rules = self.rules.columns[0], self.rules
        kept = rules.sort(_IS_MARKED, "rows_now", descending=True, maintain_order=True).head(_MOST_PRINTED)
        shown = rules.filter(pl.col(key).is_in(kept[key].implode()))
        table = self._table(shown, [self.unit, *map(str, shown[key])], ["conditions", *shown["text"]])
        n_left = rules.height - shown.height
        return table + f"\nAnd {counted(n_left, 'more rule')}; --json lists all." * bool(n_left)

    def _table(self, frame: pl.DataFrame, names: list[str], texts: list[str] | None = None) -> str:
        columns = [names, ["rows", *map(cell, frame["rows_now"])]]
        for figure, title in (("share", "share"), ("outcome", self.measure))[: 2 if self.known_rows else 1]:
            spell = _spell_shares if figure == "share" else self.spell_outcomes
            cells = spell([*frame[f"{figure}_then"], *frame[f"{figure}_now"]])
            now = map(_marked, cells[frame.height :], frame[f"{figure}_drifted"])
            columns += [[f"{cell(title)} then", *cells[: frame.height]], ["now  ", *now]]
        to_right = [False, *[True] * (len(columns) - 1)]
        if texts:
            columns, to_right = [*columns, texts], [*to_right, False]
        return aligned(list(zip(*columns, strict=True)), to_right)


_IS_MARKED = pl.col("share_drifted") | pl.col("outcome_drifted")


def _spell_shares(shares: list[float | None]) -> list[str]:
    return ["-" if share is None else spell_share(share) for share in shares]


def _marked(text: str, drifted: bool) -> str:
    return text + (_MARK if drifted else " " * len(_MARK))
