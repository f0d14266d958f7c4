"""The only part of an evaluation that touches rows, in memory, in a stream or in a database.

All three give a frame of groups: rows that are alike in `KEYS`. It has their number of `rows`, their `weight`
and the `least_weight` among them, which is -1 if one is missing. In regression, `truth` only tells whether
there is one, and the weighted sums in `ERRORS` follow. In memory, each row is a group.
"""

from collections.abc import Iterable

import attrs
import polars as pl

from rulekit.backends import LargeTable, SourceOptions, locate
from rulekit.backends.preparing.weights import check_weights_column
from rulekit.backends.streaming import StreamedTable
from rulekit.base.errors import RulekitError, absent_column
from rulekit.base.options import option
from rulekit.model.columns import NUMBER_KINDS, Column, anonymous, kind_of
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import Data, ReadOptions, read_columns

KEYS = ("rule", "truth")  # the rule's position
ERRORS = ("error", "absolute_error", "squared_error")
MOST_NEW_CLASSES = 1000  # with more, the column is hardly the target


@attrs.frozen
class CountOptions(SourceOptions):
    target: str | None = option(
        None, help="The column of true answers, if not the one that the model predicts."
    )
    weights: str | None = option(None, help="A column that says how many rows each row stands for.")


@attrs.frozen
class Grouper:
    model: RuleModel
    options: CountOptions

    @property
    def target(self) -> Column:
        model, name = self.model, self.options.target or self.model.target.name
        if not model.classes:
            return Column(name, "Float64")
        if model.target.kind == "text":  # never an Enum, since new data may hold new classes
            return Column(name, "String", categories=tuple(map(str, model.classes)))
        return attrs.evolve(model.target, name=name)

    @property
    def columns(self) -> dict[str, Column]:
        """All that are read."""
        numbers = [Column(name, "Float64") for name in [self.options.weights] if name]
        return {column.name: column for column in (self.target, *numbers, *self.model.inputs.values())}

    @property
    def most_groups(self) -> int:
        """Reading stops beyond this, since there must be too many unknown classes."""
        return self.model.n_rules * (len(self.model.classes) + MOST_NEW_CLASSES + 2)

    def of_data(self, data: Data, reading: ReadOptions) -> pl.DataFrame:
        reading, columns = reading.for_model(self.model), self.columns
        features = [column.name for column in self.model.features]
        with locate(data, self.options, reading, columns.__contains__, {*features, *columns}) as found:
            if isinstance(found, StreamedTable):
                return self._of_batches(found.batches(columns.values()))
            if isinstance(found, LargeTable):
                from rulekit.evaluation.queries import groups_in_database

                return groups_in_database(self, found)
            return self.of_frame(read_columns(found, columns.values(), reading, features))

    def of_frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """It also checks that the columns suit the model."""
        model, weights, weight = self.model, self.options.weights, pl.col("weight")
        for name in self.columns:
            if name not in frame.columns:
                raise absent_column(name, frame.columns)
        if weights:
            check_weights_column(weights, frame.schema)
        positions = rule_positions(model, model.rule_ids(frame))
        groups = pl.DataFrame({"rule": positions, "truth": self.as_truth(frame[self.target.name])})
        groups = groups.with_columns(
            rows=pl.lit(1, pl.Int64), weight=anonymous(frame[weights]).cast(pl.Float64) if weights else 1.0
        ).with_columns(least_weight=weight.fill_nan(None).fill_null(-1) if weights else 1.0)
        if model.classes:
            return groups
        predictions = pl.Series([outcome.prediction for outcome in model.outcomes.values()], dtype=pl.Float64)
        error = pl.col("truth") - predictions.gather(positions)
        sums = dict(zip(ERRORS, (weight * error, weight * error.abs(), weight * error**2), strict=True))
        return groups.with_columns(truth=pl.when(pl.col("truth").is_not_null()).then(0.0), **sums)

    def as_truth(self, series: pl.Series) -> pl.Series:
        """In the target's type, and null where there is no answer."""
        series, target = anonymous(series), self.target
        if series.dtype == pl.Boolean and not self.model.classes:  # a fit takes these as numbers
            series = series.cast(pl.Float64)
        if series.dtype.is_float():
            series = series.fill_nan(None)
        kind = kind_of(series.dtype)
        if kind == target.kind == "text":
            return series.cast(pl.String)
        if series.dtype in (target.dtype, pl.Null) or (kind in NUMBER_KINDS and target.kind in NUMBER_KINDS):
            converted = series.cast(target.dtype, strict=False)
            if target.kind == "float" or kind is None or converted.cast(series.dtype).equals(series):
                return converted
        raise RulekitError(
            f"Column {target.name!r} is {series.dtype} here, but the model predicts {target.dtype}. "
            "Convert it to that type."
        )

    def _of_batches(self, batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
        merged: list[pl.DataFrame] = []
        sums = pl.exclude(*KEYS, "least_weight").sum()
        for batch in batches:
            groups = pl.concat([*merged, self.of_frame(batch)], how="diagonal")
            merged = [groups.group_by(KEYS, maintain_order=True).agg(pl.col("least_weight").min(), sums)]
            if merged[0].height > self.most_groups:
                break
        return merged[0]


def rule_positions(model: RuleModel, rule_ids: pl.Series) -> pl.Series:
    return rule_ids.replace_strict(list(model.outcomes), range(model.n_rules), return_dtype=pl.Int64)
