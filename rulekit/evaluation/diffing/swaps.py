"""The swap set: the rows of a table by their old and new decisions."""

from collections.abc import Sequence

import attrs
import polars as pl

from rulekit.base.errors import quietly
from rulekit.evaluation.diffing.proof import one_of_each
from rulekit.evaluation.diffing.schemas import comparable, differ
from rulekit.evaluation.outcomes import outcome_columns
from rulekit.evaluation.rows import Rows
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleModel

_MOST_DECISIONS = 20  # a model that predicts more numbers than this gives amounts, not decisions


@attrs.frozen(eq=False)
class Swaps:
    table: pl.DataFrame
    n_rows: int
    n_changed: int
    changed_share: float  # by weight
    n_known: int | None
    examples: pl.DataFrame  # the inputs of some rows that changed


class SwapCounter:
    def __init__(self, rows: Rows, models: Sequence[Model], tolerance: float) -> None:
        self._rows, self._models, self._tolerance = rows, models, tolerance
        self._by_decision = all(map(_decides, models))

    def count(self) -> Swaps:
        parts: list[pl.DataFrame] = []
        examples: list[pl.DataFrame] = []
        for batch in self._rows:
            old, new, changed = self._answers(batch)
            measures = self._rows.measures(batch)
            parts.append(self._cells(old, new, changed, measures))
            if changed.any() and not examples:
                chosen = batch.filter(changed)[one_of_each(old.filter(changed), new.filter(changed))]
                examples = [self._rows.inputs(chosen, side) for side in (0, 1)]
        keys = ["old", "new", "changed"] if self._by_decision else ["direction", "changed"]
        cells = pl.concat(parts).group_by(keys).sum().sort(keys)
        moved = cells.filter("changed")
        return Swaps(
            table=self._table(cells, keys),
            n_rows=int(cells["n_rows"].sum()),
            n_changed=int(moved["n_rows"].sum()),
            changed_share=float(moved["weight"].sum()) / float(cells["weight"].sum()),
            n_known=int(cells["n_known"].sum()) if self._rows.outcome else None,
            examples=pl.DataFrame({name: one[name] for one in examples for name in one.columns}),
        )

    def changed_rows(self) -> pl.LazyFrame:
        """Every column as it was written, then each model's decision and rule."""
        rows = self._rows.with_copies()
        schema = self._changed(pl.DataFrame(schema=rows.collect_schema())).schema
        return rows.map_batches(self._changed, schema=schema, streamable=True)

    def _changed(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = batch.filter(self._answers(batch)[2])
        columns = batch["copies"].struct.unnest().to_dict()
        for side, (label, model) in enumerate(zip(("old", "new"), self._models, strict=True)):
            inputs = self._rows.inputs(batch, side)
            added = {f"{label}_decision": _predict(model, inputs)}
            if isinstance(model, RuleModel):
                added[f"{label}_rule"] = model.rule_ids(inputs)
            for name, values in added.items():
                free = name
                while free in columns:
                    free += "_"
                columns[free] = values
        return pl.DataFrame(columns)

    def _answers(self, batch: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
        old, new = comparable(
            *(_predict(model, self._rows.inputs(batch, side)) for side, model in enumerate(self._models))
        )
        return old, new, differ(old, new, self._tolerance).alias("changed")

    def _cells(self, old: pl.Series, new: pl.Series, changed: pl.Series, sums: pl.DataFrame) -> pl.DataFrame:
        sums = sums.with_columns(old, new, changed, n_rows=pl.lit(1, pl.Int64))
        if self._by_decision:
            return sums.group_by("old", "new", "changed").sum()
        if not old.dtype.is_numeric():  # one model predicts text, so there is no up or down
            direction = pl.when("changed").then(pl.lit("changed")).otherwise(pl.lit("same"))
            return sums.drop("old", "new").group_by(direction.alias("direction"), "changed").sum()
        way = pl.when(pl.col("new") > pl.col("old")).then(pl.lit("higher")).otherwise(pl.lit("lower"))
        direction = pl.when("changed").then(way).otherwise(pl.lit("same"))
        weighted = sums.with_columns(pl.col("old", "new") * pl.col("weight"), direction=direction)
        return weighted.group_by("direction", "changed").sum()

    def _table(self, cells: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
        table = cells.select(keys)
        if "old" in cells.columns and not self._by_decision:
            means = (pl.col("old", "new") / pl.col("weight")).fill_nan(None).name.suffix("_mean")
            table = table.hstack(cells.select(means))
        return table.hstack(outcome_columns(cells))


@quietly()  # a notice would come once for each batch
def _predict(model: Model, inputs: pl.DataFrame) -> pl.Series:
    return model.predict(inputs)


def _decides(model: Model) -> bool:
    if not isinstance(model, RuleModel):
        return bool(model.classes)
    return bool(model.classes) or len({o.prediction for o in model.outcomes.values()}) <= _MOST_DECISIONS
