"""What a comparison of two models found, and how it reads as text."""

from collections.abc import Iterable
from typing import Any

import attrs
import polars as pl

from rulekit.base.errors import counted, listed
from rulekit.evaluation.diffing.regions import ChangedRegion
from rulekit.evaluation.outcomes import known_outcomes, outcome_text
from rulekit.model.spelling import spell_name, spell_value
from rulekit.ruletext.layout import percent

REGIONS_SHOWN = 20
_EXCEPTIONS_SHOWN = 5


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Diff:
    """`same` is about every possible row, even with data: True only if that is proved, None if undecided."""

    same: bool | None
    regions: tuple[ChangedRegion, ...]  # no two share a row
    examples: pl.DataFrame  # inputs on which the models differ: a row for each region, if there are regions
    limit: str | None  # why the regions may not be all
    notes: tuple[str, ...]
    # With data:
    swaps: pl.DataFrame | None = None  # a row for each pair of an old and a new decision
    n_rows: int | None = None
    n_changed: int | None = None
    changed_share: float | None = None  # by weight
    outcome: str | None = None
    n_known: int | None = None  # the rows that have an outcome

    @property
    def complete(self) -> bool:
        """Whether the regions hold every row on which the models differ."""
        return self.limit is None

    def text(self, most: int | None = REGIONS_SHOWN) -> str:
        """With so many regions, or with None, all of them in full."""
        parts = [" ".join(filter(None, [self._verdict(), self.limit, *self.notes]))]
        examples = self.examples.to_dicts() or [{}] * len(self.regions)
        for number, (region, row) in enumerate(zip(self.regions[:most], examples, strict=False), 1):
            parts.append(_region_text(number, region, row, whole=most is None))
        if most is not None and len(self.regions) > most:
            parts.append(f"And {len(self.regions) - most:,} more. `rulekit diff --all` shows every region.")
        if not self.regions and any(examples):
            parts.append("\n".join(f"example: {_row_text(row)}" for row in examples[:most]))
        return "\n\n".join([*parts, *self._swap_text()])

    def __repr__(self) -> str:
        return self.text()

    def _verdict(self) -> str:
        if self.same:
            return "Same: the models give the same prediction on every possible row."
        if self.same is None:
            return "Undecided: no difference was found, but there may be one."
        if not self.regions:
            return "Different: the models disagree on some rows."
        return f"Different: the models disagree in {counted(len(self.regions), 'region')}."

    def _swap_text(self) -> Iterable[str]:
        if self.swaps is None or self.n_rows is None:
            return
        summary = (
            f"In the data, the prediction changes for {self.n_changed:,} of {counted(self.n_rows, 'row')}"
        )
        is_weighted = self.swaps["rows"].sum() != self.n_rows
        summary += f" ({percent(self.changed_share or 0)}{' by weight' * is_weighted})."
        if self.outcome:
            summary += " " + known_outcomes(self.outcome, self.n_known or 0, self.n_rows)
        yield summary
        yield outcome_text(self.swaps.drop("changed"))


def _region_text(number: int, region: ChangedRegion, example: dict[str, Any], whole: bool) -> str:
    tests, *exceptions = region.lines
    if not whole and len(exceptions) > _EXCEPTIONS_SHOWN + 1:
        hidden = len(exceptions) - _EXCEPTIONS_SHOWN
        exceptions[_EXCEPTIONS_SHOWN:] = [f"UNLESS one of {hidden:,} more earlier rules takes the row"]
    rules = ", ".join(
        f"{side} rule{'s' * (len(ids) > 1)} {listed(ids)}"
        for side, ids in (("old", region.old_rules), ("new", region.new_rules))
    )
    lines = [tests, *exceptions, f"THEN {region.change}  ({rules})"]
    lines += [f"example: {_row_text(example)}"] if example else []
    return f"{number}: " + ("\n" + " " * len(f"{number}: ")).join(lines)


def _row_text(row: dict[str, Any]) -> str:
    return ", ".join(
        f"{spell_name(name)} {'IS MISSING' if value is None else '= ' + spell_value(value)}"
        for name, value in row.items()
    )
