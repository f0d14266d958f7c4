"""What an evaluation found, and how it reads as text."""

import attrs
import polars as pl

from rulekit.base.errors import counted
from rulekit.ruletext.layout import aligned, cell, table_text


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Evaluation:
    """A measure with no rows behind it, such as the precision of a rule that took none, is null.

    A table that does not apply is None, and such a metric is left out. docs/evaluation.md defines them all.
    """

    metrics: dict[str, float]
    rules: pl.DataFrame  # a row for each rule of a tree or a list; empty for a sum
    classes: pl.DataFrame | None = None  # a row for each class
    confusion: pl.DataFrame | None = None  # a row for each true class, a column for each predicted one
    gains: pl.DataFrame | None = None  # a row for each threshold, the highest first
    calibration: pl.DataFrame | None = None  # a row for each band of scores, the highest first
    decisions: pl.DataFrame | None = None  # against an outcome: a row for each decision
    positive: str | None = None  # the class that is the event
    impossible: float = 0  # the rows whose rule gives their class no chance

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Those that apply, by name."""
        fields = attrs.asdict(self, recurse=False)
        return {name: value for name, value in fields.items() if isinstance(value, pl.DataFrame)}

    def __repr__(self) -> str:
        labels = {name: f"{name} of {self.positive}" for name in ("auc", "precision", "recall")}
        metrics = [
            (labels.get(name, name), cell(int(value) if name == "rows" and not value % 1 else value))
            for name, value in self.metrics.items()
        ]
        parts = [aligned(metrics, [False, True])]
        if self.impossible:
            parts.append(
                f"The rules give no chance to the true class of {counted(self.impossible, 'row')}. "
                "The log loss allows each rule half a row of what it never met."
            )
        if self.classes is not None and self.confusion is not None:
            corner = self.confusion.columns[0]
            parts += [table_text(self.classes), table_text(self.confusion, {corner: "actual \\ predicted"})]
        if self.rules.height:
            rules = _with_interval(self.rules).select(pl.exclude("text", "coverage"), "text")
            parts.append(table_text(rules, {"rule_id": "rule", "text": "conditions"}))
        if self.gains is not None:
            parts.append(f"Gains: flagging the likeliest {self.positive} first\n{table_text(self.gains)}")
        if self.calibration is not None:
            parts.append(f"Calibration\n{table_text(_with_interval(self.calibration))}")
        return "\n\n".join(parts)


def _with_interval(frame: pl.DataFrame) -> pl.DataFrame:
    """One column of text in place of the two bounds, if there are any."""
    names = [name for name in frame.columns if name.endswith(("_low", "_high"))]
    if not names:
        return frame
    texts = ["" if low is None else f"{cell(low)} to {cell(high)}" for low, high in frame[names].rows()]
    return frame.with_columns(pl.Series(names[0], texts)).drop(names[1]).rename({names[0]: "interval"})
