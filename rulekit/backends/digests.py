"""Evaluate a model on a table that is not in memory, from the totals of `LargeTable.digest`."""

import numpy as np
import polars as pl

from rulekit.backends.large import LargeTable
from rulekit.base.errors import absent_column
from rulekit.evaluation import totals
from rulekit.model.columns import Column
from rulekit.model.rulemodel import RuleModel

ERRORS = ("error", "absolute", "squared")


def count_large(
    model: RuleModel, table: LargeTable, target: Column, weights: str | None
) -> totals.ClassTotals | totals.ErrorTotals:
    limit = model.n_rules * (len(model.classes) + totals.MOST_NEW_CLASSES + 2)
    digest = table.digest(model, target, weights, limit)
    answered = digest.filter(pl.col("truth").is_not_null()).sort("rule", "truth")
    totals.check_answered(target.name, int(digest["rows"].sum()), int(answered["rows"].sum()))
    support = answered["weight"].to_numpy()
    if weights and not ((answered["lightest"] >= 0).all() and 0 < support.sum() < np.inf):
        raise totals.bad_weights(weights)
    positions = totals.rule_positions(model, answered["rule"])
    if model.classes:
        return totals.class_totals(model, answered["truth"].alias(target.name), positions, support)
    terms = [support, *(answered[name].to_numpy() for name in ERRORS)]
    if not np.isfinite(terms).all():
        raise totals.infinite_truth(target.name)
    return totals.ErrorTotals(*(np.bincount(positions, term, model.n_rules).astype(float) for term in terms))


def read_by_digest(model: RuleModel, target: Column, weights: str | None) -> list[Column]:
    columns = (target, *([Column(weights, "Float64")] if weights else []), *model.inputs.values())
    return list({column.name: column for column in columns}.values())


def digest_frame(model: RuleModel, frame: pl.DataFrame, target: Column, weights: str | None) -> pl.DataFrame:
    """The digest of rows in memory. It also checks that their columns suit the model."""
    for column in read_by_digest(model, target, weights):
        if column.name not in frame.columns:
            raise absent_column(column.name, frame.columns)
    if weights and not (frame.schema[weights].is_numeric() or frame.schema[weights] == pl.Boolean):
        raise totals.bad_weights(weights)
    rules, truth, weight = model.rule_ids(frame), frame[target.name], pl.col("weight")
    if not model.classes and truth.dtype == pl.Boolean:  # a fit takes these as numbers
        truth = truth.cast(pl.Float64)
    rows = pl.DataFrame({"rule": rules, "truth": totals.as_truth(truth, target)})
    rows = rows.with_columns(
        pl.col("truth").fill_nan(None) if target.kind == "float" else pl.col("truth"),
        rows=pl.lit(1, pl.Int64),
        weight=frame[weights].cast(pl.Float64) if weights else 1.0,
    ).with_columns(lightest=weight.fill_nan(None).fill_null(-1))
    if not model.classes:
        predictions = [outcome.prediction for outcome in model.outcomes.values()]
        error = pl.col("truth") - pl.Series(predictions).gather(totals.rule_positions(model, rules))
        terms = {"error": weight * error, "absolute": weight * error.abs(), "squared": weight * error**2}
        rows = rows.with_columns(truth=pl.when(pl.col("truth").is_not_null()).then(0.0), **terms)
    return merge_digests([rows])


def merge_digests(digests: list[pl.DataFrame]) -> pl.DataFrame:
    names = digests[0].columns
    sums = pl.exclude("rule", "truth", "lightest").sum()
    return pl.concat(digests).group_by("rule", "truth").agg(pl.col("lightest").min(), sums).select(names)
