"""What an evaluation found, and how it reads as text."""

import attrs
import polars as pl

from rulekit.ruletext.layout import aligned, cell, table_text


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Evaluation:
    """A measure with no rows behind it, such as the precision of a rule that took none, is null."""

    metrics: dict[str, float]
    rules: pl.DataFrame  # a row for each rule
    # These two are None for regression.
    classes: pl.DataFrame | None = None  # a row for each class
    confusion: pl.DataFrame | None = None  # a row for each true class, a column for each predicted one
    positive: str | None = None  # the class whose probability the AUC ranks

    def __repr__(self) -> str:
        measure = "precision" if self.classes is not None else "mean"
        bounds = self.rules.select(f"{measure}_low", f"{measure}_high").rows()
        intervals = ["" if low is None else f"{cell(low)} to {cell(high)}" for low, high in bounds]
        rules = self.rules.with_columns(pl.Series(f"{measure}_low", intervals)).select(
            pl.exclude("text", "coverage", f"{measure}_high"), "text"
        )
        labels = {"auc": f"auc of {self.positive}"} if self.positive else {}
        metrics = [
            (labels.get(name, name), cell(int(value) if name == "rows" and not value % 1 else value))
            for name, value in self.metrics.items()
        ]
        parts = [aligned(metrics, [False, True])]
        if self.classes is not None and self.confusion is not None:
            corner = self.confusion.columns[0]
            parts += [table_text(self.classes), table_text(self.confusion, {corner: "actual \\ predicted"})]
        parts.append(
            table_text(rules, {"rule_id": "rule", f"{measure}_low": "interval", "text": "conditions"})
        )
        return "\n\n".join(parts)
